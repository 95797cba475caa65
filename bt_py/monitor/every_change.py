"""Spells out a tick as BehaviorTree.CPP records it: with each entry and each return to IDLE."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from bt_py.core.status import IDLE, RUNNING, SKIPPED
from bt_py.monitor.description import Description


class EveryChange:
    """Nodes are known by their uids, and statuses by their values."""

    def __init__(self, tree: Description) -> None:
        self._parents = {uid: node["parent"] for uid, node in enumerate(tree["nodes"], 1)}
        self._shown: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each node, the statuses of those children that are not idle."""

    def after(self, tick: Iterable[Sequence[Any]]) -> list[tuple[int, int]]:
        """Return each change of status in a tick."""
        changes: list[tuple[int, int]] = []
        for uid, old, new, *_ in tick:
            if new not in (IDLE.value, SKIPPED.value):
                self._enter(self._parents[uid], changes)
            if old == IDLE.value and self._status(uid) != RUNNING.value:
                self._show(uid, IDLE.value, changes)
            if new != RUNNING.value:
                for child in list(self._shown[uid]):
                    self._show(child, IDLE.value, changes)
            self._show(uid, IDLE.value if new == SKIPPED.value else new, changes)
            if not self._parents[uid] and new != RUNNING.value:
                self._show(uid, IDLE.value, changes)
        return changes

    def _enter(self, uid: int, changes: list[tuple[int, int]]) -> None:
        """Show a node and those above it as RUNNING, from the top down."""
        waiting = []
        while uid and self._status(uid) != RUNNING.value:
            waiting.append(uid)
            uid = self._parents[uid]
        for each in reversed(waiting):
            self._show(each, IDLE.value, changes)
            self._show(each, RUNNING.value, changes)

    def _status(self, uid: int) -> int:
        return self._shown[self._parents[uid]].get(uid, IDLE.value)

    def _show(self, uid: int, status: int, changes: list[tuple[int, int]]) -> None:
        if status != self._status(uid):
            changes.append((uid, status))
            siblings = self._shown[self._parents[uid]]
            siblings[uid] = status
            if status == IDLE.value:
                del siblings[uid]
