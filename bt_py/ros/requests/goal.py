"""An action goal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from bt_py.core.data.feed import holds_on_fresh_data
from bt_py.core.data.lazy import decoded
from bt_py.core.errors import TreeError
from bt_py.ros.requests.client import ActionClient, SentGoal
from bt_py.ros.requests.request import MakeMessage, Options, Request
from bt_py.ros.requests.verdict import CallFailed, explanation
from bt_py.transport.goal_protocol import GoalState, Outcome
from bt_py.transport.interface import Raw


class GoalRequest(Request[ActionClient]):
    """One goal. Once it has gone out, its client follows it to its end, wanted or not."""

    kind = "goal"
    id = b""
    """It is chosen before the goal goes out, so that the checkpoint before the goal has it."""
    goal: SentGoal | None = None
    replaced: Sequence[SentGoal] = ()
    """The goals whose place it takes with no cancel, oldest first."""
    _feedback_at = 0.0

    @property
    def goals(self) -> list[SentGoal]:
        """Its goal and those that it replaces, if they have gone out. The current one is last."""
        return [*self.replaced] if self.goal is None else [*self.replaced, self.goal]

    def poll(self, make: MakeMessage) -> Any:
        if self.goal is None and self.replaced:
            self._take_reply()  # the old goal may fail meanwhile
            if self.replaced[-1].state is GoalState.SENT:
                return None
        return super().poll(make)

    def replacement(self) -> GoalRequest:
        """Return a request for a goal that replaces this one."""
        new = GoalRequest(self._run, self.node, self.client, self.options)
        new.replaced, new.place, new._feedback_at = self.goals, self.place, self._feedback_at
        return new

    def recall(self, id: bytes) -> None:
        """Stand for a goal from before a restart, and ask its server what became of it."""
        self.id, self.is_given_up = id, True
        self._follow(self.client.recall(id, self.node.node_path))

    def take_up(self, client: ActionClient, options: Options) -> bool:
        """Want the goal again after a pause, if it was left to finish and has never stopped."""
        if self.goal is None or not self.goal.finishing or client is not self.client:
            return False
        self.options, self.is_given_up, self.goal.is_halted = options, False, False
        self._feedback_at = self.node.context.clock.now()
        return True

    def take_feedback(self) -> list[Raw]:
        """Return the feedback since the last call, for the client's `decode_feedback`."""
        feedback = [each for goal in self.goals[-1:] for each in goal.take_feedback()]
        if feedback:
            self._feedback_at = self.node.context.clock.now()
        return feedback

    def reason(self, outcome: Outcome, result: Any) -> str:
        """Describe an ending that is no success."""
        detail = explanation(result, self.client.kind.result)
        if outcome is Outcome.STALLED:
            detail = f" {self.goals[-1].stall}"
        return f"the goal on {self.client.name} {outcome.value}{detail}"

    def cancel(self) -> None:
        """Cancel whatever still runs, even if it might be left to finish."""
        for goal in self.goals:
            goal.cancel_now()

    def give_up(self) -> None:
        super().give_up()
        for goal in reversed(self.goals):
            goal.halt()

    def late_reply(self) -> Any:
        goal = self.goal
        if goal is not None and not goal.live and goal.server_outcome is Outcome.SUCCEEDED:
            return decoded(goal.result)
        return None

    def may_reply_late(self) -> bool:
        return self.goal is not None and self.goal.unresolved

    def obstacle(self) -> str:
        living = self.client.living_servers() if self.options.wait_for_cancels else 1
        if living is None:
            return f"no server for {self.client.name} answered"
        if living > 1:
            return f"{living} servers have the name {self.client.name}, and none left"
        return super().obstacle()

    def _offer(self, message: Any) -> None:
        self.id = self.id or self.client.guardian.new_id()
        super()._offer(message)

    def _transmit(self) -> None:
        if self.options.lazy_result:
            self.client.raw.allow_lazy_results()
        self.replaced = [old for old in self.replaced if old.live]
        for old in self.replaced:
            old.is_replaced = True
        path, self._feedback_at = self.node.node_path, self.node.context.clock.now()
        self._follow(self.client.send(self.message, self.options.timeout, path, self.id))

    def _follow(self, goal: SentGoal) -> None:
        self.goal, goal.may_finish = goal, self._may_finish
        goal.restart_timeout = self.options.restart_timeout
        goal.on_change = lambda: self._run.changed(self)

    def _take_reply(self) -> Any:
        *older, goal = self.goals
        for old in older:
            if old.outcome is Outcome.CANCELED:  # somebody wanted the robot to stop
                goal = old
        if goal.outcome is None:
            self._check_feedback(goal)
            return None
        result = goal.result if self.options.lazy_result else decoded(goal.result)
        if goal.outcome is not Outcome.SUCCEEDED:
            raise CallFailed(self.reason(goal.outcome, result), goal.outcome, result)
        return result

    def _check_feedback(self, goal: SentGoal) -> None:
        if limit := self.options.feedback_timeout:
            clock = self.node.context.clock
            if goal.state is not GoalState.ACTIVE:
                self._feedback_at = clock.now()
            elif clock.passed(limit, self._feedback_at):
                raise CallFailed(f"no feedback from {self.client.name} for {limit:g} s")

    def _may_finish(self) -> bool:
        try:
            test = self.options.finish_if
            return test is not None and holds_on_fresh_data(test)
        except Exception as error:  # no tick is there to raise it
            self.node.context.report(cast(TreeError, self.node.locate(error)))
            return False
