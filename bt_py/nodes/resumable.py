"""Lets interrupted work go on where it was, after a step that brings the robot back."""

from __future__ import annotations

from typing import cast

from bt_py.core.clock import PausableClock
from bt_py.core.context import Context
from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import Decorator
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.gap_rules import below, class_of
from bt_py.core.engine.node import Code, Halt, Node
from bt_py.core.engine.pausing import steps_to_pause
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import NoData
from bt_py.core.observer import Observer
from bt_py.core.result import Result
from bt_py.core.status import FAILURE, RUNNING, SKIPPED
from bt_py.core.tree import Tree


def names_in(after: str) -> list[str]:
    """Return the names in a WayBack's `after`."""
    return [name.strip() for name in after.split(";") if name.strip()]


class WayBack(Decorator):
    """In a Resumable, after the work: brings the robot back before interrupted work goes on."""

    node_facts = Facts(may_skip=True)
    after = Input(
        str,
        default="",
        read_once=True,
        description="the names of the branches that take the robot away, as in charge;give_way."
        " Without it, any interruption does",
    )
    due = State(False, until=Until.NEVER)
    """Whether it must run to its end before the work goes on."""
    starts_again = State(False, until=Until.NEVER)
    """Whether the robot has been taken away once more while it was on its way back."""

    def tick(self) -> Result:
        return self.child.execute() if self.due else SKIPPED

    def become_due(self) -> None:
        """Note that the robot may have left its place, if there is work to come back to."""
        if self.parent is not None and self.parent.children[0].node_status is RUNNING:
            self.due, self.starts_again = True, self.node_status is RUNNING

    def _join_tree(self, tree: Tree) -> None:
        if names := names_in(self.after):
            named = below(node for node in tree.nodes if node.name in names)
            actors = {node for node in named if class_of(node).node_acts()}
            tree.observe(_Departures(self, actors - set(below([self.parent]))))


class _Departures(Observer):
    """Follows the actions that take the robot away from a Resumable's work."""

    def __init__(self, way_back: WayBack, actions: set[Node]) -> None:
        self._way_back, self.nodes = way_back, actions

    def on_enter(self, node: Node) -> None:
        self._way_back.become_due()


class Resumable(Decorator):
    """Acts as its first child, but a halt only pauses that: it goes on later from where it was.

    Running leaves are halted. Positions, loop items, counters and timers are kept, until the child
    or the run ends. Any further child is a WayBack, and those that are due run first.
    """

    node_facts = Facts(always_ticks_first_child=True, only_combines_answers=True, pauses_child=True)
    node_kind = "Control"
    child_count = (1, None)  # type: ignore[assignment]
    interrupted = State(False, until=Until.NEVER)
    """Whether the work is paused. The clock of its nodes stands still meanwhile."""

    def tick(self) -> Result:
        gaps = self.context.gaps
        if gaps.exist and self.child.node_status is RUNNING and (why := gaps.why_blocked(self)):
            raise NoData(why)  # which pauses the work. A failure in it would lose its place
        for way_back in self._ways_back():
            if way_back.due and (result := self._go_back(way_back)) is not None:
                return result
        if self.interrupted:
            self._set_interrupted(False)
        return self.child.execute()

    def _ways_back(self) -> list[WayBack]:
        return [child for child in self.children[1:] if isinstance(child, WayBack)]

    def _go_back(self, way_back: WayBack) -> Result | None:
        """Tick a WayBack. Return None once the robot is back. After a failure it stays due."""
        self._set_interrupted(True)
        self._run_every(self._steps_to_pause(but=way_back))
        if way_back.starts_again:
            way_back.starts_again = False
            way_back.halt()
        _clock_of(way_back).resume()
        status = way_back.execute()
        if status is RUNNING or status is FAILURE:
            return way_back.node_failure or RUNNING
        way_back.due = False
        return None

    def _on_interrupted(self) -> None:
        for way_back in self._ways_back():
            if not way_back.after:
                way_back.become_due()

    @classmethod
    def _childs_context(cls, own: Context) -> Context:
        return own.with_clock(PausableClock(own.clock))

    def _steps_to_halt_children(self, why: Halt) -> list[Code]:
        if why is Halt.NODE and self.child.node_status is RUNNING:
            self._set_interrupted(True)
            self._on_interrupted()
            return self._steps_to_pause()
        self._set_interrupted(False)
        for way_back in self._ways_back():
            way_back.due = way_back.starts_again = False
        return super()._steps_to_halt_children(why)

    def _steps_to_pause(self, but: Node | None = None) -> list[Code]:
        others = (child for child in self.children if child is not but)
        return [step for child in others for step in steps_to_pause(child)]

    def _after_last_result(self) -> None:
        """Leave the work as it is: neither a forced result nor a failed WayBack ends it."""

    def _after_restore(self) -> None:
        super()._after_restore()
        if self.children:
            self._set_interrupted(self.interrupted)

    def _set_interrupted(self, interrupted: bool) -> None:
        self.interrupted = interrupted
        if interrupted:
            for child in self.children:
                _clock_of(child).pause()
        else:
            _clock_of(self.child).resume()


def _clock_of(child: Node) -> PausableClock:
    return cast(PausableClock, child.context.clock)
