"""Warnings about arrangements of nodes that are allowed, but seldom do what was meant."""

from __future__ import annotations

from itertools import pairwise

from bt_py.core.context import NodeSpec
from bt_py.core.status import SKIPPED, SUCCESS
from bt_py.loader.checks.traits import (
    GOES_ON_AFTER,
    SEQUENCES,
    Traits,
    has_precondition,
    limits_time,
    number,
)
from bt_py.loader.problems import Report, label

_COUNTS = {"Repeat": "num_cycles", "RetryUntilSuccessful": "num_attempts"}
_TRUE = ("true", "1")


def _at(spec: NodeSpec) -> str:
    return f"{label(spec)} (line {spec.line})"


class ShapeWarnings:
    """Visits each node once, or twice if its tree is called both under a Timeout and not."""

    def __init__(self, traits: Traits, report: Report) -> None:
        self._traits, self._report = traits, report
        self._visited: set[tuple[int, bool]] = set()

    def check(self, spec: NodeSpec, timed: bool = False) -> None:
        """Check a node and those below it."""
        if not spec.children or (id(spec), timed) in self._visited:
            return
        self._visited.add((id(spec), timed))
        if spec.id == "ForceSuccess":
            self._force_success(spec, timed)
        if spec.id in ("ReactiveSequence", "ReactiveFallback"):
            self._restarts(spec)
        if spec.id in SEQUENCES:
            self._while_on_step(spec)
        if spec.id == "TryCatch" and spec.attributes.get("catch_on_halt", "").lower() in _TRUE:
            self._catch_on_halt(spec.children[-1])
        self._unreachable(spec)
        for child in spec.children:
            self.check(child, timed or limits_time(spec))

    def _force_success(self, spec: NodeSpec, timed: bool) -> None:
        child = spec.children[0]
        if self._traits.is_test(child):
            self._report.warn(
                spec,
                f"it discards the answer of the condition {label(child)}, which then decides"
                " nothing; remove it, or put the step that the condition guards under it too",
            )
        elif not timed and (action := self._traits.endless_action(child)):
            self._report.warn(
                spec,
                f"it passes RUNNING through, so if {_at(action)} never ends the tree waits for"
                ' ever; put a <Timeout msec="..."> between them',
            )

    def _catch_on_halt(self, catch: NodeSpec) -> None:
        is_brake = catch.attributes.get("wait_for_cancels", "true").lower() not in _TRUE
        if self._traits.always_runs(catch) and not is_brake:
            self._report.warn(
                catch,
                "after a halt it is ticked once and halted, so it cannot finish; use a node that"
                ' ends within a tick, or a RosService with wait_for_cancels="false"',
            )

    def _restarts(self, spec: NodeSpec) -> None:
        traits = self._traits
        running: NodeSpec | None = None
        for child, after in reversed(list(pairwise(spec.children))):
            running = after if traits.may_run(after) else running
            if not traits.always_runs(child) or self._ends_chain(spec, child):
                continue
            plain = spec.id.removeprefix("Reactive")
            if running is not None:
                self._report.warn(
                    child,
                    f"the {spec.id} starts it again whenever {_at(running)} is RUNNING, which halts"
                    f" that, for ever; put the two in a {plain}, as the last child",
                )
            elif plain == "Sequence" and (child is spec.children[0] or traits.is_test(after)):
                self._report.warn(
                    child,
                    f"while it is RUNNING the {spec.id} never reaches {_at(after)}; put guards"
                    " first and the asynchronous node last, or use a Sequence",
                )

    def _while_on_step(self, spec: NodeSpec) -> None:
        unguarded: NodeSpec | None = None
        for step in reversed(spec.children):
            if unguarded is not None and "_while" in step.attributes:
                self._report.warn(
                    step,
                    f"a false _while gives SKIPPED, not FAILURE, so {_at(unguarded)} runs next;"
                    f" move _while to the {spec.id}, or guard the step in a ReactiveSequence",
                )
            unguarded = unguarded if has_precondition(step) else step

    def _ends_chain(self, chain: NodeSpec, child: NodeSpec) -> bool:
        return not self._traits.results(child) & {GOES_ON_AFTER[chain.id], SKIPPED}

    def _unreachable(self, spec: NodeSpec) -> None:
        if spec.id in GOES_ON_AFTER:
            for child, after in pairwise(spec.children):
                if self._ends_chain(spec, child):
                    verb = "succeeds" if GOES_ON_AFTER[spec.id] is SUCCESS else "fails"
                    self._never_runs(after, f"{_at(child)} never {verb}; reorder or remove one")
                    break
        elif spec.id in _COUNTS and number(spec, _COUNTS[spec.id]) == 0:
            self._never_runs(spec.children[0], f"{_COUNTS[spec.id]} is 0; -1 means endless")
        elif spec.id.startswith("Switch"):
            first: dict[str | None, int] = {}
            for case, child in enumerate(spec.children[:-1], 1):
                text = spec.attributes.get(f"case_{case}")
                if text is not None and first.setdefault(text, case) != case:
                    self._never_runs(child, f"case_{case} repeats case_{first[text]}; change one")

    def _never_runs(self, spec: NodeSpec, reason: str) -> None:
        self._report.warn(spec, f"it can never run, since {reason}")
