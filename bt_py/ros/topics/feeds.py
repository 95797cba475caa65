"""Topics as blackboard entries. A message is taken when it is needed, and decoded when read."""

from __future__ import annotations

from collections import deque
from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.feed import DISPUTED, Feed
from bt_py.core.data.lazy import decoded, follow
from bt_py.core.errors import NoData
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.pool import Resource, ResourcePool
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.freshness import FeedSample
from bt_py.ros.topics.readings import QUEUE, Readings
from bt_py.ros.topics.selection import MessagePart
from bt_py.ros.topics.subscriber import SURVEY, Sample
from bt_py.script.tokens import quote

_REREAD = 0.0005


class RosFeed(Feed, Resource):
    """A Feed that ROS fills, and that all trees share."""

    truth_path: tuple[str, ...] | None = None
    """If a boolean is all that its value says, the fields that lead to that."""
    is_reported = True
    """Whether the log and the diagnostics speak of it."""

    def __init__(self, ros: RosRuntime, key: str, settings: FeedSettings) -> None:
        self.part, self._ros = MessagePart(ros.transport, settings), ros
        self.name, self.opened_at = ros.transport.resolve(settings.topic), ros.steady.now()
        if_stale = self.part.if_stale
        super().__init__(key, self.name, settings.max_age, ros.clock, if_stale, settings.fall_back)

    def awaited(self) -> str:
        return f"data on {self.name}"

    def trouble(self) -> str:
        """Say why it has no data, if it has none. That does not count as reading it."""
        try:
            self.require_fresh()
            if self.truth_path is not None:
                self.sample()  # raises if its publishers disagree
        except NoData as error:
            return str(error)
        return ""


def reported_feeds(pool: ResourcePool) -> list[RosFeed]:
    """Return the feeds that the log and the diagnostics speak of."""
    return [feed for feed in pool.of_type(RosFeed) if feed.is_reported]


class TopicFeed(RosFeed):
    """A Feed that holds a topic's newest message."""

    needs_each_message = False

    def __init__(self, ros: RosRuntime, key: str, settings: FeedSettings) -> None:
        super().__init__(ros, key, settings)
        self.wake = settings.wake
        self.changes: deque[FeedSample | None] = deque(maxlen=QUEUE)
        """A `wake` feed's new values that the tree has yet to see."""
        self._shown: FeedSample | None = None
        self._looked_at = 0.0
        """When its age was last worked out. A dispute is judged as of then, too."""
        self._has_been_fresh = False
        self.truth_path = self.part.kind.truth_path
        self._readings = Readings(
            ros, settings, self.part, self._on_reading, self.needs_each_message
        )

    def ready(self) -> bool:
        """Tell whether a first message has come, and in time."""
        self.age()
        return self._has_been_fresh

    def _age_now(self) -> float | None:
        return self._ros.call_on_loop(self._refresh)

    def _refresh(self) -> float | None:
        if self._ros.steady.now() - self._readings.polled_at > _REREAD:
            self._readings.poll()
        self._looked_at = self.clock.now()
        return super()._age_now()

    def sample(self) -> Any:
        value = self._value_of(self._sample)
        if self.truth_path is not None and self._disputed(
            self._shown, self.truth_path, self._looked_at
        ):
            raise NoData(f"no data on {self.topic}: {DISPUTED}")
        return value

    def why_missing(self) -> str:
        if self._shown is not None and self._shown.frozen:
            return "its messages keep coming, but their header.stamp does not advance"
        if self._shown is not None and self._shown.delay > self.max_age:
            return f"it was sent {self._shown.delay:.1f} s before it arrived"
        if self.part.script:
            return self.part.trouble or f"it selects {quote(self.part.script)}"
        return ""

    def is_disputed(self, fields: tuple[str, ...]) -> bool:
        # A plain truth value has been through `sample`, and `if_stale` may stand in for it.
        return self.truth_path is None and self._disputed(self._shown, fields, self._looked_at)

    def _disputed(self, reading: FeedSample | None, fields: tuple[str, ...], now: float) -> bool:
        if reading is None or not reading.rivals:
            return False
        rivals = [rival.sample for rival in reading.rivals if now <= rival.until]
        try:
            samples = (reading.sample, *rivals)
            values = [decoded(follow(self._value_of(each), fields)) for each in samples]
        except (NoData, LookupError, ValueError):
            return bool(rivals)
        return any(each != values[0] for each in values[1:])

    def _value_of(self, sample: Sample) -> Any:
        try:
            return self.part.path.peek(sample.subject())
        except ValueError as error:
            raise NoData(f"no data on {self.topic}: {error}") from None

    def _on_reading(self, reading: FeedSample | None) -> None:
        if reading is not None and self.clock.now() - reading.sent_at <= self.max_age:
            self._has_been_fresh = True
        if not self.wake or (not self.changes and self._is_repeat(reading, self._shown)):
            self._show(reading)
        elif self.changes and self._is_repeat(reading, self.changes[-1]):
            self.changes[-1] = reading
        else:
            self.changes.append(reading)
            self._ros.wake()

    def _is_repeat(self, new: FeedSample | None, old: FeedSample | None) -> bool:
        """Tell whether a tree would make of one reading what it has made of the one before."""
        if new is None or old is None:
            return new is old
        now = self.clock.now()
        if (now - new.sent_at > self.max_age) != (now - old.sent_at > self.max_age):
            return False
        try:
            if self._disputed(new, (), now) != self._disputed(old, (), now):
                return False
            is_whole = not (self.part.path.steps or self.part.script)
            if new.sample == old.sample or is_whole:
                return bool(new.sample == old.sample)
            return bool(decoded(self._value_of(new.sample)) == decoded(self._value_of(old.sample)))
        except (NoData, ValueError):  # numpy will not say whether two arrays are equal
            return False

    def _show(self, reading: FeedSample | None) -> None:
        self._shown = reading
        if reading is None:
            self._sample = MISSING
            return
        repeats = reading.frozen and reading.sample == self._sample
        self.version += reading.sample is not self._sample and not repeats
        self._sample, self._arrival = reading.sample, reading.sent_at

    def advance(self, to_newest: bool) -> None:
        """Show the next new value, or the last."""
        if self.changes:
            self._show(self.changes[-1] if to_newest else self.changes.popleft())
        if to_newest:
            self.changes.clear()

    def maintain(self, now: float) -> None:
        if self.times_read:
            self._readings.longest_gap = min(self.max_age / 4, SURVEY)
        self._readings.maintain(now)

    def close(self) -> None:
        self._readings.close()
