"""The life of a node's service call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from bt_py.ros.requests.exchange import Exchange
from bt_py.ros.requests.server_probe import SECOND_REPLY
from bt_py.ros.requests.verdict import CallFailed
from bt_py.ros.resources import ServiceClient


class _PausedCall(NamedTuple):
    client: ServiceClient
    number: int


class ServiceExchange(Exchange[ServiceClient]):
    """One call. It cannot be recalled once it has gone out."""

    noun = "request"
    responses: Sequence[Any] = ()
    deadline = 0.0
    """The steady time by which the call that has gone out must be answered."""
    _call: int | None = None
    _paused_call: _PausedCall | None = None
    _servers = 1
    _answered_at = 0.0

    @property
    def wants_message(self) -> bool:
        """Whether the request has yet to go out."""
        return self._call is None

    def response(self) -> Any:
        """Return the response, or None while it may still come. Otherwise raise CallFailed."""
        name, steady = self.client.name, self._host.steady
        if len(self.responses) > 1:
            raise CallFailed(f"more than one server has the name {name}, and replied")
        if self.responses:
            # The other may be a killed one that discovery still lists.
            is_alone = self._servers == 1 or steady.passed(SECOND_REPLY, self._answered_at)
            return self.responses[0] if is_alone else None
        if steady.now() >= self.deadline:
            raise CallFailed(f"no reply from {name} within {self._patience:g} s")
        return None

    def let_go(self, paused: bool) -> None:
        super().let_go(paused)
        call, self._call = self._call, None
        if call is not None and paused:
            self._paused_call = _PausedCall(self.client, call)
        elif call is not None:
            self.client.forget(call)
            self.responses = ()

    def late_reply(self) -> Any:
        return self.responses[0] if self._paused_call is not None and self.responses else None

    def forget_interrupted(self) -> None:
        if self._paused_call is not None:
            self._paused_call.client.forget(self._paused_call.number)
            self._paused_call, self.responses = None, ()

    def _late_reply_may_come(self) -> bool:
        return self._paused_call is not None and self._host.steady.now() < self.deadline

    def _send(self, message: Any) -> None:
        self._servers = max(self.client.count_servers(), 1)
        self.deadline = self._waiting_since + self._patience
        self._call = self.client.call(message, self._receive, self._servers)

    def _receive(self, response: Any) -> None:
        self.responses = [*self.responses, response]
        self._answered_at = self._host.steady.now()
        self._node.context.wake()
