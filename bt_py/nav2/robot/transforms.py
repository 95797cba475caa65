"""TF that costs little until it is asked, never waits, and does not answer from old data."""

from __future__ import annotations

import struct
import time
from collections import deque
from typing import TYPE_CHECKING, Any

from geometry_msgs.msg import PoseStamped
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from tf2_geometry_msgs import do_transform_pose_stamped
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException

from bt_py.core.errors import NoData
from bt_py.nav2.robot.geometry import nanoseconds
from bt_py.nav2.settings import NodeSettings
from bt_py.ros.topics.inbox import LATCHED, RELIABLE, subscribe, take_all

if TYPE_CHECKING:
    from bt_py.nav2.robot.shared import Robot
    from bt_py.ros.host import Ros

_DEPTH = 1000
_COLLECT = 0.5
_HISTORY = 10.0
"""Seconds of the past that can be asked about, as in tf2."""
_LATEST = Time()
_SLOT = 100_000_000


def _source_and_slot(raw: bytes) -> object:
    """Tell a serialised message by its size, first two frames, and tenth of a second."""
    order = "<" if raw[1] & 1 else ">"
    try:
        sec, nanosec, parent = struct.unpack_from(f"{order}iII", raw, 8)
        at = 20 + parent + -parent % 4
        (child,) = struct.unpack_from(f"{order}I", raw, at)
    except struct.error:  # it holds no transform
        return None
    return len(raw), raw[20 : 20 + parent], raw[at + 4 : at + 4 + child], sec, nanosec // _SLOT


class Transforms:
    """Keeps `/tf` serialised, and decodes it only as far back as a question needs."""

    def __init__(self, ros: Ros, robot: Robot) -> None:
        self.name: str = ros.node.resolve_topic_name("/tf")
        self.opened_at = time.monotonic()
        self._robot, self._clock, self._ros_clock = robot, ros.clock, ros.node.get_clock()
        self._buffer = Buffer()
        self._moving = subscribe(ros.node, TFMessage, "/tf", RELIABLE.profile(_DEPTH))
        self._fixed = subscribe(ros.node, TFMessage, "/tf_static", LATCHED.profile(_DEPTH))
        self._backlog: deque[tuple[float, bytes]] = deque(maxlen=20 * _DEPTH)
        self._heard_at = self._clock.now()
        self._resets = self._clock.resets
        self._poses: dict[tuple[str, str], Any] = {}
        self._timer = ros.loop.timer(_COLLECT, self._collect)
        self._timer.start()

    @property
    def settings(self) -> NodeSettings:
        """The frames and the age limit."""
        return self._robot.settings

    def ready(self) -> bool:
        """Tell whether the robot's pose is known."""
        try:
            self.pose(self.settings.global_frame, self.settings.robot_base_frame)
        except NoData:
            return False
        return True

    def pose(self, frame: str, of: str) -> Any:
        """Return the latest pose of one frame in another, or raise NoData."""
        self._catch_up(0.0)
        pose = self._poses.get((frame, of))
        if pose is None:
            found = self._look_up(frame, of, _LATEST)
            pose = self._poses[frame, of] = PoseStamped(header=found.header)
            at, shift = pose.pose.position, found.transform.translation
            at.x, at.y, at.z = shift.x, shift.y, shift.z
            pose.pose.orientation = found.transform.rotation
        self._require_fresh(pose.header, of)
        return pose

    def convert(self, pose: Any, frame: str) -> Any:
        """Return a pose as it was in another frame at its stamp (0 is now), or raise NoData."""
        source, stamp = pose.header.frame_id, nanoseconds(pose.header.stamp)
        if source == frame:
            return pose
        self._catch_up(_HISTORY if stamp else 0.0)
        found = self._look_up(frame, source, Time(nanoseconds=max(stamp, 0)))
        if not stamp:
            self._require_fresh(found.header, source)
        return do_transform_pose_stamped(pose, found)

    def _look_up(self, frame: str, source: str, when: Any) -> Any:
        try:
            return self._buffer.lookup_transform_core(frame, source, when)
        except TransformException as error:
            raise NoData(f"no data on {self.name} for '{source}' in '{frame}': {error}") from None

    def _require_fresh(self, header: Any, source: str) -> None:
        stamp, limit = nanoseconds(header.stamp), self.settings.tf_max_age
        if stamp:  # a static transform has none
            age = (self._ros_clock.now().nanoseconds - stamp) / 1e9
            if age > limit or self._clock.now() - self._heard_at > limit:
                raise NoData(
                    f"no data on {self.name}: '{source}' in '{header.frame_id}' is older than"
                    f" {limit:g} s"
                )

    def _collect(self) -> None:
        now, backlog = self._clock.now(), self._backlog
        messages = take_all(self._moving, _DEPTH)
        if self._resets != self._clock.resets:
            self._resets, messages = self._clock.resets, []
            backlog.clear()
            self._poses.clear()
            self._buffer.clear()
        for raw, _ in messages:
            backlog.append((now, raw))
            self._heard_at = now
        while backlog and now - backlog[0][0] > _HISTORY:
            backlog.popleft()

    def _catch_up(self, seconds: float) -> None:
        self._collect()
        for raw, _ in take_all(self._fixed, _DEPTH):
            self._decode(raw, self._buffer.set_transform_static)
        backlog, wanted = self._backlog, dict[object, bytes]()
        since = self._clock.now() - max(seconds, self.settings.tf_max_age)
        while backlog and backlog[-1][0] >= since:
            raw = backlog.pop()[1]
            # Decoding is the cost of TF. The latest pose needs only each slot's newest message.
            wanted.setdefault(raw if seconds else _source_and_slot(raw), raw)
        for raw in reversed(wanted.values()):
            self._decode(raw, self._buffer.set_transform)

    def _decode(self, raw: bytes, insert: Any) -> None:
        self._poses.clear()
        for transform in deserialize_message(raw, TFMessage).transforms:
            insert(transform, "tf")

    def close(self) -> None:
        """End the subscriptions."""
        self._timer.stop()
        self._moving.destroy()
        self._fixed.destroy()
