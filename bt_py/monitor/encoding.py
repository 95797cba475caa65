"""Turns a tick's transitions into the `tick`, `causes` and `dropped` of a record."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import itemgetter

from bt_py.core.engine.node import Node
from bt_py.core.record import Transition
from bt_py.core.result import Failure
from bt_py.monitor.state import Record
from bt_py.monitor.summary import shorten

_SHORT_TICK = 20
"""A tick with no more transitions than this is written whole, which is easier to read."""


class TickEncoder:
    """Of a long tick it gives only what differs from the tick before."""

    def __init__(self) -> None:
        self._last: dict[Node, Transition] = {}

    def encode(self, tick: Sequence[Transition]) -> Record:
        """Return the fields for the next tick."""
        before, self._last = self._last, dict(zip(map(itemgetter(0), tick), tick, strict=True))
        if len(self._last) < len(tick):  # a node has answered twice
            self._last = {}
        if len(tick) <= _SHORT_TICK or not (before and self._last):
            return _fields(tick)
        # The last is always there, so that a run's outcome can be read from the end of its file.
        changed = [each for each in tick[:-1] if before.get(each[0]) != each]
        dropped = sorted(node.uid for node in before.keys() - self._last.keys())
        return _fields([*changed, tick[-1]]) | {"dropped": dropped}


def _fields(transitions: Iterable[Transition]) -> Record:
    causes: dict[Failure, int] = {}
    tick = [
        (node.uid, old._value_, new._value_)
        if failure is None
        else (node.uid, old._value_, new._value_, causes.setdefault(failure, len(causes)))
        for node, old, new, failure in transitions
    ]
    plain = [[each.node.uid, shorten(str(each.reason), 1000), each.no_data] for each in causes]
    return {"tick": tick, "causes": plain} if plain else {"tick": tick}
