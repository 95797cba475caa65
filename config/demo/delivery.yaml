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
    rules:
      work_on_battery: {node: Repeat, only_while: "battery > 0.2"}
      charge_when_low: {node: battery low, only_while: "battery <= 0.2"}
      pick_first: {node: place, only_after: pick}
      charge_on_data: {node: charge, guarded_by: IsDataFresh}
