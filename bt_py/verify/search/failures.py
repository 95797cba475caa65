"""The failures that a proof need not try, because another answer shows all that they would."""

from __future__ import annotations

from collections.abc import Collection

from bt_py.core.engine.serial import Fallback, ReactiveFallback, ReactiveSequence, Sequence
from bt_py.nodes.decorators import ForceFailure, ForceSuccess, KeepRunningUntilFailure, SubTree
from bt_py.nodes.loops import Loop, Repeat, RetryUntilSuccessful
from bt_py.nodes.navigation import RecoveryNode
from bt_py.nodes.resumable import Resumable, WayBack
from bt_py.nodes.timing import Timeout
from bt_py.verify.model.choices import Analysis
from bt_py.verify.model.outline import CodeKind, Place

CHAINS = (Sequence, Fallback, ReactiveSequence, ReactiveFallback)
_FAIL_WITH_CHILD = {Sequence, ReactiveSequence, SubTree, Resumable, WayBack, Repeat}
_FALLBACKS = {Fallback, ReactiveFallback}
TAKE_ANY_FAILURE = {
    *_FAIL_WITH_CHILD, *_FALLBACKS, RetryUntilSuccessful, Loop, Timeout, ForceSuccess, ForceFailure,
    KeepRunningUntilFailure, RecoveryNode,
}  # fmt: skip
"""These do the same whether or not a child has lacked data. They only pass the cause on."""
ON_FAILURE = ("_onFailure", "_onHalted", "_post")


class Failures:
    """Says by uid which nodes' failures are of little interest."""

    def __init__(self, analysis: Analysis) -> None:
        outline = analysis.outline
        self.of_one_kind = {outline.root.uid}
        """No control above these asks whether they have lacked data."""
        is_caught = any("catch_on_halt" in it.spec.ports for it in outline.places)
        self.final = set() if outline.setting.repeats or is_caught else {outline.root.uid}
        """If one of these fails, the run ends, and no node is left RUNNING."""
        self.ends_quietly = _ends_quietly(analysis)
        """Whether such a failure changes no key that a rule could see."""
        away = (it for place in outline.places for it in outline.departures(place))
        self._departing = {it for branch in away for it in branch.downwards()}
        """One that is held back makes no WayBack due, but one that fails does."""
        for place in outline.places[1:]:
            parent = place.parent
            assert parent is not None
            if parent.uid in self.of_one_kind and parent.cls in TAKE_ANY_FAILURE:
                self.of_one_kind.add(place.uid)
            is_last_way = parent.cls in (*_FALLBACKS, RecoveryNode) and place is parent.children[-1]
            if parent.uid in self.final and (is_last_way or parent.cls in _FAIL_WITH_CHILD):
                self.final.add(place.uid)

    def is_plain(self, members: Collection[Place]) -> bool:
        """Tell whether a lack of data does to these siblings just what a failure does."""
        return all(
            it.uid in self.of_one_kind
            and it not in self._departing
            and not any(use.writes for use in it.ports)
            and it.spec.conditions.keys().isdisjoint(ON_FAILURE)
            for it in members
        )


def _ends_quietly(analysis: Analysis) -> bool:
    outline = analysis.outline
    return all(
        use.attribute == "_onSuccess" or (use.port is not None and _is_built_in_leaf(writer))
        for entry in analysis.read_by_rules
        for writer in outline.writers.get(entry, ())
        for use in writer.uses
        if entry in use.writes.values()
    ) and not any(
        it.code is CodeKind.PYTHON and it.handed_entries() and it.writes & analysis.read_by_rules
        for it in outline.places
    )


def _is_built_in_leaf(place: Place) -> bool:
    return place.code is CodeKind.BUILT_IN and not place.children
