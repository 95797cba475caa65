"""Sequence, Fallback and their reactive forms. One loop runs them all."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

from bt_py.core.engine.base_nodes import Control, Decorator
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.engine.step import Code, Step
from bt_py.core.result import Failure, Result
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status


class SerialControl(Control, engine=True):
    """Ticks its children in order, until one is RUNNING or decides the result."""

    __slots__ = ("_first_step", "_running_step")
    stops_at_success: ClassVar[bool] = False
    """A Fallback does. A Sequence stops at a failure."""
    reactive: ClassVar[bool] = False
    """Whether each tick starts from the first child, and not from the running one."""

    running: Node | None = State(None)
    passed: Result = State(SKIPPED)
    """What the children before the running one add up to."""
    _first_step: Step | None
    _running_step: Step | None
    """The running child's."""

    def tick(self) -> Result:
        record, stops_at_success = self.context.record, self.stops_at_success
        step, outcome = self._first_step, SKIPPED if self.reactive else self.passed
        while step is not None:
            record.active, ask = step.node, step.ask  # as in Node._tick_node, but without the call
            try:
                if (answer := ask()) is not step.answer:
                    step.node._accept_answer(answer)
                elif answer is not RUNNING:
                    record.transitions.append(step.transition)
            except BaseException as error:
                step.node._recover_from(error)

            if (result := step.result) is SUCCESS:
                outcome = SUCCESS
                if stops_at_success:
                    break
            elif result is RUNNING:
                if step is not self._running_step or outcome is not self.passed:
                    self._wait_for(step.node, outcome)
                return RUNNING
            elif result is not SKIPPED:
                if isinstance(outcome, Status) or not outcome.no_data:  # no data outranks a "no"
                    outcome = result
                if not stops_at_success:
                    break
            step = step.next
        if self._running_step is not None:
            self._wait_for(None, SKIPPED)
        return outcome

    def _wait_for(self, child: Node | None, passed: Result) -> None:
        """Note the running child. If another was running, an earlier one has taken over."""
        previous, self.running, self.passed = self.running, child, passed
        self._choose_first()
        if previous is not None and previous is not child:
            previous.halt()

    def _choose_first(self) -> None:
        self._running_step = None if self.running is None else self.running._tick_step
        from_the_top = self.children[0]._tick_step if self.children else None
        self._first_step = from_the_top if self.reactive else self._running_step or from_the_top

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        self._choose_first()

    def _after_restore(self) -> None:
        super()._after_restore()
        self._choose_first()

    def _tick_shortcut(self) -> Code | None:
        is_usual = type(self).tick in (SerialControl.tick, ResultDecorator.tick)
        return self._own_code if is_usual else None

    def _after_last_result(self) -> None:
        if self.running is not None:  # a subclass has ended the run early
            self.running.halt()

    def _to_result(self, answer: object) -> Result:
        return answer if isinstance(answer, Failure) else super()._to_result(answer)

    def _unanswered(self) -> Failure | None:
        if isinstance(self.passed, Failure) and self.passed.no_data:
            return self.passed
        return None if self.running is None else self.running._unanswered()


SEQUENCE = Facts(goes_on_after=SUCCESS, always_ticks_first_child=True, only_combines_answers=True)
FALLBACK = replace(SEQUENCE, goes_on_after=FAILURE)


class Sequence(SerialControl):
    """Runs its children in order until one fails, resuming at the one that is RUNNING."""

    node_facts = SEQUENCE


class Fallback(SerialControl):
    """Tries its children in order until one succeeds, resuming at the one that is RUNNING."""

    stops_at_success = True
    node_facts = FALLBACK


class ReactiveSequence(SerialControl):
    """A Sequence that rechecks from the first child on every tick, halting the one left behind."""

    reactive = True
    node_facts = replace(SEQUENCE, asks_again_each_tick=True)


class ReactiveFallback(SerialControl):
    """A Fallback that rechecks from the first child on every tick, halting the one left behind."""

    stops_at_success = reactive = True
    node_facts = replace(FALLBACK, asks_again_each_tick=True)


class ResultDecorator(SerialControl, Decorator, engine=True):
    """A Sequence of one, with another result. RUNNING and SKIPPED pass through."""

    def convert(self, result: Result) -> Result:
        """Return the node's own result, given the child's SUCCESS or Failure."""
        raise NotImplementedError

    def tick(self) -> Result:
        result = SerialControl.tick(self)
        return result if result is RUNNING or result is SKIPPED else self.convert(result)
