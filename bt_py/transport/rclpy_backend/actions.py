"""An action client.

It speaks the three services and the feedback topic that an action consists of. Unlike
`rclpy.action.ActionClient`, it can cancel a goal before its acknowledgement, and costs nothing for
feedback that nobody reads.
"""

from __future__ import annotations

import itertools
import uuid
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from action_msgs.srv import CancelGoal

from bt_py.core.data.lazy import Composed
from bt_py.transport.goal_protocol import Outcome
from bt_py.transport.interface import RELIABLE, GoalListener, Raw
from bt_py.transport.rclpy_backend.cancelling import OUTCOMES, cancel_reply, cancel_request
from bt_py.transport.rclpy_backend.endpoints import ServiceClient, Subscription, list_publishers
from bt_py.transport.rclpy_backend.waiting import Waiter

_FEEDBACK_DEPTH = 100
_OPEN_REQUESTS = 16
_MOST_SERVERS = 100
_GOAL_ID = slice(4, 20)  # in a serialised feedback message, after the 4-byte CDR header


def goal_request(cls: Any, goal_id: bytes, goal: Any) -> Any:
    """Return the request that sends a goal of this action."""
    request = cls.Impl.SendGoalService.Request()
    request.goal_id.uuid = list(goal_id)
    if isinstance(goal, Composed):
        return Composed(request, {"goal": goal})
    request.goal = goal
    return request


class ActionClient:
    """A RawActionClient."""

    def __init__(self, waiter: Waiter, cls: Any, name: str) -> None:
        self._node, self._cls = waiter.node, cls
        self.name: str = self._node.resolve_topic_name(name)
        prefix, impl = f"{self.name}/_action", cls.Impl
        self._send_goal = ServiceClient(waiter, impl.SendGoalService, f"{prefix}/send_goal")
        self._cancel_goal = ServiceClient(waiter, CancelGoal, f"{prefix}/cancel_goal")
        self._get_result = ServiceClient(waiter, impl.GetResultService, f"{prefix}/get_result")
        self._services = (self._send_goal, self._cancel_goal, self._get_result)
        self._topic = topic = f"{prefix}/feedback"
        self._feedback = Subscription(
            waiter, impl.FeedbackMessage, topic, RELIABLE, _FEEDBACK_DEPTH
        )
        self._listeners: dict[bytes, GoalListener] = {}
        self._open: dict[tuple[bytes, ServiceClient], deque[int]] = defaultdict(deque)
        self._no_goal = uuid.uuid4().bytes

    def ready(self) -> bool:
        return all(service.ready() for service in self._services) and self._feedback.matched()

    def allow_lazy_results(self) -> None:
        self._get_result.replies_lazily = True

    def servers(self) -> frozenset[bytes]:
        return frozenset(each.id for each in list_publishers(self._node, self._topic))

    def keeps_goals(self) -> bool:
        return any(each.qos.latched for each in list_publishers(self._node, self._topic))

    def probe_servers(self, on_reply: Callable[[int], None]) -> None:
        replies, request = itertools.count(1), cancel_request(self._no_goal)
        self._ask(self._no_goal, self._cancel_goal, request, lambda _: on_reply(next(replies)))

    def send_goal(self, goal_id: bytes, goal: Any, listener: GoalListener) -> None:
        replies = itertools.count(1)

        def on_reply(reply: Any) -> None:
            if next(replies) > 1 and reply.accepted:  # this server may have answered "unknown"
                self._close_requests(goal_id, self._get_result)
            listener.on_acknowledgement(reply.accepted)

        self._listeners[goal_id] = listener
        self._ask(goal_id, self._send_goal, goal_request(self._cls, goal_id, goal), on_reply)

    def listen(self, goal_id: bytes, listener: GoalListener) -> None:
        self._listeners[goal_id] = listener

    def request_cancel(self, goal_id: bytes) -> None:
        def on_reply(reply: Any) -> None:
            self._listeners[goal_id].on_cancel_reply(cancel_reply(reply))

        self._ask(goal_id, self._cancel_goal, cancel_request(goal_id), on_reply)

    def request_result(self, goal_id: bytes) -> None:
        replies = itertools.count(1)

        def on_reply(reply: Any) -> None:
            outcome = OUTCOMES.get(reply.status, Outcome.LOST)
            self._listeners[goal_id].on_result(outcome, reply.result, next(replies))

        request = self._cls.Impl.GetResultService.Request()
        request.goal_id.uuid = list(goal_id)
        self._ask(goal_id, self._get_result, request, on_reply)

    def _ask(
        self, goal_id: bytes, service: ServiceClient, request: Any, on_reply: Callable[[Any], None]
    ) -> None:
        numbers = self._open[goal_id, service]
        numbers.append(service.call(request, on_reply, _MOST_SERVERS))
        if len(numbers) > _OPEN_REQUESTS:
            service.forget(numbers.popleft())

    def forget(self, goal_id: bytes) -> None:
        del self._listeners[goal_id]
        for service in self._services:
            self._close_requests(goal_id, service)

    def _close_requests(self, goal_id: bytes, service: ServiceClient) -> None:
        for number in self._open.pop((goal_id, service), ()):
            service.forget(number)

    def take_feedback(self) -> list[tuple[bytes, Raw]]:
        return [(each.raw[_GOAL_ID], each.raw) for each in self._feedback.take(_FEEDBACK_DEPTH)]

    def view_feedback(self, raw: Raw) -> Any:
        return self._feedback.view(raw).feedback

    def close(self) -> None:
        for endpoint in (*self._services, self._feedback):
            endpoint.close()
