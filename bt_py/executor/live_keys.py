"""The parameters `live.<key>`, by which an operator reads or corrects the current run's keys."""

from __future__ import annotations

import json
import reprlib
from contextlib import suppress
from typing import Any

from bt_py.core.data.blackboard import Computed, Data
from bt_py.core.data.feed import Feed
from bt_py.core.errors import NoData, TreeError, did_you_mean
from bt_py.executor.checkpoints import Checkpoints
from bt_py.executor.trees.key_checks import check_key
from bt_py.executor.trees.store import TreeStore
from bt_py.ros.config.data import read_yaml
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.messages import as_json_data

_INT64 = range(-(2**63), 2**63)


class LiveKeys:
    """Works on the latest run's main blackboard, which also has the kept keys."""

    def __init__(self, ros: RosRuntime, store: TreeStore, checkpoints: Checkpoints) -> None:
        self._ros, self._store, self._checkpoints = ros, store, checkpoints

    def read(self, key: str) -> bool | int | float | str | None:
        """Return a key's value as a parameter can hold it, or None. No key means all, as JSON."""
        board = self._checkpoints.kept.board
        try:
            value = board[key] if key else {k: board[k] for k in board if k not in board.data}
            data = as_json_data(value)
        except (KeyError, NoData, TreeError, RecursionError):
            return None
        if isinstance(value, float):
            return float(value)
        if isinstance(data, int) and int(data) in _INT64:
            return data
        text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        return text.encode(errors="replace").decode()

    def write(self, key: str, value: Any) -> None:
        """Set a key and save it, or raise TreeError. None empties it."""
        kept = self._checkpoints.kept
        board, runs = kept.board, self._store.runs
        if key not in kept.keys:
            runs = [run for run in runs if run.tree.blackboard is board and run.under_way]
        if not runs:
            raise TreeError(f"no run is under way, and '{key}' is not among the keys to keep")
        if key not in board.entries and key not in kept.keys:
            raise TreeError(f"the tree has no key '{key}'{did_you_mean(key, board.entries)}")
        if isinstance(entry := board.entry(key), Feed | Data | Computed):
            raise TreeError(f"'{key}' comes from a topic, a file or another key, and cannot be set")
        if hasattr(value, "tolist"):
            value = value.tolist()
        elif isinstance(value, str) and value[:1] in "{[" and not isinstance(entry.value, str):
            with suppress(TreeError):  # a parameter cannot be a map
                value = read_yaml(value)
        before = reprlib.repr(entry.value)
        if value is None:
            board.unset(key)
        else:
            check_key(key, value, [run.tree for run in runs], [key], group="live")
            board[key] = value
        self._ros.log.warning(
            f"an operator has set '{key}' to {reprlib.repr(value)}, from {before}"
        )
        self._checkpoints.save()
        self._checkpoints.journal.commit()
        self._ros.wake()
