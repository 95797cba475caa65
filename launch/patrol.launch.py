"""Runs the patrol example against a Nav2 that is already up: ros2 launch bt_py patrol.launch.py."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from bt_py.launching.scope import Scope

HERE = Path(__file__).parent
PATROL = HERE.parent / "config" / "patrol"


def patrol(context: LaunchContext) -> list[IncludeLaunchDescription]:
    source = PythonLaunchDescriptionSource(str(HERE / "bt_executor.launch.py"))
    arguments = [
        ("tree", str(PATROL / "patrol.xml")),
        ("plugins", f"bt_py.nav2,{PATROL / 'patrol_nodes.py'}"),
        ("params_file", context.launch_configurations["params_file"]),
    ]
    return [IncludeLaunchDescription(source, launch_arguments=arguments)]


def generate_launch_description() -> LaunchDescription:
    params_file = (str(PATROL / "patrol.yaml"), "The waypoints, the dock and the topics")
    return Scope(__file__).describe({"params_file": params_file}, patrol)
