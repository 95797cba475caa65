"""What `bt_py view` shows: a tree file, one recording, or a folder of recordings."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable, Mapping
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
    """A tree that does not run. `read` is called again whenever the page is loaded."""

    def __init__(self, file: str, read: Callable[[], Description]) -> None:
        self._file, self._read, self._tree = file, read, read()
        self._id = uuid.uuid4().hex
        self._lock = threading.Lock()

    def identity(self, _: Query) -> str:
        return self._id

    def tree_json(self, _: Query) -> bytes:
        about = {"mode": "drawing", "id": self._id, "file": self._file}
        with self._lock:
            try:
                self._tree = self._read()
            except TreeError as error:
                return to_json({**about, "tree": None, "notes": [str(error)]})
            return to_json({**about, "tree": self._tree, "state": self._state()})

    def state_json(self, _: Query) -> bytes:
        return to_json({"id": self._id, "state": self._state()})

    def _state(self) -> dict[str, Any]:
        return State.initial(self._tree).plain() | {"facts": self._tree.get("facts", {})}


class OneRecording:
    """A recording, as it was when it was opened."""

    def __init__(self, path: Path) -> None:
        self.replay = Replay(path)

    def identity(self, _: Query) -> str:
        return self.replay.id

    def tree_json(self, _: Query) -> bytes:
        return self.replay.tree_json()

    def state_json(self, query: Query) -> bytes:
        return self.replay.state_json(query)

    def close(self) -> None:
        """Let go of the file."""
        self.replay.close()


class Folder:
    """The list of a folder's runs, or the one that the query names as `run`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._id = uuid.uuid4().hex
        self._open: dict[str, tuple[int, Replay]] = {}
        """The runs that were last asked for, each with the size that its file had."""
        self._lock = threading.Lock()

    def identity(self, query: Query) -> str:
        opened = self._open.get(query.get("run", ""))
        return opened[1].id if opened else f"{self._id} {hash(tuple(list_runs(self._folder)))}"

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
            opened = self._open.get(query.get("run", ""))
            return opened[1].state_json(query) if opened else to_json({"id": self.identity({})})

    def close(self) -> None:
        """Let go of the files."""
        for name in list(self._open):
            self._forget(name)

    def _replay(self, name: str) -> Replay:
        """Open a run, unless it is open and its file has not grown."""
        path = next((each for each in recordings_in(self._folder) if each.name == name), None)
        if path is None:
            raise TreeError("this folder has no such recording")
        size = path.stat().st_size
        if name not in self._open or self._open[name][0] != size:
            replay = Replay(path)
            self._forget(name)
            self._open[name] = (size, replay)
            for oldest in list(self._open)[:-_OPEN_RUNS]:
                self._forget(oldest)
        return self._open[name][1]

    def _forget(self, name: str) -> None:
        if name in self._open:
            self._open.pop(name)[1].close()
