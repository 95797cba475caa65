"""Runs the patrol example against a Nav2 that is already up: ros2 launch bt_py patrol.launch.py."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

HERE = Path(__file__).parent
PATROL = HERE.parent / "config" / "patrol"


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "params_file",
                default_value=str(PATROL / "patrol.yaml"),
                description="The waypoints, the dock and the topics",
            ),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(HERE / "bt_executor.launch.py")),
                launch_arguments=[
                    ("tree", str(PATROL / "patrol.xml")),
                    ("plugins", f"bt_py.nav2,{PATROL / 'patrol_nodes.py'}"),
                ],
            ),
        ]
    )
