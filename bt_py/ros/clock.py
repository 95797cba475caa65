"""A node's ROS time, as a tree needs it: never going back."""

from __future__ import annotations

import time
from typing import Any

from rosgraph_msgs.msg import Clock as ClockMessage

from bt_py.core.clock import Clock
from bt_py.ros.loop import deliver


class RosClock(Clock):
    """Follows `/clock` under `use_sim_time`, and the steady clock otherwise.

    It stands still across a jump back, and counts that in `resets`: data from before is void.
    """

    def __init__(self, node: Any) -> None:
        self.resets = 0
        self._node = node
        self._ros_clock = node.get_clock()
        self._last = self._offset = self._looked = 0.0
        self.simulated = False
        self.follow_parameter()

    def follow_parameter(self) -> None:
        """Take note of `use_sim_time`, which may have changed."""
        if self.simulated != self._ros_clock.ros_time_is_active:
            before = self.now()
            self.simulated = not self.simulated
            self._last = self._source()
            self._offset = before - self._last
            self.resets += 1

    @property
    def started(self) -> bool:
        """False under `use_sim_time` until the first `/clock` message."""
        return self._source() > 0

    def now(self) -> float:
        if not self.simulated:
            return time.monotonic() + self._offset
        source = self._source()
        if source < self._last or not self._last:  # nor is the first /clock a leap forward
            self._offset += self._last - source
            self.resets += source < self._last
        self._last = source
        return source + self._offset

    def _source(self) -> float:
        if not self.simulated:
            return time.monotonic()
        if time.monotonic() - self._looked > 0.005:  # time must move within a slow tick too
            for subscription in self._node.subscriptions:
                if subscription.msg_type is ClockMessage:
                    deliver(subscription)
            self._looked = time.monotonic()
        return float(self._ros_clock.now().nanoseconds / 1e9)
