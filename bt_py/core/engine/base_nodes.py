"""The kinds of node that users subclass."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar

from bt_py.core.data.feed import Feed
from bt_py.core.data.values import is_numpy_bool
from bt_py.core.engine.gap_rules import is_allowed
from bt_py.core.engine.node import Code, Node
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import TreeError
from bt_py.core.result import AllowedNoData, Failure, No, Result
from bt_py.core.status import FAILURE, IDLE, RUNNING, SUCCESS

ON_RESUME = ("restart", "fail")
"""What the attribute `on_resume`, which any StatefulAction takes, may say."""


class Condition(Node, engine=True):
    """Answers at once, yes or no. It cannot be RUNNING and is never halted."""

    __slots__ = ()
    node_kind = "Condition"
    _may_run = False

    def check(self) -> bool | No:
        """Return True for SUCCESS or False for FAILURE."""
        raise NotImplementedError

    def no(self, reason: str) -> No:
        """Make a "no" that has a reason: `return self.no("why")`."""
        return No(reason)

    def tick(self) -> Result:
        raise self.locate(TreeError("its parent has called its tick(); call execute()"))

    def _finish_loading(self) -> Code:
        if type(self).check is Condition.check:
            raise TreeError(f"{type(self).__name__} must define check()")
        if type(self).on_halted is not Node.on_halted:
            raise TreeError("a condition is never halted, so it cannot have on_halted()")
        return self.check

    def _tick_shortcut(self) -> Code | None:
        return None if self.declared_state else self._own_code

    def _to_result(self, answer: object) -> Result:
        if answer is True:
            return SUCCESS
        if answer is False:
            return Failure(self, self._default_reason())
        if isinstance(answer, No):
            return self.fail(answer.reason)
        if is_numpy_bool(answer):
            return self._to_result(bool(answer))
        raise self.locate(_not_an_answer(answer))

    def _default_reason(self) -> str:
        return f"{self.spec.id} is false"


def _not_an_answer(answer: object) -> TreeError:
    hint = "; a condition cannot be RUNNING, use an action" if answer is RUNNING else ""
    if answer is FAILURE or isinstance(answer, Failure):
        answer, hint = FAILURE, '; to give a reason, return self.no("why")'
    return TreeError(f"check() must return True or False, not {answer!r}{hint}")


class SyncAction(Node, engine=True):
    """Does its work in `tick` and finishes within it."""

    __slots__ = ()
    _may_run = False

    def _tick_shortcut(self) -> Code | None:
        return None if self.declared_state else self._own_code


class StatefulAction(Node, engine=True):
    """Work that lasts several ticks: `on_start`, then `on_running`, and `on_halted` if cut short.

    `on_halted` is also called when one of the other two raises. While its parent keeps it
    finished, it repeats its result for as long as the feeds that it has read still have data.
    """

    __slots__ = ()
    asynchronous = True
    on_resume: ClassVar[str] = "restart"
    """What follows a pause, unless the tree says otherwise: `restart` or `fail`."""
    _feeds_read = State(frozenset[str](), until=Until.IDLE)

    def on_start(self) -> Result:
        """Begin the work."""
        raise TreeError(f"{type(self).__name__} must define on_start()")

    def on_running(self) -> Result:
        """See how the work stands. Called on each later tick."""
        raise TreeError(f"{type(self).__name__} must define on_running()")

    def tick(self) -> Result:
        if not self._in_own_code:
            raise self._ticked_directly()
        if self._last_status is RUNNING:
            return self.on_running()
        try:
            answer = self.on_start()
            return RUNNING if answer is RUNNING else self._to_result(answer)
        except BaseException:
            self._last_status = RUNNING  # it may have set something going, so have it halted
            raise

    def _tick_shortcut(self) -> Code | None:
        is_usual = type(self).tick is StatefulAction.tick and self._own_code == self.tick
        return self.on_running if is_usual and self._last_status is RUNNING else None

    def _run_to_keep(self) -> Result:
        if self.node_facts.answers_anew:
            return self._run_own_code()
        if self._last_status is not RUNNING and self._last_status is not IDLE:
            return self._repeat_result()
        before = {feed: feed.times_read for feed in self._feeds()}
        result = self._run_own_code()
        self._feeds_read |= {feed.key for feed, times in before.items() if feed.times_read != times}
        return result

    def _repeat_result(self) -> Result:
        for feed in self._feeds():
            if feed.key in self._feeds_read:
                feed.real()
        return self._last_failure or self._last_status

    def _feeds(self) -> list[Feed]:
        return [feed for feed in self.blackboard.feeds.values() if isinstance(feed, Feed)]

    def _refuse_to_resume(self) -> Failure | None:
        if (self.spec.on_resume or self.on_resume) == "fail":
            return self.fail("a pause interrupted it, and on_resume is 'fail'")
        return None

    def _after_last_result(self) -> None:
        self._release_work()


class Control(Node, engine=True):
    """Decides which of `self.children` run, by calling their `execute` and `halt`.

    Children that still run when `tick` returns anything but RUNNING are halted for it. If it fails
    while a node below has last failed for lack of data, its own failure is for lack of data too.
    """

    __slots__ = ()
    node_kind = "Control"
    child_count: ClassVar[tuple[int, int | None]] = (1, None)

    def _finish_loading(self) -> Code:
        try:
            self.check_child_count(len(self.children))
        except ValueError:  # BehaviorTree.CPP loads such a tree, and raises on reaching the node
            return lambda: self.check_child_count(len(self.children))
        return self.tick

    def _to_result(self, answer: object) -> Result:
        if answer is SUCCESS:
            return SUCCESS
        if answer is FAILURE:  # for the same cause as the last child that has failed
            causes = (child.node_failure for child in reversed(self.children))
            answer = self._unanswered() or next(filter(None, causes), FAILURE)
        elif isinstance(answer, Failure) and not answer.no_data and (gap := self._unanswered()):
            own = answer.node is self
            kind = AllowedNoData if is_allowed(gap) else Failure
            answer = kind(self, f"{answer.reason}: {gap.reason}", True) if own else gap
        return super()._to_result(answer)

    def _after_last_result(self) -> None:
        for child in self.children:
            child.halt()


class Decorator(Control, engine=True):
    """A control with exactly one child, `self.child`."""

    __slots__ = ()
    node_kind = "Decorator"
    child_count = (1, 1)

    @cached_property
    def child(self) -> Node:
        """The only child."""
        return self.children[0]
