"""Cancels goals by their IDs alone, and sends stop messages, with no need for an rclpy Node.

A CancelGoal request in Python needs numpy. That adds 9 MB to every guardian or, if loaded late,
50 ms to its cancel. So the request is made in C, and the classes load after it has gone out.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import rclpy
from action_msgs import action_msgs_s__rosidl_typesupport_c as type_support
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.qos import qos_profile_action_status_default, qos_profile_services_default
from rclpy.signals import SignalHandlerOptions
from rclpy.type_support import check_for_type_support

from bt_py.transport.goal_protocol import CancelReply, Outcome
from bt_py.transport.interface import Qos
from bt_py.transport.messages import MessageKind
from bt_py.transport.rclpy_backend.qos import qos_profile

OUTCOMES = {
    GoalStatus.STATUS_SUCCEEDED: Outcome.SUCCEEDED,
    GoalStatus.STATUS_ABORTED: Outcome.ABORTED,
    GoalStatus.STATUS_CANCELED: Outcome.CANCELED,
}
_CANCEL_REPLIES = {
    CancelGoal.Response.ERROR_UNKNOWN_GOAL_ID: CancelReply.UNKNOWN,
    CancelGoal.Response.ERROR_GOAL_TERMINATED: CancelReply.TOO_LATE,
}
_RCL = ctypes.CDLL(_rclpy.__file__)
_OPEN_REQUESTS = 1000


def cancel_request(goal_id: bytes) -> Any:
    """Return the request that cancels one goal."""
    request = CancelGoal.Request()
    request.goal_info.goal_id.uuid = list(goal_id)
    return request


def cancel_reply(response: Any) -> CancelReply:
    """Say what a CancelGoal response means."""
    if response.goals_canceling:
        return CancelReply.AGREED
    return _CANCEL_REPLIES.get(response.return_code, CancelReply.REFUSED)


@contextmanager
def bare_node(name: str, namespace: str, enclave: str) -> Iterator[Any]:
    """Start rclpy, and give the handle of a node with no services, topics or log file."""
    arguments = ["--ros-args", "--disable-external-lib-logs", "--enclave", enclave]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    details = (name, namespace, rclpy.get_default_context().handle, None, False, False)
    try:
        node = _rclpy.Node(*details)
    except TypeError:  # from Kilted on it wants a QoS for /rosout, even with that turned off
        node = _rclpy.Node(*details, qos_profile_services_default.get_c_qos_profile())
    yield node
    node.destroy_when_not_in_use()
    rclpy.shutdown()


class _CancelService:
    """All that rclpy needs to know of CancelGoal to make a client."""

    _TYPE_SUPPORT = type_support.type_support_srv__srv__cancel_goal


class RclpyCancelLine:
    """A CancelLine on a node's handle."""

    def __init__(self, node: Any, service: str) -> None:
        self._node = node
        self._topic = f"{service.rpartition('/')[0]}/status"
        qos = qos_profile_services_default.get_c_qos_profile()
        try:
            self._client = _rclpy.Client(node, _CancelService(), service, qos)
        except _rclpy.RCLError:
            raise ValueError(f"cannot make a client for {service}") from None
        self._status: Any = None
        self._asked: dict[int, bytes] = {}

    def ready(self) -> bool:
        return bool(self._client.service_server_is_available())

    def request_cancel(self, goal_id: bytes) -> None:
        request, number = goal_id + bytes(8), ctypes.c_int64()  # the ID, and a stamp of zero
        # A request that fails is like one that is lost: it is sent again.
        _RCL.rcl_send_request(ctypes.c_void_p(self._client.pointer), request, ctypes.byref(number))
        self._asked[number.value] = goal_id
        self._asked.pop(number.value - _OPEN_REQUESTS, None)

    def take_replies(self) -> list[tuple[bytes, CancelReply]]:
        check_for_type_support(CancelGoal)
        replies = []
        while (taken := self._client.take_response(CancelGoal.Response))[0] is not None:
            header, response = taken
            if goal_id := self._asked.get(header.request_id.sequence_number):
                replies.append((goal_id, cancel_reply(response)))
        return replies

    def take_statuses(self) -> list[tuple[bytes, Outcome | None]]:
        if self._status is None:
            check_for_type_support(GoalStatusArray)
            qos = qos_profile_action_status_default.get_c_qos_profile()
            try:
                self._status = _rclpy.Subscription(self._node, GoalStatusArray, self._topic, qos)
            except _rclpy.RCLError:
                raise ValueError(f"cannot subscribe to {self._topic}") from None
        taken = self._status.take_message(GoalStatusArray, False)
        goals = taken[0].status_list if taken else []
        return [(bytes(each.goal_info.goal_id.uuid), OUTCOMES.get(each.status)) for each in goals]

    def rest(self) -> None:
        if self._status is not None:
            self._status.destroy_when_not_in_use()
            self._status = None

    def close(self) -> None:
        self.rest()
        self._client.destroy_when_not_in_use()


class BarePublisher:
    """A StopPublisher on a node's handle."""

    def __init__(self, node: Any, kind: MessageKind, topic: str, qos: Qos, depth: int) -> None:
        check_for_type_support(kind.cls)
        profile = qos_profile(qos, depth).get_c_qos_profile()
        self._publisher = _rclpy.Publisher(node, kind.cls, topic, profile)

    def publish(self, message: Any) -> None:
        with suppress(_rclpy.RCLError):  # it is sent again
            self._publisher.publish(message)

    def matched(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def close(self) -> None:
        self._publisher.destroy_when_not_in_use()
