/**/bt_executor:
  ros__parameters:
    wait_for_nodes: [bt_navigator]
    blackboard:
      # stamp;frame;x;y;z;qx;qy;qz;qw, here on Nav2's tb3_sandbox map
      dock: "0;map;-2.0;-0.5;0;0;0;0;1"
      waypoints:
        - "0;map;0.55;-0.55;0;0;0;0;1"
        - "0;map;0.55;0.55;0;0;0;0;1"
        - "0;map;-0.55;0.55;0;0;0;0;1"
    topics:
      battery:
        topic: battery_status
        type: sensor_msgs/msg/BatteryState
        field: percentage
        max_age: 5.0
        if_stale: 0.0
      estop:
        topic: estop
        type: std_msgs/msg/Bool
        field: data
        max_age: 2.0
        if_stale: true
        wake: true
    rules:
      stop_on_estop: {node: /navigate_to_pose, only_while: "!estop"}
      save_the_battery: {node: go to the waypoint, only_while: "battery > 0.2"}
      charge_at_the_dock: {node: IsCharged, only_after: go to the dock}
