"""Follows blackboard writes, and works out which value each node of a tick has read."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import count, islice
from operator import attrgetter
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.engine.node import Node
from bt_py.core.record import Transition
from bt_py.core.tree import Tree
from bt_py.monitor.description import Description, blackboards, last_uids_below, users_of_keys
from bt_py.monitor.state import Record
from bt_py.monitor.summary import summarise

_UNSENT: Any = object()
_BETWEEN_TICKS = -1
_NODE_OF = attrgetter("node")

History = dict[int, Any]
"""An entry's new values, each under the number of transitions that its tick had made by then."""


class Writes:
    """Finds what has changed on a tree's blackboards, at no cost for the entries that have not."""

    def __init__(self, tree: Tree, description: Description) -> None:
        self.written: dict[Entry, History] = {}
        self._tree = tree
        self._tables = {number: board.entries for number, board in blackboards(tree).items()}
        self._sizes = dict.fromkeys(self._tables, 0)
        self._board_of: dict[Entry, int] = {}
        self._sent: dict[Entry, Any] = {}
        self._readers = users_of_keys(description, "reads")
        self._writers = users_of_keys(description, "writes")
        self._last_below = last_uids_below(description)

    def _note(self, entry: Entry) -> None:
        record = self._tree.context.record
        made = len(record.transitions)
        moment = made if made or record.active is not None else _BETWEEN_TICKS
        self.written.setdefault(entry, {})[moment] = entry.peek()

    def take(self, tick: Sequence[Transition]) -> Record:
        """Return the `set` and `read` fields for the writes up to the end of this tick."""
        if sum(map(len, self._tables.values())) != sum(self._sizes.values()):
            self._find_new_entries()
        if not self.written:
            return {}
        changes: list[Any] = []
        read: list[Any] = []
        places: dict[Node, int] | None = None
        for _ in range(len(self.written)):
            entry, history = self.written.popitem()
            board, sent = self._board_of[entry], self._sent.get(entry, _UNSENT)
            name = f"{board}/{entry.key}"
            if name in self._readers and max(history, default=_BETWEEN_TICKS) != _BETWEEN_TICKS:
                places = places or dict(zip(map(_NODE_OF, tick), count(), strict=False))
                read += self._read_earlier(name, sent, history, tick, places)
            value = _summary(entry.peek())
            if type(value) is not type(sent) or value != sent:
                self._sent[entry] = value
                changes.append([board, entry.key, *_if_any(value)])
        fields = {"set": changes[::-1], "read": read}
        return {field: items for field, items in fields.items() if items}

    def _read_earlier(
        self,
        name: str,
        before: Any,
        history: History,
        tick: Sequence[Transition],
        places: dict[Node, int],
    ) -> Iterator[list[Any]]:
        """Yield `[uid, name, value]` for each node that read a key before its last write."""
        moments = sorted(history)
        for uid in self._readers[name]:
            start, last = places.get(self._tree.nodes[uid - 1]), self._last_below[uid]
            if start is None:
                continue
            while start and uid < tick[start - 1].node.uid <= last:  # its children come first
                start -= 1
            writes_it = any(uid <= writer <= last for writer in self._writers.get(name, ()))
            seen = (bisect_left if writes_it else bisect_right)(moments, start)
            if seen < len(moments):
                value = _summary(history[moments[seen - 1]]) if seen else before
                yield [uid, name, *_if_any(value)]

    def _find_new_entries(self) -> None:
        for number, table in self._tables.items():
            new = list(islice(reversed(table.values()), len(table) - self._sizes[number]))
            self._sizes[number] += len(new)
            for entry in reversed(new):
                if not isinstance(entry, Feed):
                    self._board_of[entry], self.written[entry] = number, {}
                    entry.listeners += (self._note,)

    def close(self) -> None:
        """Leave the entries as they were found."""
        for entry in self._board_of:
            entry.listeners = tuple(each for each in entry.listeners if each != self._note)


def _summary(value: Any) -> Any:
    return MISSING if value is MISSING else summarise(value)


def _if_any(value: Any) -> list[Any]:
    return [] if value is MISSING or value is _UNSENT else [value]
