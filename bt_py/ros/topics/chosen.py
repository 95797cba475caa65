"""Feeds whose topic, or whose frames, follow keys of the blackboard."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.events import EventQueue
from bt_py.core.data.feed import Feed
from bt_py.core.errors import NoData, TreeError
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.feeds import RosFeed
from bt_py.ros.topics.selection import MessagePart

Choose = Callable[[], FeedSettings]
"""Gives the settings with the names filled in, or raises TreeError or NoData."""
_FOLLOW = 0.25
_KEPT = 16
"""How many feeds that are no longer chosen a tree keeps open, in case they are chosen again."""


def fill_in(settings: FeedSettings, root: Blackboard) -> FeedSettings:
    """Return the settings of `topics.<key>`, with the values of the keys in its names."""
    names: dict[str, Any] = {
        option: root.entry(text).get() if "{" in text else text
        for option, text in settings.names().items()
    }
    if "{" in "".join(names.values()):  # braces stay around a key that nothing can set
        for key in settings._replace(**names).chosen_by:
            raise TreeError(f"'{key}' has no value")
    return settings._replace(**names)


class ChosenFeed(Feed):
    """Stands for the feed that is chosen now. That may change within a tick, as its keys may."""

    def __init__(
        self, choices: FeedChoices, key: str, settings: FeedSettings, choose: Choose
    ) -> None:
        ros = choices.ros
        if_stale = MessagePart(ros.transport, settings).if_stale
        super().__init__(
            key, settings.topic, settings.max_age, ros.clock, if_stale, settings.fall_back
        )
        self.events, self.chosen_by = settings.events, settings.chosen_by
        self.current: Feed | None = None
        self._choices, self._choose, self._pattern = choices, choose, settings.topic
        self._chosen: FeedSettings | None = None
        self._trouble = ""
        self._counted: tuple[Feed, int] | None = None
        """The feed and its version, as of this one's `version`."""

    def follow(self) -> Feed | None:
        """Return the feed that is chosen now, if any is. Open it if need be."""
        try:
            chosen = self._choose()
            if chosen != self._chosen:
                self.current = self._choices.open(chosen, self)
                self._chosen, self.topic = chosen, self.current.topic
        except (TreeError, NoData) as error:
            self.current, self._chosen, self.topic = None, None, self._pattern
            self._trouble = error.message if isinstance(error, TreeError) else str(error)
        return self.current

    def age(self) -> float | None:
        feed = self.follow()
        if feed is None:
            return None
        age = feed.age()
        if (feed, feed.version) != self._counted:
            self._counted = feed, feed.version
            self.version += 1
        feed.times_read = max(feed.times_read, self.times_read)
        return age

    def sample(self) -> Any:
        assert self.current is not None
        return self.current.sample()

    def why_missing(self) -> str:
        return self._trouble if self.current is None else self.current.why_missing()

    def is_disputed(self, fields: tuple[str, ...]) -> bool:
        return self.current is not None and self.current.is_disputed(fields)

    def queue(self) -> EventQueue | None:
        feed = self.follow()
        return None if feed is None else feed.queue()

    def take(self, first: float = -math.inf) -> bool:
        feed = self.follow()
        return feed is not None and feed.take(first)


class FeedChoices:
    """One tree's chosen feeds. It subscribes soon after a key changes, and not only when read."""

    def __init__(
        self,
        ros: RosRuntime,
        open_feed: Callable[[FeedSettings, str], Feed],
        close_feed: Callable[[RosFeed], None],
    ) -> None:
        self.ros, self._open_feed, self._close_feed = ros, open_feed, close_feed
        self._feeds: list[ChosenFeed] = []
        self._opened: dict[str, Feed] = {}
        """By their keys and settings. The one that was chosen last is the last."""
        self._timer = ros.loop.lazy_timer(_FOLLOW, self.follow)

    def add(self, key: str, settings: FeedSettings, choose: Choose) -> ChosenFeed:
        """Make a feed, or raise ValueError if its type or its field is wrong."""
        self._feeds.append(ChosenFeed(self, key, settings, choose))
        self._timer.start()
        return self._feeds[-1]

    def open(self, settings: FeedSettings, chooser: ChosenFeed) -> Feed:
        """Return the feed that has these settings, or raise TreeError."""
        name = repr((id(chooser) if settings.events else 0, chooser.key, settings))
        feed = self._opened.pop(name, None)
        if feed is None:
            try:
                self.ros.transport.resolve(settings.topic)
            except ValueError as error:
                raise TreeError(str(error)) from None
            feed = self.ros.call_on_loop(lambda: self._open_feed(settings, chooser.key))
        self._opened[name] = feed
        return feed

    def follow(self) -> None:
        """Open the feeds that are chosen now, and close those that have long not been."""
        current = {each.follow() for each in self._feeds}
        closable = {name: it for name, it in self._opened.items() if isinstance(it, RosFeed)}
        for feed in closable.values():
            feed.is_reported = feed in current
        for name in [name for name, feed in closable.items() if feed not in current][:-_KEPT]:
            del self._opened[name]
            self._close_feed(closable[name])

    def close(self) -> None:
        """Stop following."""
        self._timer.stop()
        self._feeds.clear()
        self.follow()
