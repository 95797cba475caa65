"""A mission's goal, as a test sends it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from bt_py.core.errors import TreeError
from bt_py.core.run import RunState
from bt_py.core.status import SUCCESS, Status
from bt_py.core.tree import Tree
from bt_py.executor.missions.inputs import inputs_of, installed_type
from bt_py.executor.missions.mission import make_mission
from bt_py.executor.missions.replies import Replies
from bt_py.executor.missions.server import CANCELLED, why_ended
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.testing.selection import UsageError, refuse
from bt_py.transport.goal_protocol import Outcome
from bt_py.transport.interface import Types

__tracebackhide__ = True


class SentMission:
    """What the mission's client has heard. It is `mission` on what `load` returns.

    If the action's type is not installed, the feedback and the result have every key.
    """

    def __init__(
        self, settings: ExecutorSettings, types: Types, name: str, goal: Mapping[str, Any]
    ) -> None:
        self.outcome: Outcome | None = None
        """SUCCEEDED, ABORTED or CANCELED, once the mission has ended."""
        self.result: Any = None
        self.feedback: list[Any] = []
        """A message for each tick that changed it."""
        if name not in settings.missions:
            refuse("mission", name, settings.missions)
        options = settings.missions[name]
        kind = installed_type(options.type) or types.action_type(options.type)
        inputs_of(settings, name, kind)
        blanks = {"target_tree": "", "payload": ""} if options.is_execute_tree else {}
        try:
            request = kind.goal.make(**{**blanks, **goal})
        except ValueError as error:
            raise UsageError(f"the goal of {name}: {error}") from None
        self._mission = make_mission(name, settings, kind)
        self.order = self._mission.order(request)

    def begin(self, tree: Tree) -> None:
        """Follow this tree, which has the goal on its blackboard."""
        self._tree, self._replies = (
            tree,
            Replies(self._mission.type, tree.blackboard, tree.context.enums),
        )

    def hear_tick(self, status: Status) -> None:
        """Hear a tick's result. Raises TreeError for a key that does not fit its field."""
        if self.outcome is None:
            feedback, misfits = self._replies.new_feedback()
            self.feedback += [] if feedback is None else [feedback]
            for misfit in misfits:
                raise TreeError(misfit)
            if status is SUCCESS:
                self._replies.check_result()

    def hear_end(self, state: RunState, error: TreeError | None = None) -> None:
        """Hear that the run has ended. Only the first end counts."""
        if self.outcome is None:
            reason = why_ended(state, error, self._tree, CANCELLED)
            self.result = self._replies.result(state, self._mission.outcome(state, reason))
            self.outcome = _OUTCOMES.get(state, Outcome.ABORTED)


_OUTCOMES = {RunState.SUCCESS: Outcome.SUCCEEDED, RunState.IDLE: Outcome.CANCELED}
