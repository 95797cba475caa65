"""Waits for a node's messages and requests, with one wait set that lasts.

rclpy's executor rebuilds its wait set in Python around every callback, which costs far more than
ticking a tree. This one serves the frequent things itself (replies, topics) and calls on
rclpy's executor only when something else on the node is ready, such as a service request.
"""

from __future__ import annotations

import ctypes
import inspect
import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.waitable import NumberOfEntities

from bt_py.transport.rclpy_backend.releases import RCL, takes_only_the_message

Callback = Callable[[], object]
_TASK_POLL = 0.02
"""Seconds between looks at a waiting coroutine, where rclpy does not say when it can go on."""
_NUDGE = 0.005
"""Seconds after which a plugin's `spin_once` returns, if it has nothing to do."""
_SWITCH = 0.02  # a wait that took longer than this did not find a message already there
_READY, _TIMED_OUT = 0, 2
_rcl_wait = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int64)(("rcl_wait", RCL))
"""rclpy's own call does not say whether it has timed out, which saves a look at every entity."""


class _OwnGroup(ReentrantCallbackGroup):
    """The program's own services, which a plugin that spins the node must not run inside a tick."""

    open_to: int | None = None
    """The Waiter's thread, while that is looking for work."""

    def can_execute(self, entity: Any) -> bool:
        return self.open_to == threading.get_ident()


class Waiter(SingleThreadedExecutor):
    """Spins one node. `subscriptions`, `clients` and `services` map more entities to handlers."""

    def __init__(self, node: Any) -> None:
        super().__init__(context=node.context)
        self.subscriptions: dict[Any, Callback] = {}
        self.clients: dict[Any, Callback] = {}
        self.services: dict[Any, Callback] = {}
        self.deferred: dict[Callback, float] = {}
        """Calls to make before a wait, each with the `time.monotonic` from which it is due."""
        self.quiet_until = self._woke_at = 0.0
        """A steady time up to which the messages now being served had not arrived."""
        self.node = node
        self._alarm = GuardCondition(None, None, context=node.context)
        self._entities: tuple[list[Any], ...] = ()
        self._wait_set: Any = None
        self._room_for_clients = 0
        """Our clients come and go with each request, so the wait set keeps room for them."""
        self._additions: list[tuple[Callable[[Any], object], Any]] = []
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._nudge = node.create_timer(_NUDGE, lambda: None, clock=steady)
        """Runs only while the node is lent."""
        self._nudge.cancel()
        self._is_lent = False
        self.own_group = _OwnGroup()
        for service in node.services:
            service.callback_group = self.own_group
        self.add_node(node)

    def remove_node(self, node: Any) -> None:
        """Lend the node until the next `wait`. rclpy calls this when a plugin spins the node."""
        super().remove_node(node)
        self._is_lent = True
        self._nudge.reset()

    def interrupt(self) -> None:
        """End the wait, from any thread."""
        self._alarm.trigger()

    def wait(self, timeout: float) -> None:
        """Wait for something to arrive, and serve all that has."""
        if self._is_lent:
            self._is_lent = False
            self.add_node(self.node)
            self._nudge.cancel()
        for task in self._polled_tasks():  # the Future that it awaits may have been set
            _run(task)
            timeout = min(timeout, 0.0 if task.done() else _TASK_POLL)
        for callback, due in list(self.deferred.items()):
            if due <= time.monotonic() and self.deferred.pop(callback, None) is not None:
                callback()
                timeout = 0.0  # it may have given the caller something to do
        for due in self.deferred.values():
            timeout = min(timeout, max(due - time.monotonic(), 0.0))
        self._serve(0.0 if self._has_ready_tasks() else timeout)

    def _has_ready_tasks(self) -> bool:
        """Tell whether rclpy has queued a task. Its own wait may have used up the wake-up."""
        return bool(getattr(self, "_ready_tasks", ()))

    def _polled_tasks(self) -> list[Any]:
        """Return the unfinished tasks of an rclpy before 7.1.9, which resumes none by itself."""
        return [task for task, _, _ in getattr(self, "_tasks", ()) if not task.done()]

    def _run_ordinary_callbacks(self) -> None:
        """Run all that rclpy's executor has ready. `spin_once` would run only the first."""
        while True:
            self.own_group.open_to = threading.get_ident()
            try:
                task, _, _ = self.wait_for_ready_callbacks(0)
            except TimeoutException:
                return
            finally:
                self.own_group.open_to = None
            _run(task)

    def _serve(self, timeout: float) -> None:
        is_anything_ready = self._wait(timeout)
        if (is_anything_ready and self._serve_our_own()) or self._has_ready_tasks():
            self._run_ordinary_callbacks()

    def _serve_our_own(self) -> bool:
        """Serve the ready topics and replies, and tell whether anything else is ready."""
        wait_set = self._wait_set
        subscriptions, clients, services, _, guards, waitables = self._entities
        ready = wait_set.get_ready_entities
        ordinary = bool(ready("timer"))
        for waitable in waitables:
            ordinary |= bool(waitable.is_ready(wait_set))
        triggered = ready("guard_condition")
        for guard in guards if triggered else ():
            if guard is not self._alarm and guard.handle.pointer in triggered:
                guard.trigger()  # waiting used it up, and rclpy's executor has yet to see it
                ordinary = True
        for kind, entities, handlers in (
            ("subscription", subscriptions, self.subscriptions),
            ("client", [*clients, *self.clients], self.clients),
            ("service", services, self.services),
        ):
            pointers = ready(kind)
            chosen = (
                [each for each in entities if each.handle.pointer in pointers] if pointers else ()
            )
            for entity in chosen:
                if entity in handlers:
                    handlers[entity]()
                elif kind == "subscription" and _is_plain(entity, self.node):
                    deliver(entity)
                else:
                    ordinary = True
        return ordinary

    def _wait(self, timeout: float) -> bool:
        """Wait, and tell whether anything has become ready."""
        node = self.node
        entities = (
            [*node._subscriptions, *self.subscriptions],
            list(node._clients),
            [*node._services, *self.services],
            list(node._timers),
            [*node._guards, self._guard, self._alarm],
            list(node.waitables),
        )
        if entities != self._entities or len(self.clients) > self._room_for_clients:
            self._resize(entities)
        wait_set = self._wait_set
        wait_set.clear_entities()
        for add, handle in self._additions:
            add(handle)
        for client in self.clients:
            wait_set.add_client(client.handle)
        began = time.monotonic()
        code = _rcl_wait(wait_set.pointer, int(timeout * 1e9))
        if code not in (_READY, _TIMED_OUT):
            raise RuntimeError(f"rcl could not wait: error {code}")
        previous, self._woke_at = self._woke_at, time.monotonic()
        blocked = self._woke_at - began > _SWITCH
        self.quiet_until = self._woke_at - _SWITCH if blocked else previous
        # Fast DDS uses up a guard condition that is triggered just as the time runs out.
        return bool(code == _READY or wait_set.get_ready_entities("guard_condition"))

    def _resize(self, entities: tuple[list[Any], ...]) -> None:
        subscriptions, clients, services, timers, guards, waitables = self._entities = entities
        size = NumberOfEntities(*map(len, (subscriptions, guards, timers, clients, services)))
        self._room_for_clients = max(self._room_for_clients, len(self.clients))
        for waitable in waitables:
            size += waitable.get_num_entities()
        self._wait_set = wait_set = _rclpy.WaitSet(
            size.num_subscriptions,
            size.num_guard_conditions,
            size.num_timers,
            size.num_clients + self._room_for_clients,
            size.num_services,
            size.num_events,
            self.context.handle,
        )
        self._additions = [
            (add, entity.handle)
            for add, group in (
                (wait_set.add_subscription, subscriptions),
                (wait_set.add_client, clients),
                (wait_set.add_service, services),
                (wait_set.add_timer, timers),
                (wait_set.add_guard_condition, guards),
            )
            for entity in group
        ]
        self._additions += [(waitable.add_to_wait_set, wait_set) for waitable in waitables]


def _run(task: Any) -> None:
    """Run a task until it ends or awaits something, and raise what it raises."""
    task()
    task.result()


def _is_plain(subscription: Any, node: Any) -> bool:
    return (
        subscription in node.subscriptions
        and takes_only_the_message(subscription)
        and not inspect.iscoroutinefunction(subscription.callback)
    )


def deliver(subscription: Any) -> None:
    """Pass an ordinary subscription's next message, if it has one, to its callback."""
    taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken is not None:
        subscription.callback(taken[0])
