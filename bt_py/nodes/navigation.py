"""Nav2's general-purpose controls and decorators, which need no ROS."""

from __future__ import annotations

from bt_py.core.data.ports import InOut, Input
from bt_py.core.data.values import at_least
from bt_py.core.engine.base_nodes import Control, Decorator
from bt_py.core.errors import Failure, TreeError
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status


class PipelineSequence(Control):
    """A sequence that keeps ticking the earlier children while a later one runs."""

    furthest = 0

    def tick(self) -> Status:
        skipped = 0
        for index, child in enumerate(self.children):
            status = child.execute_and_keep()
            if status is FAILURE:
                self.rewind()
                return FAILURE
            if status is RUNNING and index >= self.furthest:
                self.furthest = index
                return RUNNING
            skipped += status is SKIPPED
        self.rewind()
        return SKIPPED if skipped == len(self.children) else SUCCESS

    def rewind(self) -> None:
        self.furthest = 0


class NonblockingSequence(Control):
    """Ticks every child on every tick. Fails when one fails; succeeds when all do in one tick."""

    def tick(self) -> Status:
        result: Status = SUCCESS
        for child in self.children:
            status = child.execute_and_keep()
            if status is SKIPPED:
                raise TreeError(f"its child {child.name} was skipped, which it does not allow")
            if status is FAILURE:
                return FAILURE
            if status is RUNNING:
                result = RUNNING
        return result


class PersistentSequence(Control):
    """A Sequence whose position lives in a blackboard entry, and so survives a halt."""

    current_child_idx = InOut(at_least(0, int), description="the position; 0 after it finishes")

    def tick(self) -> Status:
        for index in range(self.current_child_idx, len(self.children)):
            child = self.children[index]
            for other in self.children:  # the entry may have been moved from outside
                if other is not child:
                    other.halt()
            status = child.execute()
            if status is RUNNING:
                return RUNNING
            if status is FAILURE:
                self.current_child_idx = 0
                return FAILURE
            self.current_child_idx = index + 1
        self.current_child_idx = 0
        return SUCCESS


class Overruled(Failure):
    """A failure that somebody asked for, by cancelling a goal. There is nothing to recover from."""


class RecoveryNode(Control):
    """Runs the first child; each time it fails, runs the second and tries again."""

    child_count = (2, 2)
    number_of_retries = Input(at_least(0, int), default=1)
    retries = 0
    recovering = False

    def tick(self) -> Status:
        work, recovery = self.children
        while self.retries <= self.number_of_retries:
            if not self.recovering:
                status = work.execute()
                if (
                    status is not FAILURE
                    or self.retries >= self.number_of_retries
                    or isinstance(work.failure, Overruled)
                ):
                    if status is not RUNNING:
                        self.rewind()
                    return status
                self.recovering = True
            status = recovery.execute()
            if status is RUNNING:
                return RUNNING
            self.recovering = False
            if status is SKIPPED:
                return FAILURE
            if status is FAILURE:
                self.rewind()
                return FAILURE
            self.retries += 1
        self.rewind()
        return FAILURE

    def rewind(self) -> None:
        self.retries, self.recovering = 0, False


class RoundRobin(Control):
    """Runs the next child each time, going on past those that fail; fails when all have."""

    wrap_around = Input(bool, default=True, description="if false, fail after the last child")
    index = 0
    failures = 0

    def tick(self) -> Status:
        total, skipped = len(self.children), 0
        while self.failures + skipped < total:
            status = self.children[self.index].execute()
            if status is RUNNING:
                return RUNNING
            self.index = (self.index + 1) % total
            self.failures += status is FAILURE
            if not self.index and not self.wrap_around:
                break
            if status is SUCCESS:
                self.failures = 0
                return SUCCESS
            skipped += status is SKIPPED
        self.rewind()
        return SKIPPED if skipped == total else FAILURE

    def rewind(self) -> None:
        self.index = self.failures = 0

    def _default_reason(self) -> str:
        return "it has no child left to try"


class SingleTrigger(Decorator):
    """Runs the child to its end once, then fails until it is entered anew."""

    spent = False

    def tick(self) -> Status:
        if self.spent and self.status is not IDLE:
            return self.fail("it has already run once")
        status = self.child.execute()
        self.spent = status is SUCCESS or status is FAILURE
        return status
