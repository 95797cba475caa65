"""Starts Nav2's servers and bt_py's navigator: ros2 launch bt_py nav2.launch.py map:=FILE.

It is an ordinary launch file, so copy it and change it for your robot.
"""

from pathlib import Path
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.conditions import IfCondition
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterFile
from launch_ros.substitutions import FindPackageShare
from nav2_common.launch import RewrittenYaml

from bt_py.launching.nodes import adopt
from bt_py.launching.scope import Scope

# Each node's package and executable, in the order in which they are brought up.
LOCALIZATION = {"map_server": ("nav2_map_server", "map_server"), "amcl": ("nav2_amcl", "amcl")}
NAVIGATION = {
    "controller_server": ("nav2_controller", "controller_server"),
    "smoother_server": ("nav2_smoother", "smoother_server"),
    "planner_server": ("nav2_planner", "planner_server"),
    "route_server": ("nav2_route", "route_server"),
    "behavior_server": ("nav2_behaviors", "behavior_server"),
    "velocity_smoother": ("nav2_velocity_smoother", "velocity_smoother"),
    "collision_monitor": ("nav2_collision_monitor", "collision_monitor"),
    "bt_navigator": ("bt_py", "bt_navigator"),
    "waypoint_follower": ("nav2_waypoint_follower", "waypoint_follower"),
    "docking_server": ("opennav_docking", "opennav_docking"),
    "following_server": ("opennav_following", "opennav_following"),
}
ALWAYS = {"map_server", "controller_server", "planner_server", "behavior_server", "bt_navigator"}
"""Any other starts only if the parameter file has a section for it."""
ZONES = {"KEEPOUT_ZONE_ENABLED": "false", "SPEED_ZONE_ENABLED": "false"}
"""Placeholders in the stock parameter file, from Kilted on."""

FOR_THE_NAVIGATOR = {
    "plugins": "Python modules or .py files with node classes, separated by commas",
    "viewer": "true serves the web viewer and prints its URL",
    "record_dir": "A folder in which to record each navigation",
}
ARGUMENTS: dict[str, tuple[Any, str]] = {
    "params_file": (
        PathJoinSubstitution([FindPackageShare("nav2_bringup"), "params", "nav2_params.yaml"]),
        "Nav2's parameter file",
    ),
    "map": ("", "A map file. Without one, no map server and no AMCL are started"),
    "namespace": ("", "The namespace of every node"),
    "use_sim_time": ("false", "true follows /clock"),
    "autostart": ("true", "false leaves the nodes unconfigured"),
    "respawn": ("false", "true starts a node again whenever it ends"),
    "log_level": ("info", "The level of every node's log"),
    **{name: ("", about) for name, about in FOR_THE_NAVIGATOR.items()},
}


def remappings(name: str, started: list[str]) -> list[tuple[str, str]]:
    """Send velocities through the smoother and the collision monitor, where there are such."""
    rules = [("/tf", "tf"), ("/tf_static", "tf_static")]
    monitored = "cmd_vel_smoothed" if "collision_monitor" in started else "cmd_vel"
    if name == "velocity_smoother":
        return [*rules, ("cmd_vel", "cmd_vel_nav"), ("cmd_vel_smoothed", monitored)]
    if name in ("controller_server", "behavior_server"):
        return [*rules, ("cmd_vel", "cmd_vel_nav" if "velocity_smoother" in started else monitored)]
    return rules


def bring_up(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    sim_time, autostart, respawn = (
        IfCondition(given[name]).evaluate(context)
        for name in ("use_sim_time", "autostart", "respawn")
    )
    path = Path(given["params_file"]).expanduser()
    text = path.read_text(encoding="utf-8-sig")
    sections = {name.strip("/") for name in yaml.safe_load(text) or ()}
    rewrites = {"use_sim_time": str(sim_time)}
    if given["map"]:
        rewrites["yaml_filename"] = str(Path(given["map"]).expanduser())
    more = {"value_rewrites": ZONES} if any(name in text for name in ZONES) else {}
    rewritten = RewrittenYaml(str(path), rewrites, given["namespace"], convert_types=True, **more)
    own = {"map_server": {"yaml_filename": rewrites.get("yaml_filename", "")}}
    common = {
        "namespace": given["namespace"],
        "output": "screen",
        "arguments": ["--ros-args", "--log-level", given["log_level"]],
    }
    nodes = []
    groups = {"localization": LOCALIZATION if given["map"] else {}, "navigation": NAVIGATION}
    for group, members in groups.items():
        started = [name for name in members if name in ALWAYS | sections]
        for name in started:
            settings = {"use_sim_time": sim_time, **own.get(name, {})}
            # Each has its name already. Giving it again would rename its costmap too.
            server = Node(
                package=members[name][0],
                executable=members[name][1],
                parameters=[ParameterFile(rewritten, allow_substs=True), settings],
                remappings=remappings(name, started),
                respawn=respawn,
                respawn_delay=2.0,
                **common,
            )
            if name == "bt_navigator":
                adopt(server, {name: given[name] for name in FOR_THE_NAVIGATOR if given[name]})
            nodes.append(server)
        if started:
            settings = {"use_sim_time": sim_time, "autostart": autostart, "node_names": started}
            manager = Node(
                package="nav2_lifecycle_manager",
                executable="lifecycle_manager",
                name=f"lifecycle_manager_{group}",
                parameters=[settings],
                **common,
            )
            nodes.append(manager)
    return nodes


def generate_launch_description() -> LaunchDescription:
    return Scope(__file__).describe(ARGUMENTS, bring_up)
