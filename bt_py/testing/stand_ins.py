"""The classes that take the place of nodes that need ROS or hardware."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from bt_py.core.errors import TreeError
from bt_py.core.kinds import Condition, Control, Decorator, StatefulAction, SyncAction
from bt_py.core.node import Node
from bt_py.core.status import RUNNING, SUCCESS, Status
from bt_py.ros import RosPublish, TopicCondition
from bt_py.ros.request import Request
from bt_py.testing.topics import OfflineTopicCondition


class StandIn(Node):
    """Runs none of its `real` class's code, and gives `unscripted` until a test says otherwise."""

    real: ClassVar[type[Node]]
    unscripted: ClassVar[tuple[Status, ...]] = ()

    def usual_outputs(self, result: Status) -> Mapping[str, Any]:
        """Return what the real node writes with such a result, where that is known."""
        return {}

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
    def tick(self) -> Status:
        return self.child.execute()


class _Chooser(StandIn, Control):
    def tick(self) -> Status:
        raise self._needs_script()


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
    return stand_in(cls) if issubclass(cls, Request | RosPublish) else cls
