"""What the navigator's parameters say about its actions. `bt_py check` reads them without ROS."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.lazy import LazyEntry
from bt_py.core.data.values import port_type
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.executor.rules.proofs import Subject
from bt_py.loader.reading.locations import find_package, is_python
from bt_py.nav2.navigator.libraries import OWN_LIBRARIES
from bt_py.nav2.navigator.results import clear_errors
from bt_py.nav2.navigator.search import TreeName, TreeSearch
from bt_py.nav2.nodes.ports import PATH, POSE, empty
from bt_py.nav2.settings import NavigatorSettings
from bt_py.ros.config.settings import Settings


class ActionVariant(NamedTuple):
    """What tells the two actions apart."""

    name: str
    type: str
    tree_parameter: str
    groot_port: int
    several: bool


TO_POSE = ActionVariant(
    "navigate_to_pose", "NavigateToPose", "default_nav_to_pose_bt_xml", 1667, False
)
THROUGH_POSES = ActionVariant(
    "navigate_through_poses", "NavigateThroughPoses", "default_nav_through_poses_bt_xml", 1669, True
)


class BlackboardIds(NamedTuple):
    """Where one action keeps things on its blackboard. Each has a `<name>_blackboard_id`."""

    goal: str
    goals: str
    path: str
    waypoint_statuses: str
    tracking_feedback: str


def _stock_folder() -> str | None:
    package = find_package("nav2_bt_navigator", os.sep)
    return package and os.path.join(package, "behavior_trees")


def _kind_of(name: str, plugin: str | None) -> ActionVariant:
    """Find the action that an entry of `navigators` stands for."""
    for kind in (TO_POSE, THROUGH_POSES):
        stock = [f"nav2_bt_navigator{joint}{kind.type}Navigator" for joint in ("::", "/")]
        if plugin in stock or (plugin is None and name == kind.name):
            return kind
    raise TreeError(
        f"parameter 'navigators': '{name}' is not one of Nav2's own two, and a C++ navigator"
        " plugin cannot be loaded"
    )


class ActionOptions:
    """The parameters of one action. `given` has those that are not among the settings."""

    def __init__(
        self, kind: ActionVariant, settings: NavigatorSettings, given: Mapping[str, Any]
    ) -> None:
        self.kind, self._settings, self._given = kind, settings, given
        self.keys = BlackboardIds(
            *(self._setting(f"{name}_blackboard_id") for name in BlackboardIds._fields)
        )
        self.search_window: float = self._setting("search_window")
        self.folders = settings.bt_search_directories or [*filter(None, [_stock_folder()])]

    def option(self, name: str, default: Any) -> Any:
        """Return the parameter `<action>.<name>`, as the type of its default."""
        value = self._given.get(name := f"{self.kind.name}.{name}")
        try:
            return default if value is None else port_type(type(default)).convert(value, {})
        except ValueError as error:
            raise TreeError(f"parameter '{name}': {error}") from None

    def default_tree(self) -> str | None:
        """Return the tree for a goal that names none, or None if Nav2's is not installed."""
        given: str = getattr(self._settings, self.kind.tree_parameter)
        if given or (folder := _stock_folder()) is None:
            return given or None
        return os.path.join(folder, f"{self.kind.name}_w_replanning_and_recovery.xml")

    def tree_for(self, asked: str) -> TreeName:
        """Return the tree that a goal's `behavior_tree` means."""
        name = asked or self.default_tree()
        if name is None:
            raise TreeError(
                f"parameter '{self.kind.tree_parameter}' is required, since nav2_bt_navigator,"
                " which has the stock trees, is not installed"
            )
        tree = TreeSearch(self.folders).tree(name)
        if asked and is_python(tree.file) and tree.file != self.tree_for("").file:
            raise TreeError(
                "a goal cannot name a Python file, since that would run it;"
                f" make it the parameter '{self.kind.tree_parameter}'",
                tree.file,
            )
        return tree

    def _setting(self, name: str) -> Any:
        """Return a parameter that may be given for this action alone, as from Lyrical on."""
        return self.option(name, getattr(self._settings, name))


def read_actions(settings: NavigatorSettings, given: Mapping[str, Any]) -> list[ActionOptions]:
    """Return the actions that `navigators` asks for, or raise TreeError."""
    kinds = [_kind_of(name, given.get(f"{name}.plugin")) for name in settings.navigators]
    return [ActionOptions(kind, settings, given) for kind in dict.fromkeys(kinds)]


def add_navigator_keys(
    board: Blackboard, settings: NavigatorSettings, actions: Sequence[ActionOptions]
) -> None:
    """Give a new blackboard the keys that Nav2's navigator puts there."""
    for keys in (action.keys for action in actions):
        if keys.path not in board.feeds:
            board.entries[keys.path] = LazyEntry(keys.path)
        board.update({keys.goal: empty(POSE), keys.goals: [], keys.path: empty(PATH)})
    board["number_recoveries"] = 0
    clear_errors(board, settings)
    if "initial_pose_received" not in board.entries:
        board["initial_pose_received"] = False


def navigator_subject(
    name: str, root: NodeDef, board: Blackboard, actions: Sequence[ActionOptions]
) -> Subject:
    """Describe a tree to the prover. Its blackboard lasts from goal to goal, but for the paths."""
    goals = [key for action in actions for key in (action.keys.goal, action.keys.goals)]
    paths = [action.keys.path for action in actions]
    entries = board.entries.items()
    values = {key: entry.value for key, entry in entries if isinstance(entry.value, int | str)}
    return Subject(name, root, inputs=goals, values=values, reset_keys=paths)


def ignored_parameters(settings: NavigatorSettings, given: Mapping[str, Any]) -> Iterator[str]:
    """Yield a warning for each parameter that the user may expect to have an effect."""
    for name in given:
        try:
            Settings.refuse_near_miss(settings, name)
        except TreeError as error:
            yield str(error)
    for library in settings.plugin_lib_names:
        if library not in OWN_LIBRARIES:
            yield (
                f"plugin_lib_names: the C++ library {library} is not loaded, so a tree that"
                " uses its nodes will not load; list Python versions of them in 'plugins'"
            )
