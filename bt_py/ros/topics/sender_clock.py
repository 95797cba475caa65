"""Tells how old a message is from its sender's timestamp, although that clock may be wrong.

The *lag* of a message is our time at its arrival minus its timestamp. That is the offset between
the two clocks plus the time in transit. So the usual lag is the offset, and any more is delay.
"""

from __future__ import annotations

from typing import NamedTuple

_JITTER = 0.05
_ON_TIME = 0.15
"""Seconds of delay up to which a message shows that the offset is right."""
_STEADY = 0.5
"""Seconds for which a lag must stay the same to count as an offset. A backlog's lag shrinks."""
_DISCOVERY = 0.5
"""Seconds for which a publisher may have been sending to us before we knew of it."""
_DRIFT, _LONGEST_DRIFT = 0.001, 60.0


class Timing(NamedTuple):
    """When a message was sent and when it came, in seconds."""

    stamp: float
    """By the sender's clock."""
    earliest: float
    """It arrived between this time and `latest`."""
    latest: float


class SenderClock:
    """One publisher's clock. While its offset is in doubt, messages count as older, not newer."""

    def __init__(self) -> None:
        self.offset = 0.0
        self._settled = False
        """Whether a message has come on time. After that, a greater lag is always a delay."""
        self._last: Timing | None = None
        self._trial: Timing | None = None
        """The first of a series of late messages that all have the same lag."""

    @property
    def has_heard(self) -> bool:
        """Whether any message has come that was not latched history."""
        return self._last is not None

    def sent_at(self, stamp: float, now: float) -> float:
        """Return the time of a sending on our clock."""
        if self._last is None:  # latched history, so there is nothing to tell offset from age
            return now - abs(now - stamp)
        return min(stamp + self.offset, now)

    def cannot_explain(self, message: Timing, present_since: float) -> bool:
        """Tell whether, by the known offset, it was sent after it came or before we listened."""
        too_early = message.stamp + self.offset < present_since - _DISCOVERY
        return too_early or _lags(message)[1] < self.offset - _JITTER

    def learn(self, message: Timing, present_since: float) -> None:
        """Take note of a message that was sent while we listened, so after `present_since`."""
        last, self._last = self._last or message, message
        least, most = _lags(message)
        if message.stamp < last.stamp - _JITTER:  # the clock has been set back
            self._settled = False
        if self.cannot_explain(message, present_since):
            self.offset, self._settled, self._trial = least, False, None
        elif least <= self.offset + _JITTER:
            self.offset, self._trial = min(self.offset, most), None
            self._settled |= most <= self.offset + _ON_TIME
        elif self._settled:
            self.offset += _DRIFT * min(max(message.latest - last.latest, 0.0), _LONGEST_DRIFT)
        else:
            self._try_offset(message)

    def _try_offset(self, message: Timing) -> None:
        least, most = _lags(message)
        trial = self._trial or message
        trial_least, trial_most = _lags(trial)
        if least > trial_most + _JITTER or most < trial_least - _JITTER:
            self._trial = message
        elif message.earliest - trial.latest >= _STEADY:
            self.offset, self._trial = min(least, trial_least), None
        else:
            self._trial = trial


def _lags(message: Timing) -> tuple[float, float]:
    """Return the least and the most that a message's lag can be."""
    return message.earliest - message.stamp, message.latest - message.stamp
