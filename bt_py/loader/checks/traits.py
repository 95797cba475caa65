"""What can be said of a branch without running it. Where in doubt, the answer raises no alarm."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, NamedTuple

from bt_py.core.context import NodeSpec
from bt_py.core.data.values import parse_number
from bt_py.core.engine.guards import POST_CONDITIONS, PRE_CONDITIONS
from bt_py.core.status import FAILURE, SKIPPED, SUCCESS, Status
from bt_py.loader.catalog import Catalog

SEQUENCES: Final = ("Sequence", "AsyncSequence", "SequenceWithMemory", "SequenceStar")
FALLBACKS: Final = ("Fallback", "AsyncFallback", "ReactiveFallback")
GOES_ON_AFTER: Final = {
    **dict.fromkeys((*SEQUENCES, "ReactiveSequence"), SUCCESS),
    **dict.fromkeys(FALLBACKS, FAILURE),
}
_LOGIC = {"Inverter", "SubTree", *GOES_ON_AFTER}
_ALWAYS_TICK_CHILD = {
    "Inverter", "SubTree", "ForceSuccess", "ForceFailure", "Timeout", "Repeat",
    "RetryUntilSuccessful", "RecoveryNode", *FALLBACKS,
}  # fmt: skip
_MAY_SKIP = ("RunOnce", "Precondition", "SkipUnlessUpdated")
_TIME_LIMITS = ("msec", "timeout", "time_allowance", "wait_duration", "service_name")
"""Ports that show an action to end by itself. Every call of a service has a deadline."""
_EITHER = frozenset((SUCCESS, FAILURE))


def has_precondition(spec: NodeSpec) -> bool:
    """Tell whether a node carries a script that decides if it runs."""
    return any(name in spec.attributes for name in PRE_CONDITIONS)


def number(spec: NodeSpec, port: str) -> float | None:
    """Return a port's value, if it is a literal number."""
    return parse_number(spec.attributes.get(port, ""))


def limits_time(spec: NodeSpec) -> bool:
    """Tell whether this is a Timeout that has a limit."""
    return spec.id == "Timeout" and number(spec, "msec") != 0


class _Facts(NamedTuple):
    is_test: bool
    may_run: bool
    always_runs: bool
    endless: NodeSpec | None
    results: frozenset[Status]


class Traits:
    """Works out the facts of each of `specs`, in which children come before their parents."""

    def __init__(self, specs: Iterable[NodeSpec], catalog: Catalog) -> None:
        self._catalog = catalog
        self._facts: dict[int, _Facts] = {}
        for spec in specs:
            below = [self._facts[id(child)] for child in spec.children]
            cls = catalog.classes.get(spec.id)
            asynchronous = cls is not None and cls.asynchronous
            self._facts[id(spec)] = _Facts(
                self._is_test(spec, below),
                asynchronous or any(child.may_run for child in below),
                not has_precondition(spec) and _always_runs(spec, asynchronous, below),
                self._endless(spec, asynchronous, below),
                _EITHER | {SKIPPED} if has_precondition(spec) else _results(spec, below),
            )

    def is_test(self, spec: NodeSpec) -> bool:
        """Tell whether a branch is made of conditions, and changes nothing."""
        return self._facts[id(spec)].is_test

    def may_run(self, spec: NodeSpec) -> bool:
        """Tell whether a branch is known to be RUNNING at times."""
        return self._facts[id(spec)].may_run

    def always_runs(self, spec: NodeSpec) -> bool:
        """Tell whether a branch starts lasting work whenever it is entered."""
        return self._facts[id(spec)].always_runs

    def endless_action(self, spec: NodeSpec) -> NodeSpec | None:
        """Return an asynchronous action in this branch that nothing limits in time."""
        return self._facts[id(spec)].endless

    def results(self, spec: NodeSpec) -> frozenset[Status]:
        """Return the ways in which a branch can end."""
        return self._facts[id(spec)].results

    def _is_test(self, spec: NodeSpec, below: list[_Facts]) -> bool:
        if any(name in spec.attributes for name in POST_CONDITIONS):
            return False
        if below:
            return spec.id in _LOGIC and all(child.is_test for child in below)
        cls = self._catalog.classes.get(spec.id)
        if cls is None or cls.node_kind != "Condition":
            return False
        ports = [cls.find_port(name) for name in spec.attributes]
        return all(port.direction == "input" for port in ports if port)

    def _endless(self, spec: NodeSpec, asynchronous: bool, below: list[_Facts]) -> NodeSpec | None:
        if below or not asynchronous:
            found = (child.endless for child in below if child.endless)
            return None if limits_time(spec) else next(found, None)
        ports = self._catalog.classes[spec.id].ports
        return None if any(name in ports for name in _TIME_LIMITS) else spec


def _always_runs(spec: NodeSpec, asynchronous: bool, below: list[_Facts]) -> bool:
    if not below:
        return asynchronous and spec.id != "WaitForMessage" and number(spec, "msec") != 0
    if spec.id in ("AsyncSequence", "SequenceWithMemory") and len(below) > 1:
        return True
    if GOES_ON_AFTER.get(spec.id) is SUCCESS:
        return any(child.always_runs for child in below)
    return spec.id == "Delay" or (spec.id in _ALWAYS_TICK_CHILD and below[0].always_runs)


def _results(spec: NodeSpec, below: list[_Facts]) -> frozenset[Status]:
    name = spec.id
    skips = name in _MAY_SKIP or any(SKIPPED in child.results for child in below)
    skipped = frozenset([SKIPPED] if skips else [])
    if name == "KeepRunningUntilFailure":
        return frozenset([FAILURE])
    if name in ("AlwaysSuccess", "ForceSuccess") or (
        name == "RetryUntilSuccessful" and number(spec, "num_attempts") == -1
    ):
        return skipped | {SUCCESS}
    if name in ("AlwaysFailure", "ForceFailure") or (
        name == "Repeat" and number(spec, "num_cycles") == -1
    ):
        return skipped | {FAILURE}
    if name in GOES_ON_AFTER and below:
        on = GOES_ON_AFTER[name]
        passes = all(child.results & {on, SKIPPED} for child in below)
        stops = frozenset().union(*(child.results for child in below)) - {on}
        return stops | {on} if passes else stops - {SKIPPED}
    return _EITHER | skipped  # a SubTree too: its tree may be a placeholder for the real one
