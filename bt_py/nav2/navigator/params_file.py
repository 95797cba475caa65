"""`--params` with the navigator's parameters: `check` and `verify` say what the navigator would."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.executor.rules.proofs import Subject
from bt_py.loader import Factory, Problem
from bt_py.loader.checks.tree_checks import MainTree
from bt_py.loader.codes import Code
from bt_py.loader.pipeline import TreeSource, is_xml_text
from bt_py.nav2 import releases
from bt_py.nav2.navigator.options import (
    add_navigator_keys,
    ignored_parameters,
    navigator_subject,
    read_actions,
)
from bt_py.nav2.navigator.search import TreeName, TreeSearch
from bt_py.nav2.settings import NavigatorSettings


class NavigatorFile:
    """The navigator's section of a parameter file. Raises TreeError if it could not start."""

    def __init__(self, path: str, parameters: Mapping[str, Any], release: str) -> None:
        self._path, self._release = path, release
        self.settings = NavigatorSettings(**releases.PARAMETERS.get(release, {}))
        try:
            self._given = {name: parameters[name] for name in self.settings.load(parameters)}
            self._actions = read_actions(self.settings, self._given)
        except TreeError as error:
            raise TreeError(error.message, path) from None

    def warnings(self) -> list[Problem]:
        """Return what the navigator would log about its parameters."""
        texts = ignored_parameters(self.settings, self._given)
        return [
            Problem(self._path, 0, "warning", text, Code.IGNORED_PARAMETER.text) for text in texts
        ]

    def default_trees(self) -> list[TreeName]:
        """Return the actions' own trees. Nav2's are left out if they are not installed."""
        return [action.tree_for("") for action in self._actions if action.default_tree()]

    def companions(self, file: str) -> Sequence[str]:
        """Return the files in `bt_search_directories` that have a file's subtrees."""
        try:
            return TreeSearch(self._actions[0].folders if self._actions else ()).companions(file)
        except TreeError:
            return ()  # checking the file says why

    def subject(self, factory: Factory, tree: TreeSource, main_tree: str | None) -> Subject:
        """Read one tree, and describe it to the prover."""
        is_file = isinstance(tree, str | os.PathLike) and not is_xml_text(tree)
        board, folders = self.blackboard(), self.companions(str(tree)) if is_file else ()
        model = factory.read_trees(
            tree, folders, board, lambda _: None, [MainTree(main_tree, board)]
        )
        (name,) = model.mains
        return navigator_subject(name, model.roots[name], self.blackboard(), self._actions)

    def blackboard(self) -> Blackboard:
        """Return the blackboard that a navigation begins with."""
        board = self.settings.make_blackboard()
        add_navigator_keys(board, self.settings, self._actions)
        if self._release not in (releases.HUMBLE, releases.JAZZY):
            board.update({action.keys.waypoint_statuses: [] for action in self._actions})
        return board
