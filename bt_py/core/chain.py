"""The one loop behind Sequence, Fallback and their reactive forms: the engine's hot path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Final

from bt_py.core.errors import Failure
from bt_py.core.kinds import Control
from bt_py.core.node import Node, Ticker
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status

# The children left to tick, as nested tuples: (ticker, passes, child, rest). A result that is
# `passes` changes nothing and needs no record, so the loop goes straight on. Linking them lets
# the node resume anywhere at no cost.
Plan = Any
_NEVER: Final = object()


class Chain(Control):
    """Ticks children in order for as long as they return `proceed_on`, stepping over skipped ones.

    A `reactive` chain starts from the first child on every tick; otherwise it resumes at the
    running one.
    """

    __slots__ = ("_blind", "_plan", "_proceed", "_running", "_skipped", "_whole")
    proceed_on: ClassVar[Status]
    reactive: ClassVar[bool]

    _whole: Plan
    _plan: Plan
    _running: Node | None
    _skipped: int
    _blind: Failure | None

    def tick(self) -> Status:  # noqa: C901 - a call here would cost as much as a leaf
        link = untraced = self._plan
        while link is not None:
            ticker, passes, child, link = link
            try:
                result: object = ticker()
            except Exception as error:
                result = child._recover(error)
            if result is passes:
                continue
            if self.context.trace is not None:
                if untraced[2] is not child:
                    self.context.trace.append((untraced[2], child))
                untraced = link
            if result is RUNNING and child._last_status is RUNNING:
                if self._skipped or self._blind:
                    self._wait()
                return RUNNING
            status: Status = child._settle(result)
            if status is self._proceed:
                if status is FAILURE and child._last_failure[2]:
                    self._blind = self._blind or child._last_failure
            elif status is SKIPPED:
                self._skipped += 1
            elif status is RUNNING:
                self._run(child, link)
                return RUNNING
            else:
                if self._running or self._skipped or self._blind:
                    if status is FAILURE:
                        self.fail_with(child._last_failure)
                    self.rewind()
                return status
        if self.context.trace is not None and untraced is not None:
            self.context.trace.append((untraced[2], None))
        if self._running or self._skipped or self._blind:
            return self._finish()
        return self._proceed

    def rewind(self) -> None:
        running, self._running = self._running, None
        self._plan, self._skipped, self._blind = self._whole, 0, None
        if running is not None:
            running.halt()

    def _finish(self) -> Status:
        status = SKIPPED if self._skipped == len(self.children) else self._proceed
        if self._blind:  # "no data or no" is not a real no
            self.fail_with(self._blind)
        self.rewind()
        return status

    def _wait(self) -> None:
        if self.reactive:
            self._skipped, self._blind = 0, None

    def _run(self, child: Node, rest: Plan) -> None:
        previous, self._running = self._running, child
        self._plan = (child._ticker, _NEVER, child, rest)
        if self.reactive:
            self._plan = self._prepend(self.children[: self.children.index(child)], self._plan)
        self._wait()
        if previous is not None and previous is not child:
            previous.halt()

    def _prepend(self, children: Sequence[Node], plan: Plan) -> Plan:
        for child in reversed(children):
            passes = child._yes if self._proceed is SUCCESS else _NEVER
            plan = (child._ticker, passes, child, plan)
        return plan

    def _make_ticker(self) -> Ticker:
        return self.tick

    def _link(self) -> None:
        self._proceed = self.proceed_on
        self._whole = self._prepend(self.children, None)
        self._running = None
        self.rewind()
