"""The node whose `run` is a coroutine."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from bt_py.core.data.feed import Feed
from bt_py.core.data.values import at_least
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.no_data import why_not_blind
from bt_py.core.engine.node import Code
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import NoData, TreeError, did_you_mean
from bt_py.core.result import Failure, Result, lacks_data
from bt_py.core.status import RUNNING, SUCCESS
from bt_py.ros.awaiting import waits
from bt_py.ros.awaiting.calls import ActionCall, ServiceCall
from bt_py.ros.awaiting.events import NextEvent, Taken
from bt_py.ros.awaiting.finally_blocks import read_source
from bt_py.ros.awaiting.tasks import MOST_STEPS, WHAT_TO_AWAIT, T, Task, Wait, WaitScope
from bt_py.ros.endpoints.topics import Subscription
from bt_py.ros.nodes.request import Caller
from bt_py.ros.requests.verdict import CallFailed
from bt_py.ros.resources import resources_of
from bt_py.transport.messages import whole_or_fields

W = TypeVar("W", bound=Wait[Any])
_DURATION = at_least(0, float)


class AsyncAction(Caller, engine=True):
    """Write `async def run`. The node is RUNNING while that awaits one of the methods below.

    Returning nothing is SUCCESS, and a CallFailed that it does not catch is FAILURE. A halt
    cancels what it awaits, and runs its `finally`. There no await waits: each gives None at once,
    and a service call goes out later by itself.
    """

    node_facts = Facts(may_finish=True)
    _task: Task[Result | None] | None = None
    _scope: WaitScope
    _events_in_hand: tuple[Taken, ...] = State((), until=Until.NEVER)
    _first_events: tuple[tuple[str, int], ...] = State((), until=Until.NEVER)
    _events_to_repeat: list[Taken]

    async def run(self) -> Result | None:
        """Do the work."""
        raise NotImplementedError

    def call_action(
        self, action_type: Any, name: str, goal: Any = None, /, **fields: Any
    ) -> ActionCall:
        """Send a goal, as RosAction does. Await its result, or read its feedback by `async for`."""
        message = whole_or_fields(goal, fields)
        client = resources_of(self.context).awaited_action(action_type, name)
        return self._made("call_action", ActionCall(self._scope, self, client, message))

    def call_service(
        self, service_type: Any, name: str, request: Any = None, /, **fields: Any
    ) -> ServiceCall:
        """Call a service, as RosService does."""
        message = whole_or_fields(request, fields)
        client = resources_of(self.context).awaited_service(service_type, name)
        return self._made("call_service", ServiceCall(self._scope, self, client, message))

    def sleep(self, seconds: float) -> Awaitable[None]:
        """Wait on the tree's clock. `sleep(0)` waits for the next tick."""
        seconds = _DURATION.convert(seconds, {})
        return self._made("sleep", waits.Sleep(self._scope, self.context.clock, seconds))

    def wait_until(self, test: Callable[[], object]) -> Awaitable[None]:
        """Wait until `test()` is true. It counts as false while a feed that it reads is silent."""
        if not callable(test):
            raise TreeError("wait_until needs a function, as in wait_until(lambda: self.level > 1)")
        return self._made("wait_until", waits.ConditionWait(self._scope, test))

    def wait_for_message(self, name: str, *, only_new: bool = False) -> Awaitable[Any]:
        """Wait for a new value of a Subscription, of a port that a topic feeds, or of a fed key.

        Of events it takes the next that waits, or with `only_new` the next that comes.
        """
        feed = self._feed_called(name)
        if not feed.events:
            return self._made(
                "wait_for_message", waits.NextMessage(self._scope, self.context.clock, feed)
            )
        wait = NextEvent(self._scope, self, name, sys._getframe(1).f_lineno, feed, only_new)
        history = self._requests.histories[self]
        # Calls marked `once` are known by their order, so their events must all come again.
        if not any(place.once for place in (*history.replies, *history.requests)):
            wait.finish_with_last()
        return self._made("wait_for_message", wait)

    def within(self, seconds: float, awaited: Awaitable[T]) -> Awaitable[T]:
        """Await something, but cancel it and raise TimedOut after so many seconds."""
        wait, seconds = self._as_wait(awaited), _DURATION.convert(seconds, {})
        return self._made("within", waits.Within(self._scope, self.context.clock, seconds, wait))

    def all_of(self, *awaited: Awaitable[Any]) -> Awaitable[list[Any]]:
        """Await several at once, and give their results. If one fails, the rest are cancelled."""
        return self._made("all_of", waits.AllOf(self._scope, [*map(self._as_wait, awaited)]))

    def first_of(self, *awaited: Awaitable[Any]) -> Awaitable[tuple[int, Any]]:
        """Give the index and the result of the first to end. The rest are cancelled."""
        if not awaited:
            raise TreeError("first_of needs something to wait for")
        return self._made("first_of", waits.FirstOf(self._scope, [*map(self._as_wait, awaited)]))

    def on_start(self) -> Result:
        self._scope = WaitScope()
        self._requests.histories[self].start_again()
        self._events_to_repeat = list(self._events_in_hand)
        self._task = Task(self._scope, self.run())
        return self.on_running()

    def on_running(self) -> Result:
        task: Any = self._task
        self._scope.steps_left = MOST_STEPS
        if task.waiting.is_over() and task.go_on():
            return self._verdict(task)
        if self._scope.calls:
            self._refuse_if_blind()  # which halts it before this tick's requests go out
        return RUNNING

    def _refuse_if_blind(self) -> None:
        if (silence := self._scope.why_blind()) and (why := why_not_blind(self, silence)):
            raise NoData(why)

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        if not self.awaits_resume:
            self._events_in_hand = self._first_events = ()

    def _finish_loading(self) -> Code:
        run = inspect.unwrap(type(self).run)
        if run is AsyncAction.run or not inspect.iscoroutinefunction(run):
            raise TreeError(f"{type(self).__name__} must define `async def run`, with no yield")
        for base in type(self).__mro__:
            for method in filter(inspect.isfunction, vars(base).values()):
                if inspect.iscoroutinefunction(method) and base is not AsyncAction:
                    read_source(method.__code__.co_filename)
        return super()._finish_loading()

    def _release_work(self) -> None:
        task, self._task = self._task, None
        if task is not None:
            task.stop()

    def _unanswered(self) -> Failure | None:
        missing = "" if self._task is None else self._task.missing_data()
        return Failure(self, missing, no_data=True) if missing else None

    def _verdict(self, task: Task[Result | None]) -> Result:
        try:
            result = task.result()
        except waits.TimedOut as failure:
            result = Failure(self, failure.reason, failure.no_data)
        except CallFailed as failure:
            result = self.fail(failure.reason)
        if self._scope.clean_up.excused is not None:  # it has caught NoData, and used an old value
            raise self._scope.clean_up.excused
        if not lacks_data(result):
            self._refuse_if_blind()
        if result is RUNNING:
            raise TreeError(
                "run() returned RUNNING; to wait for the next tick, await self.sleep(0)"
            )
        if result is None or result is SUCCESS:
            for method in self._scope.unawaited.values():
                raise TreeError(f"self.{method}(...) has done nothing, since it lacks an `await`")
            return SUCCESS
        return result

    def _made(self, method: str, wait: W) -> W:
        self._scope.unawaited[wait] = method
        return wait

    def _as_wait(self, awaited: Awaitable[T]) -> Wait[T]:
        if isinstance(awaited, Wait):
            self._scope.unawaited.pop(awaited, None)
            return awaited
        if isinstance(awaited, Coroutine):
            return Task(self._scope, awaited)
        raise TreeError(f"it cannot wait for a {type(awaited).__name__}: {WHAT_TO_AWAIT}")

    def _feed_called(self, name: str) -> Feed:
        own = {each.attribute: each for each in self.declared_resources}
        subscriptions = {key: each for key, each in own.items() if isinstance(each, Subscription)}
        entries = {**self.blackboard.feeds, **self.bindings}
        feeds = {key: entry for key, entry in entries.items() if isinstance(entry, Feed)}
        feeds |= {key: each.of(self) for key, each in subscriptions.items()}
        if name not in feeds:
            raise TreeError(f"no topic feeds '{name}'{did_you_mean(str(name), feeds)}")
        return feeds[name]
