"""Reads a recording, and finds the state at any step of it."""

from __future__ import annotations

import math
import os
import sys
import uuid
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.status import Status
from bt_py.monitor.description import users_of_keys
from bt_py.monitor.live import LOG_LINES
from bt_py.monitor.log.causes import VERBS
from bt_py.monitor.log.values import values_recorded
from bt_py.monitor.recording.listing import list_runs
from bt_py.monitor.recording.reading import (
    DAMAGE,
    MAX_LINE,
    decode,
    decode_record,
    is_meant_as_one,
    read_header,
)
from bt_py.monitor.state import Record, State, to_json

_ENDED = ("SUCCESS", "FAILURE", "SKIPPED", "ERROR", "IDLE")
_STATUSES = {status.value for status in Status}
_IDLE = Status.IDLE.value
_MOMENT = 0.02
_MARKS = 1000
"""The most failure marks that a timeline is drawn with."""
_PAGE = 50
"""How many incidents the page lists at a time."""


class Incident(NamedTuple):
    """A failure that is not the tick before's again, an error, or a halt with neither."""

    step: int
    uid: int
    """The node behind it."""
    reason: str
    kind: str
    """`failure`, `no data`, `error` or `halt`."""


class LogLine(NamedTuple):
    """A line of the log, with the step that it is about."""

    step: int
    time: float
    level: int
    text: str


def find_recording(name: str) -> Path | None:
    """Return the recording that a file is or a folder got last, or None for any other file."""
    path = Path(name)
    if path.is_dir():
        runs = list_runs(path)
        if not runs:
            raise TreeError("this folder has no recording (*.btrec)", name)
        return path / runs[0].name
    return path if is_meant_as_one(path) else None


class Replay:
    """A recording, indexed. A step is one of its records; only offsets and times stay in memory.

    Use it from one thread at a time.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.times = array("d")
        self.incidents: list[Incident] = []
        """In order. One step may have several."""
        self.log: list[LogLine] = []
        self.id = uuid.uuid4().hex
        self._changes = array("q")
        self._snapshots: list[tuple[int, int]] = []  # first step, offset
        self._state: State | None = None
        """The state after the lines read so far. None after damage, until the next snapshot."""
        self._lines, self._records = 1, 0
        self._lacks_start = self._has_ended = False
        self._gaps = self._damaged_line = self._damaged_log_line = 0
        self._file = open(path, "rb")  # noqa: SIM115 - a recorder may replace the file meanwhile
        try:
            self.started, self.tree = read_header(self._file, self.path)
            self._readers = users_of_keys(self.tree, "reads")
            nodes = dict(enumerate(self.tree["nodes"], 1))
            self._parents = {each["parent"] for each in nodes.values()}
            inverters = {uid for uid, each in nodes.items() if each["id"] == "Inverter"}
            conditions = {uid for uid, each in nodes.items() if each["kind"] == "Condition"}
            self._inverted = {uid for uid in conditions if nodes[uid]["parent"] in inverters}
            """Their "no" is the good news, and no incident."""
            self._read_to = self._file.tell()
            self.read_on()
            if not self.times:
                problem = "is damaged here" if self._damaged_line else "ends before its first tick"
                raise TreeError(f"the recording {problem}", self.path, self._damaged_line)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Let go of the file."""
        self._file.close()

    def state_at(self, step: int) -> State:
        """Return the state just after a step."""
        first, offset = self._snapshots[bisect_right(self._snapshots, (step, math.inf)) - 1]
        self._file.seek(offset)
        state = self._restore(decode(self._file.readline()))
        for _ in range(first, step + 1):
            state.apply(decode_record(self._file.readline())[0])
        return state

    def records(self) -> Iterator[Record]:
        """Yield the record of each step, in order."""
        ends = [first for first, _ in self._snapshots[1:]] + [len(self.times)]
        for (first, offset), end in zip(self._snapshots, ends, strict=True):
            self._file.seek(offset)
            _, *lines = (self._file.readline() for _ in range(first, end + 1))
            yield from (decode_record(line)[0] for line in lines)

    @property
    def notes(self) -> list[str]:
        """What a reader should know: that the file was cut short, has gaps, or is damaged."""
        line, log_line = self._damaged_line, self._damaged_log_line
        notes = {
            "The start of the run is missing: the newest part is kept.": self._lacks_start,
            f"Line {line} is damaged; what depends on it is left out.": line,
            f"Line {log_line} is damaged; some of the log is left out.": log_line,
            f"The recorder could not keep up, and left {self._gaps} gap(s).": self._gaps,
            "The recording has no end: its program was killed, or still runs.": not self._has_ended,
        }
        return [note for note, applies in notes.items() if applies]

    def is_replaced(self) -> bool:
        """Tell whether the path leads to another file by now, or the file has become shorter."""
        try:
            named, opened = os.stat(self.path), os.fstat(self._file.fileno())
        except OSError:
            return False
        return not os.path.samestat(named, opened) or opened.st_size < self._read_to

    def tree_json(self, in_folder: bool = False) -> bytes:
        """Answer the page's request for the tree."""
        about = {"mode": "replay", "started": self.started, "in_folder": in_folder}
        about["file"] = os.path.basename(self.path)
        return to_json({**about, "tree": self.tree, **self._extent()})

    def _extent(self) -> dict[str, Any]:
        """Return what changes as the file grows."""
        start, end = self.times[0], self.times[-1]
        width = (end - start) / _MARKS or 1
        marks = {self.times[each.step] // width: self.times[each.step] for each in self.incidents}
        timeline: dict[str, Any] = {"start": start, "end": end, "failures": list(marks.values())}
        if self._state is not None and self._state.facts.get("story"):
            timeline["story"] = {  # its ticks may all have one time, so the page goes by steps
                "steps": self._changes[-1] + 1 if self._changes else 1,
                "failures": [each.step for each in self.incidents[:_MARKS]],
            }
        return {"id": self.id, "lines": self._lines, "notes": self.notes, "timeline": timeline}

    def state_json(self, query: Mapping[str, str]) -> bytes:
        """Answer the page's request for a state, and what lies near it.

        The query has a `step`, the number of an `incident`, or a `time`. Several steps can have
        one time: `back` counts from the last of them. `first` is an incident that must be listed.
        With `known`, a number of lines, it asks only whether the file has grown beyond those.
        """
        if "known" in query:
            has_grown = int(query["known"]) != self._lines
            return to_json(self._extent() if has_grown else {"id": self.id})
        chosen = None
        if "incident" in query and self.incidents:
            chosen = _within(int(query["incident"]), len(self.incidents))
            step = self.incidents[chosen].step
        elif "time" in query:
            step = bisect_right(self.times, float(query["time"])) - 1 - int(query.get("back", 0))
        else:
            step = int(query.get("step", 0))
        step = _within(step, len(self.times))
        if chosen is None and "node" in query:
            chosen = self._incident_of(step, int(query["node"]))
        if chosen is None:  # the incidents of this very step are still to be visited
            later = bisect_left(self.incidents, (step,))
            earlier = later - 1
        else:
            earlier, later = chosen - 1, chosen + 1
        before, after = bisect_left(self._changes, step), bisect_right(self._changes, step)
        near = {
            "previous-failure": earlier if earlier >= 0 else None,
            "next-failure": later if later < len(self.incidents) else None,
            "previous-change": self._changes[before - 1] if before else None,
            "next-change": self._changes[after] if after < len(self._changes) else None,
        }
        time = self.times[step]
        place = {"step": step, "time": time, "back": bisect_right(self.times, time) - 1 - step}
        listed = self._list_incidents(int(query.get("first", earlier + 1)), chosen)
        state = self.state_at(step).plain()
        around = {"near": near, "incidents": listed, "log": self._log_around(step)}
        return to_json({"id": self.id, **place, **around, "state": state})

    def _log_around(self, step: int) -> list[dict[str, Any]]:
        end = bisect_left(self.log, (step + 1,))
        lines = self.log[max(0, end - LOG_LINES) : end + LOG_LINES // 2]
        return [{**each._asdict(), "later": each.step > step} for each in lines]

    def _incident_of(self, step: int, uid: int) -> int | None:
        numbers = range(*(bisect_left(self.incidents, (each,)) for each in (step, step + 1)))
        return next((number for number in numbers if self.incidents[number].uid == uid), None)

    def _list_incidents(self, including: int, chosen: int | None) -> dict[str, Any]:
        first = _within(including, len(self.incidents)) // _PAGE * _PAGE
        rows = [
            {"number": number, "time": self.times[each.step], **each._asdict()}
            for number, each in enumerate(self.incidents[first : first + _PAGE], first)
        ]
        return {"count": len(self.incidents), "chosen": chosen, "rows": rows}

    def _restore(self, record: Record) -> State:
        state = State.from_snapshot(record, self._readers)
        if {len(state.status), len(state.since), len(state.failed)} != {len(self.tree["nodes"])}:
            raise ValueError("a snapshot of another tree")
        return state

    def read_on(self) -> None:
        """Index the whole lines that the file has gained."""
        self._file.seek(self._read_to)
        while (line := self._file.readline(MAX_LINE)).endswith(b"\n"):
            self._lines += 1
            try:
                self._add_line(line)
            except DAMAGE:
                self._damaged_line = self._damaged_line or self._lines
                self._state, self._has_ended = None, False
            self._read_to += len(line)

    def _add_line(self, line: bytes) -> None:
        record, lost_log = decode_record(line)
        if lost_log:
            self._damaged_log_line = self._damaged_log_line or self._lines
        if "snapshot" in record:
            self._lacks_start |= bool(record["after"]) and not self.times
            self._gaps += self._state is not None and record["after"] != self._records
            self._state, self._records = self._restore(record), int(record["after"])
            self._snapshots.append((len(self.times), self._read_to))
        elif self._state is not None:
            self._add_step(self._state, record)
            self._records += 1
            self._gaps += bool(record.get("lost"))
        # A file stays open after its run, for the goals that are still stopping.
        if "end" in record or "facts" in record:
            self._has_ended = "end" in record or record["facts"].get("status") in _ENDED
        elif record.get("tick"):
            self._has_ended = False

    def _add_step(self, state: State, record: Record) -> None:
        time = float(record["t"])
        if not math.isfinite(time):
            raise ValueError("a time that is no time")
        _check_tick(record, len(state.status))
        halts = self._halts(record, state.status)
        state.apply(record)
        found = [
            (uid, why, "no data" if blind else "failure")
            for uid, why, blind in state.news
            if blind or uid not in self._inverted
        ]
        found += [(uid, message, "error") for uid, message, *_ in record.get("errors", ())]
        if not all(0 < uid <= len(state.status) for uid, _, _ in found):
            raise ValueError("a node that the tree lacks")
        step = len(self.times)
        found = found or halts
        self.incidents += [Incident(step, uid, sys.intern(why), kind) for uid, why, kind in found]
        if record.get("tick") or record.keys() & {"set", "errors", "stuck", "paused"}:
            self._changes.append(step)
        self.times.append(max(time, self.times[-1]) if self.times else time)
        for when, level, text in record.get("log", ()):
            self.log.append(LogLine(self._step_of_line(when), when, level, text))

    def _halts(self, record: Record, before: Sequence[int]) -> list[tuple[int, str, str]]:
        """Find the leaves that were halted because a node has changed its answer, as in a guard."""
        tick = record.get("tick", ())
        halted = [it[0] for it in tick if it[2] == _IDLE and it[0] not in self._parents]
        if not halted:
            return []
        turn = next((it for it in tick if it[2] not in (_IDLE, before[it[0] - 1])), None)
        if turn is None:
            return []
        node, verb = self.tree["nodes"][turn[0] - 1], VERBS[Status(turn[2])]
        why = f"halted: {node['name'] or node['id']} {verb}{values_recorded(record, turn[0])}"
        return [(uid, why, "halt") for uid in halted]

    def _step_of_line(self, time: float) -> int:
        """A line is written a moment before or after the record of its tick."""
        step = max(0, bisect_right(self.times, time + _MOMENT) - 1)
        changes = bisect_right(self._changes, step)
        if changes and time - self.times[self._changes[changes - 1]] < _MOMENT:
            step = self._changes[changes - 1]
        return max(step, self.log[-1].step) if self.log else step


def _check_tick(record: Record, nodes: int) -> None:
    """Raise unless the story of the record's tick can be told."""
    uids = [uid for uid, _, _ in record.get("causes", ())]
    uids += [*record.get("dropped", ()), *record.get("paused", ())]
    for uid, old, new, *_ in record.get("tick", ()):
        uids.append(uid)
        if old not in _STATUSES or new not in _STATUSES:
            raise ValueError("a status that does not exist")
    if not all(type(uid) is int and 0 < uid <= nodes for uid in uids):
        raise ValueError("a node that the tree lacks")


def _within(index: int, count: int) -> int:
    return max(0, min(index, count - 1))
