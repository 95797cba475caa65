"""Records, and the state that they add up to. docs/monitoring.md specifies both."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bt_py.core.engine.node import Node
from bt_py.core.result import Failure
from bt_py.core.status import FAILURE, IDLE, RUNNING
from bt_py.core.transitions import Transition
from bt_py.monitor.description import Description
from bt_py.monitor.summary import shorten

Record = dict[str, Any]
_RECENT_FAILURES = 20
_IDLE, _RUNNING, _FAILURE = IDLE.value, RUNNING.value, FAILURE.value
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def to_json(data: object) -> bytes:
    """Encode plain data on one line."""
    return _encode(data).encode()


def plain_tick(transitions: Iterable[Transition]) -> Record:
    """Return the part of a record that holds these transitions, with each cause only once."""
    causes: dict[Failure, int] = {}
    tick = [
        (node.uid, old._value_, new._value_)
        if failure is None
        else (node.uid, old._value_, new._value_, causes.setdefault(failure, len(causes)))
        for node, old, new, failure in transitions
    ]
    if not causes:
        return {"tick": tick}
    return {
        "tick": tick,
        "causes": [
            (node.uid, shorten(str(reason), 1000), no_data) for node, reason, no_data in causes
        ],
    }


@dataclass
class State:
    """How a run stands after some records. Lists go by uid, less one."""

    status: list[int]
    """Each node's last transition's new status."""
    since: list[float | None]
    """When that was; None for a node that has had none."""
    failed: list[Any]
    """`[time, uid of the cause, reason, no data]` for each node's last failure."""
    t: float = 0.0
    tick_time: float | None = None
    tick: list[Any] = field(default_factory=list)
    causes: list[Any] = field(default_factory=list)
    recent: list[Any] = field(default_factory=list)
    """The newest failures that were not just the tick before's again, one for each cause."""
    boards: dict[str, dict[str, Any]] = field(default_factory=dict)
    feeds: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    wall: list[float] | None = None
    """The run's time and the Unix time at the last sample."""

    @classmethod
    def initial(cls, size: int) -> State:
        """Make the state of `size` nodes that have never run."""
        return cls([_IDLE] * size, [None] * size, [None] * size)

    def apply(self, record: Record) -> bool:
        """Add a record, and tell whether a node failed in it that had not in the tick before."""
        self.t = now = record["t"]
        news = False
        if "running" in record:
            self._resume(set(record["running"]))
        if "tick" in record:
            news = self._note_failures(record["tick"], record.get("causes", []))
            self.tick, self.causes = record["tick"], record.get("causes", [])
        if "tick" in record or "repeat" in record:
            self.tick_time = now
            status, since = self.status, self.since
            for transition in self.tick:
                index = transition[0] - 1
                status[index], since[index] = transition[2], now
                if len(transition) > 3:
                    self.failed[index] = [now, *self.causes[transition[3]]]
        for number, key, *value in record.get("set", ()):
            board = self.boards.setdefault(str(number), {})
            if value:
                board[key] = [now, value[0]]
            else:
                board.pop(key, None)
        if "facts" in record:
            self.facts, self.wall = record["facts"], [now, record["wall"]]
        if "feeds" in record:
            self.feeds.update(record["feeds"])
        return news

    def _resume(self, running: set[int]) -> None:
        for index, status in enumerate(self.status):
            if (status == _RUNNING) != (index + 1 in running):
                self.status[index] = _IDLE if status == _RUNNING else _RUNNING
                self.since[index] = None if status == _RUNNING else self.t

    def _note_failures(self, tick: list[Any], causes: list[Any]) -> bool:
        if not causes:
            return False
        before = {each[0] for each in self.tick if len(each) > 3}
        new = [causes[each[3]] for each in tick if len(each) > 3 and each[0] not in before]
        if new:
            recent = {each[1]: each for each in self.recent}
            for cause in new:
                recent.pop(cause[0], None)
                recent[cause[0]] = [self.t, *cause]
            self.recent = list(recent.values())[-_RECENT_FAILURES:]
        return bool(new)


@dataclass
class Subject:
    """A tree as the monitors know it. Its `id` tells a client when to fetch it again."""

    description: Description
    classes: Mapping[str, type[Node]]
    id: uuid.UUID = field(default_factory=uuid.uuid4, compare=False)


class Run:
    """One run of a tree, or the lack of one."""

    def __init__(self, subject: Subject | None) -> None:
        self.subject = subject
        self.started = time.time()
        self.state = State.initial(len(subject.description["nodes"]) if subject else 0)
