"""A reload never keeps a guard from being checked while a goal lives."""

import sys
import threading
from types import ModuleType

import pytest

from bt_py import Status, SyncAction
from bt_py.executor.node import ExecutorNode
from bt_py.ros import Outcome
from support.memory_world import MemoryWorld, job

ESTOP = {"topic": "estop", "type": "std_msgs/msg/Bool", "field": "data", "max_age": 1e6}
GIVEN = {f"topics.estop.{name}": value for name, value in ESTOP.items()} | {"plugins": ["probes"]}
GUARDED = f'<ReactiveSequence><ScriptCondition code="!estop"/>{job()}</ReactiveSequence>'
SLOW_FILE = """
import probes
from bt_py import build as bt
probes.may_finish.wait()
tree = bt.AlwaysSuccess()
"""
WORK = "pkg/action/Work"


@pytest.fixture
def world(tmp_path, monkeypatch):
    world = MemoryWorld(tmp_path)
    world.job, world.wanted_during_init = world.server(), []
    world.estop = world.publisher("std_msgs/msg/Bool", "estop")

    class Heavy(SyncAction):
        def __init__(self):
            live = world.robot.ros.goals.live()
            world.wanted_during_init += [goal for goal in live if goal.outcome is None]
            if (tmp_path / "no_camera").exists():
                raise OSError("no camera")

        def tick(self):
            return Status.SUCCESS

    world.probes = ModuleType("probes")
    vars(world.probes).update(Heavy=Heavy, may_finish=threading.Event(), __all__=["Heavy"])
    monkeypatch.setitem(sys.modules, "probes", world.probes)
    yield world
    world.probes.may_finish.set()


def press(world, value):
    world.estop.publish(world.node.message_type("std_msgs/msg/Bool").make(data=value))


def drive(world):
    press(world, False)
    world.until(lambda: world.job.goals)
    world.job.accept()
    world.advance(0.2)


def serve(world):
    mission = {"missions.work.type": WORK, "missions.work.tree": "Main"}
    given = GIVEN | mission | {"tree_file": world.write(GUARDED)}
    world.start(ExecutorNode, "/bt_executor", given)
    goal = world.send_goal(WORK, "work", {})
    drive(world)
    return goal


def test_an_e_stop_cancels_while_a_slow_file_is_read(world, tmp_path):
    robot, replies = world.run(GUARDED, GIVEN), []
    drive(world)
    (tmp_path / "slow.py").write_text(SLOW_FILE)
    robot.parameters.apply({"tree_file": str(tmp_path / "slow.py")})
    kind = world.node.service_type("std_srvs/srv/Trigger")
    world.node.service_client(kind, "bt_executor/reload").call({}, replies.append)
    world.advance(0.2)
    assert "still being checked" in world.command("reload").message
    press(world, True)
    world.until_status("FAILURE")
    assert world.job.cancels and not replies
    world.probes.may_finish.set()
    assert world.until(lambda: replies)[0].success


def test_no_node_is_built_beside_a_goal_that_is_still_wanted(world):
    world.run(GUARDED, GIVEN)
    drive(world)
    world.write("<Heavy/>")
    assert world.command("reload").success
    assert world.wanted_during_init == []


def test_the_old_tree_goes_on_if_a_new_node_cannot_be_built(world, tmp_path):
    robot = world.run(GUARDED, GIVEN)
    drive(world)
    old = robot.run
    (tmp_path / "no_camera").touch()
    world.write("<Heavy/>")
    assert "no camera" in world.command("reload").message
    assert robot.run is old and robot.reporter.status == "RUNNING"


def test_a_mission_runs_on_and_the_new_nodes_are_built_after_it(world):
    goal = serve(world)
    world.write("<Heavy/>")
    assert world.command("reload").success
    world.job.succeed()
    assert world.until(lambda: goal.outcome) is Outcome.SUCCEEDED
    second = world.send_goal(WORK, "work", {})
    assert world.until(lambda: second.outcome) is Outcome.SUCCEEDED
    assert len(world.job.goals) == 1 and world.wanted_during_init == []


def test_the_next_goal_never_gets_the_old_tree_in_place_of_one_that_cannot_be_built(
    world, tmp_path
):
    goal = serve(world)
    (tmp_path / "no_camera").touch()
    world.write("<Heavy/>")
    assert world.command("reload").success
    world.job.succeed()
    world.until(lambda: goal.outcome)
    second = world.send_goal(WORK, "work", {})
    assert world.until(lambda: second.outcome) is Outcome.ABORTED
    assert "no camera" in second.result.message and len(world.job.goals) == 1


@pytest.mark.parametrize("has_rule", [True, False])
def test_a_feed_that_a_rule_reads_is_not_called_unread(world, caplog, has_rule):
    rule = {"rules.any.node": "AlwaysSuccess", "rules.any.whenever": "estop"} if has_rule else {}
    world.run("<AlwaysSuccess/>", GIVEN | rule)
    assert ("remove it" in caplog.text) is not has_rule
