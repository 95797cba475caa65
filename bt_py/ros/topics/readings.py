"""A topic whose newest message is what counts, for as long as it is young enough."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from contextlib import suppress

from bt_py.core.data.blackboard import MISSING
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.freshness import FeedSample, Freshness, Heard
from bt_py.ros.topics.inbox import Terms
from bt_py.ros.topics.selection import MessagePart
from bt_py.ros.topics.senders import Sender
from bt_py.ros.topics.subscriber import Sample, Subscriber
from bt_py.transport.interface import (
    BEST_EFFORT,
    RELIABLE,
    PublisherInfo,
    RawSubscription,
    Received,
)
from bt_py.transport.messages import MessageKind, stamp_of

QUEUE = 100
"""How many readings can wait, on a topic where more than the newest one matters."""


class Readings(Subscriber):
    """Calls `on_reading` with what counts, each time that may have changed."""

    def __init__(
        self,
        ros: RosRuntime,
        settings: FeedSettings,
        part: MessagePart,
        on_reading: Callable[[FeedSample | None], None],
        needs_each: bool,
    ) -> None:
        self._part, self._on_reading = part, on_reading
        self._needs_each = needs_each or settings.wake or bool(settings.select)
        self._is_alert = settings.wake or settings.max_age == math.inf
        self._stamped = None
        """Gives the part of a sample whose header.stamp must advance."""
        if settings.check_stamp and settings.select and _has_stamp(part.selected_kind):
            self._stamped = Sample.subject
        elif settings.check_stamp and _has_stamp(part.message_kind):
            self._stamped = Sample.message
        self._freshness = Freshness(settings.max_age, part.kind.truth_path is not None)
        super().__init__(
            ros,
            part.message_kind,
            settings.topic,
            settings.qos,
            max_age=settings.max_age,
            history=True,
            prompt=settings.wake,
        )

    def _subscribe(self, publishers: Collection[PublisherInfo]) -> None:
        kind = self._part.kind
        # With a queue of one, a publisher's "stop" could be pushed out by another's "go".
        may_disagree = kind.truth_path is not None or (len(publishers) > 1 and kind.holds_truth)
        depth = QUEUE if self._needs_each or may_disagree else 1
        self._inbox.suit(publishers, depth, {BEST_EFFORT, RELIABLE} if self._is_alert else set())

    def _take(self) -> list[tuple[Received, RawSubscription, Terms]]:
        return self._inbox.take(with_repeats=self._stamped is not None)

    def _is_new(
        self, sender: Sender, message: Received, source: RawSubscription, terms: Terms
    ) -> bool:
        return sender.is_news(message, source, terms.qos.latched)

    def _on_message(self, sender: Sender, heard: Heard) -> None:
        sample = heard.sample
        if self._part.script:
            with suppress(ValueError):
                sample.picked = self._part.pick(sample.message())
            if sample.picked is MISSING:
                return
        if self._stamped is not None:
            with suppress(ValueError):
                heard = heard._replace(header_stamp=stamp_of(self._stamped(sample)))
        self._freshness.hear(sender, heard)
        self._on_reading(self._freshness.reading())

    def _on_copy(self, sender: Sender, heard: Heard, is_first_live: bool) -> None:
        if is_first_live:
            self._on_message(sender, heard)
        else:
            self._note_latching(sender)

    def _look_at_publishers(self) -> None:
        super()._look_at_publishers()
        for sender in self._senders.by_id.values():
            self._note_latching(sender)

    def _note_latching(self, sender: Sender) -> None:
        if self._freshness.set_latched(sender, sender.latched):
            self._on_reading(self._freshness.reading())

    def _on_departure(self, sender: Sender) -> None:
        self._freshness.leave(sender)
        self._on_reading(self._freshness.reading())

    def _on_time_reset(self) -> None:
        self._freshness.turn_back_time()
        self._on_reading(self._freshness.reading())


def _has_stamp(kind: MessageKind) -> bool:
    header = kind.fields.get("header")
    return isinstance(header, MessageKind) and header.name == "std_msgs/msg/Header"
