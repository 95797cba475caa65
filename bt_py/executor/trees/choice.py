"""Which trees the parameters ask for. The executor, `check` and `verify` all read these."""

from __future__ import annotations

from collections.abc import Callable

from bt_py.executor.missions.inputs import inputs_of, installed_type
from bt_py.executor.trees.reader import CheckedTree, Inputs
from bt_py.loader.checks.tree_checks import MainTree
from bt_py.loader.pipeline import TreeSource
from bt_py.loader.reading.linking import Model
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.transport.interface import ActionType

Load = dict[str, MainTree]
"""The main trees of one reading of the files, by their keys. With none, any tree may be run."""


class TreeChoice:
    """A tree's key is that of its mission, `<mission>.clean_up`, or without missions empty.

    `source` stands in the place of `tree_file`. With `only`, no other ID is chosen.
    """

    def __init__(
        self,
        settings: ExecutorSettings,
        source: TreeSource | None = None,
        only: str | None = None,
        type_of: Callable[[str], ActionType | None] = installed_type,
    ) -> None:
        self.source = settings.tree_sources()[0] if source is None else source
        self._settings = settings
        self._open: list[str] = []
        """The missions whose goals may ask for any tree."""
        named: dict[str, tuple[str | None, Inputs]] = {}
        for key, mission in settings.missions.items():
            if not mission.is_execute_tree:
                named[key] = mission.tree, inputs_of(settings, key, type_of(mission.type))
            elif only:
                named[key] = only, None
            else:
                self._open.append(key)
                if mission.tree and source is None:  # another file need not have the default tree
                    named[key] = mission.tree, None
            if mission.clean_up:
                named[f"{key}.clean_up"] = mission.clean_up, None
        self._named = {key: each for key, each in named.items() if only in (None, each[0])}
        if not self._named and not self._open:
            self._named[""] = only or settings.main_tree or None, ()

    def loads(self) -> list[Load]:
        """Return what to read: first the trees that are named, and then, if need be, every tree."""
        named: Load = {}
        for key, (name, inputs) in self._named.items():
            named[key] = MainTree(name, board := self._settings.make_blackboard())
            board.inputs = inputs
        loads = [named] if named else []
        return [*loads, {}] if self._open else loads

    def read(self, read: Callable[[Load], Model]) -> dict[str, dict[str, CheckedTree]]:
        """Have each load read, and return the trees by their keys, and then by their IDs."""
        models, found = list(map(read, self.loads())), {}
        for key, (name, inputs) in self._named.items():
            name = name or models[0].mains[0]
            found[key] = {name: CheckedTree(name, models[0].roots[name], inputs)}
        for key in self._open:
            roots = models[-1].roots
            found[key] = {name: CheckedTree(name, roots[name], None) for name in sorted(roots)}
        return found
