"""Writes the story of each run to the node's log: failures, goals, and feeds that fall silent."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from logging import DEBUG, INFO, WARNING

from bt_py.core.record import Transition
from bt_py.core.run import RunState, TreeRun
from bt_py.core.status import RUNNING
from bt_py.monitor.log.causes import why_halted
from bt_py.monitor.log.failures import FailureLogger
from bt_py.monitor.log.repeats import Say
from bt_py.ros.requests.client import SentGoal
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.feeds import RosFeed
from bt_py.transport.goal_protocol import Outcome

_LOOK = 1.0
_WHY_STOPPED = {
    RunState.IDLE: "the run was stopped",
    RunState.PAUSED: "the run was paused",
    RunState.ERROR: "the run had an error",
}
_RECALLED_ENDS = {Outcome.SUCCEEDED: "has succeeded", None: "its server does not know it"}


def _fate_after_halt(goal: SentGoal) -> str:
    if goal.outcome is Outcome.WITHDRAWN and not goal.is_recalled:
        return "is being cancelled"
    return "is left to finish" if goal.finishing else ""


Tick = tuple[Transition, ...]
Line = tuple[int, int, str]
"""A line from within a tick: how many transitions came before it, its level and its text."""


def _why_in_tick(tick: Tick, goal: SentGoal) -> str:
    return "" if goal.was_cut_short else why_halted(goal.owner, tick)


class RunLogger:
    """Ticks wait until `tell`, so that their wording holds up no cancel and no request."""

    def __init__(self, ros: RosRuntime) -> None:
        self.listeners: list[Say] = []
        """Each hears the lines too, except those for debugging."""
        self._ros = ros
        self._run: TreeRun | None = None
        self._is_paused = False
        self._teller = self._new_teller()
        self._tick: Tick = ()
        """The latest tick."""
        self._lines: list[Line] = []
        self._untold: list[tuple[TreeRun, Tick, list[Line]]] = []
        self._goals: dict[SentGoal, str] = {}
        """The goals whose end is still to be told, each with what was last told of its halt."""
        self._silent: set[RosFeed] = set()
        self._feeds_are_due = False
        """Whether the feeds are still to be looked at for this batch of lines."""
        ros.loop.chore(_LOOK, self._look_around).start()

    def follow(self, run: TreeRun) -> None:
        """Tell of this run whenever it is under way."""
        run.tree.context.log = self._say
        run.tree.subscribe(partial(self._on_tick, run))
        run.subscribe(self._on_state)

    def tell(self) -> None:
        """Tell what has happened to nodes and to goals since the last call."""
        self._tell_ticks()
        self._tell_goals()

    def _new_teller(self) -> FailureLogger:
        return FailureLogger(
            self._write, self._ros.steady.now, partial(self._ros.log.isEnabledFor, DEBUG)
        )

    def _write(self, level: int, text: str) -> None:
        if level > DEBUG and self._feeds_are_due:  # a silent feed may be the cause of this line
            self._tell_feeds()
        self._ros.log.log(level, text)
        for listener in self.listeners if level > DEBUG else ():
            listener(level, text)

    def _say(self, level: int, text: str) -> None:
        run = self._run
        if not self._ros.is_own_thread():
            self._ros.log.log(level, text)
        elif run is not None and run.busy_since is not None:
            self._lines.append((len(run.tree.context.record.transitions), level, text))
        else:
            self.tell()
            self._teller.folder.say(level, text)

    def _on_state(self, run: TreeRun) -> None:
        self._tell_ticks()
        was_paused, self._is_paused = self._is_paused, run.state is RunState.PAUSED
        if run.under_way and self._is_paused != was_paused:
            self._write(INFO, f"{run.tree.name} {'is paused' if self._is_paused else 'goes on'}")
        self._tell_goals()
        if run.under_way:
            self._run = run
        elif run is self._run:
            self._teller.folder.flush()
            self._teller, self._tick, self._silent = self._new_teller(), (), set()

    def _on_tick(self, run: TreeRun, _time: float, tick: Tick) -> None:
        if tick is not self._tick or self._lines:
            self._untold.append((run, tick, self._lines))
            self._tick, self._lines = tick, []
            if run.tree.root.node_status is not RUNNING:  # its last line needs the first cause
                self._tell_ticks()

    def _tell_ticks(self) -> None:
        """Begin a batch of lines, with the ticks that wait."""
        self._feeds_are_due = True
        untold, self._untold = self._untold, []
        if untold:
            self._tell_fates(lambda _: "")  # a goal's result comes before what its node makes of it
        for run, tick, lines in untold:
            teller, told = self._teller, 0
            for position, level, text in lines:
                teller.tell(tick[told:position])
                teller.folder.say(level, text)
                told = position
            teller.tell(tick[told:])
            run.first_cause = teller.first_cause
            self._tell_fates(partial(_why_in_tick, tick))

    def _tell_goals(self) -> None:
        self._tell_fates(self._why_halted, can_wait=False)  # a new goal may have waited for these
        new = [goal for goal in self._ros.goals.unresolved() if goal not in self._goals]
        for goal in new:
            self._goals[goal] = ""
            if not goal.is_recalled:
                self._tell_goal(INFO, goal, "was sent")
        if new:
            self._tell_fates(self._why_halted, can_wait=False)

    def _tell_fates(self, explain: Callable[[SentGoal], str], can_wait: bool = True) -> None:
        """Tell of halted and ended goals. A halt with no known cause may wait for one."""
        for goal, told in list(self._goals.items()):
            fate = _fate_after_halt(goal)
            if fate and fate != told:
                why = explain(goal)
                if can_wait and not why:
                    continue
                self._tell_goal(INFO, goal, f"{fate}: {why}" if why else fate)
            self._goals[goal] = fate or told
            if not goal.unresolved:
                del self._goals[goal]
                self._tell_end(goal)

    def _why_halted(self, goal: SentGoal) -> str:
        if goal.was_cut_short:
            return "its finish_if no longer holds"
        stopped = "" if self._run is None else _WHY_STOPPED.get(self._run.state, "")
        return stopped or why_halted(goal.owner, self._tick)

    def _tell_end(self, goal: SentGoal) -> None:
        assert goal.outcome is not None
        if goal.is_replaced and goal.outcome is Outcome.ABORTED:  # that is how servers end those
            self._tell_goal(INFO, goal, "was replaced")
        elif goal.outcome is not Outcome.WITHDRAWN:
            level = INFO if goal.outcome is Outcome.SUCCEEDED else WARNING
            self._tell_goal(level, goal, goal.outcome.value)
        elif goal.is_recalled:
            end = _RECALLED_ENDS.get(goal.server_outcome, "has stopped")
            self._tell_goal(INFO, goal, f"is from before the restart, and {end}")
        elif goal.server_outcome is Outcome.SUCCEEDED:
            self._tell_goal(INFO, goal, "succeeded before the cancel took effect")
        elif goal.server_outcome is None and goal.cut_off:
            self._tell_goal(WARNING, goal, Outcome.LOST.value)
        else:
            self._tell_goal(INFO, goal, "has stopped")

    def _tell_goal(self, level: int, goal: SentGoal, event: str) -> None:
        self._teller.folder.say(level, f"the goal of {goal.owner} on {goal.client.name} {event}")

    def _look_around(self) -> None:
        self._tell_feeds()
        self._teller.folder.end_windows()

    def _tell_feeds(self) -> None:
        self._feeds_are_due = False
        if self._run is None or self._run.state not in (RunState.RUNNING, RunState.PAUSED):
            return
        troubles = {feed: feed.trouble() for feed in self._ros.pool.of_type(RosFeed)}
        was_silent, self._silent = self._silent, {feed for feed in troubles if troubles[feed]}
        for feed, trouble in troubles.items():
            if trouble and feed not in was_silent:
                self._teller.folder.say(WARNING, f"the feed {feed.key} has {trouble}")
            elif not trouble and feed in was_silent:
                self._teller.folder.say(INFO, f"the feed {feed.key} has data again")
