import pytest

from support.nav2_needs import missing_interfaces

if not missing_interfaces():  # otherwise each module skips itself
    from support.nav2_world import Nav2World
    from support.ros_fixtures import contexts  # noqa: F401


@pytest.fixture
def world(contexts, tmp_path):
    world = Nav2World(contexts, tmp_path)
    yield world
    world.close()
