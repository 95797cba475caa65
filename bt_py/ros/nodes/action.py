"""RosAction: an action goal as a node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from bt_py.core.data.feed import holds_on_fresh_data
from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Code
from bt_py.core.errors import TreeError
from bt_py.core.result import Result
from bt_py.core.status import RUNNING
from bt_py.ros.config.options import SECONDS, SECONDS_OR_OFF
from bt_py.ros.goals.client import ActionClient, SentGoal
from bt_py.ros.goals.protocol import Outcome, State
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs, store
from bt_py.ros.nodes.request import Request, explanation, known_at_load
from bt_py.ros.pool import Resource
from bt_py.script import ScriptInput


class RosAction(Request):
    """Sends a goal and is RUNNING until it ends: SUCCESS only if it succeeded. A halt cancels it.

    A subclass may fix `action_type` and `action_name`, and override the hooks below.
    """

    action_name: Any = Input(str, description="the action, such as /navigate_to_pose")
    action_type: Any = Input(str, name="type", description="pkg/action/Type")
    goal_fields = FieldInputs("goal", 'goal.<field>="value or {key}"')
    feedback_fields = FieldOutputs("feedback", 'feedback.<field>="{key}"')
    result_fields = FieldOutputs("result", 'result.<field>="{key}"')
    accept_timeout: Any = Input(
        SECONDS, default=5.0, description="seconds to find the server, and for it to acknowledge"
    )
    feedback_timeout: Any = Input(
        SECONDS_OR_OFF, default=0.0, description="seconds without feedback that fail it; 0 is off"
    )
    finish_if: Any = ScriptInput(
        condition=True,
        default=None,
        description="after a halt, the goal is left to finish while this is true on fresh data",
    )
    _noun = "goal"
    _goals: Sequence[SentGoal] = ()
    """The current one last, after those that it replaced."""
    _paused_goal: SentGoal | None = None

    def make_goal(self, goal: Any) -> Any:
        """Fill in `goal`, or return another. Called on each tick until the goal has gone out."""

    def on_feedback(self, feedback: Any) -> None:
        """Use one feedback message."""

    def on_result(self, result: Any) -> Result:
        """Give the status for a goal that succeeded."""
        return self._judge(result, self._client.name)

    def on_failure(self, outcome: Outcome, result: Any) -> Result:
        """Give the status for a goal that did not succeed. `result` is None if none came."""
        detail = f" {self._goals[-1].stall}" if outcome is Outcome.STALLED else explanation(result)
        return self.fail(f"the goal on {self._client.name} {outcome.value}{detail}")

    def needs_update(self) -> bool:
        """Say, on each tick of a running goal, whether to replace it without a cancel."""
        return False

    def _finish_loading(self) -> Code:
        self._client: ActionClient
        if known_at_load(self, "action_name"):
            self._client = self.host.action(self.action_type, self.action_name)
        self._action = action = self.host.types.action_type(self.action_type)
        self._attach(RosAction.goal_fields, action.goal, RosAction.result_fields, action.result)
        self._feedback_targets = RosAction.feedback_fields.attach(self, action.feedback)
        return super()._finish_loading()

    def on_start(self) -> Result:
        self._client = self.host.action(self._action.name, self.action_name)
        self._waiting_since, self._updating = self.host.steady.now(), False
        goal = self._paused_goal
        if goal is not None and goal.finishing and goal.client is self._client:
            self._forget_interrupted()  # it has never stopped, so it is the node's goal again
            self._goals, goal.is_halted = [goal], False
            self._heard_at = self.context.clock.now()
            return RUNNING
        return self._offer(self._client, self.accept_timeout)

    def on_running(self) -> Result:
        if not self._goals:
            return self._offer(self._client, self.accept_timeout)
        *replaced, goal = self._goals
        heard = self._hear(goal)
        ended = next((old for old in replaced if old.outcome is Outcome.CANCELED), goal)
        if ended.outcome is not None:
            if ended.result is not None:
                self._keep(ended.result)
            if ended.outcome is not Outcome.SUCCEEDED:
                return self.on_failure(ended.outcome, ended.result)
            if not self._updating:
                return self.on_result(ended.result)
        if goal.state is not State.ACTIVE or heard:
            self._heard_at = self.context.clock.now()
        elif (limit := self.feedback_timeout) and self.context.clock.passed(limit, self._heard_at):
            return self.fail(f"no feedback from {self._client.name} for {limit:g} s")
        if not self._updating and self.needs_update():
            self._waiting_since, self._updating = self.host.steady.now(), True
        if self._updating and goal.state is not State.SENT:
            return self._offer(self._client, self.accept_timeout)
        return RUNNING

    def _hear(self, goal: SentGoal) -> bool:
        hooked = type(self).on_feedback is not RosAction.on_feedback
        if not (hooked or self._feedback_targets or self.feedback_timeout):
            return False
        heard = goal.take_feedback()
        for raw in heard if hooked else heard[-1:] if self._feedback_targets else ():
            feedback = goal.client.decode_feedback(raw)
            store(feedback, self._feedback_targets)
            self.on_feedback(feedback)
        return bool(heard)

    def _obstacle(self, client: Resource) -> str:
        living = self._client.living_servers() if self.wait_for_cancels else 1
        if living is None:
            return f"no server for {client.name} answered"
        if living > 1:
            return f"{living} servers have the name {client.name}, and none left"
        return super()._obstacle(client)

    def _fill(self, message: Any) -> Any:
        self._accept_timeout = self.accept_timeout
        return self.make_goal(message)

    def _send(self, message: Any) -> None:
        goal = self.host.goals.send(self._client, message, self._accept_timeout, self.node_path)
        if self.finish_if is not None:
            goal.may_finish = self._may_finish
        self._goals = [*(old for old in self._goals if old.live), goal]
        self._heard_at, self._updating = self.context.clock.now(), False

    def _may_finish(self) -> bool:
        try:
            return holds_on_fresh_data(self.finish_if)
        except Exception as error:  # no tick is there to raise it
            self.context.report(cast(TreeError, self.locate(error)))
            return False

    def _after_last_result(self) -> None:
        for goal in self._goals:
            goal.cancel_now()
        super()._after_last_result()

    def _let_go(self) -> None:
        super()._let_go()
        if self.awaits_resume and self._goals and not self._updating:
            self._paused_goal = self._goals[-1]
        goals, self._goals = self._goals, ()
        for goal in reversed(goals):
            goal.halt()

    def _forget_interrupted(self) -> None:
        super()._forget_interrupted()
        self._paused_goal = None

    def _late_reply(self) -> Any:
        goal = self._paused_goal
        if goal is not None and not goal.live and goal.server_outcome is Outcome.SUCCEEDED:
            return goal.result
        return super()._late_reply()

    def _late_reply_may_come(self) -> bool:
        goal, now = self._paused_goal, self.host.steady.now()
        if goal is None or not goal.live:
            return False
        self._held_since = now if self._held_since is None else self._held_since
        return now - self._held_since < self.host.goals.cancel_timeout

    def _take_late_reply(self, reply: Any) -> Result | None:
        if self.needs_update():
            return None
        self._keep(reply)
        return self.on_result(reply)
