"""The `missions.<name>.<option>` parameters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError, did_you_mean
from bt_py.ros.config.options import Convert, choice, name_text, number, plain


class MissionSettings(NamedTuple):
    """One `missions.<name>` group."""

    type: str
    action_name: str
    tree: str = ""
    when_busy: str = "reject"
    queue_size: int = 10
    clean_up: str = ""
    """The ID of the tree that runs after the mission is cancelled, replaced or has failed."""

    @property
    def is_execute_tree(self) -> bool:
        """Whether it has BehaviorTree.ROS2's type, whose goal names the tree."""
        return self.type.replace("/action/", "/") == "btcpp_ros2_interfaces/ExecuteTree"


OPTIONS: dict[str, Convert] = {
    "type": lambda value: plain(str)(value).strip(),
    "tree": name_text,
    "clean_up": name_text,
    "action_name": name_text,
    "when_busy": choice("reject", "replace", "queue"),
    "queue_size": number("1 to 1000", lambda value: 1 <= value <= 1000, int),
}


def read_missions(parameters: Mapping[str, Any]) -> dict[str, MissionSettings]:
    """Read parameters whose names all start with `missions.`, or raise TreeError."""
    groups: dict[str, dict[str, Any]] = {}
    for parameter, value in parameters.items():
        name, _, option = parameter.removeprefix("missions.").rpartition(".")
        try:
            if not name or option not in OPTIONS:
                form = f"missions.<name>.<option> ({', '.join(OPTIONS)})"
                raise ValueError(f"expected {form}{did_you_mean(option, OPTIONS)}")
            groups.setdefault(name, {})[option] = OPTIONS[option](value)
        except ValueError as error:
            raise TreeError(f"parameter '{parameter}': {error}") from None
    missions = {}
    for name, options in groups.items():
        options["action_name"] = options.get("action_name") or name
        mission = missions[name] = MissionSettings(**{"type": "", **options})
        if not mission.type:
            raise TreeError(f"parameter 'missions.{name}.type' is required")
        if not mission.tree and not mission.is_execute_tree:
            raise TreeError(f"parameter 'missions.{name}.tree' is required")
    return missions
