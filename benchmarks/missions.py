"""From a mission's goal to the tree's first goal, and the memory after many missions."""

import random
import subprocess
import time
from pathlib import Path
from typing import Any

from benchmarks import rig
from benchmarks.common import percentile, table
from benchmarks.shapes import VALUES, random_branch
from bt_py.ros import Outcome
from bt_py.ros.config.settings import Settings
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.interface import ServedGoal
from bt_py.transport.rclpy_backend.node import open_transport

TYPE = "test_msgs/action/Fibonacci"
ROUNDS, MISSIONS = 4, 500
RESULTS_KEPT = 62.0


def kept_waiting(pid: int) -> float:
    """Return the seconds for which a process's main thread has been ready, but had no core."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9


class Fleet:
    """Sends missions, and serves the one goal that each mission's tree sends."""

    executor: subprocess.Popen[str]

    def __init__(self) -> None:
        self.ros = RosRuntime(open_transport("fleet"), Settings())
        self._kind = self.ros.transport.action_type(TYPE)
        self._client = self.ros.goals.open_client(self._kind, f"{rig.NAMESPACE}/work")
        self._asked_at = (0.0, 0.0)
        self.ros.transport.serve_action(self._kind, f"{rig.NAMESPACE}/job", self, keep_results=1)

    def accepts(self, request: Any) -> bool:
        self._asked_at = self._now()
        return True

    def on_goal(self, goal: ServedGoal) -> None:
        goal.finish(True, self._kind.result.blank())

    def on_cancel(self, goal: ServedGoal) -> None:
        pass

    def _now(self) -> tuple[float, float]:
        """Return the time, and the same less any that other programs have cost the executor."""
        now = time.monotonic()
        return now, now - kept_waiting(self.executor.pid)

    def mission(self) -> list[float]:
        """Run one, and return the milliseconds from sending it to hearing the tree's goal."""
        while not self._client.ready():
            assert self.executor.poll() is None
            self.ros.loop.run_once(0.1)
        began = self._now()
        goal = self._client.send(self._kind.goal.make(order=1), 60.0, "fleet")
        while goal.outcome is None:
            self.ros.loop.run_once()
        assert goal.outcome is Outcome.SUCCEEDED, goal.outcome
        return [(end - start) * 1e3 for start, end in zip(began, self._asked_at, strict=True)]

    def rest(self, seconds: float) -> None:
        """Keep the servers spinning."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.ros.loop.run_once(0.1)


def main() -> None:
    guards = random_branch(random.Random(1), 200, True)
    job = f'<RosAction action_name="job" type="{TYPE}" goal.order="{{order}}"/>'
    nodes = guards.count("<") - guards.count("</") + 2
    missions = {"work": {"type": TYPE, "tree": "Main"}}
    given = {"plugins": ["benchmarks.probe"], "blackboard": VALUES, "missions": missions}
    rows = []
    with rig.executor(f"<Sequence>{guards}{job}</Sequence>", given) as child:
        fleet = Fleet()
        fleet.executor = child
        for done in range(MISSIONS, (ROUNDS + 1) * MISSIONS, MISSIONS):
            delays, undisturbed = zip(*[fleet.mission() for _ in range(MISSIONS)], strict=True)
            fleet.rest(RESULTS_KEPT)
            shares = percentile(delays, 0.5), percentile(delays, 0.99), percentile(undisturbed, 0.5)
            rows.append([done, *shares, f"{rig.resident_megabytes(child.pid):.1f}"])
    header = [
        "Missions",
        "Goal to the tree's goal: median, ms",
        "p99",
        "Median less the executor's waits for a core",
        "Memory, MB",
    ]
    table(f"Missions with a tree of {nodes} nodes", header, rows)


if __name__ == "__main__":
    main()
