"""The time from starting the executor to its first goal, and its memory, beside a bare node's."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import rclpy

from benchmarks import rig
from benchmarks.common import table
from benchmarks.guardian import PATIENCE, TREE, Server

ROUNDS = 5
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
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return seconds, cpu, sum(rig.proportional_megabytes(int(each)) for each in (pid, *children))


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
    table("The start", ["What", "A bare rclpy node", "bt_executor", "Ratio"], rows)


if __name__ == "__main__":
    main()
