"""Memory for nodes that answer by what has changed since they last looked."""

from __future__ import annotations

from typing import Any

from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.status import RUNNING
from bt_py.nav2.nodes.ports import POSE, POSES, option
from bt_py.nodes.navigation import PipelineSequence


class Remembering(Node):
    """A node with a memory, which it loses when the tree is halted."""

    memory: Any = State(None, until=Until.HALTED)

    def changed(self, *values: Any) -> bool:
        """Remember these values, and tell whether they differ from the last, or are the first."""
        before, self.memory = self.memory, values
        return bool(before != values)

    def just_entered(self) -> bool:
        """Tell whether this is its first tick, or the first of the reactive control above it.

        A condition's own status cannot say, since it is idle again after every tick.
        """
        above = self.parent
        while above and not (getattr(above, "reactive", 0) or isinstance(above, PipelineSequence)):
            above = above.parent
        return self.memory is None or (above is not None and above.node_status is not RUNNING)


class GoalWatcher(Remembering):
    """A node that notices a new goal."""

    goal = option(POSE, "{goal}", "the goal to watch")
    goals = option(POSES, "{goals}", "the goals to watch")

    def goal_changed(self) -> bool:
        """Tell whether either differs from the last time, or this is the first."""
        return self.changed(self.goal, self.goals or None)
