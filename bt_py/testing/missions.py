"""A mission's goal, as a test sends it."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping
from typing import Any

from bt_py.executor.missions.mission import Mission
from bt_py.testing.errors import UsageError
from bt_py.transport.goal_protocol import Outcome
from bt_py.transport.memory.actions import ServerGoal
from bt_py.transport.memory.graph import Graph

__tracebackhide__ = True


def make_request(mission: Mission, goal: Mapping[str, Any]) -> Any:
    """Return the goal's message."""
    blanks = {"target_tree": "", "payload": ""} if mission.options.is_execute_tree else {}
    try:
        return mission.type.goal.make(**{**blanks, **goal})
    except ValueError as error:
        raise UsageError(f"the goal of {mission.key}: {error}") from None


class SentMission:
    """What a mission's client has heard. The client asks again after a restart.

    If the action's type is not installed, the feedback and the result have every key.
    """

    def __init__(self, graph: Graph, mission: Mission, on_cancel: Callable[[], None]) -> None:
        self.id = uuid.uuid4().bytes
        self.outcome: Outcome | None = None
        """SUCCEEDED, ABORTED, CANCELED or REJECTED, once the client has its answer."""
        self.result: Any = None
        self.feedback: list[Any] = []
        """A message for each tick that changed it."""
        self._graph, self._action, self._on_cancel = graph, mission.server.name, on_cancel

    def cancel(self) -> None:
        """Cancel it, whether it is running or queued."""
        if self.outcome is None:
            self._goal.cancelling = True
            self._on_cancel()

    def listen(self) -> None:
        """Take in what the executor has said since the last time."""
        if self.outcome is None:
            goal = self._goal
            self.feedback += [message for _, message in goal.client.take_feedback()]
            self.outcome, self.result = goal.outcome, goal.result

    @property
    def _goal(self) -> ServerGoal:
        goal: ServerGoal = self._graph.action_servers[self._action].goals[self.id]
        return goal
