"""Nodes that manage another ROS node: its parameters and its lifecycle."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from typing import Any, ClassVar

from bt_py.core.data.ports import Input, Output
from bt_py.core.data.values import (
    PortType,
    byte_as_number,
    list_of,
    port_type,
    read_untyped,
    refusal,
)
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Code
from bt_py.core.result import Result
from bt_py.core.status import RUNNING, SUCCESS
from bt_py.ros.config.options import SECONDS, choice
from bt_py.ros.nodes.request import ClientNode, known_at_load
from bt_py.ros.requests.request import Options, checked
from bt_py.ros.requests.service import ServiceClient, ServiceRequest
from bt_py.ros.requests.verdict import CallFailed
from bt_py.script.text import FilledInput, TextInput

Calls = Generator[tuple[str, dict[str, Any]], Any, None]
"""Yields a service and the fields of a request, and gets the reply. It fails by CallFailed."""


class NodeClient(ClientNode):
    """Makes some calls to the services that every node of a kind has.

    After a pause it starts again from the first, since what it had learnt may no longer be so.
    """

    node = TextInput(description="the other node's name, such as /camera")
    timeout = Input(SECONDS, default=5.0, description="seconds for each call")
    # These are no ports here. It judges its replies itself, and cannot serve as a one-tick brake.
    success_if: Any = None
    wait_for_cancels: Any = True

    _services: ClassVar[Mapping[str, str]]
    """The type of each service that it calls."""

    def _calls(self) -> Calls:
        raise NotImplementedError

    def _finish_loading(self) -> Code:
        for service in self._services if known_at_load(self, "node") else ():
            self._await_server(self._client_of(self.node, service), "node")
        return super()._finish_loading()

    def _client_of(self, node: str, service: str) -> ServiceClient:
        node = node.rstrip("/")
        self.host.resolve(node, "node")
        return self.host.service(self._services[service], f"{node}/{service}")

    def on_start(self) -> Result:
        self._server, self._steps = self.node, self._calls()
        self._outputs.begin()
        return self.on_running()

    def on_running(self) -> Result:
        try:
            if self._request is None:
                self._begin_call(*next(self._steps))
            while (reply := self._poll()) is not None:
                self._begin_call(*self._steps.send(reply))
        except StopIteration:
            return SUCCESS
        except CallFailed as failure:
            return self.fail(failure.reason)
        return RUNNING

    def _begin_call(self, service: str, fields: dict[str, Any]) -> None:
        client = self._client_of(self._server, service)
        self._message = checked(client.kind.request, fields, "request")
        if self._request is not None:
            self._requests.end(self._request)
        options = Options(self.timeout, self.wait_for_cancels)
        self._request = ServiceRequest(self._requests, self, client, options)

    def _poll(self) -> Any:
        assert self._request is not None
        return self._request.poll(lambda: self._message)


_PARAMETER_TYPES: Mapping[int, tuple[str, PortType[Any]]] = {
    1: ("bool_value", port_type(bool)),
    2: ("integer_value", port_type(int)),
    3: ("double_value", port_type(float)),
    4: ("string_value", port_type(str)),
    5: ("byte_array_value", list_of(port_type(int))),
    6: ("bool_array_value", list_of(port_type(bool))),
    7: ("integer_array_value", list_of(port_type(int))),
    8: ("double_array_value", list_of(port_type(float))),
    9: ("string_array_value", list_of(port_type(str))),
}
"""By the numbers of rcl_interfaces/msg/ParameterType: the value's field, and its type."""
_TYPES_BY_LOOKS = ((bool, 1, 6), (int, 2, 7), (int | float, 3, 8), (object, 4, 9))


class SetParameter(NodeClient):
    """Sets a parameter of another node. The value takes its declared type; a refusal fails."""

    parameter = TextInput(description="the parameter's name")
    value: FilledInput[Any] = FilledInput(description="its new value; a list is written 1;2;3")

    _services: ClassVar = {
        "describe_parameters": "rcl_interfaces/srv/DescribeParameters",
        "set_parameters": "rcl_interfaces/srv/SetParameters",
    }

    def _calls(self) -> Calls:
        name, value = self.parameter, self.value
        described = list((yield "describe_parameters", {"names": [name]}).descriptors)
        if not described:
            raise CallFailed(f"{self._server} has no parameter '{name}'")
        try:
            typed = _as_described(value, described[0])
        except ValueError as error:
            raise CallFailed(f"parameter '{name}' of {self._server}: {error}") from None
        reply = yield "set_parameters", {"parameters": [{"name": name, "value": typed}]}
        result = next(iter(reply.results), None)
        if result is None or not result.successful:
            reason = f": {result.reason}" if result is not None and result.reason else ""
            raise CallFailed(f"{self._server} refused to set '{name}'{reason}")


def _as_described(value: Any, descriptor: Any) -> dict[str, Any]:
    """Return the fields of a ParameterValue, or raise ValueError."""
    if descriptor.type in _PARAMETER_TYPES:
        try:
            return _as_type(descriptor.type, value)
        except ValueError:
            if not descriptor.dynamic_typing:
                raise
    return parameter_value(read_untyped(value) if isinstance(value, str) else value)


def parameter_value(value: Any) -> dict[str, Any]:
    """Return the fields of a ParameterValue of the value's own type, or raise ValueError."""
    is_list = isinstance(value, list | tuple)
    items = value if is_list else [value]
    for kind, single, several in _TYPES_BY_LOOKS:
        if all(isinstance(each, kind) for each in items):
            return _as_type(several if is_list else single, value)
    raise refusal(value, "a value that a parameter can have")


def _as_type(number: int, value: Any) -> dict[str, Any]:
    field, kind = _PARAMETER_TYPES[number]
    if isinstance(value, str) and value.startswith("[") and "array" in field:
        value = _read_list(value)
    return {"type": number, field: kind.convert(value, {})}


def _read_list(text: str) -> Any:
    """Read a list as people write it for `ros2 param set`. Its items stay text."""
    import yaml  # it is slow to import

    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise refusal(text, "a list, such as [a, b] or a;b") from None


def value_in(message: Any) -> Any:
    """Return what a ParameterValue holds, or None."""
    if message is None or message.type not in _PARAMETER_TYPES:
        return None
    field = _PARAMETER_TYPES[message.type][0]
    value = getattr(message, field)
    return [*map(byte_as_number, value)] if "array" in field else value


class GetParameter(NodeClient):
    """Reads a parameter of another node. It fails if there is none, or if that has no value."""

    node_facts = Facts(acts=False, waits_for_reply=True)
    parameter = TextInput(description="the parameter's name")
    value = Output(object, description="its value")

    _services: ClassVar = {"get_parameters": "rcl_interfaces/srv/GetParameters"}

    def _calls(self) -> Calls:
        name = self.parameter
        value = value_in(next(iter((yield "get_parameters", {"names": [name]}).values), None))
        if value is None:
            raise CallFailed(f"{self._server} has no value for a parameter '{name}'")
        self.value = value


STATES = {1: "unconfigured", 2: "inactive", 3: "active", 4: "finalized"}
"""By the numbers of lifecycle_msgs/msg/State. In any other state, a transition is under way."""
_UP = {"unconfigured": (1, "configure"), "inactive": (3, "activate")}
_DOWN = {"inactive": (2, "cleanup"), "active": (4, "deactivate")}
_SHUTDOWN = {
    "unconfigured": (5, "shutdown"),
    "inactive": (6, "shutdown"),
    "active": (7, "shutdown"),
}
TOWARDS = {
    "active": _UP,
    "inactive": _UP | {"active": _DOWN["active"]},
    "unconfigured": _DOWN,
    "finalized": _SHUTDOWN,
}
"""For each wanted state, and each present one: the next transition's number and name."""
_MOST_TRANSITIONS = 4
_STATE: PortType[str] = PortType("str", lambda value, _: choice(*STATES.values())(value))


class SetLifecycleState(NodeClient):
    """Brings a lifecycle node into a state, by whichever transitions are needed, or by none."""

    state = Input(_STATE, description="unconfigured, inactive, active or finalized")
    timeout = Input(SECONDS, default=10.0, description="seconds for each transition")

    _services: ClassVar = {
        "get_state": "lifecycle_msgs/srv/GetState",
        "change_state": "lifecycle_msgs/srv/ChangeState",
    }

    def _calls(self) -> Calls:
        wanted, made = self.state, 0
        while (state := (yield from self._settled_state())) != wanted:
            if state == "finalized":
                raise CallFailed(f"{self._server} is finalized, and cannot become {wanted}")
            if made == _MOST_TRANSITIONS:
                raise CallFailed(f"{self._server} is {state} again; something else changes it")
            number, name = TOWARDS[wanted][state]
            if not (yield "change_state", {"transition": {"id": number}}).success:
                raise CallFailed(f"{self._server} is not {wanted}: its '{name}' has failed")
            made += 1

    def _settled_state(self) -> Generator[tuple[str, dict[str, Any]], Any, str]:
        began = self.host.steady.now()
        while (state := (yield "get_state", {}).current_state).id not in STATES:
            if self.host.steady.passed(self.timeout, began):
                raise CallFailed(f"{self._server} is still {state.label} after {self.timeout:g} s")
        return STATES[state.id]
