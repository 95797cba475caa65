"""The stream of status changes that viewers, recorders and tests listen to."""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from bt_py.core.engine.node import Node
from bt_py.core.result import Failure, Result, status_of
from bt_py.core.status import RUNNING, Status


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


Traced = tuple[Node, Status, Result]
"""A node with its old status and its result."""


class _Known(dict[Traced, Transition]):
    """Makes each transition only once, since most of a tick is as in earlier ones."""

    def __missing__(self, traced: Traced) -> Transition:
        node, old, result = traced
        failure = result if isinstance(result, Failure) else None
        made = self[traced] = Transition(node, old, status_of(result), failure)
        return made


class Stream:
    """The Tracer of a tree with so many nodes."""

    __slots__ = ("_known", "_previous", "_taken", "times", "transitions")

    def __init__(self, size: int) -> None:
        self.transitions: list[Transition] = []
        self.times = [0.0] * (size + 1)
        self._previous: list[Transition] = []
        self._taken: tuple[Transition, ...] = ()
        self._known = _Known()

    def add(self, node: Node, old: Status, result: Result) -> Transition | None:
        """Note a node's answer, and return its transition. Staying RUNNING is none."""
        self.times[node.uid] = monotonic()
        if old is RUNNING and result is RUNNING:
            return None
        transition = self._known[node, old, result]
        self.transitions.append(transition)
        return transition

    def take(self) -> tuple[Transition, ...]:
        """Return what has happened since the last call."""
        transitions, self.transitions = self.transitions, []
        if transitions != self._previous:
            if len(self._known) > 1000 + 4 * len(transitions):  # reasons can be new each time
                self._known.clear()
            self._previous, self._taken = transitions, tuple(transitions)
        return self._taken
