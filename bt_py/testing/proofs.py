"""Sets up the proofs of a parameter file's rules, for `bt_py verify` and for a test's `verify`."""

from __future__ import annotations

import os
from collections.abc import Iterable

from bt_py.core.errors import TreeError
from bt_py.executor.rules.proofs import Subject, make_provers, subject_for
from bt_py.executor.trees.choice import Load, TreeChoice
from bt_py.loader import Factory
from bt_py.loader.pipeline import FilePath, TreeSource, without_collections
from bt_py.loader.reading.linking import Model
from bt_py.nav2.navigator.params_file import NavigatorFile
from bt_py.ros.config.params_file import navigator_parameters, read_params_file
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.testing.factory import Plugin, make_factory, release_of
from bt_py.testing.unknown import feed_outside_keys
from bt_py.verify.model.setting import Inputs
from bt_py.verify.prover import Prover
from bt_py.verify.rules import Rule, check_names


class ProofSetup:
    """The parameters and the nodes of a proof. The arguments are those of `verify`."""

    def __init__(
        self,
        tree: TreeSource | None,
        params: FilePath | None,
        *,
        plugins: Iterable[Plugin],
        main_tree: str | None,
        node: str | None,
        nav2: str | None,
        allow_unknown: bool,
        models: Iterable[FilePath],
    ) -> None:
        self._tree, self._main_tree = tree, main_tree
        self._navigator: NavigatorFile | None = None
        if params is None:
            own = ExecutorSettings()
        elif given := navigator_parameters(path := os.fspath(params), node):
            self._navigator = NavigatorFile(path, given, release_of(nav2))
            own = ExecutorSettings(topics=self._navigator.settings.topics)
        else:
            own = read_params_file(params, node)
        self._own = own
        self.settings = self._navigator.settings if self._navigator else own
        plugins = [*self.settings.plugins, *plugins]
        self._factory, self.unknown = make_factory(
            own, tree, main_tree, plugins, nav2, allow_unknown, models
        )
        feed_outside_keys(own, self.unknown)

    def provers(self, rules: Iterable[Rule], run_actions: bool = True) -> list[Prover]:
        """Return a prover for each tree. Raise TreeError if a rule names what none of them has."""
        with without_collections():
            provers = make_provers(
                self._subjects(), self.settings, self._factory, may_run_actions=run_actions
            )
        if not (self._main_tree and self._own.missions):  # else a name may be another tree's
            check_names(rules, [prover.names for prover in provers])
        return provers

    def _subjects(self) -> list[Subject]:
        if (navigator := self._navigator) is None:
            subjects = read_subjects(self._own, self._factory, self._tree, self._main_tree)
            return [each.with_inputs(self.unknown.changed_keys) for each in subjects]
        if self._tree is not None:
            return [navigator.subject(self._factory, self._tree, self._main_tree)]
        if not (trees := navigator.default_trees()):
            raise TreeError("name a tree to verify: the navigator's own are not installed")
        return [navigator.subject(self._factory, *each) for each in trees]


def read_subjects(
    settings: ExecutorSettings, factory: Factory, source: TreeSource | None, main_tree: str | None
) -> list[Subject]:
    """Read the trees that an executor would run. `source` stands in their place."""
    choice, subjects = TreeChoice(settings, source, main_tree), []

    def read(load: Load) -> Model:
        board, mains = settings.make_blackboard(), list(load.values())
        return factory.read_trees(choice.source, settings.tree_folders, board, None, mains)

    for key, trees in choice.read(read).items():
        has_fields = key in settings.missions and not settings.missions[key].is_execute_tree
        for tree in trees.values():
            subject = subject_for(tree.name, tree.root, tree.inputs)
            lacks_type = has_fields and tree.inputs is None
            subjects.append(subject._replace(other_inputs=Inputs.UNSET) if lacks_type else subject)
    return subjects
