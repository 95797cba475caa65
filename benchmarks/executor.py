"""The executor's CPU and tick rate under load, beside an ordinary rclpy node."""

import json
import random
import subprocess
import time
from itertools import pairwise
from typing import Any

from benchmarks import rig
from benchmarks.common import percentile, table
from benchmarks.sensors import LOADS, Topic
from benchmarks.shapes import VALUES, random_branch

WARM_UP, WINDOW = 3.0, 8.0
GUARDS = '<ScriptCondition code="battery.percentage > 0.2"/><ScriptCondition code="!estop.data"/>'
CLIENTS = "".join(
    f'<RosAction action_name="idle_{n}" type="test_msgs/action/Fibonacci"/>' for n in range(50)
)


def feeds(topics: list[Topic]) -> dict[str, Any]:
    def kind(message: Any) -> str:
        return f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"

    return {name: {"topic": name, "type": kind(each), "max_age": 0.5} for name, each, _ in topics}


def measure(guards: str, later: str = "", **parameters: Any) -> tuple[float, float, list[float]]:
    """Return the executor's CPU share, its tick rate, and the gaps between ticks."""
    probe = f'<Probe seconds="{WARM_UP + WINDOW + 0.5}"/>'
    work = f"<Sequence><Forever/>{later}</Sequence>"
    body = f"<ReactiveSequence>{probe}{guards}{work}</ReactiveSequence>"
    given = {"plugins": ["benchmarks.probe"], "on_finish": "exit", **parameters}
    with rig.executor(body, given) as child:
        child.stdout.readline()
        time.sleep(WARM_UP)
        cpu = rig.cpu_percent([child.pid], WINDOW)
        times = json.loads(child.stdout.readline())
    times = [each for each in times if each > times[0] + WARM_UP]
    return cpu, (len(times) - 1) / (times[-1] - times[0]), [b - a for a, b in pairwise(times)]


def ordinary(load: str, role: str = "listen") -> float:
    with rig.python("benchmarks.sensors", role, load, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(WARM_UP)
        return rig.cpu_percent([child.pid], WINDOW)


def under_load() -> None:
    rows = []
    for load, topics in LOADS.items():
        with rig.python("benchmarks.sensors", "publish", load):
            cpu, rate, _ = measure(GUARDS, topics=feeds(topics))
            theirs, events = ordinary(load), ordinary(load, "events")
            rows.append([load, cpu, theirs, theirs / cpu, events, events / cpu, f"{rate:.2f}"])
            if load.startswith("two"):
                cpu, rate, _ = measure(GUARDS, CLIENTS, topics=feeds(topics), startup_timeout=3)
                rows.append(["and 50 idle action clients", cpu, *[None] * 4, f"{rate:.2f}"])
    header = ["Load", "bt_py, % of a core", "Ordinary node, %", "Ratio"]
    header += ["With EventsExecutor, %", "Ratio", "Ticks a second"]
    table("A 20 Hz tick that reads two topics", header, rows)


def fast() -> None:
    guards = random_branch(random.Random(1), 200, True)
    cpu, rate, gaps = measure(guards, tick_rate=1000, blackboard=VALUES)
    jitter = [abs(gap - 0.001) * 1e6 for gap in gaps]
    header = ["Nodes", "Ticks a second", "% of a core", "Jitter: median, µs", "p99", "Worst"]
    nodes = guards.count("<") - guards.count("</") + 4
    row = [nodes, f"{rate:.1f}", cpu, *(percentile(jitter, share) for share in (0.5, 0.99, 1))]
    table("At 1000 Hz", header, [row])


if __name__ == "__main__":
    under_load()
    fast()
