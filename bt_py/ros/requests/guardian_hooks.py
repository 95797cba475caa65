"""What a guardian must know about the process's goals, and what it has to say about them."""

from __future__ import annotations

import uuid

from bt_py.transport.goal_protocol import Goal
from bt_py.transport.interface import Stop


class GuardianHooks:
    """This one stands in for a guardian where there is none. No method may wait."""

    def new_id(self) -> bytes:
        """Return an ID for a goal."""
        return uuid.uuid4().bytes

    def note_action(self, name: str) -> None:
        """Note that goals may go to the action of this full name."""

    def note_goal(self, goal_id: bytes, action: str, owner: str, goal: Goal) -> None:
        """Note a goal just before it is sent, and again after each event."""

    def note_stop(self, stream_id: bytes, stop: Stop) -> None:
        """Note how to stop a stream, before its first message and whenever that changes."""

    def forget_stop(self, stream_id: bytes) -> None:
        """Note that a stream has been stopped."""

    def notice_stalls(self) -> int:
        """Cancel the goals if the loop has just been stuck, and count how often it has been."""
        return 0

    def inherited(self) -> list[Goal]:
        """Return the goals that a dead process has left, and that have not ended."""
        return []

    def awaited(self) -> list[str]:
        """Say what a tree's first tick must wait for."""
        return []
