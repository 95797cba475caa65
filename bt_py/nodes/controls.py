"""Sequences, fallbacks and parallels."""

from __future__ import annotations

from collections.abc import Set as AbstractSet
from typing import ClassVar

from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import Control
from bt_py.core.engine.chain import Chain
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import TreeError
from bt_py.core.result import Result
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status


class Sequence(Chain):
    """Runs its children in order until one fails, resuming at the one that is RUNNING."""

    goes_on_after_success, reactive = True, False


class Fallback(Chain):
    """Tries its children in order until one succeeds, resuming at the one that is RUNNING."""

    goes_on_after_success, reactive = False, False


class ReactiveSequence(Chain):
    """A Sequence that rechecks from the first child on every tick, halting the one left behind."""

    goes_on_after_success, reactive = True, True


class ReactiveFallback(Chain):
    """A Fallback that rechecks from the first child on every tick, halting the one left behind."""

    goes_on_after_success, reactive = False, True


class _Yielding(Control):
    """A chain that returns RUNNING between children that finish within one tick."""

    asynchronous = True
    proceed_on: ClassVar[Status]
    index = State(0)
    skipped = State(0)

    def tick(self) -> Result:
        while self.index < len(self.children):
            child = self.children[self.index]
            was_idle = child.node_status is IDLE
            status = child.execute()
            if status is RUNNING:
                return RUNNING
            if status is not SKIPPED and status is not self.proceed_on:
                return status
            self.index += 1
            if status is SKIPPED:
                self.skipped += 1
            elif was_idle and self.index < len(self.children):
                return RUNNING
        self.index = 0
        return SKIPPED if self.skipped == len(self.children) else self.proceed_on


class AsyncSequence(_Yielding):
    """A Sequence that is RUNNING for a tick between children, so a reactive parent can cut in."""

    proceed_on = SUCCESS


class AsyncFallback(_Yielding):
    """A Fallback that is RUNNING for a tick between children, so a reactive parent can cut in."""

    proceed_on = FAILURE


class SequenceWithMemory(AsyncSequence):
    """An AsyncSequence that keeps its position after a failure and after a halt."""

    index = State(0, until=Until.NEVER)


class _Concurrent(Control):
    finished: AbstractSet[int] = State(frozenset())
    failures = State(0)

    def threshold(self, count: int) -> int:
        """Count a negative number back from the number of children."""
        total = len(self.children)
        if count > total:
            raise TreeError(f"a count of {count} can never be reached by {total} children")
        return max(total + count + 1, 0) if count < 0 else count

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

    success_count = Input(int, default=-1, description="successes needed; -1 is all")
    failure_count = Input(int, default=1, description="failures that fail it; -1 is all")

    def tick(self) -> Result:
        total, count = len(self.children), self.success_count
        needed, limit = self.threshold(count), self.threshold(self.failure_count)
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

    max_failures = Input(int, default=1, description="failures that fail it; -1 is all")

    def tick(self) -> Result:
        total, limit = len(self.children), self.threshold(self.max_failures)
        skipped = sum(map(self.step, range(total)))
        if skipped == total:
            return SKIPPED
        if skipped + len(self.finished) < total:
            return RUNNING
        return FAILURE if self.failures >= limit else SUCCESS
