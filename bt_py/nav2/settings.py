"""Nav2's parameters: those that its nodes read, and those of the navigator."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from bt_py.ros.config.options import RATE, name_list, number, parameter, plain, positive
from bt_py.ros.config.settings import Settings
from bt_py.ros.runtime import RosRuntime

_text = plain(str)
_not_negative = number("0 or more", lambda value: 0 <= value < math.inf)


def _whole(lowest: int) -> Any:
    return number(f"{lowest} or more milliseconds", lambda value: value >= lowest, int)


def _no_introspection(value: Any) -> str:
    if value != "disabled":
        raise ValueError(
            f"bt_py publishes no service events, so it must be 'disabled', not {value!r}"
        )
    return "disabled"


@dataclass
class NodeSettings(Settings):
    """What Nav2's nodes read, in the navigator and in the executor alike."""

    global_frame: str = parameter("map", _text, "The frame that goals are kept in")
    robot_base_frame: str = parameter("base_link", _text, "The robot's own frame")
    tf_max_age: float = parameter(2.0, positive, "Seconds after which a transform is no data")
    odom_topic: str = parameter("odom", _text, "The topic of nav_msgs/Odometry")
    odom_max_age: float = parameter(1.0, positive, "Seconds after which odometry is no data")
    goal_reached_tol: float = parameter(0.25, _not_negative, "GoalReached's radius, in metres")
    goal_updater_topic: str = parameter("goal_update", _text, "GoalUpdater's topic")
    goals_updater_topic: str = parameter("goals_update", _text, "Its topic for a list of goals")
    filter_duration: float = parameter(0.3, _not_negative, "Seconds of odometry to average")
    default_server_timeout: int = parameter(
        20, _whole(0), "Milliseconds for a server to answer; it only ever lengthens the wait"
    )
    wait_for_service_timeout: int = parameter(
        1000, _whole(0), "Milliseconds to find a server; it only ever lengthens the wait"
    )


@dataclass
class NavigatorSettings(NodeSettings):
    """The parameters of `bt_navigator`."""

    navigators: tuple[str, ...] = parameter(
        ("navigate_to_pose", "navigate_through_poses"), name_list, "The actions to serve"
    )
    default_nav_to_pose_bt_xml: str = parameter("", _text, "A tree file; empty is Nav2's")
    default_nav_through_poses_bt_xml: str = parameter("", _text, "A tree file; empty is Nav2's")
    always_reload_bt_xml: bool = parameter(False, plain(bool), "Read the tree for every goal")
    bt_loop_duration: int = parameter(10, _whole(1), "Milliseconds between ticks")
    feedback_rate: float = parameter(20.0, RATE, "The most feedback messages a second")
    transform_tolerance: float = parameter(
        0.1, _not_negative, "Seconds a goal waits for TF, if that is more than tf_max_age"
    )
    error_code_names: tuple[str, ...] = parameter(
        ("follow_path_error_code", "compute_path_error_code"),
        name_list,
        "The keys whose smallest non-zero value is the result's error code",
    )
    error_code_name_prefixes: tuple[str, ...] = parameter(
        (), name_list, "More such keys, each <prefix>_error_code with <prefix>_error_msg"
    )
    goal_blackboard_id: str = parameter("goal", _text, "The key of NavigateToPose's pose")
    goals_blackboard_id: str = parameter("goals", _text, "The key of NavigateThroughPoses' poses")
    path_blackboard_id: str = parameter("path", _text, "The key of the path, for feedback")
    waypoint_statuses_blackboard_id: str = parameter(
        "waypoint_statuses", _text, "The key of each pose's status"
    )
    tracking_feedback_blackboard_id: str = parameter(
        "tracking_feedback", _text, "The key of FollowPath's tracking errors, for feedback"
    )
    search_window: float = parameter(
        0.0, _not_negative, "Metres of path in which feedback looks for the robot; 0 is all"
    )
    bt_search_directories: tuple[str, ...] = parameter(
        (), name_list, "Folders in which a tree is looked for by its ID; none is Nav2's"
    )
    bt_log_idle_transitions: bool = parameter(True, plain(bool), "Log each return to IDLE")
    allow_navigator_preemption: bool = parameter(
        False, plain(bool), "A goal of one action may end a goal of the other"
    )
    default_cancel_timeout: int = parameter(
        20, _whole(0), "Milliseconds for a cancel; it only ever lengthens cancel_timeout"
    )
    introspection_mode: str = parameter("disabled", _no_introspection, "Only disabled")
    service_introspection_mode: str = parameter("disabled", _no_introspection, "Only disabled")
    plugin_lib_names: tuple[str, ...] = parameter(
        (), name_list, "C++ libraries, which are not loaded"
    )
    action_server_result_timeout: float = parameter(
        900.0,
        number("seconds above 0", lambda value: 0 < value < 2**31),
        "Seconds to keep results",
    )
    bond_heartbeat_period: float = parameter(
        0.1, number("seconds", math.isfinite), "Seconds between heartbeats; 0 is no bond"
    )
    autostart_node: bool = parameter(False, plain(bool), "Configure and activate by itself")

    @property
    def manages_itself(self) -> bool:
        return self.autostart_node

    def refuse_near_miss(self, name: str) -> None:
        """Refuse nothing: a Nav2 parameter file may hold any name."""


def node_settings(ros: RosRuntime) -> NodeSettings:
    """Return the navigator's settings, or the Nav2 parameters that the executor was given."""
    if isinstance(ros.settings, NodeSettings):
        return ros.settings
    settings, declared = NodeSettings(), NodeSettings.declarations()
    settings.load({key: value for key, value in ros.parameters.foreign.items() if key in declared})
    return settings
