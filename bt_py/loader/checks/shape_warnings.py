"""Warnings about arrangements of nodes that are allowed, but seldom do what was meant."""

from __future__ import annotations

from itertools import pairwise

from bt_py.core.model import NodeDef
from bt_py.core.resolved import port_value
from bt_py.core.status import FAILURE, SKIPPED, SUCCESS
from bt_py.loader.checks.branch_facts import (
    Branches,
    always_succeeds,
    facts_of,
    has_precondition,
    is_a,
    limits_time,
)
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report
from bt_py.nodes.branches import TryCatch


def _at(spec: NodeDef) -> str:
    return f"{spec.label} (line {spec.line})"


def _skipped_by_while(step: NodeDef, branches: Branches) -> NodeDef | None:
    """Find a `_while` that makes a step SKIPPED: its own, or one below a decorator or SubTree."""
    while "_while" not in step.conditions:
        if len(step.children) != 1 or SKIPPED not in branches[step].results:
            return None
        step = step.children[0]
    return step


class ShapeWarnings:
    """Visits each node once, or twice if its tree is called both under a Timeout and not."""

    def __init__(self, branches: Branches, report: Report) -> None:
        self._branches, self._report = branches, report
        self._visited: set[tuple[int, bool]] = set()

    def check(self, spec: NodeDef, timed: bool = False) -> None:
        """Check a node and those below it."""
        if not spec.children or (id(spec), timed) in self._visited:
            return
        self._visited.add((id(spec), timed))
        facts = facts_of(spec)
        if always_succeeds(spec):
            self._forced_success(spec, timed)
        if facts.goes_on_after is not None:
            if facts.asks_again_each_tick:
                self._restarts(spec)
            elif facts.goes_on_after is SUCCESS:
                self._while_on_step(spec)
            self._after_the_end(spec)
        if is_a(spec, TryCatch) and port_value(spec, "catch_on_halt") is True:
            self._ticked_in_a_halt(spec.children[-1])
        if facts.count_port and port_value(spec, facts.count_port) == 0:
            self._never_runs(spec.children[0], f"{facts.count_port} is 0; -1 means endless")
        if facts.repeats_after is SUCCESS and port_value(spec, "if_empty") is FAILURE:
            self._report.warn(
                Code.NEVER_SUCCEEDS,
                spec,
                "it can never succeed, since if_empty is also its result after the last item;"
                " remove if_empty, and test len(list) > 0 in a ScriptCondition before it",
            )
        if facts.case_ports:
            self._repeated_cases(spec)
        timed = timed or limits_time(spec)
        for child in spec.children:
            self.check(child, timed)

    def _forced_success(self, spec: NodeDef, timed: bool) -> None:
        child = spec.children[0]
        if self._branches[child].is_test:
            self._report.warn(
                Code.ANSWER_DISCARDED,
                spec,
                f"it discards the answer of the condition {child.label}, which then decides"
                " nothing; remove it, or put the step that the condition guards under it too",
            )
        elif not timed and (action := self._branches[child].endless_action):
            self._report.warn(
                Code.NO_TIME_LIMIT,
                spec,
                f"it passes RUNNING through, so if {_at(action)} never ends the tree waits for"
                ' ever; put a <Timeout msec="..."> between them',
            )

    def _ticked_in_a_halt(self, catch: NodeDef) -> None:
        is_brake = "wait_for_cancels" in catch.ports and (
            port_value(catch, "wait_for_cancels") is not True
        )
        if self._branches[catch].runs_to_succeed and not is_brake:
            self._report.warn(
                Code.CLEAN_UP_CUT_SHORT,
                catch,
                "after a halt it is ticked once and halted, so it cannot finish; use a node that"
                ' ends within a tick, or a RosService with wait_for_cancels="false"',
            )

    def _restarts(self, spec: NodeDef) -> None:
        branches, is_sequence = self._branches, facts_of(spec).goes_on_after is SUCCESS
        running: NodeDef | None = None
        for child, after in reversed(list(pairwise(spec.children))):
            running = after if branches[after].may_run else running
            runs = branches[child].runs_to_succeed if is_sequence else branches[child].always_runs
            if not runs or self._ends_chain(spec, child):
                continue
            if running is not None:
                plain = "Sequence" if is_sequence else "Fallback"
                # A test between the two may rest on the first, and must go on guarding the second.
                mend = f"the two in a {plain}"
                if after is not running:
                    mend = f"it, and then a {spec.id} of all the nodes after it, in a {plain}"
                self._report.warn(
                    Code.ENDLESS_RESTART,
                    child,
                    f"the {spec.id} starts it again whenever {_at(running)} is RUNNING, which halts"
                    f" that, for ever; put {mend}, as the last child",
                )
            elif is_sequence and (child is spec.children[0] or branches[after].is_test):
                self._report.warn(
                    Code.GUARD_NOT_REACHED,
                    child,
                    f"while it is RUNNING the {spec.id} never reaches {_at(after)}; put guards"
                    " first and the asynchronous node last, or use a Sequence",
                )

    def _while_on_step(self, spec: NodeDef) -> None:
        unguarded: NodeDef | None = None
        for step in reversed(spec.children):
            if unguarded is not None and (skipped := _skipped_by_while(step, self._branches)):
                self._report.warn(
                    Code.WHILE_SKIPS_STEP,
                    skipped,
                    f"a false _while gives SKIPPED, not FAILURE, so {_at(unguarded)} runs next;"
                    " put a ScriptCondition with that test, and then this node, in a"
                    " ReactiveSequence",
                )
            unguarded = unguarded if has_precondition(step) else step

    def _ends_chain(self, chain: NodeDef, child: NodeDef) -> bool:
        return not self._branches[child].results & {facts_of(chain).goes_on_after, SKIPPED}

    def _after_the_end(self, chain: NodeDef) -> None:
        for child, after in pairwise(chain.children):
            if self._ends_chain(chain, child):
                verb = "succeeds" if facts_of(chain).goes_on_after is SUCCESS else "fails"
                self._never_runs(after, f"{_at(child)} never {verb}; reorder or remove one")
                break

    def _repeated_cases(self, spec: NodeDef) -> None:
        first: dict[str, str] = {}
        for port, child in zip(facts_of(spec).case_ports, spec.children[:-1], strict=False):
            if port in spec.ports:
                earlier = first.setdefault(spec.ports[port].text, port)
                if earlier != port:
                    self._never_runs(child, f"{port} repeats {earlier}; change one")

    def _never_runs(self, spec: NodeDef, reason: str) -> None:
        self._report.warn(Code.NEVER_RUNS, spec, f"it can never run, since {reason}")
