"""RosAction: an action goal as a node."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Code
from bt_py.core.result import Result
from bt_py.core.status import RUNNING
from bt_py.ros.config.options import SECONDS, SECONDS_OR_OFF
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs, store
from bt_py.ros.nodes.request import Request, known_at_load
from bt_py.ros.requests.goal import GoalExchange
from bt_py.ros.requests.verdict import CallFailed
from bt_py.script import ScriptInput
from bt_py.transport.goal_protocol import Outcome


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

    def make_goal(self, goal: Any) -> Any:
        """Fill in `goal`, or return another. Called on each tick until the goal has gone out."""

    def on_feedback(self, feedback: Any) -> None:
        """Use one feedback message."""

    def on_result(self, result: Any) -> Result:
        """Give the status for a goal that succeeded."""
        return self._judge(result)

    def on_failure(self, outcome: Outcome, result: Any) -> Result:
        """Give the status for a goal that did not succeed. `result` is None if none came."""
        return self.fail(self._exchange.reason(outcome, result))

    def needs_update(self) -> bool:
        """Say, on each tick of a running goal, whether to replace it without a cancel."""
        return False

    @cached_property
    def _exchange(self) -> GoalExchange:
        return GoalExchange(self)

    def _finish_loading(self) -> Code:
        if known_at_load(self, "action_name"):
            self._exchange.client = self.host.action(self.action_type, self.action_name)
        self._action = action = self.host.types.action_type(self.action_type)
        self._attach(RosAction.goal_fields, action.goal, RosAction.result_fields, action.result)
        self._feedback_targets = RosAction.feedback_fields.attach(self, action.feedback)
        return super()._finish_loading()

    def on_start(self) -> Result:
        self._exchange.begin(self.host.action(self._action.name, self.action_name))
        self._exchange.finish_if = self.finish_if
        if self._exchange.goals:  # it was left to finish, and has never stopped
            self._forget_interrupted()
            return RUNNING
        return self._offer(self.make_goal, self.accept_timeout)

    def on_running(self) -> Result:
        if self._exchange.goals and (result := self._follow_goal()) is not None:
            return result
        if self._exchange.wants_message:
            return self._offer(self.make_goal, self.accept_timeout)
        return RUNNING

    def _follow_goal(self) -> Result | None:
        exchange = self._exchange
        self._hear()
        outcome, result = exchange.ending()
        if outcome is not None:
            if result is not None:
                self._keep(result)
            if outcome is not Outcome.SUCCEEDED:
                return self.on_failure(outcome, result)
            if not exchange.is_updating:
                return self.on_result(result)
        try:
            exchange.check_feedback(self.feedback_timeout)
        except CallFailed as failure:
            return self.fail(failure.reason)
        if not exchange.is_updating and self.needs_update():
            exchange.begin_update()
        return None

    def _has_feedback_hook(self) -> bool:
        return type(self).on_feedback is not RosAction.on_feedback

    def _only_awaits_result(self) -> bool:
        """Tell whether its goal has gone out, and no feedback needs its attention."""
        is_sent = bool(self._exchange.goals) and not self._exchange.is_updating
        return is_sent and not (self._has_feedback_hook() or self.feedback_timeout)

    def _hear(self) -> None:
        hooked = self._has_feedback_hook()
        if hooked or self._feedback_targets or self.feedback_timeout:
            heard = self._exchange.take_feedback()
            for raw in heard if hooked else heard[-1:] if self._feedback_targets else ():
                client = self._exchange.client
                feedback = client.decode_feedback(raw) if hooked else client.view_feedback(raw)
                if feedback is None:
                    continue
                store(feedback, self._feedback_targets)
                self.on_feedback(feedback)

    def _recall(self, action_name: str, goal_id: bytes) -> None:
        self._exchange.recall(self.host.action(self._action.name, action_name), goal_id)

    def _is_finishing(self) -> bool:
        return self._exchange.is_finishing()

    def _after_last_result(self) -> None:
        self._exchange.cancel()
        super()._after_last_result()

    def _take_late_reply(self, reply: Any) -> Result | None:
        if self.needs_update():
            return None
        self._keep(reply)
        return self.on_result(reply)
