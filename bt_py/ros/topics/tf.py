"""TF that costs little until it is asked, and never waits."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

from bt_py.core.data.lazy import follow
from bt_py.core.errors import NoData
from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.interface import LATCHED, RELIABLE, Raw
from bt_py.transport.messages import nanoseconds, stamp_of

HISTORY = 10.0
"""Seconds of the past that can be asked about, as in tf2."""
_DEPTH = 1000
_COLLECT = 0.5
_LATEST = 0
_SLOT = 100_000_000


class Place(NamedTuple):
    """Where one frame is in another, as a TransformStamped and as a PoseStamped."""

    transform: Any
    pose: Any


class _Heard(NamedTuple):
    """A message of `/tf`, which came between two times on the node's clock."""

    earliest: float
    latest: float
    raw: Raw


class TfListener(Resource):
    """Keeps `/tf` serialised, and decodes it only as far back as a question needs."""

    def __init__(self, ros: RosRuntime) -> None:
        transport = ros.transport
        self._clock, self._ros_time = ros.clock, transport.ros_time
        self._buffer = transport.transform_buffer()
        self.apply = self._buffer.apply
        self._pose_kind = transport.message_type("geometry_msgs/msg/PoseStamped")
        kind = transport.message_type("tf2_msgs/msg/TFMessage")
        self._moving = transport.subscribe(kind, "/tf", RELIABLE, _DEPTH)
        self._fixed = transport.subscribe(kind, "/tf_static", LATCHED, _DEPTH)
        self.name, self.opened_at = self._moving.name, ros.steady.now()
        self._backlog: deque[_Heard] = deque(maxlen=20 * _DEPTH)
        self._heard_at = self._collected_at = self._clock.now()
        self._resets = self._clock.resets
        self._places: dict[tuple[str, str], Place] = {}
        self._timer = ros.loop.chore(_COLLECT, self._collect)
        self._timer.start()

    def latest(self, frame: str, of: str, max_age: float) -> Place:
        """Return the latest place of one frame in another, or raise NoData.

        It may be older than `max_age`, which only says how far back it is worth looking.
        """
        self.catch_up(max_age)
        if (frame, of) not in self._places:
            found = self.look_up(frame, of, _LATEST)
            pose = self._pose_kind.blank()
            pose.header = found.header
            at, shift = pose.pose.position, found.transform.translation
            at.x, at.y, at.z = shift.x, shift.y, shift.z
            pose.pose.orientation = found.transform.rotation
            self._places[frame, of] = Place(found, pose)
        return self._places[frame, of]

    def look_up(self, frame: str, source: str, when: int) -> Any:
        """Return a transform at a ROS time, from what `catch_up` has decoded, or raise NoData."""
        try:
            return self._buffer.look_up(frame, source, when)
        except LookupError as error:
            raise NoData(f"no data on {self.name} for '{source}' in '{frame}': {error}") from error

    def age(self, header: Any) -> float:
        """Return the age of a transform. A static one has no stamp, and never gets old."""
        stamp = nanoseconds(header.stamp)
        if not stamp:
            return 0.0
        return max((self._ros_time() - stamp) / 1e9, self._clock.now() - self._heard_at)

    def catch_up(self, seconds: float, every_message: bool = False) -> None:
        """Decode what came in the last seconds. The latest transforms need only a part of that."""
        self._collect()
        for message in self._fixed.take(_DEPTH):
            for transform in self._decode(message.raw):
                self._buffer.insert(transform, static=True)
        backlog, wanted = self._backlog, dict[object, _Heard]()
        since = self._clock.now() - seconds
        while backlog and backlog[-1].latest >= since:
            heard = backlog.pop()
            key = id(heard) if every_message else self._source_and_slot(heard.raw)
            wanted.setdefault(key, heard)
        for heard in reversed(wanted.values()):
            for transform in self._decode(heard.raw):
                self._stamp_if_unstamped(transform.header.stamp, heard)
                self._buffer.insert(transform, static=False)

    def _stamp_if_unstamped(self, stamp: Any, heard: _Heard) -> None:
        """Without a stamp, a moving transform would pass for a static one and never get old."""
        if not nanoseconds(stamp):
            age = round((self._clock.now() - heard.earliest) * 1e9)
            stamp.sec, stamp.nanosec = divmod(max(self._ros_time() - age, 1), 10**9)

    def _source_and_slot(self, raw: Raw) -> object:
        """Tell a message by its number of transforms, and its first one's frames and rough time."""
        try:
            transforms = self._moving.view(raw).transforms
            first = transforms[0]
        except (ValueError, IndexError):
            return None
        frames = follow(first, ("header", "frame_id")), first.child_frame_id
        return len(transforms), frames, stamp_of(first) // _SLOT

    def _collect(self) -> None:
        now, backlog = self._clock.now(), self._backlog
        messages = self._moving.take(_DEPTH)
        if self._resets != self._clock.resets:
            self._resets, messages = self._clock.resets, []
            backlog.clear()
            self._places.clear()
            self._buffer.clear()
        for message in messages:
            backlog.append(_Heard(self._collected_at, now, message.raw))
            self._heard_at = now
        self._collected_at = now
        while backlog and now - backlog[0].latest > HISTORY:
            backlog.popleft()

    def _decode(self, raw: Raw) -> Any:
        """Return a message's transforms, which are about to be inserted."""
        self._places.clear()
        try:
            return self._moving.decode(raw).transforms
        except ValueError:  # a damaged message renews nothing
            return ()

    def close(self) -> None:
        """End the subscriptions."""
        self._timer.stop()
        self._moving.close()
        self._fixed.close()
