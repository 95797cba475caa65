"""Finds the ticks that would change nothing, so that the navigator can leave them out.

Most of the time a tree only waits: for a goal's result, a selector's message, or the time to plan
again. The first two wake it, and the third is known. Any other node that is at work, such as a
guard, gets every tick. Classes count exactly, since a user's subclass may do anything.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from bt_py import nav2
from bt_py.core.data.blackboard import Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Node
from bt_py.core.status import RUNNING
from bt_py.core.tree import Tree
from bt_py.nav2.nodes.clients import Nav2Action
from bt_py.nav2.nodes.selectors import Selector
from bt_py.nav2.variants import original
from bt_py.nodes.controls import Fallback, Sequence
from bt_py.nodes.decorators import SubTree
from bt_py.nodes.navigation import PipelineSequence, RecoveryNode, RoundRobin
from bt_py.nodes.timing import RateController

LONGEST = 0.05
"""Seconds. A key that is written from outside the tree does not wake it."""

_RESUMING = {Sequence, Fallback, SubTree, RecoveryNode, RoundRobin}
"""These do nothing but tick their running child."""
_ACTIONS = {cls for cls in nav2.NODES.values() if issubclass(cls, Nav2Action)}
_SELECTORS = {cls for cls in nav2.NODES.values() if issubclass(cls, Selector)}


class Rest:
    """Follows the ticks of the tree that is running."""

    def __init__(self) -> None:
        self._seen: list[object] = []
        """The nodes that were at work after the last tick, and the versions of their inputs."""

    def after_tick(self, tree: Tree) -> float:
        """Return for how many seconds more ticks would only repeat this one."""
        before, self._seen, seconds = self._seen, [], LONGEST
        for node in _at_work(tree.root):
            seconds = min(seconds, _patience(node))
            if seconds <= 0 or node.spec.conditions:
                return 0.0
            self._seen.append(node)
            for entry in _inputs(node):
                if isinstance(entry, Feed):
                    return 0.0
                self._seen.append(entry.version)
        return seconds if self._seen == before and tree.watcher is None else 0.0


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
    if cls in _SELECTORS:
        return math.inf
    if node.node_status is not RUNNING:
        return 0.0
    if isinstance(node, Nav2Action):
        return math.inf if cls in _ACTIONS and node._only_awaits_result() else 0.0
    if any(child.node_status is RUNNING for child in node.children):
        return math.inf if cls in _RESUMING or cls in (PipelineSequence, RateController) else 0.0
    return node.seconds_left() if type(node) is RateController else 0.0
