"""Odometry and command topics, taken only when a node asks."""

from __future__ import annotations

import math
import struct
from collections import deque
from typing import Any, NamedTuple

from bt_py.core.errors import NoData
from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.transport.interface import NAMED_QOS

_SMOOTHING = 0.3
_ODOMETRY_DEPTH = 100
_POSE_BYTES = 8 * (7 + 36)


class _Listener(Resource):
    def __init__(
        self, ros: RosRuntime, message_type: str, topic: str, qos: str, depth: int
    ) -> None:
        kind = ros.transport.message_type(message_type)
        self._subscription = ros.transport.subscribe(kind, topic, NAMED_QOS[qos], depth)
        self.name = self._subscription.name

    def close(self) -> None:
        self._subscription.close()


class LastMessage(_Listener):
    """The last command on a topic. Unlike a measurement, it holds until the next."""

    def __init__(self, ros: RosRuntime, message_type: str, topic: str, qos: str) -> None:
        super().__init__(ros, message_type, topic, qos, 1)
        self._message: Any = None

    def get(self) -> Any:
        """Return it, or None if there has been none."""
        for message in self._subscription.take(1):
            self._message = self._subscription.decode(message.raw)
        return self._message


class Velocity(NamedTuple):
    """One odometry message's stamp and linear velocity."""

    time: float
    x: float
    y: float


def read_velocity(raw: bytes) -> Velocity:
    """Pick those out of a serialised Odometry, which is many times cheaper than decoding it."""
    order, body = "<" if raw[1] & 1 else ">", memoryview(raw)[4:]
    sec, nanosec, frame = struct.unpack_from(f"{order}iII", body)
    at = 12 + frame + -frame % 4
    at += 4 + struct.unpack_from(f"{order}I", body, at)[0]
    x, y = struct.unpack_from(f"{order}dd", body, at + -at % 8 + _POSE_BYTES)
    return Velocity(sec + nanosec / 1e9, x, y)


class Odometry(_Listener):
    """The robot's recent velocities. Each question raises NoData if they are old or NaN."""

    def __init__(self, ros: RosRuntime, topic: str, max_age: float) -> None:
        super().__init__(ros, "nav_msgs/msg/Odometry", topic, "best_effort", _ODOMETRY_DEPTH)
        self._ros_time, self._max_age = ros.transport.ros_time, max_age
        self._recent: deque[Velocity] = deque(maxlen=_ODOMETRY_DEPTH)

    def speed(self) -> float:
        """Return the speed in the plane, averaged over the last 0.3 s of messages."""
        recent = self._fresh()
        since = recent[-1].time - _SMOOTHING
        _, xs, ys = zip(*(each for each in recent if each.time >= since), strict=True)
        return self._real(math.hypot(sum(xs), sum(ys)) / len(xs))

    def acceleration(self) -> float:
        """Return the forward acceleration between the last two messages."""
        recent = self._fresh()
        if len(recent) < 2:
            raise NoData(f"no data on {self.name}: there has been only one message")
        return self._real((recent[-1].x - recent[-2].x) / (recent[-1].time - recent[-2].time))

    def _real(self, value: float) -> float:
        if not math.isfinite(value):
            raise NoData(f"no data on {self.name}: its velocity is NaN")
        return value

    def _fresh(self) -> deque[Velocity]:
        recent = self._recent
        for message in self._subscription.take(_ODOMETRY_DEPTH):
            velocity = read_velocity(message.raw)
            while recent and recent[-1].time >= velocity.time:  # time stood still or went back
                recent.pop()
            recent.append(velocity)
        while len(recent) > 2 and recent[-1].time - recent[0].time > _SMOOTHING:
            recent.popleft()
        if not recent:
            raise NoData(f"no data on {self.name}")
        if abs(self._ros_time() / 1e9 - recent[-1].time) > self._max_age:
            raise NoData(
                f"no data on {self.name}: its last message is older than {self._max_age:g} s"
            )
        return recent
