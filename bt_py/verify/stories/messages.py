"""Whether real messages could give the feeds the values that a run has chosen for each alone."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import permutations

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.script import parse
from bt_py.verify.model.setting import Topic
from bt_py.verify.search.feeds import Reading
from bt_py.verify.search.ticks import Run


def why_no_messages_fit(run: Run, topics: Mapping[str, Topic]) -> str:
    """Return the cause and a hint, or nothing if there are such messages."""
    for tick in run:
        readings = [(key, it) for (key, _), it in tick.readings.items() if not topics[key].events]
        for key, reading in readings:
            if reading.age is not None and _is_passed_over(topics[key], reading):
                return (
                    f"it breaks for a value of '{key}' that its select keeps out, which a proof"
                    " does not follow; test the value in the guard too"
                )
        by_topic: dict[str, list[tuple[str, Reading]]] = {}
        for key, reading in readings:
            by_topic.setdefault(topics[key].name.lstrip("/"), []).append((key, reading))
        pairs = (pair for sharing in by_topic.values() for pair in permutations(sharing, 2))
        for (key, reading), (other, its_reading) in pairs:
            if key != other and _disagree(topics[key], reading, topics[other], its_reading):
                return (
                    f"it breaks if '{key}' and '{other}' can differ, and a proof does not follow"
                    " that they share a topic; use one of them in both the guard and the rule"
                )
    return ""


def _is_passed_over(topic: Topic, reading: Reading) -> bool:
    if not (topic.select and topic.field.isidentifier()) or topic.select_in:
        return False
    message = Blackboard()
    message.update({topic.field: reading.value})
    try:
        return not parse(topic.select).bind_condition(message, {})()
    except TreeError:  # it reads other fields too
        return False


def _disagree(topic: Topic, reading: Reading, other: Topic, its_reading: Reading) -> bool:
    """Tell whether the second feed holds the first one's value or a part of it, and may not fit."""
    sources = [(it.select, it.select_in) for it in (topic, other)]
    is_inside = not topic.field or f"{other.field}.".startswith(f"{topic.field}.")
    if sources[0] != sources[1] or not is_inside or reading.age is None:
        return False
    if its_reading.age is None:
        return topic.max_age <= other.max_age
    return topic.field != other.field or bool(reading.value != its_reading.value)
