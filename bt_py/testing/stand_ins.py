"""Nodes that need ROS or hardware, and what they do in a test until it scripts them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from bt_py.core.engine.base_nodes import Condition, Control, SyncAction
from bt_py.core.engine.node import Code, Node
from bt_py.core.status import RUNNING, SUCCESS, Status
from bt_py.nav2.nodes.clients import Nav2Action
from bt_py.nav2.nodes.conditions import CheckStopStatus, IsStuck
from bt_py.nav2.nodes.decorators import DistanceController
from bt_py.nav2.nodes.goal_lists import RemoveInCollisionGoals
from bt_py.nav2.nodes.ports import PATH, POSE, empty
from bt_py.nav2.robot.shared import UsesTransforms
from bt_py.ros.nodes.request import ClientNode
from bt_py.testing.unknown import UnknownLeaf
from bt_py.transport.interface import ActionType
from bt_py.transport.memory.messages import OpenKind

_UNKNOWN_ERROR = {
    "FollowPath": 100, "ComputePathToPose": 200, "ComputePathThroughPoses": 300,
    "ComputeRoute": 400, "ComputeAndTrackRoute": 400, "SmoothPath": 500, "Spin": 700,
    "BackUp": 710, "DriveOnHeading": 720, "AssistedTeleop": 730, "DockRobot": 999,
    "UndockRobot": 999, "FollowObject": 999,
}  # fmt: skip
"""The constant UNKNOWN of each action's result, since a test may have no nav2_msgs."""


class StandIn(Node):
    """Keeps the ports of the class that it is mixed with, but holds back that class's code."""

    unwritten = _is_real = False
    _real_code: Code

    def __init__(self) -> None:
        pass

    def _finish_for_real(self) -> None:
        """Do the rest of the loading, so that the node's own code can run."""
        if not self._is_real:
            try:
                super().__init__()
                self._real_code, self._is_real = super()._finish_loading(), True
            except Exception as error:
                raise self.locate(error)  # noqa: B904 - locate sets the cause

    def _finish_loading(self) -> Code:
        return lambda: self._real_code()

    def _release_work(self) -> None:
        if self._is_real:
            super()._release_work()

    def rewind(self) -> None:
        if self._is_real:
            super().rewind()


class _StandingStill(DistanceController):
    def __init__(self) -> None:
        self._place = empty(POSE)

    def robot_pose(self, frame: str | None = None) -> Any:
        return self._place


def class_to_build(cls: type[Node], is_named: bool) -> type[Node]:
    """Return `cls`, or a stand-in if the test has named it or it needs a server or a robot."""
    if issubclass(cls, DistanceController) and not is_named:
        return type(cls.__name__, (_StandingStill, cls), {})
    needs_robot = ClientNode | UsesTransforms | IsStuck | CheckStopStatus
    if is_named or issubclass(cls, needs_robot | UnknownLeaf):
        return type(cls.__name__, (StandIn, cls), {"__doc__": cls.__doc__})
    return cls


def usual_results(node: Node) -> tuple[Status, ...]:
    """Return the script that a node has at first. Only a stand-in for an action has one."""
    if not isinstance(node, StandIn) or node._is_real or isinstance(node, Condition | Control):
        return ()
    return (SUCCESS,) if isinstance(node, SyncAction) else (RUNNING,)


def usual_outputs(node: Node, result: Status, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return what one of Nav2's nodes writes with such a result, where that is known."""
    if isinstance(node, Nav2Action):
        code = 0 if result is SUCCESS else _unknown_error(node)
        usual = {"error_code_id": code, "error_msg": ""}
        return {name: value for name, value in usual.items() if name in node.ports}
    if isinstance(node, UsesTransforms | RemoveInCollisionGoals) and result is SUCCESS:
        passed_on = {name.replace("input_", "output_"): each for name, each in inputs.items()}
        return {name: each for name, each in passed_on.items() if name.startswith("output_")}
    return {}


def describe_replies(node: Nav2Action, action: ActionType) -> None:
    """Give the fields that a Nav2 node reads a value, so that a test can leave them out."""
    outputs = [port for port in node.ports.values() if port.direction == "output"]
    usual = {port.name: port.type.exact() for port in outputs if port.type.exact}
    usual |= {"error_code": 0, "success": True, "path": empty(PATH), "last_reached_index": -1}
    usual |= {"smoothing_duration": {"sec": 0, "nanosec": 0}}
    for kind in (action.feedback, action.result):
        if isinstance(kind, OpenKind):
            kind.defaults, kind.constants = usual, {"UNKNOWN": _unknown_error(node)}


def _unknown_error(node: Nav2Action) -> int:
    return _UNKNOWN_ERROR.get(str(node.action_type).rpartition("/")[2], 0)
