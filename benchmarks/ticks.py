"""The cost of a tick: beside the Python peers, with a recording, and for scripts and subtrees."""

import random
import tempfile
import time
from contextlib import closing, suppress
from statistics import geometric_mean
from xml.etree import ElementTree

from benchmarks.common import document, race, table
from benchmarks.peers import PEERS
from benchmarks.shapes import load, random_branch, shapes
from bt_py.monitor import Monitors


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


def never_the_same() -> None:
    """The recorder's worst case: no tick repeats the one before."""
    rows = []
    for size in (30, 200):
        guards = random_branch(random.Random(size), size, True)
        xml = document(f"<Sequence><Fallback><Flip/><Ok/></Fallback>{guards}</Sequence>")
        plain, recorded = load(xml), load(xml)
        with tempfile.TemporaryDirectory() as folder, closing(Monitors(record_dir=folder)) as tap:
            tap.watch(recorded)
            cost = race({"plain": plain.tick, "recorded": recorded.tick})
        plain_cost, recorded_cost = cost["plain"] * 1e6, cost["recorded"] * 1e6
        rows.append([len(plain.nodes), plain_cost, recorded_cost, recorded_cost / plain_cost])
    table(
        "Microseconds a tick, if each differs from the last",
        ["Nodes", "Plain", "Recorded", "Ratio"],
        rows,
    )


def share_of_a_core(xml: str, monitors: Monitors) -> float:
    """Tick at 100 Hz for 3 s, with a listener as in the executor. Return the CPU used, in %."""
    tree = load(xml)
    tree.subscribe(lambda *_: None)
    with closing(monitors):
        monitors.watch(tree)
        began, spent = time.monotonic(), time.process_time()
        for number in range(1, 301):
            tree.tick()
            if number % 10 == 0:
                monitors.refresh()
            time.sleep(max(0.0, began + number / 100 - time.monotonic()))
        return (time.process_time() - spent) / 3 * 100


def watched() -> None:
    """What a viewer that nobody has open and a recorder add, on all their threads."""
    guards, rows = random_branch(random.Random(200), 200, True), []
    for name, first in (("the same", "<Yes/>"), ("two in turn", "<Flip/>"), ("all new", "<Far/>")):
        xml = document(f"<Sequence><Fallback>{first}<Ok/></Fallback>{guards}</Sequence>")
        plain = share_of_a_core(xml, Monitors())
        with tempfile.TemporaryDirectory() as folder:
            both = share_of_a_core(xml, Monitors(viewer_port=0, record_dir=folder))
        rows.append([name, plain, both - plain])
    table("% of a core, for 200 nodes at 100 Hz", ["Ticks", "Tree", "Viewer and recorder"], rows)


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
    never_the_same()
    watched()
    features()
