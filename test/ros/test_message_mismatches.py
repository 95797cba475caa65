"""A value of another type than its field has."""

import pytest
from geometry_msgs.msg import Point, Pose, PoseStamped, Vector3

from bt_py.transport.rclpy_backend.types import message_type


def test_a_translation_serves_as_a_position():
    pose = message_type(Pose).make(position=Vector3(x=1.0, z=3.0))
    assert pose.position == Point(x=1.0, z=3.0)


def test_another_message_is_refused_by_its_type():
    with pytest.raises(ValueError, match=r"expected a geometry_msgs/msg/Pose, got a PoseStamped$"):
        message_type(Pose).convert(PoseStamped(), {})
