"""The process's goals, over all trees: none is orphaned, and none overlaps a cancelled one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bt_py.ros.config.settings import Settings
from bt_py.ros.loop import EventLoop
from bt_py.ros.requests.cleanup_calls import CleanupCalls
from bt_py.ros.requests.client import ActionClient, SentGoal
from bt_py.ros.requests.guardian_hooks import GuardianHooks
from bt_py.transport.goal_protocol import CancelReply, Goal, State
from bt_py.transport.interface import ActionType, Transport

_POLL = 0.1
_POLLS_PER_SERVER_CHECK = 3


class GoalTracker:
    """Follows every goal of the process to its end."""

    def __init__(
        self, transport: Transport, loop: EventLoop, settings: Settings, wake: Callable[[], None]
    ) -> None:
        self._transport, self._settings, self._wake = transport, settings, wake
        self.witness = GuardianHooks()
        """A guardian takes this place before any client is opened."""
        self._clients: dict[ActionClient, None] = {}
        self._given_up: dict[SentGoal, None] = {}
        """Only these can hold up a request, so a request need not look at every goal."""
        self._timer = loop.chore(_POLL, self._poll)
        self._polls = 0
        self.cleanup_calls = CleanupCalls(transport, loop, self._is_winding_down, wake)

    @property
    def cancel_timeout(self) -> float:
        """The seconds that a cancelled goal may take to end."""
        return self._settings.cancel_timeout

    def open_client(self, kind: ActionType, name: str) -> ActionClient:
        """Make an action client whose goals are followed here."""
        raw = self._transport.action_client(kind, name)
        steady = self._transport.steady
        return ActionClient(raw, steady, self._follow, self._wake, self.witness, self._given_up)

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
        return cancelled or next(iter(self.witness.inherited()), None)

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

    def _is_winding_down(self) -> bool:
        return self.unfinished_cancel() is not None or bool(self.finishing())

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
                text = f"{why_still_live(goal)}; new goals are held until it ends"
                self._transport.log.error(text)
        if not self._clients:
            self._timer.stop()


class RunRecord:
    """Keeps a run's checkpoints, which are numbered. This one is for a run that has none."""

    def update(self) -> int:
        """Take a checkpoint if the run has moved on, and return the number of the latest."""
        return 0

    def is_on_disk(self, number: int) -> bool:
        """Tell whether a checkpoint, or a later one, is safe. If not, the tree is woken later."""
        return True


class RunGoals:
    """The goals of one run of a tree, and its requests that have yet to go out.

    During a tick a node only adds its request to `pending_requests`. Those go out after the tick,
    when all its halts are known, so even a branch that started before the old one was halted
    waits its turn.
    """

    def __init__(self, tracker: GoalTracker) -> None:
        self.pending_requests: dict[object, Callable[[], None]] = {}
        self.record = RunRecord()
        self.awaiting_disk: dict[object, int] = {}
        """The requests that wait for a checkpoint, each with the number of that."""
        self.turn = 0
        """Counts the ticks and halts, so that a node can tell that it has missed one."""
        self._is_held = False
        self._tracker = tracker
        self._goals: list[SentGoal] = []
        self._stalls = 0

    @property
    def cancel_timeout(self) -> float:
        """The seconds that a request may be held back."""
        return self._tracker.cancel_timeout

    def held_by(self) -> Goal | None:
        """Look for a cancelled goal, of any run, that a new request must wait for."""
        self._tracker.revive_lost()
        return self._tracker.unfinished_cancel()

    def waits_for_finishing(self) -> bool:
        """Tell whether a new request must wait for a goal or a call of any halted node."""
        return bool(self._tracker.finishing() or self._tracker.cleanup_calls.calls)

    def withdraw(self, node: object) -> None:
        """Forget one node's request, if it has not gone out."""
        self.pending_requests.pop(node, None)
        self.awaiting_disk.pop(node, None)

    def drop_pending(self) -> None:
        """Forget the requests that have not gone out, as a tick or a halt begins."""
        self.pending_requests.clear()
        self._goals = [goal for goal in self._goals if goal.id in goal.client.goals]
        self.turn, self._is_held = self.turn + 1, False
        self._stalls = self._tracker.witness.notice_stalls()

    def hold_requests(self) -> None:
        """Let none of this tick's requests go out. Their nodes make them again in the next."""
        self._is_held = True

    def tick_is_outdated(self) -> bool:
        """Tell whether this tick has been stuck, so that what its guards saw is old."""
        return self._tracker.witness.notice_stalls() != self._stalls

    def send(
        self, client: ActionClient, message: Any, accept_timeout: float, owner: str, id: bytes
    ) -> SentGoal:
        """Send a goal that belongs to this run."""
        goal = client.send(message, accept_timeout, owner, id)
        self._goals.append(goal)
        return goal

    def live(self) -> list[SentGoal]:
        """Return this run's goals that a server may be working on."""
        return [goal for goal in self._goals if goal.live]

    def send_pending(self) -> None:
        """Act on this tick's requests. One that is still held back is made again in the next."""
        self._tracker.cleanup_calls.poll()
        requests, self.pending_requests = {} if self._is_held else self.pending_requests, {}
        latest, earlier, self.awaiting_disk = self.record.update(), self.awaiting_disk, {}
        for node, send in requests.items():
            needed = earlier.get(node, latest)  # another branch may move on in every tick
            if self.record.is_on_disk(needed):
                send()
            else:
                self.awaiting_disk[node] = needed

    def halt_all(self) -> None:
        """Cancel this run's goals, except those that may be left to finish."""
        for goal in self._goals:
            goal.halt()

    def cancel_all(self, action: str | None = None) -> None:
        """Cancel this run's goals, or only those on the action of this full name."""
        for goal in self._goals:
            if action in (None, goal.client.name):
                goal.cancel_now()


def why_still_live(goal: Goal) -> str:
    """Describe a cancelled goal that has not ended."""
    if goal.state is State.CANCEL_BEFORE_ACK:
        cause = "its server has not acknowledged it"
    elif goal.last_cancel_reply is CancelReply.REFUSED:
        cause = "its server rejects the cancel"
    elif goal.last_cancel_reply in (CancelReply.AGREED, CancelReply.TOO_LATE):
        cause = "its server agreed to the cancel but goes on"
    else:
        cause = "its server does not answer the cancel"
    return f"cancelled {goal} has not ended: {cause}"
