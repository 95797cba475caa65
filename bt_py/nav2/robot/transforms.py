"""TF that costs little until it is asked, never waits, and does not answer from old data."""

from __future__ import annotations

import struct
from collections import deque
from typing import Any

from bt_py.core.errors import NoData
from bt_py.nav2.robot.geometry import nanoseconds
from bt_py.nav2.settings import node_settings
from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.transport.interface import LATCHED, RELIABLE, Raw

_DEPTH = 1000
_COLLECT = 0.5
_HISTORY = 10.0
"""Seconds of the past that can be asked about, as in tf2."""
_LATEST = 0
_SLOT = 100_000_000


def _source_and_slot(raw: Raw) -> object:
    """Tell a serialised message by its size, first two frames, and tenth of a second."""
    if not isinstance(raw, bytes):  # a transport that does not serialise
        return id(raw)
    order = "<" if raw[1] & 1 else ">"
    try:
        sec, nanosec, parent = struct.unpack_from(f"{order}iII", raw, 8)
        at = 20 + parent + -parent % 4
        (child,) = struct.unpack_from(f"{order}I", raw, at)
    except struct.error:  # it holds no transform
        return None
    return len(raw), raw[20 : 20 + parent], raw[at + 4 : at + 4 + child], sec, nanosec // _SLOT


class Transforms(Resource):
    """Keeps `/tf` serialised, and decodes it only as far back as a question needs."""

    def __init__(self, ros: RosRuntime) -> None:
        transport = ros.transport
        self.settings = node_settings(ros)
        self._clock, self._ros_time = ros.clock, transport.ros_time
        self._buffer = transport.transform_buffer()
        self._pose_kind = transport.message_type("geometry_msgs/msg/PoseStamped")
        kind = transport.message_type("tf2_msgs/msg/TFMessage")
        self._moving = transport.subscribe(kind, "/tf", RELIABLE, _DEPTH)
        self._fixed = transport.subscribe(kind, "/tf_static", LATCHED, _DEPTH)
        self.name, self.opened_at = self._moving.name, ros.steady.now()
        self._backlog: deque[tuple[float, bytes]] = deque(maxlen=20 * _DEPTH)
        self._heard_at = self._clock.now()
        self._resets = self._clock.resets
        self._poses: dict[tuple[str, str], Any] = {}
        self._timer = ros.loop.timer(_COLLECT, self._collect)
        self._timer.start()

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
            pose = self._poses[frame, of] = self._pose_kind.blank()
            pose.header = found.header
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
        found = self._look_up(frame, source, max(stamp, 0))
        if not stamp:
            self._require_fresh(found.header, source)
        return self._buffer.apply(found, pose)

    def _look_up(self, frame: str, source: str, when: int) -> Any:
        try:
            return self._buffer.look_up(frame, source, when)
        except LookupError as error:
            raise NoData(f"no data on {self.name} for '{source}' in '{frame}': {error}") from None

    def _require_fresh(self, header: Any, source: str) -> None:
        stamp, limit = nanoseconds(header.stamp), self.settings.tf_max_age
        if stamp:  # a static transform has none
            age = (self._ros_time() - stamp) / 1e9
            if age > limit or self._clock.now() - self._heard_at > limit:
                raise NoData(
                    f"no data on {self.name}: '{source}' in '{header.frame_id}' is older than"
                    f" {limit:g} s"
                )

    def _collect(self) -> None:
        now, backlog = self._clock.now(), self._backlog
        messages = self._moving.take(_DEPTH)
        if self._resets != self._clock.resets:
            self._resets, messages = self._clock.resets, []
            backlog.clear()
            self._poses.clear()
            self._buffer.clear()
        for message in messages:
            backlog.append((now, message.raw))
            self._heard_at = now
        while backlog and now - backlog[0][0] > _HISTORY:
            backlog.popleft()

    def _catch_up(self, seconds: float) -> None:
        self._collect()
        for message in self._fixed.take(_DEPTH):
            self._decode(message.raw, static=True)
        backlog, wanted = self._backlog, dict[object, bytes]()
        since = self._clock.now() - max(seconds, self.settings.tf_max_age)
        while backlog and backlog[-1][0] >= since:
            raw = backlog.pop()[1]
            # Decoding is the cost of TF. The latest pose needs only each slot's newest message.
            wanted.setdefault(raw if seconds else _source_and_slot(raw), raw)
        for raw in reversed(wanted.values()):
            self._decode(raw, static=False)

    def _decode(self, raw: bytes, static: bool) -> None:
        self._poses.clear()
        for transform in self._moving.decode(raw).transforms:
            self._buffer.insert(transform, static)

    def close(self) -> None:
        """End the subscriptions."""
        self._timer.stop()
        self._moving.close()
        self._fixed.close()
