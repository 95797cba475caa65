"""What each release of Nav2 has. The node classes have the ports of all; this takes away.

The facts are those of Nav2 1.1.20, 1.3.13, 1.4.2 and 1.5.1.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from bt_py.core.errors import TreeError
from bt_py.transport.interface import Types
from bt_py.transport.messages import MessageKind

RELEASES = HUMBLE, JAZZY, KILTED, LYRICAL = ("humble", "jazzy", "kilted", "lyrical")
ANY = "any"
"""Stands for all releases together."""

Releases = tuple[str, ...]
_FROM_JAZZY, _FROM_KILTED, _UP_TO_KILTED = RELEASES[1:], RELEASES[2:], RELEASES[:3]


def _having(releases: Releases, *names: str) -> dict[str, Releases]:
    return dict.fromkeys(names, releases)


NODES: Mapping[str, Releases] = {
    **_having(
        _FROM_JAZZY,
        *("AreErrorCodesPresent", "ArePosesNear", "CancelComputeAndTrackRoute"),
        *("ConcatenatePaths", "DockRobot", "GetCurrentPose", "InitialPoseReceived"),
        *("UndockRobot", "WouldAControllerRecoveryHelp", "WouldAPlannerRecoveryHelp"),
        "WouldASmootherRecoveryHelp",
    ),
    **_having(
        _FROM_KILTED,
        *("AppendGoalPoseToGoals", "ExtractRouteNodesAsGoals", "GetNextFewGoals"),
        *("RemoveInCollisionGoals", "WouldARouteRecoveryHelp"),
    ),
    **_having(
        (LYRICAL,),
        *("CancelFollowObject", "CheckPoseOccupancy", "CheckStopStatus", "FollowObject"),
        *("IsGoalNearby", "IsWithinPathTrackingBounds", "PathHandlerSelector"),
        *("PauseResumeController", "ToggleCollisionMonitor", "ValidatePath"),
    ),
    "ClearCostmapAroundPose": (JAZZY, LYRICAL),
    "IsPathValid": _UP_TO_KILTED,
    "IsStopped": (KILTED,),
}
"""The releases that have a node, unless all do."""

_GOAL_WATCHERS = ("GoalUpdated", "GlobalUpdatedGoal", "GoalUpdatedController", "SpeedController")
PORTS: Mapping[str, Releases] = {
    **_having(_FROM_JAZZY, "error_code_id", "ComputePathToPose.use_start"),
    **_having(_FROM_JAZZY, "FollowPath.progress_checker_id"),
    **{f"{node}.{port}": _FROM_JAZZY for node in _GOAL_WATCHERS for port in ("goal", "goals")},
    **_having(_FROM_KILTED, "error_msg", "disable_collision_checks"),
    **_having(_FROM_KILTED, "input_waypoint_statuses", "output_waypoint_statuses"),
    **_having(_FROM_KILTED, "GoalUpdater.input_goals", "GoalUpdater.output_goals"),
    **_having((KILTED,), "IsPathValid.max_cost", "IsPathValid.consider_unknown_as_obstacle"),
    **_having((LYRICAL,), "FollowPath.path_handler_id", "FollowPath.tracking_feedback"),
    **_having((LYRICAL,), "viapoints", "last_reached_index", "plugins"),
    **_having((HUMBLE, JAZZY), "GoalReached.global_frame", "RemovePassedGoals.global_frame"),
    "TruncatePathLocal.robot_frame": _UP_TO_KILTED,
    "TruncatePathLocal.robot_base_frame": (LYRICAL,),
}
"""The releases that have a port, unless all do. A port with no node's ID is that of every node."""

_FIXED_FRAMES = {"global_frame": "map", "robot_base_frame": "base_link"}
_LOCATED = ("DistanceController", "DistanceTraveled", "GoalReached", "RemovePassedGoals")
_ROBOT_FRAME = {"TruncatePathLocal": {"robot_frame": "base_link"}}
DEFAULTS: Mapping[str, Mapping[str, Mapping[str, Any]]] = {
    HUMBLE: _ROBOT_FRAME | dict.fromkeys(_LOCATED, _FIXED_FRAMES),
    JAZZY: _ROBOT_FRAME,
    KILTED: _ROBOT_FRAME,
    LYRICAL: {"RoundRobin": {"wrap_around": False}},
}
"""By release, node and port: the defaults that differ from the class's."""

_KILTED_PREFIXES = (
    *("assisted_teleop", "backup", "compute_path", "dock_robot", "drive_on_heading"),
    *("follow_path", "nav_thru_poses", "nav_to_pose", "spin", "undock_robot", "wait"),
)
PARAMETERS: Mapping[str, Mapping[str, Any]] = {
    KILTED: {"error_code_names": (), "error_code_name_prefixes": _KILTED_PREFIXES},
    LYRICAL: {
        "error_code_names": (),
        "search_window": 2.0,
        "error_code_name_prefixes": (*_KILTED_PREFIXES, "follow_object"),
        "bond_heartbeat_period": 0.25,
    },
}
"""The navigator's defaults that differ from Jazzy's."""


def chosen_release(name: str | None = None) -> str:
    """Return the release that is named, or else that of `ROS_DISTRO`, or else ANY."""
    if not name:
        distro = os.environ.get("ROS_DISTRO", "")
        return distro if distro in RELEASES else ANY
    release = name.strip().lower()
    if release not in (*RELEASES, ANY):
        raise TreeError(f"unknown Nav2 release '{name}'; expected {', '.join(RELEASES)} or {ANY}")
    return release


def installed_release(types: Types) -> str:
    """Tell the release by its messages, since Nav2 may be newer than the ROS that it runs on."""
    try:
        follow = types.action_type("nav2_msgs/action/FollowPath").goal.fields
        through = types.action_type("nav2_msgs/action/NavigateThroughPoses").goal.fields
    except ValueError:
        return chosen_release()
    if not follow:  # a transport in memory knows no fields
        return chosen_release()
    if "path_handler_id" in follow:
        return LYRICAL
    if isinstance(through["poses"], MessageKind):
        return KILTED
    return JAZZY if "progress_checker_id" in follow else HUMBLE


def why_absent(releases: Releases, release: str) -> str:
    """Say which releases have something, or return nothing if this one does."""
    if release == ANY or release in releases:
        return ""
    *others, last = (name.capitalize() for name in releases)
    names = f"{', '.join(others)} and {last}" if others else last
    return f"Nav2 has it in {names}, but not in {release.capitalize()}"
