"""Parts of a message that are decoded only if somebody wants all of them."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry


class Lazy:
    """Stands for a message or a list, and has its fields or items.

    Reading one raises ValueError if it is damaged. Users' code gets what `decoded` makes of it.
    Its own names start with `_`, because no field's does.
    """

    _whole: Any = None
    _class: Any
    """That of what it stands for."""

    def _decode(self) -> Any:
        """Make what it stands for, anew at each call."""
        raise NotImplementedError

    def _follow(self, names: tuple[str, ...]) -> Any:
        """Do what `follow` does, for at least one name."""
        return follow(self._decoded(), names)

    def _column(self, names: tuple[str, ...]) -> list[Any]:
        return column(self._decoded(), names)

    def _decoded(self) -> Any:
        if self._whole is None:
            self._whole = self._decode()
        return self._whole


def decoded(value: Any) -> Any:
    """Return what a Lazy stands for, or any other value as it is."""
    return value._decoded() if isinstance(value, Lazy) else value


def private_copy(value: Any) -> Any:
    """Return the same as `decoded`, but sharing nothing that could be changed with anybody."""
    return value._decode() if isinstance(value, Lazy) else copy.deepcopy(value)


def class_of(value: Any) -> Any:
    """Return the class of a value, or of what a Lazy stands for."""
    return value._class if isinstance(value, Lazy) else type(value)


def is_undecoded(value: Any) -> bool:
    """Tell whether this is a Lazy that nobody has decoded, and so nobody can have changed."""
    return isinstance(value, Lazy) and value._whole is None


def follow(value: Any, names: tuple[str, ...]) -> Any:
    """Go down through these fields and list indices."""
    if names and isinstance(value, Lazy):
        return value._follow(names)
    for name in names:
        value = value[int(name)] if name.isdigit() else getattr(value, name)
    return value


def column(items: Any, names: tuple[str, ...]) -> list[Any]:
    """Return the same field of each item of a list."""
    if isinstance(items, Lazy):
        return items._column(names)
    return [follow(item, names) for item in items]


class Composed(Lazy):
    """A message to be sent. In place of some of its fields, it has parts of received messages."""

    def __init__(self, plain: Any, parts: Mapping[str, Lazy]) -> None:
        self._plain, self._parts, self._class = plain, parts, type(plain)

    def _decode(self) -> Any:
        message = copy.copy(self._plain)
        for name, part in self._parts.items():
            setattr(message, name, decoded(part))
        return message


class LazyEntry(Entry):
    """An entry that may be given a Lazy. Whoever does not `peek` gets the real message."""

    __slots__ = ("_stored",)

    @property
    def value(self) -> Any:
        """The value, which is never Lazy."""
        return decoded(self._stored)

    @value.setter
    def value(self, value: Any) -> None:
        self._stored = value

    def peek(self) -> Any:
        return self._stored if is_undecoded(self._stored) else self.value

    def stamp(self) -> int:
        return 0 if self._stored is MISSING else self.version
