"""One of the navigator's two actions: its tree, and its Groot2 server."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from bt_py.core.data.values import port_type
from bt_py.core.errors import TreeError
from bt_py.core.run import TreeRun
from bt_py.loader.reading.locations import locate
from bt_py.monitor import Monitors
from bt_py.nav2.settings import NavigatorSettings
from bt_py.ros.missions.replies import tell_outcome
from bt_py.ros.missions.server import ServedAction
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.store import TreeStore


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
        self.file = ""
        self._ros, self._settings, self._store = ros, settings, store
        self._default_file = self._find_default_file()
        self.groot = self._open_groot()

    def failure(self, reason: str) -> Any:
        return tell_outcome(
            self.type.result, self.type.result.blank(), {"error_code": 0, "error_msg": reason}
        )

    def _find_default_file(self) -> str:
        given: str = getattr(self._settings, self.kind.tree_parameter)
        if given:
            return given
        from ament_index_python import PackageNotFoundError, get_package_share_directory

        try:
            stock = f"behavior_trees/{self.kind.name}_w_replanning_and_recovery.xml"
            return os.path.join(get_package_share_directory("nav2_bt_navigator"), stock)
        except PackageNotFoundError:
            raise TreeError(
                f"parameter '{self.kind.tree_parameter}' is required, since nav2_bt_navigator,"
                " which has the stock trees, is not installed"
            ) from None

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

    def file_for(self, asked: str) -> str:
        """Return the tree file that a goal's `behavior_tree` means."""
        return os.path.abspath(locate(asked or self._default_file))

    def load(self, file: str, again: bool) -> TreeRun:
        """Make this file's tree the action's own. The blackboard's values carry over."""
        old = self.run
        if old is not None and file == self.file and not again:
            return old
        self.run, self.file = self._store.load(file), file
        if old is not None:
            board = old.tree.blackboard
            self.run.tree.blackboard.update({k: board[k] for k in board if k not in board.feeds})
            self._store.discard(old)
        if self.groot is not None:
            self.groot.watch(self.run.tree)
        return self.run

    def close_groot(self) -> None:
        """Stop the Groot2 server, if there is one."""
        if self.groot is not None:
            self.groot.close()
            self.groot = None
