"""The keys that may change although no port or script of the tree says so."""

from __future__ import annotations

from collections.abc import Iterable

from bt_py.core.data.blackboard import Entry
from bt_py.core.data.feed import Feed
from bt_py.verify.model.outline import CodeKind, Outline, Place
from bt_py.verify.rules import Rule


def may_write_any_key(place: Place) -> bool:
    """Tell whether a user's class has not said what it writes through `self.blackboard`."""
    return place.is_users and place.cls.declared_writes() is None


def exposed_keys(outline: Outline, rules: Iterable[Rule]) -> dict[Entry, str]:
    """Return those that a node or a rule reads, each with the cause and a hint."""
    read = {outline.board.entry(key) for rule in rules for key in outline.names.reads(rule)}
    read.update(entry for place in outline.places for entry in place.reads())
    read = {entry for entry in read if not isinstance(entry, Feed)}
    found: dict[Entry, str] = {}
    if (reset := outline.setting.reset_keys) is not None:
        cause = "which an earlier or a later goal may change; guard with a feed"
        changing = read.difference(map(outline.board.entry, reset))
        found |= {entry: cause for entry in changing if not outline.is_constant(entry)}
    for place in outline.places:
        if place.nature is CodeKind.PYTHON:
            cause = f"a list that {place.name_in_path} may change in place; use a plain value"
            found |= {each: cause for each in place.reads() if isinstance(each.value, list | dict)}
        if any(each.calls_back for each in place.cls.declared_belongings):
            cause = f"which {place.name_in_path} may write whenever a message comes; use a feed"
            found |= dict.fromkeys(read & place.writes(), cause)
    undeclared = filter(may_write_any_key, outline.places)
    if names := sorted({place.spec.id for place in undeclared}):
        cause = (
            f"which the Python code of {', '.join(names)} could write through self.blackboard;"
            " if it writes only to its ports, say so in its class: also_writes = ()"
        )
        found |= dict.fromkeys(read, cause)
    return found
