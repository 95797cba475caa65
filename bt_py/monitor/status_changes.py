"""Spells out a tick as BehaviorTree.CPP logs it: with each entry and each return to IDLE."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from bt_py.core.engine.node import Node
from bt_py.core.record import Transition
from bt_py.core.status import IDLE, RUNNING, SKIPPED, Status

Change = tuple[Node, Status, Status]
"""A node, with its old and its new status."""


class StatusChanges:
    """Serves Groot2 and Nav2's log. It never asks a node for its status, so any thread may."""

    def __init__(self) -> None:
        self._shown: defaultdict[Node | None, dict[Node, Status]] = defaultdict(dict)
        """For each node, the statuses of those children that are not idle."""

    def after(self, tick: Iterable[Transition]) -> list[Change]:
        """Return each change of status in a tick. Give it every tick, in order."""
        changes: list[Change] = []
        for node, old, new, _ in tick:
            if new not in (IDLE, SKIPPED):
                self._enter(node.parent, changes)
            if old is IDLE and self._status(node) is not RUNNING:
                self._show(node, IDLE, changes)
            if new is not RUNNING:
                for child in list(self._shown[node]):
                    self._show(child, IDLE, changes)
            self._show(node, IDLE if new is SKIPPED else new, changes)
            if node.parent is None and new is not RUNNING:
                self._show(node, IDLE, changes)
        return changes

    def _enter(self, node: Node | None, changes: list[Change]) -> None:
        """Show a node and those above it as RUNNING, from the top down."""
        if node is not None and self._status(node) is not RUNNING:
            self._enter(node.parent, changes)
            self._show(node, IDLE, changes)
            self._show(node, RUNNING, changes)

    def _status(self, node: Node) -> Status:
        return self._shown[node.parent].get(node, IDLE)

    def _show(self, node: Node, status: Status, changes: list[Change]) -> None:
        if status is not (before := self._status(node)):
            changes.append((node, before, status))
            siblings = self._shown[node.parent]
            siblings[node] = status
            if status is IDLE:
                del siblings[node]
