"""Keys that have no data, because a silent topic has kept a node from writing them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import Entry
from bt_py.core.errors import NoData
from bt_py.core.record import AnyNode, current_tick

SavedKey = tuple[int, str, int, str]
"""The source's uid and its reason, a writer's uid, and the key as that writer spells it."""
_VALUE: Any = vars(Entry)["value"]


class _UnknownEntry(Entry):
    """The class that an Entry has meanwhile. A node that reads it gets NoData, as from a feed.

    Ports and scripts read `value` directly, so this is the one place that sees every read, and
    other entries pay nothing for it. Outside a tick the old value can still be read.
    """

    __slots__ = ()

    @property
    def value(self) -> Any:
        tick = current_tick.get()
        if tick is not None and tick.active is not None:
            tick.active.context.gaps._keys.check(self, tick.active)
        return _VALUE.__get__(self)

    @value.setter
    def value(self, value: Any) -> None:
        _VALUE.__set__(self, value)
        self.__class__ = Entry  # type: ignore[assignment]


class _Mark(NamedTuple):
    reason: str
    writer: AnyNode
    key: str
    version: int
    """The next write ends the mark."""


class UnknownKeys:
    """Each such key of a tree, with the nodes that have lacked data, its *sources*."""

    def __init__(self, why_unknown: Callable[[Entry, AnyNode, str, AnyNode], str]) -> None:
        """`why_unknown(entry, source, reason, reader)` is empty if the reader may read it."""
        self._why_unknown = why_unknown
        self._marks: dict[AnyNode, dict[Entry, _Mark]] = {}

    def __bool__(self) -> bool:
        """Tell whether any is left, and forget the sources whose keys have all been written."""
        while self._marks:
            source, marks = next(iter(self._marks.items()))
            if any(entry.version == mark.version for entry, mark in marks.items()):
                return True
            del self._marks[source]
        return False

    def hide(self, source: AnyNode, reason: str, writers: Iterable[AnyNode]) -> None:
        """Take the data from the keys that these nodes write."""
        for writer in writers:
            for key in writer._keys_written():
                self._mark(source, reason, writer, key)

    def _mark(self, source: AnyNode, reason: str, writer: AnyNode, key: str) -> None:
        entry = writer.blackboard.entry(key)
        if type(entry) in (Entry, _UnknownEntry):
            entry.__class__ = _UnknownEntry
            self._marks.setdefault(source, {})[entry] = _Mark(reason, writer, key, entry.version)

    def hidden_by(self, source: AnyNode) -> Collection[Entry]:
        """Return the keys that this source has taken the data from."""
        return self._marks.get(source, ())

    def reveal(self, source: AnyNode) -> None:
        """Undo that for one source."""
        for entry in self._marks.pop(source, ()):
            if not any(entry in marks for marks in self._marks.values()):
                entry.__class__ = Entry

    def check(self, entry: Entry, reader: AnyNode) -> None:
        """Raise NoData if the entry has none for this node."""
        for source, marks in self._marks.items():
            mark = marks.get(entry)
            is_marked = mark is not None and mark.version == entry.version
            if (
                mark
                and is_marked
                and (why := self._why_unknown(entry, source, mark.reason, reader))
            ):
                raise NoData(why)

    def save(self, reasons: bool) -> tuple[SavedKey, ...]:
        """Return the marks as plain data."""
        saved = [
            (source.uid, mark.reason if reasons else "", mark.writer.uid, mark.key)
            for source, marks in self._marks.items()
            for entry, mark in marks.items()
            if entry.version == mark.version
        ]
        return tuple(sorted(saved))

    def restore(self, saved: Iterable[SavedKey], by_uid: Mapping[int, AnyNode]) -> None:
        """Have these marks and no others."""
        for source in list(self._marks):
            self.reveal(source)
        for source, reason, writer, key in saved:
            if source in by_uid and writer in by_uid:
                self._mark(by_uid[source], reason, by_uid[writer], key)
