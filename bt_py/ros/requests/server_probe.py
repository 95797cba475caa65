"""Tells two servers of one name from a killed server and its successor.

Discovery lists both in either case, since a killed server stays on the graph for 10 to 20 s.
But only a server that lives answers a question.
"""

from __future__ import annotations

from collections.abc import Callable

from bt_py.core.clock import Clock

SECOND_REPLY = 0.2
"""Seconds after one server's reply within which another server's is expected."""
_REPEAT = 0.5


class LiveServerCounter:
    """Counts an action's living servers. `ask` sends the question, and `answered` hears replies."""

    def __init__(self, ask: Callable[[], None], steady: Clock) -> None:
        self._ask, self._steady = ask, steady
        self._listed: frozenset[bytes] = frozenset()
        self._living: int | None = None
        self._asked_at = 0.0
        self._answered_at: float | None = None
        self._replies = 0

    def living(self, listed: frozenset[bytes]) -> int | None:
        """Return how many of the listed servers live, or None while that is being found out."""
        if len(listed) < 2:
            return len(listed)
        if self._answered_at is not None and self._steady.passed(SECOND_REPLY, self._answered_at):
            self._living = self._replies
        is_outdated = self._living != 1 and self._steady.passed(4 * _REPEAT, self._asked_at)
        if listed != self._listed or is_outdated:
            self._listed, self._living = listed, None
            self._call()
        elif self._steady.passed(_REPEAT, self._answered_at or self._asked_at):
            self._call()
        return self._living

    def answered(self, nth: int) -> None:
        """Hear the nth reply to one question."""
        self._replies = max(self._replies, nth)
        if self._answered_at is None:
            self._answered_at = self._steady.now()
        if nth > 1:
            self._living = nth

    def _call(self) -> None:
        self._asked_at, self._answered_at, self._replies = self._steady.now(), None, 0
        self._ask()
