"""Proves the rules for the trees of one load, and refuses a tree that can break one."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.model import NOTHING
from bt_py.core.run import as_tree_error
from bt_py.executor.rules.memory import ProofMemory
from bt_py.executor.rules.proofs import Subject, make_provers
from bt_py.loader import Factory
from bt_py.ros.config.settings import Settings
from bt_py.transport.interface import Log
from bt_py.verify.rules import Claim, check_names

_SECONDS = 0.8
"""The CPU time for all the proofs of one load. The watcher covers the rules that are left."""
_Finding = tuple[str, Sequence[int], Sequence[int], str | None]
"""A rule's name, the two groups of nodes in its Claim, and the cause if it is undecided."""


class TreeRules(NamedTuple):
    """The rules that are about one tree. They hold, but for those with a cause in `undecided`."""

    claims: Sequence[Claim] = ()
    undecided: Mapping[str, str] = NOTHING

    def describe(self) -> list[dict[str, Any]]:
        """Return them as the monitors show them."""
        rules = (claim.rule for claim in self.claims)
        verdicts = dict.fromkeys(self.undecided, "undecided")
        return [
            {"name": each.name, "text": each.text, "verdict": verdicts.get(each.name, "holds")}
            for each in rules
        ]


def prove_rules(
    subjects: Sequence[Subject], settings: Settings, factory: Factory, log: Log, are_all: bool
) -> list[TreeRules]:
    """Return each tree's rules. If a tree can break one, raise TreeError with the story.

    If these `are_all` the node's trees, a name in a rule that none of them has is a mistake.
    """
    if not settings.rules:
        return [TreeRules() for _ in subjects]
    inputs = subjects, settings, factory.enums, factory.robot_classes, are_all, _SECONDS
    memory = ProofMemory([each.root for each in subjects], inputs)
    if (findings := memory.recall()) is None:
        try:
            findings = _prove(subjects, settings, factory, are_all)
        except Exception as error:
            raise as_tree_error(error, "verifying failed: ") from error.__cause__
        memory.store(findings)
    found = [_tree_rules(each, settings) for each in findings]
    for subject, tree_rules in zip(subjects, found, strict=True):
        _log_verdicts(subject.name, tree_rules, log)
        about = {claim.rule.name for claim in tree_rules.claims}
        for name in () if are_all else sorted(settings.rules.keys() - about):
            log.warning(f"rule {name} names nothing in {subject.root.file}")
    return found


def _prove(
    subjects: Sequence[Subject], settings: Settings, factory: Factory, are_all: bool
) -> list[list[_Finding]]:
    from bt_py.verify.prover import Limits  # it is slow to import, and most starts do without

    deadline, rules = time.thread_time() + _SECONDS, settings.rules.values()
    provers = make_provers(subjects, settings, factory)
    if are_all:
        check_names(rules, [prover.names for prover in provers])
    found: dict[object, list[_Finding]] = {}
    pairs = zip(subjects, provers, strict=True)
    for subject, prover in sorted(pairs, key=lambda pair: len(pair[1].world.outline.places)):
        now = time.thread_time()  # each tree leaves half of the time to the larger ones
        limits = Limits(deadline=now + (deadline - now) / min(2, len(subjects) - len(found)))
        claims, causes = list(filter(None, map(prover.names.claim, rules))), {}
        for verdict in prover.judge_all([claim.rule for claim in claims], limits):
            if verdict.story:
                refusal = f"the tree {subject.name} can break a rule\n{verdict}"
                raise TreeError(refusal, subject.root.file)
            causes[verdict.rule.name] = None if verdict.holds else verdict.cause
        found[prover] = [(it.rule.name, it.nodes, it.others, causes[it.rule.name]) for it in claims]
    return [found[prover] for prover in provers]


def _tree_rules(findings: Sequence[_Finding], settings: Settings) -> TreeRules:
    return TreeRules(
        [Claim(settings.rules[name], (*nodes,), (*others,)) for name, nodes, others, _ in findings],
        {name: cause for name, _, _, cause in findings if cause is not None},
    )


def _log_verdicts(tree: str, rules: TreeRules, log: Log) -> None:
    for cause in dict.fromkeys(rules.undecided.values()):
        names = ", ".join(name for name, each in rules.undecided.items() if each == cause)
        log.warning(f"undecided for {tree}, and so only watched: {names}: {cause}")
    if proved := [it.rule.name for it in rules.claims if it.rule.name not in rules.undecided]:
        log.info(f"proved for {tree}: {', '.join(proved)}")
