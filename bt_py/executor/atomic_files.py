"""Files that outlast the process. Even a power cut leaves the old content or the new."""

from __future__ import annotations

import os
from pathlib import Path


def home_folder() -> Path:
    """Return the folder for what bt_py keeps without being asked."""
    return Path(os.path.expanduser(os.environ.get("ROS_HOME") or "~/.ros"), "bt_py").absolute()


def replace_file(path: Path, content: bytes, draft: Path) -> None:
    """Write `draft`, give it the file's name, and wait until both steps are on the disk."""
    with draft.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Wait until a folder's list of names is on the disk."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
