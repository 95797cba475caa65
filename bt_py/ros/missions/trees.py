"""The trees of all missions, loaded and checked together."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable

from bt_py.core.errors import TreeError, did_you_mean
from bt_py.core.run import TreeRun
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.ros.missions.inputs import inputs_of
from bt_py.ros.missions.mission import Mission, Order
from bt_py.ros.resources import resources_of
from bt_py.ros.store import TreeStore


class MissionTrees:
    """Keeps one run of each tree that never starts, and makes a fresh copy of it for each goal.

    So a goal reads no file, and finds the tree's clients and feeds already connected.
    """

    def __init__(self, store: TreeStore, settings: ExecutorSettings) -> None:
        self.originals: dict[str, dict[str, TreeRun]] = {}
        """By the mission's key, and then by the tree's ID."""
        self.store, self._settings = store, settings

    def load(self, missions: Iterable[Mission]) -> None:
        """Read the files. If any mission's tree is bad, raise TreeError and change nothing."""
        with self.store.all_or_nothing():
            fresh = {mission.key: self._load_trees(mission) for mission in missions}
        for trees in self.originals.values():
            for run in trees.values():
                self.store.discard(run)
        self.originals = fresh
        for trees in fresh.values():
            for run in trees.values():  # or its nodes would answer beside those of its copy
                resources_of(run.tree.context).retire()

    def _load_trees(self, mission: Mission) -> dict[str, TreeRun]:
        settings, tree = self._settings, mission.options.tree
        path, folders = settings.tree_sources()
        inputs = inputs_of(settings, mission.key, mission.type)
        try:
            if not mission.options.is_execute_tree:
                return {tree: self.store.load(path, tree, folders, inputs)}
            trees = self.store.load_all(path, folders)
            if not trees:
                raise TreeError(f"there is no tree in {path}")
            if tree:
                _find(tree, trees)
        except TreeError as error:
            raise TreeError(f"mission '{mission.key}': {error}") from error.__cause__
        return trees

    def find(self, mission: Mission, order: Order) -> TreeRun:
        """Return the original of the tree that a goal asks for, or raise TreeError."""
        return _find(order.tree, self.originals[mission.key])

    def fresh_run(self, mission: Mission, order: Order) -> TreeRun:
        """Build a run that has only the initial values and the goal's keys."""
        run = self.store.copy(self.find(mission, order))
        run.tree.blackboard.inputs = list(order.keys)
        run.tree.blackboard.update(order.keys)
        return run


def _find(name: str, trees: dict[str, TreeRun]) -> TreeRun:
    if name not in trees:
        hint = did_you_mean(name[:100], trees)
        raise TreeError(f"there is no tree with the ID {reprlib.repr(name)}{hint}")
    return trees[name]
