"""Which of a topic's messages counts, how old it is, and who contradicts it.

This is a state machine with no ROS and no clock in it. All times are on the feed's clock.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_SAME_START = 1.0
"""Seconds within which two publishers' latched messages count as having come together."""


class Heard(NamedTuple):
    """One message."""

    sample: Any
    sent_at: float
    heard_at: float
    header_stamp: int = 0
    """0 if it has none."""
    latched: bool = False
    """Whether its publisher keeps it for later subscribers."""
    appeared_at: float | None = None
    """For a message that was kept so: a time at which its publisher was not there yet."""


class Rival(NamedTuple):
    """Another publisher's latest message, and until when that has a say."""

    sample: Any
    until: float


class FeedSample(NamedTuple):
    """What a feed shows. Its age counts from `sent_at`."""

    sample: Any
    sent_at: float
    delay: float
    """The seconds that it took to get here."""
    frozen: bool
    """Whether newer messages have come, whose header.stamp had not advanced."""
    rivals: tuple[Rival, ...]


@dataclass(eq=False)
class _Voice:
    """What one publisher has said."""

    last: Heard
    first_heard_at: float
    renewal: Heard
    """The last message that was a new measurement."""
    has_left: bool = False
    stamps: deque[int] = field(default_factory=lambda: deque(maxlen=8))


class Freshness:
    """Follows one topic. `is_truth` says that its value is just true or false."""

    def __init__(self, max_age: float, is_truth: bool = False) -> None:
        self._max_age, self._is_truth = max_age, is_truth
        self._voices: dict[Hashable, _Voice] = {}
        self._current: _Voice | None = None

    def hear(self, sender: Hashable, message: Heard) -> None:
        """A message has come."""
        voice = self._voices.get(sender)
        if voice is None:
            self._forget_the_past(message.heard_at)
            voice = self._voices[sender] = _Voice(message, message.heard_at, message)
        voice.last, stamp, stamps = message, message.header_stamp, voice.stamps
        if not stamp or not stamps or (stamp > stamps[-1] and stamp not in stamps):
            voice.renewal = message
        if stamp and stamp not in stamps:
            stamps.append(stamp)
        if self._current is None or self._replaces(voice, self._current):
            self._current = voice

    def set_latched(self, sender: Hashable, latched: bool) -> bool:
        """A sender has turned out to keep its last message, or not to. Tell if that is news."""
        voice = self._voices.get(sender)
        if voice is None or voice.last.latched == latched:
            return False
        voice.last = voice.last._replace(latched=latched)
        return True

    def leave(self, sender: Hashable) -> None:
        """A sender has left. Without an age limit, its value goes with it."""
        voice = self._voices.get(sender)
        if voice is None:
            return
        voice.has_left = True
        if self._max_age == math.inf:
            del self._voices[sender]
            if voice is self._current:
                others = self._voices.values()
                heirs = [v for v in others if self._is_truth or v.last.sample == voice.last.sample]
                self._current = max(heirs, key=lambda heir: heir.last.heard_at, default=None)

    def turn_back_time(self) -> None:
        """The clock has jumped back, which makes all that has an age limit void."""
        if self._max_age < math.inf:
            self._current = None
            for sender, voice in list(self._voices.items()):
                voice.stamps.clear()
                if not voice.last.latched or voice.has_left:
                    del self._voices[sender]

    def reading(self) -> FeedSample | None:
        """Return what counts now, if anything does."""
        current = self._current
        if current is None:
            return None
        rivals = tuple(
            Rival(voice.last.sample, self._has_a_say_until(voice))
            for voice in self._voices.values()
            if voice is not current and not _has_succeeded(current, voice)
        )
        last, renewal = current.last, current.renewal
        delay = renewal.heard_at - renewal.sent_at
        return FeedSample(
            last.sample, renewal.sent_at, delay, last.sample is not renewal.sample, rivals
        )

    def _replaces(self, new: _Voice, old: _Voice) -> bool:
        message, other = new.last, old.last
        is_stale = message.heard_at - new.renewal.sent_at > self._max_age
        if (is_stale or new.renewal is not message) and new.renewal.sent_at < old.renewal.sent_at:
            return False
        if message.appeared_at is None or message.heard_at - old.renewal.sent_at > self._max_age:
            return True
        if other.appeared_at is None:  # history is news only if its publisher is
            return message.appeared_at > other.heard_at
        return (
            message.appeared_at > other.heard_at + _SAME_START or message.sent_at >= other.sent_at
        )

    def _has_a_say_until(self, voice: _Voice) -> float:
        # From the arrival and not the sending: even a message of doubtful age can say "stop".
        holds = voice.last.latched and not voice.has_left
        return math.inf if holds else voice.last.heard_at + self._max_age

    def _forget_the_past(self, now: float) -> None:
        for sender, voice in list(self._voices.items()):
            if voice.has_left and self._has_a_say_until(voice) < now:
                del self._voices[sender]


def _has_succeeded(new: _Voice, old: _Voice) -> bool:
    """Tell whether one publisher has taken the place of another, as after a restart."""
    return old.has_left and old.last.heard_at <= new.first_heard_at
