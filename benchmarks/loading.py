"""Load time and memory, and the start-up of the library, the command and the executor."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

from benchmarks import rig
from benchmarks.common import SHARED, race, table
from benchmarks.shapes import make_factory, random_tree
from benchmarks.wide import inputs

NAV2_TREE = SHARED / "corpus/nav2/jazzy/navigate_to_pose_w_replanning_and_recovery.xml"


def load_row(size: int) -> list[object]:
    factory = make_factory()
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        file.write(random_tree(size, seed=1))
        file.flush()
        tracemalloc.start()
        tree = factory.from_file(file.name)
        tree.blackboard.update({f"k{n}": 1.0 for n in range(10)})
        tree.tick()
        nodes, memory = len(tree.nodes), tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        del tree
        jobs = {"load": lambda: factory.from_file(file.name)}
        cost = race(jobs | {"check": lambda: factory.check_file(file.name)}, rounds=3)
    return [
        nodes,
        cost["load"] * 1e3,
        cost["load"] * 1e6 / nodes,
        cost["check"] * 1e3,
        memory // nodes,
    ]


def use_bytecode(folder: str) -> None:
    """Have new processes keep compiled modules, as an installed package has them."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = folder


def to_the_end(*arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - began


def to_the_first_tick(body: str = "", **parameters: object) -> float:
    given = {"plugins": ["benchmarks.probe"], **parameters, "startup_timeout": 0}
    tree = f'<Sequence><Probe seconds="60"/>{body}</Sequence>'
    with rig.executor(tree, given) as child:
        began = time.perf_counter()
        assert child.stdout.readline()
        return time.perf_counter() - began


def start_ups() -> dict[str, Callable[[], float]]:
    check = ("-m", "bt_py.cli", "check", str(NAV2_TREE))
    values = {f"key{n}": 1.0 for n in range(1000)}
    first_tick = "`bt_executor` to its first tick"
    jobs = {
        "Python alone": partial(to_the_end, "-c", ""),
        "`import bt_py`": partial(to_the_end, "-c", "import bt_py"),
        "`bt_py check` on Nav2's default tree": NAV2_TREE.exists() and partial(to_the_end, *check),
        first_tick: to_the_first_tick,
        f"{first_tick}, with 2,000 nodes": partial(to_the_first_tick, inputs.steps(2000)),
        f"{first_tick}, with 1,000 parameters": partial(to_the_first_tick, blackboard=values),
        f"{first_tick}, with 100 feeds and 100 actions": partial(
            to_the_first_tick, inputs.guarded_goals(100), topics=inputs.feeds(100)
        ),
    }
    return {name: job for name, job in jobs.items() if job}


def main() -> None:
    header = ["Nodes", "Load, ms", "µs a node", "Check, ms", "Bytes a node"]
    table("Loading a random tree", header, map(load_row, (1_000, 10_000, 100_000)))
    with tempfile.TemporaryDirectory() as folder:
        use_bytecode(folder)
        rows = ([name, min(job() for _ in range(5)) * 1e3] for name, job in start_ups().items())
        table("Start-up, the interpreter's included", ["Command", "ms"], rows)


if __name__ == "__main__":
    main()
