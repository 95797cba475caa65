"""The nodes that answer by what has changed since they last looked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from bt_py.core.engine.base_nodes import Condition
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import MOMENT, State, Until
from bt_py.core.status import RUNNING
from bt_py.nav2.nodes.ports import PATH, POSE, POSES, option
from bt_py.nav2.robot.geometry import distance
from bt_py.nav2.robot.shared import Located
from bt_py.nodes.navigation import PipelineSequence


class Remembering(Node):
    """A node with a memory, which it loses when the tree is halted."""

    memory: Any = State(None, until=Until.HALTED)
    _running_above: int | None = State(None, until=Until.HALTED)
    """Which of the reactive controls above it was the nearest running one, at its last tick."""

    def changed(self, *values: Any) -> bool:
        """Remember these values, and tell whether they differ from the last, or are the first."""
        before, self.memory = self.memory, values
        return bool(before != values)

    def just_entered(self) -> bool:
        """Tell whether this is its first tick, or the reactive control that it ran in has ended.

        A condition's own status cannot say, since it is idle again after every tick. A control
        that ends within one tick is not counted, or a timer in it would start again every time.
        """
        running = [control.node_status is RUNNING for control in self._reactive_controls()]
        before = self._running_above
        self._running_above = running.index(True) if any(running) else None
        return self.memory is None or (before is not None and not running[before])

    def _reactive_controls(self) -> Iterator[Node]:
        above = self.parent
        while above is not None:
            if getattr(above, "reactive", False) or isinstance(above, PipelineSequence):
                yield above
            above = above.parent


class GoalWatcher(Remembering):
    """A node that notices a new goal."""

    goal = option(POSE, "{goal}", "the goal to watch")
    goals = option(POSES, "{goals}", "the goals to watch")

    def goal_changed(self) -> bool:
        """Tell whether either differs from the last time, or this is the first."""
        return self.changed(self.goal, self.goals or None)


class GoalUpdated(GoalWatcher, Condition):
    """Holds once for each new goal that comes while the control above it is running."""

    def check(self) -> bool:
        entered = self.just_entered()
        return self.goal_changed() and not entered


class GlobalUpdatedGoal(GoalWatcher, Condition):
    """Holds on the first tick of a run, and then once for each new goal."""

    def check(self) -> bool:
        return self.goal_changed()


class TimeExpired(Remembering, Condition):
    """Holds once every `seconds`, counted from when the control above it was entered."""

    seconds = option(float, 1.0, "the period")
    memory: Any = State(None, until=Until.HALTED, saved_as=MOMENT)

    def check(self) -> bool:
        clock, entered = self.context.clock, self.just_entered()
        expired = not entered and clock.passed(self.seconds, since=self.memory)
        if entered or expired:
            self.memory = clock.now()
        return expired


class PathExpiringTimer(Remembering, Condition):
    """Holds once each time that the path has stayed the same for `seconds`."""

    seconds = option(float, 1.0, "the period")
    path = option(PATH, None, "the path to watch")
    _since: Any = State(None, until=Until.HALTED, saved_as=MOMENT)

    def check(self) -> bool:
        clock, changed = self.context.clock, self.changed(self.path)
        expired = not changed and clock.passed(self.seconds, since=self._since)
        if changed or expired:
            self._since = clock.now()
        return expired


class DistanceTraveled(Located, Remembering, Condition):
    """Holds once for each `distance` moved since the control above it was entered."""

    distance = option(float, 1.0, "metres, in a straight line")

    def check(self) -> bool:
        pose, entered = self.robot_pose(), self.just_entered()
        moved = not entered and distance(self.memory, pose) >= self.distance
        if entered or moved:
            self.memory = pose
        return moved
