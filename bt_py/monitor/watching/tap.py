"""The observer that turns a tree's tick records into the records of the monitors."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Container, Mapping, Sequence
from typing import Protocol

from bt_py.core.clock import PausableClock
from bt_py.core.data.feed import Feed
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.observer import Observer, RuleError
from bt_py.core.record import Reading, TickRecord, Transition
from bt_py.core.status import RUNNING
from bt_py.core.tree import Tree
from bt_py.monitor.live import Run, Subject
from bt_py.monitor.state import Record
from bt_py.monitor.summary import shorten
from bt_py.monitor.watching.feeds import PERIOD, FeedSampler, readings_of
from bt_py.monitor.watching.writes import Writes

_WAITING_LINES = 1000


class Sink(Protocol):
    """What takes a tap's records: the Hub, or a rehearsal."""

    def begin(self, run: Run) -> None: ...
    def send(self, record: Record) -> None: ...
    def full(self) -> bool: ...
    def looked_at(self) -> bool: ...


class Tap(Observer):
    """Follows one run of a tree, and sends records of it to the hub."""

    def __init__(self, tree: Tree, subject: Subject, hub: Sink, every_tick: bool) -> None:
        self.tree, self._hub, self._every_tick = tree, hub, every_tick
        self.run = Run(subject, tree.busy_node, self._tick_so_far)
        self._sampler = FeedSampler()
        self._writes = Writes(tree, subject.description)
        clock = tree.context.clock
        self._clock = clock.source if isinstance(clock, PausableClock) else clock
        self._origin = self._clock.now()
        self._has_begun = self._has_ticked = False
        self._last: Sequence[Transition] | None = None
        self._repeats, self._repeated_at = 0, 0.0
        self._all_readings_due = -math.inf
        self._reads: Mapping[Node, Mapping[str, Reading]] = {}
        self._lines: deque[list[object]] = deque(maxlen=_WAITING_LINES)
        self._has_resumable = any(node.node_facts.pauses_child for node in tree.nodes)
        self._paused: list[int] = []
        self._lost = 0
        hub.begin(self.run)
        self._send_whole_state()
        tree.observe(self)

    def now(self) -> float:
        """Return the time since the run began, pauses included."""
        return self._clock.now() - self._origin

    def note(self, level: int, text: str) -> None:
        """Keep a line of the log for the next record."""
        self._lines.append([round(self.now(), 6), int(level), shorten(text, 2000)])

    def on_record(self, tick: TickRecord) -> None:
        now = self._clock.now() - self._origin
        is_repeat = tick.transitions is self._last and not (tick.errors or self._every_tick)
        is_due = now >= self._all_readings_due and bool(tick.reads)
        if tick.kind == "restore":
            self._send_repeats()
            self._send_whole_state()
        elif is_repeat and not (is_due or self._writes.has_news()):
            self._repeats, self._repeated_at, self._has_ticked = self._repeats + 1, now, True
        elif self._has_begun or tick.kind == "tick" or tick.transitions or tick.errors:
            self._has_begun = self._has_ticked = True
            self._send_repeats()
            self._send(self._record_of(tick, now, is_repeat, is_due))
            self._send_lines()
        else:
            self._send_positions()

    def _record_of(self, tick: TickRecord, now: float, is_repeat: bool, is_due: bool) -> Record:
        """With `is_due` it has all the tick's readings, and else only those behind a change."""
        readers_before, self._reads = self._reads, tick.reads
        record: Record = {"t": now, "repeat": 1} if is_repeat else {"t": now}
        if not is_repeat:
            record["tick"] = self._last = tick.transitions
            if self._has_resumable or self._paused or tick.kind != "tick":
                record |= self._new_positions()
        if tick.errors:
            record["errors"] = [_describe_error(node, error) for node, error in tick.errors]
        if is_due and not self._every_tick:
            self._all_readings_due = now + (PERIOD if self._hub.looked_at() else 2 * PERIOD)
        if tick.reads:
            readers = tick.reads if is_due else _deciders(tick, readers_before)
            record |= readings_of(tick, readers, self.tree.blackboard.feeds)
        if self._every_tick and tick.kind == "tick":
            record |= self.sample_feeds(is_ticking=True)
        return record | self._writes.take(tick.transitions)

    def refresh(self) -> bool:
        """Send what is pending, and tell whether the tree has ticked since the last call."""
        has_ticked, self._has_ticked = self._has_ticked, False
        self._send_repeats()
        self._send_lines()
        if self._lost and not self._hub.full():
            self._send_whole_state()
        if self._paused or not has_ticked or _is_frozen(self.tree.root):
            self._send_positions()
        self._writes.look_for_changes_in_place(has_ticked)
        if writes := self._writes.take(()):
            self._send({"t": self.now(), **writes})
        return has_ticked

    def sample_feeds(self, is_ticking: bool) -> Record:
        """Return the `samples` field, for the feeds that the ticks do not read."""
        read = {key for keys in self._reads.values() for key in keys} if is_ticking else ()
        feeds = (it for key, it in self.tree.blackboard.feeds.items() if key not in read)
        samples = self._sampler.sample(feed for feed in feeds if isinstance(feed, Feed))
        return {"samples": samples} if samples else {}

    def close(self) -> None:
        """End the run, and leave the tree as it was found."""
        self._writes.look_for_changes_in_place(True, at_once=True)
        self.refresh()
        if self._lost:
            self._send_whole_state()
        self._writes.close()
        self.tree.unobserve(self)

    def _tick_so_far(self) -> Record:
        """Return what a tick that is stuck has done. The hub's thread calls this."""
        tick = self.tree.context.record
        so_far = {"tick": tick.transitions[:], **self._writes.peek()}
        return so_far | readings_of(tick, list(tick.reads), self.tree.blackboard.feeds)

    def _send_repeats(self) -> None:
        if self._repeats:
            self._send({"t": self._repeated_at, "repeat": self._repeats})
            self._repeats = 0

    def _send_lines(self) -> None:
        if self._lines and self._has_begun:  # a recording starts with its first tick
            now = round(self.now(), 6)  # a story's sentences are noted before their tick
            lines = [[now if self._every_tick else time, *rest] for time, *rest in self._lines]
            self._send({"t": now, "log": lines})
            self._lines.clear()

    def _send(self, record: Record) -> None:
        if self._lost or self._hub.full():
            self._lost += 1
        else:
            self._hub.send(record)

    def _send_whole_state(self) -> None:
        """Say how things stand, since the records before this one are missing."""
        self._writes.take_all_again()
        record = {"t": self.now(), **self._positions(), "lost": self._lost, "followed": True}
        self._hub.send(record | self._writes.take(()))
        self._lost, self._last, self._paused = 0, None, record["paused"]

    def _send_positions(self) -> None:
        if positions := self._new_positions():
            self._send_repeats()
            self._send({"t": self.now(), **positions})

    def _new_positions(self) -> Record:
        """Return the running and the paused nodes, unless the paused ones are as they were."""
        positions = self._positions()
        before, self._paused = self._paused, positions["paused"]
        return {} if before == self._paused else positions

    def _positions(self) -> Record:
        working = _at_work(self.tree.root)
        begun = [node for node in self.tree.nodes if node.node_status is RUNNING]
        return {
            "running": [node.uid for node in begun if node in working],
            "paused": [node.uid for node in begun if node not in working],
        }


def _is_frozen(node: Node) -> bool:
    clock = node.context.clock
    return isinstance(clock, PausableClock) and clock.is_paused


def _at_work(node: Node) -> set[Node]:
    """Return the RUNNING nodes of a branch that do not just wait to be resumed."""
    if node.node_status is not RUNNING or node.awaits_resume or _is_frozen(node):
        return set()
    children = [child for child in node.children if child.node_status is RUNNING]
    below = set().union(*map(_at_work, children))
    return {node, *below} if below or not children else set()


def _deciders(tick: TickRecord, readers_before: Container[Node]) -> list[Node]:
    """Return the nodes whose readings are behind a change. If work starts or ends, all are."""
    if tick.errors or any(RUNNING in (each.old, each.new) for each in tick.changes):
        return list(tick.reads)
    changed = {each.node for each in tick.changes}
    return [node for node in tick.reads if node in changed or node not in readers_before]


def _describe_error(node: Node, error: TreeError) -> list[object]:
    message = shorten(error.message, 1000)
    if isinstance(error, RuleError):
        return [error.culprit_uid or node.uid, message, error.rule_name]
    return [node.uid, message]
