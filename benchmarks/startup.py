"""The time from starting the executor to its first goal, and its memory, beside a bare node's.

If `BENCHMARK_AGAINST` names the folder of another checkout of bt_py, that is measured too.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import rclpy
from rclpy.action import ActionClient

from benchmarks import rig
from benchmarks.common import ROOT, table
from benchmarks.guardian import PATIENCE, TREE, Server

ROUNDS = 7
JOB = ROOT / "test/jobs/tending"
HAS_TENDING = find_spec("tending_msgs") is not None
BARE_NODE = """
import sys, rclpy
from rclpy.action import ActionClient
from test_msgs.action import Fibonacci
rclpy.init(signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
node = rclpy.create_node("bare", namespace=sys.argv[1])
client = ActionClient(node, Fibonacci, "job")
while not client.server_is_ready():
    rclpy.spin_once(node, timeout_sec=0.01)
client.send_goal_async(Fibonacci.Goal())
rclpy.spin(node)
"""
Figures = tuple[float, float, float]


def measure(pid: int, began: float) -> Figures:
    """Return the seconds and the CPU seconds that a process has taken, and then its memory."""
    seconds, cpu = time.monotonic() - began, rig.cpu_seconds([pid])
    time.sleep(2.0)  # the guardian starts beside the executor
    return seconds, cpu, sum(map(rig.proportional_megabytes, rig.family_of(pid)))


def until_first_goal(server: Server, start: Callable[[], rig.Running]) -> Figures:
    began = time.monotonic()
    with start() as child:
        while server.accepted.empty() and time.monotonic() < began + PATIENCE:
            rclpy.spin_once(server.node, timeout_sec=0.1)
        server.accepted.get_nowait()
        figures = measure(child.pid, began)
        child.terminate()
        while child.poll() is None:
            rclpy.spin_once(server.node, timeout_sec=0.1)
    return figures


def until_logged(folder: str, sign: str, then: Callable[[Path], object] = str) -> Figures:
    """Start the tending job's executor, and time it until its log has this text."""
    options = ["--params-file", "robot.yaml", "-p", f"checkpoint_file:={folder}/run.json"]
    options += ["-p", "startup_timeout:=0", "-r", f"__ns:={rig.NAMESPACE}"]
    log, began = Path(folder, "log"), time.monotonic()
    with log.open("w") as output, rig.bt_executor(ROOT, *options, cwd=JOB, stderr=output) as child:
        wait_for(log, sign)
        figures = measure(child.pid, began)
        then(log)
    return figures


def wait_for(log: Path, sign: str) -> None:
    deadline = time.monotonic() + PATIENCE / 3
    while sign not in log.read_text():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.002)


def tending(server: Server) -> Iterator[tuple[str, Figures]]:
    """Start the job of real size three times. Only the first has to prove its ten rules."""
    from tending_msgs.action import TendMachine

    def begin_a_mission(log: Path) -> None:
        client = ActionClient(server.node, TendMachine, "tend")
        client.wait_for_server(PATIENCE)
        time.sleep(1.0)  # until the server has discovered the client too
        client.send_goal_async(TendMachine.Goal(machine_id="cnc1", part_count=1))
        wait_for(log, "running Tend")
        client.destroy()

    with tempfile.TemporaryDirectory() as folder:
        os.environ["ROS_HOME"], ready = folder, "waiting for a goal"
        yield "tending: a first start, until it takes goals", until_logged(folder, ready)
        yield "tending: a later start", until_logged(folder, ready, begin_a_mission)
        yield "tending: a restart, until PAUSED", until_logged(folder, "~/resume")


def one_round(server: Server) -> Iterator[tuple[str, Figures]]:
    bare = partial(subprocess.Popen, [sys.executable, "-c", BARE_NODE, rig.NAMESPACE], text=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ROS_HOME"] = folder
        yield "a bare rclpy node, until its first goal", until_first_goal(server, bare)
        for checkout in rig.CHECKOUTS:
            start = partial(rig.executor, TREE, {}, checkout=checkout)
            yield f"bt_executor of {checkout.name}, the same", until_first_goal(server, start)
    if HAS_TENDING:
        yield from tending(server)


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a robot has its `.pyc` files
    if not HAS_TENDING:
        print("The tending job is not measured: it needs tending_msgs from ../shared/missions.")
    rclpy.init()
    server, runs = Server(), defaultdict(list)
    for _ in range(ROUNDS):
        for name, figures in one_round(server):
            runs[name].append(figures)
    medians = {name: [*map(median, zip(*each, strict=True))] for name, each in runs.items()}
    bare_seconds, bare_cpu, _ = next(iter(medians.values()))
    rows = [
        [name, seconds, seconds / bare_seconds, cpu, cpu / bare_cpu, memory]
        for name, (seconds, cpu, memory) in medians.items()
    ]
    header = ["What", "Seconds", "Ratio", "CPU seconds", "Ratio", "Memory of all its processes, MB"]
    table("The start", header, rows)


if __name__ == "__main__":
    main()
