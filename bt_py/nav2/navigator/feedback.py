"""The feedback of a navigation goal, with how far and how long it is to the end of the path."""

from __future__ import annotations

from typing import Any

import numpy

from bt_py.core.data.lazy import column, decoded, is_undecoded
from bt_py.core.errors import NoData
from bt_py.core.tree import Tree
from bt_py.executor.missions.server import ClientGoal
from bt_py.nav2.navigator.serving import Navigation
from bt_py.nav2.robot.shared import Nav2Shared
from bt_py.nav2.settings import NavigatorSettings

_INT16 = 2**15 - 1
_STANDING, _THERE = 0.01, 0.1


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
        self._progress = Progress(goal.action.options.search_window)
        self._measured_version = self._path.version
        self._began, self._speed = self._clock.now(), 0.0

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

    def note_speed(self) -> None:
        """Read the odometry. Its speed is an average, so a few times a second is enough."""
        try:
            self._speed = self._odometry.speed()
        except NoData:
            self._speed = 0.0

    def _measure(self, feedback: Any, pose: Any) -> None:
        feedback.current_pose, self._measured_version = pose, self._path.version
        feedback.distance_remaining = left = self._progress.remaining(self._path.peek(), pose)
        _set(feedback.estimated_time_remaining, time_remaining(left, self._speed))


class Progress:
    """Measures a path once, however often it is asked about it.

    With a `window`, the robot is looked for only so many metres past where it last was.
    """

    def __init__(self, window: float = 0.0) -> None:
        self._window, self._passed = window, 0
        self._path: Any = None

    def remaining(self, path: Any, pose: Any) -> float:
        """Return the length of a path from its pose nearest to `pose`, or 0 if there is no path."""
        if not getattr(path, "poses", None):
            return 0.0
        if path is not self._path:
            xs, ys = (column(path.poses, ("pose", "position", axis)) for axis in "xy")
            self._points = numpy.array(xs) + 1j * numpy.array(ys)
            gaps = numpy.abs(numpy.diff(self._points))
            self._lengths = numpy.append(gaps[::-1].cumsum()[::-1], 0.0)
            was_only_decoded = not is_undecoded(self._path) and decoded(self._path) is path
            self._passed = min(self._passed, len(xs) - 1) if was_only_decoded else 0
            self._path = path
        at = pose.pose.position
        away = numpy.abs(self._points - complex(at.x, at.y))
        if not self._window:
            return float(self._lengths[away.argmin()])
        start = self._passed
        within = numpy.count_nonzero(self._lengths[start:] >= self._lengths[start] - self._window)
        self._passed += int(away[start : start + within + 1].argmin())
        return float(self._lengths[self._passed])


def time_remaining(distance: float, speed: float) -> float:
    """Return the seconds that it takes, or 0 if the robot is standing or as good as there."""
    return distance / speed if speed > _STANDING and distance > _THERE else 0.0
