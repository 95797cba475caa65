"""Checkpoints that earlier releases wrote still resume. Never write these samples again.

They were made on the memory transport. Two hold its messages, whose module has been renamed there.
"""

import json
import shutil
from pathlib import Path

import pytest

from bt_py import Factory, nav2, ros
from bt_py.executor.checkpoints.run_state import stored_name
from bt_py.executor.node import ExecutorNode
from bt_py.transport.memory.actions import ActionClient
from support.memory_world import MemoryWorld

SAMPLES = Path(__file__).with_name("checkpoints") / "version_1"
BATTERY = {
    "topics.battery.topic": "battery",
    "topics.battery.type": "std_msgs/msg/Float64",
    "topics.battery.field": "data",
    "topics.battery.max_age": 1000.0,
}
PARAMETERS = {
    "charging": {
        **BATTERY,
        "topics.battery.if_stale": 0.0,
        "blackboard.done": 0,
        "missions.deliver.type": "pkg/action/Deliver",
        "missions.deliver.tree": "Main",
    },
    "awaiting": {"plugins": [str(SAMPLES / "sample_nodes.py")]},
    "stepped_over": {**BATTERY, "topics.battery.fall_back": True},
    "controls": {"rules.order.node": "Delay", "rules.order.only_after": "first"},
}


class Robot(MemoryWorld):
    def __init__(self, folder):
        super().__init__(folder)
        self.file, self.job = folder / "run.json", self.server()

    def launch(self, sample):
        given = {"tree_file": str(SAMPLES / f"{sample}.xml"), "checkpoint_file": str(self.file)}
        return self.start(ExecutorNode, "/bt_executor", given | PARAMETERS.get(sample, {}))

    def until(self, condition):
        return super().until(lambda: self.robot.checkpoints.journal.flush(60) and condition())

    def resume(self, sample):
        """Go on from a sample, and return the tree's blackboard."""
        shutil.copy(SAMPLES / f"{sample}.json", self.file)
        assert json.loads(self.file.read_text())["version"] == 1
        assert self.launch(sample).reporter.status == "PAUSED"
        assert self.command("resume").success
        return self.robot.tree.blackboard

    def finish(self, **result):
        """Let every goal succeed, and return the tree's last status."""
        while self.until(lambda: self.job.running or not self.robot.run.under_way) is not True:
            self.job.succeed(**result)
        return self.robot.reporter.status

    @property
    def orders(self):
        return [goal.order for goal in self.job.goals]


@pytest.fixture
def world(tmp_path):
    world = Robot(tmp_path)
    yield world
    world.robot.shut_down()


def test_a_mission_that_was_docking_with_its_loop_interrupted(world):
    battery = world.publisher("std_msgs/msg/Float64", "battery")
    board = world.resume("charging")
    battery.publish({"data": 0.1})
    world.until(lambda: world.job.running)
    world.advance(100)  # the Timeout's time stands still
    battery.publish({"data": 0.9})
    assert world.finish() == "SUCCESS"
    assert world.orders == [99, 20, 30] and (board["done"], board["i"]) == (3, 2)


def test_an_async_action_that_has_done_its_once_call(world):
    board = world.resume("awaiting")
    assert world.finish(value=5) == "SUCCESS"
    assert world.orders == [2, 3] and board["total"] == 7 + 5


def test_a_fallback_that_has_stepped_over_missing_data(world):
    world.resume("stepped_over")
    world.until(lambda: world.job.running)
    world.job.abort()
    assert world.finish() == "FAILURE", "the Inverter must not make a yes of it"
    assert world.orders == [2] and world.robot.tree.failure.no_data


def test_a_goal_that_succeeded_while_the_executor_was_down(world):
    nodes = json.loads((SAMPLES / "live_goal.json").read_text())["content"]["nodes"]
    ((name, goal_id),) = [node["goal"] for node in nodes if "goal" in node]
    ActionClient(world.graph, name).send_goal(bytes.fromhex(goal_id), {"order": 1}, None)
    world.job.succeed(value=7)
    board = world.resume("live_goal")
    assert world.finish() == "SUCCESS"
    assert world.orders == [1, 2] and board["value"] == 7


def test_a_goal_and_a_call_that_succeeded_in_a_pause(world):
    board = world.resume("late_reply")
    assert world.finish() == "SUCCESS"
    assert world.orders == [] and (board["value"], board["answer"]) == (7, "yes")


def test_counters_and_positions_of_controls_and_what_a_rule_has_seen(world):
    world.resume("controls")
    assert world.finish() == "SUCCESS"
    assert world.orders == [4, 2, 3, 4, 4]


def test_a_recovery_below_a_try(world):
    world.resume("recovering")
    assert world.finish() == "SUCCESS"
    assert world.orders == [4, 2, 5, 6]


def stored_names():
    ros.register(factory := Factory())
    nav2.register(factory)
    classes = {**factory.catalog().classes, "AsyncAction": ros.AsyncAction}
    found = {
        id: [stored_name(it, name) for name in it.declared_state] for id, it in classes.items()
    }
    return {id: sorted(names) for id, names in sorted(found.items()) if names}


def test_the_names_in_version_2_stay():
    """A renamed State must keep its old name in `stored_name`, or saved runs are refused."""
    now = stored_names()
    for id, names in json.loads((SAMPLES.parent / "version_2_names.json").read_text()).items():
        assert set(names) <= set(now[id]), id
    assert not [name for names in now.values() for name in names if name.startswith("_")]
