"""Puts a run that has been replayed into plain words. A tick's line has only what has changed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.core.record import Transition
from bt_py.core.status import IDLE, RUNNING, SUCCESS
from bt_py.monitor.log.names import ShortNames
from bt_py.verify.model.choices import Analysis
from bt_py.verify.model.outcomes import Outcome
from bt_py.verify.model.outline import Place
from bt_py.verify.rules import Claim
from bt_py.verify.search.feeds import Reading
from bt_py.verify.search.ticks import Run, Tick
from bt_py.verify.stories.replay import Played
from bt_py.verify.stories.steps import StoryStep
from bt_py.verify.watcher import RuleBroken

_NO_NEWS = "nothing changes"
_MOST = 8
"""How many feeds, and how many nodes, one line names."""


def tell(
    analysis: Analysis,
    names: ShortNames,
    claim: Claim,
    run: Run,
    gaps: Sequence[float],
    played: Played,
) -> list[str]:
    """Return a line for each tick, or for each stretch of like ticks, and then the ending."""
    writer = _LineWriter(analysis, names, claim)
    lines = list(map(writer.line, run, played.steps, played.transitions))
    lines[0] = lines[0].replace(_NO_NEWS, "the run begins")
    times, told = list(accumulate(gaps)), []
    for line, group in groupby(enumerate(lines), lambda pair: pair[1]):
        first, *more = (number for number, _ in group)
        values = {key: it for n in (first, *more) for key, it in played.values[n].items()}
        results = ", ".join(f"{key} is now {_spell(it)}" for key, it in values.items())
        text = f"{line}; {results}" if results else line
        is_timed = any(timer.is_over for timer in run[first].timers)
        when = f"tick {first + 1}" + (f", at {times[first]:.6g} s" if is_timed else "")
        told.append(f"ticks {first + 1} to {more[-1] + 1}: {text}" if more else f"{when}: {text}")
    error = played.error
    return [*told, f"so {error.how}" if isinstance(error, RuleBroken) else f"so {error.message}"]


class _LineWriter:
    def __init__(self, analysis: Analysis, names: ShortNames, claim: Claim) -> None:
        self._analysis, self._outline, self._names = analysis, analysis.outline, names
        self._keys, self._named = (
            self._outline.names.reads(claim.rule),
            {*claim.nodes, *claim.others},
        )
        self._readings: dict[str, str] = {}
        self._answers: dict[int, str] = {}

    def line(self, tick: Tick, step: StoryStep, transitions: Sequence[Transition]) -> str:
        """Tell one tick."""
        news = []
        for (key, chosen), reading in sorted(
            tick.readings.items(), key=lambda it: it[0][0] not in self._keys
        ):
            text = _reading(_feed_name(key, chosen), reading)
            if key in step.feeds and self._readings.get(key) != text:
                news.append(text)
                self._readings[key] = text
        news[_MOST:] = [f"{len(news) - _MOST} more feeds are read"] * (len(news) > _MOST)
        world = [*self._start(step), *news, *self._values(tick, step)]
        parts = map(", ".join, (world, self._events(transitions)))
        return "; ".join(filter(None, parts)) or _NO_NEWS

    def _start(self, step: StoryStep) -> Iterator[str]:
        outline = self._outline
        for key, value in step.keys.items():
            entry = outline.board.entry(key)
            if key not in outline.kept and entry in self._analysis.tested:
                yield f"the input {key} is {_spell(value)}"
            elif entry in self._analysis.tested and value != outline.first_values[entry]:
                before = "the mission" if outline.setting.is_clean_up else "an earlier run"
                yield f"{before} has left {key} as {_spell(value)}"

    def _values(self, tick: Tick, step: StoryStep) -> Iterator[str]:
        places = self._outline.places
        for key, value in tick.events:
            yield f"{key} gets the event {_spell(value)}"
        for place in dict.fromkeys(places[uid - 1] for uid, _, _ in tick.answers if step.outputs):
            for key, value in step.outputs.get(place.path, {}).items():
                if place.board.entry(key) in self._analysis.tested:
                    yield f"{self._name(place)} sets {key} to {_spell(value)}"
        for uid, seconds, is_over in tick.timers:
            if is_over:
                yield f"the {seconds:g} s of {self._name(places[uid - 1])} are over"

    def _events(self, transitions: Sequence[Transition]) -> list[str]:
        """Tell what the leaves did. The halts that the broken rule itself causes are left out."""
        end = len(transitions)
        if end and transitions[-1].new is IDLE and transitions[-1].node.parent is None:
            while end and transitions[end - 1].new is IDLE:
                end -= 1
        events = []
        for each in transitions[:end]:
            place = self._outline.places[each.node.uid - 1]
            if not place.children or place.uid in self._named:
                text = f"{self._name(place)} {_event(place, each)}"
                is_test = not place.cls.node_acts() and not place.writes
                if not is_test or self._answers.get(place.uid) != text:
                    events.append((place.uid, text))
                self._answers[place.uid] = text
        shown = [it for it in events[:-_MOST] if it[0] in self._named] + events[-_MOST:]
        hidden = len(events) - len(shown)
        return [f"{hidden} other nodes answer"] * bool(hidden) + [text for _, text in shown]

    def _name(self, place: Place) -> str:
        """Name a node as the log does. A script without a name goes by its text."""
        code = place.spec.ports.get("code")
        return f"'{code.text}'" if code and not place.spec.name else self._names.of(place)


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_spell(each)}" for key, each in value.items()) + "}"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, float):
        return "NaN" if value != value else repr(value).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else repr(value)


def _feed_name(key: str, chosen: Any) -> str:
    """Name a feed, with the values of the keys that choose its topic."""
    values = ", ".join(each[1] for each in chosen if each is not MISSING)
    return f"{key} for {values}" if values else key


def _reading(key: str, reading: Reading) -> str:
    if reading.age is None:
        return f"{key} is silent"
    return f"{key} is {_spell(reading.value)}" + (f" ({reading.age:g} s old)" * bool(reading.age))


def _event(place: Place, transition: Transition) -> str:
    _, _, new, failure = transition
    if new is RUNNING or new is IDLE:
        return "starts" if new is RUNNING else "is halted"
    outcome = Outcome.of(failure or new)
    if place.cls.node_kind == "Condition" and outcome in (Outcome.SUCCESS, Outcome.FAILURE):
        return f"says {'yes' if new is SUCCESS else 'no'}"
    return outcome.value
