"""What a ROS node offers to the trees that it runs."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Protocol, TypeVar

from rclpy.duration import Duration
from rclpy.event_handler import PublisherEventCallbacks

from bt_py.core.errors import TreeError
from bt_py.ros.clock import RosClock
from bt_py.ros.config.settings import FeedSettings
from bt_py.ros.goals.channels import ActionChannel, ServiceChannel
from bt_py.ros.goals.ledger import Ledger
from bt_py.ros.loop import Loop
from bt_py.ros.messages import load_interface
from bt_py.ros.topics.feeds import TopicFeed
from bt_py.ros.topics.inbox import NAMED_QOS, RELIABLE

_HOUSEKEEPING = 0.25
_SUBSCRIBER_GRACE = 2.0


class Resource(Protocol):
    """Something on the ROS graph that trees share, and that may take time to be discovered."""

    name: str
    opened_at: float

    def ready(self) -> bool:
        """Tell whether a tree can use it now."""

    def close(self) -> None:
        """Take it off the graph."""


R = TypeVar("R", bound=Resource)


class Publisher:
    """A publisher whose last messages are not lost when it closes."""

    def __init__(self, node: Any, cls: Any, topic: str, qos: str, depth: int = 10) -> None:
        self.opened_at = time.monotonic()
        self._node = node
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        profile = NAMED_QOS.get(qos, RELIABLE).profile(depth)
        self._publisher = node.create_publisher(cls, topic, profile, event_callbacks=quiet)
        self.name: str = self._publisher.topic_name
        self.publish: Callable[[Any], None] = self._publisher.publish

    def heard(self) -> bool:
        """Tell whether anybody subscribes."""
        return bool(self._publisher.get_subscription_count())

    def ready(self) -> bool:
        """Tell whether a subscriber has been found, or there has been time to find one."""
        return self.heard() or time.monotonic() - self.opened_at > _SUBSCRIBER_GRACE

    def delivered(self, patience: float = 0.0) -> bool:
        """Tell whether the subscribers have confirmed all that was published."""
        return bool(self._publisher.wait_for_all_acked(Duration(seconds=patience)))

    def close(self) -> None:
        """Give the subscribers a moment to confirm what was published, then end."""
        self.delivered(patience=0.2)
        self._node.destroy_publisher(self._publisher)


def _has_work_left(resource: Resource) -> bool:
    if isinstance(resource, Publisher):
        return not resource.delivered()  # closing it now would hold up the tick
    return isinstance(resource, ActionChannel) and bool(resource.goals)


class Ros:
    """One ROS node's loop, clock, goals and shared resources. They outlive any tree."""

    def __init__(self, node: Any) -> None:
        self.node = node
        self.log = node.get_logger()
        self.loop = Loop(node)
        self.clock = RosClock(node)
        self.goals = Ledger(self)
        self.resources: dict[Hashable, Resource] = {}
        self.users: Counter[Hashable] = Counter()
        self.feeds: list[TopicFeed] = []
        self.waking_feeds: list[TopicFeed] = []
        self.on_wake: Callable[[], None] = lambda: None
        self._thread = threading.get_ident()
        self._housekeeping = self.loop.timer(_HOUSEKEEPING, self.tidy)
        self._housekeeping.start()

    def wake(self) -> None:
        """Have the tree ticked as soon as possible. Any thread may call this."""
        if threading.get_ident() == self._thread:
            self.loop.call_soon(self.on_wake)
        else:
            self.loop.call_from_thread(self.on_wake)

    def tidy(self) -> None:
        """Close what nobody uses any more, and look after the feeds."""
        for key in [key for key, count in self.users.items() if not count]:
            resource = self.resources[key]
            if not _has_work_left(resource):
                del self.resources[key], self.users[key]
                resource.close()
                self.list_feeds()
        now = time.monotonic()
        for feed in self.feeds:
            feed.maintain(now)

    def close(self) -> None:
        """Close every resource."""
        while self.resources:
            self.resources.popitem()[1].close()

    def list_feeds(self) -> None:
        """Bring `feeds` and `waking_feeds` up to date with the resources."""
        self.feeds = [each for each in self.resources.values() if isinstance(each, TopicFeed)]
        self.waking_feeds = [feed for feed in self.feeds if feed.wake]


class RosHost:
    """One tree's share of the ROS node: `self.context.host` to that tree's nodes.

    Trees that ask for the same client, publisher or feed get the same one. It is closed once they
    have all let go of it, so restarting or reloading a tree needs no new discovery.
    """

    def __init__(self, ros: Ros) -> None:
        self.ros = ros
        self.node = ros.node
        self.resources: dict[Hashable, Resource] = {}

    def share(self, key: Hashable, create: Callable[[], R]) -> R:
        """Return the resource known as `key`, creating it if no tree has it yet."""
        ros = self.ros
        if key not in self.resources:
            if key not in ros.resources:
                ros.resources[key] = create()
                ros.list_feeds()
            self.resources[key] = ros.resources[key]
            ros.users[key] += 1
        return self.resources[key]  # type: ignore[return-value]

    def _named(self, kind: str, name: str, *details: Hashable, create: Callable[[], R]) -> R:
        if (kind, name, *details) not in self.resources:
            try:
                self.node.resolve_topic_name(name)
            except Exception:
                raise TreeError(f"'{name}' is not a valid {kind} name") from None
        return self.share((kind, name, *details), create)

    def action(self, action_type: Any, name: str) -> ActionChannel:
        """Return the client of an action."""
        cls = load_interface(action_type, "action")
        return self._named("action", name, cls, create=lambda: ActionChannel(self.ros, cls, name))

    def service(self, service_type: Any, name: str) -> ServiceChannel:
        """Return the client of a service."""
        cls = load_interface(service_type, "srv")
        return self._named("service", name, cls, create=lambda: ServiceChannel(self.ros, cls, name))

    def publisher(self, message_type: Any, topic: str, qos: str = "reliable") -> Publisher:
        """Return a publisher."""
        cls = load_interface(message_type, "msg")
        return self._named(
            "topic", topic, cls, qos, create=lambda: Publisher(self.node, cls, topic, qos)
        )

    def feed(self, settings: FeedSettings, key: str = "") -> TopicFeed:
        """Return a feed. `key` names it, if it is on the blackboard."""
        create = partial(TopicFeed, self.ros, key or settings.topic, settings)
        feed = self._named("topic", settings.topic, key, repr(settings), create=create)
        if not key:
            feed.claim()
        return feed

    def missing(self, patience: float, since: float = 0.0) -> list[Resource]:
        """Return the resources that are not ready, and have had less than `patience` seconds."""
        now = time.monotonic()
        young = (r for r in self.resources.values() if now - max(r.opened_at, since) < patience)
        return [resource for resource in young if not resource.ready()]

    def release(self) -> None:
        """Let go of everything."""
        self.ros.users.subtract(self.resources.keys())
        self.resources = {}
