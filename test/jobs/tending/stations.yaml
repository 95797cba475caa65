# The operator edits this file. Metres and degrees, on the map.
rack: {x: 0.55, y: -0.55, yaw: 90}
charger: {x: -2.0, y: -0.5, yaw: 0}
cnc1: {x: 0.55, y: 0.55, yaw: 0}
cnc2: {x: -0.55, y: 0.55, yaw: 180}
