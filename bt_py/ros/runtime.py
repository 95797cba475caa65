"""What one ROS node has for all its trees."""

from __future__ import annotations

import threading
from collections.abc import Callable
from logging import ERROR
from typing import TypeVar

from bt_py.core.errors import NoData, TreeError, with_traceback
from bt_py.ros.clock import RosClock
from bt_py.ros.config.parameters import Parameters
from bt_py.ros.config.settings import Settings
from bt_py.ros.loop import Callback, EventLoop
from bt_py.ros.pool import ResourcePool
from bt_py.ros.requests.tracker import GoalTracker
from bt_py.transport.interface import Transport

T = TypeVar("T")
_MAINTENANCE = 0.25
_LOOP_TIMEOUT = 5.0


class RosRuntime:
    """A node's loop, clocks, parameters, goals and shared resources. They outlive any tree.

    It fills `settings` from the node's parameters, and keeps it up to date.
    """

    def __init__(self, transport: Transport, settings: Settings) -> None:
        self.transport = transport
        self.log = transport.log
        self.log_line: Callable[[int, str], object] = self.log.log
        """Writes a line that has a node's path in it. The run's log shortens that."""
        self.steady = transport.steady
        self.clock = RosClock(transport)
        self.settings = settings
        self.parameters = Parameters(settings, transport.given_parameters())
        self.parameters.listeners.append(lambda _: self.clock.follow_parameter())
        self.loop = EventLoop(transport)
        self.goals = GoalTracker(
            transport, self.loop, settings, self.wake, lambda text: self.log_line(ERROR, text)
        )
        self.pool = ResourcePool()
        self.wake_listeners: list[Callback] = []
        self.tick_period: int | None = None
        """The number of the current tick period, once a timer ticks a tree."""
        self._thread = threading.get_ident()
        self.loop.lazy_timer(_MAINTENANCE, lambda: self.pool.maintain(self.steady.now())).start()

    def wake(self) -> None:
        """Have the tree ticked as soon as possible. Any thread may call this."""
        for listener in self.wake_listeners:
            self.loop.call_soon(listener)
        if not self.is_own_thread():
            self.transport.interrupt()

    def call_on_loop(self, read: Callable[[], T]) -> T:
        """Return `read()`. Another thread waits until the loop has called it, between ticks."""
        if threading.get_ident() == self._thread:
            return read()
        from concurrent import futures  # only a threaded node needs it

        outcome: futures.Future[T] = futures.Future()

        def call() -> None:
            try:
                outcome.set_result(read())
            except (Exception, NoData) as error:
                outcome.set_exception(error)

        self.loop.call_soon(call)
        self.transport.interrupt()
        try:
            return outcome.result(_LOOP_TIMEOUT)
        except futures.TimeoutError:
            raise NoData("no data, since the executor's loop does not answer") from None

    def is_own_thread(self) -> bool:
        """Tell whether the caller is on the thread that ticks the trees."""
        return threading.get_ident() == self._thread

    def log_error(self, error: TreeError) -> None:
        """Log an error, with the traceback of the exception behind it."""
        self.log.error(with_traceback(error))
