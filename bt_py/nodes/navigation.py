"""Nav2's general-purpose controls and decorators, which need no ROS."""

from __future__ import annotations

from bt_py.core.data.ports import InOut, Input
from bt_py.core.data.values import at_least
from bt_py.core.engine.base_nodes import Control, Decorator
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import TreeError
from bt_py.core.result import Failure, Result
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status


class PipelineSequence(Control):
    """A sequence that keeps ticking the earlier children while a later one runs."""

    node_facts = Facts(overlaps_children=True, asks_again_each_tick=True)
    furthest = State(0)

    def tick(self) -> Result:
        skipped = 0
        for index, child in enumerate(self.children):
            status = child.execute(keep=True)
            if status is FAILURE:
                return FAILURE
            if status is RUNNING and index >= self.furthest:
                self.furthest = index
                return RUNNING
            skipped += status is SKIPPED
        return SKIPPED if skipped == len(self.children) else SUCCESS


class NonblockingSequence(Control):
    """Ticks every child on every tick. Fails when one fails; succeeds when all do in one tick."""

    node_facts = Facts(overlaps_children=True, asks_again_each_tick=True)

    def tick(self) -> Result:
        result: Status = SUCCESS
        for child in self.children:
            status = child.execute(keep=True)
            if status is SKIPPED:
                raise TreeError(f"its child {child.name} was skipped, which it does not allow")
            if status is FAILURE:
                return FAILURE
            if status is RUNNING:
                result = RUNNING
        return result


class PersistentSequence(Control):
    """A Sequence whose position lives in a blackboard entry, and so survives a halt."""

    node_facts = Facts(keeps_position=True)
    current_child_idx = InOut(at_least(0, int), description="the position; 0 after it finishes")
    current: Node | None = State(None)

    def tick(self) -> Result:
        for index in range(self.current_child_idx, len(self.children)):
            child = self.children[index]
            if self.current is not None and self.current is not child:
                self.current.halt()  # the entry may have been moved from outside
            self.current = child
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

    node_facts = Facts(always_ticks_first_child=True, recovers_from_failure=True)
    child_count = (2, 2)
    number_of_retries = Input(at_least(-1, int), default=1, description="-1 is endless")
    retries = State(0, until=Until.HALTED)
    """A skipped recovery leaves it as it is, as in Nav2."""
    recovering = State(False)

    def tick(self) -> Result:
        work, recovery = self.children
        is_endless = self.number_of_retries == -1
        while is_endless or self.retries <= self.number_of_retries:
            if not self.recovering:
                status = work.execute()
                if status is RUNNING:
                    return RUNNING
                is_last = not is_endless and self.retries >= self.number_of_retries
                if status is not FAILURE or is_last or isinstance(work.node_failure, Overruled):
                    self.retries = 0
                    return status
                self.recovering = True
            status = recovery.execute()
            if status is RUNNING:
                return RUNNING
            if status is SKIPPED:
                return FAILURE
            if status is FAILURE:
                break
            self.retries, self.recovering = 0 if is_endless else self.retries + 1, False
            self.context.retries_left -= 1
            if self.context.retries_left < 0:
                return RUNNING
        self.retries = 0
        return FAILURE


class RoundRobin(Control):
    """Runs the next child each time, going on past those that fail; fails when all have."""

    node_facts = Facts(recovers_from_failure=True, keeps_position=True)
    wrap_around = Input(bool, default=True, description="if false, fail after the last child")
    index = State(0, until=Until.HALTED)
    failures = State(0)

    def tick(self) -> Result:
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
                return SUCCESS
            skipped += status is SKIPPED
        self.index = 0
        return SKIPPED if skipped == total else FAILURE

    def _default_reason(self) -> str:
        return "it has no child left to try"


class SingleTrigger(Decorator):
    """Runs the child to its end once, then fails until it is entered anew."""

    spent = State(False, until=Until.IDLE)

    def tick(self) -> Result:
        if self.spent:
            return self.fail("it has already run once")
        status = self.child.execute()
        self.spent = status is SUCCESS or (status is FAILURE and not self.child.lacked_data)
        return status
