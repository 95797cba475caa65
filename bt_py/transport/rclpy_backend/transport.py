"""The Transport of an rclpy node."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.task import Future
from rosgraph_msgs.msg import Clock as ClockMessage

from bt_py.core.clock import Clock
from bt_py.transport.interface import (
    ActionType,
    GoalHandler,
    Log,
    PublisherInfo,
    Qos,
    ServiceType,
    TransformBuffer,
)
from bt_py.transport.messages import MessageKind
from bt_py.transport.rclpy_backend import endpoints, types
from bt_py.transport.rclpy_backend.actions import ActionClient
from bt_py.transport.rclpy_backend.entities import EntityTracker, TreeEntities
from bt_py.transport.rclpy_backend.log import NodeLog
from bt_py.transport.rclpy_backend.serving import ActionServer
from bt_py.transport.rclpy_backend.waiting import Waiter, deliver

_CLOCK_POLL = 0.005


class RclpyTransport:
    """Takes over the spinning of a node. The interface says what each method does."""

    message_type = staticmethod(types.message_type)
    service_type = staticmethod(types.service_type)
    action_type = staticmethod(types.action_type)

    def __init__(self, node: Any) -> None:
        self.node = node
        self.name: str = node.get_fully_qualified_name()
        self.log: Log = NodeLog(node.get_logger().name)
        self.steady = Clock()
        self._waiter = Waiter(node)
        self._tracker = EntityTracker(node)
        self._ros_clock = node.get_clock()
        self._clock_polled_at = 0.0

    def track_entities(self) -> TreeEntities:
        return TreeEntities(self._tracker)

    def wall_time(self) -> int:
        return time.time_ns()

    def ros_time(self) -> int:
        if not self.uses_sim_time():
            return time.time_ns()
        if self.steady.now() - self._clock_polled_at > _CLOCK_POLL:  # it must move in a slow tick
            for subscription in self.node.subscriptions:
                if subscription.msg_type is ClockMessage:
                    deliver(subscription)
            self._clock_polled_at = self.steady.now()
        return int(self._ros_clock.now().nanoseconds)

    def uses_sim_time(self) -> bool:
        return bool(self._ros_clock.ros_time_is_active)

    def given_parameters(self) -> dict[str, Any]:
        given = self.node._parameter_overrides
        # rcl leaves an empty list without a value, since it cannot tell its type.
        return {name: [] if each.value is None else each.value for name, each in given.items()}

    def resolve(self, name: str) -> str:
        try:
            return str(self.node.resolve_topic_name(name))
        except Exception as error:  # rclpy has several kinds for a bad name
            raise ValueError(f"'{name}' is not a valid name") from error

    def count_publishers(self, full_name: str) -> int:
        return int(self.node.handle.get_count_publishers(full_name))

    def publishers(self, topic: str) -> list[PublisherInfo]:
        return endpoints.list_publishers(self.node, topic)

    def subscribe(
        self, kind: MessageKind, topic: str, qos: Qos, depth: int
    ) -> endpoints.Subscription:
        return endpoints.Subscription(self._waiter, kind.cls, topic, qos, depth)

    def publisher(self, kind: MessageKind, topic: str, qos: Qos, depth: int) -> endpoints.Publisher:
        with self._tracker.for_ourselves():
            return endpoints.Publisher(self.node, kind.cls, topic, qos, depth)

    def service_client(self, kind: ServiceType, name: str) -> endpoints.ServiceClient:
        return endpoints.ServiceClient(self._waiter, types.load_interface(kind.name, "srv"), name)

    def action_client(self, kind: ActionType, name: str) -> ActionClient:
        return ActionClient(self._waiter, types.load_interface(kind.name, "action"), name)

    def transform_buffer(self) -> TransformBuffer:
        try:
            from bt_py.transport.rclpy_backend.transforms import Tf2Buffer
        except ImportError as error:
            raise ValueError(f"transforms need tf2_py and tf2_geometry_msgs: {error}") from None
        return Tf2Buffer()

    def serve(self, kind: ServiceType, name: str, answer: Callable[[Any], Any]) -> None:
        self._create_service(kind, name, lambda request, _: answer(request))

    def serve_later(
        self, kind: ServiceType, name: str, on_request: Callable[[Any, Callable[[Any], None]], None]
    ) -> None:
        async def answer(request: Any, _: Any) -> Any:
            response = Future(executor=self._waiter)
            on_request(request, response.set_result)
            return await response

        self._create_service(kind, name, answer)

    def _create_service(self, kind: ServiceType, name: str, answer: Callable[..., Any]) -> None:
        cls = types.load_interface(kind.name, "srv")
        with self._tracker.for_ourselves():
            self.node.create_service(cls, name, answer, callback_group=self._waiter.own_group)

    def serve_action(
        self,
        kind: ActionType,
        name: str,
        handler: GoalHandler,
        keep_results: float,
        keeps_goals: bool = False,
    ) -> ActionServer:
        cls = types.load_interface(kind.name, "action")
        with self._tracker.for_ourselves():
            return ActionServer(
                self._waiter, cls, name, handler, keep_results, keeps_goals, self.log
            )

    def wait(self, timeout: float) -> None:
        self._waiter.wait(timeout)

    def interrupt(self) -> None:
        self._waiter.interrupt()
