"""Ticks a run on a ROS node: on a timer, and at once when something it waits for has happened."""

from __future__ import annotations

from threading import Thread
from typing import Protocol

from bt_py.core.run import RunOwner, RunState, TreeRun
from bt_py.core.status import Status
from bt_py.executor.reports.overruns import Overruns
from bt_py.executor.reports.run_logger import RunLogger
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.feeds import TopicFeed

_REPLAY_BUDGET = 0.1
"""Seconds spent showing a tree a backlog of `wake` values one by one, before it gets the last."""


class TickPolicy(Protocol):
    """What the Runner asks of the executor or the navigator."""

    def verdict(self, run: TreeRun, status: Status) -> Status:
        """Return what a tick's status means for the run. With RUNNING it goes on."""

    def idle_time(self) -> float:
        """Return, after a tick, for how many seconds the timer's ticks may be left out."""


class Runner(RunOwner):
    """Ticks whichever of the runs that it follows is RUNNING. Only one may be under way."""

    def __init__(self, ros: RosRuntime, rate: float, program: TickPolicy) -> None:
        self.run: TreeRun | None = None
        """The run that is under way."""
        self.ticks = 0
        self.ticks_left_out = 0
        self._is_resting = False
        self._periods = 0
        self._ros, self._now = ros, ros.steady.now
        self._timer = ros.loop.timer(1 / rate, self._begin_period, ros.clock)
        self._watching = ros.loop.timer(1 / rate, self.tick)
        """Takes the timer's place while only goals that are left to finish need looking at."""
        self._threads: dict[str, Thread] = {}
        self._program, self._overruns = program, Overruns(ros)
        self._wake_feeds: list[TopicFeed] = []
        self._is_late = False
        """Whether a backlog of `wake` values has had its time."""
        self.run_logger = RunLogger(ros)
        ros.wake_listeners.append(self.tick)

    @property
    def overruns(self) -> int:
        """How many ticks have taken longer than the period."""
        return self._overruns.count

    @property
    def rate(self) -> float:
        """Ticks a second. Changing it does not disturb the tree."""
        return 1 / self._timer.period

    @rate.setter
    def rate(self, hertz: float) -> None:
        self._timer.period = 1 / hertz
        if self._timer.running:
            self._timer.start()

    def follow(self, run: TreeRun) -> None:
        """Connect a new run to this node."""
        context = run.tree.context
        context.wake, context.report = self._ros.wake, self._ros.log_error
        context.threads = self._threads
        self.run_logger.follow(run)
        run.subscribe(self._on_state)

    def _on_state(self, run: TreeRun) -> None:
        if run.under_way or run is self.run:
            self.run = run if run.under_way else None
            if run.state is RunState.RUNNING:
                self._is_resting = False
                self._timer.start(0.0)
            else:
                self._timer.stop()
                self._watching.period = self._timer.period
                self._watching.start()

    def _begin_period(self) -> None:
        self._periods += 1
        self.tick()

    def tick(self) -> None:
        """Tick once, or once for each value that a `wake` feed has taken since the last time."""
        began = self._now()
        self._ros.loop.cancel_soon(self.tick)
        if self._is_resting:
            self._rest_for(0.0)
        self._ros.tick_period = self._periods + self.ticks_left_out
        self._wake_feeds = [feed for feed in self._ros.pool.of_type(TopicFeed) if feed.wake]
        while True:
            is_watched = self._timer.running or bool(self._ros.goals.finishing())
            self._is_late = self._now() - began > _REPLAY_BUDGET or not is_watched
            for feed in self._wake_feeds:
                feed.advance(to_newest=self._is_late)
            if self.run is not None and self._timer.running:
                self._tick_timed(self.run)
            elif self.run is not None:
                self.run.resources.send_requests()  # a pause's clean-up calls
            self._ros.goals.watch_finishing()
            if not self.has_newer_data():
                break
        if self._timer.running or not self._ros.goals.finishing():
            self._watching.stop()
        if (seconds := self._program.idle_time()) > 0 and self._may_rest():
            self._rest_for(seconds)

    def verdict(self, run: TreeRun, status: Status) -> Status:
        return self._program.verdict(run, status)

    def has_newer_data(self) -> bool:
        return not self._is_late and any(feed.changes for feed in self._wake_feeds)

    def _may_rest(self) -> bool:
        """Under simulated time, `/clock` wakes the loop anyway."""
        ros = self._ros
        return self._timer.running and not ros.clock.simulated and not ros.goals.finishing()

    def _rest_for(self, seconds: float) -> None:
        self._is_resting = seconds > 0
        self.ticks_left_out += self._timer.postpone(seconds)

    def _tick_timed(self, run: TreeRun) -> None:
        began = self._now()
        run.tick(self)
        self.ticks += 1
        self._overruns.after_tick(run.tree, self._now() - began, self._timer.period)
