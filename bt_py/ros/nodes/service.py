"""RosService: a service call as a node."""

from __future__ import annotations

from typing import Any, NamedTuple

from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Code
from bt_py.core.result import Result
from bt_py.core.status import RUNNING
from bt_py.ros.config.options import SECONDS
from bt_py.ros.goals.roll_call import SECOND_REPLY
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs
from bt_py.ros.nodes.request import Request, known_at_load
from bt_py.ros.resources import ServiceClient


class _PausedCall(NamedTuple):
    client: ServiceClient
    number: int
    deadline: float


class RosService(Request):
    """Calls a service and is RUNNING until the reply. A halt cannot recall the request.

    A subclass may fix `service_type` and `service_name`, and override the hooks below.
    """

    service_name: Any = Input(str, description="the service, such as /arm")
    service_type: Any = Input(str, name="type", description="pkg/srv/Type")
    request_fields = FieldInputs("request", 'request.<field>="value or {key}"')
    response_fields = FieldOutputs("response", 'response.<field>="{key}"')
    timeout: Any = Input(
        SECONDS, default=5.0, description="seconds to find the server and hear back"
    )
    _noun = "request"
    _paused_call: _PausedCall | None = None

    def make_request(self, request: Any) -> Any:
        """Fill in `request`, or return another. Called on each tick until it has gone out."""

    def on_response(self, response: Any) -> Result:
        """Give the status for a reply."""
        return self._judge(response, self._client.name)

    def _finish_loading(self) -> Code:
        self._client: ServiceClient
        if known_at_load(self, "service_name"):
            self._client = self.host.service(self.service_type, self.service_name)
        self._service = service = self.host.types.service_type(self.service_type)
        self._attach(
            RosService.request_fields, service.request, RosService.response_fields, service.response
        )
        self._call: int | None = None
        self._responses: list[Any] = []
        self._servers, self._answered_at = 1, 0.0
        return super()._finish_loading()

    def on_start(self) -> Result:
        self._client = self.host.service(self._service.name, self.service_name)
        self._waiting_since = self.host.steady.now()
        return self.on_running()

    def on_running(self) -> Result:
        if self._call is None:
            return self._offer(self._client, self.timeout)
        if len(self._responses) > 1:
            return self.fail(f"more than one server has the name {self._client.name}, and replied")
        if self._responses:
            if self._servers > 1 and not self.host.steady.passed(SECOND_REPLY, self._answered_at):
                return RUNNING  # the other may be a killed one that discovery still lists
            self._keep(self._responses[0])
            return self.on_response(self._responses[0])
        if self.host.steady.now() - self._waiting_since >= self.timeout:
            return self.fail(f"no reply from {self._client.name} within {self.timeout:g} s")
        return RUNNING

    def _fill(self, message: Any) -> Any:
        return self.make_request(message)

    def _send(self, message: Any) -> None:
        self._servers = max(self._client.count_servers(), 1)
        self._deadline = self._waiting_since + self.timeout
        self._call = self._client.call(message, self._receive, self._servers)

    def _receive(self, response: Any) -> None:
        self._responses.append(response)
        self._answered_at = self.host.steady.now()
        self.context.wake()

    def _let_go(self) -> None:
        super()._let_go()
        call, self._call = self._call, None
        if call is not None and self.awaits_resume:
            self._paused_call = _PausedCall(self._client, call, self._deadline)
        elif call is not None:
            self._client.forget(call)
            self._responses = []

    def _forget_interrupted(self) -> None:
        super()._forget_interrupted()
        if self._paused_call is not None:
            self._paused_call.client.forget(self._paused_call.number)
            self._paused_call, self._responses = None, []

    def _late_reply(self) -> Any:
        if self._paused_call is not None and self._responses:
            return self._responses[0]
        return super()._late_reply()

    def _late_reply_may_come(self) -> bool:
        return self._paused_call is not None and self.host.steady.now() < self._paused_call.deadline

    def _take_late_reply(self, reply: Any) -> Result | None:
        self._keep(reply)
        return self.on_response(reply)
