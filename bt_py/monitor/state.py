"""Records, and the state that they add up to. docs/monitoring.md specifies both."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bt_py.core.status import FAILURE, IDLE, RUNNING
from bt_py.monitor.description import Description, users_of_keys

Record = dict[str, Any]
_RECENT_FAILURES = 20
_EXTRAS = ("raised", "stuck", "read", "followed_since", "feed_times")
"""The fields of a State that a snapshot may lack."""
_NUMBER = re.compile(r"-?\d[\d.e+-]*")
_IDLE, _RUNNING, _FAILURE = IDLE.value, RUNNING.value, FAILURE.value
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
    tick: list[Any] = field(default_factory=list)
    causes: list[Any] = field(default_factory=list)
    recent: list[Any] = field(default_factory=list)
    """The newest failures that were not just the tick before's again, one for each cause."""
    boards: dict[str, dict[str, Any]] = field(default_factory=dict)
    feeds: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    wall: list[float] | None = None
    """The run's time and the Unix time at the last sample."""
    raised: dict[str, Any] = field(default_factory=dict)
    """`[time, message]` for each node's last error, by uid."""
    stuck: int | None = None
    """The uid of a node whose code has not returned for a while."""
    read: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    """What keys held at a node's last transition, if they have changed since.

    It goes by uid and `board/key`, and has `[value]`, or `[]` for no value.
    """
    followed_since: float | None = None
    """The time from which `read` is complete."""
    feed_times: dict[str, float] = field(default_factory=dict)
    """When each of `feeds` was read."""
    news: list[Any] = field(default_factory=list)
    """The causes of the last record's failures, but for those that only go on."""
    readers: Mapping[str, list[int]] = field(default_factory=dict, repr=False)
    """The uids of the nodes that read each `board/key`."""

    @classmethod
    def initial(cls, tree: Description | None) -> State:
        """Make the state of a tree that has never run."""
        size, readers = (len(tree["nodes"]), users_of_keys(tree, "reads")) if tree else (0, {})
        return cls([_IDLE] * size, [None] * size, [None] * size, readers=readers)

    def plain(self) -> dict[str, Any]:
        """Return the fields that the records add up to."""
        return {name: it for name, it in vars(self).items() if name not in ("news", "readers")}

    def snapshot(self) -> Record:
        """Return the part of a record that holds this state."""
        fields = self.plain()
        extras = {name: fields.pop(name) for name in _EXTRAS}
        return {"snapshot": fields, "extras": extras}

    def apply(self, record: Record) -> bool:
        """Add a record, and tell whether it has a failure that is not the tick before's again."""
        self.t = now = record["t"]
        self.news, self.stuck = [], record.get("stuck")
        if "running" in record:
            self._resume(set(record["running"]))
        if "tick" in record:
            self._note_failures(record["tick"], record.get("causes", []))
            self.set_last_tick(record)
        if "set" in record:
            self._set(record["set"])
        if "followed" in record:
            self.read, self.followed_since = {}, now
        if "tick" in record or "repeat" in record:
            self._apply_tick(record)
        for uid, message in record.get("errors", ()):
            self.raised[str(uid)] = [now, message]
        if "facts" in record:
            self.facts, self.wall = record["facts"], [now, record["wall"]]
        if "feeds" in record:
            self.feeds.update(record["feeds"])
            self.feed_times.update(dict.fromkeys(record["feeds"], now))
        return bool(self.news)

    def set_last_tick(self, record: Record) -> None:
        """Take a record's tick as the one that the next repeats, or is compared with."""
        self.tick, self.causes = record["tick"], record.get("causes", [])

    def _set(self, changes: list[Any]) -> None:
        for number, key, *value in changes:
            board, place = self.boards.setdefault(str(number), {}), f"{number}/{key}"
            for uid in self.readers.get(place, ()):
                self.read.setdefault(str(uid), {}).setdefault(place, board.get(key, [])[1:])
            if value:
                board[key] = [self.t, value[0]]
            else:
                board.pop(key, None)

    def _apply_tick(self, record: Record) -> None:
        self.tick_time = now = self.t
        status, since = self.status, self.since
        for transition in self.tick:
            index = transition[0] - 1
            status[index], since[index] = transition[2], now
            if len(transition) > 3:
                self.failed[index] = [now, *self.causes[transition[3]]]
        if self.read or "feeds" in record:
            ticked = {transition[0] for transition in self.tick}
            self.read = {uid: held for uid, held in self.read.items() if int(uid) not in ticked}
            for key, feed in record.get("feeds", {}).items():
                for uid in ticked.intersection(self.readers.get(f"0/{key}", ())):
                    value = [feed["value"]] if "value" in feed else []
                    self.read.setdefault(str(uid), {})[f"0/{key}"] = value
        for uid, place, *value in record.get("read", ()):
            self.read.setdefault(str(uid), {})[place] = value

    def _resume(self, running: set[int]) -> None:
        for index, status in enumerate(self.status):
            if (status == _RUNNING) != (index + 1 in running):
                self.status[index] = _IDLE if status == _RUNNING else _RUNNING
                self.since[index] = None if status == _RUNNING else self.t

    def _note_failures(self, tick: list[Any], causes: list[Any]) -> None:
        if not causes:
            return
        before = {each[0]: self.causes[each[3]] for each in self.tick if len(each) > 3}
        new = {}
        for each in tick:
            if len(each) > 3:
                was, cause = None if each[1] == _RUNNING else before.get(each[0]), causes[each[3]]
                if was != cause and not (was and _is_alike(was, cause)):
                    new[each[3]] = cause
        if new:
            self.news = list(new.values())
            recent = {each[1]: each for each in self.recent}
            for cause in self.news:
                recent.pop(cause[0], None)
                recent[cause[0]] = [self.t, *cause]
            self.recent = list(recent.values())[-_RECENT_FAILURES:]


def _is_alike(before: Any, cause: Any) -> bool:
    """Tell whether two causes are the same, but for the numbers in their reasons."""
    return bool(before[0] == cause[0] and _NUMBER.sub("", before[1]) == _NUMBER.sub("", cause[1]))
