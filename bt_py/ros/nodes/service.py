"""RosService: a service call as a node."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Code
from bt_py.core.result import Result
from bt_py.core.status import RUNNING
from bt_py.ros.config.options import SECONDS
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs
from bt_py.ros.nodes.request import Request, known_at_load
from bt_py.ros.requests.service import ServiceExchange
from bt_py.ros.requests.verdict import CallFailed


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

    def make_request(self, request: Any) -> Any:
        """Fill in `request`, or return another. Called on each tick until it has gone out."""

    def on_response(self, response: Any) -> Result:
        """Give the status for a reply."""
        return self._judge(response)

    @cached_property
    def _exchange(self) -> ServiceExchange:
        return ServiceExchange(self)

    def _finish_loading(self) -> Code:
        if known_at_load(self, "service_name"):
            self._exchange.client = self.host.service(self.service_type, self.service_name)
        self._service = service = self.host.types.service_type(self.service_type)
        self._attach(
            RosService.request_fields, service.request, RosService.response_fields, service.response
        )
        return super()._finish_loading()

    def on_start(self) -> Result:
        self._exchange.begin(self.host.service(self._service.name, self.service_name))
        return self.on_running()

    def on_running(self) -> Result:
        if self._exchange.wants_message:
            return self._offer(self.make_request, self.timeout)
        try:
            response = self._exchange.response()
        except CallFailed as failure:
            return self.fail(failure.reason)
        if response is None:
            return RUNNING
        self._keep(response)
        return self.on_response(response)

    def _take_late_reply(self, reply: Any) -> Result | None:
        self._keep(reply)
        return self.on_response(reply)
