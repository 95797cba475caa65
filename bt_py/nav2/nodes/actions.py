"""The nodes that have one of Nav2's servers move the robot."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.ports import Output
from bt_py.core.engine.node import Code
from bt_py.core.engine.state import Until
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.nav2.nodes.clients import Nav2Action, server
from bt_py.nav2.nodes.ports import (
    DURATION,
    PATH,
    POSE,
    POSES,
    TRACKING,
    empty,
    goals_field,
    needed,
    option,
)
from bt_py.transport.goal_protocol import Outcome
from bt_py.transport.messages import FieldPath


class FollowPath(Nav2Action):
    """Drives along a path. A new path or plugin replaces the goal without stopping the robot."""

    action_type, action_name = "nav2_msgs/action/FollowPath", server("follow_path")
    path = needed(PATH, None, "the path to follow")
    controller_id = option(str, "", "the controller plugin")
    goal_checker_id = option(str, "", "the goal checker plugin")
    progress_checker_id = option(str, "", "the progress checker plugin")
    path_handler_id = option(str, "", "the path handler plugin")
    tracking_feedback = Output(TRACKING, description="how far the robot is from the path")
    follows_inputs = _handles_lazy_paths = True
    timeout_code = "UNKNOWN"  # WouldAControllerRecoveryHelp does not list TIMEOUT

    def _finish_loading(self) -> Code:
        code, entry = super()._finish_loading(), self.bindings.get("tracking_feedback")
        self._tracks = entry is not None and bool(entry.key)
        if entry is not None and self._tracks:  # feedback is decoded only if a port wants it
            field = FieldPath(self._action.feedback, "tracking_feedback")
            self._feedback_targets.append((field, entry))
        return code

    def _release_work(self) -> None:
        super()._release_work()
        if self._tracks:
            self.tracking_feedback = empty(TRACKING)
        self._forget_path()

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        self._forget_path()

    def _forget_path(self) -> None:
        """The last path stands in for an empty one only while it is still being followed."""
        if not self.awaits_resume:
            self._asked = {}

    def fields(self) -> dict[str, Any]:
        path = self._path_to_send()
        return {
            "path": path if path and path.poses else self._asked.get("path", path),
            "controller_id": self.controller_id,
            "goal_checker_id": self.goal_checker_id,
            "progress_checker_id": self.progress_checker_id,
            "path_handler_id": self.path_handler_id,
        }

    def make_goal(self, goal: Any) -> Any:
        self._plan_asked_at = self.nav2.notes.plan_asked_at
        return super().make_goal(goal)

    def report(self, result: Any) -> None:
        self.nav2.notes.followed_plan_asked_at = self._plan_asked_at


class FollowObject(Nav2Action):
    """Follows a moving object, which a topic or a TF frame locates."""

    action_type, action_name = "nav2_msgs/action/FollowObject", server("follow_object")
    pose_topic = option(str, "dynamic_pose", "the topic with the object's pose")
    tracked_frame = option(str, "", "the object's frame, in place of the topic")
    max_duration = option(float, 0.0, "seconds; 0 is no limit")
    total_elapsed_time = Output(DURATION, description="how long it has followed")

    def fields(self) -> dict[str, Any]:
        return self.inputs("pose_topic", "tracked_frame", "max_duration")

    def report(self, result: Any) -> None:
        self.total_elapsed_time = result.total_elapsed_time

    def on_failure(self, outcome: Outcome, result: Any) -> Result:
        if result is not None:
            self.report(result)
        return super().on_failure(outcome, result)


class _Navigate(Nav2Action):
    behavior_tree = option(str, "", "a tree file for the navigator; empty is its default")


class NavigateToPose(_Navigate):
    """Has the navigator drive to a pose."""

    action_type, action_name = "nav2_msgs/action/NavigateToPose", server("navigate_to_pose")
    goal = needed(POSE, None, "where to go")

    def fields(self) -> dict[str, Any]:
        return {"pose": self.goal, "behavior_tree": self.behavior_tree}


class NavigateThroughPoses(_Navigate):
    """Has the navigator drive through several poses."""

    action_type = "nav2_msgs/action/NavigateThroughPoses"
    action_name = server("navigate_through_poses")
    goals = needed(POSES, None, "the poses to pass, in order")

    def fields(self) -> dict[str, Any]:
        poses = goals_field(self._outgoing, "poses", self.goals)
        return {"poses": poses, "behavior_tree": self.behavior_tree}


class _Motion(Nav2Action):
    """A motion from wherever the robot stands. Starting it again would go too far."""

    on_resume = "fail"
    time_allowance = option(float, 10.0, "seconds after which the server gives up")
    disable_collision_checks = option(bool, False, "move even if that seems to collide")

    def fields(self) -> dict[str, Any]:
        return self.inputs("time_allowance", "disable_collision_checks")


class Spin(_Motion):
    """Turns on the spot."""

    action_type, action_name = "nav2_msgs/action/Spin", server("spin")
    spin_dist = needed(float, 1.57, "radians, anticlockwise")
    is_recovery = option(bool, True, "count it as a recovery")

    def fields(self) -> dict[str, Any]:
        return {**super().fields(), "target_yaw": self.spin_dist}


class BackUp(_Motion):
    """Drives straight back."""

    action_type, action_name = "nav2_msgs/action/BackUp", server("backup")
    backup_dist = needed(float, 0.15, "metres")
    backup_speed = needed(float, 0.025, "metres a second")
    is_recovery = True

    def fields(self) -> dict[str, Any]:
        return {**super().fields(), "target": {"x": self.backup_dist}, "speed": self.backup_speed}


class DriveOnHeading(_Motion):
    """Drives straight on."""

    action_type, action_name = "nav2_msgs/action/DriveOnHeading", server("drive_on_heading")
    dist_to_travel = needed(float, 0.15, "metres")
    speed = needed(float, 0.025, "metres a second")

    def fields(self) -> dict[str, Any]:
        return {**super().fields(), "target": {"x": self.dist_to_travel}, "speed": self.speed}


class AssistedTeleop(Nav2Action):
    """Lets an operator drive, clear of obstacles. An abort fails it only as a recovery."""

    action_type, action_name = "nav2_msgs/action/AssistedTeleop", server("assisted_teleop")
    time_allowance = option(float, 10.0, "seconds after which the server ends it")
    is_recovery = option(bool, False, "count it as a recovery")

    def fields(self) -> dict[str, Any]:
        return {"time_allowance": self.time_allowance}

    def on_failure(self, outcome: Outcome, result: Any) -> Result:
        if outcome is Outcome.ABORTED and not self.is_recovery:
            self.report_error(result)
            return SUCCESS
        return super().on_failure(outcome, result)


class Wait(Nav2Action):
    """Has the behavior server wait."""

    action_type, action_name = "nav2_msgs/action/Wait", server("wait")
    wait_duration = needed(float, 1.0, "seconds")
    is_recovery = True

    def fields(self) -> dict[str, Any]:
        return {"time": abs(self.wait_duration)}


class _Docking(Nav2Action):
    dock_type = option(str, "", "the dock plugin, if there are several")
    success = Output(bool, description="whether it worked")

    def on_start(self) -> Result:
        self.success = False
        return super().on_start()

    def report(self, result: Any) -> None:
        self.success = result.success


class DockRobot(_Docking):
    """Has the docking server dock the robot."""

    action_type, action_name = "nav2_msgs/action/DockRobot", server("dock_robot")
    use_dock_id = option(bool, True, "use dock_id, and not dock_pose and dock_type")
    dock_id = needed(str, "", "the dock's name in the database")
    dock_pose = needed(POSE, None, "where the dock is")
    max_staging_time = option(float, 1000.0, "seconds to reach the staging pose")
    navigate_to_staging_pose = option(bool, True, "drive to the staging pose first")
    num_retries = Output(int, description="how often it had to try again")

    def fields(self) -> dict[str, Any]:
        which = ("dock_id",) if self.use_dock_id else ("dock_pose", "dock_type")
        return self.inputs("use_dock_id", "max_staging_time", "navigate_to_staging_pose", *which)

    def report(self, result: Any) -> None:
        super().report(result)
        self.num_retries = result.num_retries

    def on_failure(self, outcome: Outcome, result: Any) -> Result:
        self.num_retries = 0 if result is None else result.num_retries
        return super().on_failure(outcome, result)


class UndockRobot(_Docking):
    """Has the docking server undock the robot."""

    action_type, action_name = "nav2_msgs/action/UndockRobot", server("undock_robot")
    max_undocking_time = option(float, 30.0, "seconds")
    on_resume = "fail"

    def fields(self) -> dict[str, Any]:
        return {"dock_type": self.dock_type, "max_undocking_time": self.max_undocking_time}
