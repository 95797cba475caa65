"""Which path the controller is given, and what the log says about it."""

import logging

import pytest

from bt_py.nav2.nodes.ports import PATH
from bt_py.transport.goal_protocol import Outcome
from support.memory_navigator import navigate, start
from support.memory_world import MemoryWorld

PLAN = '<ComputePathToPose goal="{goal}" path="{path}"/>'
FOLLOW = '<FollowPath path="{path}"/>'
ONE, TWO = (PATH.convert(f"0;map;0;map;{x};0;0;0;0;0;1", {}) for x in (1, 2))
EMPTY = PATH.convert({"header": {"frame_id": "map"}}, {})


@pytest.fixture
def world(tmp_path):
    world = MemoryWorld(tmp_path)
    world.planner = world.server("compute_path_to_pose")
    world.controller = world.server("follow_path")
    return world


def plan(world, path):
    """Answer the planner's next goal, and return the path that the controller then gets."""
    before = len(world.controller.goals)
    world.until(lambda: world.planner.running)
    world.planner.succeed(path=path)
    world.until(lambda: len(world.controller.goals) > before)
    return world.controller.goals[-1].path


@pytest.mark.parametrize("ending", ["succeed", "abort", "cancel"])
def test_an_empty_plan_does_not_bring_back_the_last_navigations_path(world, ending):
    start(world, f"<Sequence>{PLAN}{FOLLOW}</Sequence>")
    first = navigate(world)
    assert len(plan(world, ONE).poses) == 1
    first.cancel() if ending == "cancel" else getattr(world.controller, ending)()
    world.until(lambda: first.outcome is not None)
    navigate(world)
    assert not plan(world, EMPTY).poses


def test_nor_that_of_the_last_round_of_a_loop(world):
    start(world, f'<Repeat num_cycles="2"><Sequence>{PLAN}{FOLLOW}</Sequence></Repeat>')
    navigate(world)
    plan(world, ONE)
    world.controller.succeed()
    assert not plan(world, EMPTY).poses


@pytest.mark.parametrize(("commands", "poses"), [(["pause", "resume"], 1), (["pause", "start"], 0)])
def test_a_pause_keeps_the_path_but_a_new_start_does_not(world, commands, poses):
    replan = f'<RateController hz="1">{PLAN}</RateController>'
    given = {"plugins": ["bt_py.nav2"], "blackboard.goal": "0;map;1;0;0;0;0;0;1"}
    world.run(f"<PipelineSequence>{replan}{FOLLOW}</PipelineSequence>", given)
    plan(world, ONE)
    world.until(lambda: world.planner.running)  # halting the planner empties the key
    for command in commands:
        world.command(command)
    world.until(lambda: world.planner.running)
    world.planner.succeed(path=EMPTY)
    world.until(lambda: len(world.controller.goals) == 2)
    assert len(world.controller.goals[1].path.poses) == poses


def test_the_result_says_why_there_was_no_plan(world):
    would_help = '<ScriptCondition code="false"/>'
    start(world, f"<RecoveryNode>{PLAN}{would_help}</RecoveryNode>")
    navigation = navigate(world)
    world.until(lambda: world.planner.running)
    world.planner.abort(error_code=208)
    world.until(lambda: navigation.outcome is not None)
    assert "compute_path_to_pose was aborted (error code 208)" in navigation.result.error_msg


def test_a_navigation_that_goes_well_has_no_warning(world, caplog):
    caplog.set_level(logging.INFO)
    needs_plan = '<Inverter><ScriptCondition code="true"/></Inverter>'
    replan = f'<RateController hz="1"><Fallback>{needs_plan}{PLAN}</Fallback></RateController>'
    start(world, f"<PipelineSequence>{replan}{FOLLOW}</PipelineSequence>")
    navigation = navigate(world)
    plan(world, ONE)
    plan(world, TWO)
    replaced, _ = world.controller._unfinished()
    replaced.end(Outcome.ABORTED, world.controller.kind.result.blank())  # as Nav2's controller does
    world.until(lambda: "was replaced" in caplog.text)
    world.controller.succeed()
    world.until(lambda: navigation.outcome is not None)
    assert "the goal of FollowPath on /follow_path was replaced" in caplog.messages
    assert [each.message for each in caplog.records if each.levelno > logging.INFO] == []


def test_feedback_follows_a_new_path_without_a_new_transform(world):
    broadcasts = start(world, f"<Sequence>{PLAN}{FOLLOW}</Sequence>", tf_max_age=60.0)
    navigation = navigate(world)
    world.until(lambda: world.planner.running)
    broadcasts.stop()
    for _ in range(3):
        world.until(navigation.feedback)
    plan(world, PATH.convert("0;map;0;map;1;0;0;0;0;0;1;0;map;2;0;0;0;0;0;1", {}))
    world.until(lambda: any(each.distance_remaining == 1 for each in navigation.feedback()))
