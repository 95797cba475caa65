import pytest

from support.nav2_needs import missing_interfaces

if reason := missing_interfaces():
    pytest.skip(reason, allow_module_level=True)
pytest.importorskip("test_msgs", reason="needs ROS 2's test_msgs")

from support.nav2_world import Nav2World
from support.ros_fixtures import contexts  # noqa: F401


@pytest.fixture
def world(contexts, tmp_path):  # noqa: F811
    world = Nav2World(contexts, tmp_path)
    yield world
    world.close()
