"""The trees of all missions, loaded and checked together."""

from __future__ import annotations

import reprlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from bt_py.core.errors import TreeError, did_you_mean
from bt_py.core.model import NodeDef
from bt_py.core.run import TreeRun
from bt_py.executor.missions.inputs import inputs_of
from bt_py.executor.missions.mission import Mission
from bt_py.executor.trees.reader import CheckedTree, TreeReader
from bt_py.executor.trees.store import TreeStore
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.ros.resources import resources_of
from bt_py.transport.interface import Log

Reader = TreeReader[ExecutorSettings]


class TreesByMission(NamedTuple):
    """What one load has given."""

    checked: dict[str, dict[str, CheckedTree]]
    """By the mission's key, and then by the tree's ID. A clean-up is under `<key>.clean_up`."""
    refused: dict[str, str]
    """Why each of the other trees cannot run."""
    named: Collection[str] = ()
    """The IDs that the parameters name. The executor can do without any other tree."""


def read_mission_trees(reader: Reader, missions: Sequence[Mission]) -> TreesByMission:
    """Check and prove the trees of all missions. If a named one is bad, raise TreeError."""
    plain = [each for each in missions if each.options.clean_up or not each.options.is_execute_tree]
    roots = _read_together(reader, plain) if plain else {}
    found = [(each.key, tree) for each in missions for tree in _trees_of(reader, each, roots)]
    for each in missions:
        if name := each.options.clean_up:
            found.append((f"{each.key}.clean_up", CheckedTree(name, roots[name], None)))
    trees: dict[str, dict[str, CheckedTree]] = {key: {} for key, _ in found}
    for (key, _), tree in zip(found, reader.prove([tree for _, tree in found]), strict=True):
        trees[key][tree.name] = tree
    named = {name for each in missions for name in (each.options.tree, each.options.clean_up)}
    return TreesByMission(trees, reader.refused, named)


def _read_together(reader: Reader, missions: Sequence[Mission]) -> Mapping[str, NodeDef]:
    """Read the files once for all these missions. An error names the first that has one."""
    path, folders = reader.settings.tree_sources()
    mains = [
        (each.options.tree, inputs_of(reader.settings, each.key, each.type))
        for each in missions
        if not each.options.is_execute_tree
    ]
    mains += [(each.options.clean_up, None) for each in missions if each.options.clean_up]
    if len(missions) == 1:
        with _blaming(missions[0].key):
            return reader.read(path, folders, mains)
    try:
        return reader.read(path, folders, mains)
    except TreeError:
        middle = len(missions) // 2
        for half in (missions[:middle], missions[middle:]):
            _read_together(reader, half)
        raise


def _trees_of(reader: Reader, mission: Mission, roots: Mapping[str, NodeDef]) -> list[CheckedTree]:
    (path, folders), tree = reader.settings.tree_sources(), mission.options.tree
    with _blaming(mission.key):
        if not mission.options.is_execute_tree:
            inputs = inputs_of(reader.settings, mission.key, mission.type)
            return [CheckedTree(tree, roots[tree], inputs)]
        roots = reader.read(path, folders)
        trees = {name: CheckedTree(name, roots[name], None) for name in sorted(roots)}
        if tree:
            _find(tree, trees, reader.refused)
        if not trees:
            raise TreeError(next(iter(reader.refused.values()), f"there is no tree in {path}"))
        return list(trees.values())


class MissionTrees:
    """Makes a fresh run for each goal, and keeps one run of each tree that never starts.

    So a goal reads no file, and finds the tree's clients and feeds already connected.
    """

    def __init__(self, store: TreeStore, log: Log) -> None:
        self.store = store
        self.trees = TreesByMission({}, {})
        self._log = log
        self._idle_runs: list[TreeRun] = []
        self._is_built = True

    def replace(self, trees: TreesByMission, build_now: bool = True) -> None:
        """Use these trees from the next goal on. If building raises TreeError, nothing changes.

        A node's `__init__` may take any time, so while a mission runs, building must wait.
        """
        if build_now:
            self._build_idle_runs(trees)
        self.trees, self._is_built = trees, build_now

    def close(self) -> None:
        """Forget the trees. The store discards their runs."""
        self.trees, self._idle_runs = TreesByMission({}, {}), []

    def check(self, mission: Mission, tree: str) -> None:
        """Raise TreeError if a goal of this mission cannot ask for this tree."""
        _find(tree, self.trees.checked[mission.key], self.trees.refused)

    def build(self, mission: Mission, tree: str, is_clean_up: bool) -> TreeRun:
        """Return a run that has only the initial values, or raise."""
        if not is_clean_up:
            self.store.read_data()
        if not self._is_built:
            self.replace(self.trees)
        key = f"{mission.key}.clean_up" if is_clean_up else mission.key
        return self.store.build(_find(tree, self.trees.checked[key], self.trees.refused))

    def discard(self, run: TreeRun) -> None:
        """Release a run that was never adopted."""
        self.store.discard(run)

    def _build_idle_runs(self, trees: TreesByMission) -> None:
        fresh: list[TreeRun] = []
        try:
            for key, of_mission in trees.checked.items():
                for name, tree in list(of_mission.items()):
                    with _blaming(key):
                        try:
                            fresh.append(self.store.build(tree))
                        except TreeError as error:
                            if name in trees.named or len(of_mission) == 1:
                                raise
                            trees.refused[name] = str(error)
                            del of_mission[name]
                            self._log.error(f"the tree {name} is left out: {error}")
        except BaseException:
            for run in fresh:
                self.store.discard(run)
            raise
        for run in self._idle_runs:
            self.store.discard(run)
        self._idle_runs = fresh
        for run in fresh:  # or its nodes would answer beside those of a goal's run
            resources_of(run.tree.context).retire()


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except TreeError as error:
        raise TreeError(f"mission '{key}': {error}") from error.__cause__


def _find(name: str, trees: Mapping[str, CheckedTree], refused: Mapping[str, str]) -> CheckedTree:
    if name not in trees and name in refused:
        raise TreeError(f"the tree '{name}' cannot run: {refused[name]}")
    if name not in trees:
        hint = did_you_mean(name[:100], trees)
        raise TreeError(f"there is no tree with the ID {reprlib.repr(name)}{hint}")
    return trees[name]
