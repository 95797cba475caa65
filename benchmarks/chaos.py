"""Goals under random halts, delays, rejections and server restarts, judged by the server's ledger.

Run alone as `python -m benchmarks.chaos [GOALS [SEED]]`. It exits with 1 on any fault.
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from typing import Any

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Int32, String
from std_srvs.srv import Trigger

from benchmarks import rig
from benchmarks.common import table
from bt_py.ros.loop import EventLoop
from bt_py.transport.rclpy_backend.transport import RclpyTransport

PATIENCE = 60.0
"""Seconds without a goal that count as a hang: well over the middleware's lease."""
RESTART_EVERY = 500


def _job(name: str) -> str:
    return (
        f'<RosAction action_name="{name}" type="test_msgs/action/Fibonacci" accept_timeout="0.25"'
        ' feedback.sequence="{progress}"/>'
    )


def _when(mode: int, child: str) -> str:
    return f'<ReactiveSequence><ScriptCondition code="mode == {mode}"/>{child}</ReactiveSequence>'


# No branch runs two goals at once, so any two that are live together are an overlap.
TREE = (
    "<ReactiveFallback>"
    + _when(0, _job("a"))
    + _when(1, f'<Timeout msec="10">{_job("b")}</Timeout>')
    + _when(2, f"<Sequence>{_job('b')}{_job('a')}</Sequence>")
    + f'<RetryUntilSuccessful num_attempts="3">{_job("a")}</RetryUntilSuccessful>'
    + "</ReactiveFallback>"
)
_MODE = {"topic": "mode", "type": "std_msgs/Int32", "field": "data", "max_age": 1, "wake": True}
PARAMETERS = {
    "on_finish": "repeat",
    "tick_rate": 200,
    "topics": {"mode": _MODE | {"fall_back": True}},
}


class Chaos:
    """Disturbs the executor, restarts the server, and reads its ledger."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.live: set[str] = set()
        self.status = ""
        self.longest_gap, self.last_goal = 0.0, time.monotonic()
        node = rclpy.create_node("chaos", namespace=rig.NAMESPACE)
        self.loop = EventLoop(RclpyTransport(node))
        self.mode = node.create_publisher(Int32, "mode", 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(String, "bt_executor/status", self._on_status, latched)
        self.commands = {
            name: node.create_client(Trigger, f"bt_executor/{name}")
            for name in ("start", "stop", "pause", "resume", "reload")
        }
        self.servers = ExitStack()
        self.server: Any = None

    def _on_status(self, message: Any) -> None:
        self.status = message.data
        self.counts["ERROR statuses"] += message.data == "ERROR"

    def restart_server(self) -> None:
        """Kill the server, mid-goal as likely as not, and start another."""
        if self.server is not None:
            self.server.send_signal(self.rng.choice([signal.SIGKILL, signal.SIGTERM]))
            self.server.wait()
            self.read_ledger()
            self.counts["server restarts"] += 1
        self.servers.close()
        self.live.clear()
        seed = str(self.rng.random())
        process = rig.python("benchmarks.chaos_server", seed, stdout=subprocess.PIPE)
        self.server = self.servers.enter_context(process)
        self.server.stdout.buffer.readline()  # the text layer would read ahead, and keep that
        os.set_blocking(self.server.stdout.fileno(), False)

    def read_ledger(self) -> None:
        for line in (self.server.stdout.buffer.read() or b"").decode().splitlines():
            event, goal = line.split()
            self.counts[event] += 1
            if event == "received":
                self.counts["overlaps"] += bool(self.live)
                self.live.add(goal)
                self.longest_gap = max(self.longest_gap, time.monotonic() - self.last_goal)
                self.last_goal = time.monotonic()
            elif event in ("rejected", "succeed", "abort", "canceled"):
                self.live.remove(goal)

    def spin(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.loop.run_once(left)
        self.read_ledger()

    def command(self, *names: str) -> None:
        for name in names:
            self.counts["operator commands"] += 1
            self.commands[name].wait_for_service(PATIENCE)
            reply, deadline = self.commands[name].call_async(Trigger.Request()), time.monotonic()
            while not reply.done() and time.monotonic() < deadline + PATIENCE:
                self.spin(0.002)
            self.counts["hangs"] += not reply.done()

    def disturb(self) -> None:
        if self.rng.random() < 0.02:
            self.command(*self.rng.choice(["pause resume", "stop start", "reload start"]).split())
        self.switch_branch()

    def switch_branch(self) -> None:
        self.mode.publish(Int32(data=self.rng.randrange(4)))
        self.spin(self.rng.expovariate(1 / 0.015))
        self.counts["hangs"] += time.monotonic() - self.last_goal > PATIENCE


def main(goals: int = 10_000, seed: int = 1) -> int:
    rclpy.init()
    chaos, memory = Chaos(seed), []
    counts = chaos.counts
    chaos.restart_server()
    with chaos.servers, rig.executor(TREE, PARAMETERS) as executor:
        while counts["received"] < goals and not counts["hangs"]:
            chaos.disturb()
            if counts["received"] >= (len(memory) + 1) * min(RESTART_EVERY, goals / 3):
                memory.append(rig.resident_megabytes(executor.pid))
                if counts["received"] < goals:
                    chaos.restart_server()
        executor.terminate()
        while executor.poll() is None:
            chaos.spin(0.05)
        chaos.spin(1.0)
    counts["orphans"] = len(chaos.live)
    warm = memory[len(memory) // 4 :] or [0.0]
    rows = [
        *sorted(counts.items()),
        ["longest wait for a goal, s", chaos.longest_gap],
        ["memory after warm-up and at the end, MB", f"{warm[0]:.1f}, {warm[-1]:.1f}"],
        ["the executor's exit code", executor.returncode],
    ]
    table(f"Chaos, seed {seed}", ["What", "Count"], rows)
    faults = [counts[name] for name in ("orphans", "overlaps", "hangs", "ERROR statuses")]
    return int(any(faults) or executor.returncode != 0 or warm[-1] > warm[0] + 5)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
