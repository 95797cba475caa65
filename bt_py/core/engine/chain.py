"""The one loop behind Sequence, Fallback and their reactive forms."""

from __future__ import annotations

from typing import Any, ClassVar, Final

from bt_py.core.engine.base_nodes import Control
from bt_py.core.engine.node import Call, Node
from bt_py.core.engine.state import State, Until
from bt_py.core.result import Failure, Result, lacks_data
from bt_py.core.status import IDLE, RUNNING, SKIPPED, SUCCESS, Status

Step = tuple[Any, ...] | None
"""A child's Call, the child, and the next Step. Linked like this, a chain resumes at no cost."""

_NO_ANSWER: Final = object()


class Chain(Control, engine=True):
    """Ticks children in order while they succeed, or while they fail. It steps over skipped ones.

    A `reactive` chain starts from the first child on every tick. Any other resumes at the
    running one.
    """

    __slots__ = ("_start", "_steps")
    goes_on_after_success: ClassVar[bool]
    reactive: ClassVar[bool]

    running: Node | None = State(None)
    passed: Result = State(SKIPPED)
    """What the children before the running one add up to."""
    _steps: dict[Node, Step]
    _start: Step

    def tick(self) -> Result:
        step = self._start
        outcome: Result = SKIPPED  # the chain's own result, unless a later child decides
        while step is not None:
            ask, go_on, to_result, child, step = step
            try:
                answer = ask()
            except BaseException as error:
                answer, to_result = child._recover_from(error), None
            if answer is go_on:
                outcome = SUCCESS
                continue
            result = answer if to_result is None else to_result(answer)
            if result is RUNNING:
                no_news = child is self.running and outcome is SKIPPED
                return RUNNING if no_news else self._wait_for(child, outcome)
            if result is SKIPPED:
                continue
            if (result is SUCCESS) is not self.goes_on_after_success:
                outcome = result
                break
            if outcome is SKIPPED or not lacks_data(outcome):  # "no data, or no" is not a real no
                outcome = result
        return outcome if self.running is None else self._end_with(outcome)

    def _wait_for(self, child: Node, outcome: Result) -> Status:
        """Stay RUNNING at this child. If another was running, an earlier one has taken over."""
        previous, self.running = self.running, child
        self.passed = self._with_earlier_ticks(outcome)
        self._last_status = RUNNING
        if previous is not child:
            self._choose_start()
            if previous is not None:
                previous.halt()
        return RUNNING

    def _end_with(self, outcome: Result) -> Result:
        running, outcome = self.running, self._with_earlier_ticks(outcome)
        self._last_status = IDLE
        self.reset_state(Until.FINISHED)
        if running is not None:
            running.halt()
        return outcome

    def _with_earlier_ticks(self, outcome: Result) -> Result:
        """Add the children that a resumed chain went past before this tick."""
        if self.reactive or outcome is SUCCESS:
            return outcome
        return self.passed if outcome is SKIPPED or lacks_data(self.passed) else outcome

    def _choose_start(self) -> None:
        first = self.children[0] if self.reactive or self.running is None else self.running
        self._start = self._steps[first]

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        self._choose_start()

    def _link_children(self) -> None:
        observed = self.context.trace is not None or self.context.probe is not None
        self._steps = {}
        step: Step = None
        for child in reversed(self.children):
            is_plain = not observed and child._guards is None and child._substitute is None
            call = (is_plain and child._direct_call()) or Call(child._tick_node, SUCCESS, None)
            go_on = call.yes if self.goes_on_after_success else _NO_ANSWER
            self._steps[child] = step = (call.ask, go_on, call.to_result, child, step)
        self._choose_start()

    def _direct_call(self) -> Call | None:
        return Call(self.tick, SUCCESS, None) if type(self).tick is Chain.tick else None

    def _after_last_result(self) -> None:
        """Do nothing, since `tick` has halted the only child that could be running."""

    def _to_result(self, answer: object) -> Result:
        return answer if isinstance(answer, Failure) else super()._to_result(answer)

    def _unanswered(self) -> Failure | None:
        if isinstance(self.passed, Failure) and self.passed.no_data:
            return self.passed
        return None if self.running is None else self.running._unanswered()
