"""The one loop behind Sequence, Fallback and their reactive forms: the engine's hot path."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from types import FunctionType
from typing import Any, ClassVar, Final

from bt_py.core.engine.base_nodes import Control
from bt_py.core.engine.node import Node, Ticker
from bt_py.core.errors import Failure, NoData
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status

# The children left to tick, as nested tuples: (ticker, passes, child, details, rest). An idle child
# that answers with a plain yes or no has nothing to settle, so the loop deals with it without a
# call; `passes` is the answer that needs nothing at all. Linking the tuples lets a chain resume
# anywhere at no cost.
Plan = Any
_NEVER: Final = object()


class Chain(Control):
    """Ticks children in order for as long as they return `proceed_on`, stepping over skipped ones.

    A `reactive` chain starts from the first child on every tick; otherwise it resumes at the
    running one.
    """

    __slots__ = (
        "_blind",
        "_busy",
        "_is_sequence",
        "_plan",
        "_resumed",
        "_running",
        "_skipped",
        "_whole",
    )
    proceed_on: ClassVar[Status]
    reactive: ClassVar[bool]

    _whole: Plan
    _plan: Plan
    _busy: bool
    """Whether there may be anything to rewind."""
    _running: Node | None
    _resumed: Node | None
    """The running child, if its going on is no news: it is ticked first, and no pause stops it."""
    _skipped: int
    _blind: Failure | None
    """A failure for lack of data that a fallback has gone past."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if Chain in cls.__bases__:
            # CPython tunes each copy of a function's code to one class, which is a quarter faster.
            cls.tick = FunctionType(Chain.tick.__code__.replace(), globals())  # type: ignore[method-assign]

    def tick(self) -> Status:  # noqa: C901 - a call here would cost as much as a leaf
        link = untraced = self._plan
        while link is not None:
            ticker, passes, child, details, link = link
            try:
                result: object = ticker()
            except (Exception, NoData) as error:
                if self.context.trace is not None and untraced[2] is not child:
                    self.context.trace.append((untraced[2], child, None))  # in case it is an error
                    untraced = (ticker, passes, child)
                result = child._recover(error)
            if result is passes:
                continue
            if result is RUNNING and child is self._resumed:
                return RUNNING
            yes, no, is_leaf = details
            if result is yes:
                status: Status = SUCCESS
            elif result is no and child._next_failure is None:
                if is_leaf:
                    self.context.failure = child._plain_failure or child._explain()
                if not self._is_sequence:
                    continue
                status = FAILURE
            else:
                if self.context.trace is not None:
                    if untraced[2] is not child:
                        self.context.trace.append((untraced[2], child, None))
                    untraced = link
                if result is RUNNING and child._last_status is RUNNING and not self._busy:
                    return RUNNING  # type: ignore[no-any-return]
                ending = self._heed(child, result, link)
                if ending is None:
                    continue
                return ending
            if self.context.trace is not None:
                self.context.trace.append((untraced[2], child, status))
            return self._end(status) if self._busy or self._running else status
        if self.context.trace is not None and untraced is not None:
            self.context.trace.append((untraced[2], None, None))
        if self._busy or self._running:
            return self._run_out()
        return SUCCESS if self._is_sequence else FAILURE

    def _heed(self, child: Node, result: object, rest: Plan) -> Status | None:
        """Settle a child's result, and return the chain's own, or None to go on."""
        still_running = result is RUNNING and child._last_status is RUNNING
        status = RUNNING if still_running else child._settle(result)
        if status is RUNNING:
            if self.reactive:
                self._busy, self._skipped, self._blind = False, 0, None
            if not still_running:
                self._wait_for(child, rest)
            return RUNNING
        if status is SKIPPED:
            self._busy = True
            self._skipped += 1
        elif status is not self.proceed_on:
            return self._end(status)
        elif status is FAILURE and not self._blind and child.lacked_data:
            self._busy, self._blind = True, child.failure
        return None

    def _wait_for(self, child: Node, rest: Plan) -> None:
        previous, self._running = self._running, child
        self._plan = (child._ticker, _NEVER, child, (_NEVER, _NEVER, False), rest)
        if self.reactive:
            self._plan = self._prepend(self.children[: self.children.index(child)], self._plan)
        elif child.children:
            self._resumed = child
        if previous is not None and previous is not child:
            previous.halt()

    def _run_out(self) -> Status:
        if self._blind:  # "no data, or no" is not a real no
            self.context.failure = self._blind
        return self._end(SKIPPED if self._skipped == len(self.children) else self.proceed_on)

    def _end(self, status: Status) -> Status:
        if status is FAILURE:
            self.fail_with(self.context.failure)
        self.rewind()
        return status

    def rewind(self) -> None:
        running, self._running, self._resumed = self._running, None, None
        self._plan, self._busy, self._skipped, self._blind = self._whole, False, 0, None
        if running is not None:
            running.halt()

    def _make_ticker(self) -> Ticker:
        return self.tick

    def _link(self) -> None:
        self._is_sequence = self.proceed_on is SUCCESS
        self._whole = self._prepend(self.children, None)
        self._running = None
        self.rewind()

    def _prepend(self, children: Sequence[Node], plan: Plan) -> Plan:
        for child in reversed(children):
            passes = child._yes if self._is_sequence else _NEVER
            cls: Any = type(child)
            plan = (child._ticker, passes, child, _details(cls, not child.children), plan)
        return plan


@lru_cache(maxsize=1024)
def _details(cls: type[Node], is_leaf: bool) -> tuple[object, object, bool]:
    # Of the parents, only a chain is known to have noted the cause of a failure that it returns.
    return cls._yes, cls._no if is_leaf or issubclass(cls, Chain) else _NEVER, is_leaf
