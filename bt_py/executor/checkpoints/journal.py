"""The checkpoint's parts as they are now, and when their changes go to the disk."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from bt_py.executor.checkpoints.file import REMOVED, CheckpointFile, Parts, Writer
from bt_py.ros.runtime import RosRuntime

SLOW_WRITE = 2.0
"""Seconds after which a write counts as slow, and that an exit waits for one."""
_RETRY = 1.0
_GATHER = 0.05
"""Seconds that a change may wait for others to be written with, if nothing waits for it."""


class Journal:
    """Named pieces of JSON data, in memory. None stands for a part that is not there."""

    def __init__(self, parts: Parts | None = None) -> None:
        self.parts = parts or {}

    def get(self, name: str) -> Any:
        """Return a part's data."""
        return json.loads(self.parts.get(name, REMOVED))

    def section(self, prefix: str) -> dict[str, Any]:
        """Return the parts whose names start so, oldest first, by the rest of their names."""
        names = (name for name in self.parts if name.startswith(prefix))
        return {name.removeprefix(prefix): self.get(name) for name in names}

    def put(self, name: str, data: Any) -> bool:
        """Set or remove a part, and tell whether that has changed it."""
        return self.put_text(name, REMOVED if data is None else json.dumps(data))

    def put_text(self, name: str, text: str) -> bool:
        """Do the same with data that `json.dumps` has been applied to."""
        if text == self.parts.get(name, REMOVED):
            return False
        self.parts[name] = text
        if text == REMOVED:
            del self.parts[name]
        return True

    def remove_section(self, prefix: str) -> None:
        """Remove the parts whose names start so."""
        for name in [name for name in self.parts if name.startswith(prefix)]:
            self.put(name, None)

    def commit(self) -> int:
        """Have the changes written, all or none, and return a number for `is_on_disk`."""
        return 0

    def commit_soon(self) -> None:
        """Commit in a moment, unless something else does first."""

    def is_on_disk(self, number: int, or_else: Callable[[], object]) -> bool:
        """Tell whether a commit is safe. If not, `or_else` is called after the next write."""
        return True

    def flush(self, seconds: float = SLOW_WRITE) -> bool:
        """Wait until nothing is left to write, and tell whether that is so."""
        return True

    def close(self) -> None:
        """Finish writing, and give the file up."""


class FileJournal(Journal):
    """A Journal whose commits a thread writes to a file.

    A write that fails is tried again each second. It calls `pause_run`, which tells whether
    there was a run to pause.
    """

    def __init__(
        self, ros: RosRuntime, file: CheckpointFile, pause_run: Callable[[], bool]
    ) -> None:
        super().__init__()
        self.file, self.writer = file, Writer(file, self._on_written)
        self._ros, self._pause_run = ros, pause_run
        self._changes: Parts = {}
        self._timer = ros.loop.timer(_RETRY, self._commit_or_retry)
        self._waiters: dict[Callable[[], object], None] = {}
        self._is_failing = self._is_closed = False

    def put_text(self, name: str, text: str) -> bool:
        if has_changed := super().put_text(name, text):
            self._changes[name] = text
        return has_changed

    def commit(self) -> int:
        changes, self._changes = self._changes, {}
        if not self._is_failing:
            self._timer.stop()
        if changes:
            self.writer.submit(changes)
        return self.writer.submitted

    def commit_soon(self) -> None:
        if not self._timer.running:
            self._timer.start(_GATHER)

    def is_on_disk(self, number: int, or_else: Callable[[], object]) -> bool:
        if self.writer.succeeded >= number:
            return True
        self._waiters[or_else] = None  # and look again, or the end of the write could be missed
        return self.writer.succeeded >= number

    def flush(self, seconds: float = SLOW_WRITE) -> bool:
        if self._timer.running:
            self.commit()
        return self.writer.wait(seconds)

    def close(self) -> None:
        if not self.flush() or self._is_failing:
            self._ros.log.error(f"the last change to {self.file.path} is not on disk")
        self._is_closed = True
        self._timer.stop()
        self.writer.close()
        self.file.close()

    def _commit_or_retry(self) -> None:
        self._timer.stop()
        if self._is_failing:
            self.writer.submit({})
        self.commit()

    def _on_written(self, error: Exception | None) -> None:
        """This is called on the writer's thread."""
        if error is not None or self._is_failing:
            self._ros.loop.call_soon(partial(self._on_outcome, error))
        elif not self._waiters:
            return
        while self._waiters:
            self._ros.loop.call_soon(self._waiters.popitem()[0])
        self._ros.transport.interrupt()

    def _on_outcome(self, error: Exception | None) -> None:
        was_failing, self._is_failing = self._is_failing, error is not None
        if error is None or self._is_closed:
            return
        self._timer.start(_RETRY)
        text = f"the checkpoint cannot be brought up to date: {error}"
        if self._pause_run():
            self._ros.log.error(f"{text}; the tree is paused, and ~/resume tries again")
        elif not was_failing:
            self._ros.log.error(f"{text}; it is tried again each second")
