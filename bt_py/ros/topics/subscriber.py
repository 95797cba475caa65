"""The one way from a topic to its messages. Feeds, events, TF and Nav2's nodes all use it."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.freshness import Heard
from bt_py.ros.topics.inbox import Inbox, Terms
from bt_py.ros.topics.sender_clock import Timing
from bt_py.ros.topics.senders import Sender, Senders
from bt_py.transport.interface import NAMED_QOS, PublisherInfo, Raw, RawSubscription, Received
from bt_py.transport.messages import MessageKind

SURVEY, _SLOW_SURVEY = 1.0, 10.0
"""Seconds between two looks at the list of publishers, while its length stays the same."""


class Sample:
    """A message that is read on first use. `picked` is the part that a selection found in it."""

    __slots__ = ("_source", "_view", "picked", "raw")

    def __init__(self, raw: Raw, source: RawSubscription) -> None:
        self.raw, self._source = raw, source
        self._view: Any = MISSING
        self.picked: Any = MISSING

    def message(self) -> Any:
        """Return the message, perhaps as a Lazy, or raise ValueError. All readers share it."""
        if self._view is MISSING:
            self._view = self._source.view(self.raw)
        return self._view

    def decode(self) -> Any:
        """Return a message that is the caller's own, or raise ValueError."""
        return self._source.decode(self.raw)

    def subject(self) -> Any:
        """Return what the feed's `field` counts from."""
        return self.message() if self.picked is MISSING else self.picked

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sample) and bool(self.raw == other.raw)


class Subscriber(Resource):
    """Takes a topic's messages, finds the sender and the age of each, and follows the publishers.

    Messages wait in the middleware until `poll`, unless it is `prompt`. With `history`, the qos
    `auto` also asks latched publishers for what they sent earlier. A subclass says what becomes
    of the messages: `Readings` keeps the one that counts, and `Messages` passes each one on.
    """

    def __init__(
        self,
        ros: RosRuntime,
        kind: MessageKind,
        topic: str,
        qos: str,
        *,
        max_age: float,
        history: bool,
        prompt: bool,
    ) -> None:
        self.name = ros.transport.resolve(topic)
        self.opened_at = self.polled_at = self._surveyed_at = ros.steady.now()
        self.longest_gap = SURVEY
        """Seconds for which messages may wait. The shorter, the better their arrival is known."""
        self._ros, self._kind, self._topic, self._qos = ros, kind, topic, qos
        self._never_ages = max_age == math.inf
        self._senders = Senders(self.polled_at)
        self._inbox = Inbox(ros.transport, kind, topic, qos, history)
        self._inbox.on_message = self.poll if prompt else None
        self._heard_at = -math.inf
        self._clock_at_poll, self._resets = ros.clock.now(), ros.clock.resets
        self._survey()

    def _subscribe(self, publishers: Collection[PublisherInfo]) -> None:
        """Have the inbox suit these publishers."""
        raise NotImplementedError

    def _take(self) -> list[tuple[Received, RawSubscription, Terms]]:
        return self._inbox.take(with_repeats=True)

    def _is_new(
        self, sender: Sender, message: Received, source: RawSubscription, terms: Terms
    ) -> bool:
        """Tell a message that counts from a copy that another subscription has brought."""
        raise NotImplementedError

    def _on_message(self, sender: Sender, heard: Heard) -> None:
        raise NotImplementedError

    def _on_copy(self, sender: Sender, heard: Heard, is_first_live: bool) -> None:
        """A copy has come. It may show that its sender is latched, or that it was not history."""

    def _on_departure(self, sender: Sender) -> None:
        raise NotImplementedError

    def _on_time_reset(self) -> None:
        """Simulated time has jumped back."""

    def poll(self, quiet_until: float = 0.0) -> None:
        """Take what has arrived. Up to the steady time `quiet_until`, nothing had."""
        ros, previous = self._ros, self.polled_at
        self.polled_at, began = ros.steady.now(), ros.transport.wall_time()
        taken = self._take()
        clock_before, self._clock_at_poll = self._clock_at_poll, ros.clock.now()
        if self._resets != ros.clock.resets:
            self._resets = ros.clock.resets
            self._on_time_reset()
            taken = taken if self._never_ages else []
        if taken:
            now = self._heard_at = ros.steady.now()
            times = _Times(ros, previous, now, clock_before, self._clock_at_poll)
            earliest = max(previous, quiet_until)
            for message, subscription, terms in taken:
                # Fast DDS stamps a message when it arrives, but Cyclone DDS when it is taken.
                is_stamped = 0 < message.received_timestamp < began
                latest = times.from_wall(message.received_timestamp) if is_stamped else now
                stamp = times.from_wall(message.source_timestamp or began)
                timing = Timing(stamp, min(earliest, latest), latest)
                self._receive(message, subscription, terms, timing, times)
        elif self._never_ages and not self._inbox.matched():
            self._drop_departed(all_of_them=True)

    def _receive(
        self,
        message: Received,
        source: RawSubscription,
        terms: Terms,
        timing: Timing,
        times: _Times,
    ) -> None:
        sender = self._senders.by_id.get(message.publisher_id)
        if sender is None:
            self._look_at_publishers()
            self._has_news = True
            sender = self._senders.add(message.publisher_id, timing.earliest)
        clock, latched = sender.clock, terms.qos.latched
        is_doubtful = not clock.has_heard and sender.may_be_history(timing)
        is_live = not latched and not (is_doubtful and self._senders.may_be_latched(sender))
        is_first_live = is_live and not clock.has_heard
        if is_live:
            clock.learn(timing, present_since=sender.earliest_arrival)
        self._senders.note_message(sender, latched, timing.latest)
        heard = Heard(
            Sample(message.raw, source),
            sent_at=times.on_feed_clock(clock.sent_at(timing.stamp, timing.latest)),
            heard_at=times.on_feed_clock(timing.latest),
            latched=sender.latched,
            appeared_at=None if clock.has_heard else times.on_feed_clock(sender.latest_arrival),
        )
        if self._is_new(sender, message, source, terms):
            self._on_message(sender, heard)
        else:
            self._on_copy(sender, heard, is_first_live)

    def maintain(self, now: float) -> None:
        """Keep the times of arrival well known between reads, and follow the publishers."""
        is_quiet = now - self._heard_at > SURVEY or self._never_ages
        is_settled = not is_quiet and not self._inbox.spare
        count = self._ros.transport.count_publishers(self.name)
        is_due = now - self._surveyed_at >= (_SLOW_SURVEY if is_settled else SURVEY)
        has_news = self._has_news or count != len(self._senders.publishers)
        if is_due or has_news:
            self.poll()
            self._survey()
        elif now - self.polled_at >= self.longest_gap or self._senders.in_doubt:
            self.poll()
        self._senders.checked_at = now
        self._drop_departed()

    def _look_at_publishers(self) -> None:
        before = set(self._senders.publishers.values())
        known = {each.type for each in before}
        found = self._ros.transport.publishers(self._topic)
        self._senders.update(found, self._ros.steady.now())
        self._drop_departed()
        for name in {each.type for each in found} - known - {self._kind.name}:
            self._ros.log.warning(f"{self.name} has a publisher of another type: {name}")
        wanted = NAMED_QOS.get(self._qos)
        for each in set(found) - before:
            if wanted is not None and wanted.reliable and not each.qos.reliable:
                self._ros.log.warning(
                    f"{self.name} has a best-effort publisher, {each.node}, which the qos"
                    f" '{self._qos}' cannot hear over DDS"
                )

    def _survey(self) -> None:
        self._look_at_publishers()
        if self._senders.wants_history:
            self._senders.wants_history = False
            self._inbox.ask_again()
        self._subscribe(self._senders.publishers.values())
        self._surveyed_at, self._has_news = self._ros.steady.now(), False

    def _drop_departed(self, all_of_them: bool = False) -> None:
        for sender in self._senders.take_departed(self._ros.steady.now(), all_of_them):
            self._on_departure(sender)

    def close(self) -> None:
        self._inbox.close()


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
