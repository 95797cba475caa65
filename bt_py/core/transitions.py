"""The stream of status changes that viewers, recorders and tests listen to."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from bt_py.core.chain import Chain
from bt_py.core.errors import Failure
from bt_py.core.node import Node
from bt_py.core.status import FAILURE, IDLE, Status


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
        if len(record) == 3:
            _insert_run(transitions, *record)
        else:
            transitions.append(Transition._make(record))
    return tuple(transitions)


def _insert_run(
    transitions: list[Transition], first: Node, stop: Node | None, ending: Status | None
) -> None:
    """Add the children that a chain dealt with in passing, each after its own descendants.

    Those from `first` up to `stop` let it go on. `stop` is included if it gave an `ending`.
    """
    chain = first.parent
    assert isinstance(chain, Chain)
    start = len(transitions)
    while start and first.uid <= transitions[start - 1].node.uid <= chain._last_uid:
        start -= 1
    inner = transitions[start:][::-1]
    del transitions[start:]
    siblings = chain.children
    for index in range(bisect_left(siblings, first.uid, key=attrgetter("uid")), len(siblings)):
        node = siblings[index]
        status = ending if node is stop else chain.proceed_on
        if status is None:
            break
        failure = node._plain_failure
        while inner and inner[-1].node.uid <= node._last_uid:
            transitions.append(inner.pop())
            failure = transitions[-1].failure or failure
        transitions.append(Transition(node, IDLE, status, failure if status is FAILURE else None))
        if node is stop:
            break
    transitions.extend(reversed(inner))
