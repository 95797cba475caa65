"""Warnings about a guard that is asked once, while the action that it guards runs on."""

from __future__ import annotations

from collections.abc import Iterable

from bt_py.core.model import NodeDef
from bt_py.core.resolved import port_value
from bt_py.loader.checks.branch_facts import Branches, facts_of
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report


class GuardWarnings:
    """Finds such guards in a Parallel, under RunOnce, and as `_failureIf`."""

    def __init__(self, branches: Branches, report: Report) -> None:
        self._branches, self._report = branches, report
        self._remembered: dict[int, NodeDef | None] = {}
        """The RunOnce that keeps a branch's answer, by the `id` of the branch."""

    def check(self, specs: Iterable[NodeDef]) -> None:
        """Look at each of these nodes, among which children come before their parents."""
        for spec in specs:
            facts = facts_of(spec)
            self._remembered[id(spec)] = self._find_run_once(spec)
            if "_failureIf" in spec.conditions and "_while" not in spec.conditions:
                self._failure_if(spec)
            if facts.failure_count_port:
                self._in_parallel(spec)
            elif facts.asks_again_each_tick:
                self._under_run_once(spec)

    def _runs_on(self, spec: NodeDef) -> bool:
        return self._branches[spec].acts and self._branches[spec].may_run

    def _is_guard(self, spec: NodeDef) -> bool:
        facts = facts_of(spec)
        asks_a_server = facts.answers_anew and not facts.acts and not facts.tests_freshness
        return self._branches[spec].is_test or asks_a_server

    def _find_run_once(self, spec: NodeDef) -> NodeDef | None:
        facts = facts_of(spec)
        if facts.runs_child_once and spec.children and self._is_guard(spec.children[0]):
            return spec
        if facts.only_combines_answers and not self._branches[spec].acts:
            return next(filter(None, (self._remembered[id(each)] for each in spec.children)), None)
        return None

    def _failure_if(self, spec: NodeDef) -> None:
        if self._runs_on(spec):
            self._report.warn(
                Code.GUARD_ASKED_ONCE,
                spec,
                "_failureIf is asked only before it starts, and not while it runs; put a"
                " ScriptCondition with the opposite test and then this node in a ReactiveSequence",
            )

    def _in_parallel(self, parallel: NodeDef) -> None:
        action = next(filter(self._runs_on, parallel.children), None)
        # Where a yes ends the Parallel and a no does not, the test says when to stop.
        stops_on_yes = port_value(parallel, "success_count") == 1 and (
            port_value(parallel, facts_of(parallel).failure_count_port) != 1
        )
        control = "ReactiveFallback" if stops_on_yes else "ReactiveSequence"
        for guard in filter(self._is_guard, parallel.children):
            if action is not None:
                self._report.warn(
                    Code.GUARD_ASKED_ONCE,
                    guard,
                    f"the {parallel.id} asks it once, and {_goes_on(action)};"
                    f" put the guard and then the action in a {control}",
                )

    def _under_run_once(self, chain: NodeDef) -> None:
        action: NodeDef | None = None
        for child in reversed(chain.children):
            if action is not None and (once := self._remembered[id(child)]):
                guard = once.children[0].label
                message = f"it asks {guard} once, and {_goes_on(action)}; remove the {once.id}"
                self._report.warn(Code.GUARD_ASKED_ONCE, once, message)
            action = child if self._runs_on(child) else action


def _goes_on(action: NodeDef) -> str:
    return f"{action.label} (line {action.line}) runs on whatever the answer becomes"
