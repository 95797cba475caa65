"""Finds real times for the ticks of a run, so that just the right timers are over in each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from bt_py.verify.model.outline import Place
from bt_py.verify.search.ticks import Run

_GAPS = (0.05, 1e-6)
"""The least seconds between two ticks: a usual period, and then next to none."""
_MARGIN = 1e-7


class _Span(NamedTuple):
    """A timer that was asked. `gaps` are the ticks before which it was counting."""

    gaps: Sequence[int]
    seconds: float
    is_over: bool


def schedule(run: Run, places: Sequence[Place]) -> list[float] | None:
    """Return the seconds before each tick, or None if the timers' lengths do not allow the run."""
    spans = _spans(run, places)
    return next(filter(None, (_stretch(spans, len(run), gap) for gap in _GAPS)), None)


def _spans(run: Run, places: Sequence[Place]) -> list[_Span]:
    counting: dict[int, list[int]] = {}
    latest: dict[tuple[int, int, bool], _Span] = {}  # of one timer, the last "not yet" says all
    began: dict[int, int] = {}
    for number, tick in enumerate(run):
        paused = run[number - 1].paused if number else ()
        for uid, gaps in counting.items():
            if not any(place.uid in paused for place in places[uid - 1].upwards()):
                gaps.append(number)
        for uid, seconds, is_over in tick.timers:
            if seconds is None:
                counting[uid], began[uid] = [], number
            elif uid in counting:
                latest[uid, began[uid], is_over] = _Span(tuple(counting[uid]), seconds, is_over)
    return list(latest.values())


def _stretch(spans: Sequence[_Span], ticks: int, least: float) -> list[float] | None:
    """Start with short gaps, and lengthen the latest that can be, until each timer is over."""
    gaps = [0.0] + [least] * (ticks - 1)
    limits = [span for span in spans if not span.is_over]

    def left(span: _Span) -> float:
        return span.seconds - sum(gaps[number] for number in span.gaps)

    for span in spans:
        for number in reversed(span.gaps) if span.is_over else ():
            if left(span) <= 0:
                break
            rooms = (left(limit) - _MARGIN for limit in limits if number in limit.gaps)
            gaps[number] += max(0.0, min(left(span) + 1e-9, min(rooms, default=math.inf)))
    is_met = all((left(span) <= 0) is span.is_over for span in spans)
    return gaps if is_met else None
