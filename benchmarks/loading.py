"""Load time and memory, and the start-up of the library and the command."""

import subprocess
import sys
import tempfile
import time
import tracemalloc

from benchmarks.common import SHARED, race, table
from benchmarks.shapes import make_factory, random_tree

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


def wall_milliseconds(*arguments: str) -> float:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - began

    return min(once() for _ in range(10)) * 1e3


def main() -> None:
    header = ["Nodes", "Load, ms", "µs a node", "Check, ms", "Bytes a node"]
    table("Loading a random tree", header, map(load_row, (1_000, 10_000, 100_000)))
    commands = {"Python alone": ("-c", ""), "`import bt_py`": ("-c", "import bt_py")}
    if NAV2_TREE.exists():
        commands["`bt_py check` on Nav2's default tree"] = (
            "-m",
            "bt_py.cli",
            "check",
            str(NAV2_TREE),
        )
    rows = [[name, wall_milliseconds(*arguments)] for name, arguments in commands.items()]
    table("Start-up, the interpreter's included", ["Command", "ms"], rows)


if __name__ == "__main__":
    main()
