"""What a recorder, and a viewer that nobody has open, cost on all their threads.

Give the paths of other checkouts to measure them in turns with this one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.common import ROOT, document, table
from benchmarks.shapes import changing_trees, load
from bt_py import Blackboard, Clock, Factory, Feed, Tree
from bt_py.monitor import Monitors

RATE, TICKS, ROUNDS = 100, 150, 3


def guarded_by_feeds() -> Tree:
    feeds = {f"f{n}": Feed(f"f{n}", f"/f{n}", 1.0, Clock()) for n in range(10)}
    guards = "".join(f'<ScriptCondition code="{key} > 0"/>' for key in feeds)
    xml = document(f'<ReactiveSequence>{guards}<Sleep msec="9999999"/></ReactiveSequence>')
    return Factory().from_text(xml, blackboard=Blackboard(feeds))


def share_of_a_core(tree: Tree, monitors: Monitors) -> float:
    """Tick in real time, with a listener as in the executor. Return the CPU used, in %."""
    tree.subscribe(listener := lambda *_: None)
    with closing(monitors):
        monitors.watch(tree)
        began = time.monotonic()
        for number in range(-30, TICKS):  # the first ones warm up
            if number == 0:
                spent = time.process_time()
            for feed in tree.blackboard.feeds.values():
                feed.push(time.monotonic())
            tree.tick()
            if number % 10 == 0:
                monitors.refresh()
            time.sleep(max(0.0, began + (number + 31) / RATE - time.monotonic()))
        spent = time.process_time() - spent
    tree.unsubscribe(listener)
    return spent / (TICKS / RATE) * 100


def measure() -> dict[str, tuple[float, int]]:
    """Return the added share of a core and the bytes written, for each tree."""
    trees = {name: load(xml) for name, xml in changing_trees().items()}
    costs = {}
    for name, tree in {**trees, "ten guards on feeds that change": guarded_by_feeds()}.items():
        with tempfile.TemporaryDirectory() as folder:
            plain = share_of_a_core(tree, Monitors())
            both = share_of_a_core(tree, Monitors(viewer_port=0, record_dir=folder))
            costs[name] = both - plain, sum(it.stat().st_size for it in Path(folder).iterdir())
    return costs


def measure_in(checkout: str) -> dict[str, list[float]]:
    code = f"import runpy; runpy.run_path({__file__!r}, run_name='measuring')"
    environment = os.environ | {"PYTHONPATH": checkout}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=checkout, env=environment)
    return json.loads(output)


def compare(checkouts: list[str]) -> None:
    rounds = [[measure_in(each) for each in checkouts] for _ in range(ROUNDS)]
    rows = [
        [name]
        + [median(run[at][name][0] for run in rounds) for at in range(len(checkouts))]
        + [each[name][1] / 1000 for each in rounds[0]]
        for name in rounds[0][0]
    ]
    names = [Path(each).name for each in checkouts]
    header = ["Ticks", *(f"{it}, % of a core" for it in names), *(f"{it}, kB" for it in names)]
    table(f"A viewer and a recorder, at {RATE} Hz", header, rows)


if __name__ == "measuring":
    print(json.dumps(measure()))
elif __name__ == "__main__":
    compare([str(ROOT), *map(os.path.abspath, sys.argv[1:])])
