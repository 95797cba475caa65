"""Loads a node's plugins, and builds its trees with their feeds and resources."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from bt_py.core.clock import PausableClock
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.core.run import TreeRun
from bt_py.core.tree import Tree
from bt_py.executor.key_checks import check_key
from bt_py.executor.rules.checker import RuleChecker
from bt_py.executor.runner import Runner
from bt_py.loader import Factory, Problem
from bt_py.loader.checks.tree_checks import MainTree
from bt_py.ros import register
from bt_py.ros.checks.nodes import TypeCheck
from bt_py.ros.checks.parameters import ParameterTypes
from bt_py.ros.resources import TreeResources
from bt_py.ros.runtime import RosRuntime

Inputs = Collection[str] | None
"""The keys that a goal writes before the first tick. None is any key."""


class TreeStore:
    """Makes runs that `runner` ticks once they start. `fill` adds to each new blackboard."""

    factory: Factory

    def __init__(
        self, ros: RosRuntime, runner: Runner, fill: Callable[[Blackboard], None] = lambda _: None
    ) -> None:
        self.runs: list[TreeRun] = []
        self._ros, self._runner, self._fill = ros, runner, fill
        self.gate = RuleChecker(ros)
        self._is_loading = False
        self._warned: set[Problem] = set()
        ros.parameters.listeners.append(self._on_parameters)
        ros.parameters.check_key = self._check_key

    def open(self) -> None:
        """Load the plugins. From now on only the live parameters can change."""
        self._ros.parameters.configured = True
        self.factory = Factory()
        register(self.factory)
        for plugin in self._ros.settings.plugins:
            self.factory.load_plugin(plugin)
        fed = ParameterTypes(self._ros.settings, self._ros.transport).fed
        self.factory.further_checks.append(TypeCheck(self._ros.transport, fed))

    def close(self) -> None:
        """Discard every run."""
        self._ros.parameters.configured = False
        self.gate.close()
        while self.runs:
            self.discard(self.runs[-1])

    def load(self, path: str, main_tree: str | None = None, folders: Sequence[str] = ()) -> TreeRun:
        """Check and build a tree file. An error leaves everything as it was."""
        make = partial(
            self.factory.from_file, path, main_tree=main_tree, warn=self._warn, folders=folders
        )
        with self.all_or_nothing():
            return self._build(make)

    def read(
        self, path: str, folders: Sequence[str], mains: Sequence[tuple[str, Inputs]] = ()
    ) -> Mapping[str, NodeDef]:
        """Check the trees in some files, and return their descriptions by ID.

        `mains` has the IDs of those that will be run, each with the keys that its goals write.
        Without it, any tree may be run, by goals that write any key.
        """
        resources = TreeResources(self._ros)
        try:
            board = partial(self._make_blackboard, resources)
            trees = [MainTree(name, board(inputs)) for name, inputs in mains]
            return self.factory.read_trees(path, folders, board(None), self._warn, trees)
        finally:
            resources.release()

    def build(self, root: NodeDef, name: str, inputs: Inputs = ()) -> TreeRun:
        """Build a tree whose description has been checked."""
        return self._build(partial(self.factory.from_model, root, name), inputs)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Discard the runs that a block makes if it raises, or if one of them can break a rule."""
        kept, is_outermost, self._is_loading = len(self.runs), not self._is_loading, True
        try:
            yield
            if is_outermost and self._ros.settings.rules:
                self.gate.admit([run.tree for run in self.runs[kept:]], self.factory)
        except BaseException:
            while len(self.runs) > kept:
                self.discard(self.runs[-1])
            raise
        finally:
            self._is_loading = not is_outermost

    def copy(self, run: TreeRun) -> TreeRun:
        """Build a fresh tree from the same description."""
        fresh = self.build(run.tree.root.spec, run.tree.name)
        self.gate.admit_copy(run.tree, fresh.tree)
        return fresh

    def discard(self, run: TreeRun) -> None:
        """Stop a run and let go of it. Its cancelled goals are still followed."""
        self.runs.remove(run)
        self.gate.forget(run.tree)
        run.close()

    def _warn(self, problem: Problem) -> None:
        """Log a warning once for each load, although several missions may share its tree."""
        if problem not in self._warned:
            self._warned.add(problem)
            self._ros.log.warning(str(problem))
            self._ros.loop.call_soon(self._warned.clear)

    def _build(self, make: Callable[..., Tree], inputs: Inputs = ()) -> TreeRun:
        resources = TreeResources(self._ros)
        try:
            blackboard = self._make_blackboard(resources, inputs)
            tree = make(clock=PausableClock(self._ros.clock), blackboard=blackboard, host=resources)
        except BaseException:
            resources.release()
            raise
        run = TreeRun(tree, resources, self._ros.steady)
        run.on_error = self._ros.log_error
        self._runner.follow(run)
        self.runs.append(run)
        return run

    def _make_blackboard(self, resources: TreeResources, inputs: Inputs) -> Blackboard:
        feeds = {}
        for key, feed in self._ros.settings.topics.items():
            try:
                feeds[key] = resources.keyed_feed(key, feed)
            except (ValueError, TreeError) as error:
                raise TreeError(f"parameter 'topics.{key}': {error}") from None
        blackboard = self._ros.settings.make_blackboard(feeds)
        blackboard.inputs = inputs
        self._fill(blackboard)
        return blackboard

    def _check_key(self, key: str, value: object) -> None:
        check_key(key, value, [run.tree for run in self.runs], self._ros.settings.blackboard)

    def _on_parameters(self, names: list[str]) -> None:
        for group, _, key in (name.partition(".") for name in names):
            for run in self.runs if group == "blackboard" else ():
                if key not in (run.tree.blackboard.inputs or ()):
                    run.tree.blackboard[key] = self._ros.settings.initial_value(key)
