"""Runs a behavior tree: ros2 launch bt_py bt_executor.launch.py tree:=FILE."""

import atexit
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from bt_py.loader.reading.locations import locate
from bt_py.ros.config.params_file import reaches, read_parameters

# Each argument that is given sets this parameter, overriding the parameter file.
PARAMETERS = {
    "tree": ("tree_file", "The tree's .xml or .py file, or a folder; package://NAME/... works too"),
    "tree_folders": ("tree_folders", "Folders with further trees, separated by commas"),
    "main_tree": ("main_tree", "Which of the file's trees to run"),
    "tick_rate": ("tick_rate", "Ticks a second"),
    "plugins": ("plugins", "Python modules or .py files with node classes, separated by commas"),
    "on_finish": ("on_finish", "hold, repeat or exit"),
    "autostart": ("autostart", "false leaves the lifecycle and ~/start to you"),
    "viewer": ("viewer", "true serves the web viewer and prints its URL"),
    "groot": ("groot", "true serves Groot2's monitoring protocol"),
    "record_dir": ("record_dir", "A folder in which to record each run"),
}
OTHERS = {
    "params_file": "A ROS parameter file",
    "namespace": "The node's namespace",
    "use_sim_time": "true follows /clock",
    "respawn": "true starts the executor again whenever it ends",
}


def parameter_file(path: str, namespace: str) -> str:
    """Return a file that reaches the node. ROS passes over one that does not without a word."""
    nodes = read_parameters(path)
    full_name = prefix_namespace(namespace, "bt_executor")
    if not nodes.keys() & {"bt_executor", "/bt_executor"}:
        if any(reaches(section, full_name) for section in nodes):
            return path
        raise ValueError(f"{path} has parameters for {', '.join(nodes)}, but none for {full_name}")
    text = Path(path).read_text(encoding="utf-8-sig")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".yaml", delete=False) as copy:
        copy.write(re.sub(r"""(?m)^(["']?)/?(?=bt_executor\b)""", r"\1/**/", text))
    atexit.register(os.remove, copy.name)
    return copy.name


def executor(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    values: dict[str, Any] = {
        parameter: ParameterValue(given[name], value_type=str)
        for name, (parameter, _) in PARAMETERS.items()
        if given[name]
    }
    if given["use_sim_time"]:
        if given["use_sim_time"].lower() not in ("true", "false"):
            raise ValueError(f"use_sim_time must be true or false, not '{given['use_sim_time']}'")
        values["use_sim_time"] = given["use_sim_time"].lower() == "true"
    arguments = []
    if given["params_file"]:
        namespace = prefix_namespace(given.get("ros_namespace"), given["namespace"] or None)
        path = locate(given["params_file"])
        path = parameter_file(path, make_namespace_absolute(namespace or "/"))
        arguments = ["--ros-args", "--params-file", path, "--"]
    respawn = IfCondition(given["respawn"] or "false").evaluate(context)
    return [
        Node(
            package="bt_py",
            executable="bt_executor",
            name="bt_executor",
            namespace=given["namespace"],
            arguments=arguments,
            parameters=[values] if values else [],
            output="screen",
            respawn=respawn,
            respawn_delay=2.0,
            on_exit=pass_on_failure if is_top_level() and not respawn else None,
        )
    ]


def is_top_level() -> bool:
    """Tell whether the command line names one of our launch files. Launch keeps no such record."""
    ours = list(Path(__file__).parent.glob("*.launch.py"))
    by_package = "bt_py" in sys.argv and any(file.name in sys.argv for file in ours)
    paths = {os.path.realpath(word) for word in sys.argv}
    return by_package or any(os.path.realpath(file) in paths for file in ours)


def pass_on_failure(event: Any, context: LaunchContext) -> None:
    """Make `ros2 launch` itself end with a non-zero code when the executor does."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"bt_executor ended with code {event.returncode}")


def generate_launch_description() -> LaunchDescription:
    descriptions = {name: about for name, (_, about) in PARAMETERS.items()} | OTHERS
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=about)
                for name, about in descriptions.items()
            ),
            OpaqueFunction(function=executor),
        ]
    )
