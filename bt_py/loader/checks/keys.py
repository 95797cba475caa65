"""Which node reads and writes which entry, followed through every call of a subtree."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import KeyInput, Port
from bt_py.core.model import Argument, Key, NodeDef
from bt_py.loader.catalog import Catalog
from bt_py.loader.checks.node_checks import misfit
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report


class Access(NamedTuple):
    """One use of a key. `port` is None for a pre- or post-condition."""

    attribute: str
    port: Port[Any] | None
    key: str
    writes: bool
    by_script: bool


class ExpandedNode(NamedTuple):
    """A node in one place of the expanded tree, with the blackboard that it has there."""

    spec: NodeDef
    board: Blackboard
    accesses: list[Access]
    children: list[ExpandedNode]


def _arguments(spec: NodeDef) -> Iterator[tuple[str, Port[Any], Argument]]:
    """Yield what each of a node's ports is given, by the tree or by its default."""
    if spec.cls is not None:
        for name, argument in spec.ports.items():
            if port := spec.cls.find_port(name):
                yield name, port, argument
        for name, port in spec.cls.ports.items():
            if name not in spec.ports and port.default_argument is not None:
                yield name, port, port.default_argument


class KeyFlow:
    """Lays one tree out on scratch blackboards. `outside` is its root blackboard, if known."""

    def __init__(
        self, root: NodeDef, outside: Blackboard | None, catalog: Catalog, report: Report
    ) -> None:
        self._outside, self._catalog, self._report = outside, catalog, report
        self._accesses: dict[int, list[Access]] = {}
        self._users: list[ExpandedNode] = []
        self._board = Blackboard(None if outside is None else outside.feeds)
        self._given: dict[Entry, tuple[Any, str]] = {}
        """The values that entries have from the start, each with where it comes from."""
        for key, entry in {} if outside is None else outside.entries.items():
            if isinstance(entry, Feed):
                self._given[entry] = entry.if_stale, f"topics.{key}.if_stale"
            elif entry.value is not MISSING:
                self._given[self._board.entry(key)] = entry.value, f"blackboard.{key}"
        self.root = self._expand(root, self._board)

    def _expand(self, spec: NodeDef, board: Blackboard) -> ExpandedNode:
        if id(spec) not in self._accesses:
            self._accesses[id(spec)] = list(self._find_accesses(spec))
        node = ExpandedNode(spec, board, self._accesses[id(spec)], [])
        if spec.ports or spec.call or node.accesses:
            self._users.append(node)
        if spec.call:
            board = spec.childrens_blackboard(board)
            for key, entry in board.entries.items():
                self._given[entry] = entry.value, f"the SubTree on line {spec.line}"
                if key in board.feeds:
                    message = f"'{key}' is fed by a topic, and cannot be given a value"
                    self._report.error(Code.WRITES_FED_KEY, spec, message)
        node.children.extend([self._expand(child, board) for child in spec.children])
        return node

    def _find_accesses(self, spec: NodeDef) -> Iterator[Access]:
        enums = self._catalog.enums
        for name, port, argument in _arguments(spec):
            by_script = not isinstance(argument, Key)
            for key in port.reads(argument, enums):
                yield Access(name, port, key, False, by_script)
            for key in port.writes(argument):
                yield Access(name, port, key, True, by_script)
        for name, script in spec.conditions.items():
            yield from (Access(name, None, key, False, True) for key in script.reads(enums))
            yield from (Access(name, None, key, True, True) for key in script.writes())

    def check_feeds(self) -> None:
        """Report writes to fed keys, and ports that need a feed and have none."""
        if self._outside is None:
            return
        for spec, board, accesses, _ in self._users:
            for name, port, key, writes, _ in accesses:
                entry = board.entry(key)
                if isinstance(entry, Feed) and writes:
                    message = f"{name} writes '{key}', which is fed by {entry.topic} and read-only"
                    self._report.error(Code.WRITES_FED_KEY, spec, message)
                elif isinstance(port, KeyInput) and port.fed and not isinstance(entry, Feed):
                    hint = self._report.hint(key, board.feeds)
                    self._report.error(
                        Code.NOT_FED, spec, f"no topic feeds '{key}' (topics.{key}.topic){hint}"
                    )

    def unread_feeds(self) -> list[str]:
        """Return the fed keys that no port or script reads."""
        read = {node.board.entry(each.key) for node in self._users for each in node.accesses}
        return [key for key, feed in self._board.feeds.items() if feed not in read]

    def check_known_values(self, in_use: bool) -> None:
        """Report values that nothing changes, and that a port which reads them cannot take."""
        if not self._given or self._written is None:
            return
        judged = set()
        for spec, board, accesses, _ in self._users:
            if not self._catalog.is_exact(spec.id):
                continue
            for name, port, key, _, by_script in accesses:
                entry = board.entry(key)
                if port is None or by_script or entry in self._written or entry not in self._given:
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
        for spec, board, accesses, _ in self._users:
            for access in accesses:
                entry = board.entry(access.key)
                if entry in settled or entry.key in fed_keys:
                    continue
                if (root_is_known or not self._is_at_root(entry)) and self._needs_value(access):
                    settled.add(entry)  # one warning a key is enough
                    advice = self._advice(entry, names)
                    message = (
                        f"{access.attribute} reads '{access.key}', which nothing writes{advice}"
                    )
                    self._report.warn(Code.UNWRITTEN_KEY, spec, message)

    @cached_property
    def _written(self) -> set[Entry] | None:
        """The entries that the tree's nodes may write, or None if they might write any."""
        inputs = () if self._outside is None else self._outside.inputs
        written = {self._board.entry(key) for key in inputs or ()}
        for spec, board, accesses, children in self._users:
            for _, port, key, writes, by_script in accesses:
                if writes:
                    written.add(board.entry(key))
                elif port is not None and port.names_key_to_write and not by_script:
                    return None
            if spec.call and not children:
                return None
            if not spec.call and not self._catalog.is_exact(spec.id):
                for given in spec.ports.values():
                    written.add(board.entry(given.name if isinstance(given, Key) else given.text))
        return written

    def _needs_value(self, access: Access) -> bool:
        port = access.port
        if port is not None and (port.optional or (isinstance(port, KeyInput) and port.fed)):
            return False
        # The program that has the other nodes may well have enums too.
        foreign = self._catalog.allow_unknown or self._catalog.declared
        return not (foreign and access.key[:1].isupper())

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
