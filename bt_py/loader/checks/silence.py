"""Tells early of the common trees in which a silent topic leads to a node that acts.

The engine keeps such a node from running in any tree (`core/engine/no_data.py`). This check only
follows each topic's first reader up to the nearest control that goes on after a failure.
"""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from bt_py.core.data.feed import Feed
from bt_py.core.engine.facts import Facts
from bt_py.core.resolved import ResolvedNode, port_value
from bt_py.core.status import FAILURE
from bt_py.loader.checks.branch_facts import Branches, facts_of
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report


class _Read(NamedTuple):
    """One node's use of a topic. Its own subscription has no key."""

    node: ResolvedNode
    topic: str
    key: str
    fails: bool
    """Whether silence fails the node, and the user has not said that this may start another."""


def check_silence(root: ResolvedNode, branches: Branches, report: Report, in_use: bool) -> None:
    """Report at most one problem for each topic."""
    nodes = list(root.downwards())
    actors = [node for node in nodes if node.spec.cls and node.spec.cls.node_acts()]
    topics: dict[str, list[_Read]] = defaultdict(list)
    for read in (read for node in nodes for read in _reads(node)):
        topics[read.topic].append(read)
    for reads in topics.values():
        first = reads[0]
        if first.fails and (found := _next_actor(reads, actors, branches)):
            control, actor = found
            message = _describe(first, control)
            if _has_choice(first):
                report.error_if_used(Code.SILENCE_STARTS_ACTION, in_use, actor.spec, message)
            elif facts_of(control.spec).goes_on_after is FAILURE:  # Nav2 means its recoveries
                report.warn(Code.SILENCE_STARTS_ACTION, actor.spec, message)


def _reads(node: ResolvedNode) -> Iterator[_Read]:
    spec, cls = node.spec, node.spec.cls
    for use in node.uses:
        only_asks = use.port is not None and facts_of(spec).tests_freshness
        for feed in use.sources if use.attribute != "_onHalted" else ():
            if isinstance(feed, Feed):
                yield _Read(node, feed.topic, feed.key, feed.needs_decision and not only_asks)
    if cls and cls.reads_topic and cls.node_kind == "Condition":
        name = spec.ports.get("topic_name")
        is_decided = "if_stale" in spec.ports or port_value(spec, "fall_back") is True
        yield _Read(node, name.text if name else f"{spec.id}'s topic", "", not is_decided)


def _next_actor(
    reads: list[_Read], actors: list[ResolvedNode], branches: Branches
) -> tuple[ResolvedNode, ResolvedNode] | None:
    """Return a control that goes on after the first read has failed, and what it would start."""
    for failed in reads[0].node.upwards():
        control = failed.parent
        facts = facts_of(failed.spec)
        may_hide_it = failed.children and (facts == Facts() or facts.failure_count_port)
        if control is None or FAILURE not in branches[failed.spec].results:
            return None
        if may_hide_it and failed is not reads[0].node and len(failed.children) > 1:
            return None
        if not _goes_on(control):
            continue
        end = _last_uid(failed)
        place = bisect(actors, end, key=lambda node: node.uid)
        if place < len(actors) and (actor := actors[place]).uid <= _last_uid(control):
            asks_again = any(end < read.node.uid <= actor.uid for read in reads)
            way_up = (each for each in actor.upwards() if each.uid > control.uid)
            is_allowed = any(each.spec.runs_without_data for each in way_up)
            return None if asks_again or is_allowed else (control, actor)
    return None


def _goes_on(control: ResolvedNode) -> bool:
    facts = facts_of(control.spec)
    recovers = facts.recovers_from_failure and port_value(control.spec, "number_of_retries") != 0
    return recovers or facts.goes_on_after is FAILURE


def _last_uid(node: ResolvedNode) -> int:
    while node.children:
        node = node.children[-1]
    return node.uid


def _has_choice(read: _Read) -> bool:
    cls = read.node.spec.cls
    return bool(read.key or (cls and "fall_back" in cls.ports))


def _describe(read: _Read, control: ResolvedNode) -> str:
    key, cls = read.key, read.node.spec.cls
    problem = (
        f"if {read.topic} goes silent, {control.spec.label} (line {control.spec.line}) goes on to"
        " this node"
    )
    allow = 'give this node _runWithoutData="true"'
    if key:
        return (
            f"{problem}; set topics.{key}.if_stale to the value to assume, or put"
            f' <IsDataFresh key="{key}"/> before it in a ReactiveSequence. If starting it is what'
            f" you want, set topics.{key}.fall_back: true, or {allow}"
        )
    guard = "feed the topic to a key and put IsDataFresh before it in a ReactiveSequence"
    if _has_choice(read):
        return (
            f"{problem}; set the condition's if_stale to the answer to assume, or {guard}. If"
            f' starting it is what you want, give the condition fall_back="true", or {allow}'
        )
    if cls and cls.falls_back:
        return f"{problem}; to prevent that, {guard}"
    return f"{problem}, which then fails without running; if it is to run, {allow}"
