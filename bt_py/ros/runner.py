"""Ticks a tree on a ROS node: on a timer, and at once when something it waits for has happened."""

from __future__ import annotations

import time
from collections.abc import Callable
from threading import Thread

from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError, with_traceback
from bt_py.core.status import Status
from bt_py.core.tree import Tree
from bt_py.ros.host import Ros

_REPLAY_BUDGET = 0.1
"""Seconds spent showing a tree a backlog of `wake` values one by one, before it gets the last."""
_WARNING_GAP = 5.0


class Runner:
    """Runs one tree at a time. `on_tick` hears each status; `on_error` hears why it had to stop."""

    def __init__(
        self, ros: Ros, on_tick: Callable[[Status], None], on_error: Callable[[TreeError], None]
    ) -> None:
        self.tree: Tree | None = None
        self.ticks = 0
        self.overruns = 0
        self.busy_since: float | None = None
        """When the tree's own code was entered, while it is in there."""
        self._ros, self._on_tick, self._on_error = ros, on_tick, on_error
        self._timer = ros.loop.timer(0.05, self.tick, ros.clock)
        self._slowest: tuple[float, Node | None] = (0.0, None)
        self._entered: tuple[float, Node | None] = (0.0, None)
        self._threads: dict[str, Thread] = {}
        self._warned_at = -_WARNING_GAP
        ros.on_wake = self.tick

    @property
    def rate(self) -> float:
        """Ticks a second. Changing it does not disturb the tree."""
        return 1 / self._timer.period

    @rate.setter
    def rate(self, hertz: float) -> None:
        self._timer.period = 1 / hertz
        if self._timer.running:
            self._timer.start()

    def prepare(self, tree: Tree) -> None:
        """Fit out a newly built tree."""
        tree.context.wake = self._ros.wake
        tree.context.threads = self._threads
        tree.context.report = lambda error: self._ros.log.error(with_traceback(error))
        tree.probe(self._note_time)

    def _note_time(self, entering: Node | None) -> None:
        """Charge the time since the last call to the node that was entered then."""
        (since, node), now = self._entered, time.perf_counter()
        if node is not None and now - since > self._slowest[0]:
            self._slowest = (now - since, node)
        self._entered = (now, entering)

    def run(self, tree: Tree) -> None:
        """Start ticking a tree, or go on after `pause`."""
        self.tree = tree
        self._timer.start(0.0)

    def pause(self) -> None:
        """Stop ticking, and halt the running leaves in place."""
        self._end(Tree.pause)

    def stop(self) -> None:
        """Stop ticking, and halt the tree. Its goals are cancelled even if a halt hook raises."""
        try:
            self._end(Tree.halt)
        finally:
            self.tree = None

    def _end(self, how: Callable[[Tree], None]) -> None:
        self._timer.stop()
        self._ros.goals.cancel_all()  # first, since a halt hook may be slow or raise
        if self.tree is not None:
            self.busy_since = time.monotonic()
            try:
                how(self.tree)
            finally:
                self.busy_since = None

    def tick(self) -> None:
        """Tick once, or once for each value that a `wake` feed has taken since the last time."""
        ros, began = self._ros, time.monotonic()
        ros.loop.cancel_soon(self.tick)
        while True:
            late = time.monotonic() - began > _REPLAY_BUDGET or not self._timer.running
            for feed in ros.waking_feeds:
                feed.advance(to_newest=late)
            if self._timer.running:
                self._tick_tree()
            if late or not any(feed.changes for feed in ros.waking_feeds):
                break
        ros.goals.dispatch()

    def _tick_tree(self) -> None:
        assert self.tree is not None
        self._ros.goals.offers.clear()
        self._slowest = (0.0, None)
        self.busy_since = began = time.monotonic()
        try:
            status = self.tree.tick()
        except TreeError as error:
            self._on_error(error)
            return
        finally:
            self.busy_since = None
            self._note_time(None)
        self.ticks += 1
        ended = time.monotonic()
        if ended - began > self._timer.period:
            self._overran(ended - began, ended)
        self._on_tick(status)

    def _overran(self, spent: float, now: float) -> None:
        self.overruns += 1
        longest, node = self._slowest
        if now - self._warned_at >= _WARNING_GAP:
            self._warned_at = now
            blame = (
                f"; the slowest node was {node.node_path} ({longest * 1e3:.1f} ms)" if node else ""
            )
            self._ros.log.warning(
                f"tick overrun {self.overruns}: it took {spent * 1e3:.1f} ms of a "
                f"{self._timer.period * 1e3:.1f} ms period{blame}"
            )
