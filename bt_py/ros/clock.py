"""A node's ROS time, as a tree needs it: never going back."""

from __future__ import annotations

from typing import Any

from bt_py.core.clock import Clock
from bt_py.transport.interface import Transport


class RosClock(Clock):
    """Follows `/clock` under `use_sim_time`, and the steady clock otherwise.

    It stands still across a jump back, and counts that in `resets`: data from before is void.
    """

    def __init__(self, transport: Transport) -> None:
        self.resets = 0
        self.simulated = False
        self._transport, self._steady = transport, transport.steady
        self._last = self._offset = 0.0
        self.follow_parameter()

    def follow_parameter(self) -> None:
        """Take note of `use_sim_time`, which may have changed."""
        if self.simulated != self._transport.uses_sim_time():
            before = self.now()
            self.simulated = not self.simulated
            self._last = self._source()
            self._offset = before - self._last
            self.resets += 1

    @property
    def started(self) -> bool:
        """False under `use_sim_time` until the first `/clock` message."""
        return not self.simulated or self._source() > 0

    def now(self) -> float:
        if not self.simulated:
            return self._steady.now() + self._offset
        source = self._source()
        if source < self._last or not self._last:  # nor is the first /clock a leap forward
            self._offset += self._last - source
            self.resets += source < self._last
        self._last = source
        return source + self._offset

    def stamp(self) -> Any:
        """Return ROS time itself, as a message for a header."""
        sec, nanosec = divmod(self._transport.ros_time(), 10**9)
        kind = self._transport.message_type("builtin_interfaces/msg/Time")
        return kind.make(sec=sec, nanosec=nanosec)

    def _source(self) -> float:
        return self._transport.ros_time() / 1e9 if self.simulated else self._steady.now()
