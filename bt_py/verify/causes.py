"""Says why a rule is undecided, and what would decide it."""

from __future__ import annotations

from collections.abc import Collection
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from bt_py.core.data.blackboard import Entry
from bt_py.core.result import lacks_data
from bt_py.verify.model.choices import Doubt
from bt_py.verify.model.outcomes import Outcome
from bt_py.verify.model.outline import CodeKind, Outline, Place
from bt_py.verify.search.runs import Search
from bt_py.verify.search.ticks import Run
from bt_py.verify.search.world import World

_MANY_VALUES = 50
_MOST_LOOKED_AT = 5000


def subjects_of(run: Run, kind: Doubt) -> list[Any]:
    """Return what the run has doubts of one kind about, the latest first."""
    found = (subject for tick in run[::-1] for doubt, subject in tick.doubts[::-1] if doubt is kind)
    return list(dict.fromkeys(found))


def unlikely_event(run: Run, outline: Outline, of_rule: Collection[Entry]) -> str:
    """Describe what a run needs, given that no run without an unlikely event breaks the rule."""
    for place, outcome in subjects_of(run, Doubt.ANSWER):
        name = place.name_in_path
        if outcome is Outcome.SKIPPED:
            return (
                f"it breaks if the Python node {name} returns SKIPPED; if that never does, say so"
                " in its class: node_facts = Facts(may_skip=False)"
            )
        why = "" if outcome is not Outcome.FAILURE else ", as it does if its message cannot be made"
        return f"it breaks if {name} {outcome.value} at once{why}; let the tree allow for that"
    for place in subjects_of(run, Doubt.FINISHING):
        return (
            f"it may break if {place.name_in_path} leaves a goal to finish; if its code has no"
            " finish_if, say so in its class: node_facts = Facts(may_finish=False)"
        )
    for script in subjects_of(run, Doubt.NAN):
        return (
            f"it breaks if a value in '{script}' is NaN, for which every test is false; guard the"
            " node with the rule's own script, and not with its opposite"
        )
    for subject in subjects_of(run, Doubt.BLOCKED):
        what = (
            f"'{subject.key}' has no data"
            if isinstance(subject, Entry)
            else f"{subject.name_in_path} is held back"
        )
        return (
            f"it may break if {what} because the tree has gone on after a topic was silent; give"
            " the feeds that a Fallback or a retry reads if_stale or fall_back"
        )
    if entries := subjects_of(run, Doubt.EARLIER_VALUE):
        entries = [entry for entry in entries if entry in of_rule] or entries
        keys = " or ".join(sorted(f"'{entry.key}'" for entry in entries))
        is_data = all(entry.key in outline.data for entry in entries)
        before = "the mission" if outline.setting.is_clean_up else "an earlier run"
        how = "its file is edited" if is_data else f"{before} or an operator has changed it"
        return f"it rests on {keys}, and may break once {how}; test or set the value in the tree"
    return "it may break if a goal that was halted in its first tick is left to finish"


def unknown_step(run: Run, outline: Outline) -> str:
    """Describe the step that a proof cannot follow, in a run that has no unlikely event."""
    for script in subjects_of(run, Doubt.CALCULATION):
        return (
            f"a proof cannot follow what '{script}' calculates from values that come from outside;"
            " make the guard test just what the rule does"
        )
    answered = [
        (outline.places[uid - 1], result) for tick in run for uid, result, _ in tick.answers
    ]
    users = (
        it for it, _ in answered[::-1] if it.code is CodeKind.PYTHON and not it.cls.node_acts()
    )
    if names := ", ".join(dict.fromkeys(place.name_in_path for place in users)):
        return (
            f"it breaks if {names} can give any answer, but no such run of the real code was"
            " found; use guarded_by, or write the guard as a script"
        )
    for place in (place for place, result in answered if lacks_data(result) and not place.children):
        return (
            f"it may rest on the engine holding nodes back after {place.name_in_path} has lacked"
            " data; say what silence means, with if_stale or a WaitUntil"
        )
    taken = {key for tick in run for key, _ in tick.events}
    for (key, _), reading in run[-1].readings.items():
        if key in taken and reading.age is None:
            return (
                f"it breaks once the event in '{key}' is older than its max_age; copy it to a key"
                " with WaitForMessage's value, and use that key"
            )
    for counter in subjects_of(run, Doubt.COUNT):
        name = counter.name_in_path if isinstance(counter, Place) else f"'{counter.key}'"
        return f"it rests on how far {name} counts; let a guard test the count"
    return (
        "it breaks only for unlikely values, such as a fraction, a number for true, or two numbers"
        " that are nearly equal; make the guard test just what the rule does"
    )


def keyed_namesake(name: str, world: World) -> str:
    """Describe a node whose ROS name comes from a key and may be this one, if there is any."""
    if not (keyed := world.keyed_names):
        return ""
    wanted, matching = name.removeprefix("/"), world.outline.names.selector.matches(name)
    given = (pair for node in matching for pair in node.spec.ports.items())
    ports = {port for port, argument in given if argument.text.removeprefix("/") == wanted}
    for place, port, pattern in keyed:
        is_meant = port in ports or (name != wanted and not matching)
        is_covered = any(node.uid == place.uid for node in matching)
        if is_meant and not is_covered and fnmatchcase(wanted, pattern.removeprefix("/")):
            return (
                f"{place.name_in_path} takes its {port} from a key, and may use {name} without"
                " being proved or watched; name the nodes by their names or their ID"
            )
    return ""


def too_many_states(search: Search | None, limit: str, option: str) -> str:
    """Describe a search that has reached a limit, which an option of the command raises."""
    if search is None:
        return f"its proof was not finished within {limit}; raise {option}"
    states = [state for state in islice(search.came_by, _MOST_LOOKED_AT) if state]
    for slot, entry in search.machine.entries.items():
        count = len({state[slot].slots[slot][0] for state in states})
        if count >= max(_MANY_VALUES, len(states) / 50):
            return (
                f"'{entry.key}' had taken {count} values within {limit}, and a proof must list"
                " them all; stop changing it at a limit"
            )
    kept = sum(part.answers is None for part in search.machine.parts.values())
    return (
        f"the {kept} nodes that it depends on have more than the {len(search.came_by)} states that"
        f" were visited within {limit}; raise {option}, or put a guard that tests it above the node"
    )
