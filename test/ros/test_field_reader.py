"""Fields that are read from a message's bytes are what rclpy's decoding gives."""

import copy
import random
from array import array

import numpy
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from test_msgs import msg as test_msgs

from bt_py.core.data.lazy import Composed, Lazy, column, decoded, follow, is_undecoded
from bt_py.monitor.summary import summarise
from bt_py.transport.messages import BasicKind, ListKind, MessageKind
from bt_py.transport.rclpy_backend.cdr.views import decode, encode, view
from bt_py.transport.rclpy_backend.types import message_type

TYPES = [
    *(f"test_msgs/msg/{name}" for name in dir(test_msgs) if name[0].isupper()),
    "diagnostic_msgs/msg/DiagnosticArray",
    "nav_msgs/msg/Odometry",
    "nav_msgs/msg/Path",
    "sensor_msgs/msg/BatteryState",
    "sensor_msgs/msg/JointState",
    "sensor_msgs/msg/PointCloud2",
    "geometry_msgs/msg/PoseArray",
]


def invent(kind, rng, lengths=(0, 1, 2, 3, 4, 11)):
    if isinstance(kind, MessageKind):
        return {name: invent(field, rng, lengths) for name, field in kind.fields.items()}
    if isinstance(kind, ListKind):
        count = kind.fewest or min(rng.choice(lengths), kind.most or 99)
        return [invent(kind.item, rng, (0, 1, 2, 3, 9)) for _ in range(count)]
    if not isinstance(kind, BasicKind):
        return "".join(rng.choices("ab ü", k=rng.randint(0, 9)))
    if kind.limits:
        return rng.randint(*kind.limits)
    return rng.random() < 0.5 if kind.name == "boolean" else rng.uniform(-9, 9)


def some_path(kind, value, rng):
    steps = []
    while isinstance(kind, MessageKind | ListKind) and rng.random() < 0.85:
        is_list = isinstance(kind, ListKind)
        names = [str(index) for index in range(len(value))] if is_list else list(kind.fields)
        if not names:
            break
        steps.append(rng.choice(names))
        kind, value = kind.step(steps[-1]), follow(value, (steps[-1],))
    return tuple(steps)


@pytest.mark.parametrize("name", TYPES)
def test_any_field_is_what_rclpy_decodes(name):
    kind, rng = message_type(name), random.Random(name)
    for _ in range(2 if "MultiNested" in name else 6):
        raw = serialize_message(kind.make(**invent(kind, rng)))
        expected, lazy = deserialize_message(raw, kind.cls), view(kind, raw)
        assert isinstance(lazy, Lazy) or name.endswith("WStrings")
        for _ in range(25):
            steps = some_path(kind, expected, rng)
            ours, theirs = decoded(follow(lazy, steps)), follow(expected, steps)
            assert isinstance(theirs, type(ours)), steps
            if isinstance(theirs, numpy.ndarray | array):
                assert numpy.asarray(ours).dtype == numpy.asarray(theirs).dtype
                ours, theirs = list(ours), list(theirs)
            assert ours == theirs, steps


@pytest.mark.parametrize("name", TYPES)
def test_a_whole_message_is_what_rclpy_decodes_and_can_be_sent_on(name):
    kind, rng = message_type(name), random.Random(name)
    for _ in range(3):
        raw = serialize_message(kind.make(**invent(kind, rng)))
        ours, theirs = decode(kind, raw), deserialize_message(raw, kind.cls)
        assert ours == theirs and repr(ours) == repr(theirs)
        assert deserialize_message(serialize_message(copy.deepcopy(ours)), kind.cls) == theirs


def test_the_poses_of_a_decoded_path_share_nothing_and_can_be_changed():
    kind = message_type("nav_msgs/msg/Path")
    first, second = decode(kind, serialize_message(kind.make(poses=[{}, {}]))).poses
    first.header.frame_id, first.pose.position.x = "odom", 2.0
    assert second == kind.fields["poses"].item.blank() != first


@pytest.mark.parametrize("name", [name for name in TYPES if not name.startswith("test_msgs")])
def test_a_short_message_is_refused_and_a_damaged_one_raises_nothing_else(name):
    kind, rng = message_type(name), random.Random(name)
    raw = serialize_message(kind.make(**invent(kind, rng)))
    shortest = next(size for size in range(len(raw) + 1) if is_readable(kind, raw[:size]))
    assert deserialize_message(raw[:shortest], kind.cls) == deserialize_message(raw, kind.cls)
    for _ in range(100):
        damaged = bytearray(raw)
        damaged[rng.randrange(4, len(raw))] = rng.choice([0, 2, 127, 255])
        is_readable(kind, bytes(damaged))


def is_readable(kind, raw):
    try:
        lazy = view(kind, raw)
        for name in kind.fields:
            decoded(getattr(lazy, name))
    except ValueError:
        return False
    return True


def test_a_list_that_claims_billions_of_items_is_refused():
    for name in ("nav_msgs/msg/Path", "geometry_msgs/msg/PoseArray"):
        kind = message_type(name)
        raw = serialize_message(kind.blank())
        assert is_readable(kind, raw)
        assert not is_readable(kind, raw[:20] + b"\xff" * 4 + bytes(200))


def test_a_truth_value_is_0_or_1():
    kind = message_type("std_msgs/msg/Bool")
    assert view(kind, b"\0\1\0\0\1\0\0\0").data is True
    assert not is_readable(kind, b"\0\1\0\0\x55\0\0\0")


def some_poses(rng, count, frames):
    kind = message_type("geometry_msgs/msg/PoseStamped")
    poses = [invent(kind, rng) for _ in range(count)]
    for pose in poses:
        pose["header"]["frame_id"] = rng.choice(frames)
    return poses


@pytest.mark.parametrize("frames", [["map"], ["odom_frame"], ["map"] * 30 + ["a_longer_frame"]])
def test_a_long_list_is_read_alike_whether_or_not_its_items_have_one_size(frames):
    kind, rng = message_type("nav_msgs/msg/Path"), random.Random(1)
    for count in (0, 1, 7, 8, 9, 40, 41, 42):
        path = kind.make(header={"frame_id": "x" * count}, poses=some_poses(rng, count, frames))
        raw = serialize_message(path)
        poses = view(kind, raw).poses
        assert decoded(poses) == path.poses
        for names in (
            ("pose", "position", "y"),
            ("header", "stamp", "sec"),
            ("header", "frame_id"),
        ):
            assert column(poses, names) == column(path.poses, names)
        assert not is_readable(kind, raw[:-8])


@pytest.mark.parametrize("name", ["Nested", "MultiNested", "Builtins"])
def test_a_part_of_one_message_is_sent_on_in_another(name):
    kind, rng = message_type(f"test_msgs/msg/{name}"), random.Random(name)
    inner = [field for field, each in kind.fields.items() if isinstance(each, MessageKind)]
    for _ in range(2):
        received, own = (kind.make(**invent(kind, rng)) for _ in range(2))
        lazy = view(kind, serialize_message(received))
        message = Composed(own, {field: getattr(lazy, field) for field in inner})
        raw = encode(kind, message)
        expected = deserialize_message(serialize_message(decoded(message)), kind.cls)
        assert deserialize_message(raw, kind.cls) == expected


def test_a_part_is_padded_anew_and_counts_as_changed_once_it_is_decoded():
    kind, rng = message_type("nav_msgs/msg/Odometry"), random.Random(1)
    for _ in range(40):
        received, own = (kind.make(**invent(kind, rng)) for _ in range(2))
        pose = view(kind, serialize_message(received)).pose
        message = Composed(own, {"pose": pose})
        sent = deserialize_message(encode(kind, message), kind.cls)
        assert (sent.header, sent.pose, sent.twist) == (own.header, received.pose, own.twist)
        decoded(pose).pose.position.x = 42.0
        assert deserialize_message(encode(kind, message), kind.cls).pose.pose.position.x == 42.0


@pytest.mark.parametrize("name", TYPES)
def test_a_monitor_shows_the_same_of_a_message_and_of_its_bytes(name):
    kind = message_type(name)
    raw = serialize_message(kind.make(**invent(kind, random.Random(name))))
    assert summarise(view(kind, raw)) == summarise(deserialize_message(raw, kind.cls))


def test_paths_with_the_same_header_are_compared_without_being_decoded():
    kind, rng = message_type("nav_msgs/msg/Path"), random.Random(1)
    path = kind.make(poses=some_poses(rng, 40, ["odom"]))
    raw = serialize_message(path)
    first = view(kind, raw)
    padded = view(kind, raw.replace(b"odom\0" + raw.partition(b"odom\0")[2][:3], b"odom\0pad"))
    assert first == view(kind, raw) == padded == deserialize_message(raw, kind.cls)
    path.poses[-1].pose.position.x = 12.5
    moved = view(kind, serialize_message(path))
    path.poses.pop()
    assert moved != first != view(kind, serialize_message(path))
    assert all(is_undecoded(each.poses) for each in (first, padded, moved))
