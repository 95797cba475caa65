"""Follows blackboard writes, and works out which value each node of a tick has read."""

from __future__ import annotations

import math
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, Sequence, Sized
from itertools import count, islice
from operator import attrgetter
from typing import Any

from bt_py.core.data.blackboard import MISSING, Data, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.lazy import Lazy
from bt_py.core.engine.node import Node
from bt_py.core.record import Transition
from bt_py.core.tree import Tree
from bt_py.monitor.description import Description, blackboards, last_uids_below, users_of_keys
from bt_py.monitor.state import Record
from bt_py.monitor.summary import summarise

_UNSENT: Any = object()
_BETWEEN_TICKS = -1
_NODE_OF = attrgetter("node")
_SWEEP_PERIOD, _SWEEP_SIZE = 0.5, 20
"""So often, so many lists and objects are compared with what was last sent of them."""

History = dict[int, Any]
"""An entry's new values, each under the number of transitions that its tick had made by then."""


class Writes:
    """Finds what has changed on a tree's blackboards, at no cost for the entries that have not."""

    def __init__(self, tree: Tree, description: Description) -> None:
        self._written: dict[Entry, History] = {}
        self._tree = tree
        self._tables = {number: board.entries for number, board in blackboards(tree).items()}
        self._sizes = dict.fromkeys(self._tables, 0)
        self._board_of: dict[Entry, int] = {}
        self._sent: dict[Entry, Any] = {}
        self._mutable: dict[Entry, None] = {}
        """The entries whose values a node could change without a write."""
        self._lengths: dict[Entry, tuple[Sized, int]] = {}
        """Those of them that hold a plain collection, with its length when it was sent."""
        self._to_sweep: list[Entry] = []
        self._needs_sweep, self._swept_at = False, -math.inf
        self._readers = users_of_keys(description, "reads")
        self._writers = users_of_keys(description, "writes")
        self._last_below = last_uids_below(description)

    def _note(self, entry: Entry) -> None:
        tick = self._tree.context.record
        made = len(tick.transitions)
        moment = made if made or tick.active is not None else _BETWEEN_TICKS
        self._written.setdefault(entry, {})[moment] = _held(entry)

    def has_news(self) -> bool:
        """Tell whether a key has been written, or the root blackboard has gained one."""
        return bool(self._written) or len(self._tables[0]) != self._sizes[0]

    def take(self, tick: Sequence[Transition]) -> Record:
        """Return the `set`, `read` and `mutated` fields for the changes up to a tick's end."""
        if sum(map(len, self._tables.values())) != sum(self._sizes.values()):
            self._find_new_entries()
        for entry, (items, length) in self._lengths.items():
            if len(items) != length:
                self._written.setdefault(entry, {})
        if not self._written:
            return {}
        fields: Record = {"set": [], "read": [], "mutated": []}
        places: dict[Node, int] | None = None
        written, self._written = self._written, {}
        for entry, history in written.items():
            board, sent = self._board_of[entry], self._sent.get(entry, _UNSENT)
            name = f"{board}/{entry.key}"
            if name in self._readers and max(history, default=_BETWEEN_TICKS) != _BETWEEN_TICKS:
                places = places or dict(zip(map(_NODE_OF, tick), count(), strict=False))
                fields["read"] += self._read_earlier(name, sent, history, tick, places)
            summary = self._summarise(entry)
            if type(summary) is not type(sent) or summary != sent:
                self._sent[entry] = summary
                fields["set"].append([board, entry.key, *_if_any(summary)])
                if not history and sent is not _UNSENT:
                    fields["mutated"].append(name)
        return {field: items for field, items in fields.items() if items}

    def peek(self) -> Record:
        """Return the `set` field for the writes so far, and change nothing. Any thread may."""
        return {
            "set": [
                [self._board_of[entry], entry.key, *_if_any(_summary(_held(entry)))]
                for entry in list(self._written)
            ]
        }

    def take_all_again(self) -> None:
        """Have the next `take` give every value."""
        self._sent.clear()
        self._written = {entry: {} for entry in self._board_of}

    def look_for_changes_in_place(self, has_ticked: bool, at_once: bool = False) -> None:
        """Have the next `take` look at some of the values that a node may have changed."""
        self._needs_sweep |= has_ticked
        if at_once or (self._needs_sweep and not self._to_sweep):
            self._to_sweep, self._needs_sweep = list(self._mutable), False
        if self._to_sweep and (at_once or time.monotonic() - self._swept_at >= _SWEEP_PERIOD):
            self._swept_at, size = time.monotonic(), len(self._to_sweep) if at_once else _SWEEP_SIZE
            for entry in self._to_sweep[:size]:
                self._written.setdefault(entry, {})
            del self._to_sweep[:size]

    def _summarise(self, entry: Entry) -> Any:
        """Return an entry's summary, and note whether it can change in place."""
        value = _held(entry)
        summary = _summary(value)
        if entry in self._mutable:
            del self._mutable[entry]
            self._lengths.pop(entry, None)
        is_fixed = isinstance(value, Lazy) or isinstance(entry, Data)
        if isinstance(summary, list | dict) and not is_fixed:
            self._mutable[entry] = None
            if type(value) in (list, dict, set, deque):
                self._lengths[entry] = value, len(value)
        return summary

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
                    self._board_of[entry], self._written[entry] = number, {}
                    entry.listeners += (self._note,)

    def close(self) -> None:
        """Leave the entries as they were found."""
        for entry in self._board_of:
            entry.listeners = tuple(each for each in entry.listeners if each != self._note)


def _held(entry: Entry) -> Any:
    """Return what was written to an entry. A key such as `pose.x` is not worked out."""
    return entry.peek() if entry.version else MISSING


def _summary(value: Any) -> Any:
    return MISSING if value is MISSING else summarise(value)


def _if_any(value: Any) -> list[Any]:
    return [] if value is MISSING or value is _UNSENT else [value]
