"""The transport in memory keeps the same contract as the one on rclpy."""

import math

import pytest

from bt_py.transport.memory.messages import as_sent
from bt_py.transport.memory.transport import MemoryTransport
from support.transport_contract import Pair, TransportContract


@pytest.fixture
def pair():
    ours = MemoryTransport("/robot/ours")
    return Pair(ours, MemoryTransport("/robot/theirs", graph=ours.graph), patience=10)


class TestMemoryTransport(TransportContract):
    pass


def test_a_message_has_the_fields_that_it_is_given():
    message = MemoryTransport().message_type("pkg/msg/Absent").blank()
    assert not message.pose.header and not message.only_read
    message.pose.position.x = 1.0
    message.names.append("a")
    message.covariance[2] = 0.5
    sent = as_sent(message)
    message.pose.position.x = 2.0
    assert sent == {"pose": {"position": {"x": 1.0}}, "names": ["a"], "covariance": [0, 0, 0.5]}
    with pytest.raises(AttributeError):
        _ = sent.only_read


def link(parent, child, x, yaw, sec):
    turn = {"x": 0.0, "y": 0.0, "z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
    return as_sent(
        {
            "header": {"frame_id": parent, "stamp": {"sec": sec, "nanosec": 0}},
            "child_frame_id": child,
            "transform": {"translation": {"x": x, "y": 0.0, "z": 0.0}, "rotation": turn},
        }
    )


def test_transforms_chain_both_ways_and_are_as_old_as_their_oldest_moving_link():
    buffer = MemoryTransport().transform_buffer()
    buffer.insert(link("map", "odom", 1.0, math.pi / 2, sec=5), static=False)
    buffer.insert(link("odom", "base", 2.0, 0.0, sec=7), static=False)
    buffer.insert(link("base", "laser", 1.0, 0.0, sec=1), static=True)
    found = buffer.look_up("map", "laser", 0)
    assert vars(found.transform.translation) == pytest.approx({"x": 1, "y": 3, "z": 0})
    assert found.header.stamp.sec == 5
    back = buffer.look_up("laser", "map", 0)
    pose = {"position": found.transform.translation, "orientation": found.transform.rotation}
    home = buffer.apply(back, as_sent({"pose": pose})).pose
    assert vars(home.position) == pytest.approx({"x": 0, "y": 0, "z": 0})
    assert home.orientation.w == pytest.approx(1)
    buffer.clear()
    assert buffer.look_up("base", "laser", 0).header.stamp.sec == 0
    with pytest.raises(LookupError):
        buffer.look_up("map", "laser", 0)
