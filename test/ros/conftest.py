import pytest

pytest.importorskip("rclpy", reason="needs ROS 2: run it through scripts/test")

from support.ros_fixtures import contexts, world  # noqa: F401
from support.workspace import env  # noqa: F401
