"""Turns a tree's transitions into the status changes that Nav2's log has."""

from __future__ import annotations

from collections.abc import Iterable

from bt_py.core.engine.node import Node
from bt_py.core.record import Transition
from bt_py.core.status import IDLE, SKIPPED, Status

Change = tuple[Node, Status, Status]


class Changes:
    """Leaves out repeats and SKIPPED, and spells out each return to IDLE."""

    def __init__(self) -> None:
        self._shown: dict[Node, Status] = {}

    def after(self, transitions: Iterable[Transition]) -> list[Change]:
        """Return each node that changed, with its old and new status. Call it after each tick."""
        changes: list[Change] = []
        for node, old, new, _ in transitions:
            if old is IDLE:
                self._show(node, IDLE, changes)
            self._show(node, IDLE if new is SKIPPED else new, changes)
        for node in [node for node in self._shown if node.node_status is IDLE]:
            self._show(node, IDLE, changes)
        return changes

    def _show(self, node: Node, status: Status, changes: list[Change]) -> None:
        before = self._shown.get(node, IDLE)
        if status is not before:
            changes.append((node, before, status))
            if status is IDLE:
                del self._shown[node]
            else:
                self._shown[node] = status
