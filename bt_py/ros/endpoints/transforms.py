"""A node's questions to the process's one TF buffer."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import Any

from bt_py.core.data.angles import AXES, from_rpy
from bt_py.core.engine.node import Node
from bt_py.core.engine.node_resource import NodeResource
from bt_py.core.errors import NoData, TreeError
from bt_py.ros.config.feeds import POSE, TRANSFORM
from bt_py.ros.pool import Resource
from bt_py.ros.resources import resources_of
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.tf import HISTORY, TfListener
from bt_py.transport.messages import nanoseconds

MAX_AGE = 1.0
"""Seconds for which the latest transform counts, unless a node says otherwise."""
_WARM_UP = 2.0
"""Seconds that a new buffer needs to find its publishers, and to cover AMCL's dating ahead."""


class TfLookup(Resource):
    """What a node finds under the name of its TfBuffer. Each answer is the caller's own.

    No method waits. If TF lacks the answer, or that is older than `max_age`, it raises NoData.
    """

    def __init__(self, ros: RosRuntime, frames: tuple[str, str] | None = None) -> None:
        self._ros, self._frames = ros, frames
        self._tf = ros.pool.acquire(TfListener, lambda: TfListener(ros))
        self.name, self.opened_at = self._tf.name, self._tf.opened_at
        self._pose_kind = ros.transport.message_type(POSE)
        self._transform_kind = ros.transport.message_type(TRANSFORM)

    def lookup_pose(self, target_frame: str, source_frame: str, max_age: float = MAX_AGE) -> Any:
        """Return where the source frame is in the target frame now, as a PoseStamped."""
        return copy.deepcopy(self._tf.latest(target_frame, source_frame, max_age).pose)

    def lookup_transform(
        self, target_frame: str, source_frame: str, max_age: float = MAX_AGE
    ) -> Any:
        """Return the same as a TransformStamped."""
        return copy.deepcopy(self._tf.latest(target_frame, source_frame, max_age).transform)

    def transform_pose(
        self,
        pose: Any,
        target_frame: str,
        max_age: float | None = None,
        offset: Sequence[float] = (),
        local_offset: Sequence[float] = (),
    ) -> Any:
        """Return a PoseStamped in another frame, as it was at its stamp. No stamp means now.

        An offset is x, y, z and perhaps roll, pitch, yaw. `local_offset` is along the pose's own
        axes. `offset` comes after it, and is along those of the target frame.
        """
        pose = self._checked(pose)
        stamp, limit = nanoseconds(pose.header.stamp), HISTORY if max_age is None else max_age
        if stamp and self._ros.transport.ros_time() - stamp > limit * 1e9:
            raise NoData(f"no data on {self.name}: the pose is older than {limit:g} s")
        pose = self._tf.transform_pose(pose, target_frame, MAX_AGE if max_age is None else max_age)
        header = pose.header
        if local_offset:
            step = self._pose_kind.make(pose=_fields(local_offset, "position", "orientation"))
            as_frame = {
                "translation": _numbers(pose, "position"),
                "rotation": pose.pose.orientation,
            }
            pose = self._tf.apply(
                self._transform_kind.make(header=header, transform=as_frame), step
            )
        if offset:
            step, at = _fields(offset, "translation", "rotation"), pose.pose.position
            moved = {axis: getattr(at, axis) + step["translation"][axis] for axis in "xyz"}
            turned = self._tf.apply(self._transform_kind.make(header=header, transform=step), pose)
            pose = self._pose_kind.make(
                pose={"position": moved, "orientation": turned.pose.orientation}
            )
        pose.header = header
        return pose

    def is_just_behind(self, pose: Any, target_frame: str, seconds: float) -> bool:
        """Tell whether TF has yet to reach a pose's stamp, but by no more than so many seconds."""
        header = self._checked(pose).header
        try:
            latest = self._tf.latest(target_frame, header.frame_id).transform.header
        except NoData:
            return False
        return 0 < nanoseconds(header.stamp) - nanoseconds(latest.stamp) <= seconds * 1e9

    def _checked(self, pose: Any) -> Any:
        """Return a new PoseStamped, given one or a dict in which zeros may be left out."""
        try:
            pose = pose if hasattr(pose, "header") else self._pose_kind.convert(pose, {})
            frame, stamp = pose.header.frame_id, getattr(pose.header, "stamp", None)
            parts = {name: _numbers(pose, name) for name in ("position", "orientation")}
        except ValueError as error:
            raise TreeError(f"the pose does not fit: {error}") from None
        except AttributeError:
            raise TreeError(f"expected a {POSE}, got {pose!r:.200}") from None
        if not frame:
            raise NoData("no data on the frame of the pose: its header.frame_id is empty")
        if not all(math.isfinite(each) for part in parts.values() for each in part.values()):
            raise NoData(f"no data on the pose in '{frame}': it is NaN")
        if not any(parts["orientation"].values()):
            parts["orientation"]["w"] = 1.0
        time = {name: getattr(stamp, name, 0) or 0 for name in ("sec", "nanosec")}
        return self._pose_kind.make(header={"frame_id": frame, "stamp": time}, pose=parts)

    def ready(self) -> bool:
        """Tell whether the buffer has the frames that are known at load, or has had time to."""
        if self._ros.steady.passed(_WARM_UP, self.opened_at):
            return True
        try:
            return self._frames is not None and bool(self._tf.latest(*self._frames))
        except NoData:
            return False

    def close(self) -> None:
        self._ros.pool.release([TfListener])


class TfBuffer(NodeResource[TfLookup]):
    """Declare `tf = TfBuffer()`, and call `self.tf.lookup_pose("map", "base_link")`."""

    reads_topic = True

    def open(self, node: Node) -> TfLookup:
        return resources_of(node.context).share(TfLookup)

    def __get__(self, node: Node | None, owner: type | None = None) -> TfLookup:
        return self if node is None else self.of(node)  # type: ignore[return-value]


def _numbers(pose: Any, part: str) -> dict[str, float]:
    value = getattr(pose.pose, part, None)
    axes = AXES if part == "orientation" else "xyz"
    return {axis: float(getattr(value, axis, 0.0) or 0.0) for axis in axes}


def _fields(offset: Sequence[float], shift: str, turn: str) -> dict[str, Any]:
    if len(offset) not in (3, 6):
        raise TreeError(f"an offset is x;y;z or x;y;z;roll;pitch;yaw, but got {list(offset)}")
    return {
        shift: dict(zip("xyz", map(float, offset), strict=False)),
        turn: dict(zip(AXES, from_rpy(offset[3:] or (0, 0, 0)), strict=True)),
    }
