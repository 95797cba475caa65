"""Time, injected so that it can be simulated, frozen or stepped by hand."""

import time

IMPORTED_AT = time.time_ns()
"""The system's time when bt_py began to load. This is its first module."""
_ROUNDING = 1e-9


class Clock:
    """Seconds on the system's monotonic clock."""

    simulated = False
    """Whether it may run at another pace than the system's."""

    def now(self) -> float:
        """Return the time in seconds. It never goes back."""
        return time.monotonic()

    def passed(self, seconds: float, since: float) -> bool:
        """Tell whether at least `seconds` have gone by since an earlier `now()`."""
        return self.now() - since >= seconds - _ROUNDING


class ManualClock(Clock):
    """A clock that moves only when told to."""

    def __init__(self, start: float = 0.0) -> None:
        self._nanoseconds = round(start * 1e9)

    def now(self) -> float:
        return self._nanoseconds / 1e9

    def advance(self, seconds: float) -> None:
        """Move the clock forward."""
        if seconds < 0:
            raise ValueError(f"a clock cannot go back, but was advanced by {seconds} s")
        self._nanoseconds += round(seconds * 1e9)


class PausableClock(Clock):
    """Follows another clock, leaving out the time spent paused."""

    def __init__(self, source: Clock) -> None:
        self.source = source
        """The clock that goes on in a pause."""
        self._left_out = 0.0
        self._frozen: float | None = None

    def now(self) -> float:
        return self.source.now() - self._left_out if self._frozen is None else self._frozen

    @property
    def is_paused(self) -> bool:
        """Whether it stands still."""
        return self._frozen is not None

    def pause(self) -> None:
        """Stand still."""
        self._frozen = self.now()

    def resume(self) -> None:
        """Go on from where the clock stood."""
        if self._frozen is not None:
            self._left_out = self.source.now() - self._frozen
            self._frozen = None
