"""The witnesses of a search: they log each answer, and end a tick whose rest is known."""

from __future__ import annotations

from collections.abc import Sequence

from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.nodes.navigation import RecoveryNode
from bt_py.verify.search.world import World
from bt_py.verify.watcher import NodeWitness

Answer = tuple[int, Result, int]
"""A node's uid, its result, and how many choices had been made by then."""


class _Recorder(NodeWitness):
    def __init__(self, node: Node, answers: list[Answer], world: World) -> None:
        super().__init__(node)
        self._answers, self._world = answers, world

    def on_result(self, node: Node, result: Result) -> None:
        super().on_result(node, result)
        self._answers.append((self.node.uid, result, len(self._world.made)))


class _Merger(_Recorder):
    """For a RecoveryNode, which can go round many times in a tick, and for its second child.

    When that child has succeeded, all that counts is in the tree's state. So the ways to one state
    need only one continuation.
    """

    since = 0
    retrying: _Merger | None = None

    def on_enter(self, node: Node) -> None:
        super().on_enter(node)
        self.since = self._world.choices_made()

    def on_result(self, node: Node, result: Result) -> None:
        super().on_result(node, result)
        above = self.retrying
        if above and result is SUCCESS and self._world.has_been_here(above.node, above.since):
            raise TreeError("the rest of this tick is known")


def make_witnesses(
    nodes: Sequence[Node], answers: list[Answer], world: World
) -> dict[int, NodeWitness]:
    """Give each node a witness that adds its results to `answers`. Return them by uid."""
    retrying = [node for node in nodes if isinstance(node, RecoveryNode)]
    pairs = [(node, second) for node in retrying for second in node.children[1:2]]
    merging = {node for pair in pairs for node in pair}
    mergers = {node: _Merger(node, answers, world) for node in merging}
    for node, second in pairs:
        mergers[second].retrying = mergers[node]
    return {node.uid: mergers.get(node) or _Recorder(node, answers, world) for node in nodes}
