"""The checkpoint's file: its format, and a thread that replaces it in one step."""

from __future__ import annotations

import fcntl
import hashlib
import itertools
import json
import os
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

FORMAT = "bt_py checkpoint"
VERSION = 1
Content = dict[str, Any]


class Reused:
    """Data that goes into many checkpoints. It is turned into JSON text only for the first.

    That matters, since `json.dumps` keeps every other thread waiting, and so the ticks.
    """

    def __init__(self, data: Any) -> None:
        self._data = data

    @cached_property
    def text(self) -> str:
        """The data as JSON."""
        return json.dumps(self._data)


def _as_json(data: Any) -> str:
    """Do as `json.dumps` does, for data with Reused parts in its lists and dicts."""
    if isinstance(data, Reused):
        return data.text
    try:
        return json.dumps(data)
    except TypeError:  # it has such a part
        if isinstance(data, list):
            return f"[{', '.join(map(_as_json, data))}]"
        pairs = (f"{json.dumps(key)}: {_as_json(value)}" for key, value in data.items())
        return f"{{{', '.join(pairs)}}}"


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class CheckpointFile:
    """One program's file. Making this raises OSError if the file cannot be its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_file():
            raise OSError("that is not a file")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = self._beside("lock").open("w")
        try:
            fcntl.lockf(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            self._lock.close()
            raise OSError("another executor is using it; give each a file of its own") from None

    def close(self) -> None:
        """Let another program have the file."""
        self._lock.close()

    def read(self) -> Content:
        """Return the content, or raise ValueError or OSError."""
        try:
            document = json.loads(self.path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is damaged: {error}") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError("it is not a checkpoint")
        if (version := document.get("version")) != VERSION:
            raise ValueError(f"it has version {version}, and this bt_py reads version {VERSION}")
        content: Content = document.get("content", {})
        if document.get("sha256") != _checksum(json.dumps(content)):
            raise ValueError("it is damaged: its content does not match its checksum")
        return content

    def write(self, content: Content) -> None:
        """Replace the file. Even a power cut leaves either the old one or the new one."""
        text = _as_json(content)
        head = f'"format": "{FORMAT}", "version": {VERSION}, "sha256": "{_checksum(text)}"'
        draft = self._beside("new")
        with draft.open("w") as stream:
            stream.write(f'{{{head}, "content": {text}}}\n')
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(self.path)
        self._sync_folder()

    def remove(self) -> None:
        """Remove the file, if it is there."""
        self.path.unlink(missing_ok=True)
        self._sync_folder()

    def set_aside(self) -> Path:
        """Give the file a name that no other has, and return that."""
        names = (self._beside(f"refused-{number}") for number in itertools.count(1))
        return self.path.rename(next(name for name in names if not name.exists()))

    def _beside(self, ending: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{ending}")

    def _sync_folder(self) -> None:
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class Writer:
    """Does jobs on a thread. Each replaces the whole file, so one that still waits is skipped.

    After each job, that thread calls `on_done` with the job's error or None.
    """

    def __init__(self, on_done: Callable[[Exception | None], None]) -> None:
        self.submitted = 0
        """The number of the latest job."""
        self.succeeded = 0
        """The number of the latest job that went well."""
        self._tried = 0
        self._job: Callable[[], None] | None = None
        self._is_open = True
        self._on_done = on_done
        self._changed = threading.Condition()
        self.thread = threading.Thread(target=self._work, name="checkpoint", daemon=True)
        self.thread.start()

    def submit(self, job: Callable[[], None]) -> None:
        """Have a job done, and return at once."""
        with self._changed:
            self._job, self.submitted = job, self.submitted + 1
            self._changed.notify_all()

    def wait(self, seconds: float) -> bool:
        """Wait until no job is left, and tell whether that is so."""
        with self._changed:
            return self._changed.wait_for(lambda: self._tried == self.submitted, seconds)

    def close(self) -> None:
        """End the thread, and drop a job that it has not begun."""
        with self._changed:
            self._is_open = False
            self._changed.notify_all()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._job is not None or not self._is_open)
                job, number, self._job = self._job, self.submitted, None
            if job is None or not self._is_open:
                return
            failure = None
            try:
                job()
                self.succeeded = number
            except Exception as error:
                failure = error
            with self._changed:
                if self._is_open:
                    self._on_done(failure)
                self._tried = number
                self._changed.notify_all()
