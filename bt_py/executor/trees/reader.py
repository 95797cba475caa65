"""Reads tree files, checks them and proves their rules. No node is built, and ROS is not used."""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.model import NodeDef
from bt_py.executor.rules.checker import TreeRules, prove_rules
from bt_py.executor.rules.proofs import Subject, subject_for
from bt_py.executor.trees.bad_files import read_good_files, tree_ids_in
from bt_py.loader import Factory, Problem
from bt_py.loader.checks.tree_checks import MainTree
from bt_py.loader.reading.linking import Model
from bt_py.loader.reading.locations import locate
from bt_py.ros.config.settings import Settings
from bt_py.transport.interface import Log

S = TypeVar("S", bound=Settings)
Inputs = Collection[str] | None
"""The keys that a goal writes before the first tick. None is any key."""


class CheckedTree(NamedTuple):
    """A tree that has passed the checks. Runs are built from it without reading a file."""

    name: str
    root: NodeDef
    inputs: Inputs = ()
    rules: TreeRules = TreeRules()


class TreeReader(Generic[S]):
    """One load. It keeps the parameters as they are now, so it may be used on another thread."""

    reads_every_tree = True
    """Whether one load has all of the node's trees, so that each rule must be about one of them."""

    def __init__(self, factory: Factory, settings: S, log: Log) -> None:
        self.settings = copy.copy(settings)
        self.settings.blackboard = dict(settings.blackboard)
        self.log = log
        self.refused: dict[str, str] = {}
        """The error of each tree whose file has been left out."""
        self._factory = factory
        self._warned: set[Problem] = set()

    def read_main(self, path: str, main_tree: str | None, folders: Sequence[str]) -> CheckedTree:
        """Check a file's main tree and prove its rules, or raise TreeError."""
        model = self.read(path, folders, [MainTree(main_tree, self.blackboard(()))])
        (name,) = model.mains
        return self.prove([CheckedTree(name, model.roots[name])])[0]

    def read(self, path: str, folders: Sequence[str], mains: Sequence[MainTree] = ()) -> Model:
        """Check the trees in some files. Without `mains`, any may be run, with any inputs."""
        board = self.blackboard(None)
        read = partial(self._factory.read_trees, path, folders, board, self._warn, mains)
        if any(each.name is None for each in mains) and not tree_ids_in(locate(path)):
            return read()  # with a file left out, a subtree could be taken for the only tree
        model, bad = read_good_files(read, path, folders)
        for file, problem in bad.items():
            self.refused |= dict.fromkeys(tree_ids_in(file), str(problem))
            self.log.error(f"{file} is left out, with its trees: {problem}")
        return model

    def prove(self, trees: Sequence[CheckedTree]) -> list[CheckedTree]:
        """Return the trees with their rules. If one can break a rule, raise TreeError."""
        subjects = [self.subject(each) for each in trees]
        found = prove_rules(subjects, self.settings, self._factory, self.log, self.reads_every_tree)
        return [tree._replace(rules=rules) for tree, rules in zip(trees, found, strict=True)]

    def blackboard(self, inputs: Inputs) -> Blackboard:
        """Return a blackboard as a run would begin with it, but with feeds that stay empty."""
        blackboard = self.settings.make_blackboard()
        blackboard.inputs = inputs
        return blackboard

    def subject(self, tree: CheckedTree) -> Subject:
        """Describe a tree to the prover."""
        return subject_for(tree.name, tree.root, tree.inputs)

    def _warn(self, problem: Problem) -> None:
        """Log a warning once, although several missions may share its tree."""
        if problem not in self._warned:
            self._warned.add(problem)
            self.log.warning(str(problem))
