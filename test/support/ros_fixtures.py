"""Fixtures for tests that need rclpy."""

import pytest

from support.world import World, new_context


@pytest.fixture(scope="session")
def contexts():
    pair = new_context(), new_context()
    yield pair
    for context in pair:
        context.try_shutdown()


@pytest.fixture
def world(contexts, tmp_path):
    world = World(contexts, tmp_path)
    yield world
    world.close()
