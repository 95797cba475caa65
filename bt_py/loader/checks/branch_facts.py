"""What can be said of a branch without running it. Where in doubt, the answer raises no alarm."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from bt_py.core.engine.facts import Facts
from bt_py.core.engine.guards import POST_CONDITIONS, PRE_CONDITIONS
from bt_py.core.model import NodeDef
from bt_py.core.resolved import port_value
from bt_py.core.status import FAILURE, SKIPPED, SUCCESS, Status
from bt_py.nodes.controls import AsyncSequence
from bt_py.nodes.decorators import KeepRunningUntilFailure
from bt_py.nodes.timing import Sleep

_TIME_LIMITS = ("msec", "timeout", "time_allowance", "wait_duration", "service_name")
"""Ports that show an action to end by itself. Every call of a service has a deadline."""
_UNKNOWN = Facts()
_SKIPPED = frozenset([SKIPPED])
_ANY_RESULT = frozenset((SUCCESS, FAILURE, SKIPPED))


def facts_of(spec: NodeDef) -> Facts:
    """Return what a node's class declares."""
    return _UNKNOWN if spec.cls is None else spec.cls.node_facts


def is_a(spec: NodeDef, cls: type) -> bool:
    """Tell whether a node is of this class, or of a subclass."""
    return spec.cls is not None and issubclass(spec.cls, cls)


def has_precondition(spec: NodeDef) -> bool:
    """Tell whether a node carries a script that decides if it runs."""
    return bool(spec.conditions) and any(name in spec.conditions for name in PRE_CONDITIONS)


def limits_time(spec: NodeDef) -> bool:
    """Tell whether a node stops its child after some time."""
    port = facts_of(spec).time_limit_port
    return bool(port) and port_value(spec, port) != 0


def always_succeeds(spec: NodeDef) -> bool:
    """Tell whether a node succeeds however its children end."""
    return FAILURE not in facts_of(spec).ends_with


class BranchFacts(NamedTuple):
    """What holds for a node together with everything below it."""

    is_test: bool
    """It is made of conditions, and changes nothing."""
    acts: bool
    """It may do something outside the tree."""
    may_run: bool
    """It is known to be RUNNING at times."""
    always_runs: bool
    """It starts lasting work whenever it is entered."""
    runs_to_succeed: bool
    """It can succeed only after lasting work."""
    endless_action: NodeDef | None
    """An asynchronous action in it that nothing limits in time."""
    results: frozenset[Status]
    """The ways in which it can end."""


class Branches:
    """Works out the facts of each of `specs`, in which children come before their parents."""

    def __init__(self, specs: Iterable[NodeDef]) -> None:
        self._found: dict[int, BranchFacts] = {}
        for spec in specs:
            self.add(spec)

    def add(self, spec: NodeDef) -> None:
        """Take in one more node, whose children are known."""
        below = [self._found[id(child)] for child in spec.children]
        self._found[id(spec)] = _of_parent(spec, below) if below else _of_leaf(spec)

    def __getitem__(self, spec: NodeDef) -> BranchFacts:
        return self._found[id(spec)]


def _of_leaf(spec: NodeDef) -> BranchFacts:
    cls, facts, guarded = spec.cls, facts_of(spec), has_precondition(spec)
    is_condition = cls is not None and cls.node_kind == "Condition"
    asynchronous = cls is not None and cls.asynchronous
    is_no_sleep = is_a(spec, Sleep) and port_value(spec, "msec") == 0
    lasts = asynchronous and not facts.may_end_at_once and not is_no_sleep
    endless = cls is not None and asynchronous and cls.ports.keys().isdisjoint(_TIME_LIMITS)
    return BranchFacts(
        is_test=is_condition and _changes_nothing(spec),
        acts=facts.acts and not is_condition,
        may_run=asynchronous,
        always_runs=lasts and not guarded,
        runs_to_succeed=lasts and not guarded,
        endless_action=spec if endless else None,
        results=_ANY_RESULT if guarded else _results(spec, facts, []),
    )


def _of_parent(spec: NodeDef, below: list[BranchFacts]) -> BranchFacts:
    facts, guarded = facts_of(spec), has_precondition(spec)
    endless = next((child.endless_action for child in below if child.endless_action), None)
    only_tests = facts.only_combines_answers and all(child.is_test for child in below)
    return BranchFacts(
        is_test=only_tests and _changes_nothing(spec),
        acts=any(child.acts for child in below),
        may_run=bool(spec.cls and spec.cls.asynchronous) or any(child.may_run for child in below),
        always_runs=not guarded and _always_runs(facts, below),
        runs_to_succeed=not guarded and _runs_to_succeed(spec, below),
        endless_action=None if limits_time(spec) else endless,
        results=_ANY_RESULT if guarded else _results(spec, facts, below),
    )


def _changes_nothing(spec: NodeDef) -> bool:
    if spec.conditions and any(name in spec.conditions for name in POST_CONDITIONS):
        return False
    ports = map(spec.cls.find_port, spec.ports) if spec.cls else ()
    return all(port.direction == "input" for port in ports if port)


def _always_runs(facts: Facts, below: list[BranchFacts]) -> bool:
    if facts.goes_on_after is SUCCESS:
        may_end_it = (each for each in below if each.always_runs or FAILURE in each.results)
        return next((each.always_runs for each in may_end_it), False)
    return facts.always_waits or (facts.always_ticks_first_child and below[0].always_runs)


def _runs_to_succeed(spec: NodeDef, below: list[BranchFacts]) -> bool:
    facts = facts_of(spec)
    if facts.goes_on_after is SUCCESS or spec.call or limits_time(spec):
        yields = is_a(spec, AsyncSequence) and len(below) > 1
        return yields or any(child.runs_to_succeed for child in below)
    return _always_runs(facts, below)


def _results(spec: NodeDef, facts: Facts, below: list[BranchFacts]) -> frozenset[Status]:
    if below and (on := facts.goes_on_after) is not None:
        passes = all(child.results & {on, SKIPPED} for child in below)
        stops = frozenset().union(*(child.results for child in below)) - {on}
        return stops | {on} if passes else stops - _SKIPPED
    # Any other parent may give all its results: a SubTree's tree may be a placeholder.
    results = facts.results_with(spec.ports)
    if facts.repeats_after is not None and port_value(spec, facts.count_port) == -1:
        results -= {facts.repeats_after}
    child_skips = any(SKIPPED in child.results for child in below)
    child_skips &= not is_a(spec, KeepRunningUntilFailure)
    return results | _SKIPPED if facts.may_skip or child_skips else results
