"""One of the navigator's two actions: its tree, and its Groot2 server."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.core.run import TreeRun
from bt_py.executor.missions.replies import set_outcome_fields
from bt_py.executor.missions.server import ServedAction
from bt_py.executor.trees.store import TreeStore
from bt_py.monitor import Monitors
from bt_py.nav2.navigator.idle_ticks import TickSkipper
from bt_py.nav2.navigator.options import ActionOptions
from bt_py.nav2.navigator.search import TreeName, TreeSearch
from bt_py.nav2.settings import NavigatorSettings
from bt_py.ros.runtime import RosRuntime


class Navigation(ServedAction):
    """One of the two actions. Unlike a mission, it keeps its run from goal to goal."""

    def __init__(
        self, ros: RosRuntime, settings: NavigatorSettings, store: TreeStore, options: ActionOptions
    ) -> None:
        kind = options.kind
        super().__init__(kind.name, ros.transport.action_type(f"nav2_msgs/action/{kind.type}"))
        self.kind = kind
        self.run: TreeRun | None = None
        self.tree: TreeName | None = None
        self.skipper: TickSkipper | None = None
        self._ros, self._settings, self._store = ros, settings, store
        self.options, self.keys = options, options.keys
        self._statuses = self.type.result.fields.get("waypoint_statuses")
        self.groot = self._open_groot()

    def failure(self, reason: str, code: int = 0) -> Any:
        outcome = {"error_code": code, "error_msg": reason}
        return set_outcome_fields(self.type.result, self.type.result.blank(), outcome)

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

    def _open_groot(self) -> Monitors | None:
        if not self.options.option("enable_groot_monitoring", False):
            return None
        try:
            return Monitors(
                groot_port=self.options.option("groot_server_port", self.kind.groot_port),
                host=self._settings.monitor_host,
                warn=lambda text: self._ros.log.warning(text),
            )
        except OSError as error:
            raise TreeError(str(error)) from None

    def load(self, tree: TreeName, again: bool) -> TreeRun:
        """Make this tree the action's own. The blackboard's values carry over, but not the path."""
        old = self.run
        if old is not None and tree == self.tree and not again:
            return old
        companions = TreeSearch(self.options.folders).companions(tree.file)
        self.run, self.tree = self._store.load(tree.file, tree.id, companions), tree
        if old is not None:
            board = old.tree.blackboard
            keys = [key for key in board.entries if key not in (*board.feeds, self.keys.path)]
            self.run.tree.blackboard.update({key: board[key] for key in keys if key in board})
            self._store.discard(old)
        self.skipper = TickSkipper(self.run)
        if self.groot is not None:
            self.groot.watch(self.run.tree)
        return self.run

    def update_data(self, run: TreeRun) -> None:
        """Give a navigation that is about to begin what the data files have now."""
        self._store.read_data()
        self._store.give_data(run)

    def close_groot(self) -> None:
        """Stop the Groot2 server, if there is one."""
        if self.groot is not None:
            self.groot.close()
            self.groot = None
