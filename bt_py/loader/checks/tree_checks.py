"""The checks that need a whole tree: its shape, its keys and its use of feeds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.resolved import ResolvedNode
from bt_py.loader.catalog import Catalog
from bt_py.loader.checks.branch_facts import Branches
from bt_py.loader.checks.guard_warnings import GuardWarnings
from bt_py.loader.checks.keys import KeyFlow
from bt_py.loader.checks.shape_warnings import ShapeWarnings
from bt_py.loader.checks.silence import check_silence
from bt_py.loader.checks.ways_back import check_ways_back
from bt_py.loader.limits import MAX_NODES
from bt_py.loader.problems import Report
from bt_py.loader.reading.linking import Model
from bt_py.nodes.resumable import Resumable, WayBack

FurtherCheck = Callable[[ResolvedNode, bool, Catalog, Report], None]
"""A program's own check of a tree. It is also told whether that tree is in use."""


class MainTree(NamedTuple):
    """A tree that will be run, with its root blackboard if that is known."""

    name: str | None
    """Its ID. None is the file's own main tree."""
    blackboard: Blackboard | None


def check_trees(
    model: Model,
    mains: Sequence[tuple[str, Blackboard | None]],
    blackboard: Blackboard | None,
    catalog: Catalog,
    report: Report,
    further: Sequence[FurtherCheck],
) -> None:
    """Check the main trees, and each tree that no other calls. `blackboard` is for the latter."""
    nodes = [*model.used, *model.unused]
    branches = Branches(nodes)
    shapes = ShapeWarnings(branches, report)
    GuardWarnings(branches, report).check(nodes)
    classes = {spec.cls for spec in nodes if spec.cls}
    reads_topic = any(cls.reads_topic for cls in classes)
    has_resumable = any(issubclass(cls, Resumable | WayBack) for cls in classes)
    fed_keys = () if blackboard is None else {*blackboard.feeds, *blackboard.data}

    def check_keys(name: str, board: Blackboard | None, is_main: bool) -> None:
        in_use = is_main or not model.mains
        flow = KeyFlow(model.roots[name], board if in_use else None, catalog, report)
        flow.check_feeds()
        flow.check_read_once()
        flow.check_events()
        flow.check_known_values(in_use)
        flow.check_contents(in_use)
        flow.check_texts()
        flow.check_unwritten(is_main, fed_keys)
        for check in further:
            check(flow.root, in_use, catalog, report)
        if has_resumable:
            check_ways_back(flow.root, is_main, report)
        if reads_topic or flow.root.board.feeds:
            check_silence(flow.root, branches, report, in_use)

    for name, board in mains:
        shapes.check(model.roots[name])
        check_keys(name, board, is_main=True)
    covered = {*model.called, *model.mains}
    nodes_left = MAX_NODES  # many small trees may each call a huge one
    for name, root in model.roots.items():
        if name not in covered:
            shapes.check(root)
            nodes_left -= model.sizes[name]
            if nodes_left >= 0:
                check_keys(name, blackboard, is_main=False)
