"""ROS 2 nodes for trees, and the executor that runs them. Importing this needs no ROS."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bt_py.nodes import by_id
from bt_py.ros.awaiting.node import AsyncAction
from bt_py.ros.awaiting.waits import TimedOut
from bt_py.ros.endpoints.parameter import Parameter
from bt_py.ros.endpoints.topics import Publisher, Subscription, on_message
from bt_py.ros.endpoints.transforms import TfBuffer
from bt_py.ros.nodes.action import RosAction
from bt_py.ros.nodes.node_clients import GetParameter, SetLifecycleState, SetParameter
from bt_py.ros.nodes.service import RosService
from bt_py.ros.nodes.service_condition import ServiceCondition
from bt_py.ros.nodes.topic_nodes import KeepPublishing, RosPublish, TopicCondition
from bt_py.ros.nodes.transform_nodes import LookupTransform, TransformPose
from bt_py.ros.requests.verdict import CallFailed
from bt_py.transport.goal_protocol import Outcome

if TYPE_CHECKING:
    from bt_py.loader import Factory

__all__ = [
    "AsyncAction",
    "CallFailed",
    "GetParameter",
    "KeepPublishing",
    "LookupTransform",
    "Outcome",
    "Parameter",
    "Publisher",
    "RosAction",
    "RosPublish",
    "RosService",
    "ServiceCondition",
    "SetLifecycleState",
    "SetParameter",
    "Subscription",
    "TfBuffer",
    "TimedOut",
    "TopicCondition",
    "TransformPose",
    "on_message",
    "register",
]

NODES = by_id(
    RosAction,
    RosService,
    ServiceCondition,
    RosPublish,
    KeepPublishing,
    TopicCondition,
    LookupTransform,
    TransformPose,
    SetParameter,
    GetParameter,
    SetLifecycleState,
)


def register(factory: Factory) -> None:
    """Add the ROS nodes to a factory."""
    for cls in NODES.values():
        factory.register(cls)
    factory.robot_classes.update(NODES.values())
