"""TF that costs little until it is asked, and never waits. A process has one buffer."""

from __future__ import annotations

import copy
import math
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

from bt_py.core.data.lazy import decoded, private_copy
from bt_py.core.errors import NoData
from bt_py.core.record import current_tick
from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.freshness import Heard
from bt_py.ros.topics.messages import Messages
from bt_py.transport.messages import nanoseconds

HISTORY = 10.0
"""Seconds of the past that can be asked about, as in tf2."""
_RECENT = 1.0
"""Seconds of the past that are decoded first, and that answer most questions."""
_COLLECT = 0.5
_BACKLOG = 20_000
_REMEMBERED = 1000
_LATEST = 0
_SLOT = 100_000_000
"""Of one source's messages in so many nanoseconds, only the newest is decoded unless need be."""


class FramePose(NamedTuple):
    """Where one frame is in another, as a TransformStamped and as a PoseStamped.

    All who ask share those two, so they must not change them. A static place has the age 0.
    """

    transform: Any
    pose: Any
    age: float


class TfListener(Resource):
    """Keeps `/tf` serialised, and decodes it only as far back as a question needs."""

    def __init__(self, ros: RosRuntime) -> None:
        transport, self._ros = ros.transport, ros
        self._clock, self._ros_time = ros.clock, transport.ros_time
        self._buffer = transport.transform_buffer()
        self._pose_kind = transport.message_type("geometry_msgs/msg/PoseStamped")
        self._backlog: deque[Heard] = deque(maxlen=_BACKLOG)
        self._passed_over: deque[tuple[int, Heard]] = deque(maxlen=_BACKLOG)
        """Messages, each with its stamp, in whose slot a newer one was decoded."""
        self._lead = 0.0
        """How far ahead a source dates its transforms. AMCL does so by a second."""
        self._heard_at, self._resets = self._clock.now(), self._clock.resets
        self._looked_up: dict[tuple[str, str], tuple[Any, Any]] = {}
        """The latest transforms and poses, for as long as the buffer stays as it is."""
        self._stamps_seen: dict[tuple[str, str], tuple[int, float]] = {}
        self._held_in: object = None
        self._held: dict[tuple[str, str], FramePose | NoData] = {}
        """The answers that this tick has had."""
        kind = transport.message_type("tf2_msgs/msg/TFMessage")
        self._moving = Messages(ros, kind, "/tf", max_age=HISTORY, prompt=False)
        self._moving.longest_gap = _COLLECT
        self._moving.listeners.append(self._on_moving)
        self._fixed = Messages(ros, kind, "/tf_static", "latched")
        self._fixed.listeners.append(lambda heard: self._insert(heard, static=True))
        self.name, self.opened_at = self._moving.name, ros.steady.now()

    def latest(self, frame: str, of: str, max_age: float = math.inf) -> FramePose:
        """Return the latest place of one frame in another, or raise NoData. A tick has only one."""
        place = self._ros.call_on_loop(lambda: self._hold(frame, of))
        if isinstance(place, NoData):
            raise place.with_traceback(None)
        if place.age > max_age:
            raise NoData(f"no data on {self.name}: '{of}' in '{frame}' is older than {max_age:g} s")
        return place

    def transform_pose(self, pose: Any, frame: str, max_age: float) -> Any:
        """Return a pose as it was in another frame at its stamp, or raise NoData.

        Without a stamp it is moved by the latest transform, which may be `max_age` old.
        """
        source, stamp = pose.header.frame_id, max(nanoseconds(pose.header.stamp), 0)
        if source == frame:
            return pose
        if stamp:
            transform = self._ros.call_on_loop(lambda: self._at(frame, source, stamp))
        else:
            transform = self.latest(frame, source, max_age).transform
        return self.apply(transform, pose)

    def apply(self, transform: Any, pose: Any) -> Any:
        """Return a new stamped pose, moved by a transform."""
        moved = self._buffer.apply(transform, pose)
        moved.header = copy.deepcopy(moved.header)  # tf2 gives it the transform's own
        return moved

    def _hold(self, frame: str, of: str) -> FramePose | NoData:
        self._refresh()
        if (frame, of) not in self._held:
            place = self._find(frame, of, _RECENT)
            if self._backlog and (isinstance(place, NoData) or place.age > _RECENT / 2):
                place = self._find(frame, of, math.inf)
            self._held[frame, of] = place
        return self._held[frame, of]

    def _find(self, frame: str, of: str, seconds: float) -> FramePose | NoData:
        if self._backlog:
            self._catch_up(seconds)
        if (frame, of) not in self._looked_up:
            try:
                found = self._look_up(frame, of, _LATEST)
            except NoData as error:
                return error
            pose = self._pose_kind.blank()
            pose.header = found.header
            at, shift = pose.pose.position, found.transform.translation
            at.x, at.y, at.z = shift.x, shift.y, shift.z
            pose.pose.orientation = found.transform.rotation
            self._looked_up[frame, of] = found, pose
        found, pose = self._looked_up[frame, of]
        return FramePose(found, pose, self._age((frame, of), nanoseconds(found.header.stamp)))

    def _age(self, frames: tuple[str, str], stamp: int) -> float:
        if not stamp:
            return 0.0
        seen, now = self._stamps_seen, self._clock.now()
        last_stamp, seen_at = seen.pop(frames, (0, now))
        seen_at = seen_at if stamp == last_stamp else now
        seen[frames] = stamp, seen_at
        if len(seen) > _REMEMBERED:
            del seen[next(iter(seen))]
        # A stamp from the future is never old by the clock, so it must at least move on.
        return max((self._ros_time() - stamp) / 1e9, now - self._heard_at, now - seen_at)

    def _at(self, frame: str, source: str, stamp: int) -> Any:
        self._refresh()
        with suppress(NoData):
            return self._exactly_at(
                frame, source, stamp, (self._ros_time() - stamp) / 1e9 + _RECENT
            )
        return self._exactly_at(frame, source, stamp, math.inf)

    def _exactly_at(self, frame: str, source: str, stamp: int, seconds: float) -> Any:
        self._catch_up(seconds)
        others, self._passed_over = self._passed_over, deque(maxlen=_BACKLOG)
        for each in others:
            if abs(each[0] - stamp) <= _SLOT:
                self._insert(each[1], static=False)
            else:
                self._passed_over.append(each)
        return self._look_up(frame, source, stamp)

    def _look_up(self, frame: str, source: str, when: int) -> Any:
        try:
            return self._buffer.look_up(frame, source, when)
        except LookupError as error:
            raise NoData(f"no data on {self.name} for '{source}' in '{frame}': {error}") from error

    def _refresh(self) -> None:
        """Take what has arrived, but only once in a tick."""
        tick = current_tick.get()
        if tick is None or tick is not self._held_in:
            self._held_in = tick
            self._held.clear()
            self._moving.poll()
            self._forget_if_time_was_reset()

    def _catch_up(self, seconds: float) -> None:
        """Decode the transforms that are about the last seconds, whenever they came."""
        backlog, now, ros_now = self._backlog, self._clock.now(), self._ros_time()
        wanted: dict[object, Heard] = {}
        passed_over = []
        while backlog and backlog[-1].heard_at >= now - seconds - self._lead:
            heard = backlog.pop()
            with suppress(ValueError, IndexError):  # a damaged or empty message renews nothing
                source, stamp = _source_and_stamp(heard)
                self._lead = max(self._lead, (stamp - ros_now) / 1e9 + now - heard.heard_at)
                if wanted.setdefault((source, stamp // _SLOT), heard) is not heard:
                    passed_over.append((stamp, heard))
        self._passed_over.extend(reversed(passed_over))
        for heard in reversed(wanted.values()):
            self._insert(heard, static=False)

    def _insert(self, heard: Heard, static: bool) -> None:
        self._looked_up.clear()
        with suppress(ValueError):
            for transform in private_copy(heard.sample.message().transforms):
                stamp = transform.header.stamp
                if not static and not nanoseconds(stamp):  # it would pass for a static one
                    age = round((self._clock.now() - heard.sent_at) * 1e9)
                    stamp.sec, stamp.nanosec = divmod(max(self._ros_time() - age, 1), 10**9)
                self._buffer.insert(transform, static)

    def _on_moving(self, heard: Heard) -> None:
        self._forget_if_time_was_reset()
        self._backlog.append(heard)
        self._heard_at = heard.heard_at

    def _forget_if_time_was_reset(self) -> None:
        if self._resets != self._clock.resets:
            self._resets, self._lead = self._clock.resets, 0.0
            self._backlog.clear()
            self._passed_over.clear()
            self._looked_up.clear()
            self._buffer.clear()

    def maintain(self, now: float) -> None:
        self._moving.maintain(now)
        self._fixed.maintain(now)
        oldest = self._clock.now() - HISTORY - min(self._lead, HISTORY)
        while self._backlog and self._backlog[0].heard_at < oldest:
            self._backlog.popleft()
        while self._passed_over and self._passed_over[0][1].heard_at < oldest:
            self._passed_over.popleft()

    def close(self) -> None:
        self._moving.close()
        self._fixed.close()


def _source_and_stamp(heard: Heard) -> tuple[object, int]:
    """Tell a message's source by how many transforms it has, and the frames at its two ends."""
    transforms = heard.sample.message().transforms
    first, last = decoded(transforms[0]), decoded(transforms[len(transforms) - 1])
    frames = first.header.frame_id, first.child_frame_id, last.child_frame_id
    return (len(transforms), frames), nanoseconds(first.header.stamp)
