"""Service and action clients without futures: a request goes out, and a callback gets the reply.

An action is spoken as the three services and the feedback topic that it consists of. Unlike
`rclpy.action.ActionClient`, that can cancel a goal before its acknowledgement, and costs nothing
for feedback that nobody reads.
"""

from __future__ import annotations

import time
import uuid
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from rclpy.serialization import deserialize_message

from bt_py.ros.goals.protocol import CancelReply, Goal, Outcome, State
from bt_py.ros.topics.inbox import RELIABLE, subscribe, take_all

if TYPE_CHECKING:
    from bt_py.ros.host import Ros

_DEPTH = 100
_OPEN_REQUESTS = 16
_LOST_GOALS = 32
_GOAL_ID = slice(4, 20)  # in a serialised feedback message, after the 4-byte CDR header
_OUTCOMES = {
    GoalStatus.STATUS_SUCCEEDED: Outcome.SUCCEEDED,
    GoalStatus.STATUS_ABORTED: Outcome.ABORTED,
    GoalStatus.STATUS_CANCELED: Outcome.CANCELED,
}
_CANCEL_REPLIES = {
    CancelGoal.Response.ERROR_UNKNOWN_GOAL_ID: CancelReply.UNKNOWN,
    CancelGoal.Response.ERROR_GOAL_TERMINATED: CancelReply.TOO_LATE,
}


class ServiceChannel:
    """A service client, which the loop waits on only while a reply is due."""

    def __init__(self, ros: Ros, cls: Any, name: str) -> None:
        self.opened_at = time.monotonic()
        self._client = ros.node.create_client(cls, name, qos_profile=RELIABLE.profile(_DEPTH))
        ros.node._clients.remove(self._client)
        self.name: str = self._client.service_name
        self._handlers = ros.loop.clients
        self._waiting: dict[int, Callable[[Any], None]] = {}

    def ready(self) -> bool:
        """Tell whether a server is there."""
        return bool(self._client.handle.service_server_is_available())

    def call(self, request: Any, on_reply: Callable[[Any], None]) -> int:
        """Send a request, and return a number for `forget`."""
        number: int = self._client.handle.send_request(request)
        self._waiting[number] = on_reply
        self._handlers[self._client] = self._receive
        return number

    def forget(self, number: int) -> None:
        """Ignore a request's reply."""
        self._waiting.pop(number, None)
        if not self._waiting:
            self._handlers.pop(self._client, None)

    def _receive(self) -> None:
        while self._waiting:
            header, response = self._client.handle.take_response(self._client.srv_type.Response)
            if header is None:
                return
            number = header.request_id.sequence_number
            on_reply = self._waiting.get(number)
            if on_reply is not None:
                self.forget(number)
                on_reply(response)

    def close(self) -> None:
        """Destroy the client."""
        self._handlers.pop(self._client, None)
        self._client.destroy()


class SentGoal(Goal):
    """A goal on the wire. `owner` is the path of the node that sent it."""

    def __init__(
        self, channel: ActionChannel, message: Any, accept_timeout: float, owner: str
    ) -> None:
        super().__init__(self, time.monotonic(), accept_timeout)
        self.id = uuid.uuid4().bytes
        self.channel = channel
        self.owner = owner
        self.servers = channel.look_for_servers()
        self.feedback: deque[bytes] = deque(maxlen=_DEPTH)
        self.reported = False
        self.cut_off = False
        """Whether discovery has dropped its server, which may yet come back."""
        self._cancels: deque[int] = deque()
        self._results: deque[int] = deque()
        request = channel.action.Impl.SendGoalService.Request()
        request.goal_id.uuid, request.goal = list(self.id), message
        self._goal_id = request.goal_id
        self._request = channel.send_goal.call(request, self._on_acknowledgement)

    def __str__(self) -> str:
        return f"goal {self.id.hex()[:8]} of {self.owner} on {self.channel.name}"

    def request_cancel(self) -> None:
        request = CancelGoal.Request()
        request.goal_info.goal_id = self._goal_id
        if self.live or self.channel.cancel_goal.ready():
            self._ask(self.channel.cancel_goal, self._cancels, request, self._on_cancel_reply)

    def request_result(self) -> None:
        request = self.channel.action.Impl.GetResultService.Request(goal_id=self._goal_id)
        self._ask(self.channel.get_result, self._results, request, self._on_result)

    def _ask(
        self, service: ServiceChannel, asked: deque[int], request: Any, then: Callable[[Any], None]
    ) -> None:
        asked.append(service.call(request, then))
        if len(asked) > _OPEN_REQUESTS:
            service.forget(asked.popleft())

    def _on_acknowledgement(self, response: Any) -> None:
        self.channel.tell(self, self.acknowledged, response.accepted)

    def _on_cancel_reply(self, response: Any) -> None:
        reply = _CANCEL_REPLIES.get(response.return_code, CancelReply.REFUSED)
        reply = CancelReply.AGREED if response.goals_canceling else reply
        self.channel.tell(self, self.cancel_answered, reply)

    def _on_result(self, response: Any) -> None:
        outcome = _OUTCOMES.get(response.status, Outcome.LOST)
        self.channel.tell(self, self.finished, outcome, response.result)

    def withdraw(self) -> None:
        """Cancel the goal, if it is still wanted. The channel follows it to its end."""
        self.cancel(time.monotonic())

    def take_feedback(self) -> list[bytes]:
        """Return the feedback since the last call, still serialised."""
        self.channel.sort_feedback()
        return [self.feedback.popleft() for _ in range(len(self.feedback))]

    def decode_feedback(self, raw: bytes) -> Any:
        """Turn one of those into a message."""
        return deserialize_message(raw, self.channel.action.Impl.FeedbackMessage).feedback

    def forget(self) -> None:
        """Stop listening for replies."""
        self.channel.send_goal.forget(self._request)
        for number in self._cancels:
            self.channel.cancel_goal.forget(number)
        for number in self._results:
            self.channel.get_result.forget(number)


class ActionChannel:
    """One action's client. It keeps each goal until that has ended, whatever became of the tree."""

    def __init__(self, ros: Ros, action: Any, name: str) -> None:
        self.opened_at = time.monotonic()
        self.action = action
        self.name: str = ros.node.resolve_topic_name(name)
        self.goals: dict[bytes, SentGoal] = {}
        self._ros = ros
        prefix, impl = f"{self.name}/_action", action.Impl
        self.send_goal = ServiceChannel(ros, impl.SendGoalService, f"{prefix}/send_goal")
        self.cancel_goal = ServiceChannel(ros, CancelGoal, f"{prefix}/cancel_goal")
        self.get_result = ServiceChannel(ros, impl.GetResultService, f"{prefix}/get_result")
        self._services = (self.send_goal, self.cancel_goal, self.get_result)
        self._feedback_topic = f"{prefix}/feedback"
        self._feedback = subscribe(
            ros.node, impl.FeedbackMessage, self._feedback_topic, RELIABLE.profile(_DEPTH)
        )
        self._servers: frozenset[bytes] = frozenset()

    def ready(self) -> bool:
        """Tell whether a server is there, with all its parts."""
        parts = all(service.ready() for service in self._services)
        return parts and self._feedback.get_publisher_count() > 0

    def look_for_servers(self) -> frozenset[bytes]:
        """Return the identities of the servers that discovery knows of."""
        found = self._ros.node.get_publishers_info_by_topic(self._feedback_topic)
        return frozenset(bytes(each.endpoint_gid) for each in found)

    def send(self, message: Any, accept_timeout: float, owner: str) -> SentGoal:
        """Send a goal."""
        goal = SentGoal(self, message, accept_timeout, owner)
        self.goals[goal.id] = goal
        self._ros.goals.follow(self)
        return goal

    def tell(self, goal: SentGoal, event: Callable[..., None], *arguments: Any) -> None:
        """Pass an event to a goal, and have the tree ticked if that makes a difference to it."""
        before = (goal.outcome, goal.live)
        event(time.monotonic(), *arguments)
        if goal.state is State.ENDED and goal.id in self.goals:
            self.sort_feedback()
            self.goals.pop(goal.id).forget()
        if before != (goal.outcome, goal.live):
            self._ros.wake()
        if goal.live:
            self._ros.goals.follow(self)

    def sort_feedback(self) -> None:
        """Hand waiting feedback to the goals that it belongs to."""
        for raw, _ in take_all(self._feedback, _DEPTH):
            if raw[_GOAL_ID] in self.goals:
                self.goals[raw[_GOAL_ID]].feedback.append(raw)

    def recover_lost(self) -> None:
        """Take up again the goals whose server has come back."""
        lost = [goal for goal in self.goals.values() if goal.cut_off]
        servers = self.look_for_servers() if lost and self.ready() else frozenset()
        for goal in lost:
            if goal.servers & servers:
                goal.cut_off = False
                self.tell(goal, goal.server_returned)

    def poll(self, survey: bool) -> bool:
        """Move the goals' clocks on, check on the servers if `survey`, and tell if work remains."""
        before = self._servers
        if survey and any(goal.live for goal in self.goals.values()):
            self._servers = self.look_for_servers()
        for goal in list(self.goals.values()):
            if survey and goal.live:
                goal.servers = goal.servers or self._servers
                if not goal.servers & self._servers:
                    goal.cut_off = True
                    self.tell(goal, goal.server_lost)
                elif self._servers - before - goal.servers:
                    self.tell(goal, goal.server_appeared)
            self.tell(goal, goal.poll)
        for goal in [each for each in self.goals.values() if not each.live][:-_LOST_GOALS]:
            self.goals.pop(goal.id).forget()
        return not all(goal.settled for goal in self.goals.values())

    def close(self) -> None:
        """Destroy the clients."""
        for service in self._services:
            service.close()
        self._feedback.destroy()
