"""Proves the rules for the trees of one load, and refuses a tree that can break one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.run import as_tree_error
from bt_py.executor.rules.proofs import Subject, make_provers
from bt_py.loader import Factory
from bt_py.ros.config.settings import Settings
from bt_py.transport.interface import Log
from bt_py.verify.prover import Limits, Prover, Status, Verdict
from bt_py.verify.rules import Claim, Rule, check_names

_LIMITS = Limits(seconds=3.0)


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
    try:
        provers = make_provers(subjects, settings, factory)
        if are_all:
            check_names(rules, [prover.names for prover in provers])
        found = [_prove(*each, rules) for each in zip(subjects, provers, strict=True)]
    except Exception as error:
        raise as_tree_error(error, "verifying failed: ") from error.__cause__
    for subject, tree_rules in zip(subjects, found, strict=True):
        _log_verdicts(subject.name, tree_rules.verdicts, log)
        about = {claim.rule.name for claim in tree_rules.claims}
        for name in () if are_all else sorted(settings.rules.keys() - about):
            log.warning(f"rule {name} names nothing in {subject.root.file}")
    return found


def _prove(subject: Subject, prover: Prover, rules: Sequence[Rule]) -> TreeRules:
    claims, verdicts = list(filter(None, map(prover.names.claim, rules))), []
    for claim in claims:
        verdict = prover.decide(claim, _LIMITS)
        if verdict.status is Status.BROKEN:
            refusal = f"the tree {subject.name} can break a rule\n{verdict}"
            raise TreeError(refusal, subject.root.file)
        verdicts.append(verdict)
    return TreeRules(claims, verdicts)


def _log_verdicts(tree: str, verdicts: Sequence[Verdict], log: Log) -> None:
    for verdict in verdicts:
        if verdict.status is Status.UNDECIDED:
            name = verdict.rule.name
            log.warning(f"rule {name}: undecided for {tree}, and so only watched: {verdict.cause}")
    if proved := [each.rule.name for each in verdicts if each.status is Status.HOLDS]:
        log.info(f"proved for {tree}: {', '.join(proved)}")
