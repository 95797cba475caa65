"""Saves blackboard keys, and carries those that `keep` names from one run to the next."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Blackboard, Data, Entry
from bt_py.core.engine.base_nodes import Condition
from bt_py.core.resolved import ResolvedNode, ResolvedTree
from bt_py.core.tree import Tree
from bt_py.executor.checkpoints.journal import Journal
from bt_py.executor.checkpoints.values import Encoder, decode, explain
from bt_py.transport.interface import Types

LARGE = 1000
"""A value of more parts than this, such as a long path, is read again only after a write,
or when its length has changed."""
UNCHANGING = (int, float, str, bytes, type(None))


class ValueReader:
    """Turns values into data, and keeps a list of those that cannot be stored."""

    def __init__(self, types: Types, warn: Callable[[str], None]) -> None:
        self.not_stored: dict[str, str] = {}
        """For each part that lacks a value, which value and why."""
        self._encoder, self._warn = Encoder(types), warn

    def read(self, value: Any, part: str, place: str) -> tuple[Any, bool]:
        """Return a value's data, and whether it is LARGE."""
        before = self._encoder.parts
        try:
            return self._encoder.encode(value), self._encoder.parts - before > LARGE
        except Exception as error:  # reading a user's object may raise anything
            self.not_stored[part] = f"{place}: {explain(error)}"
            self._warn(f"a restart would lose {self.not_stored[part]}")
            return None, False


class _Saved(NamedTuple):
    entry: Entry
    version: int
    data: list[Any]
    is_large: bool
    length: int | None


class KeySaver:
    """Puts entries into parts. A part is a list with the value's data, or else empty."""

    def __init__(self, journal: Journal, values: ValueReader) -> None:
        self.changeable: dict[str, Entry] = {}
        """The entries with a value that a node could change in place, by their parts."""
        self._journal, self._values = journal, values
        self._saved: dict[str, _Saved] = {}

    def is_large(self, part: str) -> bool:
        """Tell whether a part's value was LARGE when it was last saved."""
        return part in self._saved and self._saved[part].is_large

    def save(self, part: str, entry: Entry) -> bool:
        """Bring a part up to date, and tell whether that has changed it."""
        old, value = self._saved.get(part), entry.value
        length = len(value) if isinstance(value, list | dict | set) else None
        if (
            old is not None
            and old[:2] == (entry, entry.version)
            and (part not in self.changeable or (old.is_large and old.length == length))
        ):
            return False
        self._values.not_stored.pop(part, None)
        data, is_large = [], False
        if value is not MISSING:
            encoded, is_large = self._values.read(value, part, f"the key '{entry.key}'")
            data = [] if part in self._values.not_stored else [encoded]
        self._saved[part] = _Saved(entry, entry.version, [] if is_large else data, is_large, length)
        if value is MISSING or isinstance(value, UNCHANGING) or isinstance(entry, Data):
            self.changeable.pop(part, None)
        else:
            self.changeable[part] = entry
        is_as_it_was = old is not None and old[:3] == (entry, entry.version, data)
        return not is_as_it_was and self._journal.put(part, data)


def value_of(part: list[Any], types: Types) -> Any:
    """Return the value that a KeySaver has put into a part, or MISSING."""
    return decode(part[0], types) if part else MISSING


class KeptKeys:
    """The keys that carry over from run to run. They are always on the latest run's blackboard."""

    def __init__(self, keys: Collection[str], board: Blackboard) -> None:
        self.keys, self.board = keys, board

    def hand_to(self, board: Blackboard) -> None:
        """Put them on a new run's blackboard."""
        for key in self.keys if board is not self.board else ():
            if (entry := self.board.entry(key)).version:
                board.entry(key).set(entry.value)
        self.board = board

    def save(self, saver: KeySaver) -> None:
        """Bring their parts up to date."""
        for key in self.keys:
            if (entry := self.board.entry(key)).version:
                saver.save(f"kept/{key}", entry)


def readings_of(tree: Tree) -> list[tuple[int, str]]:
    """Return the keys that only show how things stand, each with the uid of a node that writes it.

    They are a running action's outputs, such as its feedback, and what is worked out from a topic
    or from another such key. A change of one is nothing that the run has done, so it can wait.
    """
    resolved = ResolvedTree(tree.root.spec, tree.blackboard, tree.context.enums)
    writers = [node for node in resolved.nodes if node.writes()]
    counters = {entry for node in writers for entry in node.writes() if entry in _sources(node)}
    varying = set(tree.blackboard.feeds.values())
    readings = []
    for node in writers * 2:  # a key may be worked out from one that a later node writes
        built = tree.nodes[node.uid - 1]
        is_at_work = built._may_run and not built.children
        only_looks = isinstance(built, Condition) or not built.node_acts()
        senses = getattr(built, "reads_topic", False) or not varying.isdisjoint(_sources(node))
        if is_at_work or (only_looks and senses):
            for use in (use for use in node.uses if use.port is not None):
                found = {key: entry for key, entry in use.writes.items() if entry not in counters}
                varying.update(found.values())
                readings += [(node.uid, key) for key in found]
    return readings


def _sources(node: ResolvedNode) -> list[Entry]:
    uses = (use for use in node.uses if use.port is not None or use.writes)
    return [each for use in uses for entry in use.reads.values() for each in entry.sources()]
