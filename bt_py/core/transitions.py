"""The stream of status changes that viewers, recorders and tests listen to."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from bt_py.core.errors import Failure
from bt_py.core.node import Node
from bt_py.core.status import IDLE, SUCCESS, Status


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
    """Collects the engine's raw trace and hands it to the listeners."""

    def __init__(self) -> None:
        self.listeners: list[Listener] = []
        self.trace: list[Any] = []
        self._previous: list[Any] = []
        self._transitions: tuple[Transition, ...] = ()

    def flush(self, time: float) -> None:
        """Tell the listeners what has happened since the last flush."""
        if self.trace != self._previous:
            self._previous = self.trace.copy()
            self._transitions = _expand(self.trace)
        self.trace.clear()
        for listener in self.listeners:
            listener(time, self._transitions)


def _expand(trace: list[Any]) -> tuple[Transition, ...]:
    transitions: list[Transition] = []
    for record in trace:
        if len(record) == 2:
            _insert_run(transitions, *record)
        else:
            transitions.append(Transition._make(record))
    return tuple(transitions)


def _insert_run(transitions: list[Transition], first: Node, stop: Node | None) -> None:
    """Add the siblings that a sequence passed straight over, each after its own descendants."""
    parent = first.parent
    assert parent is not None
    start = len(transitions)
    while start and first.uid <= transitions[start - 1].node.uid <= parent._last_uid:
        start -= 1
    inner = transitions[start:][::-1]
    del transitions[start:]
    siblings = parent.children
    for index in range(bisect_left(siblings, first.uid, key=attrgetter("uid")), len(siblings)):
        node = siblings[index]
        if node is stop:
            break
        while inner and inner[-1].node.uid <= node._last_uid:
            transitions.append(inner.pop())
        transitions.append(Transition(node, IDLE, SUCCESS, None))
    transitions.extend(reversed(inner))
