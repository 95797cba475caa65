"""Reads causes out of a tick's transitions: who halted a node, and which failure came first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, cast

from bt_py.core.engine.gap_rules import upwards
from bt_py.core.result import Culprit, Failure
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status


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
VERBS = {RUNNING: "started", SUCCESS: "succeeded", FAILURE: "failed", SKIPPED: "was skipped"}


def why_halted(
    victim: LoggedNode, tick: Sequence[Change], earlier: Sequence[Change], values: Values
) -> str:
    """Say what made a parent halt a node, with the values behind that. Empty if no parent did.

    `earlier` is the tick before.
    """
    halts = {node: at for at, (node, _, new, _) in enumerate(tick) if new is IDLE}
    if victim not in halts or all(new is IDLE for _, _, new, _ in tick):  # as in a pause
        return ""
    # Below a Resumable, the nodes in between stay RUNNING.
    top = [node for node in upwards(victim) if halts.get(node, -1) >= halts[victim]][-1]
    for node, _, new, failure in tick[halts[top] :]:
        if node is top and new is SKIPPED:
            return f"the _while of {top.node_path} is false{values(top)}"
        if failure is not None and failure.node in (top, top.parent):
            return describe_failure(failure, values)  # such as a Timeout's
    if top.parent is None:
        return ""
    news = _last_news_of_siblings(top, tick[: halts[victim]], earlier, values)
    return news or f"{top.parent.node_path} moved on{values(top.parent)}"


def describe_failure(failure: Failure, values: Values) -> str:
    """Return a failure's node and reason, and what that node has read."""
    return f"{failure}{values_behind(failure, values)}"


def values_behind(failure: Failure, values: Values) -> str:
    """Return what a failure's node has read, or else the condition that it wraps."""
    node = cast("LoggedNode", failure.node)
    return "" if failure.no_data else values(node) or values(question_in(node) or node)


def question_in(node: LoggedNode) -> LoggedNode | None:
    """Return the condition that a node is, or that it wraps as an Inverter does."""
    while node.node_kind == "Decorator" and node.children:
        node = node.children[0]
    return node if node.node_kind == "Condition" else None


def _last_news_of_siblings(
    halted: LoggedNode, before: Sequence[Change], earlier: Sequence[Change], values: Values
) -> str:
    """Find the branch that has taken over, and in it the first node whose answer has changed."""
    answers = [each for each in before if each[2] is not IDLE]
    siblings = [it for it in answers if it[0].parent is halted.parent and it[0] is not halted]
    if not siblings:
        return ""
    sibling, _, _, failure = siblings[-1]
    branch = [each for each in answers if sibling in upwards(each[0])]
    was = {node: new for node, _, new, _ in earlier if new is not IDLE}
    turn = next((it for it in branch if was.get(it[0], it[2]) is not it[2]), None)
    if failure is not None:
        last, culprit = describe_failure(failure, values), cast("LoggedNode", failure.node)
        if turn is None or turn[0] in (culprit, question_in(culprit)):
            return last
        return f"{_describe(turn, values)}, and then {last}"
    leaves = [each for each in reversed(branch) if not each[0].children]
    # With no turn, as after a pause: a check that failed, or one that has read something.
    guesses = (*(it for it in leaves if it[3]), *(it for it in leaves if values(it[0])), *leaves)
    return _describe(turn or next(iter(guesses), siblings[-1]), values)


def _describe(change: Change, values: Values) -> str:
    node, _, new, failure = change
    if failure is not None:
        return describe_failure(failure, values)
    return f"{node.node_path} {VERBS[new]}{values(node)}"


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
            elif (failure := change[3]) and failure.node is node and good.isdisjoint(upwards(node)):
                new_ones.append(_Open(node, failure))
        for uid, each in list(self._open.items()):
            if not good.isdisjoint(upwards(each.node)):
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
