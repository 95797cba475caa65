"""Shows the guardian that the loop turns, and finds out afterwards what held it up."""

from __future__ import annotations

import math
import os
import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType

from bt_py.core.engine.node import Node
from bt_py.executor.guardian.goal_table import SharedGoalTable
from bt_py.ros.runtime import RosRuntime

_LONGEST_BEAT = 0.2
_BLAMELESS = {*sys.stdlib_module_names, "__main__", "bt_py", "rclpy"}
_NO_CULPRIT = "while the process was suspended or got no CPU time"


class LoopHeartbeat:
    """Keeps moving the table's deadline. If one has passed, `on_stall` hears how long and where."""

    def __init__(
        self, ros: RosRuntime, table: SharedGoalTable, on_stall: Callable[[str], None]
    ) -> None:
        self.stalls = 0
        self._table, self._on_stall = table, on_stall
        self._settings, self._now = ros.settings, ros.steady.now
        self._timer = ros.loop.lazy_timer(_LONGEST_BEAT, self._beat)
        self._beat_at = self._now()
        self._sighting = (-math.inf, _NO_CULPRIT)
        """Where the loop was seen to be late, with the time of the beat before that."""
        self._stopped = threading.Event()
        self._beat()
        threading.Thread(
            target=self._observe, args=[threading.get_ident()], name="stalls", daemon=True
        ).start()

    def check(self) -> None:
        """Notice a stall now, before the loop acts on anything that the stall has caused."""
        if self._now() > self._table.deadline:
            self._beat()

    def stop(self) -> None:
        """Promise no further beat."""
        self._stopped.set()
        self._timer.stop()
        self._table.deadline = math.inf

    def _beat(self) -> None:
        timeout, deadline = self._settings.stall_timeout, self._table.deadline
        self._timer.period = min(timeout / 10, _LONGEST_BEAT)
        self._timer.start()
        self._table.deadline = self._timer.due + timeout
        # The time is read last, so no stall that the guardian has seen is missed here.
        before, self._beat_at = self._beat_at, self._now()
        if self._beat_at > deadline:
            self.stalls += 1
            seen_after, place = self._sighting
            culprit = place if seen_after == before else _NO_CULPRIT
            self._on_stall(f"for {self._beat_at - before:.1f} s {culprit}")

    def _observe(self, thread: int) -> None:
        while not self._stopped.wait(min(self._settings.stall_timeout / 4, 1.0)):
            beat_at = self._beat_at
            is_late = self._now() - beat_at > self._settings.stall_timeout / 2
            if is_late and self._sighting[0] != beat_at:
                self._sighting = (beat_at, _culprit(sys._current_frames()[thread]))


def _culprit(innermost: FrameType) -> str:
    """Name the node that a stack is in, and the line of the user's code."""
    frames = [frame for frame, _ in traceback.walk_stack(innermost)]
    owners = (frame.f_locals.get("self") for frame in frames)
    node = next((owner for owner in owners if isinstance(owner, Node)), None)
    lines = [
        f"{frame.f_code.co_name}, {os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
        for frame in frames
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _BLAMELESS
    ]
    parts = ([] if node is None else [_name(node)]) + lines[:1]
    return f"in {', '.join(parts)}" if parts else _NO_CULPRIT


def _name(node: Node) -> str:
    is_in_a_tree = getattr(node, "uid", 0)  # it is not while it is being built
    return node.node_path if is_in_a_tree else type(node).__name__
