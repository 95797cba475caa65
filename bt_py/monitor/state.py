"""Records, and the state that they add up to. docs/recording-format.md specifies both."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bt_py.core.status import IDLE, RUNNING, Status
from bt_py.monitor.description import Description, users_of_keys
from bt_py.monitor.log.repeats import without_numbers

Record = dict[str, Any]
_RECENT_FAILURES = 20
_IDLE, _RUNNING = IDLE.value, RUNNING.value
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def to_json(data: object) -> bytes:
    """Encode plain data on one line."""
    return _encode(data).encode()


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
    answered: dict[int, Any] = field(default_factory=dict)
    """The uids of the nodes in the last tick, each with the cause of its failure, or None."""
    paused: list[int] = field(default_factory=list)
    """The nodes that will go on where they were: after a pause, or below a Resumable."""
    rounds: dict[str, int] = field(default_factory=dict)
    """How often the root has given each result."""
    recent: list[Any] = field(default_factory=list)
    """The newest failures that were not just the tick before's again, one for each cause."""
    boards: dict[str, dict[str, Any]] = field(default_factory=dict)
    """`[time, value]` by board and key."""
    mutated: list[str] = field(default_factory=list)
    """Each `board/key` whose value has changed in place since it was written."""
    read: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    """What keys held at a node's last transition, if they have changed since.

    It goes by uid and `board/key`, and has `[value]`, or `[]` for no value.
    """
    followed_since: float | None = None
    """The time from which `read` is complete."""
    feeds: dict[str, Any] = field(default_factory=dict)
    """Each feed's latest reading. It has `read` if a tick made it, and else is a sample."""
    feed_times: dict[str, float] = field(default_factory=dict)
    readings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """`[time, reading]` for the feeds that each node has read, by uid and key."""
    facts: dict[str, Any] = field(default_factory=dict)
    wall: list[float] | None = None
    """The run's time and the Unix time at the last facts."""
    has_moved_on: bool = False
    """Whether nodes have changed since the last facts, which may have the same time."""
    raised: dict[str, Any] = field(default_factory=dict)
    """`[time, message]` for each node's last error, by uid."""
    broken: dict[str, int] = field(default_factory=dict)
    """The rules that have been broken, each with the uid of the offending node."""
    stuck: int | None = None
    """The uid of a node whose code has not returned for a while."""
    news: list[Any] = field(default_factory=list)
    """The causes of the last record's failures, but for those that only go on."""
    readers: Mapping[str, list[int]] = field(default_factory=dict, repr=False)
    """The uids of the nodes that read each `board/key`."""

    @classmethod
    def initial(cls, tree: Description | None) -> State:
        """Make the state of a tree that has never run."""
        size, readers = (len(tree["nodes"]), users_of_keys(tree, "reads")) if tree else (0, {})
        return cls([_IDLE] * size, [None] * size, [None] * size, readers=readers)

    @classmethod
    def from_snapshot(cls, record: Record, readers: Mapping[str, list[int]]) -> State:
        """Make the state that a snapshot holds. In format 1 it has `extras` and the whole tick."""
        fields = record["snapshot"] | record.get("extras", {})
        answered = {int(uid): cause for uid, cause in fields.pop("answered", {}).items()}
        answered |= _answers(fields.pop("tick", []), fields.pop("causes", []))
        return cls(**fields, answered=answered, readers=readers)

    def plain(self) -> dict[str, Any]:
        """Return the fields that the records add up to."""
        return {name: it for name, it in vars(self).items() if name not in ("news", "readers")}

    def apply(self, record: Record) -> None:
        """Add a record."""
        self.t = now = record["t"]
        self.news = []
        if "set" in record:
            self._set(record["set"], record.get("mutated", ()))
        if "followed" in record:
            self.read, self.followed_since = {}, now
        if "tick" in record:
            self._take_transitions(record)
        if "tick" in record or "repeat" in record:
            self._end_tick(record)
        if "running" in record:
            self._set_positions(set(record["running"]), record.get("paused", []))
        self.stuck = record.get("stuck")
        for uid, message, *rule in record.get("errors", ()):
            self.raised[str(uid)] = [now, message]
            self.broken |= dict.fromkeys(rule, uid)
        if "facts" in record:
            self.facts, self.wall, self.has_moved_on = record["facts"], [now, record["wall"]], False
        for key, sample in (record.get("samples") or record.get("feeds", {})).items():
            self.feeds[key], self.feed_times[key] = sample, now
        for key, reading, uids in record.get("readings", ()):
            self.feeds[key], self.feed_times[key] = {**reading, "read": True}, now
            for uid in uids:
                self.readings.setdefault(str(uid), {})[key] = [now, reading]

    def _set(self, changes: list[Any], mutated: list[str]) -> None:
        for number, key, *value in changes:
            board, place = self.boards.setdefault(str(number), {}), f"{number}/{key}"
            for uid in self.readers.get(place, ()):
                self.read.setdefault(str(uid), {}).setdefault(place, board.get(key, [])[1:])
            if value:
                board[key] = [self.t, value[0]]
            else:
                board.pop(key, None)
            if place in self.mutated:
                self.mutated.remove(place)
        self.mutated += mutated

    def _take_transitions(self, record: Record) -> None:
        tick, causes = record["tick"], record.get("causes", [])
        self.has_moved_on |= bool(tick)
        if causes:
            self._note_news(tick, causes)
        for transition in tick:
            self.status[transition[0] - 1] = transition[2]
        if "dropped" not in record:
            self.answered = {}
        for uid in record.get("dropped", ()):
            self.answered.pop(uid, None)
        self.answered |= _answers(tick, causes)

    def _end_tick(self, record: Record) -> None:
        self.tick_time = now = self.t
        since, answered = self.since, self.answered
        for uid, cause in answered.items():
            since[uid - 1] = now
            if cause is not None:
                self.failed[uid - 1] = [now, *cause]
        if 1 in answered and self.status[0] not in (_IDLE, _RUNNING):
            result = Status(self.status[0]).name
            self.rounds[result] = self.rounds.get(result, 0) + record.get("repeat", 1)
        if self.read:
            self.read = {uid: held for uid, held in self.read.items() if int(uid) not in answered}
        for key, feed in record.get("feeds", {}).items():  # format 1 has these with a failure
            for uid in answered.keys() & self.readers.get(f"0/{key}", ()):
                self.readings.setdefault(str(uid), {})[key] = [now, feed]
        for uid, place, *value in record.get("read", ()):
            self.read.setdefault(str(uid), {})[place] = value

    def _set_positions(self, running: set[int], paused: list[int]) -> None:
        self.paused, resting = paused, set(paused)
        for index, status in enumerate(self.status):
            if (status == _RUNNING) != (index + 1 in running) and index + 1 not in resting:
                self.status[index] = _IDLE if status == _RUNNING else _RUNNING
                self.since[index] = self.t

    def _note_news(self, tick: list[Any], causes: list[Any]) -> None:
        new = {}
        for uid, old, _, *index in tick:
            if index:
                is_another_run = old == _RUNNING and self.stuck is None  # or it comes twice
                before, cause = None if is_another_run else self.answered.get(uid), causes[index[0]]
                if before != cause and not (before and _is_alike(before, cause)):
                    new[index[0]] = cause
        if new:
            self.news = list(new.values())
            recent = {each[1]: each for each in self.recent}
            for cause in self.news:
                recent.pop(cause[0], None)
                recent[cause[0]] = [self.t, *cause]
            self.recent = list(recent.values())[-_RECENT_FAILURES:]


def _answers(tick: list[Any], causes: list[Any]) -> dict[int, Any]:
    """Return the uids in these transitions, each with the cause of its last failure among them."""
    answers: dict[int, Any] = {each[0]: None for each in tick}
    return answers | {each[0]: causes[each[3]] for each in tick if len(each) > 3}


def _is_alike(before: Any, cause: Any) -> bool:
    """Tell whether two causes are the same, but for the numbers in their reasons."""
    return bool(before[0] == cause[0] and without_numbers(before[1]) == without_numbers(cause[1]))
