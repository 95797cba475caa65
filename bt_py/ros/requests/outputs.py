"""Keeps a node's outputs from passing an earlier reply off as that of its latest request."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import Entry


class _Version(NamedTuple):
    version: int
    value: Any
    """What the key would hold at that version if no reply had been written to it."""


class RepliedKeys:
    """Knows which keys of a tree hold a reply, and can give each the value from before that."""

    def __init__(self) -> None:
        self._at_load: dict[Entry, _Version] = {}
        self._replies: dict[Entry, _Version] = {}

    def watch(self, entry: Entry) -> None:
        """Note a key that replies are written to, as the tree is built."""
        self._at_load[entry] = _Version(entry.version, entry.value)

    def start(self) -> None:
        """Take what a checkpoint or an earlier run has brought since then for a reply."""
        for entry, (version, value) in self._at_load.items():
            if entry.version != version:
                self.note(entry, value)

    def own_value(self, entry: Entry) -> Any:
        """Return what a key would hold if no reply had been written to it."""
        return self._replies[entry].value if self._holds_reply(entry) else entry.value

    def note(self, entry: Entry, own_value: Any) -> None:
        """Note that a key has just been given a reply."""
        self._replies[entry] = _Version(entry.version, own_value)

    def withdraw(self, entry: Entry) -> None:
        """Take a reply out of a key, if it holds one."""
        if self._holds_reply(entry):
            entry.set(self._replies.pop(entry).value)

    def _holds_reply(self, entry: Entry) -> bool:
        return entry in self._replies and self._replies[entry].version == entry.version


class Outputs:
    """One node's output keys. A key that it also reads is left alone: its next try needs that."""

    def __init__(
        self,
        keys: RepliedKeys,
        written: Iterable[Entry],
        read: Iterable[Entry],
        feedback: Collection[Entry],
    ) -> None:
        inputs = {source for entry in read for source in entry.sources()}
        self._keys, self._feedback = keys, feedback
        self._entries = [entry for entry in written if entry.key and entry not in inputs]
        self._before: dict[Entry, _Version] = {}

    def watch(self) -> None:
        """Note what the keys hold as the tree is built."""
        for entry in self._entries:
            self._keys.watch(entry)

    def begin(self) -> None:
        """Start on a request. Earlier feedback goes now, but a result lasts until the next."""
        for entry in self._entries:
            if entry in self._feedback:
                self._keys.withdraw(entry)
            self._before[entry] = _Version(entry.version, self._keys.own_value(entry))

    def end(self, is_paused: bool = False) -> None:
        """Withdraw every earlier reply that the request has not replaced."""
        before, self._before = self._before, {}
        for entry, (version, own_value) in before.items():
            if entry.version != version:
                self._keys.note(entry, own_value)
            elif not is_paused:
                self._keys.withdraw(entry)
