"""Messages of a type whose definition is not at hand. They have the fields that they are given."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from bt_py.core.data.angles import ANGLES, angle, quaternion_in, with_axes
from bt_py.core.data.values import Enums, as_typed, byte_as_number, read_untyped
from bt_py.transport.messages import ANGLE_KINDS, Kind, MessageKind

_PADDED_NUMBER = re.compile(r"0\d+")
_QUATERNIONS = ("orientation", "rotation", "quaternion")
"""With no definition at hand, a field of such a name is taken for one."""


class Message(SimpleNamespace):
    """A message that has been sent. It equals a dict or a message that has the same fields."""

    def __eq__(self, other: object) -> bool:
        return vars(self) == (vars(other) if isinstance(other, SimpleNamespace) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getattr__(self, name: str) -> Any:
        if name in ANGLES and (quaternion := quaternion_in(self)):
            return angle(quaternion, name)
        raise AttributeError(f"the message has no field '{name}'")


class OpenMessage(Message):
    """A message in which a field that was never set is there too, empty and false.

    Such a field may turn out to be a message or a list, so it can be used as either.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or (name in ANGLES and quaternion_in(self)):
            return super().__getattr__(name)
        field = vars(self)[name] = UnsetField()
        return field

    def __eq__(self, other: object) -> bool:
        """A field that has only been asked for makes no difference."""
        return bool(as_sent(self) == (as_sent(other) if isinstance(other, OpenMessage) else other))

    def __bool__(self) -> bool:
        return any(map(_is_set, self))

    def __iter__(self) -> Iterator[Any]:
        return iter(list(vars(self).values()))

    def __getitem__(self, index: int) -> Any:
        return list(self)[index]

    def __setitem__(self, index: int, item: Any) -> None:
        setattr(self, str(index), item)

    def __repr__(self) -> str:
        return repr(as_sent(self)) if self else "<a field that the test has not given>"

    def append(self, item: Any) -> None:
        """Use the field as a list."""
        self[len(vars(self))] = item

    def extend(self, items: Any) -> None:
        """Use the field as a list."""
        for item in items:
            self.append(item)


class UnsetField(OpenMessage):
    """A field that was read before it was set. An error in a script shows this name."""


def _is_set(field: Any) -> bool:
    return not isinstance(field, OpenMessage) or bool(field)


def as_open(value: Any) -> Any:
    """Turn dicts, at any depth, into open messages."""
    if isinstance(value, Mapping):
        return OpenMessage(**{str(name): _open_field(name, each) for name, each in value.items()})
    return [as_open(each) for each in value] if isinstance(value, list) else value


def _open_field(name: str, value: Any) -> Any:
    return as_open(with_axes(value) if name in _QUATERNIONS and isinstance(value, dict) else value)


def as_sent(value: Any) -> Any:
    """Return a copy that has only the fields that were set, as a receiver would get it."""
    if isinstance(value, list):
        return [as_sent(each) for each in value]
    if not isinstance(value, Mapping | SimpleNamespace):
        return copy.deepcopy(value)
    given = value if isinstance(value, Mapping) else vars(value)
    fields = {str(name): as_sent(each) for name, each in given.items() if _is_set(each)}
    if fields and all(map(str.isdecimal, fields)):
        return [fields.get(str(index), 0) for index in range(max(map(int, fields)) + 1)]
    return Message(**fields)


def by_its_looks(value: Any) -> Any:
    """Read text as a field of unknown type most likely would: `8` is a number, and `007` text."""
    text = as_typed(value)
    if not isinstance(text, str):
        return byte_as_number(value)
    return text if _PADDED_NUMBER.fullmatch(text) else read_untyped(text)


class _OpenField(Kind):
    def __init__(self, name: str) -> None:
        self._name, self.is_quaternion = name, name in _QUATERNIONS

    def convert(self, value: Any, enums: Enums) -> Any:
        return _open_field(self._name, by_its_looks(value))

    def step(self, name: str) -> Kind:
        return ANGLE_KINDS[name] if self.is_quaternion and name in ANGLES else _OpenField(name)

    def item_message(self) -> MessageKind:
        return OpenKind("an item of a list")


class OpenKind(MessageKind):
    """The type of an open message. Its `defaults` and `constants` are for whoever knows some."""

    def __init__(self, name: str) -> None:
        super().__init__(OpenMessage, name, {}, {})
        self.defaults: Mapping[str, Any] = {}

    def convert(self, value: Any, enums: Enums) -> Any:
        if isinstance(value, str):
            value = by_its_looks(value)
        return as_open({**self.defaults, **value}) if isinstance(value, Mapping) else value

    def has_field(self, name: str) -> bool:
        return name.isidentifier()

    def values_in(self, message: Any) -> dict[str, Any]:
        return dict(vars(message))

    def blank(self) -> Any:
        return self.make()

    def step(self, name: str) -> Kind:
        return _OpenField(name)
