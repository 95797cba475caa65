"""The checks of keys, which follow each through every call of a subtree."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from bt_py.core.data.blackboard import MISSING, Blackboard, Computed, Data, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import KeyInput
from bt_py.core.model import Key, NodeDef
from bt_py.core.resolved import ResolvedNode, ResolvedTree, Use
from bt_py.loader.catalog import Catalog
from bt_py.loader.checks.node_checks import misfit
from bt_py.loader.checks.paths import Contents
from bt_py.loader.checks.text_warnings import NumbersAsText, warn_of_literal_braces
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report
from bt_py.script.fields import PathEntry
from bt_py.script.text import TextEntry

_FILLED_BY_ROS = ("node", "ns", "namespace")
"""In a name, ROS itself replaces these in braces."""


class KeyFlow:
    """Lays one tree out on scratch blackboards. `outside` is its root blackboard, if known."""

    def __init__(
        self, root: NodeDef, outside: Blackboard | None, catalog: Catalog, report: Report
    ) -> None:
        self._outside, self._catalog, self._report = outside, catalog, report
        self._board = Blackboard(None if outside is None else {**outside.feeds, **outside.data})
        self._given: dict[Entry, tuple[Any, str]] = {}
        """The values that entries have from the start, each with where it comes from."""
        for key, entry in {} if outside is None else outside.entries.items():
            if isinstance(entry, Feed):
                self._given[entry] = entry.if_stale, f"topics.{key}.if_stale"
            elif isinstance(entry, Data):
                self._given[entry] = entry.value, f"data.{key}"
            elif entry.value is not MISSING:
                self._given[self._board.entry(key)] = entry.value, f"blackboard.{key}"
        tree = ResolvedTree(root, self._board, catalog.enums)
        self.root, self._nodes = tree.root, tree.nodes
        for call, entry in tree.passed:
            self._given[entry] = entry.value, f"the SubTree on line {call.spec.line}"
            if entry.key in self._board.feeds or entry.key in self._board.data:
                what = "fed by a topic" if entry.key in self._board.feeds else "a file's data"
                message = f"'{entry.key}' is {what}, and cannot be given a value"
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
                elif isinstance(data := _start_of(entry), Data):
                    message = f"{name} writes '{key}', but the data of {data.file} is read-only"
                    self._report.error(Code.WRITES_FED_KEY, spec, message)
            for key, entry in reads.items():
                if isinstance(port, KeyInput) and port.fed and not isinstance(entry, Feed):
                    hint = self._report.hint(key, self._board.feeds)
                    self._report.error(
                        Code.NOT_FED, spec, f"no topic feeds '{key}' (topics.{key}.topic){hint}"
                    )

    def check_read_once(self) -> None:
        """Report ports that are read only when the tree is built, and whose key can change."""
        written = {entry for _, use in self._uses for entry in use.writes.values()}
        written |= self._written_outside()
        for spec, use in self._uses:
            for entry in use.sources if use.port and use.port.read_once else ():
                if entry in written or isinstance(entry, Feed):
                    message = f"port '{use.attribute}' is read once, but '{entry.key}' can change"
                    self._report.error(Code.KEY_CAN_CHANGE, spec, message)

    def check_events(self) -> None:
        """Warn of events that are taken again on each tick, or that are read and never taken."""
        taken, readers = set[Entry](), dict[Entry, NodeDef]()
        for node in self._nodes:
            for use in node.uses:
                for feed in (it for it in use.sources if isinstance(it, Feed) and it.events):
                    readers.setdefault(feed, node.spec)
                    if isinstance(use.port, KeyInput) and node.spec.id == "WaitForMessage":
                        taken.add(feed)
                        self._warn_if_retaken(node, feed)
        if any(hasattr(node.spec.cls, "wait_for_message") for node in self._nodes):
            return  # its code may take any
        for entry, spec in readers.items():
            if entry not in taken:
                message = f"no WaitForMessage takes the events of '{entry.key}', so it has no data"
                self._report.warn(Code.UNWRITTEN_KEY, spec, message)

    def _warn_if_retaken(self, node: ResolvedNode, feed: Feed) -> None:
        parent = node.parent
        if parent is None or parent.spec.cls is None or node is parent.children[-1]:
            return
        if parent.spec.cls.node_facts.asks_again_each_tick:
            message = (
                f"it waits for another event of '{feed.key}' on every tick of {parent.spec.id},"
                " which halts what follows it"
            )
            self._report.warn(Code.ENDLESS_RESTART, node.spec, message)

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
            for key, read in use.reads.items():
                for entry in _needed(read, settled):
                    is_known = root_is_known or not self._is_at_root(entry)
                    if is_known and entry.key not in fed_keys and self._needs_value(use, key):
                        settled.add(entry)  # one warning a key is enough
                        name = key if entry is read else entry.key
                        so = "its braces stay" if type(read) is TextEntry else "it has no value"
                        message = f"{use.attribute} reads '{name}', which nothing writes, so {so}"
                        advice = self._advice(entry, names)
                        self._report.warn(Code.UNWRITTEN_KEY, spec, message + advice)
            for feed in (it for it in use.sources if root_is_known and isinstance(it, Feed)):
                for entry in (
                    it for it in map(self._board.entry, feed.chosen_by) if it not in settled
                ):
                    settled.add(entry)
                    message = (
                        f"the feed '{feed.key}' is chosen by the main tree's key '{entry.key}',"
                        " which nothing writes, so it has no data"
                    )
                    self._report.warn(
                        Code.UNWRITTEN_KEY, spec, message + self._advice(entry, names)
                    )

    def check_contents(self, in_use: bool) -> None:
        """Report the paths that a data file, or a map or list among the parameters, lacks."""
        given = self._given.items()
        known = {entry: value for entry, (value, _) in given if self._never_changes(entry)}
        if not any(isinstance(value, dict | list) for value in known.values()):
            return
        for finding in Contents(self._nodes, known, self._catalog.enums).findings():
            node, use, entry, *_ = path = finding.path
            origin = (
                f"{entry.file}:{entry.line_of(finding.location)}"
                if isinstance(entry, Data)
                else self._given[entry][1]
            )
            message = f"{use.attribute} reads '{path.text}', but {finding.problem} ({origin})"
            if finding.is_certain and isinstance(entry, Data):
                self._report.error_if_used(finding.code, in_use, node.spec, message)
            else:
                self._report.warn(finding.code, node.spec, message)

    def check_texts(self) -> None:
        """Warn of text that is not what it seems, and of a path that is written to."""
        settled = {*self._given, *(self._written or ())}
        warn_of_literal_braces(self._nodes, settled, self._report)
        NumbersAsText(self._nodes, {it: self._given[it][0] for it in self._given}).warn(
            self._report
        )
        for spec, use in self._uses:
            for key, entry in use.writes.items():
                start = _start_of(entry)
                if start is not entry and start in settled and not isinstance(start, Data):
                    self._report.warn(
                        Code.WRITES_PATH,
                        spec,
                        f"{use.attribute} writes '{key}', which is a key of its own called"
                        f" '{entry.key}'; '{start.key}' does not change; write to a plain key",
                    )

    def _written_outside(self) -> set[Entry]:
        """Return the entries that a goal or an earlier run writes."""
        if self._outside is None:
            return set()
        kept = [key for key, entry in self._outside.entries.items() if entry.has_writer]
        return {self._board.entry(key) for key in (*(self._outside.inputs or ()), *kept)}

    def _never_changes(self, entry: Entry) -> bool:
        if isinstance(entry, Data | Feed):
            return isinstance(entry, Data)
        return self._written is not None and entry not in self._written

    @cached_property
    def _written(self) -> set[Entry] | None:
        """The entries that the tree's nodes may write, or None if they might write any."""
        written = self._written_outside()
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
        hint = "" if key in written else self._report.hint(key, written)
        if self._is_at_root(entry):
            mend = f"; write it first, or set the parameter blackboard.{key}"
        else:
            mend = f'; a subtree has its own keys, so pass it in with {key}="{{{key}}}"'
        return hint or mend


def _start_of(entry: Entry) -> Entry:
    """Return the entry in which a path starts, or any other entry itself."""
    return _start_of(entry.inputs[0]) if isinstance(entry, PathEntry) else entry


def _needed(entry: Entry, settled: Collection[Entry]) -> Iterator[Entry]:
    """Yield the entries that a read needs, and that are not settled."""
    if entry in settled:
        return
    if not isinstance(entry, Computed):
        yield entry
    for each in entry.inputs if isinstance(entry, Computed) else ():
        if not (isinstance(entry, TextEntry) and each.key in _FILLED_BY_ROS):
            yield from _needed(each, settled)
