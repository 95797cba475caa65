/**/bt_executor:
  ros__parameters:
    tick_rate: 20
    blackboard:
      rooms_left: 8
    topics:
      battery:
        topic: battery
        type: sensor_msgs/msg/BatteryState
        field: percentage
        max_age: 2.0
