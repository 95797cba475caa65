"""Which node reads and writes which entry, followed through every call of a subtree."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bt_py.core.context import NodeSpec
from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import KeyInput, Port, pointed_key
from bt_py.core.engine.guards import PRE_CONDITIONS
from bt_py.loader.catalog import Catalog
from bt_py.loader.checks.node_checks import CONDITIONS
from bt_py.loader.problems import Report
from bt_py.loader.reading.remapping import inner_blackboard
from bt_py.script import parse


class Access(NamedTuple):
    """One use of a key. `port` is None for a pre- or post-condition."""

    attribute: str
    port: Port[object] | None
    key: str
    writes: bool


class Placed(NamedTuple):
    """A node in one place of the expanded tree, with the blackboard that it has there."""

    spec: NodeSpec
    board: Blackboard
    accesses: list[Access]
    children: list[Placed]

    def feeds_tested(self, is_condition: bool) -> Iterator[Feed]:
        """Yield the feeds that decide whether this node holds, or whether it runs at all."""
        for access in self.accesses:
            tests = access.attribute in (*PRE_CONDITIONS, "if") or (is_condition and access.port)
            if tests and isinstance(entry := self.board.entry(access.key), Feed):
                yield entry


class KeyFlow:
    """Lays one tree out on scratch blackboards. `outside` is its root blackboard, if known."""

    def __init__(
        self, root: NodeSpec, outside: Blackboard | None, catalog: Catalog, report: Report
    ) -> None:
        self._outside, self._catalog, self._report = outside, catalog, report
        self._accesses: dict[int, list[Access]] = {}
        self._users: list[Placed] = []
        self._board = Blackboard(None if outside is None else outside.feeds)
        self.root = self._place(root, self._board)

    def _place(self, spec: NodeSpec, board: Blackboard) -> Placed:
        if id(spec) not in self._accesses:
            self._accesses[id(spec)] = list(self._find_accesses(spec))
        placed = Placed(spec, board, self._accesses[id(spec)], [])
        if spec.attributes or placed.accesses:
            self._users.append(placed)
        if spec.id == "SubTree":
            board = inner_blackboard(spec, board)
            for key in board.entries.keys() & board.feeds.keys():
                self._report.error(spec, f"'{key}' is fed by a topic, and cannot be given a value")
        placed.children.extend([self._place(child, board) for child in spec.children])
        return placed

    def _find_accesses(self, spec: NodeSpec) -> Iterator[Access]:
        cls, enums = self._catalog.classes.get(spec.id), self._catalog.enums
        ports = cls.ports if cls else {}
        defaults = {name: p.default for name, p in ports.items() if isinstance(p.default, str)}
        for name, text in {**defaults, **spec.attributes}.items():
            port = cls.find_port(name) if cls else None
            if pointed_key(text, "=") == "=":
                text = f"{{{name.rpartition('.')[2]}}}"
            with suppress(ValueError):  # bad text, which is reported elsewhere
                if port is not None:
                    reads, writes = port.reads(text, enums), port.writes(text, enums)
                elif name in CONDITIONS:
                    reads, writes = parse(text).reads(enums), parse(text).writes()
                else:
                    continue
                yield from (Access(name, port, key, False) for key in reads)
                yield from (Access(name, port, key, True) for key in writes)

    def check_feeds(self) -> None:
        """Report writes to fed keys, and ports that need a feed and have none."""
        if self._outside is None:
            return
        for spec, board, accesses, _ in self._users:
            for name, port, key, writes in accesses:
                entry = board.entry(key)
                if isinstance(entry, Feed) and writes:
                    message = f"{name} writes '{key}', which is fed by {entry.topic} and read-only"
                    self._report.error(spec, message)
                elif isinstance(port, KeyInput) and port.fed and not isinstance(entry, Feed):
                    hint = self._report.hint(key, board.feeds)
                    self._report.error(spec, f"no topic feeds '{key}' (topics.{key}.topic){hint}")

    def check_unwritten(self, root_is_known: bool) -> None:
        """Warn of keys that are read, and that certainly nothing gives a value."""
        written = self._written()
        if written is None:
            return
        names = {entry.key for entry in written}
        root_is_known = root_is_known and self._outside is not None
        for spec, board, accesses, _ in self._users:
            for access in accesses:
                entry = board.entry(access.key)
                if entry in written or (self._is_at_root(entry) and not root_is_known):
                    continue
                if self._needs_value(access, entry):
                    written.add(entry)  # one warning a key is enough
                    advice = self._advice(entry, names)
                    message = (
                        f"{access.attribute} reads '{access.key}', which nothing writes{advice}"
                    )
                    self._report.warn(spec, message)

    def _written(self) -> set[Entry] | None:
        """Return the entries that may get a value, or None if any might."""
        feeds, outside = self._board.feeds, () if self._outside is None else self._outside
        written = {
            *feeds.values(),
            *(self._board.entry(key) for key in outside if key not in feeds),
        }
        for spec, board, accesses, children in self._users:
            written.update(board.entry(access.key) for access in accesses if access.writes)
            if spec.id == "SetBlackboard" and "{" in spec.attributes.get("output_key", ""):
                return None
            if spec.id == "SubTree" and not children:
                return None
            if spec.id != "SubTree" and not self._catalog.is_exact(spec.id):
                for name, text in spec.attributes.items():
                    written.add(board.entry(pointed_key(text, name) or text))
        return written

    def _needs_value(self, access: Access, entry: Entry) -> bool:
        port = access.port
        if entry.value is not MISSING or (port is not None and port.optional):
            return False
        if isinstance(port, KeyInput) and port.fed:
            return False
        # The program that has the other nodes may well have enums too.
        foreign = self._catalog.allow_unknown or self._catalog.declared
        return not (foreign and access.key[:1].isupper())

    def _is_at_root(self, entry: Entry) -> bool:
        return self._board.entries.get(entry.key) is entry

    def _advice(self, entry: Entry, written: set[str]) -> str:
        key = entry.key
        if key.partition(".")[0] in written - {key}:
            return "; a port cannot name a field, so use a Script, or a feed's `field` option"
        hint = "" if key in written else self._report.hint(key, written)
        if self._is_at_root(entry):
            mend = f"; write it first, or set the parameter blackboard.{key}"
        else:
            mend = f'; a subtree has its own keys, so pass it in with {key}="{{{key}}}"'
        return f", so it has no value{hint or mend}"
