"""The trees of all missions, loaded and checked together."""

from __future__ import annotations

import reprlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import NamedTuple

from bt_py.core.errors import TreeError, did_you_mean
from bt_py.core.run import TreeRun
from bt_py.executor.missions.mission import Mission
from bt_py.executor.trees.choice import Load, TreeChoice
from bt_py.executor.trees.reader import CheckedTree, TreeReader
from bt_py.executor.trees.store import TreeStore
from bt_py.loader.reading.linking import Model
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
    types = {each.options.type: each.type for each in missions}
    trees = TreeChoice(reader.settings, type_of=types.get).read(partial(_read_together, reader))
    for key in (key for key, found in trees.items() if not found):
        nothing = f"there is no tree in {reader.settings.tree_sources()[0]}"
        raise TreeError(f"mission '{key}': {next(iter(reader.refused.values()), nothing)}")
    proved = iter(reader.prove([tree for each in trees.values() for tree in each.values()]))
    checked = {key: {name: next(proved) for name in each} for key, each in trees.items()}
    named = {name for each in missions for name in (each.options.tree, each.options.clean_up)}
    return TreesByMission(checked, reader.refused, named)


def _read_together(reader: Reader, load: Load) -> Model:
    """Read the files once for all these trees. An error names the first mission that has one."""
    keys, middle = list(load), len(load) // 2
    try:
        with _blaming(keys[0]) if len(keys) == 1 else nullcontext():
            return reader.read(*reader.settings.tree_sources(), list(load.values()))
    except TreeError:
        for half in (keys[:middle], keys[middle:]) if middle else ():
            _read_together(reader, {key: load[key] for key in half})
        raise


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
