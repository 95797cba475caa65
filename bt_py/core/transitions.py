"""The stream of status changes that viewers, recorders and tests listen to."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from bt_py.core.engine.node import Node
from bt_py.core.result import Failure, Result
from bt_py.core.status import FAILURE, Status


class Transition(NamedTuple):
    """A node started (`new` is RUNNING), gave a result, or was halted (`new` is IDLE).

    A node is idle again after a result without a further transition.
    """

    node: Node
    old: Status
    new: Status
    failure: Failure | None


Listener = Callable[[float, tuple[Transition, ...]], None]
"""Called after each tick or halt with the tree's time and the transitions, children first.

A tick that went just as the one before passes the very same tuple, so `is` can spot a repeat.
"""


class Stream:
    """Collects what the nodes trace: each node with its old status and its result."""

    def __init__(self) -> None:
        self.trace: list[tuple[Node, Status, Result]] = []
        self._previous: list[tuple[Node, Status, Result]] = []
        self._transitions: tuple[Transition, ...] = ()

    def take(self) -> tuple[Transition, ...]:
        """Return what has happened since the last call."""
        if self.trace != self._previous:
            self._previous = self.trace.copy()
            self._transitions = tuple(
                Transition(node, old, FAILURE, result)
                if isinstance(result, Failure)
                else Transition(node, old, result, None)
                for node, old, result in self.trace
            )
        self.trace.clear()
        return self._transitions
