"""The memory that a process shares with its guardian. Writing to it never waits."""

from __future__ import annotations

import ctypes
import fcntl
import json
import math
import mmap
import os
from collections import deque
from typing import Any

from bt_py.executor.guardian.goal_list import MARK_SIZE, Change, GoalList, ListedGoal
from bt_py.transport.interface import Stop

_HEADER = 24
_MARK_AT = 16
_SLACK = 4096
"""Bytes by which the journal may exceed twice its live entries before it is written afresh."""
_CLOSE_ON_EXEC = 1


class SharedGoalTable:
    """Holds the loop's deadline and the list of goals. One process writes, and the other reads.

    Each change adds a line to a journal. One word says where the journal starts and ends, and is
    set last, so a writer that is killed halfway leaves a whole list.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        header = memoryview(mmap.mmap(descriptor, _HEADER))
        self._deadline, self._extent = header[:8].cast("d"), header[8:_MARK_AT].cast("Q")
        self._mark = header[_MARK_AT : _MARK_AT + MARK_SIZE]
        self._lines: dict[tuple[str, str], bytes] = {}
        """The writer's live entries."""
        self._live_size = 0
        self.unsaved: deque[Change] = deque()
        """The writer's changes, until its GoalListWriter takes them."""

    @staticmethod
    def create(mark: bytes) -> SharedGoalTable:
        """Make a table that this process owns until it ends. A forked child does not own it."""
        # Not every Python has os.memfd_create; conda's, for one, lacks it.
        descriptor = ctypes.CDLL(None).memfd_create(b"bt_py-guardian", _CLOSE_ON_EXEC)
        os.ftruncate(descriptor, _HEADER)
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        table = SharedGoalTable(descriptor)
        table.deadline, table._mark[:] = math.inf, mark
        return table

    def release(self) -> None:
        """Stop being the owner. To the guardian, that is the end of this process."""
        fcntl.lockf(self.descriptor, fcntl.LOCK_UN)

    def wait_for_owner_to_end(self) -> None:
        """Return once the owner is dead, or has released the table."""
        fcntl.lockf(self.descriptor, fcntl.LOCK_SH)

    @property
    def mark(self) -> bytes:
        """What the owner's IDs end with."""
        return bytes(self._mark)

    @property
    def deadline(self) -> float:
        """The steady time after which the owner's loop counts as stuck."""
        return float(self._deadline[0])

    @deadline.setter
    def deadline(self, time: float) -> None:
        self._deadline[0] = time

    def add_service(self, name: str) -> None:
        """List an action's cancel service."""
        self._change("services", name, True)

    def put_goal(self, goal: ListedGoal) -> None:
        """List a goal, or replace what is listed under its ID."""
        self._change("goals", goal.id.hex(), goal[1:])

    def remove_goal(self, goal_id: bytes) -> None:
        """Take a goal off the list."""
        self._change("goals", goal_id.hex(), None)

    def set_stop(self, stream_id: bytes, stop: Stop | None) -> None:
        """List a stream's stop message. None takes it off the list."""
        self._change("stops", stream_id.hex(), stop)

    def read(self) -> GoalList:
        """Return the latest list."""
        changes = json.loads(b"[%s]" % self._read_journal()[:-1])
        return GoalList(self.mark, [], []).after(changes)

    def _change(self, field: str, key: str, value: Any) -> None:
        """Set one entry of one of GoalList's fields. None removes it."""
        line = json.dumps([field, key, value]).encode() + b","
        self._live_size -= len(self._lines.get((field, key), b""))
        if value is None:
            self._lines.pop((field, key), None)
        else:
            self._lines[field, key] = line
            self._live_size += len(line)
        start, end = divmod(self._extent[0], 1 << 32)
        data, place = line, end
        if end - start > 2 * self._live_size + _SLACK:
            data = b"".join(self._lines.values())
            start = place = 0 if len(data) <= start else end  # never over the present journal
        if os.pwrite(self.descriptor, data, _HEADER + place) < len(data):
            raise OSError("the file size limit leaves no room for the guardian's list of goals")
        self._extent[0] = start << 32 | place + len(data)
        self.unsaved.append((field, key, value))

    def _read_journal(self) -> bytes:
        while True:
            extent = self._extent[0]
            start, end = divmod(extent, 1 << 32)
            data = os.pread(self.descriptor, end - start, _HEADER + start)
            if self._extent[0] == extent:
                return data
