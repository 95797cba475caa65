"""RosService: a service call as a node."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Code
from bt_py.core.result import Result
from bt_py.core.status import RUNNING
from bt_py.ros.config.options import SECONDS
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs
from bt_py.ros.nodes.request import ClientNode, known_at_load
from bt_py.ros.requests.service import ServiceClient, ServiceRequest
from bt_py.ros.requests.verdict import CallFailed
from bt_py.script import TextInput


class RosService(ClientNode):
    """Calls a service and is RUNNING until the reply. A halt cannot recall the request.

    A subclass may fix `service_type` and `service_name`, and override the hooks below.
    """

    service_name: Any = TextInput(description="the service, such as /arm")
    service_type: Any = Input(str, name="type", read_once=True, description="pkg/srv/Type")
    request_fields = FieldInputs("request", 'request.<field>="value or {key}"')
    response_fields = FieldOutputs("response", 'response.<field>="{key}"')
    timeout: Any = Input(
        SECONDS, default=5.0, description="seconds to find the server and hear back"
    )

    _noun = "request"

    def make_request(self, request: Any) -> Any:
        """Fill in `request`, or return another. Called on each tick until it has gone out."""

    def on_response(self, response: Any) -> Result:
        """Give the status for a reply."""
        return self._judge(response)

    def _finish_loading(self) -> Code:
        self._service = service = self.host.types.service_type(self.service_type)
        if known_at_load(self, "service_name"):
            self._await_server(self._open_client(), "service_name")
        self._attach(
            RosService.request_fields, service.request, RosService.response_fields, service.response
        )
        return super()._finish_loading()

    def _open_client(self) -> ServiceClient:
        return self.host.service(self._service.name, self.service_name)

    def on_start(self) -> Result:
        self._begin(ServiceRequest, self.timeout)
        return self.on_running()

    def on_running(self) -> Result:
        assert self._request is not None
        try:
            response = self._request.poll(lambda: self._checked(self._compose(self.make_request)))
        except CallFailed as failure:
            return self.fail(failure.reason)
        if response is None:
            return RUNNING
        self._keep(response)
        return self.on_response(response)
