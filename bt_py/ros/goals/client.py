"""One action's goals: it joins each goal's state machine to the transport."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from bt_py.core.clock import Clock
from bt_py.ros.goals.protocol import CancelReply, Goal, Outcome, State
from bt_py.ros.goals.witness import Witness
from bt_py.ros.pool import Resource
from bt_py.ros.transport.interface import Raw, RawActionClient

_KEPT_FEEDBACK = 100
_KEPT_LOST_GOALS = 32


class SentGoal(Goal):
    """A goal on the wire. `owner` is the path of the node that sent it."""

    def __init__(self, client: ActionClient, accept_timeout: float, owner: str) -> None:
        super().__init__(self, client.steady.now(), accept_timeout)
        self.id = client.witness.new_id()
        self.client = client
        self.owner = owner
        self.servers = client.raw.servers()
        """The servers that may have received it."""
        self.feedback: deque[Raw] = deque(maxlen=_KEPT_FEEDBACK)
        self.reported = False
        self.stall = ""
        """How long and where the loop was stuck, if the outcome is STALLED."""
        self.cut_off = False
        """Whether discovery has dropped its server, which may yet come back."""

    def __str__(self) -> str:
        return f"goal {self.id.hex()[:8]} of {self.owner} on {self.client.name}"

    def request_cancel(self) -> None:
        if self.live or self.client.ready():
            self.client.raw.request_cancel(self.id)

    def request_result(self) -> None:
        self.client.raw.request_result(self.id)

    def on_acknowledgement(self, accepted: bool) -> None:
        self.client.tell(self, self.acknowledged, accepted)

    def on_cancel_reply(self, reply: CancelReply) -> None:
        self.client.tell(self, self.cancel_answered, reply)

    def on_result(self, outcome: Outcome, result: Any) -> None:
        self.client.tell(self, self.finished, outcome, result)

    def cancel_now(self) -> None:
        """Cancel the goal, if it is still wanted. The client follows it to its end."""
        self.cancel(self.client.steady.now())

    def take_feedback(self) -> list[Raw]:
        """Return the feedback since the last call, for the client's `decode_feedback`."""
        self.client.sort_feedback()
        return [self.feedback.popleft() for _ in range(len(self.feedback))]


class ActionClient(Resource):
    """Keeps each goal until that has ended, whatever became of the tree.

    `follow` is called when it has a goal that needs `poll`, and `wake` when one has news.
    """

    def __init__(
        self,
        raw: RawActionClient,
        steady: Clock,
        follow: Callable[[ActionClient], None],
        wake: Callable[[], None],
        witness: Witness,
    ) -> None:
        self.raw, self.steady, self.witness = raw, steady, witness
        witness.note_action(raw.name)
        self.name, self.opened_at = raw.name, steady.now()
        self.decode_feedback = raw.decode_feedback
        self.goals: dict[bytes, SentGoal] = {}
        self._follow, self._wake = follow, wake
        self._servers: frozenset[bytes] = frozenset()

    def ready(self) -> bool:
        return self.raw.ready()

    def busy(self) -> bool:
        return bool(self.goals)

    def close(self) -> None:
        self.raw.close()

    def send(self, message: Any, accept_timeout: float, owner: str) -> SentGoal:
        """Send a goal."""
        goal = SentGoal(self, accept_timeout, owner)
        self.witness.note_goal(goal.id, self.name, owner, goal)
        self.raw.send_goal(goal.id, message, goal)
        self.goals[goal.id] = goal
        self._follow(self)
        return goal

    def tell(self, goal: SentGoal, event: Callable[..., None], *arguments: Any) -> None:
        """Pass an event to a goal, and have the tree ticked if that makes a difference to it."""
        before = (goal.outcome, goal.live)
        self.witness.notice_stalls()
        event(self.steady.now(), *arguments)
        self.witness.note_goal(goal.id, self.name, goal.owner, goal)
        if goal.state is State.ENDED and goal.id in self.goals:
            self.sort_feedback()
            self._forget(goal)
        if before != (goal.outcome, goal.live):
            self._wake()
        if goal.live:
            self._follow(self)

    def sort_feedback(self) -> None:
        """Hand waiting feedback to the goals that it belongs to."""
        for goal_id, raw in self.raw.take_feedback():
            if goal_id in self.goals:
                self.goals[goal_id].feedback.append(raw)

    def revive_lost(self) -> None:
        """Take up again the goals whose server has come back."""
        lost = [goal for goal in self.goals.values() if goal.cut_off]
        servers = self.raw.servers() if lost and self.ready() else frozenset()
        for goal in lost:
            if goal.servers & servers:
                goal.cut_off = False
                self.tell(goal, goal.server_returned)

    def poll(self, check_servers: bool) -> bool:
        """Move the goals' clocks on, and tell whether work remains."""
        before = self._servers
        if check_servers and any(goal.live for goal in self.goals.values()):
            self._servers = self.raw.servers()
        for goal in list(self.goals.values()):
            if check_servers and goal.live:
                goal.servers = goal.servers or self._servers
                if not goal.servers & self._servers:
                    goal.cut_off = True
                    self.tell(goal, goal.server_lost)
                elif self._servers - before - goal.servers:
                    self.tell(goal, goal.server_appeared)
            self.tell(goal, goal.poll)
        for goal in [each for each in self.goals.values() if not each.live][:-_KEPT_LOST_GOALS]:
            self._forget(goal)
        return not all(goal.settled for goal in self.goals.values())

    def _forget(self, goal: SentGoal) -> None:
        del self.goals[goal.id]
        self.raw.forget(goal.id)
