"""A navigator in a MemoryWorld."""

from bt_py.nav2.navigator.node import NavigatorNode
from bt_py.nav2.nodes.ports import POSE


def start(world, tree, **more):
    """Start a navigator, and return the timer that broadcasts the robot's place."""
    given = {"navigators": ["navigate_to_pose"], "bond_heartbeat_period": 0.0, **more}
    given["default_nav_to_pose_bt_xml"] = world.write(tree)
    robot = world.start(NavigatorNode, "/bt_navigator", given)
    tf = world.publisher("tf2_msgs/msg/TFMessage", "/tf")
    still = {"translation": dict.fromkeys("xyz", 0.0), "rotation": {"x": 0, "y": 0, "z": 0, "w": 1}}

    def broadcast():
        header = {"frame_id": "map", "stamp": robot.ros.clock.stamp()}
        link = {"header": header, "child_frame_id": "base_link", "transform": still}
        tf.publish({"transforms": [link]})

    timer = robot.ros.loop.timer(0.1, broadcast)
    timer.start(0.0)
    return timer


def navigate(world, tree=""):
    goal = {"pose": POSE.convert("0;map;1;0;0;0;0;0;1", {}), "behavior_tree": tree}
    return world.send_goal("nav2_msgs/action/NavigateToPose", "navigate_to_pose", goal)


def publish(world, type_name, topic, qos, message):
    kind = world.node.message_type(type_name)
    world.node.publisher(kind, topic, qos, 1).publish(message)
