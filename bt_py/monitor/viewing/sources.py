"""What `bt_py view` shows: a tree file, one recording, or a folder of recordings."""

from __future__ import annotations

import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bt_py.core.errors import TreeError
from bt_py.monitor.description import Description
from bt_py.monitor.recording.listing import list_runs, recordings_in
from bt_py.monitor.replay import Replay
from bt_py.monitor.state import State, to_json

Query = Mapping[str, str]
_OPEN_RUNS = 4


class Drawing:
    """A tree that does not run. The page loads it again when one of its files has changed."""

    def __init__(self, path: Path, read: Callable[[], Description]) -> None:
        self.name = path.resolve().name
        self._read, self.tree = read, read()
        self._saved: dict[Path, int | None] = {}
        """When each file was last saved."""
        self._id, self._changes, self._lock = uuid.uuid4().hex, 0, threading.RLock()
        self._watch([str(path)])
        self.follow(self.tree)

    def follow(self, tree: Description) -> None:
        """Watch the files that this description comes from, too."""
        named = {each["file"] for each in (*tree["nodes"], *tree["findings"])}
        self._watch([*named, *tree.get("files", ())])

    def _watch(self, files: Iterable[str]) -> None:
        with self._lock:
            self._saved = {file: _modified(file) for file in map(Path, files)} | self._saved

    def identity(self, _: Query) -> str:
        with self._lock:
            for file, before in self._saved.items():
                if (now := _modified(file)) != before:
                    self._saved[file], self._changes = now, self._changes + 1
                    _forget_module(file)
            return f"{self._id} {self._changes}"

    def tree_json(self, query: Query, note: str = "") -> bytes:
        about = {"mode": "drawing", "id": self.identity(query), "file": self.name}
        with self._lock:
            try:
                self.tree = self._read()
            except TreeError as error:
                self._watch(filter(None, [error.file]))
                return to_json({**about, "tree": None, "notes": [str(error)]})
            self.follow(self.tree)
            return to_json({**about, "tree": self.tree, "state": self._state(), "notes": [note]})

    def state_json(self, query: Query) -> bytes:
        return to_json({"id": self.identity(query), "state": self._state()})

    def _state(self) -> dict[str, Any]:
        return State.initial(self.tree).plain() | {"facts": self.tree.get("facts", {})}


def _modified(file: Path) -> int | None:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return None


def _forget_module(file: Path) -> None:
    """Have a plugin imported anew."""
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") == str(file):  # lazy ones stay lazy
            del sys.modules[name]


def _up_to_date(replay: Replay) -> Replay:
    """Take in what a file has gained, or open it anew if its recorder has dropped a part."""
    if replay.is_replaced():
        with suppress(OSError, TreeError):
            newer = Replay(replay.path)
            replay.close()
            return newer
    replay.read_on()
    return replay


class OneRecording:
    """A recording, which may still grow."""

    def __init__(self, path: Path) -> None:
        self.replay = Replay(path)
        self._lock = threading.Lock()

    def identity(self, _: Query) -> str:
        return self.replay.id

    def tree_json(self, _: Query) -> bytes:
        with self._lock:
            self.replay = _up_to_date(self.replay)
            return self.replay.tree_json()

    def state_json(self, query: Query) -> bytes:
        with self._lock:
            if "known" in query:
                self.replay = _up_to_date(self.replay)
            return self.replay.state_json(query)

    def close(self) -> None:
        """Let go of the file."""
        self.replay.close()


class Folder:
    """The list of a folder's runs, or the one that the query names as `run`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._id = uuid.uuid4().hex
        self._open: dict[str, Replay] = {}
        """The runs that were last asked for."""
        self._lock = threading.Lock()

    def identity(self, query: Query) -> str:
        opened = self._open.get(query.get("run", ""))
        return opened.id if opened else f"{self._id} {hash(repr(list_runs(self._folder)))}"

    def tree_json(self, query: Query) -> bytes:
        notes = []
        if name := query.get("run"):
            with self._lock:
                try:
                    return self._replay(name).tree_json(in_folder=True)
                except TreeError as error:
                    notes.append(f"{name}: {error.message}")
                except OSError as error:
                    notes.append(f"{name}: {error.strerror}")
                self._forget(name)
        about = {"mode": "list", "id": self.identity({}), "file": self._folder.resolve().name}
        runs = [run._asdict() for run in list_runs(self._folder)]
        return to_json({**about, "tree": None, "runs": runs, "notes": notes})

    def state_json(self, query: Query) -> bytes:
        with self._lock:
            name = query.get("run", "")
            if name not in self._open:
                return to_json({"id": self.identity({})})
            if "known" in query:
                self._open[name] = _up_to_date(self._open[name])
            return self._open[name].state_json(query)

    def close(self) -> None:
        """Let go of the files."""
        for name in list(self._open):
            self._forget(name)

    def _replay(self, name: str) -> Replay:
        path = next((each for each in recordings_in(self._folder) if each.name == name), None)
        if path is None:
            raise TreeError("this folder has no such recording")
        replay = _up_to_date(self._open.pop(name)) if name in self._open else Replay(path)
        self._open[name] = replay
        for oldest in list(self._open)[:-_OPEN_RUNS]:
            self._forget(oldest)
        return replay

    def _forget(self, name: str) -> None:
        if name in self._open:
            self._open.pop(name).close()
