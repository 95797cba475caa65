"""Subscriptions, publishers and service clients that cost rclpy's executor nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.duration import Duration
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from bt_py.core.data.lazy import Composed
from bt_py.transport.interface import RELIABLE, PublisherInfo, Qos, Raw, Received
from bt_py.transport.rclpy_backend import releases, serialised
from bt_py.transport.rclpy_backend.cdr import views
from bt_py.transport.rclpy_backend.qos import qos_profile
from bt_py.transport.rclpy_backend.types import message_type
from bt_py.transport.rclpy_backend.waiting import Waiter

_REQUEST_DEPTH = 100


def list_publishers(node: Any, topic: str) -> list[PublisherInfo]:
    """Return a topic's publishers. rclpy's own method takes six times as long, to wrap them."""
    found, topic = [], node.resolve_topic_name(topic)
    for each in _rclpy.rclpy_get_publishers_info_by_topic(node.handle, topic, False):
        qos = Qos(
            reliable=each["qos_profile"]["reliability"] == ReliabilityPolicy.RELIABLE,
            latched=each["qos_profile"]["durability"] == DurabilityPolicy.TRANSIENT_LOCAL,
        )
        name = f"{each['node_namespace'].rstrip('/')}/{each['node_name']}"
        gid = bytes(each["endpoint_gid"])[: serialised.GID_SIZE]
        found.append(PublisherInfo(gid, each["topic_type"], qos, name))
    return found


class Subscription:
    """A RawSubscription. While it is off the node's list, no executor takes its messages."""

    def __init__(self, waiter: Waiter, cls: Any, topic: str, qos: Qos, depth: int) -> None:
        self._waiter, self._node = waiter, waiter.node
        quiet = releases.events.SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            cls, topic, lambda _: None, qos_profile(qos, depth), event_callbacks=quiet, raw=True
        )
        self._node._subscriptions.remove(self._subscription)
        self.name: str = self._subscription.topic_name
        self._kind = message_type(cls)

    def take(self, most: int) -> list[Received]:
        messages: list[Received] = []
        while len(messages) < most and (message := serialised.take_message(self._subscription)):
            messages.append(message)
        return messages

    def view(self, raw: Raw) -> Any:
        return views.view(self._kind, raw)

    def decode(self, raw: Raw) -> Any:
        return views.decode(self._kind, raw)

    def matched(self) -> bool:
        return bool(releases.count_matched_publishers(self._subscription))

    def on_message(self, callback: Callable[[float], None] | None) -> None:
        waiter = self._waiter
        if callback is None:
            waiter.subscriptions.pop(self._subscription, None)
        else:
            waiter.subscriptions[self._subscription] = lambda: callback(waiter.quiet_until)

    def close(self) -> None:
        self.on_message(None)
        self._node._subscriptions.append(self._subscription)  # rclpy destroys only what it lists
        self._node.destroy_subscription(self._subscription)


class Publisher:
    """A RawPublisher."""

    def __init__(self, node: Any, cls: Any, topic: str, qos: Qos, depth: int) -> None:
        self._node = node
        quiet = releases.events.PublisherEventCallbacks(use_default_callbacks=False)
        profile = qos_profile(qos, depth)
        self._publisher = node.create_publisher(cls, topic, profile, event_callbacks=quiet)
        self.name: str = self._publisher.topic_name

    def publish(self, message: Any) -> None:
        self._publisher.publish(message)

    def matched(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def delivered(self, timeout: float = 0.0) -> bool:
        return bool(self._publisher.wait_for_all_acked(Duration(seconds=timeout)))

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)


class ServiceClient:
    """A RawServiceClient, which is waited on only while a reply is due."""

    def __init__(self, waiter: Waiter, cls: Any, name: str) -> None:
        self._node, self._handlers = waiter.node, waiter.clients
        profile = qos_profile(RELIABLE, _REQUEST_DEPTH)
        self._client = self._node.create_client(cls, name, qos_profile=profile)
        self._node._clients.remove(self._client)
        self.name: str = self._node.resolve_service_name(name)
        self.replies_lazily = False
        """Whether a reply may be a Lazy."""
        self._waiting: dict[int, tuple[Callable[[Any], None], int]] = {}
        """For each open request, who hears its replies and how many more."""

    def ready(self) -> bool:
        return bool(self._client.handle.service_server_is_available())

    def count_servers(self) -> int:
        return releases.count_servers(self._node, self.name)

    def call(self, request: Any, on_reply: Callable[[Any], None], replies: int = 1) -> int:
        if isinstance(request, Composed):
            raw = views.encode(message_type(self._client.srv_type.Request), request)
            number = serialised.send_request(self._client, raw)
        else:
            number = self._client.handle.send_request(request)
        self._waiting[number] = (on_reply, replies)
        self._handlers[self._client] = self._receive
        return number

    def forget(self, number: int) -> None:
        self._waiting.pop(number, None)
        if not self._waiting:
            self._handlers.pop(self._client, None)

    def _receive(self) -> None:
        while self._waiting and (taken := self._take()):
            number, response = taken
            if number in self._waiting:
                on_reply, replies = self._waiting[number]
                self._waiting[number] = (on_reply, replies - 1)
                if replies == 1:
                    self.forget(number)
                on_reply(response)

    def _take(self) -> tuple[int, Any] | None:
        cls = self._client.srv_type.Response
        if self.replies_lazily:
            taken = serialised.take_reply(self._client)
            return None if taken is None else (taken[0], views.view(message_type(cls), taken[1]))
        header, response = self._client.handle.take_response(cls)
        return None if header is None else (header.request_id.sequence_number, response)

    def close(self) -> None:
        self._handlers.pop(self._client, None)
        self._node._clients.append(self._client)
        self._node.destroy_client(self._client)
