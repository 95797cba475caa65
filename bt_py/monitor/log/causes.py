"""Reads causes out of a tick's transitions: who halted a node, and which failure came first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from bt_py.core.result import Culprit, Failure
from bt_py.core.status import IDLE, RUNNING, SKIPPED, SUCCESS, Status


class Place(Culprit, Protocol):
    """A node, live or in a recording."""

    @property
    def parent(self) -> Place | None: ...
    @property
    def children(self) -> Sequence[Place]: ...
    @property
    def node_kind(self) -> str: ...


Change = tuple[Place, Status, Status, Failure | None]
"""A Transition: the node, its old and new status, and why it failed."""


def _way_up(node: Place | None) -> Iterator[Place]:
    while node is not None:
        yield node
        node = node.parent


def why_halted(path: str, tick: Sequence[Change]) -> str:
    """Say what made a parent halt the node at this path. It is empty if no parent did."""
    halts = {node: at for at, (node, _, new, _) in enumerate(tick) if new is IDLE}
    victim = next((node for node in halts if node.node_path == path), None)
    if victim is None or all(new is IDLE for _, _, new, _ in tick):  # as in a pause
        return ""
    # Below a Resumable, the nodes in between stay RUNNING.
    top = [node for node in _way_up(victim) if halts.get(node, -1) >= halts[victim]][-1]
    for node, _, new, failure in tick[halts[top] :]:
        if node is top and new is SKIPPED:
            return f"the _while of {top.node_path} is false"
        if failure is not None and failure.node in (top, top.parent):
            return str(failure)  # such as a Timeout's
    if top.parent is None:
        return ""
    return _last_news_of_siblings(top, tick[: halts[victim]]) or f"{top.parent.node_path} moved on"


def _last_news_of_siblings(halted: Place, before: Sequence[Change]) -> str:
    news = (
        (node, failure)
        for node, _, new, failure in reversed(before)
        if node.parent is halted.parent and node is not halted and new is not IDLE
    )
    sibling, failure = next(news, (None, None))
    if failure is not None:
        return str(failure)
    if sibling is None:
        return ""
    leaves = [each for each in before if not each[0].children and sibling in _way_up(each[0])]
    if not leaves:
        return ""
    # A branch that takes over, as for charging, has usually begun with a check that failed.
    node, _, new, failure = next((each for each in reversed(leaves) if each[3]), leaves[-1])
    return str(failure or f"{node.node_path} {'started' if new is RUNNING else 'succeeded'}")


class _Open(NamedTuple):
    node: Place
    failure: Failure


class OpenFailures:
    """The failures of a run that nothing has made good, oldest first.

    A failure is made good when its node, or one above it, succeeds.
    """

    def __init__(self) -> None:
        self._open: dict[int, _Open] = {}

    def hear(self, tick: Sequence[Change]) -> None:
        """Take in a tick."""
        good: set[Place] = set()
        new_ones = []
        for change in reversed(tick):  # parents first
            node = change[0]
            if change[2] is SUCCESS or node.parent in good:
                good.add(node)
            elif (failure := change[3]) and failure.node is node and good.isdisjoint(_way_up(node)):
                new_ones.append(_Open(node, failure))
        for uid, each in list(self._open.items()):
            if not good.isdisjoint(_way_up(each.node)):
                del self._open[uid]
        for each in reversed(new_ones):
            self._open.setdefault(each.node.uid, each)

    def first(self) -> Failure | None:
        """Return the first cause. A condition's "no" often only picks a branch, so it is last."""
        failures = self._open.values()
        weighty = (e for e in failures if e.node.node_kind != "Condition" or e.failure.no_data)
        first = next(weighty, None) or next(iter(failures), None)
        return None if first is None else first.failure

    def clear(self) -> None:
        """Start afresh."""
        self._open.clear()
