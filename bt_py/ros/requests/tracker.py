"""The process's goals, over all trees: none is orphaned, and none overlaps a cancelled one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bt_py.ros.config.settings import Settings
from bt_py.ros.loop import EventLoop
from bt_py.ros.requests.client import ActionClient, SentGoal
from bt_py.ros.requests.guardian_hooks import GuardianHooks
from bt_py.ros.requests.request import Request
from bt_py.ros.requests.service import ServiceRequest
from bt_py.transport.goal_protocol import CancelReply, Goal, GoalState
from bt_py.transport.interface import ActionType, Transport

_POLL = 0.1
_POLLS_PER_SERVER_CHECK = 3
_CLEANUP_POLL = 0.02


class GoalTracker:
    """Follows every goal of the process to its end, and every call of a halted node."""

    def __init__(
        self,
        transport: Transport,
        loop: EventLoop,
        settings: Settings,
        wake: Callable[[], None],
        log_error: Callable[[str], object],
    ) -> None:
        self._transport, self._settings, self._wake = transport, settings, wake
        self._log_error = log_error
        self.guardian = GuardianHooks()
        """A guardian takes this place before any client is opened."""
        self._clients: dict[ActionClient, None] = {}
        self._given_up: dict[SentGoal, None] = {}
        """Only these can hold up a request, so a request need not look at every goal."""
        self._timer = loop.lazy_timer(_POLL, self._poll)
        self._polls = 0
        self.cleanup_calls: list[ServiceRequest] = []
        """The calls of halted nodes that have no reply yet, in the order in which they go out."""
        self._cleanup_timer = loop.timer(_CLEANUP_POLL, self.poll_cleanup_calls)
        self.listeners: list[Callable[[Request[Any]], None]] = []
        """Each is given a request when that has gone out, and whenever its fate has changed."""

    @property
    def cancel_timeout(self) -> float:
        """The seconds that a cancelled goal may take to end."""
        return self._settings.cancel_timeout

    def open_client(self, kind: ActionType, name: str) -> ActionClient:
        """Make an action client whose goals are followed here."""
        return ActionClient(
            self._transport, kind, name, self._follow, self._wake, self.guardian, self._given_up
        )

    def live(self) -> list[SentGoal]:
        """Return the goals that a server may be working on."""
        return [goal for each in self._clients for goal in each.goals.values() if goal.live]

    def unresolved(self) -> list[SentGoal]:
        """Return those, and the goals from before a restart that are being asked after."""
        return [goal for each in self._clients for goal in each.goals.values() if goal.unresolved]

    def revive_lost(self) -> None:
        """Take up again the goals whose server has come back."""
        lost = dict.fromkeys(goal.client for goal in self._given_up if goal.cut_off)
        for client in lost:
            if client in self._clients:
                client.revive_lost()

    def unfinished_cancel(self) -> Goal | None:
        """Return a cancelled goal that has not ended, if there is one."""
        cancelled = next((goal for goal in self._given_up if goal.blocking), None)
        return cancelled or next(iter(self.guardian.inherited()), None)

    def finishing(self) -> list[SentGoal]:
        """Return the goals that have been left to finish."""
        return [goal for goal in self._given_up if goal.finishing]

    def watch_finishing(self) -> None:
        """Cancel those of them that may not go on any more."""
        for goal in self.finishing():
            goal.halt()

    def cancel_finishing(self) -> None:
        """Cancel them all."""
        for goal in self.finishing():
            goal.cancel_now()

    def cut_off(self) -> list[SentGoal]:
        """Return the goals whose server vanished, and that no cancel is known to have reached."""
        goals = (goal for client in self._clients for goal in client.goals.values())
        return [goal for goal in goals if goal.cut_off and not goal.live and not goal.settled]

    def unconfirmed(self) -> list[SentGoal]:
        """Return the cancelled goals that have outlived `cancel_timeout`."""
        limit = self._transport.steady.now() - self.cancel_timeout
        return [goal for goal in self._given_up if goal.blocking and goal.unwanted_at <= limit]

    def is_finishing_work(self) -> bool:
        """Tell whether a new request must wait for a goal or a call of any halted node."""
        return bool(self.cleanup_calls or self.finishing())

    def add_cleanup_call(self, call: ServiceRequest) -> None:
        """Take a halted node's call. One that waits goes out when the tick's halts are known."""
        self.cleanup_calls.append(call)
        call.client.cleanup_calls += 1
        call.on_response = self.poll_cleanup_calls
        self._cleanup_timer.start()
        if not call.options.wait_for_cancels:
            self._poll_cleanup_call(call)

    def poll_cleanup_calls(self) -> None:
        """Send those whose turn it is, and log those that have failed."""
        for call in list(self.cleanup_calls):
            self._poll_cleanup_call(call)

    def _poll_cleanup_call(self, call: ServiceRequest) -> None:
        is_next = call is self.cleanup_calls[0] and not (
            self.unfinished_cancel() or self.finishing()
        )
        problem = call.poll_as_cleanup(is_next or not call.options.wait_for_cancels)
        if problem is None:
            return
        call.forget()
        call.client.cleanup_calls -= 1
        self.cleanup_calls.remove(call)
        if problem:
            text = f"{call.node.node_path}: its call to {call.client.name} after a halt {problem}"
            self._log_error(text)
        if not self.cleanup_calls:
            self._cleanup_timer.stop()
            self._wake()

    def _follow(self, client: ActionClient) -> None:
        self._clients[client] = None
        if not self._timer.running:
            self._timer.start()

    def _poll(self) -> None:
        self._polls += 1
        self.watch_finishing()
        for client in list(self._clients):
            if not client.poll(check_servers=self._polls % _POLLS_PER_SERVER_CHECK == 0):
                del self._clients[client]
        for goal in self.unconfirmed():
            if not goal.reported:
                goal.reported = True
                self._log_error(f"{why_still_live(goal)}; new goals are held until it ends")
        if not self._clients:
            self._timer.stop()


def why_still_live(goal: Goal) -> str:
    """Describe a cancelled goal that has not ended."""
    if goal.state is GoalState.CANCEL_BEFORE_ACK:
        cause = "its server has not acknowledged it"
    elif goal.last_cancel_reply is CancelReply.REFUSED:
        cause = "its server rejects the cancel"
    elif goal.last_cancel_reply in (CancelReply.AGREED, CancelReply.TOO_LATE):
        cause = "its server agreed to the cancel but goes on"
    else:
        cause = "its server does not answer the cancel"
    return f"cancelled {goal} has not ended: {cause}"
