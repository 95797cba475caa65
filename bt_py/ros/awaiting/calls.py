"""A goal or a service call as a thing to await."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, TypeVar, cast

from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.ros.awaiting.tasks import Task, Wait, WaitScope
from bt_py.ros.config.options import SECONDS, SECONDS_OR_OFF
from bt_py.ros.requests.client import ActionClient
from bt_py.ros.requests.goal import GoalRequest
from bt_py.ros.requests.request import Options, Request, checked
from bt_py.ros.requests.service import ServiceClient, ServiceRequest
from bt_py.ros.requests.verdict import CallFailed, objection
from bt_py.ros.resources import resources_of
from bt_py.transport.goal_protocol import Outcome

R = TypeVar("R", bound=Request[Any])
_KEPT_FEEDBACK = 100


class RequestWait(Wait[Any], Generic[R]):
    """Polls one Request. `message` is fields, a message, or a function that gives either."""

    def __init__(
        self, scope: WaitScope, node: Node, client: ActionClient | ServiceClient, message: Any
    ) -> None:
        super().__init__(scope)
        self._node, self._message = node, message
        self._client: Any = client
        self._requests = resources_of(node.context).requests
        self._options = Options()
        self._success_if: Callable[[Any], object] | None = None
        self._request: R | None = None
        self._has_ended = False
        self._failure: CallFailed | None = None

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        if self._request is None:
            options = replace(self._options, takes_late_reply=lambda it: not self._objection(it))
            self._request = self._requests.begin(self._new_request(options))
            self._scope.calls.add(self)

    def is_over(self) -> bool:
        if self._request is not None and not self._has_ended:
            try:
                reply = self._request.poll(self._make)
            except CallFailed as failure:
                self._end(self._request, failure)
            else:
                if reply is not None:
                    self._end(self._request, self._refusal(reply))
        return self._has_ended

    def has_failed(self) -> bool:
        return self._failure is not None

    def result(self) -> Any:
        if self._failure is not None:
            raise self._failure
        return None if self._request is None else self._request.reply

    def stop(self) -> None:
        if self._request is not None and not self._has_ended:
            self._scope.calls.discard(self)
            self._has_ended = True
            self._failure = CallFailed(f"the call to {self._client.name} was cancelled")
            self._requests.end(self._request)

    def _new_request(self, options: Options) -> R:
        raise NotImplementedError

    def _make(self) -> Any:
        raise NotImplementedError

    def _given(self) -> Any:
        return self._message() if callable(self._message) else self._message

    def _objection(self, reply: Any) -> str:
        answer = None if self._success_if is None else bool(self._success_if(reply))
        kind = self._client.kind
        replied = kind.response if isinstance(self._client, ServiceClient) else kind.result
        return objection(reply, replied, self._client.name, answer)

    def _refusal(self, reply: Any) -> CallFailed | None:
        reason = self._objection(reply)
        outcome = Outcome.SUCCEEDED if isinstance(self._request, GoalRequest) else None
        return CallFailed(reason, outcome, reply) if reason else None

    def _end(self, request: R, failure: CallFailed | None) -> None:
        self._scope.calls.discard(self)
        self._has_ended, self._failure = True, failure
        self._requests.end(request, succeeded=failure is None)


class ServiceCall(RequestWait[ServiceRequest]):
    """Awaiting it gives the response, or raises CallFailed."""

    def options(
        self,
        *,
        timeout: float = 5.0,
        wait_for_cancels: bool = True,
        success_if: Callable[[Any], object] | None = None,
        once: bool = False,
    ) -> ServiceCall:
        """Set what RosService's ports do. With `once`, a resumed `run` does not repeat it."""
        self._options = Options(SECONDS.convert(timeout, {}), wait_for_cancels, once=once)
        self._success_if = success_if
        return self

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        assert self._request is not None
        self._request.is_cleanup = task.is_cleaning_up()
        if self._request.is_cleanup:
            self._scope.calls.discard(self)

    def skip(self) -> None:
        super().skip()
        if self._has_ended:
            return
        self._scope.calls.discard(self)
        self._has_ended, request = True, self._request or self._new_request(self._options)
        try:
            if request.sent_at is None:
                request.message = self._make()
        except CallFailed as failure:
            self._node.logger.error(f"{self._client.name} was not called: {failure.reason}")
        else:
            self._requests.clean_up(request)

    def _new_request(self, options: Options) -> ServiceRequest:
        return ServiceRequest(self._requests, self._node, self._client, options)

    def _make(self) -> Any:
        return checked(self._client.kind.request, self._given(), "request")


class ActionCall(RequestWait[GoalRequest]):
    """Awaiting it gives the result, or raises CallFailed. `async for` gives the feedback."""

    _feedback: deque[Any] | None = None
    """What `async for` has yet to give. None until that has begun."""

    def options(
        self,
        *,
        accept_timeout: float = 5.0,
        feedback_timeout: float = 0.0,
        restart_timeout: float | None = None,
        wait_for_cancels: bool = True,
        success_if: Callable[[Any], object] | None = None,
        finish_if: Callable[[], object] | None = None,
        once: bool = False,
    ) -> ActionCall:
        """Set what RosAction's ports do. With `once`, a resumed `run` does not repeat it."""
        self._options = Options(
            SECONDS.convert(accept_timeout, {}),
            wait_for_cancels,
            feedback_timeout=SECONDS_OR_OFF.convert(feedback_timeout, {}),
            restart_timeout=restart_timeout and SECONDS.convert(restart_timeout, {}),
            finish_if=finish_if,
            once=once,
        )
        self._success_if = success_if
        return self

    def cancel(self) -> None:
        """Cancel the goal, as after a `break` from its feedback."""
        if self._request is not None:
            self._request.cancel()
        self.stop()

    def __aiter__(self) -> ActionCall:
        self._feedback = self._feedback or deque(maxlen=_KEPT_FEEDBACK)
        return self

    async def __anext__(self) -> Any:
        if await _NextFeedback(self._scope, self):
            if self._feedback:
                return self._feedback.popleft()
            self.result()
        raise StopAsyncIteration

    def is_over(self) -> bool:
        if self._request is not None and not self._has_ended:
            if self._feedback is not None:
                decoded = map(self._client.decode_feedback, self._request.take_feedback())
                self._feedback += (each for each in decoded if each is not None)
            elif self._options.feedback_timeout:
                self._request.take_feedback()
        return super().is_over()

    def has_feedback(self) -> bool:
        """Tell whether `async for` has a message to give."""
        return bool(self._feedback)

    def skip(self) -> None:
        super().skip()
        if self._request is None:
            problem = f"no goal was sent to {self._client.name}: a halted node cannot follow one"
            self._node.context.report(cast(TreeError, self._node.locate(TreeError(problem))))

    def _new_request(self, options: Options) -> GoalRequest:
        return GoalRequest(self._requests, self._node, self._client, options)

    def _make(self) -> Any:
        return checked(self._client.kind.goal, self._given(), "goal")

    def _end(self, request: GoalRequest, failure: CallFailed | None) -> None:
        request.cancel()
        super()._end(request, failure)


class _NextFeedback(Wait[bool]):
    """One round of an `async for`. The goal goes on between two of them."""

    def __init__(self, scope: WaitScope, call: ActionCall) -> None:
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
