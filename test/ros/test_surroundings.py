"""The executor with a blocked log, and with child processes of its plugins."""

import os
import re
import select
import signal

import pytest

from support.processes import executor
from support.world import job

CHATTY = """
from bt_py import Status, SyncAction

class Chatty(SyncAction):
    def tick(self):
        for number in range(3000):
            self.context.host.ros.log.warning(f"line {number} " + "x" * 100)
        return Status.SUCCESS
"""
LOUD = """
import os, rclpy.logging
from bt_py import Status, SyncAction

class Loud(SyncAction):
    def tick(self):
        rclpy.logging.get_logger("loud").warning("from rclpy")
        os.system("echo from a child")
        for number in range(10_000):
            print("printed", "x" * 1000)
        return Status.SUCCESS

class Crash(SyncAction):
    def tick(self):
        os.write(2, b"last words")
        os.abort()
"""
WORKERS = """
import multiprocessing, time
from bt_py import Status, ThreadedAction

class Workers(ThreadedAction):
    def run(self):
        for method in ["fork"] * 10 + ["spawn"]:
            worker = multiprocessing.get_context(method).Process(target=time.sleep, args=[900])
            worker.start()
            worker.terminate()
            worker.join()
            print("worker ended with", worker.exitcode, flush=True)
        multiprocessing.get_context("fork").Process(target=time.sleep, args=[900]).start()
        return Status.SUCCESS
"""


def test_the_log_file_is_written_by_the_relay_and_loses_nothing(world):
    server, tree = world.server(), f"<Sequence><Chatty/>{job()}</Sequence>"
    process = executor(world, tree, plugins=world.write("chatty.py", CHATTY), stall_timeout=900)
    world.until(lambda: 1 in server.running)
    (log,) = world.folder.glob("ros_home/log/*.log")
    (relay,) = process.children("relay.py")
    os.kill(relay, signal.SIGSTOP)  # as a stuck disk would
    before = log.read_text()
    assert world.set_parameter("tick_rate", 30).successful
    server.on_cancel = "reject"
    assert world.command("stop").success
    world.until(lambda: world.diagnostics.get("level") == b"\x02")  # an error is flushed at once
    assert log.read_text() == before
    os.kill(relay, signal.SIGCONT)
    server.on_cancel = "obey"
    process.signal(signal.SIGINT)
    assert process.wait() == 0
    world.until(lambda: "has not ended" in log.read_text())
    assert re.findall(r"line (\d+) x", log.read_text()) == [str(each) for each in range(3000)]


@pytest.fixture
def terminal():
    """The side that a user sees, and the side that a program writes to."""
    ends = os.openpty()
    yield ends
    for end in ends:
        os.close(end)


def read_until(world, screen, text):
    shown = bytearray()

    def is_shown():
        while select.select([screen], [], [], 0.01)[0]:
            shown.extend(os.read(screen, 65536))
        return text in shown

    world.until(is_shown)
    return shown


@pytest.mark.parametrize("resumed", [True, False])
def test_ctrl_s_holds_up_no_way_of_printing(world, terminal, resumed):
    server, (screen, device) = world.server(), terminal
    os.write(screen, b"\x13")
    tree, plugin = f"<Sequence><Loud/>{job()}</Sequence>", world.write("loud.py", LOUD)
    process = executor(world, tree, terminal=device, plugins=plugin, stall_timeout=900)
    world.until(lambda: 1 in server.running)
    if resumed:
        os.write(screen, b"\x11")
        shown = read_until(world, screen, b"lines were dropped here")
        assert shown.index(b"from rclpy") < shown.index(b"from a child") < shown.index(b"printed")
    process.signal(signal.SIGINT)
    assert process.wait() == 0 and "canceled 1" in server.log


def test_the_last_words_of_a_crash_reach_the_terminal(world, terminal):
    process = executor(world, "<Crash/>", terminal=terminal[1], plugins=world.write("a.py", LOUD))
    assert process.wait() == -signal.SIGABRT
    read_until(world, terminal[0], b"last words")


def test_a_childs_signals_are_its_own_and_it_does_not_hide_its_parents_death(world):
    server = world.server()
    tree = f"<Sequence><Workers/>{job()}</Sequence>"
    plugin = world.write("workers.py", WORKERS)
    process = executor(world, tree, plugins=plugin, stall_timeout=900)
    world.until(lambda: 1 in server.running)
    assert process.output.count("worker ended with -15") == 11
    process.child.kill()
    try:
        world.until(lambda: "canceled 1" in server.log)
    finally:
        process.signal(signal.SIGKILL)  # the last worker
