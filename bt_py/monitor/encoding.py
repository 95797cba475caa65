"""Turns ticks into the `tick` and `causes` of records. docs/monitoring.md specifies those."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import compress, count
from operator import is_not

from bt_py.core.engine.node import Node
from bt_py.core.result import Failure
from bt_py.core.transitions import Transition
from bt_py.monitor.description import Description, last_uids_below
from bt_py.monitor.state import Record, to_json
from bt_py.monitor.summary import shorten


def _plain_cause(failure: Failure) -> tuple[int, str, bool]:
    return failure.node.uid, shorten(str(failure.reason), 1000), failure.no_data


def plain_tick(transitions: Iterable[Transition]) -> Record:
    """Return the part of a record that holds these transitions, with each cause only once."""
    causes: dict[Failure, int] = {}
    tick = [
        (node.uid, old._value_, new._value_)
        if failure is None
        else (node.uid, old._value_, new._value_, causes.setdefault(failure, len(causes)))
        for node, old, new, failure in transitions
    ]
    return {"tick": tick, "causes": list(map(_plain_cause, causes))} if causes else {"tick": tick}


class TickText:
    """The JSON of the latest tick. Ticks are mostly alike, so it is mended where they differ."""

    def __init__(self, tree: Description) -> None:
        self._order = {uid: (last, -uid) for uid, last in last_uids_below(tree).items()}
        """Sorts nodes as a tick does: from left to right, and children first."""
        self._held: list[Transition | None] = [None]
        """The transitions, and a None after them."""
        self._rows: list[bytes] = []
        """The JSON of each, with `%d` for the index of its cause."""
        self._causes: list[bytes | None] = []

    def update(self, tick: Sequence[Transition]) -> list[Node]:
        """Take the next tick, and return the nodes whose transitions may differ from before."""
        held = self._held
        changed: list[Node] = []
        for at in compress(count(), map(is_not, held, tick)):  # each sees the mending before it
            self._mend(at, tick[at], changed)
        end = len(tick)
        changed += [each.node for each in held[end:] if each is not None]
        del held[end:-1], self._rows[end:], self._causes[end:]
        return changed

    def json(self) -> bytes:
        """Return what `plain_tick` gives for the latest tick, as JSON."""
        rows, causes = b",".join(self._rows), list(filter(None, self._causes))
        if not causes:
            return b'{"tick":[%s]}' % rows
        indexes = dict(zip(dict.fromkeys(causes), count()))
        rows %= tuple(map(indexes.__getitem__, causes))
        return b'{"tick":[%s],"causes":[%s]}' % (rows, b",".join(indexes))

    def _mend(self, at: int, transition: Transition, changed: list[Node]) -> None:
        """Put a transition in its place, and drop those there that it has replaced or passed."""
        node, old, new, failure = transition
        while (held := self._held[at]) is not None and held is not transition:
            if self._order[held.node.uid] > self._order[node.uid]:
                break
            changed.append(held.node)
            del self._held[at], self._rows[at], self._causes[at]
        if held is not transition:
            changed.append(node)
            row = b"[%d,%d,%d" % (node.uid, old._value_, new._value_)
            self._held.insert(at, transition)
            self._rows.insert(at, row + (b"]" if failure is None else b",%d]"))
            self._causes.insert(at, None if failure is None else to_json(_plain_cause(failure)))
