"""The robot's rules in a test: they are watched in every tick."""

from __future__ import annotations

from bt_py.core.errors import TreeError
from bt_py.core.tree import Tree
from bt_py.executor.rules.proofs import make_provers, read_subjects, subject_of
from bt_py.loader import Factory
from bt_py.loader.pipeline import TreeSource
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.verify.rules import check_names
from bt_py.verify.watcher import watch


def watch_rules(
    tree: Tree, settings: ExecutorSettings, factory: Factory, source: TreeSource
) -> None:
    """Make a tick that breaks a rule raise. A rule may be about another of the robot's trees."""
    rules = list(settings.rules.values())
    (prover,) = make_provers([subject_of(tree)], settings, factory)
    try:
        check_names(rules, [prover.names])
    except TreeError:
        has_own_trees = settings.tree_file or settings.tree_folders
        subjects = read_subjects(settings, factory, None if has_own_trees else source, None)
        others = make_provers(subjects, settings, factory)
        check_names(rules, [each.names for each in (prover, *others)])
    watch(tree, filter(None, map(prover.names.claim, rules)))
