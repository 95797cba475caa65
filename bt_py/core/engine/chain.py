"""The one loop behind Sequence, Fallback and their reactive forms."""

from __future__ import annotations

from time import monotonic
from typing import ClassVar

from bt_py.core.engine.base_nodes import Control, Decorator
from bt_py.core.engine.node import Call, Code, Node
from bt_py.core.engine.state import State, Until
from bt_py.core.engine.steps import Step
from bt_py.core.result import Failure, Result, lacks_data
from bt_py.core.status import IDLE, RUNNING, SKIPPED, SUCCESS, Status


class Walk:
    """A chain's way through its children.

    It is apart from the node because Python runs a loop much faster if `self` is always of the
    same class. The chain holds the state, and sets these fields from it.
    """

    __slots__ = ("chain", "context", "outcome_before", "start", "waiting")

    def __init__(self, chain: Chain) -> None:
        self.chain, self.context = chain, chain.context
        self.start: Step | None = None
        self.waiting: Step | None = None
        """The step of the running child."""
        self.outcome_before: Result = SKIPPED
        """The outcome with which a tick reaches that step, if nothing has changed."""

    def tick(self) -> Result:
        """Tick the children, until one decides the chain's result or is RUNNING."""
        step = self.start
        outcome: Result = SKIPPED
        while step is not None:
            ask = step.ask
            try:
                answer: object = ask()
            except BaseException as error:
                step.recover_from(error)
            else:
                if answer is step.yes:
                    outcome, step = SUCCESS, step.after_success
                    continue
                if answer is RUNNING and step is self.waiting and outcome is self.outcome_before:
                    return RUNNING
                if answer is not step.answer:
                    step.hear(answer, RUNNING if step is self.waiting else IDLE)
                elif step.trace is not None:
                    step.trace.transitions.append(step.transition)
                    step.trace.times[step.uid] = monotonic()

            if step.failure is not None:
                self.context.failure = step.failure
                if outcome is SKIPPED or outcome is SUCCESS or not outcome.no_data:  # type: ignore[union-attr]
                    outcome = step.failure  # "no data, or no" stays "no data"
                step = step.after_failure
            elif step.result is SUCCESS:
                outcome, step = SUCCESS, step.after_success
            elif step.result is RUNNING:
                return self.chain._wait_for(step.child, outcome)
            else:
                step = step.after_skip
        return outcome if self.waiting is None else self.chain._end_with(outcome)


class Chain(Control, engine=True):
    """Ticks children in order while they succeed, or while they fail. It steps over skipped ones.

    A `reactive` chain starts from the first child on every tick. Any other resumes at the
    running one.
    """

    __slots__ = ("_steps", "_walk")
    goes_on_after_success: ClassVar[bool]
    reactive: ClassVar[bool]

    running: Node | None = State(None)
    passed: Result = State(SKIPPED)
    """What the children before the running one add up to."""
    _steps: dict[Node, Step]
    _walk: Walk

    def __init_subclass__(cls, engine: bool = False) -> None:
        super().__init_subclass__(engine)
        cls.goes_on_after_success = cls.node_facts.goes_on_after is SUCCESS
        cls.reactive = cls.node_facts.asks_again_each_tick

    def tick(self) -> Result:
        return self._walk.tick()

    def _wait_for(self, child: Node, outcome: Result) -> Status:
        """Stay RUNNING at this child. If another was running, an earlier one has taken over."""
        previous, self.running = self.running, child
        self.passed = outcome if self.reactive else self._with_earlier_ticks(outcome)
        self._last_status = RUNNING
        self._choose_start()
        if previous is not None and previous is not child:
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
        walk = self._walk
        walk.waiting = None if self.running is None else self._steps[self.running]
        if self.reactive or walk.waiting is None:
            walk.start, walk.outcome_before = self._steps[self.children[0]], self.passed
        else:
            walk.start, walk.outcome_before = walk.waiting, SKIPPED

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        self._choose_start()

    def _finish_loading(self) -> Code:
        self._walk = Walk(self)
        return super()._finish_loading()

    def _link_children(self) -> None:
        self._steps, step = {}, None
        for child in reversed(self.children):
            self._steps[child] = step = Step(child, step, self.goes_on_after_success)
        self._choose_start()

    def _direct_call(self) -> Call | None:
        return Call(self._walk.tick) if type(self).tick is Chain.tick else None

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
        return self._relay(self._walk.tick())

    def _relay(self, result: Result) -> Result:
        return result if result is RUNNING or result is SKIPPED else self.convert(result)

    def _direct_call(self) -> Call | None:
        return Call(self._walk.tick, self._relay) if type(self).tick is Relay.tick else None
