"""The cost of a tick: beside Python peers, in the executor, with a recording, and by feature."""

import logging
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from statistics import geometric_mean
from xml.etree import ElementTree

from benchmarks.common import document, race, table
from benchmarks.peers import PEERS
from benchmarks.shapes import VALUES, changing_trees, load, shapes
from bt_py.executor.node import ExecutorNode
from bt_py.monitor import Monitors
from bt_py.transport.memory.transport import MemoryTransport


def compare(xml: str, folder: str) -> dict[str, float]:
    recorded = load(xml)
    jobs = {"bt_py": load(xml).tick, "recorded": recorded.tick}
    for name, build in PEERS.items():
        with suppress(KeyError):
            jobs[name] = build(ElementTree.fromstring(xml)[0][0])
    with closing(Monitors(record_dir=folder)) as monitors:
        monitors.watch(recorded)
        return {name: seconds * 1e6 for name, seconds in race(jobs).items()}


def against_peers() -> None:
    rows, over_py_trees = [], []
    with tempfile.TemporaryDirectory() as folder:
        for shape, xml in shapes().items():
            cost = compare(xml, folder)
            ours, theirs = cost["bt_py"], [cost[name] for name in PEERS if name in cost]
            ratios = [cost["py_trees"] / ours, min(theirs) / ours] if theirs else [None, None]
            over_py_trees += filter(None, ratios[:1])
            rows.append([shape, ours, *map(cost.get, PEERS), *ratios, cost["recorded"] / ours])
    header = ["Shape", "bt_py", *PEERS, "py_trees / bt_py", "fastest / bt_py", "recorded / plain"]
    table("Microseconds a tick", header, rows)
    print(f"\nGeometric mean over py_trees: {geometric_mean(over_py_trees):.1f} times")


def start_executor(xml: str, file: Path) -> ExecutorNode:
    """Run a tree in an executor with default settings, on the in-memory transport."""
    file.write_text(xml)
    settings: dict[str, object] = {"tree_file": str(file), "plugins": ["benchmarks.shapes"]}
    settings |= {f"blackboard.{key}": value for key, value in VALUES.items()}
    executor = ExecutorNode(MemoryTransport("/bt_executor", settings))
    executor.configure()
    executor.activate()
    while not executor.runner.ticks:
        executor.ros.loop.run_once(0.01)
    return executor


def in_the_executor() -> None:
    """A whole turn of the executor: the tick, the timing of its nodes, and the log's story."""
    rows = []
    logging.getLogger("bt_py").addHandler(logging.NullHandler())
    with tempfile.TemporaryDirectory() as folder:
        for name, xml in changing_trees().items():
            plain, executor = load(xml), start_executor(xml, Path(folder, "tree.xml"))
            cost = race({"plain": plain.tick, "executor": executor.runner.tick})
            executor.shut_down()
            plain_cost, whole_cost = cost["plain"] * 1e6, cost["executor"] * 1e6
            rows.append([name, len(plain.nodes), plain_cost, whole_cost, whole_cost / plain_cost])
    header = ["Ticks", "Nodes", "Plain", "In the executor", "Ratio"]
    table("Microseconds a tick, in the executor", header, rows)


def features() -> None:
    inner = '<BehaviorTree ID="Inner"><Above value="{level}"/></BehaviorTree>'
    units = {
        "Script condition": '<ScriptCondition code="x > 0.5 &amp;&amp; y != 3"/>',
        "Script assignment": '<Script code="z := x + y"/>',
        "Leaf with `_while`": '<Ok _while="x > 0.5"/>',
        "SubTree around a leaf": '<SubTree ID="Inner" level="{k0}"/>',
        "Write, then a port read": '<Script code="k0 := x"/><Above value="{k0}"/>',
        "Parallel of two leaves": "<Parallel><Yes/><Ok/></Parallel>",
    }
    rows = []
    for name, unit in units.items():
        trees = {n: load(document(f"<Sequence>{unit * n}</Sequence>", inner)) for n in (20, 200)}
        cost = race({str(count): tree.tick for count, tree in trees.items()})
        rows.append([name, *(cost[str(count)] * 1e6 / count for count in trees)])
    table("Microseconds for each, in a Sequence", ["Feature", "of 20", "of 200"], rows)


if __name__ == "__main__":
    against_peers()
    in_the_executor()
    features()
