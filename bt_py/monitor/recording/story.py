"""The story of a recorded run, as the lines of a log."""

from __future__ import annotations

from dataclasses import dataclass, field
from logging import ERROR, INFO
from typing import NamedTuple

from bt_py.core.result import Failure
from bt_py.core.status import IDLE, RUNNING, Status
from bt_py.monitor.description import Description
from bt_py.monitor.log.causes import Change, why_halted
from bt_py.monitor.log.failures import FailureLogger, last_line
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
        nodes[uid] = _RecordedNode(name, uid, each["kind"], path, parent)
        if parent is not None:
            parent.children.append(nodes[uid])
    return nodes


class _Reteller:
    """Works out the lines from the ticks, for a program that has recorded none of its own."""

    def __init__(self, tree: Description, every_change: bool) -> None:
        self.lines: list[Line] = []
        self.nodes = _nodes(tree)
        self._name, self._now = tree["name"], 0.0
        self._teller = FailureLogger(self._write, lambda: self._now, lambda: every_change)

    def _write(self, level: int, text: str) -> None:
        self.lines.append(Line(self._now, level, text))

    def hear(self, record: Record) -> None:
        self._now, folder = record["t"], self._teller.folder
        causes = [Failure(self.nodes[uid], *rest) for uid, *rest in record.get("causes", ())]
        tick: list[Change] = [
            (self.nodes[uid], Status(old), Status(new), causes[cause[0]] if cause else None)
            for uid, old, new, *cause in record["tick"]
        ]
        self._teller.tell(tick)
        for node, _, new, failure in tick:
            if new is IDLE and not node.children:
                why = why_halted(node.node_path, tick)
                folder.say(INFO, f"{node.node_path} was halted{f': {why}' if why else ''}")
            elif node.parent is None and new not in (IDLE, RUNNING):
                folder.say(*last_line(self._name, new, failure, self._teller.first_cause))

    def finish(self) -> None:
        self._teller.folder.flush()


def tell(replay: Replay, every_change: bool = False) -> list[Line]:
    """Return the lines of a recording, oldest first."""
    reteller = _Reteller(replay.tree, every_change)
    logged: list[Line] = []
    errors: list[Line] = []
    for record in replay.records():
        logged += [Line(*each) for each in record.get("log", ())]
        if "tick" in record and (every_change or not logged):
            reteller.hear(record)
        for uid, message in record.get("errors", ()):
            errors.append(Line(record["t"], ERROR, f"{reteller.nodes[uid].node_path}: {message}"))
    reteller.finish()
    retold = [line for line in reteller.lines if not logged or line.level < INFO]
    return sorted([*retold, *errors, *logged], key=lambda line: line.time)
