"""Reads causes out of a tick's transitions: who halted a node, and which failure came first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from bt_py.core.result import Culprit, Failure
from bt_py.core.status import IDLE, RUNNING, SKIPPED, SUCCESS, Status


class LoggedNode(Culprit, Protocol):
    """A node, live or in a recording."""

    @property
    def parent(self) -> LoggedNode | None: ...
    @property
    def children(self) -> Sequence[LoggedNode]: ...
    @property
    def name_in_path(self) -> str: ...
    @property
    def node_kind(self) -> str: ...


Change = tuple[LoggedNode, Status, Status, Failure | None]
"""A Transition: the node, its old and new status, and why it failed."""
Values = Callable[[Any], str]
"""Gives the words to add about what a node has read in the tick."""


def _way_up(node: LoggedNode | None) -> Iterator[LoggedNode]:
    while node is not None:
        yield node
        node = node.parent


def why_halted(victim: LoggedNode, tick: Sequence[Change], values: Values) -> str:
    """Say what made a parent halt a node, with the values behind that. Empty if no parent did."""
    halts = {node: at for at, (node, _, new, _) in enumerate(tick) if new is IDLE}
    if victim not in halts or all(new is IDLE for _, _, new, _ in tick):  # as in a pause
        return ""
    # Below a Resumable, the nodes in between stay RUNNING.
    top = [node for node in _way_up(victim) if halts.get(node, -1) >= halts[victim]][-1]
    for node, _, new, failure in tick[halts[top] :]:
        if node is top and new is SKIPPED:
            return f"the _while of {top.node_path} is false{values(top)}"
        if failure is not None and failure.node in (top, top.parent):
            return describe_failure(failure, values)  # such as a Timeout's
    if top.parent is None:
        return ""
    news = _last_news_of_siblings(top, tick[: halts[victim]], values)
    return news or f"{top.parent.node_path} moved on{values(top.parent)}"


def describe_failure(failure: Failure, values: Values) -> str:
    """Return a failure's node and reason, and what that node has read."""
    return f"{failure}{'' if failure.no_data else values(failure.node)}"


def _last_news_of_siblings(halted: LoggedNode, before: Sequence[Change], values: Values) -> str:
    news = (
        (node, failure)
        for node, _, new, failure in reversed(before)
        if node.parent is halted.parent and node is not halted and new is not IDLE
    )
    sibling, failure = next(news, (None, None))
    if failure is not None:
        return describe_failure(failure, values)
    if sibling is None:
        return ""
    leaves = [each for each in before if not each[0].children and sibling in _way_up(each[0])]
    if not leaves:
        return ""
    # A branch that takes over, as for charging, has usually begun with a check that failed.
    failure = next((each[3] for each in reversed(leaves) if each[3]), None)
    if failure is None:  # or with a test that says yes, before its first action starts
        node, _, new, _ = next((e for e in reversed(leaves) if values(e[0])), leaves[-1])
        return f"{node.node_path} {'started' if new is RUNNING else 'succeeded'}{values(node)}"
    return describe_failure(failure, values)


class _Open(NamedTuple):
    node: LoggedNode
    failure: Failure


class OpenFailures:
    """The failures of a run that nothing has made good, oldest first.

    A failure is made good when its node, or one above it, succeeds.
    """

    def __init__(self) -> None:
        self._open: dict[int, _Open] = {}

    def update(self, tick: Sequence[Change]) -> None:
        """Take in a tick."""
        good: set[LoggedNode] = set()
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
