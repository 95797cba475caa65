"""What nodes find at `context.host` in a test: the test's topics, and nothing else of ROS."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any, NoReturn

from bt_py.core.data.feed import Feed
from bt_py.core.errors import NoData, TreeError
from bt_py.nav2.settings import NodeSettings
from bt_py.ros.config.settings import FeedSettings
from bt_py.testing.topics import Topics

_NEEDS_ROS = "it needs ROS; name it in load(..., stand_ins=[...]) and script it"


def _needs_ros() -> NoReturn:
    raise TreeError(_NEEDS_ROS)


def _no_odometry() -> NoReturn:
    raise NoData("a test has no odometry")


class Host:
    """Offers the part of TreeResources that only listens."""

    def __init__(self, topics: Topics) -> None:
        self.topics = topics

    def feed(self, settings: FeedSettings, key: str = "") -> Feed:
        """Return a feed that the test can publish to."""
        return self.topics.subscribe(settings, key)

    def own(self, create: object) -> Any:
        """Return the counterpart of what Nav2's nodes share."""
        return SimpleNamespace(
            settings=NodeSettings(),
            transforms=_needs_ros,
            odometry=lambda: SimpleNamespace(speed=_no_odometry),
            last_message=self._last_message,
        )

    def _last_message(self, message_type: str, topic: str, qos: str) -> Any:
        feed = self.feed(FeedSettings(topic, message_type, math.inf, if_stale=None))
        return SimpleNamespace(name=topic, get=feed.get)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else TreeError(_NEEDS_ROS)
