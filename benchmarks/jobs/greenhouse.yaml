bt_executor:
  ros__parameters:
    missions:
      spray: {type: farm/action/Spray, tree: Spray, clean_up: Tidy}
    keep: [at, boom, valve, hose]
    blackboard: {at: dock, boom: in, valve: false, hose: false, done: 0, tries: 0, refills: 0, dose: 0.0}
    topics:
      estop: {topic: estop, type: std_msgs/msg/Bool, field: data, max_age: 0.5}
      person: {topic: person, type: std_msgs/msg/Bool, field: data, max_age: 0.5}
      wind: {topic: wind, type: std_msgs/msg/Float32, field: data, max_age: 5.0}
      tank: {topic: tank, type: std_msgs/msg/Float32, field: data, max_age: 5.0, if_stale: 0.0}
      battery: {topic: battery, type: sensor_msgs/msg/BatteryState, field: percentage, max_age: 5.0, if_stale: 0.0}
    rules:
      estop_drive: {node: drive, only_while: "!estop"}
      spray_calm: {node: spray, only_while: "!person && wind < 4"}
      drive_folded: {node: drive, only_while: "boom == 'in'"}
      drive_dry: {node: drive, only_while: "!valve && !hose"}
      spray_boom: {node: spray, only_while: "boom == 'out'"}
      spray_place: {node: spray, only_while: "at == row"}
      spray_dose: {node: spray, only_while: "dose <= 5"}
      tested: {node: open_valve, only_after: self_test}
      no_fill_spray: {node: fill, never_with: spray}
      few_tries: {always: "tries <= 3"}
