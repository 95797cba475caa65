"""A goal as a thing to await, and its feedback."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any, cast

from bt_py.core.errors import TreeError
from bt_py.ros.awaiting.calls import Call, Options, Order
from bt_py.ros.awaiting.completed_calls import CompletedCalls
from bt_py.ros.awaiting.tasks import Scope, Task, Wait
from bt_py.ros.config.options import SECONDS, SECONDS_OR_OFF
from bt_py.ros.requests.client import SentGoal
from bt_py.ros.requests.exchange import Caller
from bt_py.ros.requests.goal import GoalExchange
from bt_py.ros.requests.verdict import CallFailed
from bt_py.transport.goal_protocol import Outcome

_KEPT_FEEDBACK = 100


class ActionCall(Call[GoalExchange]):
    """Awaiting it gives the result, or raises CallFailed. `async for` gives the feedback."""

    def __init__(self, scope: Scope, node: Caller, done: CompletedCalls, order: Order) -> None:
        super().__init__(scope, node, done, order)
        self._client = self._host.awaited_action(order.type, order.name)
        self._outgoing = self._host.types.action_type(order.type).goal
        self._exchange = GoalExchange(node)
        self._feedback_timeout = 0.0
        self._finish_if: Callable[[], object] | None = None
        self._feedback: deque[Any] | None = None
        """What `async for` has yet to give. None until that has begun."""
        self._quiet_goal: SentGoal | None = None
        """The goal, while nothing but its outcome matters."""

    def options(
        self,
        *,
        accept_timeout: float = 5.0,
        feedback_timeout: float = 0.0,
        wait_for_cancels: bool = True,
        success_if: Callable[[Any], object] | None = None,
        finish_if: Callable[[], object] | None = None,
        once: bool = False,
    ) -> ActionCall:
        """Set what RosAction's ports do. With `once`, a resumed `run` does not repeat it."""
        patience = SECONDS.convert(accept_timeout, {})
        self._options = Options(patience, wait_for_cancels, success_if, once)
        self._feedback_timeout = SECONDS_OR_OFF.convert(feedback_timeout, {})
        self._finish_if = finish_if
        return self

    def cancel(self) -> None:
        """Cancel the goal, as after a `break` from its feedback."""
        self._exchange.cancel()
        self.stop()

    def __aiter__(self) -> ActionCall:
        self._feedback, self._quiet_goal = self._feedback or deque(maxlen=_KEPT_FEEDBACK), None
        return self

    async def __anext__(self) -> Any:
        if await _News(self._scope, self):
            if self._feedback:
                return self._feedback.popleft()
            self.result()
        raise StopAsyncIteration

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        self._exchange.finish_if = self._finish_if

    def is_over(self) -> bool:
        goal = self._quiet_goal
        return (goal is None or goal.outcome is not None) and super().is_over()

    def has_feedback(self) -> bool:
        """Tell whether `async for` has a message to give."""
        return bool(self._feedback)

    def stop(self) -> None:
        self._quiet_goal = None
        super().stop()

    def skip(self) -> None:
        super().skip()
        if not self._has_begun:
            problem = f"no goal was sent to {self._client.name}: a halted node cannot follow one"
            self._node.context.report(cast(TreeError, self._node.locate(TreeError(problem))))

    def _hear(self) -> Any:
        exchange = self._exchange
        if self._feedback is not None:
            decoded = map(self._client.decode_feedback, exchange.take_feedback())
            self._feedback += (each for each in decoded if each is not None)
        elif self._feedback_timeout:
            exchange.take_feedback()
        else:
            self._quiet_goal = exchange.goals[-1]
        outcome, result = exchange.ending()
        if outcome is None:
            exchange.check_feedback(self._feedback_timeout)
        elif outcome is not Outcome.SUCCEEDED:
            raise CallFailed(exchange.reason(outcome, result), outcome, result)
        elif reason := self._objection(result):
            raise CallFailed(reason, outcome, result)
        return result

    def _end(self, reply: Any, failure: CallFailed | None) -> None:
        self._exchange.cancel()
        super()._end(reply, failure)


class _News(Wait[bool]):
    """One round of an `async for`. The goal goes on between two of them."""

    def __init__(self, scope: Scope, call: ActionCall) -> None:
        super().__init__(scope)
        self._call = call

    def begin(self, task: Task[Any]) -> None:
        task.background[self._call] = None
        self._task = task
        self._call.begin(task)

    def is_over(self) -> bool:
        if self._call.is_over():
            self._task.background.pop(self._call, None)
            return True
        return self._call.has_feedback()

    def result(self) -> bool:
        return True  # unlike an await that a halt has skipped

    def skip(self) -> None:
        self._call.skip()
