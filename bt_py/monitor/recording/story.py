"""The story of a recorded run, as the lines of a log."""

from __future__ import annotations

from dataclasses import dataclass, field
from logging import ERROR, INFO
from typing import NamedTuple

from bt_py.core.result import Failure
from bt_py.core.status import IDLE, RUNNING, Status
from bt_py.monitor.description import Description, last_uids_below
from bt_py.monitor.log.causes import Change, why_halted
from bt_py.monitor.log.failures import FailureLogger, last_line
from bt_py.monitor.log.names import ShortNames
from bt_py.monitor.log.repeats import RepeatLimiter
from bt_py.monitor.log.values import values_recorded
from bt_py.monitor.replay import Replay
from bt_py.monitor.state import Record


class Line(NamedTuple):
    """Its time counts from the start of the run, and its level is one of `logging`."""

    time: float
    level: int
    text: str


@dataclass(eq=False)
class _RecordedNode:
    name: str
    name_in_path: str
    uid: int
    node_kind: str
    node_path: str
    parent: _RecordedNode | None
    children: list[_RecordedNode] = field(default_factory=list)


def _nodes(tree: Description) -> dict[int, _RecordedNode]:
    nodes: dict[int, _RecordedNode] = {}
    for uid, each in enumerate(tree["nodes"], 1):
        called = each["attributes"].get("ID") if each["kind"] == "SubTree" else None
        name = each.get("step") or each["name"] or called or each["id"]
        parent = nodes.get(each["parent"])
        path = name if parent is None else f"{parent.node_path}/{name}"
        nodes[uid] = _RecordedNode(name, name, uid, each["kind"], path, parent)
        if parent is not None:
            parent.children.append(nodes[uid])
    return nodes


class _TickLogger:
    """Works out the lines from the ticks, for a program that has recorded none of its own."""

    def __init__(self, tree: Description, every_change: bool) -> None:
        self.lines: list[Line] = []
        self.nodes = _nodes(tree)
        self.names = ShortNames(list(self.nodes.values()))
        self._name, self._now = tree["name"], 0.0
        self._last_below = last_uids_below(tree)
        self._tick: list[Change] = []
        self.limiter = RepeatLimiter(self._write, lambda: self._now)
        self._failures = FailureLogger(self._write, self.limiter, lambda: every_change)

    def _write(self, level: int, text: str) -> None:
        self.lines.append(Line(self._now, level, self.names.shorten_paths(text)))

    def add(self, record: Record) -> None:
        self._now, limiter, earlier = record["t"], self.limiter, self._tick
        tick, values = self._whole_tick(record), lambda node: values_recorded(record, node.uid)
        self._failures.log_tick(tick, values)
        for node, _, new, failure in tick:
            if new is IDLE and not node.children:
                why = why_halted(node, tick, earlier, values)
                limiter.write(INFO, f"{node.node_path} was halted{f': {why}' if why else ''}")
            elif node.parent is None and new not in (IDLE, RUNNING):
                limiter.write(*last_line(self._name, new, failure, self._failures.first_cause))

    def _whole_tick(self, record: Record) -> list[Change]:
        causes = [Failure(self.nodes[uid], *rest) for uid, *rest in record.get("causes", ())]
        tick: list[Change] = [
            (self.nodes[uid], Status(old), Status(new), causes[cause[0]] if cause else None)
            for uid, old, new, *cause in record["tick"]
        ]
        if "dropped" in record:
            gone = {*record["dropped"], *(each[0].uid for each in tick)}
            tick += [each for each in self._tick if each[0].uid not in gone]
            tick.sort(key=lambda each: (self._last_below[each[0].uid], -each[0].uid))
        self._tick = tick
        return tick


def log_lines(replay: Replay, every_change: bool = False) -> list[Line]:
    """Return the lines of a recording, oldest first."""
    logger = _TickLogger(replay.tree, every_change)
    logged = [Line(*each[1:]) for each in replay.log]
    errors: list[Line] = []
    for record in replay.records():
        if "tick" in record and "stuck" not in record and (every_change or not logged):
            logger.add(record)
        for uid, message, *_ in record.get("errors", ()):
            name = logger.names.of(logger.nodes[uid])
            errors.append(Line(record["t"], ERROR, f"{name}: {message}"))
    logger.limiter.flush()
    derived = [line for line in logger.lines if not logged or line.level < INFO]
    return sorted([*derived, *logged, *errors], key=lambda line: line.time)
