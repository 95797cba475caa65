"""The classes that take the place of nodes that need ROS or hardware."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from bt_py.core.engine.base_nodes import Condition, Control, Decorator, StatefulAction, SyncAction
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.result import Result
from bt_py.core.status import RUNNING, SUCCESS, Status
from bt_py.nav2.nodes import conditions, paths
from bt_py.nav2.nodes.clients import Nav2Action
from bt_py.nav2.nodes.decorators import DistanceController
from bt_py.nav2.nodes.ports import POSE, empty
from bt_py.nav2.robot.shared import Located
from bt_py.ros import RosPublish, TopicCondition
from bt_py.ros.nodes.request import Request
from bt_py.testing.topics import OfflineTopicCondition

_ASKS_THE_ROBOT = (
    Located, conditions.ArePosesNear, conditions.IsStuck, conditions.TransformAvailable,
    paths.TruncatePathLocal,
)  # fmt: skip
"""Nav2's nodes whose result rests on TF or odometry."""
_PASSED_ON: dict[type[Node], tuple[str, str]] = {
    paths.RemovePassedGoals: ("input_goals", "output_goals"),
    paths.TruncatePathLocal: ("input_path", "output_path"),
}
_UNKNOWN_ERROR = {
    "FollowPath": 100, "ComputePathToPose": 200, "ComputePathThroughPoses": 300,
    "ComputeRoute": 400, "ComputeAndTrackRoute": 400, "SmoothPath": 500, "Spin": 700,
    "BackUp": 710, "DriveOnHeading": 720, "AssistedTeleop": 730, "DockRobot": 999,
    "UndockRobot": 999,
}  # fmt: skip
"""The constant UNKNOWN of each action's result."""


class StandIn(Node):
    """Runs none of its `real` class's code, and gives `unscripted` until a test says otherwise."""

    real: ClassVar[type[Node]]
    unscripted: ClassVar[tuple[Status, ...]] = ()

    def usual_outputs(self, result: Status, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return what the real node writes with such a result, where that is known."""
        if issubclass(self.real, Nav2Action):
            code = 0 if result is SUCCESS else _UNKNOWN_ERROR.get(self.real.__name__, 0)
            return {"error_code_id": code}
        source, target = _PASSED_ON.get(self.real, ("", ""))
        return {target: inputs[source]} if result is SUCCESS and source in inputs else {}

    def _needs_script(self) -> TreeError:
        return TreeError(f"only the test knows its answer: call script({self.name!r}, ...) first")


class _Lasting(StandIn, StatefulAction):
    unscripted = (RUNNING,)


class _Instant(StandIn, SyncAction):
    unscripted = (SUCCESS,)


class _Question(StandIn, Condition):
    def check(self) -> bool:
        raise self._needs_script()


class _Open(StandIn, Decorator):
    def tick(self) -> Result:
        return self.child.execute()


class _Chooser(StandIn, Control):
    def tick(self) -> Result:
        raise self._needs_script()


class _StandingStill(DistanceController):
    def __init__(self) -> None:
        self._place = empty(POSE)

    def robot_pose(self, frame: str | None = None) -> Any:
        return self._place


def stand_in(cls: type[Node]) -> type[Node]:
    """Return a stand-in of the same kind as `cls`."""
    kinds = {Condition: _Question, Decorator: _Open, Control: _Chooser, SyncAction: _Instant}
    base = next((base for kind, base in kinds.items() if issubclass(cls, kind)), _Lasting)
    members = {"real": cls, "on_resume": getattr(cls, "on_resume", StatefulAction.on_resume)}
    return type(cls.__name__, (base,), members)


def without_ros(cls: type[Node]) -> type[Node]:
    """Return the class to build in a test: `cls` itself, unless it is known to need ROS."""
    if issubclass(cls, TopicCondition):
        bases = (OfflineTopicCondition,) if cls is TopicCondition else (cls, OfflineTopicCondition)
        return type(cls.__name__, bases, {})
    if cls is DistanceController:
        return _StandingStill
    return stand_in(cls) if issubclass(cls, (Request, RosPublish, *_ASKS_THE_ROBOT)) else cls
