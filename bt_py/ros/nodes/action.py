"""RosAction: an action goal as a node."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.engine.node import Code
from bt_py.core.result import Result
from bt_py.core.status import RUNNING
from bt_py.ros.config.options import SECONDS, SECONDS_OR_OFF
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs, store
from bt_py.ros.nodes.request import ClientNode, known_at_load
from bt_py.ros.requests.client import ActionClient
from bt_py.ros.requests.goal import GoalRequest
from bt_py.ros.requests.verdict import CallFailed
from bt_py.script import ScriptInput, TextInput
from bt_py.transport.goal_protocol import Outcome


class RosAction(ClientNode):
    """Sends a goal and is RUNNING until it ends: SUCCESS only if it succeeded. A halt cancels it.

    A subclass may fix `action_type` and `action_name`, and override the hooks below.
    """

    action_name: Any = TextInput(description="the action, such as /navigate_to_pose")
    action_type: Any = Input(str, name="type", read_once=True, description="pkg/action/Type")
    goal_fields = FieldInputs("goal", 'goal.<field>="value or {key}"')
    feedback_fields = FieldOutputs("feedback", 'feedback.<field>="{key}"')
    result_fields = FieldOutputs("result", 'result.<field>="{key}"')
    accept_timeout: Any = Input(
        SECONDS, default=5.0, description="seconds to find the server, and for it to acknowledge"
    )
    feedback_timeout: Any = Input(
        SECONDS_OR_OFF, default=0.0, description="seconds without feedback that fail it; 0 is off"
    )
    restart_timeout: Any = Input(
        SECONDS_OR_OFF,
        default=None,
        description="seconds to wait for a lost server; 60 if its goals outlast a restart, else 0",
    )
    finish_if: Any = ScriptInput(
        condition=True,
        default=None,
        description="after a halt, the goal is left to finish while this is true on fresh data",
    )

    _noun = "goal"
    _request: GoalRequest | None = None
    _takes_lazy_result = False

    def make_goal(self, goal: Any) -> Any:
        """Fill in `goal`, or return another. Called on each tick until the goal has gone out."""

    def on_feedback(self, feedback: Any) -> None:
        """Use one feedback message."""

    def on_result(self, result: Any) -> Result:
        """Give the status for a goal that succeeded."""
        return self._judge(result)

    def on_failure(self, outcome: Outcome, result: Any) -> Result:
        """Give the status for a goal that did not succeed. `result` is None if none came."""
        assert self._request is not None
        return self.fail(self._request.reason(outcome, result))

    def needs_update(self) -> bool:
        """Say, on each tick of a running goal, whether to replace it without a cancel."""
        return False

    def _finish_loading(self) -> Code:
        self._action = action = self.host.types.action_type(self.action_type)
        if known_at_load(self, "action_name"):
            self._await_server(self._open_client(), "action_name")
        self._attach(RosAction.goal_fields, action.goal, RosAction.result_fields, action.result)
        self._feedback_targets = RosAction.feedback_fields.attach(self, action.feedback)
        return super()._finish_loading()

    def _open_client(self) -> ActionClient:
        return self.host.action(self._action.name, self.action_name)

    def on_start(self) -> Result:
        self._begin(
            GoalRequest,
            self.accept_timeout,
            feedback_timeout=self.feedback_timeout,
            restart_timeout=self.restart_timeout,
            finish_if=self.finish_if,
            lazy_result=self._takes_lazy_result,
        )
        return self._poll()

    def on_running(self) -> Result:
        return self._poll()

    def _poll(self) -> Result:
        request = self._request
        assert request is not None
        self._store_feedback(request)
        try:
            was_sent = request.goal is not None
            result = request.poll(self._goal)
            if result is None and was_sent and self.needs_update():
                self._request = self._requests.replace(request)
                self._request.poll(self._goal)
        except CallFailed as failure:
            if failure.outcome is None:
                return self.fail(failure.reason)
            if failure.result is not None:
                self._keep(failure.result)
            return self.on_failure(failure.outcome, failure.result)
        if result is None:
            return RUNNING
        self._keep(result)
        return self.on_result(result)

    def _goal(self) -> Any:
        return self._checked(self._compose(self.make_goal))

    def _has_feedback_hook(self) -> bool:
        return type(self).on_feedback is not RosAction.on_feedback

    def _only_awaits_result(self) -> bool:
        """Tell whether its goal has gone out, and no feedback needs its attention."""
        is_sent = self._request is not None and self._request.goal is not None
        return is_sent and not (self._has_feedback_hook() or self.feedback_timeout)

    def _store_feedback(self, request: GoalRequest) -> None:
        hooked, client = self._has_feedback_hook(), request.client
        if hooked or self._feedback_targets or request.options.feedback_timeout:
            waiting = request.take_feedback()
            for raw in waiting if hooked else waiting[-1:] if self._feedback_targets else ():
                feedback = client.decode_feedback(raw) if hooked else client.view_feedback(raw)
                if feedback is not None:
                    store(feedback, self._feedback_targets)
                    self.on_feedback(feedback)

    def _after_last_result(self) -> None:
        if self._request is not None:
            self._request.cancel()
        super()._after_last_result()

    def _takes_late_reply(self, reply: Any) -> bool:
        return super()._takes_late_reply(reply) and not self.needs_update()
