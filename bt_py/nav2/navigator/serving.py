"""One of the navigator's two actions: its tree, and its Groot2 server."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.values import port_type
from bt_py.core.errors import TreeError
from bt_py.core.run import TreeRun
from bt_py.executor.missions.replies import tell_outcome
from bt_py.executor.missions.server import ServedAction
from bt_py.executor.store import TreeStore
from bt_py.loader.reading.locations import find_package, is_python
from bt_py.monitor import Monitors
from bt_py.nav2.navigator.idle_ticks import TickSkipper
from bt_py.nav2.navigator.search import Search, TreeName
from bt_py.nav2.settings import NavigatorSettings
from bt_py.ros.runtime import RosRuntime


class Kind(NamedTuple):
    """What tells the two actions apart."""

    name: str
    type: str
    tree_parameter: str
    groot_port: int
    several: bool


TO_POSE = Kind("navigate_to_pose", "NavigateToPose", "default_nav_to_pose_bt_xml", 1667, False)
THROUGH_POSES = Kind(
    "navigate_through_poses", "NavigateThroughPoses", "default_nav_through_poses_bt_xml", 1669, True
)


class Keys(NamedTuple):
    """Where one action keeps things on its blackboard. Each has a `<name>_blackboard_id`."""

    goal: str
    goals: str
    path: str
    waypoint_statuses: str
    tracking_feedback: str


def _stock_folder() -> str | None:
    package = find_package("nav2_bt_navigator", os.sep)
    return package and os.path.join(package, "behavior_trees")


def kind_of(name: str, plugin: str | None) -> Kind:
    """Find the action that an entry of `navigators` stands for."""
    for kind in (TO_POSE, THROUGH_POSES):
        stock = [f"nav2_bt_navigator{joint}{kind.type}Navigator" for joint in ("::", "/")]
        if plugin in stock or (plugin is None and name == kind.name):
            return kind
    raise TreeError(
        f"parameter 'navigators': '{name}' is not one of Nav2's own two, and a C++ navigator"
        " plugin cannot be loaded"
    )


class Navigation(ServedAction):
    """One of the two actions. Unlike a mission, it keeps its run from goal to goal."""

    def __init__(
        self, ros: RosRuntime, settings: NavigatorSettings, store: TreeStore, kind: Kind
    ) -> None:
        super().__init__(kind.name, ros.transport.action_type(f"nav2_msgs/action/{kind.type}"))
        self.kind = kind
        self.run: TreeRun | None = None
        self.tree: TreeName | None = None
        self.rest: TickSkipper | None = None
        self._ros, self._settings, self._store = ros, settings, store
        self._default_tree = self._find_default_tree()
        self._folders = settings.bt_search_directories or [*filter(None, [_stock_folder()])]
        self.keys = Keys(*(self._setting(f"{name}_blackboard_id") for name in Keys._fields))
        self.search_window: float = self._setting("search_window")
        self._statuses = self.type.result.fields.get("waypoint_statuses")
        self.groot = self._open_groot()

    def failure(self, reason: str, code: int = 0) -> Any:
        outcome = {"error_code": code, "error_msg": reason}
        return tell_outcome(self.type.result, self.type.result.blank(), outcome)

    def code(self, name: str) -> int:
        """Return one of the result's error codes. Before Kilted it has none, which gives 0."""
        return int(self.type.result.constants.get(name, 0))

    def begin_statuses(self, board: Blackboard, poses: list[Any]) -> None:
        """Make each pose's status pending, in a release that has those."""
        if self._statuses is not None:
            pending = [{"waypoint_index": at, "waypoint_pose": p} for at, p in enumerate(poses)]
            board[self.keys.waypoint_statuses] = self._statuses.convert(pending, {})

    def statuses(self, board: Blackboard) -> list[Any] | None:
        """Return the poses' statuses, or None if the action has none or the key has no such."""
        with suppress(ValueError):
            if self._statuses is not None:
                return list(self._statuses.convert(board.get(self.keys.waypoint_statuses), {}))
        return None

    def _find_default_tree(self) -> str:
        given: str = getattr(self._settings, self.kind.tree_parameter)
        if given:
            return given
        if (folder := _stock_folder()) is None:
            raise TreeError(
                f"parameter '{self.kind.tree_parameter}' is required, since nav2_bt_navigator,"
                " which has the stock trees, is not installed"
            )
        return os.path.join(folder, f"{self.kind.name}_w_replanning_and_recovery.xml")

    def _setting(self, name: str) -> Any:
        """Return a parameter that may be given for this action alone, as from Lyrical on."""
        return self._option(name, getattr(self._settings, name))

    def _option(self, name: str, default: Any) -> Any:
        value = self._ros.parameters.values.get(name := f"{self.kind.name}.{name}")
        try:
            return default if value is None else port_type(type(default)).convert(value, {})
        except ValueError as error:
            raise TreeError(f"parameter '{name}': {error}") from None

    def _open_groot(self) -> Monitors | None:
        if not self._option("enable_groot_monitoring", False):
            return None
        try:
            return Monitors(
                groot_port=self._option("groot_server_port", self.kind.groot_port),
                host=self._settings.monitor_host,
                warn=lambda text: self._ros.log.warning(text),
            )
        except OSError as error:
            raise TreeError(str(error)) from None

    def tree_for(self, asked: str) -> TreeName:
        """Return the tree that a goal's `behavior_tree` means."""
        tree = Search(self._folders).tree(asked or self._default_tree)
        if asked and is_python(tree.file) and tree.file != self.tree_for("").file:
            raise TreeError(
                "a goal cannot name a Python file, since that would run it;"
                f" make it the parameter '{self.kind.tree_parameter}'",
                tree.file,
            )
        return tree

    def load(self, tree: TreeName, again: bool) -> TreeRun:
        """Make this tree the action's own. The blackboard's values carry over, but not the path."""
        old = self.run
        if old is not None and tree == self.tree and not again:
            return old
        companions = Search(self._folders).companions(tree.file)
        self.run, self.tree = self._store.load(tree.file, tree.id, companions), tree
        if old is not None:
            board = old.tree.blackboard
            keys = [key for key in board.entries if key not in (*board.feeds, self.keys.path)]
            self.run.tree.blackboard.update({key: board[key] for key in keys if key in board})
            self._store.discard(old)
        self.rest = TickSkipper(self.run)
        if self.groot is not None:
            self.groot.watch(self.run.tree)
        return self.run

    def close_groot(self) -> None:
        """Stop the Groot2 server, if there is one."""
        if self.groot is not None:
            self.groot.close()
            self.groot = None
