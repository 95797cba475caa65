"""The checkpoint's file, and the thread that writes it.

The first line has the format, and how many records are known to be on the disk. Each further line
is a record: some parts, with a checksum. A later part replaces an earlier one, and null removes it.
So a crash can only tear a record that the first line does not count yet, and nothing has relied on.
"""

from __future__ import annotations

import fcntl
import hashlib
import itertools
import json
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bt_py.executor.atomic_files import replace_file, sync_folder
from bt_py.executor.checkpoints.version_1 import parts_of_file

FORMAT = "bt_py checkpoint"
VERSION = 2
REMOVED = "null"
_SPARE_BYTES = 100_000
"""The file is written anew once its records take this much more than twice what they replace."""
Parts = dict[str, str]
"""JSON texts by name."""


def _header(records: int) -> bytes:
    """Return the first line, which always has the same length."""
    return f'{{"format": "{FORMAT}", "version": {VERSION}, "records": {records:9}}}\n'.encode()


def _record(parts: Mapping[str, str]) -> bytes:
    text = ", ".join(f"{json.dumps(name)}: {part}" for name, part in parts.items())
    return f'{{"sha256": "{_checksum(f"{{{text}}}")}", "content": {{{text}}}}}\n'.encode()


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _content_of(record: Any) -> dict[str, Any]:
    content = record.get("content") if isinstance(record, dict) else None
    if not isinstance(content, dict) or record.get("sha256") != _checksum(json.dumps(content)):
        raise ValueError("its content does not match its checksum")
    return content


def merge(parts: Parts, changes: Mapping[str, str]) -> None:
    """Apply changes to some parts."""
    for name, text in changes.items():
        if text == REMOVED:
            parts.pop(name, None)
        else:
            parts[name] = text


def read_parts(raw: bytes) -> Parts:
    """Return what a file holds, or raise ValueError."""
    try:
        text = raw.decode("utf-8-sig", errors="replace").lstrip()
        header, end = json.JSONDecoder().raw_decode(text)
        is_ours = isinstance(header, dict) and header.get("format") == FORMAT
        if is_ours and header.get("version") == 1:
            return {k: json.dumps(part) for k, part in parts_of_file(_content_of(header)).items()}
        if is_ours and header.get("version") == VERSION:
            return _read_records(text[end:].strip().splitlines(), int(header["records"]))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(f"it is damaged: {error}") from None
    if is_ours:
        raise ValueError(f"it has version {header.get('version')}, and this bt_py has {VERSION}")
    raise ValueError("it is not a checkpoint")


def _read_records(lines: list[str], on_disk: int) -> Parts:
    if len(lines) < on_disk:
        raise ValueError("its end is missing")
    parts: Parts = {}
    for number, line in enumerate(lines):
        try:
            content = _content_of(json.loads(line))
        except ValueError:
            if number < on_disk:
                raise
            break
        merge(parts, {name: json.dumps(part) for name, part in content.items()})
    return parts


def path_for(shared: Path, namespace: str) -> Path:
    """Return a robot's own file, if robots in several namespaces are given the same.

    The first that ever uses it keeps it, in whatever order they start later.
    """
    robot = namespace.strip("/").replace("/", ".") or "root"
    if shared.exists() and not shared.is_file():
        raise OSError("that is not a file")
    own = shared.with_name(f"{shared.stem}.{robot}{shared.suffix}")
    if own.with_name(f"{own.name}.lock").exists():
        return own
    shared.parent.mkdir(parents=True, exist_ok=True)
    owner = shared.with_name(f"{shared.name}.owner")
    with suppress(FileExistsError), owner.open("x") as stream:
        stream.write(robot)
        stream.flush()
        os.fsync(stream.fileno())
    return shared if owner.read_text().strip() == robot else own


class CheckpointFile:
    """One program's file. Making this raises OSError if the file cannot be its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = self._beside("lock").open("w")
        try:
            fcntl.lockf(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            self._lock.close()
            raise BlockingIOError("another executor is using it") from None
        self._parts: Parts = {}
        self._records = self._size = self._size_limit = 0
        """With no records, the next write replaces the file."""

    def close(self) -> None:
        """Let another program have the file."""
        self._lock.close()

    def read(self) -> Parts:
        """Return the parts, or raise ValueError or OSError. Later changes apply to these."""
        self._parts = read_parts(self.path.read_bytes()) if self.path.exists() else {}
        return dict(self._parts)

    def write(self, changes: Parts) -> None:
        """Store changes. Even a power cut leaves either all of them or none."""
        merge(self._parts, changes)
        records, self._records = self._records, 0  # after an error, nothing is known of the file
        if not self._parts:
            self.path.unlink(missing_ok=True)
            sync_folder(self.path.parent)
        elif records and self._size < self._size_limit and self.path.exists():
            self._append(_record(changes), records + 1)
        else:
            self._replace(_header(1) + _record(self._parts))

    def copy_aside(self) -> Path:
        """Keep a copy under a name that no other content has, and return that."""
        raw = self.path.read_bytes()
        names = (self._beside(f"refused-{number}") for number in itertools.count(1))
        copy = next(name for name in names if not name.exists() or name.read_bytes() == raw)
        copy.write_bytes(raw)
        return copy

    def _append(self, record: bytes, records: int) -> None:
        with self.path.open("r+b") as stream:
            stream.seek(self._size)
            stream.write(record)
            stream.flush()
            os.fdatasync(stream.fileno())
            os.pwrite(stream.fileno(), _header(records), 0)
        self._records, self._size = records, self._size + len(record)

    def _replace(self, content: bytes) -> None:
        replace_file(self.path, content, draft=self._beside("new"))
        self._records, self._size = 1, len(content)
        self._size_limit = 2 * len(content) + _SPARE_BYTES

    def _beside(self, ending: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{ending}")


class Writer:
    """Writes numbered changes on a thread. Those that come while it is busy are written together.

    After each write, that thread calls `on_done` with the error or None.
    """

    def __init__(self, file: CheckpointFile, on_done: Callable[[Exception | None], None]) -> None:
        self.file = file
        self.submitted = 0
        """The number of the latest changes."""
        self.succeeded = 0
        """The number of the latest that are on the disk."""
        self._tried = 0
        self._changes: Parts = {}
        self._is_open = True
        self._on_done = on_done
        self._changed = threading.Condition()
        self.thread = threading.Thread(target=self._work, name="checkpoint", daemon=True)
        self.thread.start()

    def submit(self, changes: Parts) -> None:
        """Have changes written, with any that have failed before, and return at once."""
        with self._changed:
            self._changes.update(changes)
            self.submitted += 1
            self._changed.notify_all()

    def wait(self, seconds: float) -> bool:
        """Wait until no write is left, and tell whether that is so."""
        with self._changed:
            return self._changed.wait_for(lambda: self._tried == self.submitted, seconds)

    def close(self) -> None:
        """End the thread, and drop a write that it has not begun."""
        with self._changed:
            self._is_open = False
            self._changed.notify_all()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._tried < self.submitted or not self._is_open)
                changes, number, self._changes = self._changes, self.submitted, {}
            if not self._is_open:
                return
            failure = None
            try:
                self.file.write(changes)
                self.succeeded = number
            except Exception as error:
                failure = error
            with self._changed:
                if self._is_open:
                    self._on_done(failure)
                self._tried = number
                self._changed.notify_all()
