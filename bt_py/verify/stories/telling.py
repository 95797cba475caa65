"""Puts a run that has been replayed into plain words."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any

from bt_py.core.record import Transition
from bt_py.core.status import IDLE, RUNNING, SUCCESS
from bt_py.verify.model.analysis import Analysis
from bt_py.verify.model.choices import INPUT, OUTPUT
from bt_py.verify.model.outcomes import Outcome
from bt_py.verify.rules import Claim
from bt_py.verify.search.machine import Tick
from bt_py.verify.search.runs import Run
from bt_py.verify.search.world import Reading
from bt_py.verify.stories.replay import Played
from bt_py.verify.watcher import RuleBroken

_MOST = 8
"""How many feeds, and how many nodes, one line names."""


def tell(
    analysis: Analysis, claim: Claim, run: Run, gaps: Sequence[float], played: Played
) -> list[str]:
    """Return a line for each tick, or for each stretch of like ticks, and then the ending."""
    keys = analysis.outline.names.reads(claim.rule)
    known: dict[str, Reading] = {}
    lines = []
    for tick, transitions in zip(run, played.transitions, strict=False):
        news = [(key, each) for key, each in tick.readings.items() if known.get(key) != each]
        known.update(news)
        news.sort(key=lambda pair: pair[0] not in keys)
        world = [_reading(*pair) for pair in news[:_MOST]]
        world += [f"{len(news) - _MOST} more feeds are read"] * (len(news) > _MOST)
        world += [*_values(analysis, tick), *_timers(analysis, tick)]
        nodes = _events(transitions, (*claim.nodes, *claim.others))
        lines.append("; ".join(filter(None, map(", ".join, (world, nodes)))) or "nothing changes")
    times, told = list(accumulate(gaps)), []
    for line, group in groupby(enumerate(lines), lambda pair: pair[1]):
        first, *more = (number for number, _ in group)
        when = f"tick {first + 1}" + (f", at {times[first]:.6g} s" if run[first].timers else "")
        told.append(f"ticks {first + 1} to {more[-1] + 1}: {line}" if more else f"{when}: {line}")
    error = played.error
    return [*told, f"so {error.how}" if isinstance(error, RuleBroken) else f"so {error.message}"]


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_spell(each)}" for key, each in value.items()) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, float):
        return "NaN" if value != value else repr(value).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else repr(value)


def _reading(key: str, reading: Reading) -> str:
    if reading.age is None:
        return f"{key} is silent"
    return f"{key} is {_spell(reading.value)}" + (f" ({reading.age:g} s old)" * bool(reading.age))


def _values(analysis: Analysis, tick: Tick) -> Iterator[str]:
    """Tell the inputs and outputs that were chosen among several."""
    for label, value, _, count in tick.choices:
        if label[0] in (INPUT, OUTPUT) and count > 1 and isinstance(label[-1], tuple):
            name = ".".join((str(label[-2]), *label[-1]))
            if label[0] == INPUT:
                yield f"the input {name} is {_spell(value)}"
            elif isinstance(label[1], int):
                node = analysis.outline.places[label[1] - 1].name_in_path
                yield f"{node} sets {name} to {_spell(value)}"


def _timers(analysis: Analysis, tick: Tick) -> Iterator[str]:
    for uid, seconds, is_over in tick.timers:
        if is_over:
            yield f"the {seconds:g} s of {analysis.outline.places[uid - 1].name_in_path} are over"


def _events(transitions: Sequence[Transition], named: Collection[int]) -> list[str]:
    """Tell what the leaves did. The halts that the broken rule itself causes are left out."""
    end = len(transitions)
    if end and transitions[-1].new is IDLE and transitions[-1].node.parent is None:
        while end and transitions[end - 1].new is IDLE:
            end -= 1
    events = [
        each for each in transitions[:end] if not each.node.children or each.node.uid in named
    ]
    earlier, last = events[:-_MOST], events[-_MOST:]
    shown = [each for each in earlier if each.node.uid in named] + last
    hidden = len(events) - len(shown)
    return [f"{hidden} other nodes answer"] * bool(hidden) + list(map(_event, shown))


def _event(transition: Transition) -> str:
    node, _, new, failure = transition
    code = node.spec.ports.get("code")
    name = f"'{code.text}'" if code and not node.spec.name else node.name_in_path
    if new is RUNNING or new is IDLE:
        return f"{name} {'starts' if new is RUNNING else 'is halted'}"
    outcome = Outcome.of(failure or new)
    is_condition = node.spec.cls is not None and node.spec.cls.node_kind == "Condition"
    if is_condition and outcome in (Outcome.SUCCESS, Outcome.FAILURE):
        return f"{name} says {'yes' if new is SUCCESS else 'no'}"
    return f"{name} {outcome.value}"
