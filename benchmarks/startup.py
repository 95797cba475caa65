"""The time from starting the executor to its first goal, and its memory, beside a bare node's."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import rclpy
from rclpy.action import ActionClient

from benchmarks import rig
from benchmarks.common import ROOT, table
from benchmarks.guardian import PATIENCE, TREE, Server

ROUNDS = 5
JOB = ROOT / "test/jobs/tending"
BARE_NODE = """
import sys, rclpy
from rclpy.action import ActionClient
from test_msgs.action import Fibonacci
rclpy.init()
node = rclpy.create_node("bare", namespace=sys.argv[1])
client = ActionClient(node, Fibonacci, "job")
while not client.server_is_ready():
    rclpy.spin_once(node, timeout_sec=0.01)
client.send_goal_async(Fibonacci.Goal())
rclpy.spin(node)
"""


def measure(server: Server, pid: int, began: float) -> tuple[float, float, float]:
    """Return the seconds and the CPU seconds until the first goal, and then the memory."""
    while server.accepted.empty() and time.monotonic() < began + PATIENCE:
        rclpy.spin_once(server.node, timeout_sec=0.1)
    server.accepted.get_nowait()
    seconds, cpu = time.monotonic() - began, time.clock_gettime(~pid << 3 | 2)
    time.sleep(2.0)  # the guardian starts beside the executor
    return seconds, cpu, sum(map(rig.proportional_megabytes, rig.family_of(pid)))


def seconds_until(folder: str, sign: str, then: Callable[[Path], None]) -> float:
    """Start the tending job's executor, and time it until its log has this text."""
    options = ["--params-file", "robot.yaml", "-p", f"checkpoint_file:={folder}/run.json"]
    options += ["-p", "startup_timeout:=0", "-r", f"__ns:={rig.NAMESPACE}"]
    log, began = Path(folder, "log"), time.monotonic()
    with (
        log.open("w") as output,
        rig.python("bt_py.executor.main", "--ros-args", *options, cwd=JOB, stderr=output),
    ):
        wait_for(log, sign)
        seconds = time.monotonic() - began
        then(log)
    return seconds


def wait_for(log: Path, sign: str) -> None:
    deadline = time.monotonic() + PATIENCE / 3
    while sign not in log.read_text():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.005)


def tending(server: Server) -> tuple[float, float]:
    """Return the seconds until the job of real size takes goals, and until it is PAUSED again."""
    from tending_msgs.action import TendMachine

    def begin_a_mission(log: Path) -> None:
        client = ActionClient(server.node, TendMachine, "tend")
        client.wait_for_server(PATIENCE)
        time.sleep(1.0)  # until the server has discovered the client too
        client.send_goal_async(TendMachine.Goal(machine_id="cnc1", part_count=1))
        wait_for(log, "running Tend")
        client.destroy()

    with tempfile.TemporaryDirectory() as folder:
        start = seconds_until(folder, "waiting for a goal", begin_a_mission)
        return start, seconds_until(folder, "~/resume", lambda log: None)


def main() -> None:
    rclpy.init()
    server, bare, ours = Server(), [], []
    for _ in range(ROUNDS):
        began = time.monotonic()
        with subprocess.Popen([sys.executable, "-c", BARE_NODE, rig.NAMESPACE]) as node:
            bare.append(measure(server, node.pid, began))
            node.kill()
        began = time.monotonic()
        with rig.executor(TREE, {}) as executor:
            ours.append(measure(server, executor.pid, began))
            executor.terminate()
            while executor.poll() is None:
                rclpy.spin_once(server.node, timeout_sec=0.1)
    names = ["start to first goal, s", "its CPU time, s", "memory of all its processes, MB"]
    rows = []
    for column, name in enumerate(names):
        theirs, own = (median(each[column] for each in runs) for runs in (bare, ours))
        rows.append([name, theirs, own, own / theirs])
    if find_spec("tending_msgs") is None:
        print("The tending job is not measured: it needs tending_msgs from ../shared/missions.")
    else:
        starts = [tending(server) for _ in range(ROUNDS)]
        for column, name in enumerate(["until it takes goals", "a restart, until PAUSED"]):
            own = median(each[column] for each in starts)
            rows.append([f"tending with ten rules: {name}, s", rows[0][1], own, own / rows[0][1]])
    table("The start", ["What", "A bare rclpy node", "bt_executor", "Ratio"], rows)


if __name__ == "__main__":
    main()
