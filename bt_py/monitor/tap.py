"""What runs in and beside each tick: noting transitions and blackboard writes, and no more."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from itertools import islice
from typing import Any

from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.engine.node import Node
from bt_py.core.status import RUNNING
from bt_py.core.transitions import Transition
from bt_py.core.tree import Tree
from bt_py.monitor.description import blackboards
from bt_py.monitor.hub import Hub
from bt_py.monitor.sampler import Sampler
from bt_py.monitor.state import Record, Run
from bt_py.monitor.summary import summarise

_UNSENT: Any = object()


class _Writes:
    """Finds what has changed on some blackboards, at no cost for the entries that have not."""

    def __init__(self, boards: Mapping[int, Blackboard]) -> None:
        self.written: dict[Entry, None] = {}
        self._tables = {number: board.entries for number, board in boards.items()}
        self._sizes = dict.fromkeys(boards, 0)
        self._board_of: dict[Entry, int] = {}
        self._sent: dict[Entry, Any] = {}
        self._listener = self.written.setdefault

    def take(self) -> list[list[Any]]:
        """Return `[board, key, value]` for each new value, and `[board, key]` for a lost one."""
        if sum(map(len, self._tables.values())) != sum(self._sizes.values()):
            self._find_new_entries()
        changes = []
        for _ in range(len(self.written)):
            entry, _ = self.written.popitem()
            value = MISSING if entry.value is MISSING else summarise(entry.value)
            sent = self._sent.get(entry, _UNSENT)
            if type(value) is not type(sent) or value != sent:
                self._sent[entry] = value
                place = [self._board_of[entry], entry.key]
                changes.append(place if value is MISSING else [*place, value])
        changes.reverse()
        return changes

    def _find_new_entries(self) -> None:
        for number, table in self._tables.items():
            new = list(islice(reversed(table.values()), len(table) - self._sizes[number]))
            self._sizes[number] += len(new)
            for entry in reversed(new):
                if not isinstance(entry, Feed):
                    self._board_of[entry], self.written[entry] = number, None
                    entry.listeners += (self._listener,)

    def close(self) -> None:
        """Leave the entries as they were found."""
        for entry in self._board_of:
            entry.listeners = tuple(each for each in entry.listeners if each is not self._listener)


class Tap:
    """Listens to one run of a tree and sends records of it to the hub."""

    def __init__(self, tree: Tree, run: Run, hub: Hub, sampler: Sampler) -> None:
        self.tree, self.run, self._hub, self._sampler = tree, run, hub, sampler
        self.begun = False
        """Whether the tree has ticked in this run."""
        self._origin = self._time = tree.context.clock.now()
        self._last: tuple[Transition, ...] | None = None
        self._failed: set[Node] = set()
        self._repeats = 0
        self._ticked = False
        self._lost = 0
        self._writes: _Writes | None = None
        # A tick is looked into if something is in `_written`, or the root has gained a key.
        self._written: Sized = ()
        self._keys = tree.blackboard.entries
        self._key_count = len(self._keys)
        self._catch_up()
        self.refresh()
        tree.subscribe(self._listen)

    def now(self) -> float:
        """Return the tree's time since the run began."""
        return self.tree.context.clock.now() - self._origin

    def _listen(self, time: float, transitions: tuple[Transition, ...]) -> None:
        if transitions is self._last and not self._written and len(self._keys) == self._key_count:
            self._repeats += 1
            self._time = time
        elif self.begun or transitions or self.tree.root.node_status is RUNNING:
            self.begun = self._ticked = True
            self._send_repeats()
            record: Record = {"t": time - self._origin}
            if transitions is self._last:
                record["repeat"] = 1
            else:
                record["tick"] = self._last = transitions
                if self._hub.recording and self.tree.blackboard.feeds:
                    self._add_feeds_if_failed(record)
            self._send(self._with_writes(record), len(transitions))

    def _add_feeds_if_failed(self, record: Record) -> None:
        """Keep the values that a new failure was decided on, which the next sample may miss."""
        before, self._failed = self._failed, {each.node for each in record["tick"] if each.failure}
        if self._failed - before and (
            feeds := self._sampler.at_failure(self.tree.blackboard.feeds)
        ):
            record["feeds"] = feeds

    def refresh(self) -> bool:
        """Send what is pending, and tell whether the tree has ticked since the last call."""
        self._send_repeats()
        if self._lost:
            self._catch_up()
        self._follow_writes(self._hub.recording or self._hub.looked_at())
        record = self._with_writes({"t": self.now()})
        if "set" in record:
            self._send(record, 0)
        ticked, self._ticked = self._ticked, False
        return ticked

    def close(self) -> None:
        """End the run, and leave the tree as it was found."""
        self._send_repeats()
        if self._lost:
            self._hub.send(self._resume())
        self._follow_writes(False)
        self.tree.unsubscribe(self._listen)

    def _follow_writes(self, wanted: bool) -> None:
        if wanted and self._writes is None:
            self._writes = _Writes(blackboards(self.tree))
            self._written = self._writes.written
        elif not wanted and self._writes is not None:
            self._writes.close()
            self._writes, self._written = None, ()

    def _with_writes(self, record: Record) -> Record:
        self._key_count = len(self._keys)
        if self._writes is not None and (changes := self._writes.take()):
            record["set"] = changes
        return record

    def _send_repeats(self) -> None:
        if self._repeats:
            self._send({"t": self._time - self._origin, "repeat": self._repeats}, 0)
            self._repeats, self._ticked = 0, True

    def _send(self, record: Record, transitions: int) -> None:
        if self._lost or self._hub.full():
            self._lost += 1
        else:
            self._hub.send(record, transitions + 10 * len(record.get("set", ())))

    def _catch_up(self) -> None:
        """Say how things stand, since the records before this one are missing."""
        if not self._hub.full():
            self._hub.send(self._resume())
            self._lost, self._last = 0, None
            self._follow_writes(False)  # so that every value is sent again

    def _resume(self) -> Record:
        nodes = self.tree.nodes if self.tree.root.node_status is RUNNING else ()
        running = [
            node.uid for node in nodes if node.node_status is RUNNING and not node.awaits_resume
        ]
        return {"t": self.now(), "running": running, "lost": self._lost}
