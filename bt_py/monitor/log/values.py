"""The values that a node has read, as a few words for a line of the log."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from bt_py.core.data.blackboard import MISSING, Data, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.lazy import follow
from bt_py.core.engine.node import Node
from bt_py.core.record import Reading, TickRecord
from bt_py.core.resolved import uses_of
from bt_py.monitor.summary import MORE, shorten, summarise
from bt_py.script.program import Program
from bt_py.script.syntax import Name, walk

_CHARACTERS = 80


def spell(summary: Any) -> str:
    """Spell a summarised value as a script would. A number keeps all its digits."""
    if isinstance(summary, list):
        return f"[{', '.join(map(spell, summary))}]"
    if isinstance(summary, dict):
        fields = (f"{name}: {spell(it)}" for name, it in summary.items() if name != "__type")
        return f"{{{', '.join(fields)}}}"
    if isinstance(summary, str) and summary.startswith(MORE):
        return summary
    return json.dumps(summary, ensure_ascii=False)


def brief(value: Any) -> str:
    """Spell the start of any value."""
    return shorten(spell(summarise(value)), _CHARACTERS)


def in_brackets(parts: Iterable[str]) -> str:
    """Return what to add to a line, which is nothing if there are no parts."""
    text = ", ".join(parts)
    return f" ({text})" if text else ""


def values_read(tick: TickRecord, node: Node) -> str:
    """Return what a node has read in a tick, such as ` (estop = false, person = true)`."""
    readings = tick.reads.get(node, {}).values()
    return in_brackets(part for reading in readings for part in _spell_reading(node, reading))


def values_now(tick: TickRecord, node: Node) -> str:
    """Return the same, with the plain keys that a record has only when the answer changes."""
    readings = dict(tick.reads.get(node, {}))
    for use in uses_of(node.spec, node.blackboard, node.context.enums):
        for key, entry in use.reads.items():
            if type(entry) in (Entry, Data):
                readings.setdefault(key, Reading(key, entry.value))
    return in_brackets(part for it in readings.values() for part in _spell_reading(node, it))


def _spell_reading(node: Node, reading: Reading) -> Iterator[str]:
    key, value = reading.key, reading.value
    feed = node.blackboard.root.feeds.get(key)
    source = f" on {reading.topic}" if isinstance(feed, Feed) and feed.chosen_by else ""
    if value is MISSING:
        yield f"{key} has no {'data' if reading.missing else 'value'}{source}"
    elif reading.missing:
        yield f"{key} has no data{source}, so counts as {brief(value)}"
    else:
        for fields in _fields_used(node, key) or [()]:
            try:
                yield f"{'.'.join([key, *fields])} = {brief(follow(value, fields))}{source}"
            except (AttributeError, LookupError, TypeError, ValueError):
                yield f"{key} = {brief(value)}{source}"
                return


def _fields_used(node: Node, key: str) -> list[tuple[str, ...]]:
    """Return the paths into a key that a node's scripts have, since a whole message is too long."""
    given = [*node.spec.ports.values(), *node.spec.conditions.values()]
    parts = (part for it in given if isinstance(it, Program) for part in walk(*it.statements))
    return sorted({part.fields for part in parts if isinstance(part, Name) and part.key == key})
