"""The topics that one node needs, and what becomes of the node when one of them is silent."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.feed import Feed
from bt_py.core.engine.guards import PRE_CONDITIONS
from bt_py.core.model import NodeDef
from bt_py.core.resolved import ResolvedNode, port_value
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS
from bt_py.loader.checks.branch_facts import facts_of
from bt_py.loader.checks.silence.effects import Cause, Course, Effect, Ending
from bt_py.script import Program
from bt_py.script.syntax import Choice, Comparison, Expression, Name, fold

_FORCED_BY = dict(zip(PRE_CONDITIONS, (FAILURE, SUCCESS, SKIPPED, SKIPPED), strict=True))


class Source(NamedTuple):
    """A topic, and the key that it feeds. A node's own subscription feeds none."""

    topic: str
    max_age: float
    key: str = ""
    offers_choice: bool = True
    """Whether the user has a way to say what its silence means. Nav2's own nodes have none."""

    def is_silent_with(self, other: Source) -> bool:
        """Tell whether this has no data whenever the other has none."""
        # A feed's name may have been resolved already, and a port's has not.
        is_comparable = bool(self.key) == bool(other.key) or self.topic.startswith("/")
        return is_comparable and self.topic == other.topic and self.max_age <= other.max_age


class Need(NamedTuple):
    """One use of a topic, by a port or a condition."""

    source: Source
    attribute: str
    cause: Cause
    """NONE if the user has said what the silence means."""
    is_certain: bool = True
    """Whether the node cannot get as far as acting or answering without it."""


def needs_of(node: ResolvedNode) -> Iterator[Need]:
    """Yield the uses of topics on which a node's result depends."""
    spec, facts = node.spec, facts_of(node.spec)
    reads = [(use, *read) for use in node.uses for read in use.reads.items()]
    for use, key, feed in reads:
        attribute, port = use.attribute, use.port
        if attribute == "_onHalted" or not isinstance(feed, Feed):
            continue
        source = Source(feed.topic, feed.max_age, feed.key)
        if port is not None and facts.tests_freshness:
            yield Need(source, attribute, Cause.ASKED)
        elif feed.if_stale is MISSING:
            comes_first = attribute in PRE_CONDITIONS if port is None else not _acts(spec)
            is_certain = not use.by_script or (comes_first and _always_reads(use.argument, key))
            yield Need(source, attribute, Cause.NONE if feed.fall_back else Cause.BLIND, is_certain)
    cls = spec.cls
    if cls and cls.reads_topic and cls.node_kind == "Condition" and "if_stale" not in spec.ports:
        name, max_age = spec.ports.get("topic_name"), port_value(spec, "max_age")
        source = Source(
            name.text if name else f"{spec.id}'s topic",
            max_age if isinstance(max_age, float) else math.inf,
            offers_choice="fall_back" in cls.ports,
        )
        yield Need(source, "", Cause.NONE if port_value(spec, "fall_back") is True else Cause.BLIND)


def _always_reads(script: object, key: str) -> bool:
    def reads(expression: Expression, parts: list[bool]) -> bool:
        if isinstance(expression, Name):
            return expression.key == key
        if isinstance(expression, Choice):
            return parts[0] or all(parts[1:])
        return any(parts[:2] if isinstance(expression, Comparison) else parts)

    return isinstance(script, Program) and any(fold(each, reads) for each in script.statements)


def _acts(spec: NodeDef) -> bool:
    return spec.cls is not None and spec.cls.node_kind == "Action" and facts_of(spec).acts


def effect_of_leaf(spec: NodeDef) -> Effect:
    """Sum up a leaf, leaving out its ports and conditions."""
    facts, lasts = facts_of(spec), spec.cls is None or spec.cls.asynchronous
    results = {SUCCESS} if facts.fails_only_without_data else set(facts.ends_with)
    results |= {SKIPPED} if facts.may_skip else set()
    endings = frozenset(map(Ending, results | {RUNNING} if lasts else results))
    at_once = Course(endings, spec if _acts(spec) else None)
    return Effect(at_once, Course(endings if lasts else frozenset()), reads=False)


def with_needs(spec: NodeDef, effect: Effect, needs: list[Need]) -> Effect:
    """Add a node's own ports and conditions. `needs` are those on the silent topic."""
    facts, lasts = facts_of(spec), effect.lasts
    at_once, later, reads = effect
    own = [need for need in needs if need.attribute not in PRE_CONDITIONS]
    if facts.tests_freshness and (asked := [need for need in own if need.cause is Cause.ASKED]):
        at_once = Course(frozenset([Ending(RUNNING if lasts else FAILURE, Cause.ASKED)]))
        later = at_once if lasts else later
        own = [need for need in own if need not in asked]
    at_once = _failing(at_once, own, lasts)
    if lasts:  # only a Switch is sure to look at its ports again
        later = _failing(later, own, lasts, for_certain=bool(facts.case_ports))
    for name in reversed(PRE_CONDITIONS):
        if name in spec.conditions:
            forced, read = [Ending(_FORCED_BY[name])], [n for n in needs if n.attribute == name]
            at_once = _failing(at_once.or_ending(forced), read, lasts)
            if name == "_while" and lasts:
                later = _failing(later.or_ending(forced), read, lasts)
    return Effect(at_once, later, reads or any(need.cause is Cause.BLIND for need in needs))


def _failing(course: Course, needs: list[Need], lasts: bool, for_certain: bool = True) -> Course:
    if for_certain and any(need.is_certain for need in needs):
        course = Course()
    return course.or_ending(Ending(FAILURE, need.cause, True, lasts) for need in needs)
