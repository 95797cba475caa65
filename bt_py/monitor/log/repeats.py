"""Keeps a line that comes again and again from filling the log."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass

WriteLine = Callable[[int, str], None]
"""Takes a level of Python's `logging`, and a line."""
_NUMBER = re.compile(r"-?\d[\d.e+-]*")
WINDOW = 20.0
BURST = 5
"""How often a line is written within one window. After that it is only counted."""


def without_numbers(text: str) -> str:
    """Return what two texts share if they differ only in their numbers."""
    return _NUMBER.sub("", text)


@dataclass
class _Repeats:
    since: float
    allowed: int = BURST
    left_out: int = 0
    last: tuple[int, str] = (0, "")


class RepeatLimiter:
    """Passes lines on. One that keeps coming is summed up once in each window."""

    def __init__(self, write: WriteLine, now: Callable[[], float]) -> None:
        self._write, self._now = write, now
        self._lines: dict[Hashable, _Repeats] = {}
        """Ordered by the start of their windows."""

    def write(self, level: int, text: str, key: Hashable = None) -> None:
        """Write or count a line. Lines with the same `key` are repeats, even if they differ."""
        self.end_windows()
        repeats = self._lines.setdefault(key or text, _Repeats(self._now()))
        if repeats.allowed:
            repeats.allowed -= 1
            self._write(level, text)
        else:
            repeats.left_out += 1
            repeats.last = level, text

    def end_windows(self) -> None:
        """Sum up the lines whose window has passed. Call it now and then."""
        now = self._now()
        while self._lines:
            key, repeats = next(iter(self._lines.items()))
            if now - repeats.since < WINDOW:
                return
            del self._lines[key]
            if repeats.left_out:
                self._sum_up(repeats)
                self._lines[key] = _Repeats(now, allowed=0)

    def flush(self) -> None:
        """Sum up every line now, and start afresh."""
        lines, self._lines = self._lines, {}
        for repeats in lines.values():
            if repeats.left_out:
                self._sum_up(repeats)

    def _sum_up(self, repeats: _Repeats) -> None:
        (level, text), count = repeats.last, repeats.left_out
        self._write(level, f"{text} [{count} more time{'s' if count > 1 else ''}]")
