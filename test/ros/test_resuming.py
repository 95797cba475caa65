"""Interrupted work and checkpoints, with real servers, messages and processes."""

import json
import math
import os
import random
import signal
import time

import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, Float64
from std_srvs.srv import Trigger
from test_msgs.action import Fibonacci

from bt_py.executor.checkpoints.values import Encoder, decode
from bt_py.transport.rclpy_backend import types
from support import delivery
from support.processes import executor
from support.world import LATCHED, feed, job

KILLS = int(os.environ.get("BT_PY_TEST_KILLS", "3"))
"""Few, since each start takes seconds under emulation. test_checkpoints.py has 100 in memory."""


def test_messages_come_back_from_a_checkpoint():
    odometry = Odometry(child_frame_id="base")
    odometry.pose.covariance[7] = 0.5
    for message in (
        odometry,
        LaserScan(range_max=math.inf, ranges=[1.0, math.nan]),
        DiagnosticStatus(level=DiagnosticStatus.WARN, message="OK"),
        Fibonacci.Result(sequence=[1, 2]),
        Trigger.Response(success=True),
    ):
        again = decode(json.loads(json.dumps(Encoder(types).encode(message))), types)
        assert type(again) is type(message) and repr(again) == repr(message)


def test_a_goal_that_succeeds_while_its_cancel_is_under_way_is_not_sent_again(world):
    server = world.server()
    server.on_cancel = "reject"
    robot = world.run(job(result__sequence="{found}", on_resume="fail"))
    world.until(lambda: server.running)
    assert world.command("pause").success and world.command("resume").success
    world.until(lambda: "cancel 1" in server.log)
    server.finish(1, sequence=[4])
    world.until_status("SUCCESS")
    assert server.log.count("goal 1") == 1 and list(robot.tree.blackboard["found"]) == [4]


def test_a_goal_is_left_to_finish_in_a_pause_until_its_script_is_false(world):
    server, estop = world.server(), world.publisher(Bool, "estop", LATCHED)
    estop.publish(Bool(data=False))
    robot = world.run(job(finish_if="!estop"), feed("estop", "Bool", math.inf, wake=True))
    world.until(lambda: server.running and "estop" in robot.tree.blackboard)
    assert world.command("pause").success
    assert len(robot.ros.goals.finishing()) == 1
    estop.publish(Bool(data=True))
    world.until(lambda: "canceled 1" in server.log)


def test_a_signal_keeps_the_checkpoint_and_a_second_executor_cannot_take_it(world):
    server, file = world.server(), world.folder / "run.json"
    first = executor(world, job(finish_if="true"), checkpoint_file=file)
    world.until(lambda: server.running)
    second = executor(world, job(finish_if="true"), "-r", "__node:=twin", checkpoint_file=file)
    assert second.wait() == 2 and "another executor is using it" in second.output
    first.signal(signal.SIGTERM)
    assert first.wait() == 0 and "canceled 1" in server.log and file.exists()


def test_a_goal_that_succeeds_while_the_executor_is_dead_is_not_sent_again(world):
    server, file = world.server(), world.folder / "run.json"
    server.on_cancel = "reject"
    tree = f"<Sequence>{job(on_resume='fail')}<AlwaysSuccess/></Sequence>"
    first = executor(world, tree, checkpoint_file=file)
    world.until(lambda: server.running)
    first.child.kill()
    first.wait()
    server.finish(1)
    second = executor(world, tree, "-r", "__node:=second", checkpoint_file=file)
    world.until(lambda: "is from before the restart, and has succeeded" in second.output)
    assert world.call(Trigger, "second/resume", Trigger.Request()).success
    world.until(lambda: "finished with SUCCESS" in second.output)
    assert server.log.count("goal 1") == 1


class Site:
    """The servers and the battery of a delivery, which act at random."""

    def __init__(self, world, rng, ledger):
        self.rng, self.ledger, self.last = rng, ledger, 0
        self.job, self.dock = world.server(), world.server("dock")
        self.battery = Float64(data=1.0)
        self._read = 0
        world.stream(world.publisher(Float64, "battery"), self.battery)

    def step(self):
        for line in self.job.log[self._read :]:
            if line.startswith("goal"):
                self.ledger.goal_came(int(line.split()[1]))
        self._read = len(self.job.log)
        for order in list(self.job.running):
            if order < self.last and self.rng.random() < 0.5:
                self.ledger.goal_succeeded(order)
                self.job.finish(order)
                self.battery.data = 0.1 if self.rng.random() < 0.15 else 1.0
        for order in list(self.dock.running):
            self.dock.finish(order)
            self.battery.data = 1.0


@pytest.mark.timeout(300 + 60 * KILLS)
def test_a_mission_outlasts_kills_of_its_executor(world):
    rng, steps = random.Random(1), 2 * KILLS + 4
    ledger = delivery.Ledger(world.folder / "run.json")
    site = Site(world, random.Random(2), ledger)
    resume = world.node.create_client(Trigger, "bt_executor/resume")

    def until(condition):
        world.until(lambda: site.step() or condition())

    def elapse(seconds):
        end = time.monotonic() + seconds
        until(lambda: time.monotonic() >= end)

    def start():
        given = {**delivery.SERVED, "checkpoint_file": ledger.checkpoint}
        return executor(world, delivery.mission(steps), **given)

    def go_on(process):
        """Ask until it runs, since discovery may still take the killed executor for this one."""
        until(lambda: "PAUSED at its checkpoint" in process.output)
        asked = []
        while not any(each.done() and each.result().success for each in asked):
            assert process.child.poll() is None and len(asked) < 900, process.output
            asked.append(resume.call_async(Trigger.Request()))
            again = time.monotonic() + 0.1
            until(lambda: asked[-1].done() or time.monotonic() >= again)  # noqa: B023

    process, fleet = start(), ActionClient(world.node, Fibonacci, "deliver")
    until(lambda: "waiting for a goal" in process.output and fleet.server_is_ready())
    sent = fleet.send_goal_async(Fibonacci.Goal(order=1))
    until(lambda: site.job.running)
    for _ in range(KILLS):
        # The kill comes at some moment after the next few steps, or after none.
        target = min(ledger.succeeded + rng.randrange(4), steps - 1)
        site.last = min(target + 1, steps - 1)
        until(lambda: ledger.succeeded >= target)  # noqa: B023
        elapse(rng.choice([0.0, 0.01, 0.06]) * rng.random())
        site.last = 0
        process.child.kill()
        process.wait()
        ledger.executor_killed()
        process = start()
        go_on(process)
    site.last = steps
    until(lambda: sent.result().status == GoalStatus.STATUS_SUCCEEDED)
    assert ledger.succeeded == steps
