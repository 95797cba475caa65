"""The nodes that send a goal to one of Nav2's servers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from bt_py.core.data.ports import Output
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.nav2.nodes.clients import Nav2Action, server
from bt_py.nav2.nodes.ports import DURATION, PATH, POSE, POSES, ROUTE, option
from bt_py.ros.goals.protocol import Outcome
from bt_py.ros.messages import nanoseconds


class _Planner(Nav2Action):
    node_facts = replace(Nav2Action.node_facts, result_port="path")
    path = Output(PATH, description="the plan; empty after a failure or a halt")
    empties_outputs = True

    def on_start(self) -> Result:
        self._asked_at = self.host.steady.now()
        return super().on_start()

    def on_result(self, result: Any) -> Result:
        self.nav2.notes.plan_asked_at = self._asked_at
        return super().on_result(result)

    def report(self, result: Any) -> None:
        self.path = result.path


class _FreeSpacePlanner(_Planner):
    start = option(POSE, None, "where to plan from, if not from the robot")
    planner_id = option(str, "", "the planner plugin")

    def fields(self) -> dict[str, Any]:
        start = self.start
        return {"start": start, "use_start": start is not None, "planner_id": self.planner_id}


class ComputePathToPose(_FreeSpacePlanner):
    """Plans a path to a pose."""

    action_type, action_name = "nav2_msgs/action/ComputePathToPose", server("compute_path_to_pose")
    goal = option(POSE, None, "where to plan to")
    use_start = option(bool, None, "false plans from the robot even though `start` is given")

    def fields(self) -> dict[str, Any]:
        fields = super().fields()
        fields["use_start"] &= self.use_start is not False
        return {**fields, "goal": self.goal}


class ComputePathThroughPoses(_FreeSpacePlanner):
    """Plans a path through several poses."""

    action_type = "nav2_msgs/action/ComputePathThroughPoses"
    action_name = server("compute_path_through_poses")
    goals = option(POSES, None, "the poses to pass, in order")

    def fields(self) -> dict[str, Any]:
        return {**super().fields(), "goals": self.goals}


class _Router(_Planner):
    start_id = option(int, None, "the graph node to start from")
    goal_id = option(int, None, "the graph node to end at")
    start = option(POSE, None, "where to start, with use_poses and use_start")
    goal = option(POSE, None, "where to end, with use_poses")
    use_start = option(bool, False, "start from `start` and not from the robot")
    use_poses = option(bool, False, "use the poses and not the IDs")
    route = Output(ROUTE, description="the route on the graph")

    def fields(self) -> dict[str, Any]:
        if not self.use_poses:
            return {"start_id": self.start_id, "goal_id": self.goal_id}
        start = self.start if self.use_start else None
        return {"use_poses": True, "goal": self.goal, "use_start": self.use_start, "start": start}


class ComputeRoute(_Router):
    """Plans a route on the route server's graph."""

    action_type, action_name = "nav2_msgs/action/ComputeRoute", server("compute_route")
    planning_time = Output(DURATION, description="how long the planning took")

    def report(self, result: Any) -> None:
        self.path, self.route, self.planning_time = result.path, result.route, result.planning_time


class ComputeAndTrackRoute(_Router):
    """Plans a route and reports the progress along it. A changed input plans again."""

    action_type = "nav2_msgs/action/ComputeAndTrackRoute"
    action_name = server("compute_and_track_route")
    execution_duration = Output(DURATION, description="how long the route took")
    last_node_id = Output(int, description="the graph node last passed")
    next_node_id = Output(int, description="the graph node ahead")
    current_edge_id = Output(int, description="the edge between them")
    rerouted = Output(bool, description="whether the route has just changed")
    follows_inputs = True

    def on_feedback(self, feedback: Any) -> None:
        self.last_node_id, self.next_node_id = feedback.last_node_id, feedback.next_node_id
        self.current_edge_id, self.rerouted = feedback.current_edge_id, feedback.rerouted
        self.path, self.route = feedback.path, feedback.route

    def report(self, result: Any) -> None:
        self.execution_duration = result.execution_duration
        self.on_feedback(self._action.feedback.blank())


class SmoothPath(Nav2Action):
    """Smooths a path."""

    action_type, action_name = "nav2_msgs/action/SmoothPath", server("smooth_path")
    unsmoothed_path = option(PATH, None, "the path to smooth")
    smoother_id = option(str, "", "the smoother plugin")
    max_smoothing_duration = option(float, 3.0, "seconds")
    check_for_collisions = option(bool, False, "fail if the new path collides")
    smoothed_path = Output(PATH, description="the new path")
    smoothing_duration = Output(float, description="the seconds that it took")
    was_completed = Output(bool, description="false if time ran out first")

    def fields(self) -> dict[str, Any]:
        return {
            "path": self.unsmoothed_path,
            "smoother_id": self.smoother_id,
            "max_smoothing_duration": self.max_smoothing_duration,
            "check_for_collisions": self.check_for_collisions,
        }

    def report(self, result: Any) -> None:
        self.smoothed_path, self.was_completed = result.path, result.was_completed
        self.smoothing_duration = nanoseconds(result.smoothing_duration) / 1e9


class FollowPath(Nav2Action):
    """Drives along a path. A new path or plugin replaces the goal without stopping the robot."""

    action_type, action_name = "nav2_msgs/action/FollowPath", server("follow_path")
    path = option(PATH, None, "the path to follow")
    controller_id = option(str, "", "the controller plugin")
    goal_checker_id = option(str, "", "the goal checker plugin")
    progress_checker_id = option(str, "", "the progress checker plugin")
    follows_inputs = True

    def fields(self) -> dict[str, Any]:
        path = self.path
        return {
            "path": path if path and path.poses else self._asked.get("path", path),
            "controller_id": self.controller_id,
            "goal_checker_id": self.goal_checker_id,
            "progress_checker_id": self.progress_checker_id,
        }

    def make_goal(self, goal: Any) -> Any:
        self._plan_asked_at = self.nav2.notes.plan_asked_at
        return super().make_goal(goal)

    def report(self, result: Any) -> None:
        self.nav2.notes.followed_plan_asked_at = self._plan_asked_at


class _Navigate(Nav2Action):
    behavior_tree = option(str, "", "a tree file for the navigator; empty is its default")


class NavigateToPose(_Navigate):
    """Has the navigator drive to a pose."""

    action_type, action_name = "nav2_msgs/action/NavigateToPose", server("navigate_to_pose")
    goal = option(POSE, None, "where to go")

    def fields(self) -> dict[str, Any]:
        return {"pose": self.goal, "behavior_tree": self.behavior_tree}


class NavigateThroughPoses(_Navigate):
    """Has the navigator drive through several poses."""

    action_type = "nav2_msgs/action/NavigateThroughPoses"
    action_name = server("navigate_through_poses")
    goals = option(POSES, None, "the poses to pass, in order")

    def fields(self) -> dict[str, Any]:
        return {"poses": self.goals, "behavior_tree": self.behavior_tree}


class _Motion(Nav2Action):
    """A motion from wherever the robot stands. Starting it again would go too far."""

    on_resume = "fail"
    time_allowance = option(float, 10.0, "seconds after which the server gives up")


class Spin(_Motion):
    """Turns on the spot."""

    action_type, action_name = "nav2_msgs/action/Spin", server("spin")
    spin_dist = option(float, 1.57, "radians, anticlockwise")
    is_recovery = option(bool, True, "count it as a recovery")

    def fields(self) -> dict[str, Any]:
        return {"target_yaw": self.spin_dist, "time_allowance": self.time_allowance}


class BackUp(_Motion):
    """Drives straight back."""

    action_type, action_name = "nav2_msgs/action/BackUp", server("backup")
    backup_dist = option(float, 0.15, "metres")
    backup_speed = option(float, 0.025, "metres a second")
    is_recovery = True

    def fields(self) -> dict[str, Any]:
        target = {"x": self.backup_dist}
        return {"target": target, "speed": self.backup_speed, "time_allowance": self.time_allowance}


class DriveOnHeading(_Motion):
    """Drives straight on."""

    action_type, action_name = "nav2_msgs/action/DriveOnHeading", server("drive_on_heading")
    dist_to_travel = option(float, 0.15, "metres")
    speed = option(float, 0.025, "metres a second")

    def fields(self) -> dict[str, Any]:
        target = {"x": self.dist_to_travel}
        return {"target": target, "speed": self.speed, "time_allowance": self.time_allowance}


class AssistedTeleop(Nav2Action):
    """Lets an operator drive, clear of obstacles. An abort fails it only as a recovery."""

    action_type, action_name = "nav2_msgs/action/AssistedTeleop", server("assisted_teleop")
    time_allowance = option(float, 10.0, "seconds after which the server ends it")
    is_recovery = option(bool, False, "count it as a recovery")

    def fields(self) -> dict[str, Any]:
        return {"time_allowance": self.time_allowance}

    def on_failure(self, outcome: Outcome, result: Any) -> Result:
        if outcome is Outcome.ABORTED and not self.is_recovery:
            self.error_code_id = result.error_code
            return SUCCESS
        return super().on_failure(outcome, result)


class Wait(Nav2Action):
    """Has the behavior server wait."""

    action_type, action_name = "nav2_msgs/action/Wait", server("wait")
    wait_duration = option(float, 1.0, "seconds")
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
    dock_id = option(str, "", "the dock's name in the database")
    dock_pose = option(POSE, None, "where the dock is")
    max_staging_time = option(float, 1000.0, "seconds to reach the staging pose")
    navigate_to_staging_pose = option(bool, True, "drive to the staging pose first")
    num_retries = Output(int, description="how often it had to try again")

    def fields(self) -> dict[str, Any]:
        which = ("dock_id",) if self.use_dock_id else ("dock_pose", "dock_type")
        names = ("use_dock_id", "max_staging_time", "navigate_to_staging_pose", *which)
        return {name: getattr(self, name) for name in names}

    def report(self, result: Any) -> None:
        super().report(result)
        self.num_retries = result.num_retries


class UndockRobot(_Docking):
    """Has the docking server undock the robot."""

    action_type, action_name = "nav2_msgs/action/UndockRobot", server("undock_robot")
    max_undocking_time = option(float, 30.0, "seconds")
    on_resume = "fail"

    def fields(self) -> dict[str, Any]:
        return {"dock_type": self.dock_type, "max_undocking_time": self.max_undocking_time}
