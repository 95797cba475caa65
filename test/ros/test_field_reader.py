"""Fields that are read from a message's bytes are what rclpy's decoding gives."""

import random
from array import array

import numpy
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from test_msgs import msg as test_msgs

from bt_py.core.data.lazy import Lazy, decoded
from bt_py.ros.messages import BasicKind, ListKind, MessageKind, follow
from bt_py.ros.transport.rclpy_backend import cdr
from bt_py.ros.transport.rclpy_backend.types import message_type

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


def invent(kind, rng):
    if isinstance(kind, MessageKind):
        return {name: invent(field, rng) for name, field in kind.fields.items()}
    if isinstance(kind, ListKind):
        count = kind.fewest or rng.randint(0, min(kind.most or 4, 4))
        return [invent(kind.item, rng) for _ in range(count)]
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
        kind, value = kind.step(steps[-1]), follow(value, steps[-1:])
    return steps


def view(kind, raw):
    def decode(raw):
        try:
            return deserialize_message(raw, kind.cls)
        except RuntimeError as error:
            raise ValueError(str(error)) from None

    return cdr.view(kind, raw, decode)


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
