"""The guardian, with real executors that are killed or stuck."""

import os
import signal

import pytest
from rclpy.task import Future
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from bt_py.executor.guardian.goal_list import GoalList
from support.processes import executor, guardians, is_running, kill_both, lists
from support.shifted import without_shared_memory
from support.world import job

NODES = """
import ctypes, os, time
from bt_py import Input, Status, SyncAction

def wait_for_file(path):
    print("stuck now", flush=True)
    while not os.path.exists(path):
        time.sleep(0.01)

class Slow(SyncAction):
    until = Input(str)
    def tick(self):
        wait_for_file(self.until)
        return Status.SUCCESS

class SlowToBuild(SyncAction):
    def __init__(self):
        wait_for_file(__file__ + ".go")
    def tick(self):
        return Status.SUCCESS

class Deaf(SyncAction):
    def tick(self):
        while True:
            try:
                wait_for_file("/nowhere")
            except:
                pass

class HoldsTheGil(SyncAction):
    def tick(self):
        print("stuck now", flush=True)
        libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
        libc.pthread_mutex_lock(mutex)
        libc.pthread_mutex_lock(mutex)
"""


def beside_a_goal(world, node, *arguments, **parameters):
    """Start a goal, and then a node beside it."""
    server = world.server()
    tree = f'<Parallel>{job()}<WaitValueUpdate entry="go">{node}</WaitValueUpdate></Parallel>'
    plugin = world.write("nodes.py", NODES)
    process = executor(world, tree, *arguments, plugins=plugin, **parameters)
    world.until(lambda: 1 in server.running)
    assert world.set_parameter("blackboard.go", True).successful
    world.until(lambda: "stuck now" in process.output)
    return server, process


def test_a_killed_executors_goal_is_cancelled_and_a_live_ones_is_not(world):
    server = world.server()
    other = executor(world, job(2), "-r", "__node:=other")
    world.until(lambda: 2 in server.running)
    process = executor(world, job(1, name="renamed"), "-r", "renamed:=job")
    world.until(lambda: 1 in server.running)
    (first,) = guardians(process)
    os.kill(first, signal.SIGKILL)
    (guardian,) = world.until(lambda: set(guardians(process)) - {first})
    world.until(lambda: "the guardian ended with code -9" in process.output)
    process.signal(signal.SIGKILL)
    world.until(lambda: not is_running(guardian))
    assert server.log == ["goal 2", "goal 1", "cancel 1", "canceled 1"]
    assert len(lists(world)) == 1
    (guardian,) = guardians(other)
    other.signal(signal.SIGINT)
    assert other.wait() == 0
    assert not is_running(guardian) and not list(world.folder.glob("ros_home/bt_py/goals/*"))


def test_a_restart_waits_for_an_unacknowledged_goal_of_the_dead_executor(world):
    server = world.server()
    server.hold_acknowledgement, server.on_cancel = Future(), "ignore"
    process = executor(world, job(1, accept_timeout=900))
    world.until(lambda: server.log)
    process.signal(signal.SIGKILL)
    world.until(lambda: "has ended; cancelling" in process.output)
    server.hold_acknowledgement.set_result(None)
    world.until(lambda: "cancel 1" in server.log)
    restarted = executor(world, job(2))
    world.until(lambda: "waiting for the end of goal" in restarted.output)
    server.on_cancel = "obey"
    world.until(lambda: 2 in server.running)
    assert server.log == ["goal 1", "cancel 1", "canceled 1", "goal 2"]


@pytest.mark.parametrize("listed", [True, False])
def test_if_both_die_the_next_start_cancels_before_it_sends(world, listed):
    server = world.server()
    process = executor(world, job(1))
    world.until(lambda: 1 in server.running)
    (path,) = lists(world)
    assert "/job/" in path.read_text()
    world.until(lambda: "job1" in path.read_text())
    kill_both(process)
    if not listed:  # as if the power had failed just after the goal was sent
        path.write_bytes(GoalList.decode(path.read_bytes())._replace(goals=[]).encode())
    damaged = path.with_stem(path.stem + "0")
    damaged.write_bytes(b"\0" * 100)
    restarted = executor(world, job(2))
    world.until(lambda: 2 in server.running)
    assert server.log == ["goal 1", "cancel 1", "canceled 1", "goal 2"]
    world.until(lambda: not path.exists() and not damaged.exists())
    world.until(lambda: f"{damaged}, since it is damaged" in restarted.output)


def test_a_restart_does_not_wait_for_ever_for_a_server_that_is_gone(world):
    gone, server = world.server("gone"), world.server()
    process = executor(world, job(1, name="gone"))
    world.until(lambda: 1 in gone.running and any("job1" in p.read_text() for p in lists(world)))
    kill_both(process)
    world.remove(gone)
    restarted = executor(world, job(2))
    world.until(lambda: 2 in server.running and "has no server" in restarted.output)


@pytest.mark.parametrize("blocked", ["ros_home", "ros_home/bt_py"])
def test_it_guards_without_a_writable_ros_home(world, blocked):
    (world.folder / blocked).parent.mkdir(exist_ok=True)
    (world.folder / blocked).write_text("a file is in the way")
    server = world.server()
    process = executor(world, job())
    world.until(lambda: 1 in server.running and "cannot keep the list of goals" in process.output)
    process.signal(signal.SIGKILL)
    world.until(lambda: "canceled 1" in server.log)


def test_guardian_false_starts_none(world):
    server = world.server()
    process = executor(world, job(), guardian=False)
    world.until(lambda: 1 in server.running)
    assert not guardians(process) and not lists(world)


def test_a_stuck_tick_loses_its_goals_sends_none_and_is_named(world):
    release = world.folder / "release"
    late = f'<Sequence><Slow name="culprit" until="{release}"/>{job(2)}</Sequence>'
    guarded = f'<ReactiveSequence><ScriptCondition code="!seen"/>{late}</ReactiveSequence>'
    marks = f'<Parallel>{guarded}<Script code="seen := true"/></Parallel>'
    server, process = beside_a_goal(world, marks, "-p", "blackboard.seen:=false", on_finish="exit")
    world.until(lambda: "canceled 1" in server.log)
    release.touch()
    assert process.wait() == 1
    (line,) = [line for line in process.output.splitlines() if "finished with" in line]
    assert "job1" in line and "the loop was stuck for" in line
    assert "culprit, wait_for_file, nodes.py:" in line
    assert server.log == ["goal 1", "cancel 1", "canceled 1"]


def test_a_slow_rate_is_no_stall_but_sigstop_is(world, monkeypatch):
    # Fast DDS may give up the shared memory of a suspended process, which then hears no more.
    for name, value in without_shared_memory().items():
        monkeypatch.setenv(name, value)
    server = world.server()
    tree = f"<Fallback>{job(1)}{job(2)}</Fallback>"
    process = executor(world, tree, plugins=world.write("nodes.py", NODES), tick_rate=0.01)
    world.until(lambda: 1 in server.running)
    world.elapse(3)
    assert server.log == ["goal 1"]
    process.signal(signal.SIGSTOP)
    world.until(lambda: "canceled 1" in server.log)
    process.signal(signal.SIGCONT)
    world.until(lambda: 2 in server.running and "the process was suspended" in process.output)


def test_a_slow_first_load_is_no_stall(world):
    server = world.server()
    tree = f"<Sequence><SlowToBuild/>{job(1)}</Sequence>"
    process = executor(world, tree, plugins=world.write("nodes.py", NODES), stall_timeout=1.0)
    world.until(lambda: "stuck now" in process.output)
    world.elapse(1.5)
    world.write("nodes.py.go", "")
    world.until(lambda: 1 in server.running)
    server.finish(1)
    world.until_status("SUCCESS")
    assert server.log == ["goal 1", "succeed 1"] and "was stuck" not in process.output


def test_a_guard_stops_the_goal_while_a_reload_reads_a_slow_file(world):
    server, button = world.server(), Bool(data=False)
    world.stream(world.node.create_publisher(Bool, "estop", 10), button)
    guard = (
        '<TopicCondition topic_name="estop" type="std_msgs/msg/Bool" max_age="30" code="!data"/>'
    )
    tree = f"<ReactiveSequence>{guard}{job(1)}</ReactiveSequence>"
    process = executor(world, tree, plugins=world.write("nodes.py", NODES), stall_timeout=1.0)
    world.until(lambda: 1 in server.running)
    slow = world.write("slow.py", "import nodes\nnodes.wait_for_file('/nowhere')")
    assert world.set_parameter("tree_file", slow).successful
    reload = world.node.create_client(Trigger, "bt_executor/reload")
    world.until(reload.service_is_ready)
    reload.call_async(Trigger.Request())
    world.until(lambda: "stuck now" in process.output)
    world.elapse(1.5)
    assert server.log == ["goal 1"]
    button.data = True
    world.until(lambda: "canceled 1" in server.log)
    assert "was stuck" not in process.output


@pytest.mark.parametrize(("node", "code"), [("<Deaf/>", 2), ("<HoldsTheGil/>", -signal.SIGKILL)])
def test_a_signal_ends_an_executor_that_cannot_be_interrupted(world, node, code):
    server, process = beside_a_goal(world, node)
    world.until(lambda: "canceled 1" in server.log)
    process.signal(signal.SIGTERM)
    assert process.wait() == code


def test_a_signal_ends_an_executor_that_is_stuck_at_its_start(world):
    process = executor(world, "<SlowToBuild/>", plugins=world.write("nodes.py", NODES))
    world.until(lambda: "stuck now" in process.output)
    process.signal(signal.SIGINT)
    assert process.wait() == 2
    assert "was interrupted" in process.output and "Traceback" not in process.output
