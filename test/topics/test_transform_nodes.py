"""LookupTransform, TransformPose and a Python node's TfBuffer, in the kit."""

import math
import random

import pytest

from bt_py import Condition, TreeError
from bt_py.core.data.angles import to_rpy
from bt_py.ros import TfBuffer
from bt_py.testing import FAILURE, SUCCESS, load
from support.scripted import document

LOOK = '<LookupTransform source_frame="{part}" target_frame="map" max_age="1" pose="{seen}"/>'


def numbers(pose):
    at, turn = pose.pose.position, pose.pose.orientation
    return pytest.approx([at.x, at.y, at.z, *to_rpy([turn.x, turn.y, turn.z, turn.w])], abs=1e-9)


def with_robot(xml, **options):
    tree = load(document(xml), **options)
    tree.transform("base_link", "map", xyz=(1, 2, 0), rpy=(0, 0, math.pi / 2))
    tree.transform("camera", "base_link", xyz=(1, 0, 1))
    return tree


def test_a_lookup_follows_its_key_and_old_data_is_no_data():
    tree = with_robot(LOOK, blackboard={"part": "camera"})
    assert tree.tick() is SUCCESS and tree.blackboard["seen"].header.frame_id == "map"
    assert numbers(tree.blackboard["seen"]) == [1, 3, 1, 0, 0, math.pi / 2]
    tree.blackboard["seen"].pose.position.x = 99.0
    tree.advance(60)
    assert tree.tick() is SUCCESS and tree.blackboard["seen"].pose.position.x == pytest.approx(1)

    tree.blackboard["part"] = "shelf"
    assert tree.tick() is FAILURE and tree.failure.no_data and "'shelf'" in tree.failure.reason
    tree.blackboard["part"] = "camera"
    tree.silence("base_link")
    tree.advance(0.9)
    assert tree.tick() is SUCCESS
    tree.advance(0.2)
    assert (
        tree.tick() is FAILURE and tree.failure.no_data and "older than 1 s" in tree.failure.reason
    )


def move(offsets="", frame="camera", **pose):
    xml = f'<TransformPose input_pose="{{p}}" target_frame="map" output_pose="{{q}}" {offsets}/>'
    tree = with_robot(xml)
    tree.blackboard["p"] = {"header": {"frame_id": frame}, "pose": {"position": {"x": 2}}} | pose
    return tree


@pytest.mark.parametrize(
    ("offsets", "expected"),
    [
        ("", [1, 5, 1, 0, 0, math.pi / 2]),
        ('offset="1;0;0.1"', [2, 5, 1.1, 0, 0, math.pi / 2]),
        ('local_offset="1;0;0.1"', [1, 6, 1.1, 0, 0, math.pi / 2]),
        ('offset="0;0;0;0;0;1"', [1, 5, 1, 0, 0, math.pi / 2 + 1]),
        ('local_offset="1;0;0;0.5;0;0" offset="1;0;0"', [2, 6, 1, 0.5, 0, math.pi / 2]),
    ],
)
def test_a_pose_is_moved_and_takes_an_offset_in_either_frame(offsets, expected):
    tree = move(offsets)
    assert tree.tick() is SUCCESS and tree.blackboard["q"].header.frame_id == "map"
    assert numbers(tree.blackboard["q"]) == expected


@pytest.mark.parametrize("seed", range(5))
def test_there_and_back_is_the_same_pose(seed):
    rng = random.Random(seed)
    steps = [("p", "map", "q"), ("q", "camera", "r")]
    nodes = '<TransformPose input_pose="{%s}" target_frame="%s" output_pose="{%s}"/>'
    tree = with_robot(f"<Sequence>{''.join(nodes % each for each in steps)}</Sequence>")
    tree.transform("camera", "base_link", *([rng.uniform(-1, 1) for _ in "xyz"] for _ in "ab"))
    at = {axis: rng.uniform(-9, 9) for axis in "xyz"}
    tree.blackboard["p"] = {"header": {"frame_id": "camera"}, "pose": {"position": at}}
    assert tree.tick() is SUCCESS and numbers(tree.blackboard["r"]) == [*at.values(), 0, 0, 0]


@pytest.mark.parametrize(
    ("pose", "reason"),
    [
        ({"frame": "moon"}, "not connected"),
        ({"frame": ""}, "frame_id is empty"),
        ({"pose": {"position": {"x": math.nan}}}, "NaN"),
        ({"header": {"frame_id": "map", "stamp": {"sec": 5}}}, "older than 10 s"),
    ],
)
def test_a_pose_that_cannot_be_placed_is_no_data(pose, reason):
    tree = move(**pose)
    assert tree.tick() is FAILURE and tree.failure.no_data and reason in tree.failure.reason


def test_mistakes_are_named():
    with pytest.raises(TreeError, match="x;y;z or"):
        move('offset="1;2"')
    tree = move()
    tree.blackboard["p"] = 3
    with pytest.raises(TreeError, match="expected a geometry_msgs/msg/PoseStamped, got 3"):
        tree.tick()


class IsHome(Condition):
    tf = TfBuffer()

    def check(self):
        return self.tf.lookup_transform("map", "base_link").transform.translation.x < 0.5


def test_a_python_node_gets_the_same_lookup():
    tree = load(document("<Inverter><IsHome/></Inverter>"), plugins=IsHome)
    assert tree.tick() is FAILURE and tree.failure.no_data
    tree.transform("base_link", "map", xyz=(3, 0, 0))
    assert tree.tick() is SUCCESS


def test_an_offset_is_filled_in_from_keys():
    tree = move('offset="0;0;{up}" local_offset="-{tool.length};0;0"')
    tree.blackboard["up"], tree.blackboard["tool"] = 0.5, {"length": 2}
    assert tree.tick() is SUCCESS
    assert numbers(tree.blackboard["q"]) == [1, 3, 1.5, 0, 0, math.pi / 2]


def test_a_lookup_that_fails_does_not_pass_an_earlier_pose_off_as_its_own():
    use = "<Script code=\"x := seen.pose.position.x; part := 'shelf'\"/>"
    steps = f"<Sequence><ForceSuccess>{LOOK}</ForceSuccess>{use}</Sequence>"
    tree = with_robot(f'<Repeat num_cycles="2">{steps}</Repeat>', blackboard={"part": "camera"})
    assert tree.run() is FAILURE and tree.failure.no_data
