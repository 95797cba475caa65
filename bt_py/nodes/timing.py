"""Nodes that follow the tree's clock. They have no timers: they look at it when ticked."""

from __future__ import annotations

from bt_py.core.data.ports import Input
from bt_py.core.data.values import at_least
from bt_py.core.engine.base_nodes import Decorator, StatefulAction
from bt_py.core.engine.node import Node
from bt_py.core.status import IDLE, RUNNING, SUCCESS, Status

MILLISECONDS = at_least(0, int)


class _Timed(Node):
    began = 0.0
    seconds = 0.0

    def begin(self, seconds: float) -> None:
        self.began, self.seconds = self.context.clock.now(), seconds

    def due(self) -> bool:
        return self.context.clock.passed(self.seconds, since=self.began)


class Timeout(_Timed, Decorator):
    """Halts the child and fails once it has run for `msec`."""

    msec = Input(MILLISECONDS, description="milliseconds; 0 is no limit")

    def tick(self) -> Status:
        if self.status is not RUNNING:
            self.begin(self.msec / 1000)
        elif self.seconds and self.due():
            return self.fail(f"{self.child.name} did not finish within {self.seconds:g} s")
        return self.child.execute()


class Delay(_Timed, Decorator):
    """Is RUNNING for `delay_msec`, then acts as the child."""

    asynchronous = True
    delay_msec = Input(MILLISECONDS, description="milliseconds")

    def tick(self) -> Status:
        if self.status is not RUNNING:
            self.begin(self.delay_msec / 1000)
            return RUNNING
        return self.child.execute() if self.due() else RUNNING


class Sleep(_Timed, StatefulAction):
    """Is RUNNING for `msec`, then succeeds. After a pause it sleeps only what was left."""

    msec = Input(MILLISECONDS, description="milliseconds")

    def on_start(self) -> Status:
        self.begin(self.msec / 1000)
        return self.on_running()

    def on_running(self) -> Status:
        return SUCCESS if self.due() else RUNNING

    def _pause(self) -> None:
        """Stay RUNNING: the tree's clock stands still."""


class RateController(_Timed, Decorator):
    """Runs the child on entry and then `hz` times a second, and is RUNNING in between.

    It limits the rate only under a parent that ticks finished children, such as PipelineSequence.
    """

    asynchronous = True
    hz = Input(at_least(0.0, float), default=10.0, description="0 runs the child on entry only")
    busy = False

    def tick(self) -> Status:
        if self.status is IDLE or not self.seconds:
            self.begin(1 / self.hz if self.hz else float("inf"))
        elif not self.busy and not self.due():
            return RUNNING
        status = self.child.execute()
        self.busy = status is RUNNING
        if status is SUCCESS:
            self.begin(self.seconds)
        return status
