/**/bt_executor:
  ros__parameters:
    missions:
      deliver: {type: test_msgs/action/Fibonacci, tree: Deliver}
    topics:
      battery:
        topic: battery
        type: sensor_msgs/msg/BatteryState
        field: percentage
        max_age: 2.0
