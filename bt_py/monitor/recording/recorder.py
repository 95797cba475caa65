"""Writes each run to a file, on a thread of its own, so that only it ever waits for the disk."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bt_py.core.errors import TreeError
from bt_py.monitor.live import Run
from bt_py.monitor.recording.files import FinishedRecordings, RecordingFile
from bt_py.monitor.state import Record, to_json

MIN_BYTES = 10_000
_BACKLOG = 8_000_000
"""Bytes that may wait for the disk. Past that, the oldest are dropped."""
_SNAPSHOT_SPACING = 250_000
_RETRY = 1.0


class _Chunk(NamedTuple):
    """Lines of one file. Unless a snapshot, they make sense only after the chunk before."""

    file: RecordingFile
    number: int
    data: bytes
    snapshot: bool
    weight: int


class Recorder:
    """The hub calls `add`, `flush` and `end`, none of which blocks."""

    def __init__(
        self, folder: str | os.PathLike[str], limit: int, warn: Callable[[str], None]
    ) -> None:
        if limit < MIN_BYTES:
            raise TreeError(f"record_max_bytes must be at least {MIN_BYTES}, not {limit}")
        self._folder, self._limit, self._warn = Path(folder).expanduser().absolute(), limit, warn
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OSError(f"cannot record in {self._folder}: {error.strerror}") from None
        if not os.access(self._folder, os.W_OK | os.X_OK):
            raise OSError(f"cannot record in {self._folder}: it is not writable")
        self._file: RecordingFile | None = None
        self._lines: list[bytes] = []
        self._records = self._chunks = self._until_snapshot = 0
        self._queue: deque[_Chunk] = deque()
        self._backlog = 0
        self._closing = False
        self._trouble = ""
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._write, name="bt_py recorder", daemon=True)
        self._thread.start()

    def add(self, run: Run, record: Record) -> None:
        """Give a run its next record, and write that. A file begins with the run's first tick."""
        if self._file is None and "tick" in record:
            self._file = RecordingFile(self._folder, run, self._limit)
            self._records = self._until_snapshot = 0
        if self._file is not None and self._until_snapshot <= 0:
            self._put_snapshot(run, record["t"])
        run.state.apply(record)
        if self._file is not None:
            if "facts" in record or "end" in record:  # for a list of runs, which reads only the end
                record = record | {"rounds": run.state.rounds, "broken": list(run.state.broken)}
            line = to_json(record)
            self._lines.append(line)
            self._until_snapshot -= len(line) + 1
            self._records += 1

    def _put_snapshot(self, run: Run, now: float) -> None:
        self.flush()
        line = to_json({"t": now, "after": self._records, "snapshot": run.state.plain()}) + b"\n"
        self._put(line, snapshot=True)
        spacing = max(_SNAPSHOT_SPACING, 32 * len(line))
        self._until_snapshot = min(spacing, self._limit // 8, _BACKLOG // 2)

    def flush(self) -> None:
        """Hand the records so far to the writing thread."""
        if self._lines:
            self._put(b"\n".join([*self._lines, b""]), snapshot=False)
            self._lines.clear()

    def end(self, run: Run) -> None:
        """Finish the run's file, if it has one."""
        if self._file is not None:
            self.add(run, {"t": run.state.t, "end": True})
            self.flush()
            self._file = None

    def close(self, deadline: float) -> bool:
        """Stop, and tell whether everything was on the disk by `deadline`."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(deadline - time.monotonic())
        return not self._queue

    def _put(self, data: bytes, snapshot: bool) -> None:
        assert self._file is not None
        self._chunks += 1
        weight = len(data) + 200 + (0 if self._records else len(self._file.header))
        with self._changed:
            self._queue.append(_Chunk(self._file, self._chunks, data, snapshot, weight))
            self._backlog += weight
            while self._backlog > _BACKLOG + len(self._file.header) and len(self._queue) > 2:
                self._backlog -= self._queue.popleft().weight
                if not self._trouble:
                    self._warn_once("the disk is too slow, so part of the recording is lost")
            self._changed.notify()

    def _warn_once(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self._warn(f"recording in {self._folder}: {trouble}")

    def _write(self) -> None:
        finished = FinishedRecordings(self._folder, self._limit, self._warn)
        file: RecordingFile | None = None
        written = 0
        while chunk := self._next():
            if chunk.file is not file:
                if file is not None:
                    file.close()
                    finished.add(file)
                finished.make_room()
                file, written = chunk.file, -1
            closing = self._closing
            try:
                if chunk.snapshot or chunk.number == written + 1:
                    if file.append(chunk.data, chunk.snapshot):
                        written = chunk.number
                    else:
                        self._warn_once(
                            f"record_max_bytes ({self._limit}) is too small for this tree"
                        )
            except OSError as error:
                self._warn_once(f"{error.strerror}; the tree runs on, and writing will be retried")
                if closing:
                    break
                with self._changed:
                    self._changed.wait_for(lambda: self._closing, _RETRY)
            else:
                self._done(chunk)
        if file is not None:
            file.close()

    def _next(self) -> _Chunk | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            return self._queue[0] if self._queue else None

    def _done(self, chunk: _Chunk) -> None:
        with self._changed:
            if self._queue and self._queue[0] is chunk:
                self._backlog -= self._queue.popleft().weight
