"""TF, odometry and command topics, taken only when a node asks."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from bt_py.core.data.lazy import follow
from bt_py.core.errors import NoData
from bt_py.nav2.settings import node_settings
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.feeds import TopicFeed
from bt_py.ros.topics.freshness import FeedSample, Heard
from bt_py.ros.topics.messages import Messages
from bt_py.ros.topics.readings import QUEUE
from bt_py.ros.topics.subscriber import Sample
from bt_py.ros.topics.tf import TfListener
from bt_py.transport.messages import stamp_of

_VELOCITY = (
    ("twist", "twist", "linear", "x"),
    ("twist", "twist", "linear", "y"),
    ("twist", "twist", "angular", "z"),
)


class LastMessage(Messages):
    """The last command on a topic. Unlike a measurement, it holds until the next.

    If `latched`, it also asks for what was sent earlier.
    """

    def __init__(self, ros: RosRuntime, message_type: str, topic: str, latched: bool) -> None:
        super().__init__(ros, ros.transport.message_type(message_type), topic, history=latched)
        self.listeners.append(self._keep)
        self._message: Any = None
        self._callback: Callable[[Any], None] = lambda _: None

    def get(self) -> Any:
        """Return it, or None if there has been none. It is the same object until the next."""
        return self._message

    def on_each(self, callback: Callable[[Any], None]) -> None:
        """Pass on each message as it comes."""
        self._callback = callback

    def wake_on_each(self) -> None:
        """Have the tree ticked when a message comes."""
        self.on_each(lambda _: self._ros.wake())

    def _keep(self, heard: Heard) -> None:
        try:
            self._message = heard.sample.decode()
        except ValueError as error:
            self._ros.log.warning(f"a message on {self.name} cannot be read: {error}")
        else:
            self._callback(self._message)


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


class Odometry(TopicFeed):
    """The robot's recent velocities. Each question raises NoData if they are old or NaN."""

    needs_each_message, is_reported = True, False

    def __init__(self, ros: RosRuntime, topic: str, max_age: float, smoothing: float) -> None:
        super().__init__(ros, topic, FeedSettings(topic, "nav_msgs/msg/Odometry", max_age))
        self._smoothing = smoothing
        self._unread: deque[Sample] = deque(maxlen=QUEUE)
        self._recent: deque[Velocity] = deque(maxlen=QUEUE)

    def ready(self) -> bool:
        """A start does not wait for it."""
        return True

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

    def _real(self, value: float) -> float:
        if not math.isfinite(value):
            raise NoData(f"no data on {self.name}: its velocity is NaN")
        return value

    def _show(self, reading: FeedSample | None) -> None:
        if reading is not None and reading.sample is not self._sample:
            self._unread.append(reading.sample)
        super()._show(reading)

    def _fresh(self) -> deque[Velocity]:
        self.real(lazily=True)
        recent = self._recent
        while self._unread:
            try:
                velocity = read_velocity(self._unread.popleft().message())
            except ValueError:  # a damaged message says nothing
                continue
            while recent and recent[-1].time >= velocity.time:  # time stood still or went back
                recent.pop()
            recent.append(velocity)
        while len(recent) > 2 and recent[-1].time - recent[0].time > self._smoothing:
            recent.popleft()
        return recent


class Transforms(Resource):
    """Asks the process's TF buffer, and refuses a latest transform older than `tf_max_age`."""

    def __init__(self, ros: RosRuntime) -> None:
        self.settings, self._pool = node_settings(ros), ros.pool
        self._tf = ros.pool.acquire(TfListener, lambda: TfListener(ros))
        self.name, self.opened_at = self._tf.name, ros.steady.now()

    def ready(self) -> bool:
        """Tell whether the robot's pose is known."""
        try:
            self.pose(self.settings.global_frame, self.settings.robot_base_frame)
        except NoData:
            return False
        return True

    def pose(self, frame: str, of: str) -> Any:
        """Return the latest pose of one frame in another, or raise NoData. Do not change it."""
        return self._tf.latest(frame, of, self.settings.tf_max_age).pose

    def convert(self, pose: Any, frame: str) -> Any:
        """Return a pose as it was in another frame at its stamp (0 is now), or raise NoData."""
        return self._tf.transform_pose(pose, frame, self.settings.tf_max_age)

    def close(self) -> None:
        self._pool.release([TfListener])
