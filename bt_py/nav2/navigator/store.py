"""The navigator's trees: each begins with the keys that Nav2's navigator puts on a blackboard."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from bt_py.core.data.blackboard import Blackboard
from bt_py.executor.rules.proofs import Subject
from bt_py.executor.runner import Runner
from bt_py.executor.trees.reader import CheckedTree, Inputs, TreeReader
from bt_py.executor.trees.store import TreeStore
from bt_py.nav2.navigator.options import add_navigator_keys, navigator_subject
from bt_py.nav2.navigator.serving import Navigation
from bt_py.nav2.settings import NavigatorSettings
from bt_py.ros.config.settings import Settings
from bt_py.ros.resources import TreeResources
from bt_py.ros.runtime import RosRuntime


class NavigatorStore(TreeStore):
    """`actions` returns the actions that are served."""

    def __init__(
        self,
        ros: RosRuntime,
        runner: Runner,
        settings: NavigatorSettings,
        actions: Callable[[], Sequence[Navigation]],
    ) -> None:
        super().__init__(ros, runner)
        self.actions, self._settings = actions, settings

    def add_own_keys(self, board: Blackboard) -> Blackboard:
        """Give a new blackboard the navigator's keys, and return it."""
        add_navigator_keys(board, self._settings, [action.options for action in self.actions()])
        for action in self.actions():
            action.begin_statuses(board, [])
        return board

    def _make_blackboard(self, resources: TreeResources, inputs: Inputs) -> Blackboard:
        return self.add_own_keys(super()._make_blackboard(resources, inputs))

    def _reader(self) -> TreeReader[Settings]:
        return _Reader(self, self._ros)


class _Reader(TreeReader[Settings]):
    reads_every_tree = False

    def __init__(self, store: NavigatorStore, ros: RosRuntime) -> None:
        super().__init__(store.factory, ros.settings, ros.log)
        self._store = store

    def blackboard(self, inputs: Inputs) -> Blackboard:
        return self._store.add_own_keys(super().blackboard(inputs))

    def subject(self, tree: CheckedTree) -> Subject:
        actions = [action.options for action in self._store.actions()]
        return navigator_subject(tree.name, tree.root, self.blackboard(()), actions)
