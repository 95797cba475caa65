"""What runs in and beside each tick: noting transitions and blackboard writes, and no more."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence, Sized

from bt_py.core.clock import PausableClock
from bt_py.core.engine.node import Node
from bt_py.core.observer import Observer
from bt_py.core.record import TickRecord, Transition
from bt_py.core.status import RUNNING
from bt_py.core.tree import Tree
from bt_py.monitor.hub import Hub
from bt_py.monitor.live import Run
from bt_py.monitor.state import Record
from bt_py.monitor.summary import shorten
from bt_py.monitor.watching.sampler import Sampler
from bt_py.monitor.watching.writes import Writes

_WAITING_LINES = 1000


class Tap(Observer):
    """Listens to one run of a tree and sends records of it to the hub."""

    def __init__(self, tree: Tree, run: Run, hub: Hub, sampler: Sampler) -> None:
        self.tree, self.run, self._hub, self._sampler = tree, run, hub, sampler
        self.begun = False
        """Whether the tree has ticked in this run."""
        clock = tree.context.clock
        self._clock = clock.source if isinstance(clock, PausableClock) else clock
        self._origin = self._time = self._clock.now()
        self._last: list[Transition] | None = None
        self._failed: set[Node] = set()
        self._lines: deque[list[object]] = deque(maxlen=_WAITING_LINES)
        self._repeats = 0
        self._ticked = False
        self._lost = 0
        self._writes: Writes | None = None
        # A tick is looked into if something is in `_written`, or the root has gained a key.
        self._written: Sized = ()
        self._keys = tree.blackboard.entries
        self._key_count = len(self._keys)
        self._catch_up()
        self.refresh()
        tree.observe(self)

    def now(self) -> float:
        """Return the time since the run began, pauses included."""
        return self._clock.now() - self._origin

    def note(self, level: int, text: str) -> None:
        """Keep a line of the log for the next record."""
        self._lines.append([self.now(), int(level), shorten(text, 2000)])

    def on_record(self, tick: TickRecord) -> None:
        transitions = tick.transitions
        is_repeat = transitions is self._last and not tick.errors
        if is_repeat and not self._written and len(self._keys) == self._key_count:
            self._repeats += 1
            self._time = self._clock.now()
        elif self.begun or transitions or tick.errors or self.tree.root.node_status is RUNNING:
            self.begun = self._ticked = True
            self._send_repeats()
            record: Record = {"t": self.now()}
            if is_repeat:
                record["repeat"] = 1
            else:
                record["tick"] = self._last = transitions
                if self._hub.recording and self.tree.blackboard.feeds:
                    self._add_feeds_if_failed(record)
            if tick.errors:
                record["errors"] = [
                    [node.uid, shorten(error.message, 1000)] for node, error in tick.errors
                ]
            self._send(self._with_writes(record, transitions), len(transitions))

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
        followed = self._writes is not None
        self._follow_writes(self._hub.recording or self._hub.looked_at())
        record = self._with_writes({"t": self.now()}, ())
        if self._writes is not None and not followed:
            record["followed"] = True
        if self._lines and self.begun:  # a recording starts with its first tick
            record["log"] = list(self._lines)
            self._lines.clear()
        if len(record) > 1:
            self._send(record, 0)
        ticked, self._ticked = self._ticked, False
        return ticked

    def close(self) -> None:
        """End the run, and leave the tree as it was found."""
        self.refresh()
        if self._lost:
            self._hub.send(self._resume())
        self._follow_writes(False)
        self.tree.unobserve(self)

    def _follow_writes(self, wanted: bool) -> None:
        if wanted and self._writes is None:
            assert self.run.subject is not None
            self._writes = Writes(self.tree, self.run.subject.description)
            self._written = self._writes.written
        elif not wanted and self._writes is not None:
            self._writes.close()
            self._writes, self._written = None, ()

    def _with_writes(self, record: Record, tick: Sequence[Transition]) -> Record:
        self._key_count = len(self._keys)
        return record if self._writes is None else record | self._writes.take(tick)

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
