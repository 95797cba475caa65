"""The topics of a tree under test: its feeds and TopicConditions, with the test as publisher."""

from __future__ import annotations

import math
from typing import Any

from bt_py.core.clock import Clock
from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.ros import TopicCondition
from bt_py.ros.config.settings import FeedSettings
from bt_py.ros.messages import look_alike
from bt_py.script import Program
from bt_py.script.fields import read
from bt_py.testing.selection import UsageError, refuse

__tracebackhide__ = True


class Topics:
    """Keeps each feed that the test has set fresh, until the test silences it."""

    def __init__(self, clock: Clock) -> None:
        self.by_key: dict[str, Feed] = {}
        self.fields: dict[Feed, str] = {}
        """Every feed, with the field of the message that it takes."""
        self._clock = clock
        self._steady: set[Feed] = set()

    def subscribe(self, settings: FeedSettings, key: str = "") -> Feed:
        """Make a feed. `key` names it, if it is on the blackboard."""
        topic = settings.topic
        feed = Feed(key or topic, topic, settings.max_age, self._clock, settings.if_stale)
        self.fields[feed] = settings.field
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
        source = Entry(topic, look_alike(message))
        for feed in self._on(topic) or refuse("topic", topic, (f.topic for f in self.fields)):
            path = self.fields[feed]
            try:
                value = read(source, tuple(path.split(".")) if path else ())
            except TreeError as error:
                raise UsageError(f"the message for {error}") from None
            self._set(feed, value)

    def silence(self, name: str, age: float) -> None:
        """Stop a fed key or a topic, making its last message `age` seconds old."""
        if not age >= 0:
            raise UsageError(f"an age is 0 or more seconds, not {age!r}")
        feeds = [self.by_key[name]] if name in self.by_key else self._on(name)
        known = [*self.by_key, *(feed.topic for feed in self.fields)]
        for feed in feeds or refuse("fed key or topic", name, known):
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
        if feed.max_age < math.inf:
            self._steady.add(feed)

    def _on(self, topic: str) -> list[Feed]:
        return [feed for feed in self.fields if feed.topic.lstrip("/") == topic.lstrip("/")]


class _Field(Feed):
    """One field of a feed's message."""

    def __init__(self, name: str, source: Feed) -> None:
        super().__init__(name, source.topic, source.max_age, source.clock)
        self._source = source

    def get(self) -> Any:
        return read(self._source, (self.key,))


class _MessageScope:
    def __init__(self, node: Node, feed: Feed) -> None:
        self._node, self._feed = node, feed

    def entry(self, key: str) -> Entry:
        return self._node.blackboard.entry(key) if key[0] == "@" else _Field(key, self._feed)


class OfflineTopicCondition(TopicCondition):
    """A TopicCondition whose messages come from the test."""

    def __init__(self) -> None:
        settings = FeedSettings(self.topic_name, self.message_type, self.max_age)
        self._feed = self.context.host.feed(settings)
        scope = _MessageScope(self, self._feed)
        code = self.spec.ports["code"]
        assert isinstance(code, Program)
        self._test = code.bind_condition(scope, self.context.enums)
