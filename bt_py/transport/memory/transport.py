"""One node in memory."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Mapping
from typing import Any

from bt_py.core.clock import Clock
from bt_py.core.errors import TreeError
from bt_py.transport.interface import (
    ActionType,
    GoalHandler,
    Log,
    PluginEntities,
    PublisherInfo,
    Qos,
    ServiceType,
    TransformBuffer,
)
from bt_py.transport.memory.actions import ActionClient, HandlerServer
from bt_py.transport.memory.graph import Graph, Publisher, ServiceClient, Subscription
from bt_py.transport.memory.messages import OpenKind
from bt_py.transport.memory.transforms import LatestTransforms
from bt_py.transport.messages import MessageKind
from bt_py.transport.rclpy_backend import types as generated

_NO_NODE = "it needs ROS; name it in load(..., stand_ins=[...]) and script it"
_FULL_NAME = re.compile(r"(/[A-Za-z_]\w*)+", re.ASCII)


class MemoryTransport:
    """A Transport. Where ROS would sleep in `wait`, it moves the graph's clock instead.

    A type that is given by its name has open messages, whether or not it is installed.
    """

    def __init__(
        self,
        name: str = "/bt_executor",
        parameters: Mapping[str, Any] | None = None,
        graph: Graph | None = None,
    ) -> None:
        self.name = name
        self.graph = graph or Graph()
        self.log: Log = logging.getLogger("bt_py")
        self.steady: Clock = self.graph.clock
        self._parameters = dict(parameters or {})
        self._kinds: dict[str, OpenKind] = {}

    @property
    def node(self) -> Any:
        raise TreeError(_NO_NODE)

    def track_entities(self) -> PluginEntities:
        raise TreeError(_NO_NODE)

    def wall_time(self) -> int:
        return self.graph.wall_time()

    def ros_time(self) -> int:
        return round(self.graph.simulated_time * 1e9) if self.uses_sim_time() else self.wall_time()

    def uses_sim_time(self) -> bool:
        return bool(self._parameters.get("use_sim_time"))

    def given_parameters(self) -> dict[str, Any]:
        return dict(self._parameters)

    def resolve(self, name: str) -> str:
        if name.startswith("~"):
            name = self.name + name[1:]
        elif not name.startswith("/"):
            name = f"{self.name.rpartition('/')[0]}/{name}"
        if not _FULL_NAME.fullmatch(name):
            raise ValueError(f"'{name}' is not a valid name")
        return name

    def _open_kind(self, name: str) -> OpenKind:
        return self._kinds.setdefault(name, OpenKind(name))

    def message_type(self, name: Any) -> MessageKind:
        if not isinstance(name, str):
            return generated.message_type(name)
        return self._open_kind(_in_full(name, "msg"))

    def service_type(self, name: Any) -> ServiceType:
        if not isinstance(name, str):
            return generated.service_type(name)
        name, parts = _in_full(name, "srv"), ("Request", "Response")
        return ServiceType(name, *(self._open_kind(f"{name}_{part}") for part in parts))

    def action_type(self, name: Any) -> ActionType:
        if not isinstance(name, str):
            return generated.action_type(name)
        name, parts = _in_full(name, "action"), ("Goal", "Feedback", "Result")
        return ActionType(name, *(self._open_kind(f"{name}_{part}") for part in parts))

    def count_publishers(self, full_name: str) -> int:
        return len(self.graph.publishers[full_name])

    def publishers(self, topic: str) -> list[PublisherInfo]:
        return [each.info for each in self.graph.publishers[self.resolve(topic)]]

    def subscribe(self, kind: MessageKind, topic: str, qos: Qos, depth: int) -> Subscription:
        return Subscription(self.graph, self.resolve(topic), kind.name, qos, depth)

    def publisher(self, kind: MessageKind, topic: str, qos: Qos, depth: int) -> Publisher:
        return Publisher(self.graph, self.resolve(topic), kind.name, qos, depth, self.name)

    def service_client(self, kind: ServiceType, name: str) -> ServiceClient:
        return ServiceClient(self.graph, self.resolve(name))

    def action_client(self, kind: ActionType, name: str) -> ActionClient:
        return ActionClient(self.graph, self.resolve(name))

    def transform_buffer(self) -> TransformBuffer:
        return LatestTransforms()

    def serve(self, kind: ServiceType, name: str, answer: Callable[[Any], Any]) -> None:
        def on_request(request: Any, reply: Callable[[Any], None]) -> None:
            self.graph.post(lambda: reply(answer(request)))

        self.graph.services[self.resolve(name)] = on_request

    def serve_later(
        self, kind: ServiceType, name: str, on_request: Callable[[Any, Callable[[Any], None]], None]
    ) -> None:
        def post(request: Any, reply: Callable[[Any], None]) -> None:
            self.graph.post(lambda: on_request(request, reply))

        self.graph.services[self.resolve(name)] = post

    def serve_action(
        self,
        kind: ActionType,
        name: str,
        handler: GoalHandler,
        keep_results: float,
        keeps_goals: bool = False,
    ) -> HandlerServer:
        return HandlerServer(self.graph, self.resolve(name), handler, keeps_goals)

    def wait(self, timeout: float) -> None:
        if not self.graph.under_way:
            self.graph.clock.advance(timeout)
        self.graph.deliver()

    def interrupt(self) -> None:
        self.graph.post(lambda: None)


def _in_full(name: str, kind: str) -> str:
    """Spell `pkg/Type` as `pkg/<kind>/Type`."""
    parts = re.fullmatch(rf"(\w+)(?:/{kind})?/(\w+)", name.strip())
    if parts is None:
        raise ValueError(f"expected a type such as pkg/{kind}/Type, got '{name}'")
    return f"{parts[1]}/{kind}/{parts[2]}"
