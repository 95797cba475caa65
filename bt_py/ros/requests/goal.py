"""The life of a node's goal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from bt_py.core.data.feed import holds_on_fresh_data
from bt_py.core.data.lazy import decoded
from bt_py.core.errors import TreeError
from bt_py.ros.requests.client import ActionClient, SentGoal
from bt_py.ros.requests.exchange import Exchange
from bt_py.ros.requests.verdict import CallFailed, explanation
from bt_py.transport.goal_protocol import Outcome, State
from bt_py.transport.interface import Raw


class GoalExchange(Exchange[ActionClient]):
    """One goal, and those that replace it."""

    noun = "goal"
    finish_if: Callable[[], object] | None = None
    """While this holds, a goal that is given up is left to finish."""
    goals: Sequence[SentGoal] = ()
    """Those that have gone out: the current one last, after those that it replaced."""
    is_updating = False
    """Whether a replacement has yet to go out."""
    ends_lazily = False
    """Whether the result of `ending` may be a Lazy."""
    _paused_goal: SentGoal | None = None
    _left_goals: Sequence[SentGoal] = ()
    """Those that were left to finish. They may have ended since."""
    _heard_at = 0.0
    _next_id = b""
    """That of the goal which waits to go out. The checkpoint before the goal has it."""

    def begin(self, client: ActionClient) -> None:
        """If the interrupted goal has never stopped, it is the current one again."""
        super().begin(client)
        goal, self.is_updating = self._paused_goal, False
        if goal is not None and goal.finishing and goal.client is client:
            self.goals, goal.is_halted, self._paused_goal = [goal], False, None
            self._heard_at = self._node.context.clock.now()

    def offer(self, message: Any, patience: float, waits: bool) -> None:
        self._next_id = self._next_id or self.client.witness.new_id()
        super().offer(message, patience, waits)

    def latest_goal(self) -> tuple[str, bytes] | None:
        """Return the action and the ID of the goal that a restart should ask after, if any."""
        if self._next_id:
            return self.client.name, self._next_id
        goal = self.goals[-1] if self.goals else self._paused_goal
        return None if goal is None else (goal.client.name, goal.id)

    def recall(self, client: ActionClient, id: bytes) -> None:
        """Take a goal from before a restart as the interrupted one."""
        self._paused_goal = client.recall(id, self._node.node_path)

    def begin_update(self) -> None:
        """Start on a goal that replaces the current one, with no cancel."""
        self._waiting_since, self.is_updating = self._host.steady.now(), True

    @property
    def wants_message(self) -> bool:
        """Whether there is a goal to `offer`."""
        return not self.goals or (self.is_updating and self.goals[-1].state is not State.SENT)

    def take_feedback(self) -> list[Raw]:
        """Return the feedback since the last call, for the client's `decode_feedback`."""
        heard = self.goals[-1].take_feedback()
        if heard:
            self._heard_at = self._node.context.clock.now()
        return heard

    def check_feedback(self, limit: float) -> None:
        """Raise CallFailed if none has been taken for so many seconds. A limit of 0 is none."""
        clock = self._node.context.clock
        if self.goals[-1].state is not State.ACTIVE:
            self._heard_at = clock.now()
        elif limit and clock.passed(limit, self._heard_at):
            raise CallFailed(f"no feedback from {self.client.name} for {limit:g} s")

    def ending(self) -> tuple[Outcome | None, Any]:
        """Return the outcome and the result. Each is None while there is none."""
        *replaced, goal = self.goals
        ended = next((old for old in replaced if old.outcome is Outcome.CANCELED), goal)
        return ended.outcome, ended.result if self.ends_lazily else decoded(ended.result)

    def reason(self, outcome: Outcome, result: Any) -> str:
        """Describe an ending that is no success."""
        detail = f" {self.goals[-1].stall}" if outcome is Outcome.STALLED else explanation(result)
        return f"the goal on {self.client.name} {outcome.value}{detail}"

    def cancel(self) -> None:
        """Cancel whatever still runs, even if it might be left to finish."""
        for goal in self.goals:
            goal.cancel_now()

    def let_go(self, paused: bool) -> None:
        super().let_go(paused)
        if paused and self.goals and not self.is_updating:
            self._paused_goal = self.goals[-1]
        goals, self.goals, self._next_id = self.goals, (), b""
        for goal in reversed(goals):
            goal.halt()
        self._left_goals = [goal for goal in (*self._left_goals, *goals) if goal.finishing]

    def is_finishing(self) -> bool:
        """Tell whether a goal that it has given up still runs, and may go on."""
        return any(goal.finishing for goal in self._left_goals) and self._may_finish()

    def late_reply(self) -> Any:
        goal = self._paused_goal
        if goal is not None and not goal.live and goal.server_outcome is Outcome.SUCCEEDED:
            return decoded(goal.result)
        return None

    def forget_interrupted(self) -> None:
        self._paused_goal = None

    def _late_reply_may_come(self) -> bool:
        goal, now = self._paused_goal, self._host.steady.now()
        if goal is None or not goal.unresolved:
            return False
        self._held_since = now if self._held_since is None else self._held_since
        return now - self._held_since < self._host.goals.cancel_timeout

    def obstacle(self, waits: bool) -> str:
        living = self.client.living_servers() if waits else 1
        if living is None:
            return f"no server for {self.client.name} answered"
        if living > 1:
            return f"{living} servers have the name {self.client.name}, and none left"
        return super().obstacle(waits)

    def _send(self, message: Any) -> None:
        id, self._next_id = self._next_id, b""
        if self.ends_lazily:
            self.client.raw.allow_lazy_results()
        goal = self._host.goals.send(self.client, message, self._patience, self._node.node_path, id)
        goal.may_finish = self._may_finish
        self.goals = [*(old for old in self.goals if old.live), goal]
        for old in self.goals[:-1]:
            old.is_replaced = True
        self._heard_at, self.is_updating = self._node.context.clock.now(), False

    def _may_finish(self) -> bool:
        try:
            return self.finish_if is not None and holds_on_fresh_data(self.finish_if)
        except Exception as error:  # no tick is there to raise it
            self._node.context.report(cast(TreeError, self._node.locate(error)))
            return False
