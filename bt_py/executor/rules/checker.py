"""Lets in only trees that cannot break a rule, and has the rules watched while they run."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.run import as_tree_error
from bt_py.core.tree import Tree
from bt_py.executor.rules.background import Background
from bt_py.executor.rules.proofs import Subject, make_provers, subject_of
from bt_py.loader import Factory
from bt_py.ros.config.settings import Settings
from bt_py.ros.runtime import RosRuntime
from bt_py.verify.prover import Limits, Status, Verdict
from bt_py.verify.rules import Claim, check_names
from bt_py.verify.watcher import watch

_LIMITS = Limits(seconds=3.0)


class _Question(NamedTuple):
    subjects: Sequence[Subject]
    settings: Settings


class _Judged(NamedTuple):
    """One tree's verdicts, for the rules that are about it."""

    claims: list[Claim]
    verdicts: list[Verdict]


class NotProvedYet(Exception):
    """A load has been given up, and its trees are being verified. Then it can be tried again."""


class RuleChecker:
    """`loads_all_at_once` says that a name which no tree of one load has is a mistake."""

    def __init__(self, ros: RosRuntime) -> None:
        self._ros = ros
        self.loads_all_at_once = True
        self.subject_of: Callable[[Tree], Subject] = subject_of
        self._judged: dict[Tree, _Judged] = {}
        self._last: tuple[_Question, list[_Judged] | TreeError] | None = None
        self._background: Background | None = None
        self._when_proved: Callable[[], None] | None = None

    def admit(self, trees: Sequence[Tree], factory: Factory) -> None:
        """Verify the trees of one load. If one can break a rule, raise TreeError with the story."""
        settings = copy.copy(self._ros.settings)  # as they are now
        settings.blackboard = dict(settings.blackboard)
        question = _Question([self.subject_of(tree) for tree in trees], settings)
        last, self._last = self._last, None
        if last is not None and _is_same(last[0], question):
            answer = last[1]
        elif self._when_proved is None:
            answer = self._judge(question, factory, pause=lambda: None)
        else:
            work = partial(self._judge, question, factory)
            done = partial(self._keep, question, self._when_proved)
            self._background = Background(self._ros.loop, work, done)
            raise NotProvedYet
        if isinstance(answer, TreeError):
            raise answer
        for tree, judged in zip(trees, answer, strict=True):
            self._follow(tree, judged)
            self._log(tree, judged)

    def admit_copy(self, original: Tree, tree: Tree) -> None:
        """Watch a tree that has the same description as one that was admitted."""
        if original in self._judged:
            self._follow(tree, self._judged[original])

    def forget(self, tree: Tree) -> None:
        """Let go of a tree."""
        self._judged.pop(tree, None)

    def without_waiting(self, load: Callable[[], None], again: Callable[[], None]) -> None:
        """Call `load`. If it needs a proof, that is made between ticks, and `again` called then."""
        if self._background is not None:
            raise TreeError("the last reload is still being verified")
        self._when_proved = again
        try:
            load()
        except NotProvedYet:
            pass
        finally:
            self._when_proved = None

    def close(self) -> None:
        """Give up a proof that is under way."""
        if self._background is not None:
            self._background.abandon()

    def describe(self, tree: Tree | None) -> list[dict[str, Any]]:
        """Return, for the monitors, the rules that are about a tree."""
        verdicts = self._judged[tree].verdicts if tree in self._judged else ()
        return [
            {"name": each.rule.name, "text": each.rule.text, "verdict": each.status.value}
            for each in verdicts
        ]

    def _keep(
        self,
        question: _Question,
        then: Callable[[], None],
        answer: list[_Judged] | TreeError | None,
    ) -> None:
        self._background = None
        self._last = (question, TreeError("the proof was given up") if answer is None else answer)
        then()
        self._last = None

    def _judge(
        self, question: _Question, factory: Factory, pause: Callable[[], None]
    ) -> list[_Judged] | TreeError:
        """This may run on another thread."""
        subjects, settings = question
        rules, found = list(settings.rules.values()), []
        try:
            provers = make_provers(subjects, settings, factory, pause=pause)
            if self.loads_all_at_once:
                check_names(rules, [prover.names for prover in provers])
            for subject, prover in zip(subjects, provers, strict=True):
                claims = list(filter(None, map(prover.names.claim, rules)))
                found.append(_Judged(claims, []))
                for claim in claims:
                    verdict = prover.decide(claim, _LIMITS)
                    if verdict.status is Status.BROKEN:
                        refusal = f"the tree {subject.name} can break a rule\n{verdict}"
                        return TreeError(refusal, subject.root.file)
                    found[-1].verdicts.append(verdict)
        except Exception as error:
            return as_tree_error(error, "verifying failed: ")
        return found

    def _follow(self, tree: Tree, judged: _Judged) -> None:
        self._judged[tree] = judged
        watch(tree, judged.claims)

    def _log(self, tree: Tree, judged: _Judged) -> None:
        log, about = self._ros.log, {claim.rule.name for claim in judged.claims}
        for verdict in judged.verdicts:
            if verdict.status is Status.UNDECIDED:
                problem = (
                    f"rule {verdict.rule.name}: undecided for {tree.name}, and so only watched"
                )
                log.warning(f"{problem}: {verdict.cause}")
        if proved := [each.rule.name for each in judged.verdicts if each.status is Status.HOLDS]:
            log.info(f"proved for {tree.name}: {', '.join(proved)}")
        for name in () if self.loads_all_at_once else self._ros.settings.rules.keys() - about:
            log.warning(f"rule {name} names nothing in {tree.root.spec.file}")


def _is_same(one: _Question, other: _Question) -> bool:
    return one.subjects == other.subjects and repr(one.settings) == repr(other.settings)
