bt_executor:
  ros__parameters:
    data: {towers: towers.yaml}
    blackboard: {airborne: false, folded: true, over: home}
    missions:
      inspect: {type: drone/action/Inspect, tree: Inspect}
    topics:
      link: {topic: link, type: std_msgs/msg/Bool, field: data, max_age: 1.0}
      traffic: {topic: traffic, type: std_msgs/msg/Bool, field: data, max_age: 1.0}
      wind: {topic: wind, type: std_msgs/msg/Float64, field: data, max_age: 2.0}
      gps: {topic: gps, type: drone/msg/Fix, max_age: 1.0}
      battery: {topic: battery, type: sensor_msgs/msg/BatteryState, field: percentage, max_age: 5.0, if_stale: 0.0}
    rules:
      calm: {node: orbit, only_while: "wind < 12 && !traffic"}
      located: {node: fly, only_while: "gps.satellites > 6"}
      charged: {node: photo, only_while: "battery > 0.25"}
      tested: {node: arm, only_after: self test}
      one_move: {node: orbit, never_with: fly home}
      folded_to_land: {node: touch down, only_while: "folded"}
      swap_on_ground: {node: swap battery, only_while: "!airborne"}
      disarm_on_ground: {node: disarm, only_while: "!airborne"}
      lands_at_home: {node: touch down, only_while: "over == 'home'"}
      photo_at_tower: {node: photo, only_while: "over == 'tower'"}
