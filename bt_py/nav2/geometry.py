"""Geometry for the nodes of a plugin."""

from bt_py.nav2.robot.geometry import length

__all__ = ["length"]
