"""Turns ticks into the `tick` and `causes` of records. docs/monitoring.md specifies those."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, count
from operator import is_not

from bt_py.core.engine.node import Node
from bt_py.core.result import Failure
from bt_py.core.transitions import Transition
from bt_py.monitor.description import Description, last_uids_below
from bt_py.monitor.state import Record, to_json
from bt_py.monitor.summary import shorten

_MOST_MENDS = 500
"""After so many, the rest of a tick is made anew, because each one moves all that follows it."""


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


def whole_tick(transitions: Iterable[Transition]) -> tuple[Record, bytes]:
    """Return that, and its JSON."""
    fields = plain_tick(transitions)
    return fields, to_json(fields)


class TickText:
    """The JSON of the latest tick. Ticks are mostly alike, so it is mended where they differ."""

    def __init__(self, tree: Description) -> None:
        self._order = {uid: (last, -uid) for uid, last in last_uids_below(tree).items()}
        """Sorts nodes as a tick does: from left to right, and children first."""
        self.clear()

    def clear(self) -> None:
        """Forget the latest tick."""
        self._held: list[Transition | None] = [None]
        """The transitions, and a None after them."""
        self._rows: list[bytes] = []
        """The JSON of each."""
        self._causes = _Causes()

    def update(self, tick: Sequence[Transition]) -> list[Node]:
        """Take the next tick, and return the nodes whose transitions may differ from before."""
        held, order = self._held, self._order
        changed: list[Node] = []
        for at in compress(count(), map(is_not, held, tick)):  # each sees the mending so far
            new = tick[at]
            if len(changed) > _MOST_MENDS:
                changed += self._cut_to(at)
            while (old := held[at]) is not new:
                if old is not None and order[old.node.uid] <= order[new.node.uid]:
                    changed.append(self._remove(at))
                else:
                    changed.append(self._insert(at, new))
        changed += self._cut_to(len(tick))
        if moved := self._causes.close_gaps():
            for at, each in enumerate(tick):
                if each.failure is not None and each.failure in moved:
                    self._rows[at] = self._row(each)
        return changed

    def json(self) -> bytes:
        """Return the latest tick's fields as JSON. Its causes may be in any order."""
        rows, causes = b",".join(self._rows), b",".join(self._causes.texts)
        return (
            b'{"tick":[%s],"causes":[%s]}' % (rows, causes) if causes else b'{"tick":[%s]}' % rows
        )

    def _insert(self, at: int, transition: Transition) -> Node:
        if transition.failure is not None:
            self._causes.use(transition.failure)
        self._held.insert(at, transition)
        self._rows.insert(at, self._row(transition))
        return transition.node

    def _remove(self, at: int) -> Node:
        transition = self._held.pop(at)
        assert transition is not None
        del self._rows[at]
        if transition.failure is not None:
            self._causes.release(transition.failure)
        return transition.node

    def _cut_to(self, length: int) -> list[Node]:
        return [self._remove(at) for at in reversed(range(length, len(self._rows)))]

    def _row(self, transition: Transition) -> bytes:
        node, old, new, failure = transition
        cause = b"" if failure is None else b",%d" % self._causes.index[failure]
        return b"[%d,%d,%d%s]" % (node.uid, old._value_, new._value_, cause)


class _Causes:
    """A tick's list of causes, in which each keeps its index for as long as it can."""

    def __init__(self) -> None:
        self.texts: list[bytes] = []
        self.index: dict[Failure, int] = {}
        self._at: dict[int, Failure] = {}
        self._uses: Counter[Failure] = Counter()
        self._gaps: list[int] = []

    def use(self, failure: Failure) -> None:
        """Count one more transition with this cause, and add the cause if it is new."""
        self._uses[failure] += 1
        if failure not in self.index:
            if not self._gaps:
                self._gaps.append(len(self.texts))
                self.texts.append(b"")
            self._fill_gap(failure, to_json(_plain_cause(failure)))

    def release(self, failure: Failure) -> None:
        """Count one fewer. The last leaves a gap."""
        self._uses[failure] -= 1
        if not self._uses[failure]:
            self._gaps.append(self.index[failure])
            del self._uses[failure], self._at[self.index.pop(failure)]

    def close_gaps(self) -> set[Failure]:
        """Move the last causes into the gaps, and return those that have moved."""
        moved = set()
        self._gaps.sort()
        while self._gaps:
            text = self.texts.pop()
            if (last := self._at.pop(len(self.texts), None)) is None:
                self._gaps.pop()
            else:
                self._fill_gap(last, text)
                moved.add(last)
        return moved

    def _fill_gap(self, failure: Failure, text: bytes) -> None:
        at = self.index[failure] = self._gaps.pop()
        self._at[at], self.texts[at] = failure, text
