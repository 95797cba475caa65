"""Copies the shared list of goals to the disk, on a thread of its own."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import Any

from bt_py.executor.guardian.goal_list import Change, GoalList, ListFile
from bt_py.executor.guardian.goal_table import SharedGoalTable
from bt_py.transport.interface import Log

_REST = 0.25
"""Seconds between writes, which spares a flash disk. A newer goal is found by its mark."""
_SLACK = 100
"""How many more changes than entries the file may hold before it is written afresh."""


class GoalListWriter:
    """Owns a process's list file. If that cannot be written, it says so once."""

    def __init__(self, table: SharedGoalTable, file: ListFile, log: Log) -> None:
        self._table, self._file, self._log = table, file, log
        self.saved_services = 0
        """How many actions the last write had, whether or not it worked."""
        self._changed, self._urgent = threading.Event(), threading.Event()
        self._entries: dict[str, dict[str, Any]] = {"services": {}, "goals": {}, "stops": {}}
        """What the file says, or would say if it could be written."""
        self._room = -1
        """How many more changes may be added to the file. Below 0, it must be written whole."""
        self._claimed = False
        self._stopped = False
        self._complained = False
        self._thread = threading.Thread(target=self._copy, name="goal list", daemon=True)
        self._thread.start()

    def save_soon(self, urgent: bool = False) -> None:
        """Have the list written."""
        if urgent:
            self._urgent.set()
        self._changed.set()

    def discard(self) -> None:
        """Stop, and delete the file."""
        self._stopped = True
        self.save_soon(urgent=True)
        self._thread.join(1.0)

    def _copy(self) -> None:
        while not self._stopped:
            try:
                self._save(self._take_changes())
            except OSError as error:
                self._room = -1
                self._complain(error)
            self.saved_services = len(self._entries["services"])
            self._urgent.wait(_REST)
            self._changed.wait()
            self._changed.clear()
            self._urgent.clear()
        self._file.remove()

    def _take_changes(self) -> list[Change]:
        """Bring the entries up to date. A short goal that has come and gone is no change."""
        taken = [self._table.unsaved.popleft() for _ in range(len(self._table.unsaved))]
        changes = []
        for (field, key), value in {(field, key): value for field, key, value in taken}.items():
            if self._entries[field].pop(key, None) != value:
                changes.append((field, key, value))
            if value is not None:
                self._entries[field][key] = value
        return changes

    def _save(self, changes: list[Change]) -> None:
        if not self._claimed:
            self._file.claim()
            self._claimed = True
        self._room -= len(changes)
        if self._room >= 0:
            with suppress(FileNotFoundError):  # someone has deleted it
                if changes:
                    self._file.append(changes)
                return
        whole = [(field, *each) for field, part in self._entries.items() for each in part.items()]
        self._file.write(GoalList(self._table.mark, [], []).after(whole))
        self._room = len(whole) + _SLACK

    def _complain(self, error: OSError) -> None:
        if not self._complained:
            self._complained = True
            self._log.warning(
                f"cannot keep the list of goals in {self._file.path.parent}: {error.strerror}; "
                "after a power cut they would not be cancelled. Set ROS_HOME to a writable folder"
            )
