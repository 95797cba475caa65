"""The memory that a process shares with its guardian. Writing to it never waits."""

from __future__ import annotations

import ctypes
import fcntl
import math
import mmap
import os

from bt_py.executor.guardian.goal_list import GoalList

_HEADER = 16
_SLOT = 1 << 26  # the file is sparse, so only what is written takes memory
_LENGTH = 4
_CLOSE_ON_EXEC = 1


class SharedGoalTable:
    """Holds the loop's deadline and the list of goals. One process writes, and the other reads.

    Lists go into two slots in turn, so a writer that is killed halfway leaves a whole one.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        header = memoryview(mmap.mmap(descriptor, _HEADER))
        self._deadline, self._edition = header[:8].cast("d"), header[8:].cast("Q")

    @staticmethod
    def create() -> SharedGoalTable:
        """Make a board that this process owns until it ends. A forked child does not own it."""
        # Not every Python has os.memfd_create; conda's, for one, lacks it.
        descriptor = ctypes.CDLL(None).memfd_create(b"bt_py-guardian", _CLOSE_ON_EXEC)
        os.ftruncate(descriptor, _HEADER)
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        board = SharedGoalTable(descriptor)
        board.deadline = math.inf
        return board

    def wait_for_owner_to_end(self) -> None:
        """Return once the owner is dead."""
        fcntl.lockf(self.descriptor, fcntl.LOCK_SH)

    @property
    def deadline(self) -> float:
        """The steady time after which the owner's loop counts as stuck."""
        return float(self._deadline[0])

    @deadline.setter
    def deadline(self, time: float) -> None:
        self._deadline[0] = time

    @property
    def edition(self) -> int:
        """How many lists have been written."""
        return int(self._edition[0])

    def write(self, goals: GoalList) -> None:
        """Replace the list."""
        data, edition = goals.encode(), self.edition + 1
        os.pwrite(self.descriptor, len(data).to_bytes(_LENGTH, "big") + data, _slot(edition))
        self._edition[0] = edition

    def read(self) -> GoalList:
        """Return the latest list."""
        while True:
            edition = self.edition
            size = int.from_bytes(os.pread(self.descriptor, _LENGTH, _slot(edition)), "big")
            data = os.pread(self.descriptor, size, _slot(edition) + _LENGTH)
            if self.edition == edition:
                return GoalList.decode(data)


def _slot(edition: int) -> int:
    return _HEADER + edition % 2 * _SLOT
