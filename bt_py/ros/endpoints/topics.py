"""A node's own publishers and subscriptions."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from types import MethodType
from typing import Any

from bt_py.core.data.feed import Feed, read_for
from bt_py.core.data.ports import Input
from bt_py.core.engine.long_actions import ThreadedAction
from bt_py.core.engine.node import Code, Node
from bt_py.core.engine.node_resource import NodeResource
from bt_py.core.errors import NoData, TreeError
from bt_py.core.status import RUNNING
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.options import QOS, SECONDS
from bt_py.ros.nodes.request import known_at_load
from bt_py.ros.requests.request import Options
from bt_py.ros.requests.stream import Stream
from bt_py.ros.requests.verdict import CallFailed
from bt_py.ros.resources import resources_of
from bt_py.ros.topics.freshness import Heard
from bt_py.ros.topics.messages import Messages
from bt_py.ros.topics.publisher import TopicPublisher
from bt_py.transport.messages import whole_or_fields

Topic = str | Input[str] | Input[Any]
"""A name, or the port that gives it."""
_NOW = Options(wait_for_cancels=False)


def _name(node: Node, topic: Topic) -> str:
    return topic if isinstance(topic, str) else str(getattr(node, topic.attribute))


class BoundPublisher:
    """What a node finds under the name of its Publisher."""

    def __init__(self, node: Node, declared: Publisher) -> None:
        self._node, self._declared, self._host = node, declared, resources_of(node.context)
        self._opened: dict[str, TopicPublisher] = {}
        self._stream: Stream | None = None
        kind, stop = self._host.types.message_type(declared.message_type), declared.stop
        self._stop = None if isinstance(stop, bool) else kind.convert(stop, {})

    def publish(self, message: Any = None, /, **fields: Any) -> None:
        """Publish a message, given whole, as a dict or as keywords. Its fields are checked."""
        given, publisher = whole_or_fields(message, fields), self.open()
        try:
            checked = publisher.kind.convert(given, {})
        except ValueError as error:
            raise TreeError(f"cannot publish on {publisher.name}: {error}") from None
        if self._declared.stop is False:
            publisher.publish(checked)
        elif self._host.ros.is_own_thread():
            self._add_to_stream(publisher, checked)
        else:
            self._pass_to_loop(partial(self._add_to_stream, publisher, deepcopy(checked)))

    def open(self) -> TopicPublisher:
        """Return the shared publisher, for the topic as it is named now."""
        declared = self._declared
        topic = _name(self._node, declared.topic)
        if topic not in self._opened:
            self._opened[topic] = self._host.publisher(declared.message_type, topic, declared.qos)
        return self._opened[topic]

    def stop(self) -> None:
        """Send the stop message now, if anything has been published since the last."""
        if not self._host.ros.is_own_thread():
            self._pass_to_loop(self.stop)
        elif (stream := self._stream) is not None:
            self._stream = None
            self._host.requests.end(stream)

    def run_unless_stalled(self, code: Code) -> Any:
        """Run the node's code, or halt and fail the node if a stall has stopped its stream."""
        stream = self._stream
        if stream is not None and not stream.is_live() and stream.failure is not None:
            if self._node.node_status is RUNNING:
                raise NoData(stream.failure.reason)
            self.stop()
        return code()

    def _pass_to_loop(self, step: Callable[[], None]) -> None:
        """Have the loop take a ThreadedAction's step, unless that has been halted by then."""
        node, ros = self._node, self._host.ros
        if not isinstance(node, ThreadedAction):
            raise TreeError("a Publisher with a stop can be used only on its node's own thread")
        halted = node.halt_requested

        def take_step() -> None:
            if node.node_status is RUNNING and not halted.is_set():
                step()

        ros.loop.call_soon(take_step)
        ros.transport.interrupt()

    def _add_to_stream(self, publisher: TopicPublisher, message: Any) -> None:
        stream, requests = self._stream, self._host.requests
        if stream is not None and stream.is_live() and stream.client is publisher:
            stream.update(message)
            stream.repeat()
        elif stream is None or stream.failure is None:
            self.stop()
            stream = Stream(requests, self._host.ros, self._node, publisher, _NOW)
            stream.stop = self._stop
            stream.message, self._stream = stream.accept(message), stream
            requests.submit(stream)
            if stream.sent_at is None:
                stream.failure = CallFailed(
                    f"the loop was stuck before {publisher.name} could begin"
                )


class Publisher(NodeResource[BoundPublisher]):
    """Declare `led = Publisher(type, topic)`, and call `self.led.publish(data="red")`.

    With `stop`, a stop message follows however the node ends, as for KeepPublishing. `True` is
    all zeros; a dict or a message is sent as it is.
    """

    def __init__(
        self, message_type: Any, topic: Topic, *, qos: str = "reliable", stop: Any = False
    ) -> None:
        self.message_type, self.topic, self.qos = message_type, topic, QOS.convert(qos, {})
        self.stop = False if stop is None else stop

    def open(self, node: Node) -> BoundPublisher:
        if self.stop is not False and not node._may_run:
            raise ValueError("its stop would follow at once; use a node that can be RUNNING")
        bound = BoundPublisher(node, self)
        if isinstance(self.topic, str) or known_at_load(node, self.topic.attribute):
            bound.open()
        return bound

    def around(self, node: Node, code: Code) -> Code:
        return code if self.stop is False else partial(self.of(node).run_unless_stalled, code)

    def on_node_end(self, node: Node) -> None:
        self.of(node).stop()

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
