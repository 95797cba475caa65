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
    rules:
      stop_when_low: {node: sweep, only_while: "battery > 0.2"}
      start_charged: {node: sweep, only_after: charged}
      one_job: {node: sweep, never_with: charge}
