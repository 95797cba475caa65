"""Cancels goals that another process has sent, and follows them to their end."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Protocol

from bt_py.core.clock import Clock
from bt_py.executor.guardian.goal_list import ListedGoal
from bt_py.transport.goal_protocol import GIVE_UP, CancelReply, Goal, Outcome
from bt_py.transport.interface import Log

POLL = 0.02
"""Seconds between calls of `poll` while there is work."""


class CancelLine(Protocol):
    """An action's cancel service and status topic, which are alike for every type of action."""

    def ready(self) -> bool:
        """Tell whether a server is there."""

    def request_cancel(self, goal_id: bytes) -> None: ...
    def take_replies(self) -> list[tuple[bytes, CancelReply]]: ...
    def take_statuses(self) -> list[tuple[bytes, Outcome | None]]:
        """Return what servers have said of their goals. None is for one that has not ended.

        Raises ValueError if the topic cannot be subscribed to, as under a strict security policy.
        """

    def rest(self) -> None:
        """Stop listening to the status until it is taken again."""

    def close(self) -> None: ...


OpenLine = Callable[[str], CancelLine]
"""Takes the full name of a cancel service, and raises ValueError if that cannot be used."""


def action_of(service: str) -> str:
    """Return the action that a cancel service belongs to."""
    return service.removesuffix("/_action/cancel_goal")


class Orphan(Goal):
    """A goal whose result went to its sender. Its end shows on the status topic."""

    def __init__(self, listed: ListedGoal, line: CancelLine, steady: Clock) -> None:
        super().__init__(self, steady.now(), math.inf)
        self.listed, self.line, self._steady = listed, line, steady
        self.server_seen_at = self.unagreed_at = steady.now()
        if listed.acknowledged:
            self.acknowledged(steady.now(), accepted=True)

    def __str__(self) -> str:
        goal = self.listed
        return f"goal {goal.id.hex()[:8]} of {goal.owner} on {action_of(goal.service)}"

    def request_cancel(self) -> None:
        if self.live and self.line.ready():
            self.line.request_cancel(self.listed.id)

    def request_result(self) -> None:
        """A status never says that a goal is unknown, but the reply to another cancel does."""
        if self.last_cancel_reply is CancelReply.UNKNOWN and self.outcome is not None:
            self.finished(self._steady.now(), Outcome.LOST)
        elif self.last_cancel_reply is not None:
            self.request_cancel()

    def acknowledged(self, now: float, accepted: bool) -> None:
        if self.last_cancel_reply is CancelReply.UNKNOWN:
            self.last_cancel_reply = None  # that cancel had overtaken the goal
        super().acknowledged(now, accepted)


class Orphans:
    """The goals that are being cancelled. Call `poll` while any of them lives."""

    def __init__(self, open_line: OpenLine, steady: Clock, log: Log) -> None:
        self.heard: set[str] = set()
        """The cancel services whose servers have told of their goals."""
        self._open_line, self._steady, self._log = open_line, steady, log
        self._lines: dict[str, CancelLine] = {}
        self._goals: dict[bytes, Orphan] = {}
        self._without_status: set[str] = set()
        self._marks: tuple[bytes, ...] = ()

    def live(self) -> list[Orphan]:
        """Return the goals that a server may be working on."""
        return [goal for goal in self._goals.values() if goal.live]

    def connect(self, service: str) -> CancelLine:
        """Start to discover an action's server, so that a cancel need not wait for that."""
        if service not in self._lines:
            self._lines[service] = self._open_line(service)
        return self._lines[service]

    def adopt(self, listed: ListedGoal, why: str) -> None:
        """Cancel a goal, unless it has been adopted before."""
        if listed.id not in self._goals:
            goal = Orphan(listed, self.connect(listed.service), self._steady)
            self._goals[listed.id] = goal
            self._advance(goal)
            self._log.warning(f"{why}; cancelling {goal}")

    def look_for(self, mark: bytes) -> None:
        """Also adopt each goal that a connected server tells of, if its ID ends with `mark`."""
        self._marks += (mark,)

    def poll(self) -> None:
        """Hear the servers, and ask again where that is due."""
        now = self._steady.now()
        for service, line in self._lines.items():
            for goal_id, reply in line.take_replies():
                self._goals[goal_id].cancel_answered(now, reply)
            for goal_id, outcome in self._take_statuses(service):
                self._on_status(service, goal_id, outcome)
        for goal in self.live():
            self._advance(goal)

    def rest(self) -> None:
        """Cost nothing until the next `poll`."""
        for line in self._lines.values():
            line.rest()

    def close(self) -> None:
        """Take the lines off the graph."""
        while self._lines:
            self._lines.popitem()[1].close()

    def _take_statuses(self, service: str) -> list[tuple[bytes, Outcome | None]]:
        if service not in self._without_status:
            try:
                return self._lines[service].take_statuses()
            except ValueError as error:
                self._without_status.add(service)
                self.heard.add(service)
                self._log.warning(
                    f"{error}; a goal there counts as ended {GIVE_UP:g} s after its server has"
                    " agreed to the cancel. With SROS2, allow that topic"
                )
        return []

    def _on_status(self, service: str, goal_id: bytes, outcome: Outcome | None) -> None:
        self.heard.add(service)
        goal = self._goals.get(goal_id)
        if goal is None:
            if outcome is None and goal_id.endswith(self._marks):
                listed = ListedGoal(goal_id, service, "an earlier process", acknowledged=True)
                self.adopt(listed, "a goal was left behind")
        elif outcome is None:
            goal.acknowledged(self._steady.now(), accepted=True)
        else:
            goal.finished(self._steady.now(), outcome)

    def _advance(self, goal: Orphan) -> None:
        now = self._steady.now()
        if goal.line.ready():
            goal.server_seen_at = now
            goal.cancel(now)
            goal.poll(now)
            if goal.last_cancel_reply not in (CancelReply.AGREED, CancelReply.TOO_LATE):
                goal.unagreed_at = now
            elif goal.listed.service in self._without_status and now - goal.unagreed_at >= GIVE_UP:
                goal.finished(now, Outcome.CANCELED)
        elif now - goal.server_seen_at >= GIVE_UP:
            goal.server_lost(now)
            self._log.warning(f"{goal} has no server; if that is only cut off, it may still run")
