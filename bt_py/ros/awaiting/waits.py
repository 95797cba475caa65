"""Waiting for time, a condition or a message, and for several things at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from bt_py.core.clock import Clock
from bt_py.core.data.feed import Feed, holds_on_fresh_data
from bt_py.core.errors import NoData
from bt_py.ros.awaiting.tasks import T, Task, Wait, WaitScope
from bt_py.ros.requests.verdict import CallFailed


class TimedOut(CallFailed):
    """What `within` was waiting for has taken too long, and has been cancelled.

    With `no_data`, it was waiting for a silent topic, and so this is not a real "no".
    """

    def __init__(self, reason: str, no_data: bool = False) -> None:
        super().__init__(reason)
        self.no_data = no_data


def _missing_for(test: Callable[[], object]) -> str:
    """Run a test on fresh data, and return why it lacks data, if it does."""
    reasons = []

    def noting() -> None:
        try:
            test()
        except NoData as error:
            reasons.append(str(error))

    holds_on_fresh_data(noting)
    return "".join(reasons)


class Sleep(Wait[None]):
    """Is over after so many seconds, but never in the tick in which it began."""

    def __init__(self, scope: WaitScope, clock: Clock, seconds: float) -> None:
        super().__init__(scope)
        self._clock, self._seconds = clock, seconds
        self._began: float | None = None

    def is_over(self) -> bool:
        if self._began is None:
            self._began = self._clock.now()
            return False
        return self._clock.passed(self._seconds, self._began)


class ConditionWait(Wait[None]):
    """Is over when a test holds on fresh data."""

    def __init__(self, scope: WaitScope, test: Callable[[], object]) -> None:
        super().__init__(scope)
        self._test = test

    def is_over(self) -> bool:
        return holds_on_fresh_data(self._test)

    def missing_data(self) -> str:
        return _missing_for(self._test)

    def open_tests(self) -> list[Wait[Any]]:
        return [self]


class NextMessage(Wait[Any]):
    """Is over when a feed has a value that was sent after the wait began."""

    def __init__(self, scope: WaitScope, clock: Clock, feed: Feed) -> None:
        super().__init__(scope)
        self._clock, self._feed = clock, feed
        self._value: Any = None

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        self._feed.age()  # takes what has come already
        self._began, self._version = self._clock.now(), self._feed.version

    def is_over(self) -> bool:
        is_new = self._feed.has_news(self._version, self._clock, self._began)
        return is_new and holds_on_fresh_data(self._take)

    def result(self) -> Any:
        return self._value

    def missing_data(self) -> str:
        return f"no new message on {self._feed.topic}"

    def _take(self) -> bool:
        self._value = self._feed.real()
        return True


class _Group(Wait[T]):
    """Waits that run side by side. Those that are left when it is over are cancelled."""

    def __init__(self, scope: WaitScope, members: Sequence[Wait[Any]]) -> None:
        super().__init__(scope)
        self._members = members

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        for member in self._members:
            member.begin(task)

    def missing_data(self) -> str:
        return next(filter(None, (member.missing_data() for member in self._open())), "")

    def open_tests(self) -> list[Wait[Any]]:
        return [test for member in self._open() for test in member.open_tests()]

    def _open(self) -> Sequence[Wait[Any]]:
        return self._members

    def _give_up_tests(self) -> None:
        self._scope.unanswered += [test for test in self.open_tests() if test.missing_data()]

    def stop(self) -> None:
        with ExitStack() as steps:
            for member in reversed(self._members):
                steps.callback(member.stop)

    def skip(self) -> None:
        super().skip()
        for member in self._members:
            member.skip()


class AllOf(_Group[list[Any]]):
    """Is over when all have succeeded, or one has failed."""

    def __init__(self, scope: WaitScope, members: Sequence[Wait[Any]]) -> None:
        super().__init__(scope, members)
        self._pending = dict.fromkeys(members)

    def is_over(self) -> bool:
        for member in tuple(self._pending):
            if member.is_over():
                member.stop()
                del self._pending[member]
                if member.has_failed():
                    return True
        return not self._pending

    def has_failed(self) -> bool:
        return any(member.has_failed() for member in self._ended())

    def result(self) -> list[Any]:
        return [member.result() for member in self._ended()]

    def _open(self) -> Sequence[Wait[Any]]:
        return tuple(self._pending)

    def _ended(self) -> list[Wait[Any]]:
        return [member for member in self._members if member not in self._pending]


class FirstOf(_Group[tuple[int, Any]]):
    """Is over when one has succeeded or failed."""

    _winner: Wait[Any]

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        self._scope.races.add(self)

    def is_over(self) -> bool:
        for member in self._members:
            if member.is_over():
                self._winner = member
                self._give_up_tests()
                return True
        return False

    def stop(self) -> None:
        self._scope.races.discard(self)
        super().stop()

    def has_failed(self) -> bool:
        return self._winner.has_failed()

    def result(self) -> tuple[int, Any]:
        return self._members.index(self._winner), self._winner.result()


class Within(_Group[T]):
    """Is over when its one member is, or fails after so many seconds."""

    def __init__(self, scope: WaitScope, clock: Clock, seconds: float, member: Wait[T]) -> None:
        super().__init__(scope, [member])
        self._clock, self._seconds, self._member = clock, seconds, member
        self._timed_out: TimedOut | None = None

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        self._began = self._clock.now()

    def is_over(self) -> bool:
        if self._member.is_over():
            return True
        if not self._clock.passed(self._seconds, self._began):
            return False
        reason, missing = f"timed out after {self._seconds:g} s", self.missing_data()
        self._timed_out = TimedOut(f"{reason}: {missing}" if missing else reason, bool(missing))
        self._give_up_tests()
        return True

    def has_failed(self) -> bool:
        return self._timed_out is not None or self._member.has_failed()

    def result(self) -> T:
        if self._timed_out is not None:
            raise self._timed_out
        return self._member.result()
