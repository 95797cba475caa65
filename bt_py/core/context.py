"""What all the nodes of a tree share."""

from __future__ import annotations

from collections.abc import Callable
from threading import Thread
from typing import Any, Protocol

from bt_py.core.clock import Clock
from bt_py.core.data.values import Enums
from bt_py.core.errors import TreeError, with_traceback
from bt_py.core.result import Failure, Result
from bt_py.core.status import Status

_ERROR = 40


def _log(level: int, text: str) -> None:
    import logging

    logging.getLogger("bt_py").log(level, text)


def _log_error(error: TreeError) -> None:
    _log(_ERROR, with_traceback(error))


class Tracer(Protocol):
    """Collects what the nodes do in a tick."""

    transitions: list[Any]
    times: list[float]
    """When each node last answered, by its uid and on `time.monotonic`."""

    def add(self, node: Any, old: Status, result: Result) -> Any:
        """Note a node's answer, and return its transition. Staying RUNNING is none."""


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
        self.failure: Failure | None = None
        """The latest failure."""
        self.retries_left = 0
        """How often nodes may still try again within this tick."""
        self.trace: Tracer | None = None
        """Is there while somebody listens."""
        self.raised: list[tuple[Any, TreeError]] = []
        """This tick's errors, each with its node, while somebody listens."""
        self.probe: Callable[[Any], None] | None = None
        """Is given each node just before that node's own code runs."""

    def transitions_so_far(self) -> int:
        """Return how many transitions this tick has had, while somebody listens."""
        return 0 if self.trace is None else len(self.trace.transitions)

    def with_clock(self, clock: Clock) -> Context:
        """Return a context for a branch that keeps its own time. All else stays shared."""
        branch = Context(clock)
        branch.__dict__ = self.__dict__  # every attribute but the clock, which has a slot
        return branch
