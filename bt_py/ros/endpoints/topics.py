"""A node's own publishers and subscriptions."""

from __future__ import annotations

import math
from collections.abc import Callable
from types import MethodType
from typing import Any

from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Node
from bt_py.core.engine.node_resource import NodeResource
from bt_py.core.errors import TreeError
from bt_py.ros import resources
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.options import QOS, SECONDS
from bt_py.ros.nodes.request import known_at_load
from bt_py.ros.pool import Resource
from bt_py.ros.resources import resources_of
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.interface import NAMED_QOS, RELIABLE
from bt_py.transport.messages import FieldPath, MessageKind, whole_or_fields

Topic = str | Input[str] | Input[Any]
"""A name, or the port that gives it."""
_DEPTH = 100


def _name(node: Node, topic: Topic) -> str:
    return topic if isinstance(topic, str) else str(getattr(node, topic.attribute))


class BoundPublisher:
    """What a node finds under the name of its Publisher."""

    def __init__(self, node: Node, declared: Publisher) -> None:
        self._node, self._declared = node, declared
        self._opened: dict[str, resources.Publisher] = {}

    def publish(self, message: Any = None, /, **fields: Any) -> None:
        """Publish a message, given whole, as a dict or as keywords. Its fields are checked."""
        given, publisher = whole_or_fields(message, fields), self.open()
        try:
            checked = publisher.kind.convert(given, {})
        except ValueError as error:
            raise TreeError(f"cannot publish on {publisher.name}: {error}") from None
        publisher.publish(checked)

    def open(self) -> resources.Publisher:
        """Return the shared publisher, for the topic as it is named now."""
        declared = self._declared
        topic = _name(self._node, declared.topic)
        if topic not in self._opened:
            host = resources_of(self._node.context)
            self._opened[topic] = host.publisher(declared.message_type, topic, declared.qos)
        return self._opened[topic]


class Publisher(NodeResource[BoundPublisher]):
    """Declare `led = Publisher(type, topic)`, and call `self.led.publish(data="red")`."""

    def __init__(self, message_type: Any, topic: Topic, *, qos: str = "reliable") -> None:
        self.message_type, self.topic, self.qos = message_type, topic, QOS.convert(qos, {})

    def open(self, node: Node) -> BoundPublisher:
        outlet = BoundPublisher(node, self)
        if isinstance(self.topic, str) or known_at_load(node, self.topic.attribute):
            outlet.open()
        return outlet

    def __get__(self, node: Node | None, owner: type | None = None) -> BoundPublisher:
        return self if node is None else self.of(node)  # type: ignore[return-value]


class Subscription(NodeResource[Feed]):
    """Declare `scan = Subscription(type, topic, max_age=0.5)`, and read `self.scan`.

    That is the latest message, or its `field`. As with a feed, an absent or old one is NoData.
    Without `max_age` the messages are events, such as a button's, and can only be awaited.
    """

    def __init__(
        self,
        message_type: Any,
        topic: Topic,
        *,
        max_age: float | None = None,
        field: str = "",
        qos: str = "auto",
        wake: bool = False,
    ) -> None:
        self._topic, self.reads_topic = topic, max_age is not None
        max_age = math.inf if max_age is None else SECONDS.convert(max_age, {})
        qos = QOS.convert(qos, {})
        self._settings = FeedSettings("", message_type, max_age, field, qos=qos, wake=wake)

    def open(self, node: Node) -> Feed:
        host, settings = resources_of(node.context), self._settings
        topic = _name(node, self._topic)
        if self.reads_topic:
            return host.feed(settings._replace(topic=topic))
        events = Feed(self.attribute, host.resolve(topic), math.inf, host.ros.clock)
        path = FieldPath(host.types.message_type(settings.type), settings.field)

        def hear(message: Any) -> None:
            events.push(path.get(message))
            node.context.wake()

        _listen(node, settings.type, topic, settings.qos, hear)
        return events

    def __get__(self, node: Node | None, owner: type | None = None) -> Any:
        if node is None:
            return self
        if not self.reads_topic:
            raise TreeError(f"to read self.{self.attribute}, give its Subscription a max_age")
        return self.of(node).get()


class _Messages(Resource):
    """One subscription, which gives every message to each of its listeners."""

    def __init__(self, ros: RosRuntime, kind: MessageKind, topic: str, qos: str) -> None:
        self.listeners: list[Callable[[Any], None]] = []
        self._ros = ros
        # Every message counts here, so `auto` is reliable.
        self._raw = ros.transport.subscribe(kind, topic, NAMED_QOS.get(qos, RELIABLE), _DEPTH)
        self._raw.on_message(self._deliver)
        self.name, self.opened_at = self._raw.name, ros.steady.now()

    def close(self) -> None:
        self._raw.close()

    def _deliver(self, _quiet_until: float) -> None:
        for received in self._raw.take(_DEPTH):
            try:
                message = self._raw.decode(received.raw)
            except ValueError as error:
                self._ros.log.warning(f"a message on {self.name} cannot be read: {error}")
                continue
            for listener in list(self.listeners):
                listener(message)


def _listen(
    node: Node, message_type: Any, topic: str, qos: str, callback: Callable[[Any], None]
) -> None:
    """Call back with every message, until the node's tree is released."""

    def hear(message: Any) -> None:
        try:
            callback(message)
        except BaseException as error:
            raise node.locate(error)  # noqa: B904 - locate sets the cause

    host = resources_of(node.context)
    host.resolve(topic)
    messages = host.share(_Messages, host.types.message_type(message_type), topic, qos)
    messages.listeners.append(hear)
    host.on_retire.callback(messages.listeners.remove, hear)


class _Handler(NodeResource[None]):
    calls_back = True

    def __init__(self, message_type: Any, topic: Topic, qos: str, method: Any) -> None:
        self._type, self._topic, self._qos, self._method = message_type, topic, qos, method

    def open(self, node: Node) -> None:
        topic = _name(node, self._topic)
        _listen(node, self._type, topic, self._qos, MethodType(self._method, node))

    def __get__(self, node: Node | None, owner: type | None = None) -> Any:
        return self if node is None else MethodType(self._method, node)


def on_message(
    message_type: Any, topic: Topic, *, qos: str = "auto"
) -> Callable[[Callable[[Any, Any], None]], Any]:
    """Have a node's method called with every message of a topic, between ticks."""
    return lambda method: _Handler(message_type, topic, QOS.convert(qos, {}), method)
