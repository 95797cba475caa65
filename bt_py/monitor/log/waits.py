"""Finds the nodes that wait for something to become true, and says for what."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from logging import INFO

from bt_py.core.data.feed import Feed
from bt_py.core.engine.node import Node
from bt_py.core.record import TickRecord
from bt_py.core.status import RUNNING, SUCCESS
from bt_py.monitor.log.causes import describe_failure
from bt_py.monitor.log.repeats import WriteLine, without_numbers
from bt_py.monitor.log.values import entries_read, values_now
from bt_py.script.program import Program

LASTING = 2.0
"""Seconds of the tree's time after which a wait is worth a line."""


class WaitLogger:
    """Follows one run. `has_request` tells the nodes whose goal or call has lines of its own."""

    def __init__(self, write: WriteLine, has_request: Callable[[Node], bool]) -> None:
        self.lasting: dict[Node, str] = {}
        """The line for each wait that lasts, as of the latest `look`."""
        self._write, self._has_request = write, has_request
        self._began: dict[Node, float] = {}

    def update(self, tick: TickRecord) -> None:
        """Note which nodes have started and ended in a tick."""
        for node, _, new, _ in tick.changes:
            began = self._began.pop(node, tick.time)
            if new is RUNNING:
                self._began[node] = tick.time
            if self.lasting.pop(node, None) and new is SUCCESS:
                self._write(INFO, f"{node.node_path} goes on after {tick.time - began:.1f} s")

    def look(self, root: Node, tick: TickRecord) -> None:
        """Log each wait that has become long, or whose cause has changed in more than numbers."""
        before, self.lasting = self.lasting, {}
        for node in _ends_of_running_branches(root):
            seconds = tick.time - self._began.setdefault(node, tick.time)
            if seconds >= LASTING and not self._has_request(node) and (why := _cause(node, tick)):
                line = self.lasting[node] = f"{node.node_path} has waited {seconds:.0f} s{why}"
                if without_numbers(line) != without_numbers(before.get(node, "")):
                    self._write(INFO, line)


def _ends_of_running_branches(node: Node) -> Iterator[Node]:
    if node.node_status is RUNNING:
        if all(child.node_status is not RUNNING for child in node.children):
            yield node
        for child in node.children:
            yield from _ends_of_running_branches(child)


def _cause(node: Node, tick: TickRecord) -> str:
    """Say what a node waits for. One that only lets time pass or does some work has no cause."""
    if node.children:  # such as a retry around a condition
        answers = (each for each in reversed(tick.transitions) if each.node.parent is node)
        failure = next((each.failure for each in answers), None)
        why = failure and describe_failure(failure, lambda each: values_now(tick, each))
        return f", since {why}" if why else ""
    if isinstance(code := node.spec.ports.get("code"), Program):
        return f" for '{code.text}'{values_now(tick, node)}"
    if node.node_acts():
        return ""
    if node in tick.reads:
        return values_now(tick, node)
    topics = [it.topic for it in entries_read(node).values() if isinstance(it, Feed)]
    return f" for a message on {topics[0]}" if topics else ""
