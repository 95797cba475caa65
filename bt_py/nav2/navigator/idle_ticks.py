"""Finds the ticks that would change nothing, so that the navigator can leave them out.

Most of the time a tree only waits: for a goal's result, a selector's message, a key's new value,
or the time to plan again. The first three wake it, and the last is known. Any other node that is
at work, such as a guard, gets every tick. Classes count exactly, since a user's subclass may do
anything.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from bt_py import nav2
from bt_py.core.data.blackboard import Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Node
from bt_py.core.engine.serial import Fallback, Sequence
from bt_py.core.run import TreeRun
from bt_py.core.status import RUNNING
from bt_py.nav2.nodes.clients import Nav2Action
from bt_py.nav2.nodes.selectors import Selector
from bt_py.nav2.variants import original
from bt_py.nodes.decorators import SubTree
from bt_py.nodes.navigation import PipelineSequence, RecoveryNode, RoundRobin
from bt_py.nodes.timing import RateController
from bt_py.verify.watcher import watcher_of

_LONGEST = 0.25
"""Seconds. Nothing wakes the tree for a breakpoint that Groot2 sets."""
_FEEDBACK_GAP = 0.05
"""Seconds for which a server's feedback may wait before it is written to a key."""

_RESUMING = {Sequence, Fallback, SubTree, RecoveryNode, RoundRobin}
"""These do nothing but tick their running child."""
_ACTIONS = {cls for cls in nav2.NODES.values() if issubclass(cls, Nav2Action)}
_SELECTORS = {cls for cls in nav2.NODES.values() if issubclass(cls, Selector)}


class TickSkipper:
    """Follows one run's ticks, and the writes to the keys that its nodes read."""

    def __init__(self, run: TreeRun) -> None:
        self._run = run
        self._has_news = False
        """Whether such a key has been written since the last tick began."""
        for entry in {entry for node in run.tree.nodes for entry in _inputs(node) if entry.key}:
            if not isinstance(entry, Feed):  # a feed outlives the tree, and its readers never rest
                entry.listeners += (self._on_write,)

    def after_tick(self) -> float:
        """Return for how many seconds more ticks would only repeat this one."""
        tree, had_news, self._has_news = self._run.tree, self._has_news, False
        if had_news or watcher_of(tree) is not None:
            return 0.0
        seconds = _LONGEST
        for node in _at_work(tree.root):
            seconds = min(seconds, _patience(node))
            if seconds <= 0:
                break
        return seconds

    def _on_write(self, _: Entry) -> None:
        self._has_news = True
        if self._run.busy_since is None:
            self._run.tree.context.wake()


def _inputs(node: Node) -> list[Entry]:
    ports = type(node).ports.values()
    return [node.bindings[port.attribute] for port in ports if isinstance(port, Input)]


def _at_work(node: Node) -> Iterator[Node]:
    """Yield a node, and those below it that its next tick would tick."""
    yield node
    if isinstance(node, PipelineSequence):
        children = node.children[: node.furthest + 1]
    else:
        children = [child for child in node.children if child.node_status is RUNNING]
    for child in children:
        yield from _at_work(child)


def _patience(node: Node) -> float:
    """Return for how many seconds a node's own code has nothing new to do."""
    cls = original(type(node))
    if node.spec.conditions or any(isinstance(entry, Feed) for entry in _inputs(node)):
        return 0.0
    if cls in _SELECTORS:
        return math.inf
    if node.node_status is not RUNNING:
        return 0.0
    if isinstance(node, Nav2Action):
        if cls not in _ACTIONS or not node._only_awaits_result():
            return 0.0
        return _FEEDBACK_GAP if node._feedback_targets else math.inf
    if any(child.node_status is RUNNING for child in node.children):
        return math.inf if cls in _RESUMING or cls in (PipelineSequence, RateController) else 0.0
    return node.seconds_left() if type(node) is RateController else 0.0
