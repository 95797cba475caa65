"""Turns the story of a broken rule into steps of a rehearsal."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.core.engine.node import Node
from bt_py.core.model import Key
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS
from bt_py.rehearsal.steps import TICK, Step
from bt_py.testing import NO_DATA
from bt_py.testing.trees import TreeUnderTest

_RESULTS: dict[str, Any] = {it.name: it for it in (SUCCESS, RUNNING, SKIPPED, NO_DATA)}


def steps_of(story: Sequence[Any], played: TreeUnderTest) -> Iterator[Step]:
    """Yield the steps that make a fresh tree do as the story tells. Only changes are spelled."""
    nodes = {node.node_path: node for node in played.tree.nodes}
    fed: dict[str, str] = {}
    lasting = {node: each.next_result for node, each in played.scripted.items() if each.scripted}
    for tick in story:
        if tick.seconds:
            yield Step("advance", (round(tick.seconds, 9),))
        yield from (Step("set", each) for each in tick.keys.items())
        for key, value in tick.feeds.items():
            if fed.get(key, repr(MISSING)) != repr(value):
                fed[key] = repr(value)
                yield from _reading(key, value, key in played.tree.blackboard.feeds)
        yield from (Step("feed", (key, it)) for key, events in tick.events.items() for it in events)
        for path, outcomes in tick.answers.items():
            node, results = nodes[path], [_RESULTS.get(each.name, FAILURE) for each in outcomes]
            outputs = _by_port(node, tick.outputs.get(path, {}))
            if outputs or any(each is not lasting.get(node) for each in results):
                results += [RUNNING] * (node.asynchronous and results[-1] is not RUNNING)
                lasting[node], name = results[-1], played.selector.name_for(node)
                yield Step("script", (name, *results), {"outputs": outputs} if outputs else {})
        yield TICK


def _reading(key: str, value: Any, is_fed: bool) -> Iterator[Step]:
    """A proof also feeds the keys that only the user's own program writes."""
    if value is not MISSING:
        yield Step("feed" if is_fed else "set", (key, value))
    elif is_fed:
        yield Step("silence", (key, math.inf))


def _by_port(node: Node, written: Any) -> dict[str, Any]:
    """Return the plain values among those that a node wrote. The kit fills in the others."""
    keys = {port: it.name for port, it in node.spec.ports.items() if isinstance(it, Key)}
    values = {port: written.get(key) for port, key in keys.items()}
    return {port: it for port, it in values.items() if isinstance(it, int | float | str | dict)}
