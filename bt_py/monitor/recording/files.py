"""Recordings on the disk: their names, their size limit, and how many are kept."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bt_py.monitor.live import Run
from bt_py.monitor.state import to_json

VERSION = 2
MAGIC = b'{"format":"bt_py recording",'
"""How a recording of any version begins."""
MAX_RUNS = 1000
MAX_FULL_RUNS = 10
"""A folder's finished recordings may together be as large as this many full ones."""
_NAME = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[\w-]*-[0-9a-f]{6}\.btrec(\.part)?")


class RecordingFile:
    """One run's file, made at the first write. It keeps to `limit` by losing its oldest part."""

    def __init__(self, folder: Path, run: Run, limit: int) -> None:
        assert run.subject is not None
        tree = run.subject.description
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(run.started))
        title = re.sub(r"[^\w-]+", "_", tree["name"])[:40]
        milliseconds = int(run.started % 1 * 1000)
        self.path = folder / f"{stamp}.{milliseconds:03}Z-{title}-{os.urandom(3).hex()}.btrec"
        rest = {"version": VERSION, "started": round(run.started, 3), "tree": tree}
        self.header = MAGIC + to_json(rest)[1:] + b"\n"
        self.size = 0
        self._limit = limit
        self._snapshots: list[int] = []
        self._descriptor: int | None = None

    def append(self, data: bytes, snapshot: bool) -> bool:
        """Write whole records, or raise OSError and write none. False if they can never fit."""
        if len(self.header) + len(data) > self._limit:
            return False
        if self._descriptor is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
        if not self.size:
            self._write(self.header)
        if self.size + len(data) > self._limit:
            starts = [*self._snapshots, self.size] if snapshot else self._snapshots
            start = next((at for at in starts if self.size - at <= self._limit // 2), starts[-1])
            start = next((at for at in starts if at >= start and self._fits(at, data)), 0)
            if not start:
                return False
            self._keep_from(start)
        self._write(data)
        if snapshot:
            self._snapshots.append(self.size - len(data))
        return True

    def close(self) -> None:
        """Let go of the file."""
        if self._descriptor is not None:
            with suppress(OSError):
                os.close(self._descriptor)
                if not self.size:
                    self.path.unlink()
            self._descriptor = None

    def _fits(self, start: int, data: bytes) -> bool:
        return len(self.header) + self.size - start + len(data) <= self._limit

    def _write(self, data: bytes) -> None:
        assert self._descriptor is not None
        done = 0
        try:
            while done < len(data):
                done += os.pwrite(self._descriptor, data[done:], self.size + done)
        except OSError:
            os.ftruncate(self._descriptor, self.size)
            raise
        self.size += done

    def _keep_from(self, start: int) -> None:
        """Swap the file for its newer part in one step, so that it is whole at every moment."""
        assert self._descriptor is not None
        part = self.path.with_name(self.path.name + ".part")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(self._descriptor, "rb", closefd=False) as old, part.open("w+b") as new:
                old.seek(start)
                new.write(self.header)
                shutil.copyfileobj(old, new, 1 << 20)
                new.flush()
                part.replace(self.path)
                os.dup2(new.fileno(), self._descriptor, inheritable=False)
        finally:
            part.unlink(missing_ok=True)
        shift = start - len(self.header)
        self._snapshots = [at - shift for at in self._snapshots if at >= start]
        self.size -= shift


class FinishedRecordings:
    """A folder's finished recordings. One counts only while it has the name that it was given."""

    def __init__(self, folder: Path, limit: int, warn: Callable[[str], None]) -> None:
        self._folder, self._room, self._warn = folder, limit * MAX_FULL_RUNS, warn
        self._warned = False
        self._files: deque[tuple[Path, int]] = deque()
        found = []
        for path in folder.glob("*.btrec*"):
            with suppress(OSError):
                if _is_ours(path):
                    found.append((path.stat().st_mtime, path, path.stat().st_size))
        self._files.extend((path, size) for _, path, size in sorted(found))

    def add(self, file: RecordingFile) -> None:
        """Count a recording that has just ended."""
        if file.size:
            self._files.append((file.path, file.size))

    def make_room(self) -> None:
        """Delete the oldest recordings until another may begin."""
        total = sum(size for _, size in self._files)
        while len(self._files) >= MAX_RUNS or total > self._room:
            path, size = self._files.popleft()
            total -= size
            with suppress(OSError):
                if _is_ours(path):
                    path.unlink()
                    self._say_so(path)

    def _say_so(self, path: Path) -> None:
        if not self._warned:
            self._warned = True
            self._warn(
                f"{self._folder} keeps at most {MAX_RUNS} recordings and {self._room} bytes, so the"
                f" oldest are being deleted, from {path.name} on; rename one to keep it"
            )


def _is_ours(path: Path) -> bool:
    if not _NAME.fullmatch(path.name) or path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC
