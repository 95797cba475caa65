"""A TransformBuffer on tf2. Only transform feeds and Nav2's nodes need it."""

from __future__ import annotations

from typing import Any

from rclpy.time import Time
from tf2_geometry_msgs import do_transform_pose_stamped
from tf2_py import BufferCore, TransformException


class Tf2Buffer:
    """Asks tf2 without ever waiting."""

    def __init__(self) -> None:
        self._buffer = BufferCore()
        self._static: dict[str, Any] = {}

    def insert(self, transform: Any, static: bool) -> None:
        if static:
            self._static[transform.child_frame_id] = transform
            self._buffer.set_transform_static(transform, "tf")
        else:
            self._buffer.set_transform(transform, "tf")

    def clear(self) -> None:
        self._buffer.clear()  # from Lyrical on, this drops the static ones too
        for transform in self._static.values():
            self._buffer.set_transform_static(transform, "tf")

    def look_up(self, frame: str, source: str, nanoseconds: int) -> Any:
        try:
            return self._buffer.lookup_transform_core(frame, source, Time(nanoseconds=nanoseconds))
        except TransformException as error:
            raise LookupError(str(error)) from None

    def apply(self, transform: Any, pose: Any) -> Any:
        return do_transform_pose_stamped(pose, transform)
