"""The trees of all missions, loaded and checked together."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from bt_py.core.errors import TreeError, did_you_mean
from bt_py.core.model import NodeDef
from bt_py.core.run import TreeRun
from bt_py.executor.missions.inputs import inputs_of
from bt_py.executor.missions.mission import Mission, Order
from bt_py.executor.store import Inputs, TreeStore
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.ros.resources import resources_of


class MissionTrees:
    """Keeps one run of each tree that never starts, and makes a fresh copy of it for each goal.

    So a goal reads no file, and finds the tree's clients and feeds already connected.
    """

    def __init__(self, store: TreeStore, settings: ExecutorSettings) -> None:
        self.originals: dict[str, dict[str, TreeRun]] = {}
        """By the mission's key, and then by the tree's ID."""
        self.store, self._settings = store, settings

    def load(self, missions: Sequence[Mission]) -> None:
        """Read the files. If any mission's tree is bad, raise TreeError and change nothing."""
        with self.store.all_or_nothing():
            plain = [each for each in missions if not each.options.is_execute_tree]
            roots = self._read_together(plain) if plain else {}
            fresh = {mission.key: self._build(mission, roots) for mission in missions}
        for trees in self.originals.values():
            for run in trees.values():
                self.store.discard(run)
        self.originals = fresh
        for trees in fresh.values():
            for run in trees.values():  # or its nodes would answer beside those of its copy
                resources_of(run.tree.context).retire()

    def _read_together(self, missions: Sequence[Mission]) -> Mapping[str, NodeDef]:
        """Read the files once for all these missions. An error names the first that has one."""
        path, folders = self._settings.tree_sources()
        mains = [(each.options.tree, self._inputs(each)) for each in missions]
        if len(missions) == 1:
            with _blaming(missions[0]):
                return self.store.read(path, folders, mains)
        try:
            return self.store.read(path, folders, mains)
        except TreeError:
            middle = len(missions) // 2
            for half in (missions[:middle], missions[middle:]):
                self._read_together(half)
            raise

    def _build(self, mission: Mission, roots: Mapping[str, NodeDef]) -> dict[str, TreeRun]:
        (path, folders), tree = self._settings.tree_sources(), mission.options.tree
        with _blaming(mission):
            if not mission.options.is_execute_tree:
                return {tree: self.store.build(roots[tree], tree, self._inputs(mission))}
            roots = self.store.read(path, folders)
            trees = {name: self.store.build(roots[name], name, None) for name in sorted(roots)}
            if not trees:
                raise TreeError(f"there is no tree in {path}")
            if tree:
                _find(tree, trees)
            return trees

    def _inputs(self, mission: Mission) -> Inputs:
        return inputs_of(self._settings, mission.key, mission.type)

    def find(self, mission: Mission, order: Order) -> TreeRun:
        """Return the original of the tree that a goal asks for, or raise TreeError."""
        return _find(order.tree, self.originals[mission.key])

    def fresh_run(self, mission: Mission, order: Order) -> TreeRun:
        """Build a run that has only the initial values and the goal's keys."""
        run = self.store.copy(self.find(mission, order))
        run.tree.blackboard.inputs = list(order.keys)
        run.tree.blackboard.update(order.keys)
        return run


@contextmanager
def _blaming(mission: Mission) -> Iterator[None]:
    try:
        yield
    except TreeError as error:
        raise TreeError(f"mission '{mission.key}': {error}") from error.__cause__


def _find(name: str, trees: dict[str, TreeRun]) -> TreeRun:
    if name not in trees:
        hint = did_you_mean(name[:100], trees)
        raise TreeError(f"there is no tree with the ID {reprlib.repr(name)}{hint}")
    return trees[name]
