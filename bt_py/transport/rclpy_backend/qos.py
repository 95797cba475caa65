"""QoS for rclpy. The guardian uses this too, so it must not import rclpy's Node."""

from __future__ import annotations

from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from bt_py.transport.interface import Qos


def qos_profile(qos: Qos, depth: int) -> Any:
    """Return rclpy's form of a Qos."""
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if qos.reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if qos.latched else DurabilityPolicy.VOLATILE,
    )
