"""Keeps a new client from losing its first reply.

A client can be ready before its server has discovered it. The server then waits 0.1 s, and drops
the reply. A process announces its clients in the order in which it made them. So a server that
has answered a newer client knows all the older ones too.
"""

import time
import uuid

from action_msgs.srv import CancelGoal
from rcl_interfaces.srv import GetParameters

_ASK_AGAIN = 0.5


def _until_answered(node, until, cls, service, request):
    probe, asked, asked_at = node.create_client(cls, service), [], float("-inf")

    def is_answered():
        nonlocal asked_at
        if probe.service_is_ready() and time.monotonic() > asked_at + _ASK_AGAIN:
            asked.append(probe.call_async(request))
            asked_at = time.monotonic()
        return any(each.done() for each in asked)

    until(is_answered)
    node.destroy_client(probe)


def meet_node(node, until, other):
    """Wait until another node knows all the clients that `node` has. `until` must spin `node`."""
    _until_answered(node, until, GetParameters, f"{other}/get_parameters", GetParameters.Request())


def meet_action(node, until, action):
    """The same for an action's server, which is asked to cancel a goal that does not exist."""
    request = CancelGoal.Request()
    request.goal_info.goal_id.uuid = list(uuid.uuid4().bytes)
    _until_answered(node, until, CancelGoal, f"{action}/_action/cancel_goal", request)
