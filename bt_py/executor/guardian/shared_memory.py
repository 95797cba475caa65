"""Fast DDS's files in /dev/shm. It removes them only at an orderly exit, so a crash leaks them."""

from __future__ import annotations

import fcntl
import os
import re
from contextlib import suppress
from pathlib import Path

_LOCK = re.compile(r"/dev/shm/fast(rtps|dds)_\w+_[es]l")
"""A process locks such a file for as long as it uses the segment or port of that name."""


def own_lock_files() -> list[str]:
    """Return the lock files that this process has open."""
    paths = (os.path.realpath(link) for link in Path("/proc/self/fd").glob("*"))
    return [path for path in paths if _LOCK.fullmatch(path)]


def remove_unused(lock_files: list[str]) -> None:
    """Remove what belongs to these lock files, unless a living process uses it."""
    for path in map(Path, lock_files):
        name = path.name.rpartition("_")[0]
        with suppress(OSError), path.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for each in (name, f"sem.{name}_mutex", path.name):
                path.with_name(each).unlink(missing_ok=True)
