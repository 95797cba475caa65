"""The tending jobs, with real processes: the shipped example, and the one beside the checkout."""

import random
import shutil
import signal
import sys

import pytest
from action_msgs.msg import GoalStatus
from test_msgs.action import Fibonacci

from support.processes import Process
from support.shared import ROOT, shared


class Job:
    """An executor that runs a copy of a job's folder, beside a mock cell."""

    def __init__(self, world, folder, cell, action):
        self._world, self._action = world, action
        self.folder = shutil.copytree(folder, world.folder / "job")
        self._namespace = ["--ros-args", "-r", f"__ns:={world.namespace}"]
        self.cell = Process(world, sys.executable, str(cell), *self._namespace)
        self.start()

    def start(self):
        given = ["checkpoint_file:=run.json", "startup_timeout:=90", "cancel_timeout:=90"]
        options = ["--params-file", "robot.yaml", *(word for p in given for word in ("-p", p))]
        program = [sys.executable, "-m", "bt_py.executor.main", *self._namespace, *options]
        self.executor = Process(self._world, "env", "-C", str(self.folder), *program)
        self._world.until(
            lambda: any(each in self.executor.output for each in ("waiting for a goal", "~/resume"))
        )
        self._client = self._world.action_client(self._action, "tend")

    def restart(self, number):
        self.executor.child.send_signal(number)
        self.executor.wait()
        self._client.destroy()
        self.start()
        self._world.command("resume")

    def send(self, **fields):
        future = self._client.send_goal_async(self._action.Goal(**fields))
        self._world.until(future.done)
        assert future.result().accepted
        return future.result()

    def ask(self, goal):
        """Ask for a result by the goal's ID, as a client does after a restart."""
        goal._action_client = self._client
        future = goal.get_result_async()
        self._world.until(lambda: future.done() or self.cell.child.poll() is not None, expected=60)
        assert future.done(), self.cell.output
        return future.result()

    def until(self, text, times=1):
        self._world.until(lambda: self.cell.output.count(text) >= times, expected=60)

    def add_station(self, line):
        with (self.folder / "stations.yaml").open("a") as file:
            file.write(line)


@pytest.fixture
def example(world):
    folder = ROOT / "config/tending"
    return Job(world, folder, folder / "cell.py", Fibonacci)


def test_one_command_runs_the_example(world):
    process = Process(world, sys.executable, "-m", "bt_py.demo", "tending")
    world.until(lambda: process.child.poll() is not None, expected=60)
    assert process.wait() == 0, process.output
    story = [line.partition("%  ")[2] for line in process.output.splitlines()]
    stops = [line for line in story if line.startswith(("at ", "LOADED", "STARTED", "HARM"))]
    assert stops == ["at rack", "at charger", "at rack", "at cnc1", "LOADED cnc1", "STARTED cnc1"]


def test_a_third_machine_is_one_line_and_a_cancel_takes_the_arm_out(example):
    assert example.ask(example.send(order=3)).status == GoalStatus.STATUS_ABORTED
    example.add_station("cnc3: {tag: 13}\n")
    goal = example.send(order=3)
    example.until("arm to chuck")
    goal.cancel_goal_async()
    assert example.ask(goal).status == GoalStatus.STATUS_CANCELED
    arm = [line for line in example.cell.output.splitlines() if "the arm is at" in line]
    assert arm[-1].endswith("stow")
    if "LOADED" not in example.cell.output:  # the cancel came in time
        assert example.ask(example.send(order=3)).status == GoalStatus.STATUS_SUCCEEDED
    assert example.cell.output.count("the gripper has a part") == 1
    assert example.cell.output.count("LOADED cnc3") == example.cell.output.count("STARTED") == 1


def test_signals_and_kills_load_one_part_under_one_goal_id(example):
    goal = example.send(order=2)
    steps = ["close the gripper", "drive to charger", "drive to cnc2", "arm to chuck", "open the"]
    chosen = random.Random(2).sample(steps, 3)
    for step, number in zip(sorted(chosen, key=steps.index), [9, signal.SIGTERM, 9], strict=True):
        example.until(step)
        example.restart(number)
    assert example.ask(goal).status == GoalStatus.STATUS_SUCCEEDED
    assert example.cell.output.count("LOADED cnc2") == example.cell.output.count("STARTED") == 1


def test_the_job_of_real_size_needs_no_python(world):
    actions = pytest.importorskip("tending_msgs.action", reason="build the job's tending_msgs")
    cell = shared("missions/tending/tending/mocks/world.py")
    job = Job(world, ROOT / "test/jobs/tending", cell, actions.TendMachine)
    goal = job.send(machine_id="cnc2", part_count=2)
    job.until("START cnc2")
    job.until("begin close", times=2)
    job.restart(signal.SIGTERM)
    job.until("begin arm chuck", times=2)
    goal._action_client = job._client
    goal.cancel_goal_async()
    answer = job.ask(goal)
    assert (answer.status, answer.result.loaded) == (GoalStatus.STATUS_CANCELED, 1)

    assert job.ask(job.send(machine_id="cnc1", part_count=1)).result.loaded == 1
    assert job.cell.output.count("LOADED") == job.cell.output.count("START") == 2
    assert job.cell.output.count("begin close") <= 3 and "VIOLATION" not in job.cell.output
