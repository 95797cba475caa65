"""Parallels, and the sequences that yield between children. The plain ones are in core/."""

from __future__ import annotations

from collections.abc import Set as AbstractSet
from dataclasses import replace
from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import Control
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.serial import FALLBACK, SEQUENCE
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import TreeError
from bt_py.core.result import Result
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS


class _Yielding(Control):
    """A sequence or fallback that returns RUNNING between children that finish within one tick."""

    asynchronous = True
    index = State(0)
    skipped = State(0)

    def tick(self) -> Result:
        go_on = self.node_facts.goes_on_after
        assert go_on is not None
        while self.index < len(self.children):
            child = self.children[self.index]
            was_idle = child.node_status is IDLE
            status = child.execute()
            if status is RUNNING:
                return RUNNING
            if status is not SKIPPED and status is not go_on:
                return status
            self.index += 1
            if status is SKIPPED:
                self.skipped += 1
            elif was_idle and self.index < len(self.children):
                return RUNNING
        self.index = 0
        return SKIPPED if self.skipped == len(self.children) else go_on


class AsyncSequence(_Yielding):
    """A Sequence that is RUNNING for a tick between children, so a reactive parent can cut in."""

    node_facts = SEQUENCE


class AsyncFallback(_Yielding):
    """A Fallback that is RUNNING for a tick between children, so a reactive parent can cut in."""

    node_facts = FALLBACK


class SequenceWithMemory(AsyncSequence):
    """An AsyncSequence that keeps its position after a failure and after a halt."""

    node_facts = replace(AsyncSequence.node_facts, keeps_position=True)
    index = State(0, until=Until.NEVER)


def _too_many(count: int, children: int) -> str:
    return f"{count} is more than its children ({children})"


class _Concurrent(Control):
    finished: AbstractSet[int] = State(frozenset())
    failures = State(0)

    @classmethod
    def check_port_value(cls, port: str, value: Any, children: int) -> None:
        if port in ("success_count", "failure_count", "max_failures") and value > children:
            raise ValueError(_too_many(value, children))

    def threshold(self, port: str, count: int) -> int:
        """Count a negative number back from the number of children."""
        total = len(self.children)
        if count > total:
            raise TreeError(f"port '{port}': {_too_many(count, total)}")
        return count if count >= 0 else max(total + count + 1, 0)

    def step(self, index: int) -> bool:
        """Tick a child unless it has finished, and tell whether it was skipped."""
        if index in self.finished:
            return False
        status = self.children[index].execute()
        if status is SUCCESS or status is FAILURE:
            self.finished = self.finished or set()
            self.finished |= {index}
            self.failures += status is FAILURE
        return status is SKIPPED


class Parallel(_Concurrent):
    """Runs all children at once, and halts the rest as soon as the outcome is settled."""

    node_facts = Facts(success_count_port="success_count", failure_count_port="failure_count")
    success_count = Input(int, default=-1, description="successes needed; -1 is all")
    failure_count = Input(int, default=1, description="failures that fail it; -1 is all")

    def tick(self) -> Result:
        total, count = len(self.children), self.success_count
        needed = self.threshold("success_count", count)
        limit = self.threshold("failure_count", self.failure_count)
        skipped = 0
        for index in range(total):
            skipped += self.step(index)
            failed = self.failures
            if len(self.finished) - failed + (skipped if count < 0 else 0) >= needed:
                return SUCCESS
            if failed == limit or total - failed < needed:
                return FAILURE
        return SKIPPED if skipped == total else RUNNING


class ParallelAll(_Concurrent):
    """Runs all children at once, each to its end."""

    node_facts = Facts(failure_count_port="max_failures")
    max_failures = Input(int, default=1, description="failures that fail it; -1 is all")

    def tick(self) -> Result:
        total, limit = len(self.children), self.threshold("max_failures", self.max_failures)
        skipped = sum(map(self.step, range(total)))
        if skipped == total:
            return SKIPPED
        if skipped + len(self.finished) < total:
            return RUNNING
        return FAILURE if self.failures >= limit else SUCCESS
