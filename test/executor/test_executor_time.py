"""What the executor does, and does not do, while time passes."""

import pytest

from support.memory_world import MemoryWorld, job

FOREVER = '<Sleep msec="9999999"/>'


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


def test_a_server_that_is_busy_and_answers_nothing_is_not_lost(world):
    server = world.server()
    robot = world.run(job(ports='accept_timeout="2"'))
    world.until(lambda: server.running)
    world.advance(100)  # past the timeout, and many repeated requests for the result
    assert robot.reporter.status == "RUNNING"
    server.succeed()
    world.until_status("SUCCESS")


def test_a_pause_freezes_the_trees_time(world):
    robot = world.run(FOREVER)
    world.until_status("RUNNING")
    assert world.command("pause").success
    frozen = robot.tree.context.clock.now()
    world.advance(60)
    assert robot.tree.context.clock.now() == frozen


def test_a_pause_before_the_first_tick_holds(world):
    robot = world.run(job())
    assert world.command("pause").success
    server = world.server()
    world.advance(60)
    assert robot.runner.ticks == 0
    assert world.command("resume").success
    assert world.until(lambda: server.running) == [{"order": 1}]


def test_a_tree_is_not_ticked_while_the_simulation_stands_still(world):
    world.graph.simulated_time = 1000
    robot = world.run('<Sleep msec="3600000"/>', use_sim_time=True)
    world.advance(60)
    assert robot.runner.ticks == 1
    for seconds in (1800, -2000, 1799):
        world.graph.simulated_time += seconds
        world.advance(1)
        assert robot.reporter.status == "RUNNING"
    world.graph.simulated_time += 1
    world.until_status("SUCCESS")


@pytest.mark.parametrize("jump", [-500, 3])
def test_max_age_follows_the_simulation_and_a_jump_back_voids_the_data(world, jump):
    world.graph.simulated_time = 1000
    level = world.publisher("std_msgs/msg/Int32", "level")
    feed = {"topic": "level", "type": "std_msgs/msg/Int32", "field": "data", "max_age": 0.5}
    given = {f"topics.level.{name}": value for name, value in feed.items()}
    robot = world.run(FOREVER, given, use_sim_time=True)
    level.publish({"data": 1})
    world.advance(60)
    assert robot.tree.blackboard["level"] == 1
    world.graph.simulated_time += jump
    world.advance(0.01)
    assert "level" not in robot.tree.blackboard
