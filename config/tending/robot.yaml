/**/bt_executor:
  ros__parameters:
    tree_file: tend.xml
    data: {stations: stations.yaml}
    blackboard:
      programs: {stow: 0, rack: 1, chuck: 2}
      in_machine: false
      site: ""
      at: unknown
      stowed: false
      part: none
    keep: [at, stowed, part]
    missions:
      tend: {type: test_msgs/action/Fibonacci, tree: Tend, clean_up: CleanUp, when_busy: queue}
    topics:
      person: {topic: person_in_zone, type: std_msgs/msg/Bool, field: data, max_age: 2.0, wake: true}
      battery: {topic: battery, type: sensor_msgs/msg/BatteryState, field: percentage, max_age: 5.0}
      door: {topic: "machines/cnc{order}/door_open", type: std_msgs/msg/Bool, field: data, max_age: 2.0}
      answer: {topic: operator/answer, type: std_msgs/msg/Bool, field: data, events: true}
    rules:
      base_stops: {node: drive, only_while: "!person"}
      arm_stops: {node: arm, only_while: "!person"}
      not_both: {node: drive, never_with: arm}
      drive_stowed: {node: drive, only_while: stowed}
      door_is_open: {node: reach in, only_while: door}
      pick_at_rack: {node: reach for a part, only_while: "at == 'rack'"}
      start_when_clear: {node: start cycle, only_while: stowed}
