"""Writes the story of each run to the node's log: failures, requests, waits and silent feeds."""

from __future__ import annotations

from functools import cached_property, partial
from logging import DEBUG, INFO, WARNING
from typing import Any

from bt_py.core.engine.node import Node
from bt_py.core.observer import Observer
from bt_py.core.record import TickRecord, Transition
from bt_py.core.run import RunState, TreeRun
from bt_py.executor.reports.request_log import RequestLog
from bt_py.monitor.log.causes import why_halted
from bt_py.monitor.log.failures import FailureLogger
from bt_py.monitor.log.names import ShortNames
from bt_py.monitor.log.repeats import RepeatLimiter, WriteLine
from bt_py.monitor.log.values import values_of_rule, values_read
from bt_py.monitor.log.waits import WaitLogger
from bt_py.ros.requests.request import Request
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.feeds import RosFeed, reported_feeds
from bt_py.verify.watcher import RuleBroken

_CHECK_PERIOD = 1.0
_WHY_STOPPED = {
    RunState.IDLE: "the run was stopped",
    RunState.PAUSED: "the run was paused",
    RunState.ERROR: "the run had an error",
}


class RunLogger:
    """A tick is worded from its record, which comes after its cancels and requests have gone."""

    def __init__(self, ros: RosRuntime) -> None:
        self.listeners: list[WriteLine] = []
        """Each is given the lines too, except those for debugging."""
        self.limiter = RepeatLimiter(self.write, ros.steady.now)
        self.requests = RequestLog(self.limiter)
        self.ros = ros
        self._current: _TickLog | None = None
        """That of the run which is under way, or was last."""
        self._is_paused = False
        self._silent: set[RosFeed] = set()
        self.feeds_are_due = False
        """Whether the feeds are still to be looked at for this batch of lines."""
        ros.log_line = self.write
        ros.goals.listeners.append(self._on_request)
        ros.loop.lazy_timer(_CHECK_PERIOD, self._check).start()

    def follow(self, run: TreeRun) -> None:
        """Log this run whenever it is under way."""
        log = _TickLog(self, run)
        run.tree.context.log = log.on_line
        run.tree.observe(log)
        run.subscribe(partial(self._on_state, log))

    def waits(self) -> list[str]:
        """Return a line for each wait that lasts."""
        log = self._current
        if log is None or log.run.state is not RunState.RUNNING:
            return []
        return [log.names.shorten_paths(line) for line in log.waits.lasting.values()]

    def write(self, level: int, text: str) -> None:
        """Write one line, with short names in the place of paths."""
        if level > DEBUG and self.feeds_are_due:  # a silent feed may be the cause of this line
            self._log_feeds()
        if self._current is not None:
            text = self._current.names.shorten_paths(text)
        self.ros.log.log(level, text)
        for listener in self.listeners if level > DEBUG else ():
            listener(level, text)

    def _on_request(self, request: Request[Any]) -> None:
        self.requests.on_change(request)
        self.ros.loop.call_soon(self._log_requests)

    def _log_requests(self) -> None:
        why = "" if self._current is None else _WHY_STOPPED.get(self._current.run.state, "")
        self.requests.log_all(lambda _: why)

    def _on_state(self, log: _TickLog, run: TreeRun) -> None:
        if run.under_way:
            self._current = log
        was_paused, self._is_paused = self._is_paused, run.state is RunState.PAUSED
        if run.under_way and self._is_paused != was_paused:
            self.write(INFO, f"{run.tree.name} {'is paused' if self._is_paused else 'goes on'}")
        self._log_requests()
        if not run.under_way and log is self._current:
            self.limiter.flush()
            self._silent = set()
            log.start_afresh()

    def _check(self) -> None:
        self._log_feeds()
        self.limiter.end_windows()
        if self._current is not None:
            self._current.waits_are_due = True

    def _log_feeds(self) -> None:
        self.feeds_are_due = False
        state = self._current and self._current.run.state
        if state not in (RunState.RUNNING, RunState.PAUSED):
            return
        troubles = {feed: feed.trouble() for feed in reported_feeds(self.ros.pool)}
        was_silent, self._silent = self._silent, {feed for feed in troubles if troubles[feed]}
        for feed, trouble in troubles.items():
            if trouble and feed not in was_silent:
                self.limiter.write(WARNING, f"the feed {feed.key} has {trouble}")
            elif not trouble and feed in was_silent:
                self.limiter.write(INFO, f"the feed {feed.key} has data again")


class _TickLog(Observer):
    """Words the records of one run."""

    def __init__(self, logger: RunLogger, run: TreeRun) -> None:
        self._logger, self.run = logger, run
        self._lines: list[tuple[int, int, str]] = []
        """Lines from within a tick: how many transitions came before each, its level and text."""
        self.waits_are_due = False
        self.start_afresh()

    def start_afresh(self) -> None:
        logger = self._logger
        wants_all = partial(logger.ros.log.isEnabledFor, DEBUG)
        self._failures = FailureLogger(logger.write, logger.limiter, wants_all)
        self.waits = WaitLogger(logger.limiter.write, logger.requests.has_request)
        self._last: list[Transition] = []

    @cached_property
    def names(self) -> ShortNames:
        return ShortNames(self.run.tree.nodes)

    def on_line(self, level: int, text: str) -> None:
        logger = self._logger
        if not logger.ros.is_own_thread():
            logger.ros.log.log(level, text)
        elif self.run.busy_since is not None:
            self._lines.append((len(self.run.tree.context.record.transitions), level, text))
        else:
            logger.feeds_are_due = True
            logger.requests.log_ends()
            logger.limiter.write(level, text)

    def on_record(self, tick: TickRecord) -> None:
        logger = self._logger
        if tick.transitions is not self._last or self._lines:
            earlier, self._last, logger.feeds_are_due = self._last, tick.transitions, True
            logger.requests.log_ends()  # a result comes before what its node makes of it
            self._log_transitions(tick)
            self.waits.update(tick)
            if tick.kind == "tick" and not tick.errors:  # or else the run's next state says why
                logger.requests.log_all(partial(_why_halted, tick, earlier))
        for _, error in tick.errors:
            if isinstance(error, RuleBroken) and (script := error.rule.script):
                values = values_of_rule(tick, self.run.tree.root, script)
                logger.limiter.write(INFO, f"rule {error.rule_name} tested '{script.text}'{values}")
        if self.waits_are_due and tick.kind == "tick":
            self.waits_are_due = False
            self.waits.look(self.run.tree.root, tick)

    def _log_transitions(self, tick: TickRecord) -> None:
        lines, self._lines = self._lines, []
        values, done = partial(values_read, tick), 0
        for position, level, text in lines:
            self._failures.log_tick(tick.transitions[done:position], values)
            self._logger.limiter.write(level, text)
            done = position
        self._failures.log_tick(tick.transitions[done:], values)
        self.run.first_cause = self._failures.first_cause


def _why_halted(tick: TickRecord, earlier: list[Transition], node: Node) -> str:
    return why_halted(node, tick.transitions, earlier, partial(values_read, tick))
