"""The event loop: timers and deferred calls, around the transport's wait."""

from __future__ import annotations

import math
from collections.abc import Callable

from bt_py.core.clock import Clock
from bt_py.transport.interface import Transport

Callback = Callable[[], object]
_LONGEST_WAIT = 1.0
_ROUNDING = 1e-9
_LAZY_SLACK = 0.05


class Timer:
    """Calls back every `period` seconds of its clock. Missed periods are dropped."""

    def __init__(self, loop: EventLoop, period: float, callback: Callback, clock: Clock) -> None:
        self.period = period
        self.callback = callback
        self.clock = clock
        self.due = 0.0
        self.is_lazy = False
        """Whether it may fire a little early, if that saves the loop from waking up for it."""
        self._timers = loop.timers

    @property
    def running(self) -> bool:
        """Whether it has been started and not stopped."""
        return self in self._timers

    def start(self, delay: float | None = None) -> None:
        """Fire after `delay`, or else one period, and from then on each period."""
        self.due = self.clock.now() + (self.period if delay is None else delay)
        self._timers[self] = None

    def postpone(self, seconds: float) -> int:
        """Leave out the firings of the next seconds only. Return how many more that leaves out."""
        earliest = self.clock.now() + max(seconds - _ROUNDING, _ROUNDING)
        periods = math.ceil((earliest - self.due) / self.period)
        self.due += periods * self.period
        return periods

    def stop(self) -> None:
        """Fire no more."""
        self._timers.pop(self, None)


class EventLoop:
    """Runs everything of one node, on one thread."""

    def __init__(self, transport: Transport) -> None:
        self.timers: dict[Timer, None] = {}
        self._transport = transport
        self._soon: dict[Callback, None] = {}

    def timer(self, period: float, callback: Callback, clock: Clock | None = None) -> Timer:
        """Make a timer, not yet started. Its clock is the steady one, unless another is given."""
        return Timer(self, period, callback, clock or self._transport.steady)

    def lazy_timer(self, period: float, callback: Callback) -> Timer:
        """Make a timer for work that need not be on time. Waking up costs more than most of it."""
        timer = self.timer(period, callback)
        timer.is_lazy = True
        return timer

    def call_soon(self, callback: Callback) -> None:
        """Run `callback` at the end of this pass, once however often it is asked for."""
        self._soon[callback] = None

    def cancel_soon(self, callback: Callback) -> None:
        """Take back a `call_soon`, if there is one."""
        self._soon.pop(callback, None)

    def run_once(self, timeout: float = _LONGEST_WAIT) -> None:
        """Wait for something to do, then do it: messages and replies first, timers last."""
        for timer in self.timers:
            if not timer.clock.simulated:  # a simulated clock moves only when a message wakes us
                timeout = min(timeout, timer.due - timer.clock.now())
        self._transport.wait(0.0 if self._soon or timeout < 0 else timeout)
        for timer in list(self.timers):
            if timer.is_lazy:  # one that is a period late, such as the heartbeat after a load
                self._fire_if_due(timer, -timer.period)
        for timer in [each for each in self.timers if not each.is_lazy]:
            self._fire_if_due(timer, _ROUNDING)
        for callback in self._soon.copy():
            self.cancel_soon(callback)
            callback()
        for timer in [each for each in self.timers if each.is_lazy]:
            self._fire_if_due(timer, min(_LAZY_SLACK, timer.period / 2))

    def _fire_if_due(self, timer: Timer, slack: float) -> None:
        late = timer.clock.now() - timer.due + slack
        if late >= 0 and timer in self.timers:
            timer.due += timer.period * (1 + late // timer.period)
            timer.callback()
