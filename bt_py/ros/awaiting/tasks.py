"""Steps a coroutine. Each `await` hands over a Wait, which is asked on every tick if it is over."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Generator
from contextlib import ExitStack, suppress
from traceback import walk_tb
from typing import Any, Generic, TypeVar

from bt_py.core.data.feed import CleanUp, cleaning_up
from bt_py.core.errors import NoData, TreeError
from bt_py.ros.awaiting.finally_blocks import closing_after_finally, is_in_finally
from bt_py.ros.requests.verdict import CallFailed

T = TypeVar("T")

MOST_STEPS = 100
"""How many awaits may end within one tick, or one halt, so that no loop can hold either up."""
WHAT_TO_AWAIT = (
    "an AsyncAction has no asyncio loop; await self.call_action, call_service, sleep, wait_until,"
    " wait_for_message, within, all_of or first_of, or use a ThreadedAction for code that blocks"
)


class WaitScope:
    """What the waits of one run of a node share."""

    def __init__(self) -> None:
        self.unawaited: dict[Wait[Any], str] = {}
        """The waits that have been made and not begun, each with the method that made it."""
        self.clean_up = CleanUp(only_after_no_data=True)
        self.is_stepping = False
        self.is_halting = False
        self.steps_left = MOST_STEPS
        self.calls: set[Wait[Any]] = set()
        """The goals and calls that are under way, apart from those in a `finally`."""
        self.races: set[Wait[Any]] = set()
        """The waits under way that a test among their members could end."""
        self.unanswered: list[Wait[Any]] = []
        """The tests that were given up while they lacked data."""

    def why_blind(self) -> str:
        """Say which topic's silence the node has gone on past, if there is one."""
        self.unanswered = [test for test in self.unanswered if test.missing_data()]
        racing = (test for race in self.races for test in race.open_tests())
        return next(filter(None, (it.missing_data() for it in (*self.unanswered, *racing))), "")


class Wait(Generic[T]):
    """Something that an AsyncAction can await. Nothing happens until it does."""

    def __init__(self, scope: WaitScope) -> None:
        self._scope = scope

    def __await__(self) -> Generator[Wait[T], None, T]:
        scope = self._scope
        # After a read has fallen back on an old value, the node is as good as halted.
        is_halted = scope.is_halting or scope.clean_up.excused is not None
        if is_halted and scope.steps_left > 0:
            scope.steps_left -= 1
            self.skip()
        elif is_halted or scope.is_stepping:  # if neither, the garbage collector is closing it
            yield self
            if not scope.is_halting:
                return self.result()
        return None  # type: ignore[return-value]

    def begin(self, task: Task[Any]) -> None:
        """Start to wait, on behalf of a task."""
        self._scope.unawaited.pop(self, None)

    def is_over(self) -> bool:
        """Do one tick's share of the waiting."""
        raise NotImplementedError

    def missing_data(self) -> str:
        """Say which topic's silence keeps it from being over, if one does."""
        return ""

    def open_tests(self) -> list[Wait[Any]]:
        """Return the `wait_until`s that it is waiting for."""
        return []

    def has_failed(self) -> bool:
        """Tell whether `result` would raise."""
        return False

    def result(self) -> T:
        """Return or raise what the `await` gives, once it is over."""
        return None  # type: ignore[return-value]

    def stop(self) -> None:
        """Cancel whatever is still under way. It may be called twice."""

    def skip(self) -> None:
        """Do what can be done without waiting, since the node is being halted."""
        self._scope.unawaited.pop(self, None)


class _Nothing(Wait[None]):
    def is_over(self) -> bool:
        return True


class Task(Wait[T]):
    """A coroutine under way."""

    def __init__(self, scope: WaitScope, coroutine: Coroutine[Any, Any, T]) -> None:
        super().__init__(scope)
        self.waiting: Wait[Any] = _Nothing(scope)
        self.background: dict[Wait[Any], None] = {}
        """Goals that go on while it awaits something else. They end with it."""
        self._coroutine = coroutine
        self._parent: Task[Any] | None = None
        self._has_ended = False
        self._value: Any = None
        self._error: BaseException | None = None

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        self._parent = task

    def is_cleaning_up(self) -> bool:
        """Tell whether it waits in a `finally`, or is awaited in one."""
        parent = self._parent
        return is_in_finally(self._coroutine) or (parent is not None and parent.is_cleaning_up())

    def is_over(self) -> bool:
        return self.waiting.is_over() and self.go_on()

    def go_on(self) -> bool:
        """Run until it must wait, now that `waiting` is over. Tell whether it has ended."""
        scope = self._scope
        while not self._has_ended:
            self.waiting.stop()
            self.waiting = _Nothing(scope)
            if scope.steps_left <= 0:
                return False
            scope.steps_left -= 1
            self._step()
            if not self.waiting.is_over():
                return False
        self.stop()
        return True

    def missing_data(self) -> str:
        return self.waiting.missing_data()

    def open_tests(self) -> list[Wait[Any]]:
        return self.waiting.open_tests()

    def has_failed(self) -> bool:
        return self._error is not None

    def result(self) -> T:
        if self._error is not None:
            raise self._error
        return self._value  # type: ignore[no-any-return]

    def stop(self) -> None:
        waiting, self.waiting = self.waiting, _Nothing(self._scope)
        is_ending = not self._has_ended and is_in_finally(self._coroutine)
        with ExitStack() as steps:  # the last runs first, and each runs whatever the others raise
            steps.callback(self._halting, self._close)
            if is_ending:
                steps.callback(self._halting, self._finish_finally)
            for each in (*self.background, waiting):
                steps.callback(each.stop)
            if is_ending:
                steps.callback(self._halting, waiting.skip)

    def skip(self) -> None:
        if not self._has_ended:
            self.waiting.skip()
            self.waiting.stop()
            self._step()
            self.stop()
            self.result()

    def _step(self) -> None:
        scope = self._scope
        was_stepping, scope.is_stepping = scope.is_stepping, True
        try:
            # When a read raises NoData, a `finally` runs at once, and may read too.
            with ExitStack() as reading:
                if not scope.is_halting:
                    reading.enter_context(cleaning_up(scope.clean_up))
                awaited = self._coroutine.send(None)
        except StopIteration as end:
            self._has_ended, self._value = True, end.value
        except (Exception, NoData) as error:
            self._has_ended, self._error = True, _explained(error)
        else:
            if not isinstance(awaited, Wait):
                raise TreeError(f"it awaits a future or a task, but {WHAT_TO_AWAIT}")
            if scope.clean_up.excused is not None:
                raise scope.clean_up.excused
            self.waiting = awaited
            if not scope.is_halting:
                awaited.begin(self)
        finally:
            scope.is_stepping = was_stepping

    def _halting(self, step: Callable[[], None]) -> None:
        """Run some of its code, in which no await waits."""
        if self._has_ended:
            return
        scope = self._scope
        before = scope.is_halting, scope.steps_left
        if not scope.is_halting:
            scope.is_halting, scope.steps_left = True, MOST_STEPS
        try:
            with cleaning_up(CleanUp()):
                step()
        finally:
            if not before[0]:
                scope.is_halting, scope.steps_left = before

    def _finish_finally(self) -> None:
        with suppress(GeneratorExit), closing_after_finally(self._coroutine):
            self._step()
        if not isinstance(self._error, CallFailed):  # that has only led to the `finally`
            self.result()

    def _close(self) -> None:
        self._has_ended = True
        try:
            self._coroutine.close()
        except RuntimeError as error:
            if "ignored GeneratorExit" not in str(error):
                raise _explained(error)  # noqa: B904 - it has its cause
            raise TreeError("it goes on awaiting after a halt, when no await can wait") from None


def _explained(error: BaseException) -> BaseException:
    """Say what to do instead, if asyncio has failed for lack of a loop."""
    if not isinstance(error, RuntimeError | AttributeError):
        return error
    *_, (innermost, _) = walk_tb(error.__traceback__)
    is_in_asyncio = innermost.f_globals.get("__package__") == "asyncio"
    if not (is_in_asyncio or "event loop" in str(error)):
        return error
    explained = TreeError(WHAT_TO_AWAIT)
    explained.__cause__ = error
    return explained
