"""What a proof makes of the engine's rule that nothing acts after a failure for lack of data.

The rule looks at the whole tree, which a slice does not have. But all that it ever does is to fail
a node. So in a slice any node that acts, or that reads a written key, may fail that way.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bt_py.core.data.blackboard import MISSING, Computed
from bt_py.core.data.feed import Feed
from bt_py.core.engine.gap_rules import upwards
from bt_py.core.engine.no_data import Gaps
from bt_py.core.engine.node import Node
from bt_py.core.engine.serial import Fallback, ReactiveFallback
from bt_py.core.result import Failure, Result
from bt_py.core.status import FAILURE, RUNNING, SUCCESS
from bt_py.nodes.decorators import ForceFailure, Inverter, Precondition, SubTree
from bt_py.nodes.leaves import ScriptCondition
from bt_py.nodes.resumable import Resumable, WayBack
from bt_py.nodes.timing import Delay, Timeout
from bt_py.script import Program, syntax
from bt_py.verify.model.choices import ChoiceSource, Doubt
from bt_py.verify.model.outline import CodeKind, Outline, Place, may_lack_input
from bt_py.verify.search.failures import ON_FAILURE

_HELD_BACK = "it must not run without data"
_END_WITH_CHILD = (
    SubTree,
    Resumable,
    WayBack,
    Inverter,
    ForceFailure,
    Precondition,
    Delay,
    Timeout,
)


def can_hold_back(outline: Outline) -> bool:
    """Tell whether a control of this tree can go on after a failure that opens a gap."""
    return any(_may_open_gap(place) and _may_be_stepped_over(place) for place in outline.places)


def _may_be_stepped_over(place: Place) -> bool:
    return any(each.children and not _ends_on_failure(each) for each in place.upwards())


def can_follow_gaps(outline: Outline) -> bool:
    """Tell whether only nodes whose real code is explored can lack data of their own."""
    others = [place for place in outline.places if place.code is not CodeKind.BUILT_IN]
    return not any(_has_own_data(it) or _needs_data(it) or it.cls.falls_back for it in others)


def _needs_data(place: Place) -> bool:
    """An action simply fails if a path into a plain key leads nowhere. So may its stand-in."""
    sources = (source for entry in place.reads for source in (entry, *entry.sources()))
    can_fail = place.cls.node_kind == "Action" and FAILURE in place.cls.node_facts.ends_with
    has_scripts = not place.spec.conditions.keys().isdisjoint(ON_FAILURE)
    is_plain = can_fail and not has_scripts and not any(isinstance(it, Feed) for it in sources)
    return may_lack_input(place) and not is_plain


def _has_own_data(place: Place) -> bool:
    return place.is_users or place.cls.reads_topic or place.cls.node_facts.answers_anew


def _may_open_gap(place: Place) -> bool:
    feeds = (each for each in place.reads if isinstance(each, Feed) and not each.fall_back)
    ignores_if_stale = place.cls.node_facts.tests_freshness
    return (
        any(ignores_if_stale or feed.if_stale is MISSING for feed in feeds)
        or (_has_own_data(place) and not place.cls.falls_back)
        or any(isinstance(each, Computed) for each in place.reads)
        or any(_has_path(use.argument) for use in place.deciding_uses())
    )


def _has_path(argument: object) -> bool:
    inside = syntax.walk(*argument.statements) if isinstance(argument, Program) else ()
    return any(isinstance(each, syntax.Index) or getattr(each, "fields", ()) for each in inside)


def _ends_on_failure(place: Place) -> bool:
    facts = place.cls.node_facts
    is_sequence = SUCCESS in (facts.goes_on_after, facts.repeats_after)
    return place.code is CodeKind.BUILT_IN and (is_sequence or place.cls in _END_WITH_CHILD)


class AnyGaps(Gaps):
    """Holds a node back whenever the choice is so, if that is `possible`.

    In one case it is certain: later in the tick in which a test just below a Fallback lacks data.
    """

    def __init__(self, source: ChoiceSource, possible: bool) -> None:
        super().__init__()
        self._source, self.exist, self.hides_keys = source, possible, possible
        self.stepping_over: set[Node | None] = set()

    def why_blocked(self, node: Node) -> str:
        if self._is_allowed(node):
            return ""
        for each in upwards(node) if self.stepping_over else ():
            if self._is_allowed(each):
                break
            if each.parent in self.stepping_over:
                return _HELD_BACK
        if self._source.only_likely or self._source.may_skip_lack_of_data(node):
            return ""
        if not self._source.choose((_HELD_BACK, node.uid), (False, True)):
            return ""
        self._source.doubt(Doubt.BLOCKED, self._source.place_of(node))
        return _HELD_BACK

    def on_result(self, node: Node, result: Result) -> None:
        self.stepping_over.discard(node)
        if type(result) is Failure and result.no_data and type(node) is ScriptCondition:
            feeds = (each for each in self._source.place_of(node).reads if isinstance(each, Feed))
            holds_still = not any(feed.events or feed.chosen_by for feed in feeds)
            if holds_still and type(node.parent) in (Fallback, ReactiveFallback):
                self.stepping_over.add(node.parent)

    def on_halt(self, node: Node) -> None:
        """Do nothing."""

    def save(self, reasons: bool = True) -> Any:
        return ()

    def restore(self, *_: Any, **__: Any) -> None:
        self.stepping_over.clear()


class LateGaps(AnyGaps):
    """For a whole tree that `can_follow_gaps`. It holds nothing back until data is missing."""

    def __init__(self, source: ChoiceSource) -> None:
        super().__init__(source, True)
        self.hides_keys = False

    def why_blocked(self, node: Node) -> str:
        return super().why_blocked(node) if self.hides_keys else ""

    def on_result(self, node: Node, result: Result) -> None:
        super().on_result(node, result)
        if isinstance(result, Failure):
            self.hides_keys |= result.no_data or node.node_facts.tests_freshness
        elif result is RUNNING and not node.children and node._unanswered():
            self.hides_keys |= _may_be_stepped_over(self._source.place_of(node))

    def save(self, reasons: bool = True) -> Any:
        return self.hides_keys

    def restore(self, saved: Any = (), *_: Any, **__: Any) -> None:
        super().restore()
        self.hides_keys = bool(saved)


class FollowedGaps(Gaps):
    """The real rule, for a whole tree. But once it has hidden a key, any key may be hidden."""

    hides_keys = False

    def _hide(self, gap: Any, writers: Iterable[Node]) -> None:
        self.hides_keys = self.hides_keys or any(each._keys_written() for each in writers)

    def save(self, reasons: bool = True) -> Any:
        return self.hides_keys, super().save(reasons)

    def restore(self, saved: Any, *others: Any, **options: Any) -> None:
        self.hides_keys, gaps = saved or (False, ())
        super().restore(gaps, *others, **options)
