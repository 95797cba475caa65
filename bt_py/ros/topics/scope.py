"""Lets a script use the fields and constants of a message as its names."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.lazy import decoded
from bt_py.core.data.values import Enums
from bt_py.core.errors import TreeError, did_you_mean
from bt_py.script import Program
from bt_py.script.fields import peek, read, show
from bt_py.script.rules import plain
from bt_py.script.syntax import Name, walk
from bt_py.script.tokens import quote
from bt_py.transport.messages import MessageKind


class _Field(Feed):
    """One field of the message that another entry holds."""

    def __init__(self, name: str, source: Entry) -> None:
        Entry.__init__(self, name)
        self._source = source
        self.topic = source.topic if isinstance(source, Feed) else source.key

    def get(self) -> Any:
        return read(self._source, (self.key,))

    def peek(self) -> Any:
        return peek(self._source, (self.key,))

    def copy_of(self, value: Any) -> Any:
        return self._source.copy_of(value) if isinstance(self._source, Feed) else decoded(value)

    def refuse_nan(self, value: Any) -> Any:
        return self._source.refuse_nan(value) if isinstance(self._source, Feed) else value

    def is_disputed(self, fields: tuple[str, ...]) -> bool:
        return isinstance(self._source, Feed) and self._source.is_disputed((self.key, *fields))


class _UnknownConstant(_Field):
    """A constant of a type whose definition is not at hand, so the message must bring it along."""

    def get(self) -> Any:
        with suppress(TreeError):
            if isinstance(value := plain(super().get()), int | float | str):
                return value
        raise TreeError(
            f"a test does not load message types, so give the constant {self.key}"
            " in the message, as you give a field"
        )


class MessageScope:
    """The names of the message that `source` will hold. `@key` is a key of `blackboard`'s root."""

    def __init__(self, kind: MessageKind, source: Entry, blackboard: Blackboard | None) -> None:
        self._kind, self._source, self._blackboard = kind, source, blackboard

    def entry(self, key: str) -> Entry:
        """Return what a name means, or raise ValueError."""
        if key.startswith("@") and self._blackboard is not None:
            return self._blackboard.entry(key)
        if key not in self._kind.fields and key in self._kind.all_constants:
            return Entry(key, self._kind.all_constants[key])
        if not self._kind.has_field(key):
            hint = did_you_mean(key, [*self._kind.fields, *self._kind.constants])
            if not hint and self._blackboard is not None:
                hint = f"; a blackboard key is written @{key}"
            raise ValueError(f"{self._kind.name} has no field '{key}'{hint}")
        is_constant = key.isupper() and key not in self._kind.fields
        return (_UnknownConstant if is_constant else _Field)(key, self._source)


class MessageTest:
    """A condition script that is bound to a message. Call it for its answer."""

    def __init__(self, script: Program, scope: MessageScope, enums: Enums) -> None:
        self._text, self._holds = script.text, script.bind_condition(scope, enums)
        keys = script.reads(enums)
        self._names = {
            ".".join((node.key, *node.fields)): (scope.entry(node.key), node.fields)
            for node in walk(*script.statements)
            if isinstance(node, Name) and node.key in keys
        }

    def __call__(self) -> bool:
        return self._holds()

    def describe(self) -> str:
        """Return the script, with the values that its names have now."""
        values = ", ".join(f"{name} = {show(*place)}" for name, place in self._names.items())
        return quote(self._text) + (f" with {values}" if values else "")
