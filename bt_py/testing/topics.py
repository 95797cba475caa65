"""The topics of a tree under test: its feeds and TopicConditions, with the test as publisher."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any, NamedTuple

from bt_py.core.data.angles import AXES, from_rpy
from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.events import EventQueue
from bt_py.core.data.feed import EventFeed, Feed
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.topics.events import full_queue
from bt_py.ros.topics.selection import MessagePart
from bt_py.testing.errors import UsageError, refuse
from bt_py.transport.interface import LATCHED
from bt_py.transport.memory.graph import Publisher
from bt_py.transport.memory.transport import MemoryTransport
from bt_py.transport.messages import look_alike

__tracebackhide__ = True
_TF = ("/tf", "tf2_msgs/msg/TFMessage")
_ODOMETRY = "nav_msgs/msg/Odometry"
"""Nav2's nodes need a stream of it with advancing stamps, which one message is not."""


class _PlayedFeed(Feed):
    """A feed that the test fills directly, so that it can set one key, or date a message back."""

    trouble = ""
    """Why the last message has given it no value."""

    def why_missing(self) -> str:
        return self.trouble if self.sample() is MISSING else ""


class _Subscribed(NamedTuple):
    feed: Feed
    settings: FeedSettings
    part: MessagePart


class Topics:
    """Keeps each feed that the test has set fresh, until the test silences it.

    A feed that a key chooses later gets what the test is giving its topic, or its key, by then.
    """

    def __init__(self, transport: MemoryTransport, fed_keys: Collection[str]) -> None:
        self._transport, self._fed_keys = transport, fed_keys
        self._subscribed: list[_Subscribed] = []
        self._chosen: dict[Feed, FeedSettings] = {}
        self._shared: dict[str, Feed] = {}
        self._steady: set[Feed] = set()
        self._values: dict[str, Any] = {}
        self._messages: dict[str, Any] = {}
        self._transforms: dict[str, dict[str, Any]] = {}
        self._publishers: dict[tuple[str, str], Publisher] = {}

    @property
    def feeds(self) -> list[Feed]:
        """Every feed that is open."""
        return [each.feed for each in self._subscribed]

    def types(self) -> dict[str, str]:
        """Return the type of each topic that a node listens to by itself, and not through a key."""
        own = (each.settings for each in self._subscribed if each.feed.key not in self._fed_keys)
        found = {each.topic: each.type for each in own if not each.source_frame}
        return found | dict(sorted(self._listened_to() - {_TF}))

    def subscribe(self, settings: FeedSettings, key: str = "") -> Feed:
        """Make a feed. `key` names it, if it is on the blackboard."""
        topic, clock = settings.topic, self._transport.steady
        part = MessagePart(self._transport, settings)
        if settings.events:
            queue = EventQueue(
                clock,
                settings.max_age,
                lambda: self._transport.log.warning(f"{key or topic} has {full_queue(topic)}"),
                first_number=self._transport.wall_time(),
            )
            feed: Feed = EventFeed(key or topic, topic, queue, settings.fall_back)
        else:
            limit, fall_back = settings.max_age, settings.fall_back
            feed = _PlayedFeed(key or topic, topic, limit, clock, part.if_stale, fall_back)
        self._subscribed.append(_Subscribed(feed, settings, part))
        if not settings.events and key in self._values:
            self._set(feed, self._values[key])
        if not settings.events and topic.lstrip("/") in self._messages:
            self._deliver(self._subscribed[-1], self._messages[topic.lstrip("/")])
        return feed

    def shared_feed(self, settings: FeedSettings, key: str) -> Feed:
        """Return the feed of a key that is the same for every tree."""
        if key not in self._shared:
            self._shared[key] = self.subscribe(settings, key)
        return self._shared[key]

    def unsubscribe(self, feed: Feed) -> None:
        """Give a feed nothing more."""
        self._subscribed = [each for each in self._subscribed if each.feed is not feed]
        self._chosen.pop(feed, None)
        self._steady.discard(feed)

    def restart(self) -> None:
        """Forget what has been heard. New feeds get only what the test is still giving."""
        while self._shared:
            self.unsubscribe(self._shared.popitem()[1])

    def add_chosen(self, feed: Feed, settings: FeedSettings) -> Feed:
        """Take note of a feed that keys choose, and return it."""
        self._chosen[feed] = settings
        return feed

    def set_key(self, key: str, value: Any) -> None:
        """Give a fed key this value from now on, or one event."""
        if key not in self._fed_keys:
            if self._on(key):
                raise UsageError(f"{key!r} is a topic, not a fed key: use publish()")
            refuse("fed key", key, self._fed_keys)
        self._values[key] = value
        for feed in self._of_key(key):
            self._set(feed, value)

    def set_topic(self, topic: str, message: Any) -> None:
        """Give this message from now on to all that listen to a topic."""
        if not self._is_heard(topic):
            for feed, settings, _ in self._subscribed:
                if settings.source_frame and topic.lstrip("/") in ("tf", "tf_static"):
                    raise UsageError(f"to give a transform, use feed({feed.key!r}, value)")
            refuse("topic", topic, self._topics())
        for place in self._listened_to():
            if _is_same(place[0], topic):
                self._publish(place, message)
        whole = look_alike(message)
        for each in self._on(topic):
            self._deliver(each, whole)
        self._messages[topic.lstrip("/")] = whole

    def frames(self) -> dict[str, str] | None:
        """Return the parent of each frame that has been placed, or None if no node asks TF."""
        placed = {name: each["header"]["frame_id"] for name, each in self._transforms.items()}
        return placed if _TF in self._listened_to() else None

    def set_transform(
        self, source: str, target: str, xyz: Sequence[float], rpy: Sequence[float]
    ) -> None:
        """Send a transform on `/tf` from now on."""
        if _TF not in self._listened_to():
            raise UsageError("no node asks TF; to give a transform to a fed key, use feed()")
        if len(xyz) != 3 or len(rpy) != 3:
            raise UsageError("xyz and rpy each take three numbers")
        self._transforms[source] = {
            "header": {"frame_id": target},
            "child_frame_id": source,
            "transform": {
                "translation": dict(zip("xyz", map(float, xyz), strict=True)),
                "rotation": dict(zip(AXES, from_rpy(rpy), strict=True)),
            },
        }
        self._send_transform(self._transforms[source])

    def _send_transform(self, transform: dict[str, Any]) -> None:
        sec, nanosec = divmod(max(self._transport.ros_time(), 1), 10**9)
        header = {**transform["header"], "stamp": {"sec": sec, "nanosec": nanosec}}
        self._publish(_TF, {"transforms": [{**transform, "header": header}]})

    def _publish(self, place: tuple[str, str], message: Any) -> None:
        if place not in self._publishers:
            self._publishers[place] = Publisher(self._transport.graph, *place, LATCHED, 1, "/test")
        self._publishers[place].publish(message)

    def silence(self, name: str, age: float) -> None:
        """Stop a fed key or a topic, making its last message `age` seconds old."""
        if not age >= 0:
            raise UsageError(f"an age is 0 or more seconds, not {age!r}")
        if name in self._transforms:
            if age:
                raise UsageError("a transform cannot be dated back: silence it, and advance()")
            del self._transforms[name]
            return
        if name not in self._fed_keys and not self._is_heard(name):
            refuse("fed key or topic", name, [*self._fed_keys, *self._topics()])
        is_key = name in self._fed_keys
        feeds = self._of_key(name) if is_key else [each.feed for each in self._on(name)]
        self._values.pop(name, None)
        self._messages.pop(name.lstrip("/"), None)
        for feed in feeds:
            self._steady.discard(feed)
            version = feed.version
            if age == math.inf:
                feed.push(MISSING)
            elif age:
                feed.push(feed.sample(), age)
            feed.version = version  # it is no new message

    def republish(self) -> None:
        """Send each steady feed's value again, now that time has passed."""
        for feed in self._steady:
            feed.push(feed.sample())
        for transform in self._transforms.values():
            self._send_transform(transform)

    def _deliver(self, to: _Subscribed, message: Any) -> None:
        feed, _, part = to
        part.trouble, trouble = "", ""
        try:
            subject = part.pick(message)
            value = subject if subject is MISSING else part.path.peek(subject)
        except AttributeError as error:
            raise UsageError(
                f"the message for '{feed.topic}' has no field '{error.name}'"
            ) from None
        except ValueError as error:  # a robot can get a list that is too short, too
            value, trouble = MISSING, str(error)
        if part.trouble:
            raise UsageError(f"the select of {feed.key!r}: {part.trouble}")
        if value is MISSING and (feed.events or not trouble):
            self._steady.discard(feed)  # its last value now gets old
            return
        if isinstance(feed, _PlayedFeed):
            feed.trouble = trouble
        self._set(feed, value)

    def _set(self, feed: Feed, value: Any) -> None:
        if queue := feed.queue():
            queue.put(value)
            return
        feed.push(value)
        if value is MISSING:
            self._steady.discard(feed)
        elif feed.max_age < math.inf:
            self._steady.add(feed)

    def _open(self) -> list[_Subscribed]:
        for feed in self._chosen:
            feed.queue()  # opens the one that is chosen now
        return self._subscribed

    def _of_key(self, key: str) -> list[Feed]:
        """Return a key's feeds. An event goes only to the one that is chosen now."""
        queues = [feed.queue() for feed in self._chosen if feed.key == key]
        feeds = [each.feed for each in self._open() if each.feed.key == key]
        return [feed for feed in feeds if not queues or feed.queue() in queues]

    def _on(self, topic: str) -> list[_Subscribed]:
        topics = (each for each in self._open() if not each.settings.source_frame)
        return [each for each in topics if _is_same(each.feed.topic, topic)]

    def _listened_to(self) -> set[tuple[str, str]]:
        """Return the topics, with their types, that nodes listen to without a feed."""
        subscriptions = chain(*self._transport.graph.subscriptions.values())
        return {(sub.name, sub.type_name) for sub in subscriptions if sub.type_name != _ODOMETRY}

    def _topics(self) -> list[str]:
        every = [*(each.settings for each in self._subscribed), *self._chosen.values()]
        fed = (each.topic for each in every if not each.source_frame)
        return [*(name for name, _ in self._listened_to()), *fed]

    def _is_heard(self, topic: str) -> bool:
        """Tell whether anything listens to a topic, or would if its keys chose that."""
        parts = (re.split(r"\{[^{}]*\}", each.lstrip("/")) for each in self._topics())
        return any(
            re.fullmatch(".+".join(map(re.escape, each)), topic.lstrip("/")) for each in parts
        )


def _is_same(topic: str, other: str) -> bool:
    return topic.lstrip("/") == other.lstrip("/")
