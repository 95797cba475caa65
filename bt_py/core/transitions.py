"""The stream of status changes that viewers, recorders and tests listen to."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from bt_py.core.engine.chain import Chain
from bt_py.core.engine.node import Node
from bt_py.core.errors import Failure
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


_make: Callable[[tuple[Any, ...]], Transition] = partial(
    tuple.__new__, Transition
)  # no Python call
_UID, _FAILURE = attrgetter("uid"), attrgetter("failure")
_Groups = list[tuple[int, list[Transition]]]
"""Transitions in order, in groups that each have the uid of a node that they belong with."""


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
    groups: _Groups = []
    for record in trace:
        if len(record) == 3:
            groups.append((record[0].uid, _merge_run(groups, *record)))
        else:
            groups.append((record[0].uid, [_make(record)]))
    return tuple([each for _, group in groups for each in group])


def _merge_run(
    groups: _Groups, first: Node, stop: Node | None, ending: Status | None
) -> list[Transition]:
    """List the children that a chain dealt with in passing, each after its own descendants.

    Those from `first` up to `stop` let it go on. `stop` is included if it gave an `ending`.
    """
    chain = first.parent
    assert isinstance(chain, Chain)
    inner, merged = [], []
    while groups and first.uid <= groups[-1][0] <= chain._last_uid:
        inner.append(groups.pop())
    siblings = chain.children
    for index in range(bisect_left(siblings, first.uid, key=_UID), len(siblings)):
        node = siblings[index]
        status = ending if node is stop else chain.proceed_on
        if status is None:
            break
        while inner and inner[-1][0] <= node._last_uid:
            merged += inner.pop()[1]
        failure = None
        if status is FAILURE:  # a chain's is that of the last node below it to fail
            below = filter(None, map(_FAILURE, reversed(merged))) if node.children else iter(())
            failure = next(below, node._plain_failure)
        merged.append(_make((node, IDLE, status, failure)))
        if node is stop:
            break
    while inner:
        merged += inner.pop()[1]
    return merged
