"""Odometry and command topics, taken only when a node asks."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from bt_py.core.data.lazy import follow
from bt_py.core.errors import NoData
from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.interface import BEST_EFFORT, LATCHED, RELIABLE
from bt_py.transport.messages import stamp_of

_ODOMETRY_DEPTH = 100
_VELOCITY = (
    ("twist", "twist", "linear", "x"),
    ("twist", "twist", "linear", "y"),
    ("twist", "twist", "angular", "z"),
)
_PUBLISHERS = 100
_LATEST_COPY = 10 * 10**9
"""Nanoseconds. A message that seems older still is from a clock that has been set back."""


class LastMessage(Resource):
    """The last command on a topic. Unlike a measurement, it holds until the next.

    It hears publishers of every QoS. If `latched`, it also asks for what they sent earlier.
    """

    def __init__(self, ros: RosRuntime, message_type: str, topic: str, latched: bool) -> None:
        kind = ros.transport.message_type(message_type)
        every_qos = (BEST_EFFORT, RELIABLE, LATCHED) if latched else (BEST_EFFORT, RELIABLE)
        self._subscriptions = [ros.transport.subscribe(kind, topic, qos, 1) for qos in every_qos]
        self.name, self._wake = self._subscriptions[0].name, ros.wake
        self._message: Any = None
        self._sent_at: dict[bytes | None, int] = {}
        """For each recent publisher, the time of its latest message. Older ones are copies."""

    def get(self) -> Any:
        """Return it, or None if there has been none. It is the same object until the next."""
        taken = [message for each in self._subscriptions for message in each.take(1)]
        for message in sorted(taken, key=lambda each: each.source_timestamp):
            last = self._sent_at.get(message.publisher_id, -math.inf)
            if not 0 <= last - message.source_timestamp < _LATEST_COPY:
                self._sent_at.pop(message.publisher_id, None)
                self._sent_at[message.publisher_id] = message.source_timestamp
                self._message = self._subscriptions[0].decode(message.raw)
        while len(self._sent_at) > _PUBLISHERS:
            del self._sent_at[next(iter(self._sent_at))]
        return self._message

    def on_each(self, callback: Callable[[Any], None]) -> None:
        """Pass on each message as it comes."""

        def hear(_: float) -> None:
            before = self._message
            if self.get() is not before:
                callback(self._message)

        for subscription in self._subscriptions:
            subscription.on_message(hear)

    def wake_on_each(self) -> None:
        """Have the tree ticked when a message comes."""
        self.on_each(lambda _: self._wake())

    def close(self) -> None:
        for subscription in self._subscriptions:
            subscription.close()


class Updates:
    """The last command on a topic, if it has come since `forget`."""

    def __init__(self, listener: LastMessage) -> None:
        self._listener = listener
        self.forget()

    def get(self) -> Any:
        """Return it, or None."""
        message = self._listener.get()
        return None if message is self._forgotten else message

    def forget(self) -> None:
        """Ignore all that has come so far."""
        self._forgotten = self._listener.get()


class Velocity(NamedTuple):
    """One odometry message's stamp and velocity in the plane."""

    time: float
    x: float
    y: float
    turn: float


def read_velocity(odometry: Any) -> Velocity:
    """Pick those out of an Odometry message."""
    return Velocity(stamp_of(odometry) / 1e9, *(follow(odometry, names) for names in _VELOCITY))


class Odometry(Resource):
    """The robot's recent velocities. Each question raises NoData if they are old or NaN."""

    def __init__(self, ros: RosRuntime, topic: str, max_age: float, smoothing: float) -> None:
        kind = ros.transport.message_type("nav_msgs/msg/Odometry")
        self._subscription = ros.transport.subscribe(kind, topic, BEST_EFFORT, _ODOMETRY_DEPTH)
        self.name, self._smoothing = self._subscription.name, smoothing
        self._ros_time, self._max_age = ros.transport.ros_time, max_age
        self._recent: deque[Velocity] = deque(maxlen=_ODOMETRY_DEPTH)

    def speed(self) -> float:
        """Return the speed in the plane, averaged over the last `smoothing` seconds."""
        recent = self._fresh()
        since = recent[-1].time - self._smoothing
        _, xs, ys, _ = zip(*(each for each in recent if each.time >= since), strict=True)
        return self._real(math.hypot(sum(xs), sum(ys)) / len(xs))

    def acceleration(self) -> float:
        """Return the forward acceleration between the last two messages."""
        recent = self._fresh()
        if len(recent) < 2:
            raise NoData(f"no data on {self.name}: there has been only one message")
        return self._real((recent[-1].x - recent[-2].x) / (recent[-1].time - recent[-2].time))

    def fastest_axis(self) -> float:
        """Return the largest of the latest forward, sideways and turning speeds."""
        return max(abs(self._real(speed)) for speed in self._fresh()[-1][1:])

    def close(self) -> None:
        self._subscription.close()

    def _real(self, value: float) -> float:
        if not math.isfinite(value):
            raise NoData(f"no data on {self.name}: its velocity is NaN")
        return value

    def _fresh(self) -> deque[Velocity]:
        recent = self._recent
        for message in self._subscription.take(_ODOMETRY_DEPTH):
            try:
                velocity = read_velocity(self._subscription.view(message.raw))
            except ValueError:  # a damaged message renews nothing
                continue
            while recent and recent[-1].time >= velocity.time:  # time stood still or went back
                recent.pop()
            recent.append(velocity)
        while len(recent) > 2 and recent[-1].time - recent[0].time > self._smoothing:
            recent.popleft()
        if not recent:
            raise NoData(f"no data on {self.name}")
        if abs(self._ros_time() / 1e9 - recent[-1].time) > self._max_age:
            raise NoData(
                f"no data on {self.name}: its last message is older than {self._max_age:g} s"
            )
        return recent
