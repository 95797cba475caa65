"""What all the nodes of a tree share."""

from __future__ import annotations

from collections.abc import Callable
from threading import Thread
from typing import Any

from bt_py.core.clock import Clock
from bt_py.core.data.values import Enums
from bt_py.core.engine.no_data import Gaps
from bt_py.core.errors import TreeError, with_traceback
from bt_py.core.record import TickRecord

_ERROR = 40


def _log(level: int, text: str) -> None:
    import logging

    logging.getLogger("bt_py").log(level, text)


def _log_error(error: TreeError) -> None:
    _log(_ERROR, with_traceback(error))


class Context:
    """What the nodes of one tree share, and their link to the program that runs it."""

    __slots__ = ("__dict__", "clock")

    def __init__(
        self, clock: Clock | None = None, enums: Enums | None = None, host: Any = None
    ) -> None:
        self.clock = clock or Clock()
        self.enums: Enums = enums or {}
        self.host = host
        """Whatever the program offers to nodes."""
        self.wake: Callable[[], None] = lambda: None
        """Asks for a tick without waiting for the period. Any thread may call it."""
        self.report: Callable[[TreeError], None] = _log_error
        """Logs an error that cannot be raised: a halted thread's, or the second in one halt."""
        self.log: Callable[[int, str], None] = getattr(host, "log_line", _log)
        """Adds a line to the run's story, at a level of `logging`. Any thread may call it."""
        self.threads: dict[str, Thread] = {}
        """ThreadedActions' latest threads, by node path. A rebuilt tree shares the old one's."""
        self.retries_left = 0
        """How often nodes may still try again within this tick."""
        self.gaps = Gaps()
        """What follows from the failures for lack of data."""
        self.record = TickRecord()
        """What the nodes have done since the last report to the observers."""

    def with_clock(self, clock: Clock) -> Context:
        """Return a context for a branch that keeps its own time. All else stays shared."""
        branch = Context(clock)
        branch.__dict__ = self.__dict__  # every attribute but the clock, which has a slot
        return branch
