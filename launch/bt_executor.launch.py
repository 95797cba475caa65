"""Runs a behavior tree: ros2 launch bt_py bt_executor.launch.py tree:=FILE."""

import os
import re
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import LogInfo
from launch.conditions import IfCondition
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from bt_py.launching.nodes import adopt
from bt_py.launching.scope import Scope, is_on_command_line
from bt_py.loader.reading.locations import locate
from bt_py.ros.config.params_file import files_beside, parameters_for, reaches
from bt_py.ros.config.rcl_yaml import read_parameters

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
    "checkpoint_file": ("checkpoint_file", "Where a run is saved, to go on after a restart"),
}
OTHERS = {
    "params_file": "A ROS parameter file",
    "namespace": "The node's namespace",
    "use_sim_time": "true follows /clock",
    "respawn": "true starts the executor again whenever it ends",
}


def with_wildcard(path: str) -> str:
    """Return a copy whose `bt_executor:` reaches any namespace. It goes when launch ends."""
    text = Path(path).read_text(encoding="utf-8-sig")
    with tempfile.TemporaryFile("w", encoding="utf-8") as copy:
        copy.write(re.sub(r"""(?m)^(["']?)/?(?=bt_executor\b)""", r"\1/**/", text))
        return f"{os.path.realpath('/proc/self')}/fd/{os.dup(copy.fileno())}"


def parameter_file(given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return a file that reaches the node, and the full paths of the files that it names.

    ROS passes over a file that does not reach the node, without a word.
    """
    path = locate(given["params_file"])
    nodes = read_parameters(path)
    namespace = prefix_namespace(given.get("ros_namespace"), given["namespace"] or None)
    full_name = prefix_namespace(make_namespace_absolute(namespace or "/"), "bt_executor")
    files = files_beside(path, parameters_for(full_name, nodes))
    if nodes.keys() & {"bt_executor", "/bt_executor"}:
        return with_wildcard(path), files
    if any(reaches(section, full_name) for section in nodes):
        return path, files
    raise LookupError(f"{path} has parameters for {', '.join(nodes)}, but none for {full_name}")


def executor(scope: Scope, context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    values = {parameter: given[name] for name, (parameter, _) in PARAMETERS.items() if given[name]}
    if given["use_sim_time"]:
        if given["use_sim_time"].lower() not in ("true", "false"):
            raise ValueError(f"use_sim_time must be true or false, not '{given['use_sim_time']}'")
        values["use_sim_time"] = given["use_sim_time"].lower() == "true"
    arguments, notes = [], []
    try:
        if given["params_file"]:
            path, files = parameter_file(given)
            arguments, values = ["--ros-args", "--params-file", path, "--"], files | values
    except LookupError as error:
        if scope.was_given(context, "params_file"):
            raise
        notes.append(LogInfo(msg=f"{error}; the executor starts without it"))  # it is Nav2's, say
    respawn = IfCondition(given["respawn"] or "false").evaluate(context)
    is_top_level = any(map(is_on_command_line, Path(__file__).parent.glob("*.launch.py")))
    node = Node(
        package="bt_py",
        executable="bt_executor",
        name="bt_executor",
        namespace=given["namespace"],
        arguments=arguments,
        output="screen",
        respawn=respawn,
        respawn_delay=2.0,
        on_exit=pass_on_failure if is_top_level and not respawn else None,
    )
    return [*notes, adopt(node, values)]


def pass_on_failure(event: Any, context: LaunchContext) -> None:
    """Make `ros2 launch` itself end with a non-zero code when the executor does."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"bt_executor ended with code {event.returncode}")


def generate_launch_description() -> LaunchDescription:
    descriptions = {name: about for name, (_, about) in PARAMETERS.items()} | OTHERS
    scope = Scope(__file__)
    arguments = {name: ("", about) for name, about in descriptions.items()}
    return scope.describe(arguments, partial(executor, scope))
