"""An action server.

It speaks the three services and the two topics that an action consists of. Unlike
`rclpy.action.ActionServer`, it can take up a goal from before a restart under its old ID, loses no
request of a burst, and keeps a result from the goal's end on every ROS release.
"""

from __future__ import annotations

import itertools
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.qos import QoSProfile

from bt_py.transport.interface import LATCHED, RELIABLE, GoalHandler, Log
from bt_py.transport.rclpy_backend.endpoints import Publisher
from bt_py.transport.rclpy_backend.waiting import Waiter

_DELIVERY = 0.25
"""Seconds for a result to be asked for and sent, once there is one."""
_REQUEST_DEPTH = 10_000
"""ROS's default is 10, and the middleware silently drops older requests than that."""
_REPLY_GAP, _BURST_GAP = 0.002, 0.015
"""Seconds between one service's replies, and the same while more are waiting.

A stock client also keeps only 10 replies, so it needs time to take them.
"""
_LISTED_ENDS = 32
"""How many goals that have ended stay in the status, whose cost grows with its length."""


class _Service:
    """One of the action's services. `on_request` gets each request and its header."""

    def __init__(
        self, waiter: Waiter, cls: Any, name: str, on_request: Callable[[Any, Any], None]
    ) -> None:
        self.backlog: deque[Callable[[], object]] = deque()
        self._waiter, self._on_request = waiter, on_request
        self._free_at = 0.0
        profile = QoSProfile(depth=_REQUEST_DEPTH)
        self._service = waiter.node.create_service(cls, name, on_request, qos_profile=profile)
        waiter.node._services.remove(self._service)
        waiter.services[self._service] = self._take

    def in_turn(self, job: Callable[[], object]) -> None:
        """Do a job that sends one reply: before the next wait, unless it must keep a gap."""
        self.backlog.append(job)
        self._waiter.deferred[self._work] = self._free_at

    def reply(self, header: Any, response: Any) -> bool:
        """Send a response, and tell whether it has gone out.

        The middleware drops the reply to a client that it has not discovered. rclpy only warns.
        """
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always", RuntimeWarning)
            try:
                self._service.send_response(response, header)
            except _rclpy.RCLError:
                return False
        return not any("failed to send response" in str(each.message) for each in heard)

    def close(self) -> None:
        del self._waiter.services[self._service]
        self._waiter.deferred.pop(self._work, None)
        self._waiter.node._services.append(self._service)  # rclpy destroys only what it lists
        self._waiter.node.destroy_service(self._service)

    def _take(self) -> None:
        for _ in range(100):  # a flood must leave time for the ticks
            request, header = self._service.handle.service_take_request(
                self._service.srv_type.Request
            )
            if header is None:
                return
            self._on_request(request, header)

    def _work(self) -> None:
        job = self.backlog.popleft()
        self._free_at = time.monotonic() + (_BURST_GAP if self.backlog else _REPLY_GAP)
        if self.backlog:
            self._waiter.deferred[self._work] = self._free_at
        job()


class _ServedGoal:
    """A ServedGoal."""

    def __init__(self, server: ActionServer, id: bytes, request: Any, stamp: Any) -> None:
        self.id, self.request, self._server = id, request, server
        self.info = GoalInfo(stamp=stamp)
        self.info.goal_id.uuid = list(id)
        self.status = GoalStatus(goal_info=self.info, status=GoalStatus.STATUS_EXECUTING)
        self.askers: deque[Any] = deque(maxlen=100)
        """The headers of the latest requests for its result. A client may keep asking."""
        self.response: Any = None
        self.ended_at = 0.0
        self._feedback = server.impl.FeedbackMessage(goal_id=self.info.goal_id)

    def cancel_requested(self) -> bool:
        return self.status.status in (GoalStatus.STATUS_CANCELING, GoalStatus.STATUS_CANCELED)

    def publish_feedback(self, feedback: Any) -> None:
        self._feedback.feedback = feedback
        self._server.feedback.publish(self._feedback)

    def finish(self, succeeded: bool, result: Any) -> None:
        if succeeded:
            self.status.status = GoalStatus.STATUS_SUCCEEDED
        elif self.cancel_requested():
            self.status.status = GoalStatus.STATUS_CANCELED
        else:
            self.status.status = GoalStatus.STATUS_ABORTED
        response = self._server.impl.GetResultService.Response
        self.response = response(status=self.status.status, result=result)
        self.request, self.ended_at = None, time.monotonic()
        self._server.on_finished(self)


class ActionServer:
    """An ActionServer."""

    def __init__(
        self,
        waiter: Waiter,
        cls: Any,
        name: str,
        handler: GoalHandler,
        keep_results: float,
        keeps_goals: bool,
        log: Log,
    ) -> None:
        self._waiter, self._handler, self._log = waiter, handler, log
        self._keep_results, self._blank_result = keep_results, cls.Result
        self.name: str = waiter.node.resolve_topic_name(name)
        self.impl = impl = cls.Impl
        self._live: dict[bytes, _ServedGoal] = {}
        self._ended: dict[bytes, _ServedGoal] = {}
        """In the order of their ends."""
        self._unlisted_ends = 0
        self._delivered_by = 0.0
        node, prefix = waiter.node, f"{self.name}/_action"
        qos = LATCHED if keeps_goals else RELIABLE
        self.feedback = Publisher(node, impl.FeedbackMessage, f"{prefix}/feedback", qos, 10)
        self._status = Publisher(node, GoalStatusArray, f"{prefix}/status", LATCHED, 1)
        self._services = self._send_goal, self._cancel_goal, self._get_result = (
            _Service(waiter, impl.SendGoalService, f"{prefix}/send_goal", self._on_goal),
            _Service(waiter, CancelGoal, f"{prefix}/cancel_goal", self._on_cancel),
            _Service(waiter, impl.GetResultService, f"{prefix}/get_result", self._on_get_result),
        )

    def submit(self, request: Any) -> None:
        if self._handler.accepts(request):
            self._handler.on_goal(self.restore(uuid.uuid4().bytes, request, False))

    def restore(self, goal_id: bytes, request: Any, cancel_requested: bool) -> _ServedGoal:
        stamp = self._waiter.node.get_clock().now().to_msg()
        goal = self._live[goal_id] = _ServedGoal(self, goal_id, request, stamp)
        if cancel_requested:
            goal.status.status = GoalStatus.STATUS_CANCELING
        self._publish_status_soon()
        return goal

    def feedback_is_heard(self) -> bool:
        return bool(self._waiter.node.count_subscribers(self.feedback.name))

    def owes_results(self) -> bool:
        return bool(self._get_result.backlog) or time.monotonic() < self._delivered_by

    def close(self) -> None:
        self._waiter.deferred.pop(self._publish_status, None)
        for endpoint in (*self._services, self.feedback, self._status):
            endpoint.close()

    def on_finished(self, goal: _ServedGoal) -> None:
        """Send a goal's result to those who have asked, and drop the results that have expired."""
        self._ended[goal.id] = self._live.pop(goal.id)
        self._unlisted_ends += 1
        self._delivered_by = goal.ended_at + _DELIVERY
        while goal.askers:
            self._send_result(goal.askers.pop(), goal.response)
        while (oldest := next(iter(self._ended.values()))) is not goal:
            if goal.ended_at - oldest.ended_at < self._keep_results:
                break
            del self._ended[oldest.id]
        self._publish_status_soon()

    def _on_goal(self, request: Any, header: Any) -> None:
        self._send_goal.in_turn(partial(self._admit, request, header))

    def _admit(self, request: Any, header: Any) -> None:
        goal_id, response = bytes(request.goal_id.uuid), self.impl.SendGoalService.Response
        if (
            goal_id in self._live
            or goal_id in self._ended
            or not self._handler.accepts(request.goal)
        ):
            self._send_goal.reply(header, response(accepted=False))
            return
        goal = self.restore(goal_id, request.goal, False)
        if self._send_goal.reply(header, response(accepted=True, stamp=goal.info.stamp)):
            self._handler.on_goal(goal)
        else:  # its client would wait for ever, with no way to cancel it
            self._log.warning(
                f"a goal of {self.name} is not run: its client was not discovered in time to be"
                " answered. It can send the goal again"
            )
            goal.finish(False, self._blank_result())

    def _on_cancel(self, request: Any, header: Any) -> None:
        """A request means the goal with its ID, and those up to its time. With neither, all."""
        goal_id, until = bytes(request.goal_info.goal_id.uuid), _time_of(request.goal_info)
        means_all = not any(goal_id) and not any(until)
        goals = [
            goal
            for goal in self._live.values()
            if not goal.cancel_requested()
            and (means_all or goal.id == goal_id or (any(until) and _time_of(goal.info) <= until))
        ]
        response = CancelGoal.Response(goals_canceling=[goal.info for goal in goals])
        if any(goal_id) and not any(until) and not goals:
            is_known = goal_id in self._live or goal_id in self._ended
            response.return_code = (
                response.ERROR_GOAL_TERMINATED if is_known else response.ERROR_UNKNOWN_GOAL_ID
            )
        self._cancel_goal.in_turn(partial(self._cancel_goal.reply, header, response))
        for goal in goals:
            goal.status.status = GoalStatus.STATUS_CANCELING
            self._publish_status_soon()
        for goal in goals:
            if goal.id in self._live:
                self._handler.on_cancel(goal)

    def _on_get_result(self, request: Any, header: Any) -> None:
        goal_id = bytes(request.goal_id.uuid)
        if goal_id in self._live:
            self._live[goal_id].askers.append(header)
        elif goal_id in self._ended:
            self._send_result(header, self._ended[goal_id].response)
        else:
            unknown = self.impl.GetResultService.Response(status=GoalStatus.STATUS_UNKNOWN)
            self._send_result(header, unknown)

    def _send_result(self, header: Any, response: Any) -> None:
        self._get_result.in_turn(partial(self._get_result.reply, header, response))

    def _publish_status_soon(self) -> None:
        """One message has all changes until the next wait, or until a bit later in a burst."""
        delay = 0.1 if len(self._live) > _LISTED_ENDS else 0.0
        self._waiter.deferred.setdefault(self._publish_status, time.monotonic() + delay)

    def _publish_status(self) -> None:
        count, self._unlisted_ends = max(self._unlisted_ends, _LISTED_ENDS), 0
        ended = list(itertools.islice(reversed(self._ended.values()), count))
        message = GoalStatusArray()
        message.status_list.extend(goal.status for goal in (*ended[::-1], *self._live.values()))
        self._status.publish(message)


def _time_of(info: Any) -> tuple[int, int]:
    return info.stamp.sec, info.stamp.nanosec
