"""Port types for the nodes of a plugin."""

from bt_py.nav2.nodes.ports import PATH, POSE, POSES

__all__ = ["PATH", "POSE", "POSES"]
