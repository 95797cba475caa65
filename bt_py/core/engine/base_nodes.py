"""The kinds of node that users subclass."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar, Literal

from bt_py.core.data.values import is_numpy_bool
from bt_py.core.engine.node import Node, Ticker
from bt_py.core.errors import Failure, TreeError
from bt_py.core.status import FAILURE, IDLE, RUNNING, Status

ON_RESUME = ("restart", "fail")
"""What the attribute `on_resume`, which any StatefulAction takes, may say."""


class Condition(Node):
    """Answers at once, yes or no. It cannot be RUNNING and is never halted."""

    __slots__ = ()
    node_kind = "Condition"
    _yes = True
    _no = False

    def check(self) -> bool:
        """Return True for SUCCESS or False for FAILURE."""
        raise NotImplementedError

    def no(self, reason: str) -> Literal[False]:
        """Answer no, with a reason: `return self.no("why")`."""
        self._next_failure = Failure(self, reason)
        return False

    def _make_ticker(self) -> Ticker:
        if type(self).check is Condition.check:
            raise TreeError(f"{type(self).__name__} must define check()")
        if type(self).on_halted is not Node.on_halted:
            raise TreeError("a condition is never halted, so it cannot have on_halted()")
        return self.check

    def _normalise(self, result: object) -> object:
        if isinstance(result, bool) or is_numpy_bool(result):
            return bool(result)
        hint = "; a condition cannot be RUNNING, use an action" if result is RUNNING else ""
        hint = '; to give a reason, return self.no("why")' if result is FAILURE else hint
        raise self.locate(TreeError(f"check() must return True or False, not {result!r}{hint}"))

    def _default_reason(self) -> str:
        return f"{self.spec.id} is false"


class SyncAction(Node):
    """Does its work in `tick` and finishes within it."""

    __slots__ = ()
    _may_run = False


class StatefulAction(Node):
    """Work that lasts several ticks: `on_start`, then `on_running`, and `on_halted` if cut short.

    `on_halted` is also called when one of the other two raises.
    """

    __slots__ = ("_interrupted",)
    _interrupted: bool
    asynchronous = True
    on_resume: ClassVar[str] = "restart"
    """What follows a pause, unless the tree says otherwise: `restart` or `fail`."""

    def on_start(self) -> Status:
        """Begin the work."""
        raise TreeError(f"{type(self).__name__} must define on_start()")

    def on_running(self) -> Status:
        """See how the work stands. Called on each later tick."""
        raise TreeError(f"{type(self).__name__} must define on_running()")

    def tick(self) -> Status:
        status = self._last_status
        if status is RUNNING:
            return self.on_running()
        if status is not IDLE:
            return self.fail_with(self._last_failure) if status is FAILURE else status
        if self._interrupted:
            self._interrupted = False
            return self.fail("a pause interrupted it, and on_resume is 'fail'")
        try:
            result = self.on_start()
            return result if result is RUNNING else self._normalise(result)  # type: ignore[return-value]
        except BaseException:
            self._last_status = RUNNING  # it may have set something going, so have it halted
            raise

    def halt(self) -> None:
        self._interrupted = False
        super().halt()

    def _make_ticker(self) -> Ticker:
        self._interrupted = False
        return self.tick

    def _pause(self) -> None:
        self.halt()
        self._interrupted = self.spec.attributes.get("on_resume", self.on_resume) == "fail"


class Control(Node):
    """Decides which of `self.children` run, by calling their `execute` and `halt`.

    Children that still run when `tick` returns anything but RUNNING are halted for it. If it
    returns FAILURE while a child's last result was a failure for lack of data, so is its own.
    """

    __slots__ = ()
    node_kind = "Control"
    child_count: ClassVar[tuple[int, int | None]] = (1, None)

    def _make_ticker(self) -> Ticker:
        try:
            self.check_child_count(len(self.children))
        except ValueError:
            return self._miscounted
        return self._tick_and_tidy

    def _link(self) -> None:
        if not type(self).__module__.startswith("bt_py."):
            for child in self.children:  # ticked behind the engine's back, it would never be halted
                child.tick = child.execute  # type: ignore[method-assign]

    def _miscounted(self) -> None:
        self.check_child_count(len(self.children))

    def _tick_and_tidy(self) -> Status:
        status = type(self).tick(self)
        if status is FAILURE:
            self._find_cause()
        if status is not RUNNING:
            for child in self.children:
                child.halt()
        return status

    def _find_cause(self) -> None:
        given = self._next_failure
        failures = [child._last_failure for child in self.children if child._last_failure]
        blind = next((each for each in failures if each.no_data), None)
        if given is None:
            self._next_failure = blind or (failures[-1] if failures else self._explain())
        elif blind is not None and not given.no_data:
            own = given.node is self
            self._next_failure = (
                Failure(self, f"{given.reason}: {blind.reason}", True) if own else blind
            )


class Decorator(Control):
    """A control with exactly one child, `self.child`."""

    __slots__ = ()
    node_kind = "Decorator"
    child_count = (1, 1)

    @cached_property
    def child(self) -> Node:
        """The only child."""
        return self.children[0]
