"""What rclpy does differently from one ROS release to the next, chosen by what it has.

Humble is the release that lacks things. A few more differences are in `serialised.py`,
`waiting.py` and `cancelling.py`, beside the only code that meets them.
"""

from __future__ import annotations

import ctypes
import importlib
from importlib.util import find_spec
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.subscription import Subscription

RCL = ctypes.PyDLL(_rclpy.__file__)
"""The C libraries below rclpy."""

events = importlib.import_module(
    "rclpy.event_handler" if find_spec("rclpy.event_handler") else "rclpy.qos_event"
)
"""The module with PublisherEventCallbacks and SubscriptionEventCallbacks."""

HAS_POST_SET_CALLBACKS = hasattr(Node, "add_post_set_parameters_callback")


def count_matched_publishers(subscription: Any) -> int:
    """Count the publishers that are connected. The graph also lists those that cannot be."""
    if hasattr(subscription, "get_publisher_count"):
        return int(subscription.get_publisher_count())
    count = ctypes.c_size_t()
    pointer = ctypes.c_void_p(subscription.handle.pointer)
    RCL.rcl_subscription_get_publisher_count(pointer, ctypes.byref(count))
    return count.value


def count_servers(node: Any, service: str) -> int:
    """Count a service's servers, given its full name. In DDS, each has a topic for its replies."""
    if hasattr(node.handle, "get_count_services"):
        return int(node.handle.get_count_services(service))
    return len(node.get_publishers_info_by_topic(f"rr{service}Reply", no_mangle=True))


def takes_only_the_message(subscription: Any) -> bool:
    """Tell whether a subscription's callback has no argument for the message's details."""
    if not hasattr(Subscription, "CallbackType"):
        return True
    return subscription._callback_type is Subscription.CallbackType.MessageOnly
