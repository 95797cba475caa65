"""The limits of a search."""

from __future__ import annotations

import time
from collections.abc import Callable


class OutOfBudget(Exception):
    """A search has reached one of its limits, which the message names."""


class Budget:
    """How many ticks a search may make, and until when on the thread's CPU clock."""

    def __init__(self, ticks: float, deadline: float, pause: Callable[[], None]) -> None:
        self.ticks_left, self._deadline, self._pause = ticks, deadline, pause

    def spend(self) -> None:
        """Count one tick, or raise OutOfBudget."""
        self.ticks_left -= 1
        self._pause()
        if self.ticks_left < 0:
            raise OutOfBudget("ticks")
        if time.thread_time() > self._deadline:
            raise OutOfBudget("time")
