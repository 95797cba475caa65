"""Copies the shared list of goals to the disk, on a thread of its own."""

from __future__ import annotations

import threading

from bt_py.executor.guardian.goal_list import ListFile
from bt_py.executor.guardian.goal_table import SharedGoalTable
from bt_py.transport.interface import Log

_REST = 0.25
"""Seconds between writes, which spares a flash disk. A newer goal is found by its mark."""


class GoalListWriter:
    """Owns a process's list file. If that cannot be written, it says so once."""

    def __init__(self, table: SharedGoalTable, file: ListFile, log: Log) -> None:
        self._table, self._file, self._log = table, file, log
        self.saved_services = 0
        """How many actions the last write had, whether or not it worked."""
        self._changed, self._urgent = threading.Event(), threading.Event()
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
        claimed, saved = False, None
        while not self._stopped:
            goals = self._table.read()
            try:
                if not claimed:
                    self._file.claim()
                    claimed = True
                if goals != saved:  # a short goal has come and gone
                    self._file.write(goals)
                    saved = goals
            except OSError as error:
                self._complain(error)
            self.saved_services = len(goals.services)
            self._urgent.wait(_REST)
            self._changed.wait()
            self._changed.clear()
            self._urgent.clear()
        self._file.remove()

    def _complain(self, error: OSError) -> None:
        if not self._complained:
            self._complained = True
            self._log.warning(
                f"cannot keep the list of goals in {self._file.path.parent}: {error.strerror}; "
                "after a power cut they would not be cancelled. Set ROS_HOME to a writable folder"
            )
