"""Proves the rules for the trees of one load, and refuses a tree that can break one."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.run import as_tree_error
from bt_py.executor.rules.proofs import Subject, make_provers
from bt_py.loader import Factory
from bt_py.ros.config.settings import Settings
from bt_py.transport.interface import Log
from bt_py.verify.rules import Claim, Rule, check_names

if TYPE_CHECKING:  # a node that has no rules does not load the prover
    from bt_py.verify.prover import Prover, Verdict

_SECONDS = 0.8
"""The CPU time for all the proofs of one load. The watcher covers the rules that are left."""


class TreeRules(NamedTuple):
    """The rules that are about one tree, and their verdicts."""

    claims: Sequence[Claim] = ()
    verdicts: Sequence[Verdict] = ()

    def describe(self) -> list[dict[str, Any]]:
        """Return them as the monitors show them."""
        return [
            {"name": each.rule.name, "text": each.rule.text, "verdict": each.status.value}
            for each in self.verdicts
        ]


def prove_rules(
    subjects: Sequence[Subject], settings: Settings, factory: Factory, log: Log, are_all: bool
) -> list[TreeRules]:
    """Return each tree's rules. If a tree can break one, raise TreeError with the story.

    If these `are_all` the node's trees, a name in a rule that none of them has is a mistake.
    """
    rules = list(settings.rules.values())
    if not rules:
        return [TreeRules() for _ in subjects]
    deadline = time.thread_time() + _SECONDS
    try:
        provers = make_provers(subjects, settings, factory)
        if are_all:
            check_names(rules, [prover.names for prover in provers])
        found: list[TreeRules] = []
        for subject, prover in zip(subjects, provers, strict=True):
            now = time.thread_time()  # each tree leaves half of the time to the others
            share = (deadline - now) / min(2, len(subjects) - len(found))
            found.append(_prove(subject, prover, rules, now + share))
    except Exception as error:
        raise as_tree_error(error, "verifying failed: ") from error.__cause__
    for subject, tree_rules in zip(subjects, found, strict=True):
        _log_verdicts(subject.name, tree_rules.verdicts, log)
        about = {claim.rule.name for claim in tree_rules.claims}
        for name in () if are_all else sorted(settings.rules.keys() - about):
            log.warning(f"rule {name} names nothing in {subject.root.file}")
    return found


def _prove(subject: Subject, prover: Prover, rules: Sequence[Rule], deadline: float) -> TreeRules:
    from bt_py.verify.prover import Limits

    claims, verdicts = list(filter(None, map(prover.names.claim, rules))), {}
    for verdict in prover.judge_all([claim.rule for claim in claims], Limits(deadline=deadline)):
        if verdict.story:
            refusal = f"the tree {subject.name} can break a rule\n{verdict}"
            raise TreeError(refusal, subject.root.file)
        verdicts[verdict.rule.name] = verdict
    return TreeRules(claims, [verdicts[claim.rule.name] for claim in claims])


def _log_verdicts(tree: str, verdicts: Sequence[Verdict], log: Log) -> None:
    from bt_py.verify.prover import OUT_OF_TIME

    if late := ", ".join(each.rule.name for each in verdicts if each.cause == OUT_OF_TIME):
        log.warning(f"undecided for {tree}, and so only watched: {late}: {OUT_OF_TIME}")
    for verdict in verdicts:
        if not verdict.holds and verdict.cause != OUT_OF_TIME:
            name = verdict.rule.name
            log.warning(f"rule {name}: undecided for {tree}, and so only watched: {verdict.cause}")
    if proved := [each.rule.name for each in verdicts if each.holds]:
        log.info(f"proved for {tree}: {', '.join(proved)}")
