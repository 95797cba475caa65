"""The checks of keys, which follow each through every call of a subtree."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Any

from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import KeyInput
from bt_py.core.model import Key, NodeDef
from bt_py.core.resolved import ResolvedTree, Use
from bt_py.loader.catalog import Catalog
from bt_py.loader.checks.node_checks import misfit
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report


class KeyFlow:
    """Lays one tree out on scratch blackboards. `outside` is its root blackboard, if known."""

    def __init__(
        self, root: NodeDef, outside: Blackboard | None, catalog: Catalog, report: Report
    ) -> None:
        self._outside, self._catalog, self._report = outside, catalog, report
        self._board = Blackboard(None if outside is None else outside.feeds)
        self._given: dict[Entry, tuple[Any, str]] = {}
        """The values that entries have from the start, each with where it comes from."""
        for key, entry in {} if outside is None else outside.entries.items():
            if isinstance(entry, Feed):
                self._given[entry] = entry.if_stale, f"topics.{key}.if_stale"
            elif entry.value is not MISSING:
                self._given[self._board.entry(key)] = entry.value, f"blackboard.{key}"
        tree = ResolvedTree(root, self._board, catalog.enums)
        self.root, self._nodes = tree.root, tree.nodes
        for call, entry in tree.passed:
            self._given[entry] = entry.value, f"the SubTree on line {call.spec.line}"
            if entry.key in self._board.feeds:
                message = f"'{entry.key}' is fed by a topic, and cannot be given a value"
                report.error(Code.WRITES_FED_KEY, call.spec, message)
        self._uses = [(node.spec, use) for node in tree.nodes for use in node.uses]

    def check_feeds(self) -> None:
        """Report writes to fed keys, and ports that need a feed and have none."""
        if self._outside is None:
            return
        for spec, (name, port, _, reads, writes) in self._uses:
            for key, entry in writes.items():
                if isinstance(entry, Feed):
                    message = f"{name} writes '{key}', which is fed by {entry.topic} and read-only"
                    self._report.error(Code.WRITES_FED_KEY, spec, message)
            for key, entry in reads.items():
                if isinstance(port, KeyInput) and port.fed and not isinstance(entry, Feed):
                    hint = self._report.hint(key, self._board.feeds)
                    self._report.error(
                        Code.NOT_FED, spec, f"no topic feeds '{key}' (topics.{key}.topic){hint}"
                    )

    def unread_feeds(self) -> list[str]:
        """Return the fed keys that no port or script reads."""
        read = {entry for node in self._nodes for entry in node.reads()}
        return [key for key, feed in self._board.feeds.items() if feed not in read]

    def check_known_values(self, in_use: bool) -> None:
        """Report values that nothing changes, and that a port which reads them cannot take."""
        if not self._given or self._written is None:
            return
        judged = set()
        for spec, use in self._uses:
            name, port = use.attribute, use.port
            if port is None or use.by_script or not self._catalog.is_exact(spec.id):
                continue
            for key, entry in use.reads.items():
                if entry in self._written or entry not in self._given:
                    continue
                value, origin = self._given[entry]
                case = id(spec), name, id(value)
                if isinstance(value, str | int | float | list | tuple) and case not in judged:
                    judged.add(case)
                    if problem := misfit(spec, port, value, self._catalog.enums):
                        message = f"port '{name}' gets '{key}' from {origin}: {problem}"
                        self._report.error_if_used(Code.BAD_VALUE, in_use, spec, message)

    def check_unwritten(self, root_is_known: bool, fed_keys: Collection[str]) -> None:
        """Warn of keys that are read, and that certainly nothing gives a value."""
        if self._written is None:
            return
        settled = {*self._written, *self._given}
        names = {entry.key for entry in settled}
        root_is_known = (
            root_is_known and self._outside is not None and self._outside.inputs is not None
        )
        for spec, use in self._uses:
            for key, entry in use.reads.items():
                if entry in settled or entry.key in fed_keys:
                    continue
                if (root_is_known or not self._is_at_root(entry)) and self._needs_value(use, key):
                    settled.add(entry)  # one warning a key is enough
                    advice = self._advice(entry, names)
                    message = f"{use.attribute} reads '{key}', which nothing writes{advice}"
                    self._report.warn(Code.UNWRITTEN_KEY, spec, message)

    @cached_property
    def _written(self) -> set[Entry] | None:
        """The entries that the tree's nodes may write, or None if they might write any."""
        inputs = () if self._outside is None else self._outside.inputs
        written = {self._board.entry(key) for key in inputs or ()}
        for _, use in self._uses:
            written.update(use.writes.values())
            if use.reads and use.port and use.port.names_key_to_write and not use.by_script:
                return None
        for node in self._nodes:
            spec, board = node.spec, node.board
            if spec.call and not node.children:
                return None
            if not spec.call and not self._catalog.is_exact(spec.id):
                for given in spec.ports.values():
                    written.add(board.entry(given.name if isinstance(given, Key) else given.text))
        return written

    def _needs_value(self, use: Use, key: str) -> bool:
        port = use.port
        if port is not None and (port.optional or (isinstance(port, KeyInput) and port.fed)):
            return False
        # The program that has the other nodes may well have enums too.
        foreign = self._catalog.allow_unknown or self._catalog.declared
        return not (foreign and key[:1].isupper())

    def _is_at_root(self, entry: Entry) -> bool:
        return self._board.entries.get(entry.key) is entry

    def _advice(self, entry: Entry, written: set[str]) -> str:
        key = entry.key
        if "." in key and key.partition(".")[0] in written:
            return "; a port cannot name a field, so use a Script, or a feed's `field` option"
        hint = "" if key in written else self._report.hint(key, written)
        if self._is_at_root(entry):
            mend = f"; write it first, or set the parameter blackboard.{key}"
        else:
            mend = f'; a subtree has its own keys, so pass it in with {key}="{{{key}}}"'
        return f", so it has no value{hint or mend}"
