bt_executor:
  ros__parameters:
    blackboard: {locked: true, at: "", aboard: 0}
    keep: [locked, at]
    missions:
      deliver: {type: care/action/Deliver, tree: Deliver, clean_up: GiveUp}
    topics:
      estop: {topic: estop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}
      fire_alarm: {topic: fire_alarm, type: std_msgs/msg/Bool, field: data, max_age: 5.0}
      scan: {topic: scan, type: sensor_msgs/msg/LaserScan, field: ranges, max_age: 0.5}
      lift_open: {topic: "/lifts/{ward}/open", type: std_msgs/msg/Bool, field: data, max_age: 1.0}
      badges: {topic: badges, type: care/msg/Badge, events: true}
    rules:
      stops: {node: creep, only_while: "!estop && min(scan) > 0.25"}
      no_lift_in_fire: {node: ride, only_while: "!fire_alarm"}
      through_open_door: {node: cross sill, only_while: "lift_open"}
      drives_locked: {node: drive, only_while: "locked"}
      staff_only: {node: open drawer, only_while: "badge.role == 'nurse' || badge.role == 'pharmacist'"}
      right_ward: {node: give box, only_while: "at == ward"}
      loads_at_pharmacy: {node: take box, only_while: "at == 'pharmacy'"}
      gives_what_it_took: {node: give box, only_after: take box}
      still_while_open: {node: drive, never_with: open drawer}
      never_overloaded: {node: take box, only_while: "aboard < boxes"}
