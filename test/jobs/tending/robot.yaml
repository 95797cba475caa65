/**/bt_executor:
  ros__parameters:
    tree_file: tend.xml
    plugins: [bt_py.nav2]
    data: {stations: stations.yaml, arm: arm.yaml}
    blackboard: {loaded: 0, phase: "", site: "", at: unknown, stowed: false, part: none}
    keep: [at, stowed, part]
    missions:
      tend: {type: tending_msgs/action/TendMachine, tree: Tend, clean_up: CleanUp, when_busy: queue}
    topics:
      estop: {topic: estop, type: std_msgs/msg/Bool, field: data, max_age: 1.0, wake: true}
      person: {topic: person_in_zone, type: std_msgs/msg/Bool, field: data, max_age: 1.0, wake: true}
      battery: {topic: battery, type: sensor_msgs/msg/BatteryState, field: percentage, max_age: 5.0}
      door: {topic: "/machines/{machine_id}/door_open", type: std_msgs/msg/Bool, field: data, max_age: 1.0}
      answer: {topic: operator/answer, type: std_msgs/msg/Bool, field: data, events: true}
    rules:
      base_stops: {node: drive, only_while: "!estop && !person"}
      arm_stops: {node: ArmTo, only_while: "!estop && !person"}
      not_both: {node: drive, never_with: ArmTo}
      drive_stowed: {node: drive, only_while: "stowed"}
      door_is_open: {node: reach in, only_while: "door"}
      reach_at_machine: {node: reach in, only_while: "at == machine_id"}
      pick_at_rack: {node: move_to_pose, only_while: "at == 'rack'"}
      start_when_clear: {node: start cycle, only_while: "stowed"}
      lift_after_grasp: {node: lift, only_after: close}
      never_too_many: {always: "loaded <= 1 || loaded <= part_count"}
