"""The keys that may change although no port or script of the tree says so."""

from __future__ import annotations

from collections.abc import Collection

from bt_py.core.data.blackboard import Computed, Entry
from bt_py.core.data.feed import Feed
from bt_py.verify.model.outline import CodeKind, Outline, Place, behind, last_event


def may_write_any_key(place: Place) -> bool:
    """Tell whether a user's class has not said what it writes through `self.blackboard`."""
    return place.is_users and place.cls.declared_writes() is None


def may_write_after_run(place: Place) -> bool:
    """Tell whether a node may write a key after the last tick of a run."""
    return writes_when_halted(place) or _may_run_late(place)


def writes_when_halted(place: Place) -> bool:
    """Tell whether a halt may make a node write a key."""
    has_outputs = not place.is_explored and any(use.writes for use in place.ports)
    is_caught = any("catch_on_halt" in each.spec.ports for each in place.upwards())
    return has_outputs or is_caught or "_onHalted" in place.spec.conditions


def _may_run_late(place: Place) -> bool:
    """Tell whether a request that succeeds after its run has ended may lead straight to a node."""
    before = place.parent.children[: place.parent.children.index(place)] if place.parent else []
    for each in (place, *reversed(before)):
        if any(it.cls.node_facts.waits_for_reply for it in each.downwards()):
            return True
        if each.children or each.cls.asynchronous or each.cls.node_acts():
            break
    return False


def exposed_keys(outline: Outline, read_by_rules: Collection[Entry]) -> dict[Entry, str]:
    """Return those that a node or a rule reads, each with the cause and a hint."""
    board, setting = outline.board, outline.setting
    read = {entry for place in outline.places for entry in place.reads}.union(read_by_rules)
    queues = [entry for entry in read if isinstance(entry, Feed) and entry.events]
    read = {entry for entry in read if not isinstance(entry, Feed | Computed) or entry.has_writer}
    read.difference_update(last_event(feed, board) for feed in queues)
    found: dict[Entry, str] = {}
    if (reset := setting.reset_keys) is not None:
        cause = "which an earlier or a later goal may change; guard with a feed"
        changing = read.intersection(outline.first_values).difference(map(board.entry, reset))
        found |= dict.fromkeys(changing, cause)
    if setting.repeats:
        cause = "whose file may be edited between two rounds; test the value in the tree"
        found |= dict.fromkeys(read.intersection(outline.data.values()), cause)
    for place in outline.places:
        if place.code is CodeKind.PYTHON:
            cause = f"a list that {place.name_in_path} may change in place; use a plain value"
            found |= {each: cause for each in place.reads if isinstance(each.value, list | dict)}
        if any(each.calls_back for each in place.cls.declared_resources):
            cause = f"which {place.name_in_path} may write whenever a message comes; use a feed"
            found |= dict.fromkeys(read & place.writes, cause)
    undeclared = filter(may_write_any_key, outline.places)
    if names := sorted({place.spec.id for place in undeclared}):
        cause = (
            f"which the Python code of {', '.join(names)} could write through self.blackboard;"
            " if it writes only to its ports, say so in its class: also_writes = ()"
        )
        found |= dict.fromkeys(read.difference(outline.data.values()), cause)
    awaits = any(it.code is CodeKind.PYTHON and it.cls.asynchronous for it in outline.places)
    for feed in queues:
        choosers = behind(feed, board)[1:-1]
        if awaits or any(each in outline.writers or each in found for each in choosers):
            cause = "whose event may change without a WaitForMessage; copy it with value="
            found[last_event(feed, board)] = cause
    return found
