"""One action's goals: it joins each goal's state machine to the transport."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from bt_py.core.data.lazy import decoded
from bt_py.ros.pool import Resource
from bt_py.ros.requests.guardian_hooks import GuardianHooks
from bt_py.ros.requests.server_probe import LiveServerCounter
from bt_py.transport.goal_protocol import CancelReply, Goal, GoalState, Outcome
from bt_py.transport.interface import ActionType, Raw, Transport

_KEPT_FEEDBACK = 100
_KEPT_LOST_GOALS = 32
_RESTART_TIMEOUT = 60.0


class SentGoal(Goal):
    """A goal on the wire. `owner` is the path of the node that sent it."""

    def __init__(self, client: ActionClient, id: bytes, accept_timeout: float, owner: str) -> None:
        super().__init__(self, client.steady.now(), accept_timeout)
        self.id = id
        self.client = client
        self.owner = owner
        self.servers = client.raw.servers()
        """The servers that may have received it."""
        self.feedback: deque[Raw] = deque(maxlen=_KEPT_FEEDBACK)
        self.may_finish: Callable[[], bool] = lambda: False
        """Tells whether it may go on although its node is halted."""
        self.on_change: Callable[[], None] = lambda: None
        """Is called when it has been halted or cancelled, or has ended."""
        self.is_halted = False
        self.is_replaced = False
        """Whether its node has sent a newer goal in its place, with no cancel."""
        self.was_cut_short = False
        """Whether it was left to finish, until `may_finish` said no."""
        self.is_recalled = False
        """Whether a checkpoint names it. Then it was sent before a restart, or never."""
        self.reported = False
        self.stall = ""
        """How long and where the loop was stuck, if the outcome is STALLED."""
        self.cut_off = False
        """Whether discovery has dropped its server, which may yet come back."""
        self.restart_timeout: float | None = None
        """Seconds to wait for a server in the place of its own. None leaves that to the server."""
        self.serverless_since: float | None = None
        self._ending: tuple[Outcome, Any] = (Outcome.LOST, None)

    def __str__(self) -> str:
        return f"goal {self.id.hex()[:8]} of {self.owner} on {self.client.name}"

    def request_cancel(self) -> None:
        self.client.note_given_up(self)
        if self.live or self.client.ready():
            self.client.raw.request_cancel(self.id)

    def request_result(self) -> None:
        self.client.raw.request_result(self.id)

    def on_acknowledgement(self, accepted: bool) -> None:
        if self.restart_timeout is None and accepted:
            self.restart_timeout = _RESTART_TIMEOUT if self.client.raw.keeps_goals() else 0.0
        event = self.acknowledged_by_another if self.acknowledgements else self.acknowledged
        self.client.apply(self, event, accepted)

    def on_cancel_reply(self, reply: CancelReply) -> None:
        self.client.apply(self, self.cancel_answered, reply)

    def on_result(self, outcome: Outcome, result: Any, nth: int = 1) -> None:
        if outcome is not Outcome.LOST:
            self._ending = (outcome, result)
        if nth >= self._replies_needed():
            self.client.apply(self, self.finished, *self._ending)

    def _replies_needed(self) -> int:
        """Count the servers that must all say that they are not working on the goal."""
        is_unknown = self._ending[0] is Outcome.LOST
        if self.acknowledgements < 2 and not is_unknown:
            return 1
        listed = self.client.raw.servers()
        holders = min(self.acknowledgements, len(self.servers & listed) or 1)
        if not is_unknown:
            return holders
        return max(holders, self.client.server_probe.living(listed) or len(listed))

    def may_be_heard_of(self, listed: frozenset[bytes]) -> bool:
        """Tell whether a second server may have received it, and has yet to say so."""
        return len(self.servers & listed) > max(self.acknowledgements, 1)

    def cancel_now(self) -> None:
        """Cancel the goal, if it is still wanted. The client follows it to its end."""
        if self.outcome is None:
            self.cancel(self.client.steady.now())
            self.on_change()

    @property
    def finishing(self) -> bool:
        """Whether its node is halted, and it has been left to finish."""
        return self.is_halted and self.live and not self.blocking

    @property
    def unresolved(self) -> bool:
        """Whether it is live, or is recalled and no server has yet said whether it knows it."""
        return self.live or (self.is_recalled and self.last_cancel_reply is None)

    def halt(self) -> None:
        """Cancel the goal unless it may finish. Call this again whenever that may have changed."""
        was_finishing, self.is_halted = self.finishing, True
        self.client.note_given_up(self)
        if self.finishing and not self.may_finish():
            self.was_cut_short = was_finishing
            self.cancel_now()
        elif self.finishing and not was_finishing:
            self.on_change()

    def take_feedback(self) -> list[Raw]:
        """Return the feedback since the last call, for the client's `decode_feedback`."""
        self.client.sort_feedback()
        return [self.feedback.popleft() for _ in range(len(self.feedback))]


class ActionClient(Resource):
    """Keeps each goal until that has ended, whatever became of the tree.

    `follow` is called when it has a goal that needs `poll`, and `wake` when one has news.
    `given_up` gets its goals that have ever been halted or cancelled, until they are forgotten.
    """

    def __init__(
        self,
        transport: Transport,
        kind: ActionType,
        name: str,
        follow: Callable[[ActionClient], None],
        wake: Callable[[], None],
        guardian: GuardianHooks,
        given_up: dict[SentGoal, None],
    ) -> None:
        self.raw = raw = transport.action_client(kind, name)
        self.steady = steady = transport.steady
        self.kind, self.guardian, self._log = kind, guardian, transport.log
        guardian.note_action(raw.name)
        self.name, self.opened_at = raw.name, steady.now()
        self.goals: dict[bytes, SentGoal] = {}
        self._follow, self._wake, self._given_up = follow, wake, given_up
        self._servers: frozenset[bytes] = frozenset()
        self.server_probe: LiveServerCounter = LiveServerCounter(
            lambda: raw.probe_servers(self.server_probe.answered), steady
        )

    def ready(self) -> bool:
        return self.raw.ready()

    def awaited(self) -> str:
        return f"the action server {self.name}"

    def living_servers(self) -> int | None:
        """Count the servers that would get a goal, or return None while that is being found out."""
        return self.server_probe.living(self.raw.servers())

    def maintain(self, now: float) -> None:
        ended = [goal for goal in self.goals.values() if goal.state is GoalState.ENDED]
        listed = self.raw.servers() if ended else frozenset()
        for age, goal in enumerate(reversed(ended)):
            if age >= _KEPT_LOST_GOALS or not goal.may_be_heard_of(listed):
                self._forget(goal)

    def busy(self) -> bool:
        return bool(self.goals)

    def close(self) -> None:
        self.raw.close()

    def send(self, message: Any, accept_timeout: float, owner: str, id: bytes = b"") -> SentGoal:
        """Send a goal, under a new ID unless one is given."""
        goal = SentGoal(self, id or self.guardian.new_id(), accept_timeout, owner)
        self.guardian.note_goal(goal.id, self.name, owner, goal)
        self.raw.send_goal(goal.id, message, goal)
        self.goals[goal.id] = goal
        self._follow(self)
        return goal

    def recall(self, id: bytes, owner: str) -> SentGoal:
        """Ask after a goal of an earlier run. If its server knows it, it is followed to its end."""
        if id not in self.goals:
            goal = self.goals[id] = SentGoal(self, id, 0.0, owner)
            goal.is_recalled, goal.outcome = True, Outcome.WITHDRAWN
            self.raw.listen(id, goal)
            goal.server_lost(self.steady.now())
            self._follow(self)
        return self.goals[id]

    def apply(self, goal: SentGoal, event: Callable[..., None], *arguments: Any) -> None:
        """Pass an event to a goal, and have the tree ticked if that makes a difference to it."""
        before = (goal.outcome, goal.live, goal.unresolved)
        self.guardian.notice_stalls()
        event(self.steady.now(), *arguments)
        self.guardian.note_goal(goal.id, self.name, goal.owner, goal)
        if goal.state is GoalState.ENDED and goal.id in self.goals:
            self.sort_feedback()
            if not goal.may_be_heard_of(goal.servers):
                self._forget(goal)
        if before != (goal.outcome, goal.live, goal.unresolved):
            goal.on_change()
            self._wake()
        if goal.live:
            self._follow(self)

    def note_given_up(self, goal: SentGoal) -> None:
        """Note that a goal is halted, or is being cancelled."""
        if goal.id in self.goals:
            self._given_up[goal] = None

    def view_feedback(self, raw: Raw) -> Any:
        """Return a feedback message or a Lazy that stands for it, or None if it is damaged."""
        try:
            return self.raw.view_feedback(raw)
        except ValueError:
            return None

    def decode_feedback(self, raw: Raw) -> Any:
        """Return a feedback message, or None if it is damaged."""
        try:
            return decoded(self.raw.view_feedback(raw))
        except ValueError:
            return None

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
            if goal.restart_timeout and servers:
                goal.servers = servers
            if goal.servers & servers:
                goal.cut_off = False
                self.apply(goal, goal.server_returned)

    def poll(self, check_servers: bool) -> bool:
        """Move the goals' clocks on, and tell whether work remains."""
        before, living = self._servers, None
        if check_servers and any(goal.live for goal in self.goals.values()):
            self._servers = self.raw.servers()
            living = self.server_probe.living(self._servers)
        for goal in list(self.goals.values()):
            if check_servers and goal.live:
                goal.servers = goal.servers or self._servers
                if self._servers:
                    goal.serverless_since = None
                if not goal.servers & self._servers:
                    self._on_server_gone(goal)
                elif self._servers - before - goal.servers:
                    self.apply(goal, goal.server_appeared)
                if living is not None and living > 1:
                    self.apply(goal, goal.cancel, Outcome.AMBIGUOUS)
            self.apply(goal, goal.poll)
        lost = [goal for goal in self.goals.values() if goal.state is GoalState.LOST]
        for goal in lost[:-_KEPT_LOST_GOALS]:
            self._forget(goal)
        return not all(goal.settled for goal in self.goals.values())

    def _on_server_gone(self, goal: SentGoal) -> None:
        """Ask its successor about the goal, wait for one, or give the goal up."""
        if goal.restart_timeout and self._servers:
            goal.servers, goal.cut_off = self._servers, False
            self.apply(goal, goal.server_appeared)
            return
        if goal.restart_timeout and goal.state is GoalState.ACTIVE:
            if goal.serverless_since is None:
                goal.serverless_since = self.steady.now()
                self._log.warning(
                    f"the server of {goal} has gone; waiting {goal.restart_timeout:g} s for it"
                )
            if not self.steady.passed(goal.restart_timeout, goal.serverless_since):
                return
        goal.cut_off = True
        self.apply(goal, goal.server_lost)

    def _forget(self, goal: SentGoal) -> None:
        del self.goals[goal.id]
        self._given_up.pop(goal, None)
        self.raw.forget(goal.id)
