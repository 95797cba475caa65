"""One entry of `missions`: what its goals ask for, and how its results tell the outcome."""

from __future__ import annotations

from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.run import RunState
from bt_py.executor.missions.inputs import refuse_read_only_keys
from bt_py.executor.missions.payload import keys_of_payload
from bt_py.executor.missions.replies import set_outcome_fields
from bt_py.executor.missions.server import ServedAction
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.transport.interface import ActionType, Transport


class Order(NamedTuple):
    """What a goal asks for: a tree's ID, and keys for its blackboard."""

    tree: str
    keys: dict[str, Any]


class Mission(ServedAction):
    """An action of the user's own type, with one tree."""

    def __init__(self, key: str, settings: ExecutorSettings, type: ActionType) -> None:
        self.key, self.options, self._settings = key, settings.missions[key], settings
        super().__init__(self.options.action_name, type)

    def order(self, request: Any) -> Order:
        """Read a goal, or raise TreeError."""
        fields = self.type.goal.values_in(request)
        # ROS keeps a list of numbers in an array.
        keys = {k: v.tolist() if hasattr(type(v), "tolist") else v for k, v in fields.items()}
        refuse_read_only_keys(keys, self._settings, "the goal's field")
        return Order(self.options.tree, keys)

    def outcome(self, state: RunState | None, reason: str) -> dict[str, Any]:
        """Return the result's fields that say how a run ended. With None, there was no run."""
        return {"success": state is RunState.SUCCESS, "message": reason, "error_msg": reason}

    def failure(self, reason: str) -> Any:
        kind = self.type.result
        return set_outcome_fields(kind, kind.blank(), self.outcome(None, reason))


class ExecuteTree(Mission):
    """BehaviorTree.ROS2's action, whose goal names any tree."""

    def order(self, request: Any) -> Order:
        keys = keys_of_payload(request.payload)
        refuse_read_only_keys(keys, self._settings, "the payload's member")
        return Order(request.target_tree or self.options.tree, keys)

    def outcome(self, state: RunState | None, reason: str) -> dict[str, Any]:
        message = reason or "Tree finished with status: SUCCESS"
        return {"node_status": {"status": _NODE_STATUS[state]}, "return_message": message}


_NODE_STATUS = {  # btcpp_ros2_interfaces/NodeStatus
    None: 0,
    RunState.IDLE: 1,  # a halted tree was RUNNING
    RunState.SUCCESS: 2,
    RunState.FAILURE: 3,
    RunState.ERROR: 3,
    RunState.SKIPPED: 4,
}


def make_mission(key: str, settings: ExecutorSettings, type: ActionType) -> Mission:
    """Return the mission of the class that suits its type."""
    cls = ExecuteTree if settings.missions[key].is_execute_tree else Mission
    return cls(key, settings, type)


def make_missions(settings: ExecutorSettings, transport: Transport) -> list[Mission]:
    """Return all that the parameters name, or raise TreeError."""
    missions: dict[str, Mission] = {}
    for key, options in settings.missions.items():
        try:
            kind, name = transport.action_type(options.type), transport.resolve(options.action_name)
            if name in missions:
                raise ValueError(f"the action {name} belongs to '{missions[name].key}'")
        except ValueError as error:
            raise TreeError(f"parameter 'missions.{key}': {error}") from None
        missions[name] = make_mission(key, settings, kind)
    return list(missions.values())
