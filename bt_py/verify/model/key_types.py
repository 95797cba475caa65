"""Which keys a run may leave with another type than that of their first value."""

from __future__ import annotations

from bt_py.core.data.blackboard import Entry
from bt_py.core.resolved import Use
from bt_py.script import Program, syntax
from bt_py.script.program import SPELLINGS
from bt_py.verify.model.exposure import may_write_any_key
from bt_py.verify.model.outline import Outline, Place
from bt_py.verify.model.samples import KINDS


def keys_that_change_type(outline: Outline) -> set[str]:
    """Return the keys of the main blackboard that a run may leave with any value, or with none."""
    if any(map(may_write_any_key, outline.places)):
        return set(outline.setting.values)
    found = set(outline.inputs)
    for key, first in outline.setting.values.items():
        entry = outline.board.entry(key)
        writes = ((it, use) for it in outline.writers.get(entry, ()) for use in it.uses)
        if not all(_keeps_type(place, use, entry, type(first)) for place, use in writes):
            found.add(key)
    return found


def _keeps_type(place: Place, use: Use, entry: Entry, kind: type) -> bool:
    if entry not in use.writes.values():
        return True
    if not isinstance(use.argument, Program):  # a port stores what it is given
        return (
            use.port is not None and not place.is_explored and KINDS.get(use.port.type.name) is kind
        )
    assignments = [
        each
        for each in syntax.walk(*use.argument.statements)
        if isinstance(each, syntax.Assignment) and use.writes.get(each.key) is entry
    ]
    if kind is bool:  # it becomes an integer if it is given 2
        return all(not each.operator and _is_yes_or_no(each.value) for each in assignments)
    if kind is int:  # it becomes a real if it is given text
        return all(each.operator or _is_number(each.value) for each in assignments)
    return True


def _is_yes_or_no(value: syntax.Expression) -> bool:
    match value:
        case syntax.Number(number):
            return number in (0, 1)
        case syntax.Name(key):
            return key in SPELLINGS
        case syntax.Binary(_, symbols):
            return set(symbols) <= {"&&", "||"}
        case syntax.Choice(_, yes, no):
            return _is_yes_or_no(yes) and _is_yes_or_no(no)
    return isinstance(value, syntax.Comparison) or (
        isinstance(value, syntax.Unary) and value.symbol == "!"
    )


def _is_number(value: syntax.Expression) -> bool:
    match value:
        case syntax.Binary(operands, symbols):
            may_join = set(symbols) == {"+"} and not any(map(_is_number, operands))
            return ".." not in symbols and not may_join
        case syntax.Choice(_, yes, no):
            return _is_number(yes) and _is_number(no)
    return isinstance(value, syntax.Number | syntax.Unary | syntax.Call) or _is_yes_or_no(value)
