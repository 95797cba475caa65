"""The life of one action goal, as a state machine with no ROS in it.

Requests and replies may be late, reordered or lost, so whatever matters is asked again until
there is an answer. A goal that nobody wants is cancelled and followed until it has ended.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import Any, Protocol

CANCEL_RETRY = 0.5
"""Seconds between cancel requests while the server has not agreed to one."""
RESULT_RETRY = 5.0
"""Seconds before the result is asked for again, in case the request was lost. It then doubles."""
GIVE_UP = 10.0
"""Seconds after which a server that neither acknowledges nor knows a goal never received it."""


class GoalState(Enum):
    """Where a goal stands."""

    SENT = auto()
    """Not acknowledged yet."""
    ACTIVE = auto()
    """Accepted and wanted."""
    CANCEL_BEFORE_ACK = auto()
    """Not acknowledged yet, and no longer wanted."""
    CANCELLING = auto()
    """Accepted, and no longer wanted."""
    LOST = auto()
    """Its server is gone or does not know it. Should it turn up after all, it is cancelled."""
    ENDED = auto()


class Outcome(Enum):
    """How a goal turned out for the node that sent it. The value completes "the goal ..."."""

    SUCCEEDED = "succeeded"
    ABORTED = "was aborted"
    CANCELED = "was cancelled by someone else"
    REJECTED = "was rejected"
    UNACKNOWLEDGED = "was not acknowledged in time"
    LOST = "lost its server"
    WITHDRAWN = "was cancelled"
    STALLED = "was cancelled, since the loop was stuck"
    AMBIGUOUS = "was cancelled, because more than one server has that name"


class CancelReply(Enum):
    """A server's answer to a cancel request."""

    AGREED = auto()
    REFUSED = auto()
    TOO_LATE = auto()
    """The goal has ended, or is already being cancelled."""
    UNKNOWN = auto()


class Wire(Protocol):
    """Sends one goal's requests."""

    def request_cancel(self) -> None:
        """Ask the server to cancel the goal."""

    def request_result(self) -> None:
        """Ask the server to reply when the goal has ended."""


_UNACKNOWLEDGED = (GoalState.SENT, GoalState.CANCEL_BEFORE_ACK)
_UNWANTED = (GoalState.CANCEL_BEFORE_ACK, GoalState.CANCELLING)


class Goal:
    """A goal that has just been sent. Each method is an event; `now` is in steady seconds."""

    def __init__(self, wire: Wire, now: float, accept_timeout: float) -> None:
        self.state = GoalState.SENT
        self.outcome: Outcome | None = None
        self.result: Any = None
        self.server_outcome: Outcome | None = None
        """How the server says it has ended. That may be success, even after a cancel."""
        self.sent_at = now
        self.unwanted_at = now
        self.last_cancel_reply: CancelReply | None = None
        self.acknowledgements = 0
        """How many servers have accepted or rejected it."""
        self._wire = wire
        self._accept_timeout = accept_timeout
        self._existed = False
        self._cancel_due: float | None = None
        self._result_due: float | None = None
        self._result_gap = RESULT_RETRY

    @property
    def live(self) -> bool:
        """Whether a server may be working on the goal."""
        return self.state is not GoalState.ENDED and self.state is not GoalState.LOST

    @property
    def blocking(self) -> bool:
        """Whether new goals must wait for this one to end."""
        return self.state in _UNWANTED

    @property
    def settled(self) -> bool:
        """Whether there is nothing left to ask about it."""
        return not self.live and self._cancel_due is None

    def cancel(self, now: float, outcome: Outcome = Outcome.WITHDRAWN) -> None:
        """The goal is no longer wanted."""
        if self.state is GoalState.SENT or self.state is GoalState.ACTIVE:
            self.state = (
                GoalState.CANCEL_BEFORE_ACK
                if self.state is GoalState.SENT
                else GoalState.CANCELLING
            )
            self.outcome, self.unwanted_at = outcome, now
            self._ask_cancel(now)

    def acknowledged(self, now: float, accepted: bool) -> None:
        """The server accepted or rejected the goal."""
        self.acknowledgements = max(self.acknowledgements, 1)
        if self._existed or self.state is GoalState.ENDED:
            return
        if accepted:
            self._exists(now)
            if self.state is GoalState.CANCELLING:
                self._ask_cancel(now)  # an earlier request may have overtaken the goal
        else:
            self._end(Outcome.REJECTED)

    def acknowledged_by_another(self, now: float, accepted: bool) -> None:
        """A further server of the same name has the goal, even if the first is done with it."""
        self.acknowledgements += 1
        self.cancel(now, Outcome.AMBIGUOUS)
        if accepted:
            self.unwanted_at = now
            self._exists(now)
            self._ask_cancel(now)

    def cancel_answered(self, now: float, reply: CancelReply) -> None:
        """The server answered a cancel request. That never means that the goal has ended."""
        if self.state is GoalState.ENDED or self.outcome is None:
            return
        self.last_cancel_reply = reply
        if reply is not CancelReply.UNKNOWN:
            if self.state is not GoalState.CANCELLING:
                self._exists(now)
            elif reply is CancelReply.TOO_LATE:
                self._hurry_result(now, CANCEL_RETRY)
            asks_again = reply is CancelReply.REFUSED or self.acknowledgements > 1
            self._cancel_due = now + CANCEL_RETRY if asks_again else None
        elif self.state is GoalState.CANCELLING:
            self._hurry_result(now, CANCEL_RETRY)
        elif now - self.sent_at >= GIVE_UP:
            self.state, self._cancel_due = GoalState.LOST, None

    def finished(self, now: float, outcome: Outcome, result: Any = None) -> None:
        """The result came. Its outcome is LOST if the server does not know the goal."""
        if outcome is Outcome.LOST:
            self.server_lost(now)
        elif self.state is not GoalState.ENDED:
            self.result, self.server_outcome = result, outcome
            self._end(outcome)

    def server_lost(self, now: float) -> None:
        """Every server that can have received the goal has left."""
        if self.live:
            self.state, self.outcome = GoalState.LOST, self.outcome or Outcome.LOST
            self._result_due = None
            self._ask_cancel(now)

    def server_returned(self, now: float) -> None:
        """The lost server was only cut off, and may well be working on the goal still."""
        if self.state is GoalState.LOST:
            if self._existed:
                self._exists(now)
            else:
                self.state, self.unwanted_at = GoalState.CANCEL_BEFORE_ACK, now
            self._ask_cancel(now)

    def server_appeared(self, now: float) -> None:
        """A new server has come, which may have taken the place of the goal's own."""
        if self.live and self.state not in _UNACKNOWLEDGED:
            self._hurry_result(now, 0.0)

    def poll(self, now: float) -> None:
        """Time has passed."""
        if self.state is GoalState.SENT and now - self.sent_at >= self._accept_timeout:
            self.cancel(now, Outcome.UNACKNOWLEDGED)
        if self._cancel_due is not None and now >= self._cancel_due:
            self._ask_cancel(now)
        if self._result_due is not None and now >= self._result_due:
            self._ask_result(now)

    def _exists(self, now: float) -> None:
        if self.state is GoalState.LOST:
            self.unwanted_at = now
        self.state = GoalState.ACTIVE if self.state is GoalState.SENT else GoalState.CANCELLING
        self._existed = True
        self._ask_result(now)

    def _end(self, outcome: Outcome) -> None:
        self.state, self.outcome = GoalState.ENDED, self.outcome or outcome
        self._cancel_due = self._result_due = None

    def _ask_cancel(self, now: float) -> None:
        self._cancel_due = now + CANCEL_RETRY
        self._wire.request_cancel()

    def _ask_result(self, now: float) -> None:
        self._result_due = now + self._result_gap
        self._result_gap *= 2
        self._wire.request_result()

    def _hurry_result(self, now: float, within: float) -> None:
        assert self._result_due is not None
        self._result_due = min(self._result_due, now + within)
        self._result_gap = CANCEL_RETRY / 2
