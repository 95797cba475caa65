"""Flags: keys that one node writes, and on which a decision elsewhere depends.

If silence makes a node write a flag, or keeps it from doing so, that outlasts the node's result.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from bt_py.core.data.blackboard import Entry
from bt_py.core.engine.guards import PRE_CONDITIONS
from bt_py.core.resolved import ResolvedNode
from bt_py.loader.checks.silence.effects import Course, Effect


def flag_setters(nodes: list[ResolvedNode]) -> set[int]:
    """Return the `id` of each NodeDef that writes a flag, or a key that a flag is made from."""
    writers: dict[Entry, list[ResolvedNode]] = defaultdict(list)
    for node in nodes:
        for entry in node.writes():
            writers[entry].append(node)
    flags = [entry for node in nodes for entry in _decides_on(node)]
    setters: dict[int, ResolvedNode] = {}
    while flags:
        for node in writers.pop(flags.pop(), ()):
            if id(node) not in setters:
                setters[id(node)] = node
                flags += node.reads()
    return {id(node.spec) for node in setters.values()}


def _decides_on(node: ResolvedNode) -> Iterator[Entry]:
    decides = node.spec.cls is not None and node.spec.cls.node_kind != "Action"
    for use in node.uses:
        if use.attribute in PRE_CONDITIONS if use.port is None else decides:
            yield from use.reads.values()


def with_flag(effect: Effect) -> Effect:
    """Add that the node itself writes a flag, so whatever silence does to it leaves a trace."""

    def traced(course: Course) -> Course:
        endings = frozenset(each.passing_over(False, matters=True) for each in course.endings)
        return course._replace(endings=endings)

    return Effect(traced(effect.at_once), traced(effect.later), effect.reads).setting_flag()
