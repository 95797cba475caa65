"""The observers of a search: they log each answer, and end a tick whose rest is known."""

from __future__ import annotations

import math
from collections.abc import Sequence

from bt_py.core.engine.node import Node
from bt_py.core.engine.serial import Fallback, ReactiveFallback
from bt_py.core.errors import TreeError
from bt_py.core.resolved import port_value
from bt_py.core.result import Failure, Result
from bt_py.core.status import SUCCESS
from bt_py.core.tree import MAX_RETRIES
from bt_py.nodes.loops import RetryUntilSuccessful
from bt_py.nodes.navigation import RecoveryNode
from bt_py.verify.model.outline import Place
from bt_py.verify.search.gaps import AnyGaps
from bt_py.verify.search.world import World
from bt_py.verify.watcher import NodeObserver

Answer = tuple[int, Result, int]
"""A node's uid, its result, and how many choices had been made by then."""
Log = tuple[list[Answer], set[int]]
"""The answers of a tick, and the uids of the nodes whose own code has run in it."""


class _Recorder(NodeObserver):
    def __init__(self, node: Node, log: Log, world: World) -> None:
        super().__init__(node)
        (self._answers, self._entered), self._world = log, world
        self.is_named = False
        """Whether a rule is about it. Of the others, only the answers matter."""

    def study_branch(self) -> None:
        if not self.is_named:
            super().study_branch()
        self.is_named = True

    def on_enter(self, node: Node) -> None:
        self._entered.add(node.uid)
        if self.is_named:
            super().on_enter(node)

    def on_result(self, node: Node, result: Result) -> None:
        self._answers.append((node.uid, result, len(self._world.made)))
        if self.is_named:
            super().on_result(node, result)


class _Merger(_Recorder):
    """For a RecoveryNode, which can go round many times in a tick, and for its second child.

    When that child has succeeded, all that counts is in the tree's state. So the ways to one state
    need only one continuation. The same goes for the ways through a branch to its failure.
    """

    since: int | None = None
    """How many choices the tick had made when the node's code began."""
    retrying: _Merger | None = None
    may_run_out = False
    """Whether the tick may have used up its retries."""

    def on_enter(self, node: Node) -> None:
        super().on_enter(node)
        self.since = self._world.choices_made()

    def on_result(self, node: Node, result: Result) -> None:
        super().on_result(node, result)
        above, world = self.retrying, self._world
        since, self.since = self.since if node.uid in self._entered else None, None
        is_rough = isinstance(world.gaps, AnyGaps) and not world.in_story
        if isinstance(result, Failure) and since is not None and is_rough:
            kind = type(result), result.no_data, node.context.retries_left <= 0
            self._end_if_known(node, since, kind)
        elif above and above.since is not None and result is SUCCESS:
            self._end_if_known(above.node, above.since)
            may_run_out = self.may_run_out and not world.only_likely
            if may_run_out and world.choose(("retries",), (False, True)):
                node.context.retries_left = 0

    def _end_if_known(self, node: Node, since: int, more: tuple[object, ...] = ()) -> None:
        if self._world.has_been_here(node, since, more):
            raise TreeError("the rest of this tick is known")


def _is_tried_again(node: Node) -> bool:
    """Tell whether a branch's failure leads to more work of its parent."""
    parent = node.parent
    if isinstance(parent, Fallback | ReactiveFallback | RecoveryNode):
        return bool(node.children) and node is not parent.children[-1]
    return bool(node.children) and isinstance(parent, RetryUntilSuccessful)


def _most_retries(place: Place) -> float:
    """Return how often a RecoveryNode can go round in one tick."""
    loops = (each for each in place.upwards() if each.cls is RecoveryNode)
    limits = (port_value(each.spec, "number_of_retries") for each in loops)
    return math.prod(it + 1 if isinstance(it, int) and it >= 0 else math.inf for it in limits)


def make_observers(nodes: Sequence[Node], log: Log, world: World) -> dict[int, NodeObserver]:
    """Give each node an observer that writes to the log. Return them by uid."""
    retrying = [node for node in nodes if isinstance(node, RecoveryNode)]
    pairs = [(node, second) for node in retrying for second in node.children[1:2]]
    merged = (*(node for pair in pairs for node in pair), *filter(_is_tried_again, nodes))
    mergers = {node: _Merger(node, log, world) for node in merged}
    places = (each for each in world.outline.places if each.cls is RecoveryNode)
    may_run_out = bool(pairs) and sum(map(_most_retries, places)) >= MAX_RETRIES
    for node, second in pairs:
        mergers[second].retrying, mergers[second].may_run_out = mergers[node], may_run_out
    return {it.uid: mergers.get(it) or _Recorder(it, log, world) for it in nodes}
