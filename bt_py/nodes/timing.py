"""Nodes that follow the tree's clock. They have no timers: they look at it when ticked."""

from __future__ import annotations

from bt_py.core.data.ports import Input
from bt_py.core.data.values import at_least
from bt_py.core.engine.base_nodes import Decorator, StatefulAction
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import MOMENT, State, Until
from bt_py.core.result import Result
from bt_py.core.status import RUNNING, SUCCESS

MILLISECONDS = at_least(0, int)


class _Timed(Node):
    began: float | None = State(None, until=Until.IDLE, saved_as=MOMENT)
    seconds = State(0.0, until=Until.IDLE)

    def begin(self, seconds: float) -> None:
        self.began, self.seconds = self.context.clock.now(), seconds

    def due(self) -> bool:
        return self.began is not None and self.context.clock.passed(self.seconds, self.began)


class Timeout(_Timed, Decorator):
    """Halts the child and fails once it has run for `msec`."""

    node_facts = Facts(always_ticks_first_child=True, time_limit_port="msec")
    msec = Input(MILLISECONDS, description="milliseconds; 0 is no limit")

    def tick(self) -> Result:
        if self.node_status is not RUNNING:
            self.begin(self.msec / 1000)
        elif self.seconds and self.due():
            return self.fail(f"{self.child.name} did not finish within {self.seconds:g} s")
        return self.child.execute()


class Delay(_Timed, Decorator):
    """Is RUNNING for `delay_msec`, then acts as the child."""

    node_facts = Facts(always_waits=True)
    asynchronous = True
    delay_msec = Input(MILLISECONDS, description="milliseconds")

    def tick(self) -> Result:
        if self.node_status is not RUNNING:
            self.begin(self.delay_msec / 1000)
            return RUNNING
        return self.child.execute() if self.due() else RUNNING


class Sleep(_Timed, StatefulAction):
    """Is RUNNING for `msec`, then succeeds. After a pause it sleeps only what was left."""

    node_facts = Facts(acts=False)
    resumes_in_place = True
    msec = Input(MILLISECONDS, description="milliseconds")

    def on_start(self) -> Result:
        self.begin(self.msec / 1000)
        return self.on_running()

    def on_running(self) -> Result:
        return SUCCESS if self.due() else RUNNING


class RateController(_Timed, Decorator):
    """Runs the child on entry and then `hz` times a second, and is RUNNING in between.

    It limits the rate only under a parent that ticks finished children, such as PipelineSequence.
    """

    asynchronous = True
    hz = Input(at_least(0.0, float), default=10.0, description="0 runs the child on entry only")

    def seconds_left(self) -> float:
        """Return how long it is until the child runs again."""
        return 0.0 if self.began is None else self.began + self.seconds - self.context.clock.now()

    def tick(self) -> Result:
        if self.began is None:
            self.begin(1 / self.hz if self.hz else float("inf"))
        elif self.child.node_status is not RUNNING and not self.due():
            return RUNNING
        status = self.child.execute()
        if status is SUCCESS:
            self.begin(self.seconds)
        return status
