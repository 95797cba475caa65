"""Sequence, Fallback and their reactive forms. One loop runs them all."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

from bt_py.core.engine.base_nodes import Control, Decorator
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.engine.step import Code, Step
from bt_py.core.result import Failure, Result, lacks_data
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status


class ChildLoop:
    """The one loop. It is apart from its control for the reason that a Step is from its node."""

    __slots__ = ("context", "control", "first", "passed", "running", "so_far")

    def __init__(self, control: SerialControl) -> None:
        self.control, self.context = control, control.context
        for child, following in pairwise(control.children):
            child._tick_step.next = following._tick_step
            child._tick_step.parent_stops_at = control.stops_at
        self.follow_control()

    def follow_control(self) -> None:
        """Work out where the next tick starts, from the control's State."""
        control = self.control
        self.running = None if control.running is None else control.running._tick_step
        self.passed = control.passed
        if control.reactive or self.running is None:
            self.first = control.children[0]._tick_step if control.children else None
            self.so_far: Result = SKIPPED
        else:
            self.first, self.so_far = self.running, self.passed

    def tick(self) -> Result:
        """Tick the children in order, until one is RUNNING or decides the result."""
        record = self.context.record
        step, outcome = self.first, self.so_far
        while step is not None:
            record.active = step.node
            ask = step.ask
            try:
                answer = ask()
                if answer is step.final_answer:  # it ends just as it did last time
                    record.transitions.append(step.transition)
                    outcome, step = step.result, step.then
                    continue
                if answer is not step.running_answer:
                    step.node._accept_answer(answer)
                elif step is self.running and outcome is self.passed:
                    return RUNNING
            except BaseException as error:
                assert step is not None
                step.node._recover_from(error)
            if step.result is RUNNING:
                self.control._wait_for(step.node, outcome)
                return RUNNING
            outcome, step = _add_up(outcome, step), step.then
        if self.running is not None:
            self.control._wait_for(None, SKIPPED)
        return outcome


def _add_up(before: Result, step: Step) -> Result:
    """Return a control's result so far: that of the last child that was not skipped.

    A failure for lack of data outranks a later "no", though.
    """
    result = step.result
    if result is SUCCESS:
        return SUCCESS
    if result is SKIPPED or lacks_data(before):
        result = before
    if step.then is not None and lacks_data(result):
        step.then.forget()  # so that its answer is added up here, even if it is a repeat
    return result


class SerialControl(Control, engine=True):
    """Ticks its children in order, until one is RUNNING or decides the result."""

    __slots__ = ()
    stops_at: ClassVar[Status] = FAILURE
    """The result of a child that ends the control. After any other, the next child is ticked."""
    reactive: ClassVar[bool] = False
    """Whether each tick starts from the first child, and not from the running one."""

    running: Node | None = State(None)
    passed: Result = State(SKIPPED)
    """What the children before the running one add up to."""

    @cached_property
    def _loop(self) -> ChildLoop:
        return ChildLoop(self)

    def tick(self) -> Result:
        return self._loop.tick()

    def _wait_for(self, child: Node | None, passed: Result) -> None:
        """Note the running child. If another was running, an earlier one has taken over."""
        previous, self.running, self.passed = self.running, child, passed
        self._loop.follow_control()
        if previous is not None and previous is not child:
            previous.halt()

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        self._loop.follow_control()

    def _after_restore(self) -> None:
        super()._after_restore()
        self._loop.follow_control()

    def _tick_shortcut(self) -> Code | None:
        is_usual = type(self).tick is SerialControl.tick and self._own_code == self.tick
        return self._loop.tick if is_usual else None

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

    stops_at = SUCCESS
    node_facts = FALLBACK


class ReactiveSequence(SerialControl):
    """A Sequence that rechecks from the first child on every tick, halting the one left behind."""

    reactive = True
    node_facts = replace(SEQUENCE, asks_again_each_tick=True)


class ReactiveFallback(SerialControl):
    """A Fallback that rechecks from the first child on every tick, halting the one left behind."""

    stops_at = SUCCESS
    reactive = True
    node_facts = replace(FALLBACK, asks_again_each_tick=True)


class ResultDecorator(SerialControl, Decorator, engine=True):
    """A Sequence of one, with another result. RUNNING and SKIPPED pass through."""

    def convert(self, result: Result) -> Result:
        """Return the node's own result, given the child's SUCCESS or Failure."""
        raise NotImplementedError

    def tick(self) -> Result:
        result = self._loop.tick()
        return result if result is RUNNING or result is SKIPPED else self.convert(result)

    def _tick_shortcut(self) -> Code | None:
        return self._own_code if type(self).tick is ResultDecorator.tick else None
