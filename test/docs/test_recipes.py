"""The recipes work together: the last tree of docs/recipes.md, with the feeds of the others."""

import random

import pytest
import yaml

from bt_py.executor.node import ExecutorNode
from bt_py.ros.config.params_file import parameters_for
from bt_py.ros.config.rcl_yaml import read_parameters
from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from docs.examples import ROOT, blocks, save
from support.memory_world import MemoryWorld

STEPS = ("pick", "place", "stow", "dock", "return")


@pytest.fixture
def params(tmp_path, monkeypatch):
    """Save the recipes' trees, and return one parameter file for every robot."""
    monkeypatch.chdir(tmp_path)
    topics = {}
    for block in blocks(ROOT / "docs/recipes.md"):
        if block.language == "xml":
            save(block)
        elif block.language == "yaml":
            topics |= yaml.safe_load(block.text)["bt_executor"]["ros__parameters"]["topics"]
    shared = {"tree_file": "job.xml", "checkpoint_file": "job.json", "topics": topics}
    path = tmp_path / "job.yaml"
    path.write_text(yaml.safe_dump({"/**/bt_executor": {"ros__parameters": shared}}))
    return path


@pytest.fixture
def tree(params):
    rules = {f"stop_{step}": {"node": step, "only_while": "!estop"} for step in STEPS}
    tree = load(params=params, node="/robot2/bt_executor", rules=rules)
    assert not tree.warnings
    tree.feed("estop", False)
    tree.feed("battery", 0.9)
    return tree


def test_an_answer_outlasts_an_estop_a_charge_and_a_crash(tree):
    for step in ("go", "stow", "dock", "return"):
        tree.script(step, SUCCESS)
    tree.script("pick", FAILURE, SUCCESS)
    tree.run(seconds=1)
    assert len(tree.published("question")) == 1

    tree.feed("estop", True)
    tree.run(seconds=1)
    tree.feed("answer", True)
    assert tree.run(seconds=120) is RUNNING and not tree.started("place")

    tree.feed("battery", 0.1)
    tree.feed("estop", False)
    tree.run(seconds=1)
    tree.feed("battery", 0.9)
    tree.run(seconds=1)
    assert tree.running("place")

    tree.restart()
    tree.resume()
    tree.script("place", SUCCESS)
    assert tree.run() is SUCCESS
    assert tree.start_order(*STEPS) == ["pick", "pick", "stow", "dock", "return", "place", "place"]
    assert len(tree.published("question")) == 1


@pytest.mark.parametrize("seed", range(10))
def test_the_arm_works_only_at_the_table_and_is_stowed_for_a_drive(tree, seed):
    chance = random.Random(seed)
    servers = {step: tree.server(step) for step in STEPS}  # "go" has the server of "return"
    at_table, stowed, done = False, True, []
    for turn in range(400):
        trouble = turn < 150
        event = chance.choice(["estop", "battery", "crash", "answer", "finish", "finish"])
        if event == "estop":
            tree.feed("estop", trouble and chance.random() < 0.3)
        elif event == "battery":
            tree.feed("battery", chance.choice([0.1, 0.5, 0.9]) if trouble else 0.9)
        elif event == "crash" and trouble and turn:
            tree.restart()
            tree.resume()
        elif event == "answer":
            tree.feed("answer", True)
        elif event == "finish":
            for step in [step for step in STEPS if servers[step].running]:
                servers[step].succeed()
                done.append(step)
                stowed, at_table = stowed or step == "stow", at_table or step == "return"
        if tree.run(seconds=0.2) is not RUNNING:
            break
        if servers["pick"].running or servers["place"].running:
            assert at_table
            stowed = False
        if servers["dock"].running or servers["return"].running:
            assert stowed
            at_table = False
    assert [step for step in done if step in ("pick", "place")] == ["pick", "place"]


class Robot(MemoryWorld):
    """An executor in a namespace, with a real checkpoint file, and the servers of the recipes."""

    def __init__(self, name, params):
        super().__init__(params.parent)
        self._name, self._params = f"/{name}/bt_executor", params
        actions = ("go_to_table", "pick", "place", "stow_arm", "dock")
        self.servers = {action: self.server(f"{name}/{action}") for action in actions}
        self._estop = self.publisher("std_msgs/msg/Bool", f"/{name}/estop")
        self._battery = self.publisher("sensor_msgs/msg/BatteryState", f"/{name}/battery")
        self.level = 0.9

    def launch(self):
        given = parameters_for(self._name, read_parameters(str(self._params)))
        self.start(ExecutorNode, self._name, given)

    def until(self, condition):
        def with_sensors_and_disk():  # the manual clock would outrun a real write
            self._estop.publish({"data": False})
            self._battery.publish({"percentage": self.level})
            assert self.robot.checkpoints.journal.flush(60)
            return condition()

        return super().until(with_sensors_and_disk)

    def next_goal(self):
        (action,) = self.until(lambda: [key for key, each in self.servers.items() if each.running])
        return action

    def finish(self, *actions):
        for action in actions:
            assert self.next_goal() == action
            self.servers[action].succeed()

    def resume(self):
        kind, replies = self.node.service_type("std_srvs/srv/Trigger"), []
        self.node.service_client(kind, f"{self._name}/resume").call({}, replies.append)
        assert self.until(lambda: replies)[0].success

    def shut_down(self):
        self.robot.shut_down()
        while running := [each for each in self.servers.values() if each.running]:
            running[0].cancel()


@pytest.mark.parametrize("comes_back_first", [0, 1])
def test_two_robots_with_one_parameter_file_each_resume_their_own_job(params, comes_back_first):
    robots = picker, charger = Robot("robot1", params), Robot("robot2", params)
    for robot in robots:
        robot.launch()
        robot.finish("go_to_table")
        assert robot.next_goal() == "pick"
    charger.level = 0.1
    charger.until(lambda: not charger.servers["pick"].running)
    charger.finish("stow_arm")
    assert charger.next_goal() == "dock"
    for robot in robots:
        robot.shut_down()
    assert {each.name for each in params.parent.glob("*.json")} == {"job.json", "job.robot2.json"}

    for robot in (robots[comes_back_first], robots[1 - comes_back_first]):
        robot.launch()
        robot.until_status("PAUSED")
    for robot in robots:
        robot.resume()
    picker.finish("pick")
    charger.finish("dock")
    charger.level = 0.9
    charger.finish("go_to_table", "pick")
    assert [len(robot.servers["go_to_table"].goals) for robot in robots] == [1, 2]
    assert [len(robot.servers["stow_arm"].goals) for robot in robots] == [0, 1]
    for robot in robots:
        robot.shut_down()
