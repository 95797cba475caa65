"""The one loop behind Sequence, Fallback and their reactive forms."""

from __future__ import annotations

from typing import Any, ClassVar, Final

from bt_py.core.engine.base_nodes import Control, Decorator
from bt_py.core.engine.node import Call, Node
from bt_py.core.engine.state import State, Until
from bt_py.core.result import Failure, Result, lacks_data
from bt_py.core.status import IDLE, RUNNING, SKIPPED, SUCCESS, Status

Step = tuple[Any, ...] | None
"""`(ask, go_on, to_result, child, next step)`, from a child's Call. `go_on` is its plain yes.

Each step holds the next, so that a chain can resume anywhere at no cost.
"""

_IN_FALLBACK: Final = object()
"""In the place of `go_on`: a Fallback has no answer to go on after that needs no closer look."""


class Chain(Control, engine=True):
    """Ticks children in order while they succeed, or while they fail. It steps over skipped ones.

    A `reactive` chain starts from the first child on every tick. Any other resumes at the
    running one.
    """

    __slots__ = ("_resumed", "_start", "_steps")
    goes_on_after_success: ClassVar[bool]
    reactive: ClassVar[bool]

    running: Node | None = State(None)
    passed: Result = State(SKIPPED)
    """What the children before the running one add up to."""
    _steps: dict[Node, Step]
    _start: Step
    _resumed: Node | None
    """The running child, if each tick starts there."""

    def __init_subclass__(cls, engine: bool = False) -> None:
        super().__init_subclass__(engine)
        cls.goes_on_after_success = cls.node_facts.goes_on_after is SUCCESS
        cls.reactive = cls.node_facts.asks_again_each_tick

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
            elif answer is RUNNING and child is self._resumed:
                return RUNNING  # type: ignore[no-any-return]
            elif (result := answer if to_result is None else to_result(answer)) is RUNNING:
                return self._wait_for(child, outcome)
            elif result is not SKIPPED:
                if (result is SUCCESS) is (go_on is _IN_FALLBACK):  # it decides the chain's result
                    outcome = result
                    break
                if outcome is SKIPPED or not (isinstance(outcome, Failure) and outcome.no_data):
                    outcome = result  # "no data, or no" stays "no data"
        return outcome if self.running is None else self._end_with(outcome)

    def _wait_for(self, child: Node, outcome: Result) -> Status:
        """Stay RUNNING at this child. If another was running, an earlier one has taken over."""
        previous, self.running = self.running, child
        self.passed = outcome if self.reactive else self._with_earlier_ticks(outcome)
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
        self._resumed = None if self.reactive else self.running
        self._start = self._steps[self._resumed or self.children[0]]

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        self._choose_start()

    def _link_children(self) -> None:
        self._steps = {}
        step: Step = None
        for child in reversed(self.children):
            call = child._quickest_call()
            go_on = call.yes if self.goes_on_after_success else _IN_FALLBACK
            self._steps[child] = step = (call.ask, go_on, call.to_result, child, step)
        self._choose_start()

    def _direct_call(self) -> Call | None:
        return Call(self.tick, SUCCESS, None) if type(self).tick is Chain.tick else None

    def _after_last_result(self) -> None:
        if self.running is not None:  # a subclass has ended the run early
            self.running.halt()

    def _to_result(self, answer: object) -> Result:
        return answer if isinstance(answer, Failure) else super()._to_result(answer)

    def _unanswered(self) -> Failure | None:
        if isinstance(self.passed, Failure) and self.passed.no_data:
            return self.passed
        return None if self.running is None else self.running._unanswered()


class Relay(Chain, Decorator, engine=True):
    """A decorator that ends exactly when its child does: a Sequence of one, with another result."""

    goes_on_after_success, reactive = True, False

    def convert(self, result: Result) -> Result:
        """Return the node's own result, given the child's SUCCESS or Failure."""
        return result

    def tick(self) -> Result:
        result = Chain.tick(self)
        return result if result is RUNNING or result is SKIPPED else self.convert(result)

    def _direct_call(self) -> Call | None:
        return Call(self.tick, SUCCESS, None) if type(self).tick is Relay.tick else None
