"""A service call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from bt_py.ros.pool import Resource
from bt_py.ros.requests.request import Request
from bt_py.ros.requests.server_probe import SECOND_REPLY
from bt_py.ros.requests.verdict import CallFailed, objection
from bt_py.transport.interface import ServiceType, Transport


class ServiceClient(Resource):
    """The transport's client of a service, which trees share."""

    def __init__(self, transport: Transport, kind: ServiceType, name: str) -> None:
        self.raw = transport.service_client(kind, name)
        self.kind, self.name, self.opened_at = kind, self.raw.name, transport.steady.now()
        self.cleanup_calls = 0
        """How many calls need it although their tree may be gone."""

    def busy(self) -> bool:
        return self.cleanup_calls > 0

    def ready(self) -> bool:
        return self.raw.ready()

    def awaited(self) -> str:
        return f"the service {self.name}"

    def close(self) -> None:
        self.raw.close()


class ServiceRequest(Request[ServiceClient]):
    """One call. It cannot be recalled once it has gone out."""

    kind = "call"
    twin_wait = SECOND_REPLY
    """Seconds after a reply for which a second server's is awaited, if discovery lists two."""
    on_response: Callable[[], None] | None = None
    """Is called in the place of a tick of its tree, once its node is halted."""
    _responses: Sequence[Any] = ()
    _number: int | None = None

    def late_reply(self) -> Any:
        return self._responses[0] if self._responses else None

    def may_reply_late(self) -> bool:
        return self.sent_at is not None and self._run.steady.now() < self._deadline

    def forget(self) -> None:
        number, self._number = self._number, None
        if number is not None:
            self.client.raw.forget(number)
            self._run.changed(self)

    def poll_as_cleanup(self, is_its_turn: bool) -> str | None:
        """Do the work of `poll` for a halted node. Once it is over, say what went wrong, if any."""
        try:
            if self.sent_at is not None:
                self.reply = self._take_reply()
            elif not is_its_turn:
                self._waiting_since = self._run.steady.now()
            elif self._finds_server():
                self.send()
        except CallFailed as failure:
            self.failure = failure
            what = "found no server" if self.sent_at is None else "got no reply"
            return f"{what}: {failure.reason}"
        if self.reply is None:
            return None
        reason = objection(self.reply, self.client.kind.response, self.client.name)
        return reason and f"had no success: {reason}"

    def _transmit(self) -> None:
        self._servers = max(self.client.raw.count_servers(), 1)
        self._deadline = self._waiting_since + self.options.timeout
        self._number = self.client.raw.call(self.message, self._receive, self._servers)

    def _receive(self, response: Any) -> None:
        self._responses = [*self._responses, response]
        self._answered_at = self._run.steady.now()
        (self.on_response or self.node.context.wake)()

    def _take_reply(self) -> Any:
        name, steady = self.client.name, self._run.steady
        if len(self._responses) > 1:
            raise CallFailed(f"more than one server has the name {name}, and replied")
        if self._responses:
            # The other may be a killed one that discovery still lists.
            is_alone = self._servers == 1 or steady.passed(self.twin_wait, self._answered_at)
            return self._responses[0] if is_alone else None
        if steady.now() >= self._deadline:
            raise CallFailed(f"no reply from {name} within {self.options.timeout:g} s")
        return None
