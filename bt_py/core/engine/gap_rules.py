"""Which failures open a gap, and what each kind of control makes of one.

These follow from the classes' `node_facts`. A control of which nothing is known may do anything.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import Entry
from bt_py.core.data.feed import Feed
from bt_py.core.engine.facts import Facts
from bt_py.core.record import AnyNode
from bt_py.core.result import AllowedNoData, Failure, Result
from bt_py.core.status import FAILURE, RUNNING, SUCCESS

_UNKNOWN = Facts()
_CHOOSING = {"_skipIf", "_successIf", "_while"}


class Gap(NamedTuple):
    """One failure for lack of data, on its way up the tree."""

    source: AnyNode
    reason: str
    branch: AnyNode
    """The highest node that has ended with it. That node's parent is stepping over it."""
    feeds: tuple[str, ...] = ()
    """The keys of the feeds that had no data, as far as those are known."""
    cut_short: bool = False
    """Whether the branch might still be RUNNING, had there been data."""
    waits: bool = False
    """Whether the source has not failed, but is RUNNING for lack of data, as WaitUntil is."""
    failed: bool = True
    """Whether the branch has ended with FAILURE."""


def is_allowed(failure: Failure) -> bool:
    """Tell whether the user lets this failure for lack of data lead to a node that acts."""
    if isinstance(failure, AllowedNoData):
        return True
    node: AnyNode = failure.node
    for feeds in (_feeds_read([node]), node.blackboard.feeds.values()):
        if silent := [feed for feed in feeds if feed.is_named_in(failure.reason)]:
            return all(feed.fall_back for feed in silent)
    cls = class_of(node)
    return bool(cls.falls_back or (cls.reads_topic and node._constant("fall_back") is True))


def new_gap(node: AnyNode, result: Result) -> Gap | None:
    """Return the gap that a node's own result opens, if it opens one."""
    if not isinstance(result, Failure) or isinstance(result, AllowedNoData):
        return None
    if not result.no_data and not _skips_a_reader(node):
        return None
    has_own_limit = node.node_facts.time_limit_port or class_of(node).node_facts.answers_anew
    cut_short = not has_own_limit and _may_last([node])
    return Gap(node, str(result), node, _silent_feeds(node, result), cut_short)


def _silent_feeds(node: AnyNode, failure: Failure) -> tuple[str, ...]:
    if node.node_facts.time_limit_port and (waited_for := _feeds_read(below(node.children))):
        named = (feed for feed in waited_for if feed.is_named_in(failure.reason))
        return tuple(sorted(feed.key for feed in named if not feed.has_data()))
    readings = node.context.record.reads.get(node, {})
    return tuple(key for key, reading in readings.items() if reading.missing)


def _skips_a_reader(node: AnyNode) -> bool:
    """Tell whether this is an IsDataFresh whose "no" stands in for a test of that very feed."""
    if not node.node_facts.tests_freshness or node.parent is None:
        return False
    if node.parent.node_facts.goes_on_after is not SUCCESS:
        return False
    readers = (each for each in below(left_out(node)) if not each.node_facts.tests_freshness)
    return any(feed.needs_decision for feed in _feeds_read([node]) & _feeds_read(readers))


def carried_up(held: list[Gap], control: AnyNode, result: Result) -> Gap | None:
    """Return the gap with which a control ends, given those that it has stepped over."""
    facts = control.node_facts
    always_succeeds = FAILURE not in facts.ends_with
    tries_others = (
        facts.goes_on_after is FAILURE or facts.recovers_from_failure or facts.failure_count_port
    )
    cut_short = any(gap.cut_short for gap in held)
    found_another_way = tries_others and all(gap.failed for gap in held)
    if result is SUCCESS and not cut_short and (always_succeeds or found_another_way):
        return None  # "unknown or yes" is yes, whatever the value
    failed = isinstance(result, Failure)
    if facts.failure_count_port:
        cut_short = cut_short or (failed and _may_last(control.children))
    elif not tries_others and not always_succeeds:
        cut_short = cut_short or control.asynchronous or _may_last(left_out(held[0].branch))
    return held[0]._replace(branch=control, cut_short=cut_short, waits=False, failed=failed)


def leads_to(gap: Gap, child: AnyNode, node: AnyNode) -> bool:
    """Tell whether a gap can be why a control runs this child, and so `node` below it."""
    control, facts = child.parent, child.parent.node_facts
    if gap.branch.parent is not control or gap.waits:  # it is in a sibling that is still RUNNING
        races = runs_children_at_once(control) and not facts.overlaps_children
        return races and _may_end(control, gap)
    if facts.failure_count_port:
        return _may_end(control, gap)
    if not facts.asks_again_each_tick:
        return True
    if child is gap.branch:  # it starts afresh, unless it remembers having passed the source
        remembers = (each.node_facts.keeps_position for each in upwards(gap.source))
        return node.uid > gap.source.uid and any(remembers)
    return bool(child.uid > gap.branch.uid)


def is_left_behind(gap: Gap, node: AnyNode, hidden: Collection[Entry]) -> bool:
    """Tell whether a gap is of an earlier round or attempt, and its topics have data again.

    The round must then be able to start, or it would never reach the source and close the gap.
    But no step on that way may depend on one of the `hidden` keys.
    """
    facts, source = gap.branch.parent.node_facts, gap.source
    starts_over = facts.repeats_after is not None or facts.recovers_from_failure
    if not starts_over or gap.branch not in upwards(node) or not _ends_round(source, node):
        return False
    earlier = (each for each in below([gap.branch]) if each.uid < source.uid)
    uses = (use for each in earlier for use in each._key_uses())
    if any(entry in hidden for use in uses for entry in use.sources):
        return False
    feeds = _feeds_of(source)
    limit = source._constant("max_age") if source.node_facts.tests_freshness else None
    max_age = limit if isinstance(limit, float) else None
    are_back = (key in feeds and feeds[key].has_data(max_age) for key in gap.feeds)
    return bool(gap.feeds) and all(are_back)


def _ends_round(source: AnyNode, step: AnyNode) -> bool:
    """Tell whether a plain "no" from the source would only have ended an earlier step's round.

    If it chooses between branches instead, its data may be what keeps the robot waiting.
    """
    chooses = source.children and not source.node_facts.time_limit_port
    if chooses or step.uid > source.uid or _CHOOSING & source.spec.conditions.keys():
        return False
    around_step = upwards(step)
    return all(_fails_parent(each) for each in upwards(source) if each not in around_step)


def _fails_parent(node: AnyNode) -> bool:
    """Tell whether its parent starts nothing else after its failure, and may fail for it."""
    facts = node.parent.node_facts
    is_last = node is node.parent.children[-1] and facts != _UNKNOWN and FAILURE in facts.ends_with
    return bool(is_last or facts.goes_on_after is SUCCESS or facts.failure_count_port)


def _may_end(control: AnyNode, gap: Gap) -> bool:
    """Tell whether data might have made a control halt its other children."""
    port = control.node_facts.success_count_port
    if control._constant(port) not in (-1, len(control.children)):
        return True
    # It needs every child to succeed, so only a failure ends it early.
    way_up = upwards(gap.source)
    way_up = way_up[: way_up.index(control)] if control in way_up else [gap.branch]
    later = (each for each in below(way_up[-1:]) if each.uid > gap.source.uid)
    may_fail = FAILURE in way_up[-1].node_facts.ends_with
    return may_fail and (any(map(_turns_yes_to_no, way_up)) or any(map(_may_say_no, later)))


def _turns_yes_to_no(node: AnyNode) -> bool:
    facts = node.node_facts
    return bool(facts.inverts or (SUCCESS not in facts.ends_with and facts.repeats_after is None))


def _may_say_no(node: AnyNode) -> bool:
    return node.node_kind == "Condition" or _turns_yes_to_no(node)


def runs_children_at_once(control: AnyNode) -> bool:
    """Tell whether it may tick one child while another is RUNNING."""
    facts = control.node_facts
    is_unknown = facts == _UNKNOWN and len(control.children) > 1
    return bool(facts.failure_count_port or facts.overlaps_children or is_unknown)


def runs_all_children(control: AnyNode) -> bool:
    """Tell whether it runs each child to its end, however the others end, as ParallelAll does."""
    facts = control.node_facts
    return bool(facts.failure_count_port and not facts.success_count_port)


def left_out(node: AnyNode) -> list[AnyNode]:
    """Return the siblings that a node's result can keep from running, or from running on."""
    siblings = () if runs_all_children(node.parent) else node.parent.children
    others = (each for each in siblings if each is not node)
    return [each for each in others if each.uid > node.uid or each.node_status is RUNNING]


def class_of(node: AnyNode) -> Any:
    """Return the class that the tree names, for which a test or a proof may have a stand-in."""
    return node.spec.cls or type(node)


def upwards(node: AnyNode) -> list[AnyNode]:
    """Return a node and those above it."""
    way_up = [node]
    while (node := node.parent) is not None:
        way_up.append(node)
    return way_up


def below(nodes: Iterable[AnyNode]) -> Iterator[AnyNode]:
    """Yield these nodes and all their descendants."""
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        yield node
        waiting += node.children


def _may_last(branches: Iterable[AnyNode]) -> bool:
    return any(class_of(node).asynchronous for node in below(branches))


def _feeds_of(node: AnyNode) -> dict[str, Feed]:
    """Return the blackboard's feeds and the node's own, by their keys."""
    declared = (each.of(node) for each in node._open_resources() if each.reads_topic)
    found = (*node.blackboard.feeds.values(), *declared, *vars(node).values())
    return {each.key: each for each in found if isinstance(each, Feed)}


def _feeds_read(nodes: Iterable[AnyNode]) -> set[Feed]:
    entries = (entry for node in nodes for use in node._key_uses() for entry in use.sources)
    return {entry for entry in entries if isinstance(entry, Feed)}
