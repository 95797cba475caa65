"""What the navigator waits for, on a manual clock."""

import pytest

from bt_py.nav2.navigator.node import NavigatorNode
from bt_py.nav2.nodes.ports import POSE
from bt_py.ros import Outcome
from support.memory_world import MemoryWorld


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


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


def navigate(world):
    goal = {"pose": POSE.convert("0;map;1;0;0;0;0;0;1", {}), "behavior_tree": ""}
    return world.send_goal("nav2_msgs/action/NavigateToPose", "navigate_to_pose", goal)


def test_a_cancel_is_answered_once_the_robots_goal_has_ended(world):
    spin = world.server("spin").ignore_cancels()
    start(world, "<Spin/>", cancel_timeout=60)
    navigation = navigate(world)
    world.until(lambda: spin.running)
    navigation.cancel()
    world.advance(59)
    assert spin.cancels and navigation.outcome is None
    spin.obey_cancels()
    world.advance(0.1)
    assert navigation.outcome is Outcome.CANCELED


def test_a_goal_is_not_started_on_a_dead_tf(world):
    tf = start(world, "<AlwaysSuccess/>", tf_max_age=1.0)
    navigation = navigate(world)
    assert world.until(lambda: navigation.outcome) is Outcome.SUCCEEDED
    tf.stop()
    world.advance(1.01)
    navigation = navigate(world)
    assert world.until(lambda: navigation.outcome) is Outcome.ABORTED
    assert "older than" in navigation.result.error_msg
