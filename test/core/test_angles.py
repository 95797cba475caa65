"""Every quaternion has `yaw` and `rpy`."""

import math
import random

import pytest

from bt_py import TreeError
from bt_py.core.data.angles import from_rpy, to_rpy
from bt_py.nav2.ports import POSE
from bt_py.testing import FAILURE, SUCCESS, load
from support.loading import document

HALF = math.sqrt(0.5)


def is_same_turn(one, other):
    return abs(sum(a * b for a, b in zip(one, other, strict=True))) == pytest.approx(1)


def test_the_axes_are_those_of_ros():
    assert from_rpy([0, 0, math.pi / 2]) == pytest.approx([0, 0, HALF, HALF])
    assert from_rpy([math.pi / 2, 0, math.pi / 2]) == pytest.approx([0.5, 0.5, 0.5, 0.5])
    assert to_rpy([0, 0, -3, -3]) == pytest.approx([0, 0, math.pi / 2])


def test_angles_come_back_as_the_same_turn_also_when_looking_straight_down():
    chance = random.Random(3)
    for _ in range(300):
        pitch = chance.choice([math.pi / 2, -math.pi / 2, chance.uniform(-4, 4)])
        quaternion = from_rpy([chance.uniform(-4, 4), pitch, chance.uniform(-4, 4)])
        assert is_same_turn(from_rpy(to_rpy(quaternion)), quaternion)


@pytest.mark.parametrize(
    ("ports", "rpy"),
    [
        ('Q.yaw="1.5"', [0, 0, 1.5]),
        ('Q.rpy="0.1;0.2;0.3"', [0.1, 0.2, 0.3]),
        ('Q.yaw="{turn}" Q="{tilted}"', [math.pi / 2, 0, 2]),
        ('Q.rpy.0="0.1" Q.rpy.1="3" Q.rpy.2="0.3"', [0.1, 3, 0.3]),
        ('msg.pose="{station}"', [0, 0, -1]),
    ],
)
def test_a_port_writes_angles(ports, rpy):
    ports = ports.replace("Q", "msg.pose.orientation")
    node = f'<RosPublish topic_name="to" type="pkg/msg/Place" {ports}/>'
    given = {"turn": 2, "tilted": {"x": HALF, "w": HALF}, "station": {"orientation": {"yaw": -1}}}
    tree = load(document(node), blackboard=given)
    assert tree.tick() is SUCCESS
    sent = tree.published("to")[0].pose.orientation
    assert is_same_turn([sent.x, sent.y, sent.z, sent.w], from_rpy(rpy))
    assert is_same_turn(from_rpy(sent.rpy), from_rpy(rpy))


def test_an_angle_that_is_no_number_is_not_sent():
    node = '<RosPublish topic_name="to" type="pkg/msg/Place" msg.orientation.yaw="{turn}"/>'
    tree = load(document(node), blackboard={"turn": math.nan})
    assert tree.tick() is FAILURE and "a finite angle" in tree.failure.reason


def test_a_script_reads_angles_and_four_zeros_are_no_data():
    code = "abs(imu.orientation.rpy[0]) &lt; 0.1 &amp;&amp; degrees(imu.orientation.yaw) == 90"
    tree = load(document(f'<ScriptCondition code="{code}"/>'), feeds={"imu": 1.0})
    tree.feed("imu", {"orientation": {"z": HALF, "w": HALF}})
    assert tree.tick() is SUCCESS
    tree.feed("imu", {"orientation": dict.fromkeys("xyzw", 0.0)})
    assert tree.tick() is FAILURE and tree.failure.no_data


def test_a_pose_for_nav2_may_have_a_yaw():
    pose = POSE.convert({"pose": {"orientation": {"yaw": math.pi / 2}}}, {})
    assert (pose.pose.orientation.z, pose.pose.orientation.w) == pytest.approx((HALF, HALF))


def test_a_map_with_one_angle_has_the_other_too():
    values = {"a": {"yaw": 4}, "b": {"rpy": [0, 0, 1]}}
    code = "own := a.yaw; turned := a.rpy[2]; yaw := b.yaw"
    tree = load(document(f'<Script code="{code}"/>'), blackboard=values)
    assert tree.tick() is SUCCESS
    found = [tree.blackboard[key] for key in ("own", "turned", "yaw")]
    assert found == pytest.approx([4, 4 - math.tau, 1])


@pytest.mark.parametrize("fields", [("yaw", "w"), ("z", "yaw"), ("w", "rpy.0")])
def test_an_angle_beside_an_axis_is_refused(fields):
    ports = " ".join(f'msg.orientation.{field}="1"' for field in fields)
    with pytest.raises(TreeError, match="an angle sets x, y, z and w"):
        load(document(f'<RosPublish topic_name="t" type="geometry_msgs/msg/Pose" {ports}/>'))
