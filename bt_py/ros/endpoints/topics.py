"""A node's own publishers and subscriptions."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from types import MethodType
from typing import Any

from bt_py.core.data.feed import Feed, read_for
from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Node
from bt_py.core.engine.node_resource import NodeResource
from bt_py.core.errors import TreeError
from bt_py.ros import resources
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.options import QOS, SECONDS
from bt_py.ros.nodes.request import known_at_load
from bt_py.ros.resources import resources_of
from bt_py.ros.topics.freshness import Heard
from bt_py.ros.topics.messages import Messages
from bt_py.transport.messages import whole_or_fields

Topic = str | Input[str] | Input[Any]
"""A name, or the port that gives it."""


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
    Without `max_age` the messages are events, such as a button's. They wait to be awaited.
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
        events, qos = max_age is None, QOS.convert(qos, {})
        max_age = math.inf if max_age is None else SECONDS.convert(max_age, {})
        self._settings = FeedSettings(
            "", message_type, max_age, field, qos=qos, wake=wake or events, events=events
        )

    def open(self, node: Node) -> Feed:
        if isinstance(self._topic, str):
            return resources_of(node.context).feed(self._settings._replace(topic=self._topic))
        return feed_of_port(node, self._topic.attribute, self._settings)

    def __get__(self, node: Node | None, owner: type | None = None) -> Any:
        if node is None:
            return self
        if not self.reads_topic:
            raise TreeError(f"to read self.{self.attribute}, give its Subscription a max_age")
        return read_for(node, node.blackboard, self.of(node))


def feed_of_port(node: Node, attribute: str, settings: FeedSettings) -> Feed:
    """Return the feed of the topic that a port names. If that is given a key, it follows that."""
    host, entry = resources_of(node.context), node.bindings.get(attribute)
    key = "" if entry is None else entry.key  # a subclass may have made it a plain attribute

    def choose() -> FeedSettings:
        return settings._replace(topic=str(getattr(node, attribute)))

    if not key:
        return host.feed(choose())
    pattern = settings._replace(topic=key if "{" in key else f"{{{key}}}")
    return host.chosen_feed(pattern, "" if settings.events else pattern.topic, choose)


class _Handler(NodeResource[None]):
    calls_back = True

    def __init__(self, message_type: Any, topic: Topic, qos: str, method: Any) -> None:
        self._type, self._topic, self._qos, self._method = message_type, topic, qos, method
        if not isinstance(topic, str):
            topic.read_once = True

    def open(self, node: Node) -> None:
        host, topic = resources_of(node.context), _name(node, self._topic)
        host.resolve(topic)
        messages = host.share(Messages, host.types.message_type(self._type), topic, self._qos)
        earlier = deque(messages.latched())

        def call(heard: Heard) -> None:
            try:
                message = heard.sample.decode()
            except ValueError as error:
                host.ros.log.warning(f"a message on {messages.name} cannot be read: {error}")
                return
            try:
                self._method(node, message)
            except BaseException as error:
                raise node.locate(error)  # noqa: B904 - locate sets the cause

        def catch_up() -> None:
            while earlier:
                call(earlier.popleft())

        def on_message(heard: Heard) -> None:
            catch_up()
            call(heard)

        # The node is not built yet, so the latched messages wait, but not beyond the first tick.
        host.ros.loop.call_soon(catch_up)
        host.before_start.append(catch_up)
        host.on_retire.callback(earlier.clear)
        messages.listeners.append(on_message)
        host.on_retire.callback(messages.listeners.remove, on_message)

    def __get__(self, node: Node | None, owner: type | None = None) -> Any:
        return self if node is None else MethodType(self._method, node)


def on_message(
    message_type: Any, topic: Topic, *, qos: str = "auto"
) -> Callable[[Callable[[Any, Any], None]], Any]:
    """Have a node's method called with every message of a topic, between ticks."""
    return lambda method: _Handler(message_type, topic, QOS.convert(qos, {}), method)
