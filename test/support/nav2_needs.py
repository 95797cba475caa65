"""Says what of Nav2 is missing here, for tests to skip and benchmarks to say so."""

from importlib.util import find_spec

MODULES = ("rclpy", "nav2_msgs", "tf2_ros", "tf2_geometry_msgs", "bond", "test_msgs")
PACKAGES = (
    "nav2_behaviors",
    "nav2_bringup",
    "nav2_bt_navigator",
    "nav2_controller",
    "nav2_lifecycle_manager",
    "nav2_map_server",
    "nav2_navfn_planner",
    "nav2_planner",
    "nav2_regulated_pure_pursuit_controller",
    "nav2_simple_commander",
)


def _needs(absent):
    return f"needs Nav2, but these are missing: {', '.join(absent)}" if absent else ""


def missing_interfaces():
    return _needs([name for name in MODULES if find_spec(name) is None])


def missing_servers():
    if reason := missing_interfaces():
        return reason
    from ament_index_python import get_packages_with_prefixes

    return _needs(sorted(set(PACKAGES) - get_packages_with_prefixes().keys()))
