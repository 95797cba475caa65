"""Loads a node's plugins, and builds its runs with their feeds and resources."""

from __future__ import annotations

from collections.abc import Sequence

from bt_py.core.clock import PausableClock
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.core.run import TreeRun
from bt_py.executor.runner import Runner
from bt_py.executor.trees.data_edits import take_up_edit
from bt_py.executor.trees.key_checks import check_key
from bt_py.executor.trees.reader import CheckedTree, Inputs, TreeReader
from bt_py.loader import Factory
from bt_py.ros import register
from bt_py.ros.checks.nodes import TypeCheck
from bt_py.ros.checks.parameters import ParameterTypes
from bt_py.ros.config.data import nested
from bt_py.ros.config.settings import Settings
from bt_py.ros.resources import TreeResources
from bt_py.ros.runtime import RosRuntime
from bt_py.verify.watcher import watch


class TreeStore:
    """Makes runs that `runner` ticks once they start."""

    factory: Factory

    def __init__(self, ros: RosRuntime, runner: Runner) -> None:
        self.built_from: dict[TreeRun, CheckedTree] = {}
        self._ros, self._runner = ros, runner
        self._bad_edits: dict[str, str] = {}
        ros.parameters.listeners.append(self._on_parameters)
        ros.parameters.check_key = self._check_key

    @property
    def runs(self) -> list[TreeRun]:
        """The runs that have not been discarded, oldest first."""
        return list(self.built_from)

    def open(self) -> None:
        """Load the plugins. From now on only the live parameters can change."""
        self._ros.parameters.configured = True
        for file in self._ros.settings.data_files.values():
            file.forget()
        self.factory = Factory()
        register(self.factory)
        for plugin in self._ros.settings.plugins:
            self.factory.load_plugin(plugin)
        fed = ParameterTypes(self._ros.settings, self._ros.transport).fed
        self.factory.further_checks.append(TypeCheck(self._ros.transport, fed))

    def close(self) -> None:
        """Discard every run."""
        self._ros.parameters.configured = False
        while self.runs:
            self.discard(self.runs[-1])

    def load(self, path: str, main_tree: str | None = None, folders: Sequence[str] = ()) -> TreeRun:
        """Check and build a tree file. An error leaves everything as it was."""
        return self.build(self._reader().read_main(path, main_tree, folders))

    def build(self, checked: CheckedTree) -> TreeRun:
        """Make a fresh run, whose rules are watched. This runs the nodes' `__init__`."""
        resources = TreeResources(self._ros)
        try:
            tree = self.factory.from_model(
                checked.root,
                checked.name,
                clock=PausableClock(self._ros.clock),
                blackboard=self._make_blackboard(resources, checked.inputs),
                host=resources,
            )
        except BaseException:
            resources.release()
            raise
        if checked.rules.claims:
            watch(tree, checked.rules.claims)
        run = TreeRun(tree, resources, self._ros.steady)
        run.on_error = self._ros.log_error
        self._runner.follow(run)
        self.built_from[run] = checked
        return run

    def copy(self, run: TreeRun) -> TreeRun:
        """Make a fresh run of the same tree."""
        return self.build(self.built_from[run])

    def read_data(self, reminds: bool = True) -> None:
        """Read the data files again, for the runs that are built from now on.

        A bad edit is logged and left out. It is logged each time if this `reminds`.
        """
        for key, file in self._ros.settings.data_files.items():
            try:
                take_up_edit(key, file, [each.tree for each in self.runs], self._ros.log)
                self._bad_edits.pop(key, None)
            except TreeError as error:
                if reminds or self._bad_edits.get(key) != str(error):
                    self._ros.log.error(f"data.{key} keeps its old content: {error}")
                self._bad_edits[key] = str(error)

    def give_data(self, run: TreeRun) -> None:
        """Bring the data of a run that was built earlier up to date, before it begins."""
        for key, file in self._ros.settings.data_files.items():
            file.content.put_in(run.tree.blackboard.data[key])

    def discard(self, run: TreeRun) -> None:
        """Stop a run and release what it holds. Its cancelled goals are still followed."""
        del self.built_from[run]
        run.close()

    def _reader(self) -> TreeReader[Settings]:
        return TreeReader(self.factory, self._ros.settings, self._ros.log)

    def _make_blackboard(self, resources: TreeResources, inputs: Inputs) -> Blackboard:
        blackboard = resources.make_blackboard()
        blackboard.inputs = inputs
        return blackboard

    def _check_key(self, key: str, value: object) -> None:
        settings, trees = self._ros.settings, [run.tree for run in self.runs]
        if trees and self._is_kept(key) and not self._changes_nothing(key, value):
            advice = f"to correct it, set live.{key.partition('.')[0]}"
            raise TreeError(f"'blackboard.{key}' is only the first value of a kept key; {advice}")
        values = nested({**settings.blackboard, key: value}, settings.topics)
        given = {*settings.blackboard, *settings.initial_values()}
        if key not in values:  # it is an entry of a map
            whole = key.partition(".")[0]
            check_key(whole, values[whole], trees, given)
            given.add(key)
        check_key(key, value, trees, given)

    def _changes_nothing(self, key: str, value: object) -> bool:
        """Tell whether a kept key has this value now, and had it as its first."""
        live = self._ros.parameters.live_keys
        is_as_now = live is None or live.read(key) in (None, value)
        return is_as_now and value == self._ros.settings.blackboard.get(key)

    def _is_kept(self, key: str) -> bool:
        return not {key, key.partition(".")[0]}.isdisjoint(getattr(self._ros.settings, "keep", ()))

    def _on_parameters(self, names: list[str]) -> None:
        for group, _, key in (name.partition(".") for name in names):
            if group == "blackboard" and self.runs and self._ros.settings.rules:
                self._ros.log.warning(
                    f"blackboard.{key} is set until the executor ends; the rules were proved for"
                    " its earlier value, and are still watched"
                )
            for run in self.runs if group == "blackboard" and not self._is_kept(key) else ():
                board, values = run.tree.blackboard, self._ros.settings.initial_values()
                if key not in values:
                    board.unset(key)  # which the tree may have written, as a key of its own
                whole = key if key in values else key.partition(".")[0]
                if whole not in (board.inputs or ()):
                    board[whole] = values[whole]
