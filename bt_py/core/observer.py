"""The one interface for whatever follows a tree: the log, the monitors, the rules and the kit."""

from __future__ import annotations

from collections.abc import Callable, Collection

from bt_py.core.errors import TreeError
from bt_py.core.record import AnyNode, TickRecord, Transition
from bt_py.core.result import Result

Listener = Callable[[float, tuple[Transition, ...]], None]
"""Is given the tree's time and a record's transitions. A repeated tick passes the same tuple."""


class RuleError(TreeError):
    """What an observer raises when a tick has broken a rule, perhaps through one node."""

    def __init__(self, rule_name: str, how: str, culprit: AnyNode | None = None) -> None:
        super().__init__(f"rule {rule_name} is broken: {how}")
        self.rule_name, self.how = rule_name, how
        self.culprit_uid: int | None = culprit and culprit.uid


class Observer:
    """Give one to `Tree.observe`, and override what you need. The calls come in this order."""

    nodes: Collection[AnyNode] = ()
    """The nodes for which `on_enter` and `on_result` are called. Each slows the tick a little."""

    def before_tick(self) -> None:
        """A tick begins."""

    def on_enter(self, node: AnyNode) -> None:
        """The node's own code is about to run. An exception from here keeps it from running."""

    def on_result(self, node: AnyNode, result: Result) -> None:
        """The node has answered, be that from its own code or from a pre-condition."""

    def judge(self) -> None:
        """The root has answered, and nothing has been sent. Raise TreeError to end the run."""

    def on_record(self, record: TickRecord) -> None:
        """A tick, a halt, a pause or a restore is over. Feeds are still as the tick saw them."""

    def on_reset(self) -> None:
        """The whole tree is about to be halted."""


class Subscriber(Observer):
    """Calls a Listener with each record."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self._latest: list[Transition] = []
        self._as_tuple: tuple[Transition, ...] = ()

    def on_record(self, record: TickRecord) -> None:
        if record.transitions is not self._latest:
            self._latest, self._as_tuple = record.transitions, tuple(record.transitions)
        self.listener(record.time, self._as_tuple)
