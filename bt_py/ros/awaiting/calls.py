"""A service call as a thing to await, and what a goal has in common with it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar, cast

from bt_py.ros.awaiting.completed_calls import CompletedCalls, Place
from bt_py.ros.awaiting.tasks import Scope, Task, Wait
from bt_py.ros.config.options import SECONDS
from bt_py.ros.requests.cleanup_calls import CleanupCall
from bt_py.ros.requests.exchange import Caller
from bt_py.ros.requests.goal import GoalExchange
from bt_py.ros.requests.service import ServiceExchange
from bt_py.ros.requests.verdict import CallFailed, objection
from bt_py.ros.resources import resources_of
from bt_py.transport.messages import MessageKind

E = TypeVar("E", GoalExchange, ServiceExchange)


class Order(NamedTuple):
    """What a node has asked for. `message` is fields, a message, or a function for either."""

    type: Any
    name: str
    message: Any


class Options(NamedTuple):
    """What goals and service calls both take."""

    patience: float = 5.0
    wait_for_cancels: bool = True
    success_if: Callable[[Any], object] | None = None
    once: bool = False


class Call(Wait[Any], Generic[E]):
    """One request, on its way through an Exchange."""

    _exchange: E
    _client: Any
    _outgoing: MessageKind

    def __init__(self, scope: Scope, node: Caller, done: CompletedCalls, order: Order) -> None:
        super().__init__(scope)
        self._node, self._done, self._message = node, done, order.message
        self._host = resources_of(node.context)
        self._options = Options()
        self._place: Place | None = None
        self._has_begun = self._has_ended = self._was_interrupted = False
        self._reply: Any = None
        self._failure: CallFailed | None = None

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        if self._has_begun:
            return
        self._has_begun = True
        self._place = place = self._done.take_place(self._client.name, self._options.once)
        if place in self._done.interrupted:
            self._exchange = cast(E, self._done.interrupted.pop(place))
        self._exchange.begin(self._client)
        self._was_interrupted = place is not None and self._exchange.wants_message

    def is_over(self) -> bool:
        if not self._has_ended:
            try:
                reply = self._send() if self._exchange.wants_message else self._hear()
            except CallFailed as failure:
                self._end(None, failure)
            else:
                if reply is not None:
                    self._end(reply, None)
        return self._has_ended

    def has_failed(self) -> bool:
        return self._failure is not None

    def result(self) -> Any:
        if self._failure is not None:
            raise self._failure
        return self._reply

    def stop(self) -> None:
        if self._has_ended or not self._has_begun:
            return
        self._has_ended = True
        self._failure = CallFailed(f"the call to {self._client.name} was cancelled")
        is_paused = self._node.awaits_resume
        self._exchange.let_go(paused=is_paused and self._place is not None)
        if is_paused and self._place is not None:
            self._done.interrupted[self._place] = self._exchange
        elif not is_paused:
            self._exchange.forget_interrupted()
            self._done.note_failure(self._place)

    def _hear(self) -> Any:
        """Return the reply if it is a success, or None while there is none."""
        raise NotImplementedError

    def _send(self) -> Any:
        """Offer the request, unless it was carried out before a pause: then return that reply."""
        exchange, options = self._exchange, self._options
        if self._was_interrupted:
            assert self._place is not None
            if exchange.awaits_late_reply():
                return None
            reply = self._done.replies.pop(self._place, exchange.late_reply())
            self._was_interrupted = False
            exchange.forget_interrupted()
            if reply is not None and not self._objection(reply):
                return reply
        exchange.offer(self._make(), options.patience, options.wait_for_cancels)
        return None

    def _make(self) -> Any:
        message = self._message() if callable(self._message) else self._message
        return self._exchange.checked(self._outgoing, message)

    def _objection(self, reply: Any) -> str:
        test = self._options.success_if
        return objection(reply, self._client.name, None if test is None else bool(test(reply)))

    def _end(self, reply: Any, failure: CallFailed | None) -> None:
        self._has_ended, self._reply, self._failure = True, reply, failure
        self._exchange.let_go(paused=False)
        if failure is None:
            self._done.note_success(self._place, reply)
        else:
            self._done.note_failure(self._place)


class ServiceCall(Call[ServiceExchange]):
    """Awaiting it gives the response, or raises CallFailed."""

    def __init__(self, scope: Scope, node: Caller, done: CompletedCalls, order: Order) -> None:
        super().__init__(scope, node, done, order)
        self._client = self._host.awaited_service(order.type, order.name)
        self._outgoing, self._exchange = self._client.kind.request, ServiceExchange(node)
        self._now = self._host.steady.now
        self._is_out = False
        """Whether it has gone out, so that only a reply or the time can change anything."""

    def options(
        self,
        *,
        timeout: float = 5.0,
        wait_for_cancels: bool = True,
        success_if: Callable[[Any], object] | None = None,
        once: bool = False,
    ) -> ServiceCall:
        """Set what RosService's ports do. With `once`, a resumed `run` does not repeat it."""
        self._options = Options(SECONDS.convert(timeout, {}), wait_for_cancels, success_if, once)
        return self

    def is_over(self) -> bool:
        exchange = self._exchange
        if self._is_out and not exchange.responses and self._now() < exchange.deadline:
            return False
        is_over = super().is_over()
        self._is_out = not is_over and not exchange.wants_message
        return is_over

    def stop(self) -> None:
        self._is_out = False
        super().stop()

    def skip(self) -> None:
        super().skip()
        if self._has_begun:
            return
        self._done.move_on()  # it may undo the call that was interrupted
        try:
            message = self._make()
        except CallFailed as failure:
            self._node.logger.error(f"{self._client.name} was not called: {failure.reason}")
        else:
            patience, waits, *_ = self._options
            call = CleanupCall(self._client, message, patience, waits, self._node.node_path)
            self._host.ros.goals.cleanup_calls.add(call)

    def _hear(self) -> Any:
        response = self._exchange.response()
        if response is not None and (reason := self._objection(response)):
            raise CallFailed(reason, None, response)
        return response
