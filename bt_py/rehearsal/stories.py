"""Turns the story of a broken rule into steps of a rehearsal."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.ports import Port
from bt_py.core.engine.node import Node
from bt_py.core.model import Key
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS
from bt_py.rehearsal.controls import Controls
from bt_py.rehearsal.steps import TICK, Step
from bt_py.testing import NO_DATA
from bt_py.testing.trees import TreeUnderTest
from bt_py.verify.prover import Verdict
from bt_py.verify.stories.steps import StoryStep
from bt_py.verify.watcher import RuleBroken

_Readers = dict[Entry, list[Port[Any]]]
_RESULTS: dict[str, Any] = {it.name: it for it in (SUCCESS, RUNNING, SKIPPED, NO_DATA)}


def open_story(controls: Controls, verdict: Verdict) -> str:
    """Put a verdict's story in the place of the run, and say what it shows."""
    assert verdict.story is not None
    name, (first, *later) = verdict.rule.name, verdict.story.steps
    settings = controls.rehearsal.settings
    mission = next((key for key, it in settings.missions.items() if it.tree == verdict.tree), None)
    goal = {key: it for key, it in first.keys.items() if mission and key not in settings.keep}
    start = {
        "mission": mission,
        "goal": goal or None,
        "main_tree": None if mission else verdict.tree,
    }
    controls.replace(controls.rehearsal.options | start, [], 0)
    first = first._replace(keys={key: it for key, it in first.keys.items() if key not in goal})
    for step in _steps([first, *later], controls.rehearsal.shown):
        error = controls.rehearsal.do(step).error
        if isinstance(error, RuleBroken):
            lead = "" if error.rule_name == name else f"{name} is broken, but not first. "
            return f"{lead}This run breaks {error.rule_name}: {error.how}. Step back to see how."
        if error is not None:
            break
    return f"{name} is broken, but the stand-ins cannot follow its story. bt_py verify tells it."


def _steps(story: Sequence[StoryStep], played: TreeUnderTest) -> Iterator[Step]:
    """Yield the steps that make a fresh tree do as the story tells. Only changes are spelled."""
    nodes = {node.node_path: node for node in played.tree.nodes}
    root = played.tree.root
    readers: _Readers = {}
    for use in (use for node in nodes.values() for use in node._key_uses()):
        for entry in use.reads.values() if use.port and not use.by_script else ():
            readers.setdefault(entry, []).append(cast("Port[Any]", use.port))
    fed: dict[str, str] = {}
    lasting = {node: each.next_result for node, each in played.scripted.items() if each.scripted}
    for tick in story:
        if tick.seconds:
            yield Step("advance", (round(tick.seconds, 9),))
        yield from (Step("set", each) for each in _fitted(tick.keys, root, readers).items())
        for key, value in _fitted(tick.feeds, root, readers).items():
            if fed.get(key, repr(MISSING)) != repr(value):
                fed[key] = repr(value)
                yield from _reading(key, value, key in played.tree.blackboard.feeds)
        yield from (Step("feed", (key, it)) for key, events in tick.events.items() for it in events)
        for path, outcomes in tick.answers.items():
            node, results = nodes[path], [_RESULTS.get(each.name, FAILURE) for each in outcomes]
            written = _fitted(tick.outputs.get(path, {}), node, readers)
            keys = {port: it.name for port, it in node.spec.ports.items() if isinstance(it, Key)}
            outputs = {port: written[key] for port, key in keys.items() if key in written}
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


def _fitted(values: Mapping[str, Any], node: Node, readers: _Readers) -> dict[str, Any]:
    """A proof makes up values that do not matter. If a port refuses one, try an empty message."""
    fitted: dict[str, Any] = {}
    for key, value in values.items():
        choices: list[Any] = [{}, value]  # the last that fits is kept
        for choice in choices:
            with suppress(ValueError):
                for port in (
                    readers.get(node.blackboard.entry(key), ()) if choice is not MISSING else ()
                ):
                    port.type.convert(choice, node.context.enums)
                fitted[key] = choice
    return fitted
