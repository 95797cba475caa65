"""Turns a run's transitions into lines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from logging import DEBUG, INFO, WARNING

from bt_py.core.result import Failure
from bt_py.core.status import FAILURE, IDLE, RUNNING, SUCCESS, Status
from bt_py.monitor.log.causes import (
    Change,
    LoggedNode,
    OpenFailures,
    Values,
    question_in,
    values_behind,
)
from bt_py.monitor.log.repeats import RepeatLimiter, WriteLine, without_numbers


class FailureLogger:
    """Writes the failures of one run and, if `wants_all` says so, every transition."""

    def __init__(
        self, write: WriteLine, limiter: RepeatLimiter, wants_all: Callable[[], bool]
    ) -> None:
        self._limiter = limiter
        self.first_cause: Failure | None = None
        """The first failure behind the root's last result."""
        self._write, self._wants_all = write, wants_all
        self._open = OpenFailures()
        self._latest: dict[LoggedNode, Change] = {}

    def log_tick(self, changes: Sequence[Change], values: Values) -> None:
        """Write the lines for a tick, or for the next part of one."""
        wants_all, latest = self._wants_all(), self._latest
        for change in changes:
            before = latest.get(change[0])
            if before is change and not wants_all:
                continue
            node, old, new, failure = latest[change[0]] = change
            if wants_all:
                self._write(DEBUG, f"{node.node_path}: {old.name} -> {new.name}")
            if failure is not None and failure.node is node and not _goes_on(before, failure):
                self._log_failure(node, failure, values)
        self._open.update(changes)
        if changes and changes[-1][0].parent is None and changes[-1][2] is not RUNNING:
            self.first_cause = None if changes[-1][2] is IDLE else self._open.first()
            self._open.clear()

    def _log_failure(self, node: LoggedNode, failure: Failure, values: Values) -> None:
        is_answer = question_in(node) is not None and not failure.no_data
        text, gist = f"{node.node_path} failed: {failure.reason}", without_numbers(failure.reason)
        text += values_behind(failure, values)
        self._limiter.write(INFO if is_answer else WARNING, text, key=(node.uid, gist))


def _goes_on(before: Change | None, failure: Failure) -> bool:
    """Tell whether a node has failed at once for this reason before, as a guard does each tick."""
    if before is None or before[1] is RUNNING or before[3] is None:
        return False
    return before[3].node is failure.node and before[3].reason == failure.reason


def last_line(
    tree: str, status: Status, last: Failure | None, first: Failure | None
) -> tuple[int, str]:
    """Return the level and the text of the line that says how a tree has finished."""
    text = f"{tree} finished with {status.name}"
    if status is FAILURE:
        text = with_first_cause(f"{text}: {last}", first, last)
    return INFO if status is SUCCESS else WARNING, text


def with_first_cause(text: str, first: Failure | None, last: Failure | None) -> str:
    """Add the first cause to a run's last line, unless that is the cause which it names."""
    return text if first is None or first == last else f"{text}; the first cause was {first}"
