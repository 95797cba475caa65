"""The guardian's own side: it sleeps until its process is dead or stuck, and then cancels."""

from __future__ import annotations

import math
import os
import signal
import socket
import threading
from contextlib import suppress

from bt_py.core.clock import Clock
from bt_py.executor.guardian.goal_list import ListFile
from bt_py.executor.guardian.goal_table import SharedGoalTable
from bt_py.executor.guardian.orphans import POLL, Orphans
from bt_py.executor.guardian.stops import Stops
from bt_py.executor.signals import LAST_RESORT, STOP_SIGNALS, stop_is_waiting
from bt_py.transport.interface import Log

STOP_GRACE = 60.0
"""Seconds that goals are still followed after a stop signal. systemd kills at 90."""
_IDLE = 0.25
"""Seconds between looks for a new action. A death ends the sleep at once."""


class Watch:
    """Guards one process. `name` is its node's name, and `pid` its process ID."""

    def __init__(
        self, name: str, pid: int, table: SharedGoalTable, stop_signals: socket.socket, log: Log
    ) -> None:
        self._name, self._pid, self._table = name, pid, table
        self._stop_signals, self._log = stop_signals, log
        self._steady = Clock()
        self._connected = 0
        self._dead = threading.Event()
        self._told_to_stop_at = math.inf

    def run(self, orphans: Orphans, stops: Stops, file: ListFile) -> None:
        """Return once the process is dead and its goals have ended."""
        threading.Thread(target=self._wait_for_death, daemon=True).start()
        pause = POLL  # it may have died while we were starting, and then it is not stuck
        while not self._dead.wait(pause):
            pause = self._look(orphans, stops)
        left = self._table.read()
        for goal in left.goals:
            orphans.adopt(goal, f"{self._name} has ended")
        stops.keep_only(left.stops)
        for stream_id, stop in left.stops.items():
            stops.adopt(stream_id, stop, f"{self._name} has ended")
        if orphans.live() or stops.pending:
            with suppress(OSError):  # the process has warned of that
                file.write(left._replace(complete=True))
        give_up_at = math.inf
        while (orphans.live() or stops.pending) and self._steady.now() < give_up_at:
            if signal.sigtimedwait(STOP_SIGNALS, POLL):  # they are blocked from the start
                give_up_at = min(give_up_at, self._steady.now() + STOP_GRACE)
            orphans.poll()
            stops.poll()
        for orphan in orphans.live():
            self._log.error(f"{orphan} has not ended; the next start will cancel it again")
        if not orphans.live():
            file.remove()

    def _wait_for_death(self) -> None:
        self._table.wait_for_owner_to_end()
        self._dead.set()

    def _look(self, orphans: Orphans, stops: Stops) -> float:
        """Do what is due, and return the seconds until the next look."""
        # In this order, a goal that is sent after a stall is never taken for one from before it.
        now, listed, deadline = self._steady.now(), self._table.read(), self._table.deadline
        for service in listed.services[self._connected :]:
            with suppress(ValueError):  # then the process cannot send a goal there either
                orphans.connect(service)
        self._connected = len(listed.services)
        stops.keep_only(listed.stops)
        if stop_is_waiting(self._stop_signals):
            self._told_to_stop_at = min(self._told_to_stop_at, now)
        if now > deadline:
            for goal in listed.goals:
                orphans.adopt(goal, f"{self._name} is stuck")
            for stream_id, stop in listed.stops.items():
                stops.adopt(stream_id, stop, f"{self._name} is stuck")
            if now - self._told_to_stop_at > LAST_RESORT:
                self._kill()
        for stop in listed.stops.values():
            stops.connect(stop)
        if orphans.live() or stops.pending:
            orphans.poll()
            stops.poll()
            return POLL
        orphans.rest()
        return min(deadline - now, _IDLE) if now < deadline else _IDLE

    def _kill(self) -> None:
        """End a process that cannot obey a signal, since native code keeps Python from running."""
        if os.getppid() == self._pid:
            self._told_to_stop_at = math.inf
            self._log.error(f"{self._name} was told to stop, but is stuck; killing it")
            os.kill(self._pid, signal.SIGKILL)
