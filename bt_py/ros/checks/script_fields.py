"""Whether the fields that a script reads exist."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.core.data.values import Enums
from bt_py.ros.topics.scope import MessageScope
from bt_py.script import Program
from bt_py.script.fields import Step
from bt_py.script.syntax import Name, walk
from bt_py.transport.messages import Kind, ListKind, MessageKind


def names_in(script: Program, enums: Enums) -> list[Name]:
    """Return the keys or fields that a script reads, each with the path that follows it."""
    read = set(script.reads(enums))
    names = (node for node in walk(*script.statements) if isinstance(node, Name))
    return [name for name in dict.fromkeys(names) if name.key in read]


def path_mistake(kind: Kind, steps: Sequence[Step]) -> str | None:
    """Say why a script cannot follow these steps from a value of this type, if it cannot."""
    for step in steps:
        if not isinstance(step, str):  # it is worked out in the tick
            if isinstance(kind, MessageKind):
                break
            step = "0"
        if isinstance(kind, MessageKind) and step in kind.constants:
            break
        if isinstance(kind, ListKind) and (step[:1] == "-" or (not kind.most and step.isdecimal())):
            step = "0"  # unlike a port, a script can take any item
        try:
            kind = kind.step(step)
        except ValueError as error:
            return str(error)
    return None


def message_mistakes(
    script: Program, kind: MessageKind, enums: Enums, has_blackboard: bool
) -> Iterator[str]:
    """Yield the mistakes in a script whose names are the fields of a message."""
    scope = MessageScope(kind, Entry(""), Blackboard() if has_blackboard else None)
    for key, fields in names_in(script, enums):
        try:
            scope.entry(key)
        except ValueError as error:
            yield str(error)
        else:
            if kind.has_field(key) and (mistake := path_mistake(kind, (key, *fields))):
                yield mistake
