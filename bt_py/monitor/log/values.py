"""The values that a node has read, as a few words for a line of the log."""

from __future__ import annotations

import json
import re
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from bt_py.core.data.blackboard import MISSING, Data, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.record import Reading, TickRecord
from bt_py.monitor.summary import MORE, shorten, summarise
from bt_py.script.fields import as_step, peek
from bt_py.script.paths import steps_of
from bt_py.script.program import Program
from bt_py.script.syntax import Index, Name, walk

_CHARACTERS = 80
_UNSAID = ("__type", "header")
"""A header would take most of the characters that a message has."""
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e[-+]\d+)?")
_LONG_READING = re.compile(r"(?<== )(-?)(\d{1,7}\.\d{10,})(?![\de])")


def spell(summary: Any) -> str:
    """Spell a summarised value as a script would. A number keeps all its digits."""
    if isinstance(summary, list):
        return f"[{', '.join(map(spell, summary))}]"
    if isinstance(summary, dict):
        fields = (f"{name}: {spell(it)}" for name, it in summary.items() if name not in _UNSAID)
        return f"{{{', '.join(fields)}}}"
    if isinstance(summary, str) and summary.startswith(MORE):
        return summary
    return json.dumps(summary, ensure_ascii=False)


def brief(value: Any) -> str:
    """Spell the start of any value."""
    return shorten(spell(summarise(value)), _CHARACTERS)


def brief_message(message: Any) -> str:
    """Spell a message. If that is too long, its zeros go first, so that what was set is seen."""
    summary = summarise(message)
    text = spell(summary)
    return text if len(text) <= _CHARACTERS else shorten(spell(_set_parts(summary)), _CHARACTERS)


def _set_parts(summary: Any) -> Any:
    """Leave out the fields that are zero, false or empty, at any depth."""
    if isinstance(summary, list):
        return [*map(_set_parts, summary)]
    if not isinstance(summary, dict):
        return summary
    fields = {name: _set_parts(each) for name, each in summary.items() if name != "__type"}
    return {name: each for name, each in fields.items() if each}


def in_brackets(parts: Iterable[str]) -> str:
    """Return what to add to a line, which is nothing if there are no parts."""
    text = ", ".join(parts)
    return f" ({text})" if text else ""


def values_read(tick: TickRecord, node: Node) -> str:
    """Return what a node has read in a tick, such as ` (estop = false, person = true)`."""
    return _as_sent(node, in_brackets(_spell_readings(node, tick.reads.get(node, {}))))


def values_now(tick: TickRecord, node: Node) -> str:
    """Return the same, with the plain keys that a record has only when the answer changes."""
    readings = dict(tick.reads.get(node, {}))
    for key, entry in entries_read(node).items():
        if type(entry) in (Entry, Data):
            readings.setdefault(key, Reading(key, entry.value))
    return _as_sent(node, in_brackets(_spell_readings(node, readings)))


def values_of_rule(tick: TickRecord, root: Node, script: Program) -> str:
    """Return what a rule's script has read. The record has its feeds as the root's reads."""
    fed, keys = tick.reads.get(root, {}), script.reads(root.context.enums)
    entries = {key: root.blackboard.entry(key) for key in keys}
    plain = {key: Reading(key, it.value) for key, it in entries.items() if type(it) is Entry}
    readings = {key: it for key in keys if (it := fed.get(key) or plain.get(key))}
    return in_brackets(_spell_readings(root, readings, [script]))


def values_recorded(record: Mapping[str, Any], uid: int) -> str:
    """Return the same from a line of a recording."""
    return in_brackets(
        f"{key} = {spell(reading['value'])}" if "value" in reading else f"{key} has no data"
        for key, reading, uids in record.get("readings", ())
        if uid in uids
    )


def _as_sent(node: Node, text: str) -> str:
    """Spell a float32 as its sender wrote it: 0.15, and not 0.15000000596046448.

    If the node has that short number too, the last digits may have decided, so they stay.
    """

    def shortest(match: re.Match[str]) -> str:
        value, short = float(match[2]), float(f"{float(match[2]):.7g}")
        given = " ".join([text, *node.spec.as_attributes().values()])
        is_float32 = struct.unpack("f", struct.pack("f", short)) == (value,)
        is_safe = is_float32 and short not in map(float, _NUMBER.findall(given))
        return f"{match[1]}{short}" if is_safe else match[0]

    return _LONG_READING.sub(shortest, text)


def entries_read(node: Node) -> dict[str, Entry]:
    """Return the entries that a node's ports and scripts read, by key."""
    return {key: entry for use in node._key_uses() for key, entry in use.reads.items()}


def _spell_readings(
    node: Node, readings: Mapping[str, Reading], scripts: Sequence[object] = ()
) -> Iterator[str]:
    """By default the scripts are the node's own."""
    scripts = scripts or [*node.spec.ports.values(), *node.spec.conditions.values()]
    entries = {key: Entry(key, reading.value) for key, reading in readings.items()}
    for key, reading in readings.items():
        feed = node.blackboard.root.feeds.get(key)
        source = f" on {reading.topic}" if isinstance(feed, Feed) and feed.chosen_by else ""
        if reading.value is MISSING:
            yield f"{key} has no {'data' if reading.missing else 'value'}{source}"
        elif reading.missing:
            yield f"{key} has no data{source}, so counts as {brief(reading.value)}"
        else:
            try:
                parts = {path: peek(entries[key], path) for path in _paths(scripts, key, entries)}
            except TreeError:
                parts = {}
            for path, part in (parts or {(): reading.value}).items():
                yield f"{'.'.join([key, *path])} = {brief(part)}{source}"


def _paths(
    scripts: Sequence[object], key: str, entries: Mapping[str, Entry]
) -> Iterator[tuple[str, ...]]:
    """Yield the paths into a key that scripts have, since a whole message is too long."""
    parts = [part for it in scripts if isinstance(it, Program) for part in walk(*it.statements)]
    bases = {id(part.base) for part in parts if isinstance(part, Index)}
    for part in parts:
        if not isinstance(part, Name | Index) or id(part) in bases:
            continue
        if (part if isinstance(part, Name) else part.base).key == key:
            known = takewhile(lambda step: step is not None, steps_of(part, entries))
            yield tuple(as_step(it.value) if isinstance(it, Entry) else str(it) for it in known)
