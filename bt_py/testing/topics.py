"""The topics of a tree under test: its feeds and TopicConditions, with the test as publisher."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from bt_py.core.clock import Clock
from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.errors import TreeError
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.topics.selection import Selection
from bt_py.script.fields import NoSuchItem, read
from bt_py.testing.selection import UsageError, refuse
from bt_py.transport.interface import LATCHED
from bt_py.transport.memory.graph import Publisher
from bt_py.transport.memory.messages import OpenKind
from bt_py.transport.memory.transport import MemoryTransport
from bt_py.transport.messages import look_alike

__tracebackhide__ = True
_ODOMETRY = "nav_msgs/msg/Odometry"
"""Nav2's nodes need a stream of it with advancing stamps, which one message is not."""


class PlayedFeed(Feed):
    """A feed that the test fills directly, so that it can set one key, or date a message back."""

    def __init__(self, key: str, settings: FeedSettings, clock: Clock) -> None:
        super().__init__(
            key, settings.topic, settings.max_age, clock, settings.if_stale, settings.fall_back
        )
        self.message_type = OpenKind(str(settings.type))
        self.selection = Selection(self.message_type, settings) if settings.select else None
        self.follows_transform = bool(settings.source_frame)
        self.steps = tuple(settings.field.split(".")) if settings.field else ()
        self.lacks_item = False
        """Whether a list in the last message ends before the feed's field."""

    def why_missing(self) -> str:
        if self.lacks_item and self.sample() is MISSING:
            return f"'{'.'.join(self.steps)}' is past the end of a list"
        return ""

    def select(self, message: Any) -> Any:
        """Return the part of a message that the feed is about, or MISSING."""
        if self.selection is None:
            return message
        self.selection.trouble = ""
        subject = self.selection.pick(message)
        if self.selection.trouble:
            raise UsageError(f"the select of {self.key!r}: {self.selection.trouble}")
        return subject


class Topics:
    """Keeps each feed that the test has set fresh, until the test silences it."""

    def __init__(self, transport: MemoryTransport) -> None:
        self.by_key: dict[str, Feed] = {}
        self.feeds: list[PlayedFeed] = []
        self._transport = transport
        self._steady: set[Feed] = set()

    def subscribe(self, settings: FeedSettings, key: str = "") -> Feed:
        """Make a feed. `key` names it, if it is on the blackboard."""
        feed = PlayedFeed(key or settings.topic, settings, self._transport.steady)
        self.feeds.append(feed)
        if key:
            self.by_key[key] = feed
        return feed

    def set_key(self, key: str, value: Any) -> None:
        """Give a fed key this value from now on."""
        if key not in self.by_key:
            if self._on(key):
                raise UsageError(f"{key!r} is a topic, not a fed key: use publish()")
            refuse("fed key", key, self.by_key)
        self._set(self.by_key[key], value)

    def set_topic(self, topic: str, message: Any) -> None:
        """Give this message from now on to all that listen to a topic."""
        if not self._is_heard(topic):
            for feed in self.feeds:
                if feed.follows_transform and topic.lstrip("/") in ("tf", "tf_static"):
                    raise UsageError(f"to give a transform, use feed({feed.key!r}, value)")
            refuse("topic", topic, self._topics())
        whole, graph = look_alike(message), self._transport.graph
        for name, type_name in self._subscribed():
            if _is_same(name, topic):
                publisher = Publisher(graph, name, type_name, LATCHED, 1, "/test")
                publisher.publish(message)
                publisher.close()
        for feed in self._on(topic):
            subject = feed.select(whole)
            if subject is MISSING:
                self._steady.discard(feed)  # its last value now gets old
                continue
            try:
                value = read(Entry(topic, subject), feed.steps)
            except NoSuchItem:  # a robot can get such a message too
                value = MISSING
            except TreeError as error:
                raise UsageError(f"the message for {error}") from None
            feed.lacks_item = value is MISSING
            self._set(feed, value)

    def silence(self, name: str, age: float) -> None:
        """Stop a fed key or a topic, making its last message `age` seconds old."""
        if not age >= 0:
            raise UsageError(f"an age is 0 or more seconds, not {age!r}")
        feeds: Sequence[Feed] = [self.by_key[name]] if name in self.by_key else self._on(name)
        if not feeds and not self._is_heard(name):
            refuse("fed key or topic", name, [*self.by_key, *self._topics()])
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

    def _set(self, feed: Feed, value: Any) -> None:
        feed.push(value)
        if value is MISSING:
            self._steady.discard(feed)
        elif feed.max_age < math.inf:
            self._steady.add(feed)

    def _on(self, topic: str) -> list[PlayedFeed]:
        feeds = (feed for feed in self.feeds if not feed.follows_transform)
        return [feed for feed in feeds if _is_same(feed.topic, topic)]

    def _subscribed(self) -> set[tuple[str, str]]:
        """Return the topics, with their types, that nodes listen to without a feed."""
        subscriptions = chain(*self._transport.graph.subscriptions.values())
        return {(sub.name, sub.type_name) for sub in subscriptions if sub.type_name != _ODOMETRY}

    def _topics(self) -> list[str]:
        fed = (feed.topic for feed in self.feeds if not feed.follows_transform)
        return [*(name for name, _ in self._subscribed()), *fed]

    def _is_heard(self, topic: str) -> bool:
        return any(_is_same(each, topic) for each in self._topics())


def _is_same(topic: str, other: str) -> bool:
    return topic.lstrip("/") == other.lstrip("/")
