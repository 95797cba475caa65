"""Counts the ticks that take longer than their period, and finds the node that is to blame."""

from __future__ import annotations

import math
import time
from logging import WARNING

from bt_py.core.engine.node import Node
from bt_py.core.observer import Observer
from bt_py.core.result import Result
from bt_py.core.status import RUNNING
from bt_py.core.tree import Tree
from bt_py.ros.runtime import RosRuntime

_WARNING_GAP = 5.0
_TIMING = 60.0
"""Seconds for which the nodes are timed while no further overrun comes."""


class NodeTimer(Observer):
    """Finds the node of a tick that takes longest to answer, not counting its children."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.nodes = tree, tree.nodes
        self.before_tick()

    def before_tick(self) -> None:
        self.slowest: tuple[float, Node] = 0.0, self.tree.root
        self._since = time.monotonic()

    def on_result(self, node: Node, result: Result) -> None:
        began, self._since = self._since, time.monotonic()
        if self._since - began > self.slowest[0]:
            self.slowest = self._since - began, node


class Overruns:
    """Warns of overruns now and then.

    Timing every node is slow, so that begins with an overrun, and ends once one has been explained.
    The warning waits for one more tick, which often shows the cause.
    """

    def __init__(self, ros: RosRuntime) -> None:
        self.count = 0
        self._ros = ros
        self._warned_at = -math.inf
        self._timer: NodeTimer | None = None
        self._timed_since = 0.0
        self._unreported = ""

    def after_tick(self, tree: Tree, spent: float, period: float) -> None:
        """Note how long a tick has taken."""
        if spent <= period and self._timer is None:
            return
        now, timer = self._ros.steady.now(), self._timer
        if timer is not None and (timer.tree is not tree or now - self._timed_since > _TIMING):
            self._stop_timing(timer)
            timer = None
        self.count += spent > period
        if spent > period and now - self._warned_at >= _WARNING_GAP:
            took = f"{spent * 1e3:.1f} ms of a {period * 1e3:.1f} ms period"
            self._unreported = f"tick overrun {self.count}: it took {took}"
            if timer is not None:
                seconds, node = timer.slowest
                self._unreported += (
                    f"; the slowest node was {node.node_path} ({seconds * 1e3:.1f} ms)"
                )
                self._stop_timing(timer)
            elif tree.root.node_status is RUNNING:
                self._timer, self._timed_since = NodeTimer(tree), now
                tree.observe(self._timer)
                return
        if self._unreported:
            self._ros.log_line(WARNING, self._unreported)
            self._warned_at, self._unreported = now, ""

    def _stop_timing(self, timer: NodeTimer) -> None:
        timer.tree.unobserve(timer)
        self._timer = None
