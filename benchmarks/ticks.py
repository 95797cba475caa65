"""The cost of a tick with the log listening: beside peers, in a whole turn, and by feature."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import geometric_mean
from xml.etree import ElementTree

from benchmarks.common import document, race, table
from benchmarks.peers import PEERS
from benchmarks.shapes import VALUES, changing_trees, load, shapes
from bt_py import Tree
from bt_py.core.run import TreeRun
from bt_py.executor.node import ExecutorNode
from bt_py.transport.memory.transport import MemoryTransport


@contextmanager
def running(xml: str) -> Iterator[ExecutorNode]:
    """Run a tree in an executor with default settings, on the in-memory transport."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "tree.xml")).write_text(xml)
        settings: dict[str, object] = {"tree_file": str(file), "plugins": ["benchmarks.shapes"]}
        settings |= {f"blackboard.{key}": value for key, value in VALUES.items()}
        executor = ExecutorNode(MemoryTransport("/bt_executor", settings))
        executor.configure()
        executor.activate()
        while not executor.runner.ticks:
            executor.ros.loop.run_once(0.01)
        try:
            yield executor
        finally:
            executor.shut_down()


@contextmanager
def logged(xml: str) -> Iterator[Tree]:
    """Give a tree that the executor's log listens to, as it does on a robot."""
    with running(document("<Forever/>")) as executor:
        run = TreeRun(load(xml))
        executor.runner.run_logger.follow(run)
        run.start()
        yield run.tree


def compare(xml: str) -> dict[str, float]:
    jobs = {}
    for name, build in PEERS.items():
        with suppress(KeyError):
            jobs[name] = build(ElementTree.fromstring(xml)[0][0])
    with logged(xml) as tree:
        return {name: each * 1e6 for name, each in race({"bt_py": tree.tick, **jobs}).items()}


def against_peers() -> None:
    rows, over_py_trees = [], []
    for shape, xml in shapes().items():
        cost = compare(xml)
        ours, theirs = cost["bt_py"], [cost[name] for name in PEERS if name in cost]
        ratios = [cost["py_trees"] / ours, min(theirs) / ours] if theirs else [None, None]
        over_py_trees += filter(None, ratios[:1])
        rows.append([shape, ours, *map(cost.get, PEERS), *ratios])
    header = ["Shape", "bt_py", *PEERS, "py_trees / bt_py", "fastest / bt_py"]
    table("Microseconds a tick, with the log listening", header, rows)
    print(f"\nGeometric mean over py_trees: {geometric_mean(over_py_trees):.1f} times")


def in_the_executor() -> None:
    """A whole turn of the executor, for trees whose answers change."""
    rows = []
    for name, xml in changing_trees().items():
        with running(xml) as executor:
            rows.append([name, race({name: executor.runner.tick})[name] * 1e6])
    table("Microseconds a tick of 200 nodes, in the executor", ["Ticks", "A whole turn"], rows)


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
        row: list[object] = [name]
        for count in (20, 200):
            with logged(document(f"<Sequence>{unit * count}</Sequence>", inner)) as tree:
                row.append(race({name: tree.tick})[name] * 1e6 / count)
        rows.append(row)
    table("Microseconds for each, in a Sequence", ["Feature", "of 20", "of 200"], rows)


if __name__ == "__main__":
    logging.getLogger("bt_py").addHandler(logging.NullHandler())
    against_peers()
    in_the_executor()
    features()
