"""A TransformBuffer on tf2. Only Nav2's nodes need it."""

from __future__ import annotations

from typing import Any

from rclpy.time import Time
from tf2_geometry_msgs import do_transform_pose_stamped
from tf2_ros import Buffer, TransformException


class Tf2Buffer:
    """Asks tf2 without ever waiting."""

    def __init__(self) -> None:
        self._buffer = Buffer()

    def insert(self, transform: Any, static: bool) -> None:
        insert = self._buffer.set_transform_static if static else self._buffer.set_transform
        insert(transform, "tf")

    def clear(self) -> None:
        self._buffer.clear()

    def look_up(self, frame: str, source: str, nanoseconds: int) -> Any:
        try:
            return self._buffer.lookup_transform_core(frame, source, Time(nanoseconds=nanoseconds))
        except TransformException as error:
            raise LookupError(str(error)) from None

    def apply(self, transform: Any, pose: Any) -> Any:
        return do_transform_pose_stamped(pose, transform)
