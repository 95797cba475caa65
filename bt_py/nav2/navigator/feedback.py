"""The feedback of a navigation goal."""

from __future__ import annotations

from typing import Any

from bt_py.core.errors import NoData
from bt_py.core.tree import Tree
from bt_py.executor.missions.server import ClientGoal
from bt_py.nav2.navigator.progress import Progress, time_remaining
from bt_py.nav2.navigator.serving import Navigation
from bt_py.nav2.robot.shared import Nav2Shared
from bt_py.nav2.settings import NavigatorSettings

_INT16 = 2**15 - 1


def _set(duration: Any, seconds: float) -> None:
    duration.sec, duration.nanosec = divmod(int(min(seconds, 2**31 - 1) * 1e9), 10**9)


class Feedback:
    """Refills one message, since making a new one costs more than a tick."""

    def __init__(
        self,
        goal: ClientGoal[Navigation],
        tree: Tree,
        settings: NavigatorSettings,
        shared: Nav2Shared,
    ) -> None:
        board, self._clock = tree.blackboard, tree.context.clock
        self._goal, self._settings = goal, settings
        self._transforms, self._odometry = shared.transforms(), shared.odometry()
        self._path = board.entry(goal.action.keys.path)
        self._goals = board.entry(goal.action.keys.goals)
        self._recoveries = board.entry("number_recoveries")
        self._board = board
        self._tracks = "position_tracking_error" in goal.action.type.feedback.fields
        self._message = goal.action.type.feedback.blank()
        self._progress = Progress(goal.action.search_window)
        self._measured_version = self._path.version
        self._began = self._clock.now()

    def publish(self) -> None:
        """Publish it, unless the robot's pose is unknown."""
        settings, feedback = self._settings, self._message
        try:
            pose = self._transforms.pose(settings.global_frame, settings.robot_base_frame)
        except NoData:
            return
        if pose is not feedback.current_pose or self._path.version != self._measured_version:
            self._measure(feedback, pose)
        _set(feedback.navigation_time, self._clock.now() - self._began)
        count = self._recoveries.value
        feedback.number_of_recoveries = max(0, min(count, _INT16)) if type(count) is int else 0
        if self._goal.action.kind.several:
            goals = self._goals.value
            left = len(goals) if isinstance(goals, list) else 0
            feedback.number_of_poses_remaining = min(left, _INT16)
            if (statuses := self._goal.action.statuses(self._board)) is not None:
                feedback.waypoint_statuses = statuses
        if self._tracks:
            tracking = self._board.get(self._goal.action.keys.tracking_feedback)
            for name in ("position_tracking_error", "heading_tracking_error"):
                setattr(feedback, name, float(getattr(tracking, name, 0.0)))
        self._goal.handle.publish_feedback(self._message)

    def _measure(self, feedback: Any, pose: Any) -> None:
        try:
            speed = self._odometry.speed()
        except NoData:
            speed = 0.0
        feedback.current_pose, self._measured_version = pose, self._path.version
        feedback.distance_remaining = left = self._progress.remaining(self._path.peek(), pose)
        _set(feedback.estimated_time_remaining, time_remaining(left, speed))
