"""Listens to one topic: takes its messages, works out their ages, and follows its publishers."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.freshness import Freshness, Heard, Reading
from bt_py.ros.topics.inbox import Inbox
from bt_py.ros.topics.selection import Selection
from bt_py.ros.topics.sender_clock import Timing
from bt_py.ros.topics.senders import Senders
from bt_py.transport.interface import NAMED_QOS, Raw, RawSubscription, Received
from bt_py.transport.messages import Kind, MessageKind, stamp_of

QUEUE = 100
"""How many messages can wait, on a topic where more than the newest one matters."""
_SURVEY, _SLOW_SURVEY = 1.0, 10.0


class Sample:
    """A message that is read on first use. `picked` is the part that a selection found in it."""

    __slots__ = ("_source", "_view", "picked", "raw")

    def __init__(self, raw: Raw, source: RawSubscription) -> None:
        self.raw, self._source = raw, source
        self._view: Any = MISSING
        self.picked: Any = MISSING

    def message(self) -> Any:
        """Return the message, perhaps as a Lazy, or raise ValueError."""
        if self._view is MISSING:
            self._view = self._source.view(self.raw)
        return self._view

    def subject(self) -> Any:
        """Return what the feed's `field` counts from."""
        return self.message() if self.picked is MISSING else self.picked

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sample) and bool(self.raw == other.raw)


class TopicListener:
    """Calls `on_reading` with what counts, each time that may have changed.

    `part` is the type of the part of a message that is used.
    """

    def __init__(
        self,
        ros: RosRuntime,
        settings: FeedSettings,
        kind: MessageKind,
        part: Kind,
        selection: Selection | None,
        on_reading: Callable[[Reading | None], None],
    ) -> None:
        self.topic = ros.transport.resolve(settings.topic)
        self.polled_at = self._surveyed_at = ros.steady.now()
        self._ros, self._settings, self._kind, self._part = ros, settings, kind, part
        self._on_reading = on_reading
        self._selection = selection
        self._stamped = None
        """Gives the part of a sample whose header.stamp must advance."""
        if settings.check_stamp and selection is not None and _has_stamp(selection.kind):
            self._stamped = Sample.subject
        elif settings.check_stamp and _has_stamp(kind):
            self._stamped = Sample.message
        self._freshness = Freshness(settings.max_age, part.truth_path is not None)
        self._senders = Senders(self.polled_at)
        self._inbox = Inbox(ros.transport, kind, settings.topic, settings.qos)
        self._inbox.on_message = self.poll if settings.wake else None
        self._heard_at = -math.inf
        self._clock_at_poll, self._resets = ros.clock.now(), ros.clock.resets
        self._survey()

    def poll(self, quiet_until: float = 0.0) -> None:
        """Take what has arrived. Up to the steady time `quiet_until`, nothing had."""
        ros, previous = self._ros, self.polled_at
        self.polled_at, began = ros.steady.now(), ros.transport.wall_time()
        taken = self._inbox.take(with_repeats=self._stamped is not None)
        clock_before, self._clock_at_poll = self._clock_at_poll, ros.clock.now()
        if self._resets != ros.clock.resets:
            self._resets = ros.clock.resets
            self._freshness.turn_back_time()
            self._on_reading(self._freshness.reading())
            taken = taken if self._settings.max_age == math.inf else []
        if taken:
            now = self._heard_at = ros.steady.now()
            times = _Times(ros, previous, now, clock_before, self._clock_at_poll)
            earliest = max(previous, quiet_until)
            for message, subscription, latched in taken:
                # Fast DDS stamps a message when it arrives, but Cyclone DDS when it is taken.
                is_stamped = 0 < message.received_timestamp < began
                latest = times.from_wall(message.received_timestamp) if is_stamped else now
                stamp = times.from_wall(message.source_timestamp or began)
                timing = Timing(stamp, min(earliest, latest), latest)
                self._receive(message, subscription, latched, timing, times)
        elif self._settings.max_age == math.inf and not self._inbox.matched():
            self._drop_departed(all_of_them=True)

    def _receive(
        self,
        message: Received,
        source: RawSubscription,
        latched: bool,
        timing: Timing,
        times: _Times,
    ) -> None:
        sender = self._senders.by_id.get(message.publisher_id)
        if sender is None:
            self._look_at_publishers()
            self._has_news = True
            sender = self._senders.add(message.publisher_id, timing.earliest)
        clock, was_latched = sender.clock, sender.latched
        is_doubtful = not clock.has_heard and sender.may_be_history(timing)
        is_live = not latched and not (is_doubtful and self._senders.may_be_latched(sender))
        is_first_live = is_live and not clock.has_heard
        if is_live:
            clock.learn(timing, present_since=sender.earliest_arrival)
        if sender.is_news(message, source, latched) or is_first_live:
            sample = Sample(message.raw, source)
            if not self._is_selected(sample):
                return
            heard = Heard(
                sample,
                sent_at=times.on_feed_clock(clock.sent_at(timing.stamp, timing.latest)),
                heard_at=times.on_feed_clock(timing.latest),
                header_stamp=self._header_stamp(sample),
                latched=sender.latched,
                appeared_at=None if clock.has_heard else times.on_feed_clock(sender.latest_arrival),
            )
            self._freshness.hear(sender, heard)
        elif sender.latched and not was_latched:
            self._freshness.note_latched(sender)
        else:
            return
        self._on_reading(self._freshness.reading())

    def _is_selected(self, sample: Sample) -> bool:
        if self._selection is None:
            return True
        with suppress(ValueError):
            sample.picked = self._selection.pick(sample.message())
        return sample.picked is not MISSING

    def _header_stamp(self, sample: Sample) -> int:
        try:
            return 0 if self._stamped is None else stamp_of(self._stamped(sample))
        except ValueError:
            return 0

    def maintain(self, now: float, is_read: bool) -> None:
        """Keep the times of arrival well known between reads, and follow the publishers."""
        max_age = self._settings.max_age
        longest_gap = min(max_age / 4, _SURVEY) if is_read else _SURVEY
        is_quiet = now - self._heard_at > _SURVEY or max_age == math.inf
        is_settled = not is_quiet and not self._inbox.spare
        count = self._ros.transport.count_publishers(self.topic)
        is_due = now - self._surveyed_at >= (_SLOW_SURVEY if is_settled else _SURVEY)
        has_news = self._has_news or count != len(self._senders.publishers)
        if is_due or has_news:
            self.poll()
            self._survey()
        elif now - self.polled_at >= longest_gap or self._senders.in_doubt:
            self.poll()
        self._senders.checked_at = now
        self._drop_departed()

    def _look_at_publishers(self) -> None:
        before = set(self._senders.publishers.values())
        known = {each.type for each in before}
        found = self._ros.transport.publishers(self._settings.topic)
        self._senders.update(found, self._ros.steady.now())
        self._drop_departed()
        for name in {each.type for each in found} - known - {self._kind.name}:
            self._ros.log.warning(f"{self.topic} has a publisher of another type: {name}")
        wanted = NAMED_QOS.get(self._settings.qos)
        for each in set(found) - before:
            if wanted is not None and wanted.reliable and not each.qos.reliable:
                self._ros.log.warning(
                    f"{self.topic} has a best-effort publisher, {each.node}, which the qos"
                    f" '{self._settings.qos}' cannot hear"
                )

    def _survey(self) -> None:
        self._look_at_publishers()
        if self._senders.wants_history:
            self._senders.wants_history = False
            self._inbox.ask_again()
        settings, publishers = self._settings, self._senders.publishers.values()
        # With a queue of one, a publisher's "stop" could be pushed out by another's "go".
        may_disagree = self._part.truth_path is not None or (
            len(publishers) > 1 and self._part.holds_truth
        )
        depth = QUEUE if settings.wake or settings.select or may_disagree else 1
        self._inbox.suit(publishers, depth, alert=settings.wake or settings.max_age == math.inf)
        self._surveyed_at, self._has_news = self._ros.steady.now(), False

    def _drop_departed(self, all_of_them: bool = False) -> None:
        for sender in self._senders.take_departed(self._ros.steady.now(), all_of_them):
            self._freshness.leave(sender)
            self._on_reading(self._freshness.reading())

    def close(self) -> None:
        """End the subscriptions."""
        self._inbox.close()


def _has_stamp(kind: MessageKind) -> bool:
    header = kind.fields.get("header")
    return isinstance(header, MessageKind) and header.name == "std_msgs/msg/Header"


class _Times:
    """Converts between the wall clock, the steady clock and the feed's, during one poll."""

    def __init__(
        self, ros: RosRuntime, previous: float, now: float, clock_before: float, clock_now: float
    ) -> None:
        self._wall_ahead = ros.transport.wall_time() / 1e9 - now
        self._now, self._window, self._clock_now = now, now - previous, clock_now
        is_paced = ros.clock.simulated and self._window > 0
        self._pace = (clock_now - clock_before) / self._window if is_paced else 1.0

    def from_wall(self, nanoseconds: int) -> float:
        return nanoseconds / 1e9 - self._wall_ahead

    def on_feed_clock(self, steady: float) -> float:
        """Simulated time has a known pace since the last poll. Before that, count real time."""
        age = self._now - steady
        return self._clock_now - min(age, self._window) * self._pace - max(age - self._window, 0.0)
