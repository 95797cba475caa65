"""An action server, on top of rclpy's."""

from __future__ import annotations

import math
import time
import uuid
import warnings
from collections.abc import Callable
from typing import Any

import rclpy.action
from rclpy.action import CancelResponse, GoalResponse
from rclpy.task import Future

from bt_py.transport.interface import GoalHandler, Log
from bt_py.transport.rclpy_backend.actions import goal_request
from bt_py.transport.rclpy_backend.endpoints import ServiceClient
from bt_py.transport.rclpy_backend.releases import served_name
from bt_py.transport.rclpy_backend.waiting import Waiter

_DELIVERY = 0.25
"""Seconds for a result to be asked for and sent, once there is one."""


class _Server(rclpy.action.ActionServer):
    """Tells `on_accepted` of each new goal, and whether its acknowledgement has gone out.

    The middleware drops the reply to a client that it has not discovered. rclpy then only warns.
    """

    def __init__(
        self, *arguments: Any, on_accepted: Callable[[Any, bool], None], **options: Any
    ) -> None:
        self._on_accepted, self._accepted = on_accepted, list[Any]()
        super().__init__(*arguments, handle_accepted_callback=self._accepted.append, **options)

    async def _execute_goal_request(self, request: Any) -> None:
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always", RuntimeWarning)
            await super()._execute_goal_request(request)
        is_dropped = any("failed to send response" in str(each.message) for each in heard)
        while self._accepted:
            self._on_accepted(self._accepted.pop(), not is_dropped)


class _ServedGoal:
    def __init__(self, server: Any, handle: Any) -> None:
        self.id, self.request = bytes(handle.goal_id.uuid), handle.request
        self.finished = Future()
        self._server, self._handle = server, handle
        self._message = server.action_type.Impl.FeedbackMessage(goal_id=handle.goal_id)

    def cancel_requested(self) -> bool:
        return bool(self._handle.is_cancel_requested)

    def publish_feedback(self, feedback: Any) -> None:
        # The goal handle's method makes a new message each time, which costs more than a tick.
        self._message.feedback = feedback
        self._server._handle.publish_feedback(self._message)

    def finish(self, succeeded: bool, result: Any) -> None:
        self.finished.set_result((succeeded, result))


class ActionServer:
    """An ActionServer. Each goal has a coroutine, which only waits for the goal's `finish`."""

    def __init__(
        self,
        waiter: Waiter,
        cls: Any,
        name: str,
        handler: GoalHandler,
        keep_results: float,
        log: Log,
    ) -> None:
        self._waiter, self._cls, self._handler, self._log = waiter, cls, handler, log
        self.name: str = waiter.node.resolve_topic_name(name)
        prefix = f"{self.name}/_action"
        self._feedback_topic = waiter.node.resolve_topic_name(f"{prefix}/feedback")
        self._goals: dict[bytes, _ServedGoal] = {}
        self._answered_at = -math.inf
        self._own_client = ServiceClient(waiter, cls.Impl.SendGoalService, f"{prefix}/send_goal")
        self._server = self._open(self.name, keep_results)
        if served_name(self._server) != self.name:  # rcl has applied a second rule to the new name
            self._server.destroy()
            self._server = self._open(name, keep_results)

    def _open(self, name: str, keep_results: float) -> Any:
        return _Server(
            self._waiter.node,
            self._cls,
            name,
            self._execute,
            callback_group=self._waiter.own_group,
            goal_callback=self._on_request,
            on_accepted=self._on_accepted,
            cancel_callback=self._on_cancel,
            result_timeout=math.ceil(keep_results),
        )

    def submit(self, request: Any) -> None:
        sent = goal_request(self._cls, uuid.uuid4().bytes, request)
        self._own_client.forget(self._own_client.call(sent, lambda _: None))

    def feedback_is_heard(self) -> bool:
        return bool(self._waiter.node.count_subscribers(self._feedback_topic))

    def owes_results(self) -> bool:
        return bool(self._goals) or time.monotonic() - self._answered_at < _DELIVERY

    def close(self) -> None:
        self._own_client.close()
        self._server.destroy()

    def _on_request(self, request: Any) -> Any:
        return GoalResponse.ACCEPT if self._handler.accepts(request) else GoalResponse.REJECT

    def _on_accepted(self, handle: Any, is_acknowledged: bool) -> None:
        goal = _ServedGoal(self._server, handle)
        self._goals[goal.id] = goal
        handle.execute()
        if is_acknowledged:
            self._handler.on_goal(goal)
        else:  # its client would wait for ever, with no way to cancel it
            self._log.warning(
                f"a goal of {self.name} is not run: its client was not discovered in time to be"
                " answered. It can send the goal again"
            )
            goal.finish(False, self._cls.Result())

    def _on_cancel(self, handle: Any) -> Any:
        # rclpy marks the goal only after this has returned.
        self._waiter.create_task(self._tell_of_cancel, bytes(handle.goal_id.uuid))
        return CancelResponse.ACCEPT

    def _tell_of_cancel(self, goal_id: bytes) -> None:
        goal = self._goals.get(goal_id)
        if goal is not None and goal.cancel_requested() and not goal.finished.done():
            self._handler.on_cancel(goal)

    async def _execute(self, handle: Any) -> Any:
        goal = self._goals[bytes(handle.goal_id.uuid)]
        succeeded, result = await goal.finished
        if succeeded:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        del self._goals[goal.id]
        self._answered_at = time.monotonic()
        return result
