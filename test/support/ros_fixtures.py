"""Fixtures for tests that need rclpy."""

import pytest
import rclpy

from support.world import World, new_context


@pytest.fixture(scope="session")
def contexts():
    pair = new_context(), new_context()
    # A context's DDS participant is deleted with its last node. If discovery is under way just
    # then, the wheels' Fast DDS spins for ever, so these nodes outlast all the tests.
    anchors = [
        rclpy.create_node(f"_anchor_{index}", context=context, start_parameter_services=False)
        for index, context in enumerate(pair)
    ]
    yield pair
    for anchor in anchors:
        anchor.destroy_node()
        anchor.context.try_shutdown()


@pytest.fixture
def world(contexts, tmp_path):
    world = World(contexts, tmp_path)
    yield world
    world.close()
