"""Reads a recording, and finds the state at any step of it."""

from __future__ import annotations

import json
import math
import os
import threading
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from bt_py.core.errors import TreeError
from bt_py.monitor.description import Description
from bt_py.monitor.files import MAGIC, VERSION
from bt_py.monitor.state import Record, State, to_json

_MAX_LINE = 100_000_000
_MARKS = 1000
"""The most failure marks that a timeline is drawn with."""
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


def _finite(text: str) -> NoReturn:
    raise ValueError(f"{text} is not JSON")


_decode = json.JSONDecoder(parse_constant=_finite).decode


def find_recording(name: str) -> Path | None:
    """Return the recording that a file is or a folder got last, or None for any other file."""
    path = Path(name)
    if path.is_dir():
        newest = max(path.glob("*.btrec"), key=os.path.getmtime, default=None)
        if newest is None:
            raise TreeError("this folder has no recording (*.btrec)", name)
        return newest
    with path.open("rb") as file:
        return path if path.suffix == ".btrec" or file.read(len(MAGIC)) == MAGIC else None


class Replay:
    """A recording, indexed. A step is one of its records; only offsets and times stay in memory."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.notes: list[str] = []
        """What a reader should know: that the file was cut short, has gaps, or is damaged."""
        self.times = array("d")
        self.failures = array("q")
        """The steps at which a node failed that had not in the tick before."""
        self._changes = array("q")
        self._snapshots: list[tuple[int, int]] = []  # first step, offset
        self._lock = threading.Lock()
        self._file = open(path, "rb")  # noqa: SIM115 - a recorder may replace the file meanwhile
        try:
            self.tree = self._read_header()
            self._index()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Let go of the file."""
        self._file.close()

    def state_at(self, step: int) -> State:
        """Return the state just after a step."""
        first, offset = self._snapshots[bisect_right(self._snapshots, (step, math.inf)) - 1]
        with self._lock:
            self._file.seek(offset)
            state = self._restore(_decode(self._file.readline().decode()))
            for _ in range(first, step + 1):
                state.apply(_decode(self._file.readline().decode()))
        return state

    def tree_json(self) -> bytes:
        """Answer the page's request for the tree."""
        start, end = self.times[0], self.times[-1]
        width = (end - start) / _MARKS or 1
        marks = {self.times[step] // width: self.times[step] for step in self.failures}
        timeline = {"start": start, "end": end, "failures": list(marks.values())}
        about = {"mode": "replay", "file": os.path.basename(self.path)}
        return to_json({**about, "tree": self.tree, "timeline": timeline, "notes": self.notes})

    def state_json(self, query: Mapping[str, str]) -> bytes:
        """Answer the page's request for the state at a `time` or a `step`, and what lies near."""
        if "time" in query:
            step = bisect_right(self.times, float(query["time"])) - 1
        else:
            step = int(query.get("step", 0))
        step = max(0, min(step, len(self.times) - 1))
        near = {}
        for name, steps in (("failure", self.failures), ("change", self._changes)):
            before, after = bisect_left(steps, step), bisect_right(steps, step)
            near[f"previous-{name}"] = steps[before - 1] if before else None
            near[f"next-{name}"] = steps[after] if after < len(steps) else None
        state = vars(self.state_at(step))
        return to_json({"step": step, "near": near, "state": state})

    def _read_header(self) -> Description:
        if self._file.read(len(MAGIC)) != MAGIC:
            raise TreeError("this is not a bt_py recording", self.path)
        try:
            header = _decode((MAGIC + self._file.readline(_MAX_LINE)).decode())
            if header["version"] > VERSION:
                raise TreeError(
                    f"this recording has format version {header['version']}, and this bt_py reads"
                    f" up to version {VERSION}; open it with a newer bt_py",
                    self.path,
                )
            tree: Description = header["tree"]
            _check_tree(tree)
        except _DAMAGE:
            raise TreeError("the recording's first line is damaged", self.path) from None
        return tree

    def _restore(self, record: Record) -> State:
        state = State(**record["snapshot"])
        if {len(state.status), len(state.since), len(state.failed)} != {len(self.tree["nodes"])}:
            raise ValueError("a snapshot of another tree")
        return state

    def _index(self) -> None:
        state: State | None = None
        record: Record = {}
        damaged: list[int] = []
        count = gaps = 0
        for number, line in enumerate(iter(lambda: self._file.readline(_MAX_LINE), b""), 2):
            if not line.endswith(b"\n"):
                break
            try:
                record = _decode(line.decode())
                if "snapshot" in record:
                    if record["after"] and not self.times:
                        self.notes.append(
                            "The start of the run is missing: the newest part is kept."
                        )
                    gaps += state is not None and record["after"] != count
                    state, count = self._restore(record), int(record["after"])
                    self._snapshots.append((len(self.times), self._file.tell() - len(line)))
                elif state is not None:
                    self._add_step(state, record)
                    count += 1
                    gaps += bool(record.get("lost"))
            except _DAMAGE:
                damaged.append(number)
                state, record = None, {}
        if not self.times:
            problem = "is damaged here" if damaged else "ends before its first tick"
            raise TreeError(f"the recording {problem}", self.path, damaged[0] if damaged else 0)
        if damaged:
            self.notes.append(f"Line {damaged[0]} is damaged; what depends on it is left out.")
        if gaps:
            self.notes.append(f"The recorder could not keep up, and left {gaps} gap(s).")
        if "end" not in record:
            self.notes.append("The recording has no end: its program was killed, or still runs.")

    def _add_step(self, state: State, record: Record) -> None:
        time = float(record["t"])
        if not math.isfinite(time):
            raise ValueError("a time that is no time")
        if state.apply(record):
            self.failures.append(len(self.times))
        if record.get("tick") or "set" in record:
            self._changes.append(len(self.times))
        self.times.append(max(time, self.times[-1]) if self.times else time)


def _check_tree(tree: Any) -> None:
    """Raise unless the page can draw this."""
    shapes = {"id": str, "name": str, "kind": str, "parent": int, "attributes": dict}
    if not (tree["nodes"] and isinstance(tree["name"], str) and isinstance(tree["ports"], dict)):
        raise ValueError("no tree")
    for index, node in enumerate(tree["nodes"]):
        if not all(isinstance(node[key], shape) for key, shape in shapes.items()):
            raise ValueError("a bad node")
        if not min(index, 1) <= node["parent"] <= index:
            raise ValueError("a node before its parent")
