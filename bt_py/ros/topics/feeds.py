"""Topics as blackboard entries. A message is taken when it is needed, and decoded when read."""

from __future__ import annotations

import math
from collections import deque
from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.feed import Feed
from bt_py.core.errors import NoData
from bt_py.ros.config.settings import FeedSettings
from bt_py.ros.messages import FieldPath
from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.inbox import Inbox
from bt_py.ros.transport.interface import Raw, RawSubscription

WAKE_QUEUE = 100
"""How many messages of a `wake` feed can wait for the tree."""
_REREAD = 0.0005
_SURVEY = 1.0


class _Sample:
    """A message that is decoded on first use."""

    __slots__ = ("_feed", "_source", "_value", "arrival", "raw")

    def __init__(self, feed: TopicFeed, raw: Raw, arrival: float, source: RawSubscription) -> None:
        self._feed, self.raw, self.arrival, self._source = feed, raw, arrival, source
        self._value = MISSING

    def value(self) -> Any:
        if self._value is MISSING:
            feed = self._feed
            try:
                self._value = feed.path.get(self._source.decode(self.raw))
            except ValueError as error:
                raise NoData(f"no data on {feed.topic}: {error}") from None
        return self._value

    def repeats(self, other: _Sample) -> bool:
        if self.raw == other.raw or not self._feed.path.steps:
            return bool(self.raw == other.raw)
        try:
            return bool(self.value() == other.value())
        except (NoData, ValueError):  # numpy will not say whether two arrays are equal
            return False


class TopicFeed(Feed, Resource):
    """A Feed filled by a subscription."""

    def __init__(self, ros: RosRuntime, key: str, settings: FeedSettings) -> None:
        self.message_type = ros.transport.message_type(settings.type)
        self.path = FieldPath(self.message_type, settings.field)
        if_stale = settings.if_stale
        if if_stale is not MISSING:
            try:
                if_stale = self.path.convert(if_stale, {})
            except ValueError as error:
                raise ValueError(f"if_stale: {error}") from None
        self.wake = settings.wake
        self.changes: deque[_Sample] = deque(maxlen=WAKE_QUEUE)
        """A `wake` feed's new values that the tree has yet to see."""
        self._ros = ros
        depth = WAKE_QUEUE if self.wake else 1
        alert = self.wake or settings.max_age == math.inf
        self._inbox = Inbox(
            ros.transport, self.message_type, settings.topic, settings.qos, depth, alert
        )
        super().__init__(key, self._inbox.topic, settings.max_age, ros.clock, if_stale)
        self.name = self.topic
        self.opened_at = self._surveyed_at = ros.steady.now()
        self._polled_at = ros.clock.now()
        self._resets = ros.clock.resets
        self._senders: set[bytes] | None = None
        """The publishers that may have sent the sample; None until the next survey."""
        self._doubted_at = 0.0
        self._unsettled = True
        self._count = len(self._inbox.publishers)
        self._watch(True)

    def ready(self) -> bool:
        """Tell whether a first message has come."""
        return self.age() is not None

    def age(self) -> float | None:
        if self._ros.steady.now() - self._inbox.emptied_at > _REREAD:
            self.poll()
        return super().age()

    def sample(self) -> Any:
        return self._sample.value()

    def poll(self, quiet_until: float = 0.0) -> None:
        """Take what has arrived."""
        since = self._inbox.emptied_at
        messages = self._inbox.take(quiet_until)
        before, now = self._polled_at, self.clock.now()
        self._polled_at, pace = now, 1.0
        if self._resets != self._ros.clock.resets:
            self._resets = self._ros.clock.resets
            if self.max_age < math.inf:  # it all comes from a time that has been undone
                messages = []
                self._withdraw()
        if messages and self.clock.simulated:
            pace = (now - before) / (self._ros.steady.now() - since)
        for raw, age, source in messages:
            self._receive(_Sample(self, raw, now - age * pace, source))
        if self.max_age == math.inf and not messages and not self._inbox.matched():
            self._withdraw()
            self._inbox.forget()  # should a publisher come back, its latched value counts again

    def _receive(self, sample: _Sample) -> None:
        self._senders = self._inbox.awaited = None
        if not self.wake:
            self._show(sample)
        elif self.changes and sample.repeats(self.changes[-1]):
            self.changes[-1] = sample
        elif not self.changes and self._is_current(sample.arrival) and sample.repeats(self._sample):
            self._show(sample)
        else:
            self.changes.append(sample)
            self._ros.wake()

    def _is_current(self, at: float) -> bool:
        return self._sample is not MISSING and at - self._arrival <= self.max_age

    def _show(self, sample: _Sample) -> None:
        self.push(sample, self.clock.now() - sample.arrival)

    def _withdraw(self) -> None:
        if self._sample is not MISSING and (self.max_age < math.inf or not self.changes):
            self.changes.clear()
            self.push(MISSING)

    def advance(self, to_newest: bool) -> None:
        """Show the next new value, or the last."""
        if self.changes:
            self._show(self.changes[-1] if to_newest else self.changes.popleft())
        if to_newest:
            self.changes.clear()

    def maintain(self, now: float) -> None:
        """Keep the time of arrival well known between reads, and follow the publishers."""
        inbox = self._inbox
        if now - inbox.emptied_at >= min(self.max_age / 4, _SURVEY):
            self.poll()
        if inbox.awaited is not None and now - self._doubted_at >= _SURVEY:
            self.poll()
            if inbox.awaited is not None:
                inbox.awaited = None
                self._withdraw()
        age = super().age()
        quiet = age is None or age > _SURVEY or self.max_age == math.inf
        count = self._ros.transport.count_publishers(self.topic)
        interval = _SURVEY if quiet or self._unsettled else 10 * _SURVEY
        if count != self._count or now - self._surveyed_at >= interval:
            self._count = count
            self._survey(now)

    def _survey(self, now: float) -> None:
        inbox = self._inbox
        known, kinds, others = inbox.publishers, set(inbox.subscriptions), inbox.other_types
        self._watch(False)
        inbox.survey()
        self.poll()
        inbox.close(inbox.spare)
        if self.max_age == math.inf:
            self._check_senders(known, now)
        self._watch(True)
        self._surveyed_at, self._unsettled = now, kinds != inbox.subscriptions.keys()
        for name in inbox.other_types - others:
            self._ros.log.warning(f"{self.topic} has a publisher of another type: {name}")

    def _check_senders(self, known: set[bytes], now: float) -> None:
        """Keep a value with no age limit only while its publisher exists.

        A message does not say who sent it. So when a publisher leaves, the value is kept only if
        one of the others turns out to have it latched.
        """
        inbox, held = self._inbox, self._sample is not MISSING
        senders = known | inbox.publishers if self._senders is None else self._senders
        self._senders = senders & inbox.publishers
        if held and not self._senders:
            self._withdraw()
            inbox.forget()
        elif held and self._senders != senders:
            self._doubted_at = now
            inbox.ask_again((self.changes[-1] if self.changes else self._sample).raw)
            inbox.survey()
        if self._sample is MISSING and not self.changes and inbox.publishers - known:
            inbox.ask_again()  # one that was cut off for a while may think that we still have it
            inbox.survey()

    def _watch(self, on: bool) -> None:
        for subscription in self._inbox.subscriptions.values() if self.wake else ():
            subscription.on_message(self.poll if on else None)

    def close(self) -> None:
        """End the subscriptions."""
        self._inbox.close()
