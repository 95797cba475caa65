"""The executor as a process: signals, exit codes and messages."""

import os
import signal
import sys

import pytest
from rclpy.task import Future

from support.processes import Process, executor
from support.shared import ROOT
from support.world import job

LEASE = 20  # Fast DDS's; Cyclone's is 10 s
STUCK = """
import time
from bt_py import Status, SyncAction

class Stuck(SyncAction):
    def tick(self):
        print("stuck now", flush=True)
        time.sleep(1000)
"""
PUMP = """
import time
from bt_py import ThreadedAction

class Pump(ThreadedAction):
    def run(self):
        print("pump on", flush=True)
        self.halt_requested.wait()
        time.sleep(0.5)  # it takes a while to stop
        print("pump off", flush=True)
"""
LAST_WORDS = """
import rclpy

def register(factory):
    rclpy.get_default_context().on_shutdown(lambda: open(__file__ + ".closed", "w").close())
"""
RAISERS = """
import asyncio
from bt_py import StatefulAction, Status

def give_up():
    raise asyncio.CancelledError

class InATick(StatefulAction):
    def on_start(self):
        return self.on_running()

    def on_running(self):
        return give_up() if self.blackboard["go"] else Status.RUNNING

class InACallback(InATick):
    def on_running(self):
        if self.blackboard["go"]:
            self.context.host.node.create_timer(0.01, give_up)
        return Status.RUNNING
"""
STUCK_LIBRARY = """
import ctypes

def register(factory):
    libc = ctypes.CDLL(None)
    libc.on_exit(libc.pause, None)
"""
LISTENER = """
import sys, rclpy
from std_msgs.msg import String
rclpy.init(args=sys.argv)
node = rclpy.create_node("listener")
node.create_subscription(String, "out", lambda message: print(message.data, flush=True), 10)
rclpy.spin(node)
"""
SERVER = """
import sys, rclpy
from support.world import Server
rclpy.init(args=sys.argv)
node = rclpy.create_node("server")
server = Server(node)
while True:
    rclpy.spin_once(node, timeout_sec=0.1)
    server.step()
    while server.log:
        print(server.log.pop(0), flush=True)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cancels_the_goal_before_the_exit(world, number):
    server = world.server()
    process = executor(world, job(), tick_rate=0.001)
    world.until(lambda: 1 in server.running)
    process.signal(number)
    assert process.wait() == 0
    assert server.log == ["goal 1", "cancel 1", "canceled 1"]
    assert "Traceback" not in process.output


def test_a_second_ctrl_c_does_not_abandon_an_unacknowledged_goal(world):
    server = world.server()
    server.hold_acknowledgement = Future()
    process = executor(world, job(accept_timeout=90))
    world.until(lambda: server.log)
    process.signal(signal.SIGINT)
    world.until(lambda: "cancelling" in process.output)
    process.signal(signal.SIGINT)
    server.hold_acknowledgement.set_result(None)
    assert process.wait() == 0
    assert server.log[-1] == "canceled 1"


def test_a_goal_that_will_not_end_is_named_and_the_exit_is_bounded(world):
    server = world.server()
    server.on_cancel = "reject"
    process = executor(world, f'<Sequence name="outer">{job()}</Sequence>')
    world.until(lambda: 1 in server.running)
    process.signal(signal.SIGTERM)
    assert process.wait() == 2
    own = [line for line in process.output.splitlines() if ".guardian]" not in line]
    assert " of job1 on " in own[-1]
    assert "cancelling goal" in "".join(own) and "outer/" not in "".join(own)


def test_a_node_that_is_stuck_cannot_keep_the_cancel_from_going_out(world):
    server = world.server()
    tree = f'<Parallel>{job()}<Sequence><WaitValueUpdate entry="go"><Stuck/></WaitValueUpdate></Sequence></Parallel>'  # noqa: E501
    process = executor(world, tree, plugins=world.write("stuck.py", STUCK))
    world.until(lambda: 1 in server.running)
    world.until_status("RUNNING")
    request = world.set_parameter("blackboard.go", True)
    world.until(lambda: request.successful and "stuck now" in process.output)
    process.signal(signal.SIGINT)
    assert process.wait() == 2
    assert server.log[-1] == "canceled 1"


@pytest.mark.parametrize("node", ["InATick", "InACallback"])
def test_whatever_a_plugin_raises_cancels_the_goals_and_is_logged_with_its_traceback(world, node):
    server = world.server()
    given = {"plugins": world.write("raisers.py", RAISERS), "blackboard.go": False}
    process = executor(world, f"<Parallel>{job()}<{node}/></Parallel>", **given)
    world.until(lambda: 1 in server.running)
    assert world.set_parameter("blackboard.go", True).successful
    world.until(lambda: "canceled 1" in server.log and "in give_up" in process.output)
    world.until_status("ERROR")
    assert "CancelledError" in process.output and "raisers.py:6" in process.output
    process.signal(signal.SIGINT)
    assert process.wait() == 0


def test_ros_is_shut_down_before_the_exit_since_only_that_empties_zenohs_queue(world):
    plugin = world.write("last.py", LAST_WORDS)
    process = executor(world, "<AlwaysSuccess/>", plugins=plugin, on_finish="exit")
    assert process.wait() == 0
    assert os.path.exists(f"{plugin}.closed")


def test_a_library_that_hangs_while_it_unloads_cannot_keep_the_process_alive(world):
    plugin = world.write("library.py", STUCK_LIBRARY)
    process = executor(world, "<AlwaysSuccess/>", plugins=plugin, on_finish="exit")
    assert process.wait() == -signal.SIGALRM
    assert "finished with SUCCESS" in process.output


@pytest.mark.parametrize(
    ("tree", "code", "status"),
    [
        ("<AlwaysSuccess/>", 0, "SUCCESS"),
        ("<AlwaysFailure/>", 1, "FAILURE"),
        ('<AlwaysSuccess _skipIf="true"/>', 1, "SKIPPED"),
        ('<Script code="missing += 1"/>', 2, "ERROR"),
    ],
)
def test_on_finish_exit_gives_the_result_as_the_exit_code(world, tree, code, status):
    server = world.server()
    process = executor(world, f"<IfThenElse>{job()}{tree}</IfThenElse>", on_finish="exit")
    world.until(lambda: 1 in server.running)
    world.until_status("RUNNING")
    server.finish(1)
    assert process.wait() == code
    world.until_status(status)


@pytest.mark.parametrize(
    ("tree", "arguments", "message"),
    [
        ("<Sequnce><AlwaysSuccess/></Sequnce>", [], "tree.xml:1"),
        (job().replace("Fibonacci", "Fibonaci"), [], "did you mean 'Fibonacci'"),
        (job(), ["-p", "tick_rate:=-1"], "tick_rate"),
        (job(), ["-p", "use_sim_time:=1"], "use_sim_time"),
        (job(), ["-p", "tree_file:=/nowhere.xml"], "/nowhere.xml"),
        (job(), ["-p", "plugins:=[nowhere]"], "nowhere"),
        (job(), ["--params-file", "/nowhere.yaml"], "/nowhere.yaml"),
    ],
)
def test_bad_input_ends_with_a_message_and_no_traceback(world, tree, arguments, message):
    process = executor(world, tree, *arguments)
    assert process.wait() == 2
    assert message in process.output and "Traceback" not in process.output


def node_process(world, code):
    env = os.environ | {"PYTHONPATH": f"{ROOT}/test:{os.environ.get('PYTHONPATH', '')}"}
    command = (sys.executable, "-c", code, "--ros-args", "-r", f"__ns:={world.namespace}")
    return Process(world, *command, env=env)


def test_a_server_that_was_only_cut_off_gets_its_cancel_before_any_new_goal(world):
    server = node_process(world, SERVER)
    robot = world.run(f"<Fallback>{job(1)}{job(2, accept_timeout=90)}</Fallback>")
    world.until(lambda: [goal.state.name for goal in robot.ros.goals.live()] == ["ACTIVE"])
    server.signal(signal.SIGSTOP)
    assert "lost its server" in world.until(lambda: robot.tree.failure, LEASE).reason
    server.signal(signal.SIGCONT)
    world.until(lambda: "goal 2" in server.output)
    events = [line for line in server.output.splitlines() if line[-1:] in "12" and len(line) < 12]
    assert events == ["goal 1", "cancel 1", "canceled 1", "goal 2"]


def test_a_reload_neither_waits_for_a_slow_subscriber_nor_drops_its_message(world):
    listener = node_process(world, LISTENER)
    say = '<RosPublish topic_name="out" type="std_msgs/msg/String" msg.data="{word}"/>'
    robot = world.run(say, {"blackboard.word": "hello"}, on_finish="repeat", tick_rate=5)
    world.until(lambda: "hello" in listener.output)
    listener.signal(signal.SIGSTOP)
    os.waitpid(listener.child.pid, os.WUNTRACED)
    robot.tree.blackboard["word"] = "docked"
    world.ticks(1)
    world.write("tree.xml", "<AlwaysSuccess/>")
    assert world.command("reload").success
    robot.ros.pool.maintain(robot.ros.steady.now())

    def is_open():
        return any(each.topic_name.endswith("/out") for each in world.robot_node.publishers)

    assert is_open()
    listener.signal(signal.SIGCONT)
    world.until(lambda: "docked" in listener.output and not is_open())


def test_a_halted_thread_finishes_before_a_restart_and_before_the_exit(world):
    process = executor(world, "<Pump/>", plugins=world.write("pump.py", PUMP))
    world.until(lambda: "pump on" in process.output)
    assert world.command("start").success
    world.until(lambda: process.output.count("pump on") == 2)
    process.signal(signal.SIGINT)
    assert process.wait() == 0
    events = [line for line in process.output.splitlines() if line.startswith("pump")]
    assert events == ["pump on", "pump off"] * 2


@pytest.mark.parametrize("restarted", [False, True])
def test_a_killed_server_is_lost_within_the_lease(world, restarted):
    server = node_process(world, SERVER)
    robot = world.run(job(accept_timeout=90))
    world.until(lambda: [goal.state.name for goal in robot.ros.goals.live()] == ["ACTIVE"])
    server.close()
    if restarted:
        world.server()
    world.until(lambda: robot.tree.failure, LEASE)
    assert "lost its server" in world.failure().reason
    listed = robot.ros.transport.node.count_publishers("job/_action/feedback")
    assert listed == (2 if restarted else 0)  # a successor shows the loss before the lease is out


def test_the_demo_tells_its_story(world):
    process = Process(world, sys.executable, "-m", "bt_py.demo")
    assert process.wait() == 0
    story = [line.partition("%  ")[2] for line in process.output.splitlines()]
    done = [line for line in story if " item " in line]
    assert done == [f"{step} item {n}" for n in range(4) for step in ("picked", "placed")]
    assert story.index(done[0]) < story.index("charge: goal succeeded") < story.index(done[-1])
    assert any(line.endswith("goal cancelled by the tree") for line in story)
    assert "[fleet] the mission has SUCCEEDED, with the items [0, 1, 2, 3]" in process.output
