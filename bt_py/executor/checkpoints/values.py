"""Blackboard values as JSON data, and back.

What JSON has no form for becomes `{"<tag>": <content>}`. Reading runs no code of a value's class,
and imports only ROS interface packages and numpy. Any other class must be loaded already.
"""

from __future__ import annotations

import dataclasses
import math
import sys
from array import array
from base64 import b64decode, b64encode
from enum import Enum, Flag
from types import SimpleNamespace
from typing import Any

from bt_py.core.data.values import TypedNumber, typed_number
from bt_py.core.errors import TreeError, describe
from bt_py.core.status import Status
from bt_py.transport.interface import Types
from bt_py.transport.messages import MessageKind

MAX_DEPTH = 50
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (tuple, set, frozenset)}
_BYTES: dict[str, Any] = {kind.__name__: kind for kind in (bytes, bytearray)}


class Encoder:
    """Turns values into JSON data that shares nothing changeable with them."""

    def __init__(self, types: Types) -> None:
        self.parts = 0
        """How many values it has met, at any depth."""
        self._types = types
        self._messages: dict[type, MessageKind] = {}

    def encode(self, value: Any, depth: int = 0) -> Any:
        """Return the data for a value, or raise ValueError."""
        self.parts += 1
        kind = type(value)
        if value is None or kind is bool or kind is str:
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind is int:
            return value if value.bit_length() <= 64 else {"int": hex(value)}
        if depth > MAX_DEPTH:
            raise ValueError(f"it contains itself, or has more than {MAX_DEPTH} levels")
        if (message := self._messages.get(kind)) is not None:
            return {"message": [message.name, self._fields(value, message.fields, depth)]}
        if kind is list and _is_plain(value):
            self.parts += len(value)
            return value.copy()
        if kind is list:
            return self._items(value, depth)
        if kind is dict:
            return {"dict": [self._items(pair, depth) for pair in value.items()]}
        if kind in _COLLECTIONS.values():
            return {kind.__name__: self._items(value, depth)}
        if kind in _BYTES.values():
            return {kind.__name__: _text(value)}
        if kind is array:
            return {"array": [value.typecode, _text(value.tobytes())]}
        return self._object(value, depth)

    def _object(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if hasattr(kind, "get_fields_and_field_types"):
            self._messages[kind] = self._types.message_type(kind)
            return self.encode(value, depth)
        if isinstance(value, TypedNumber):
            return {"number": value.text}
        if kind is Status:
            return {"status": value.name}
        if isinstance(value, Enum):
            member = value.value if isinstance(value, Flag) else value.name
            return {"enum": [class_name(kind), member]}
        if kind.__module__ == "numpy" and hasattr(value, "tobytes") and not value.dtype.hasobject:
            if value.dtype.names is None:
                shape = list(value.shape) if kind.__name__ == "ndarray" else None
                return {"numpy": [value.dtype.str, shape, _text(value.tobytes())]}
        elif isinstance(value, tuple) and hasattr(kind, "_fields"):
            return {"record": [class_name(kind), self._fields(value, kind._fields, depth)]}
        elif isinstance(value, SimpleNamespace) or dataclasses.is_dataclass(kind):
            names = dict.fromkeys([*_declared_fields(kind), *getattr(value, "__dict__", ())])
            return {"record": [class_name(kind), self._fields(value, names, depth)]}
        raise ValueError(f"a {kind.__qualname__} cannot be stored")

    def _items(self, items: Any, depth: int) -> list[Any]:
        return [self.encode(each, depth + 1) for each in items]

    def _fields(self, value: Any, names: Any, depth: int) -> dict[str, Any]:
        return {name: self.encode(getattr(value, name), depth + 1) for name in names}


def _is_plain(items: list[Any]) -> bool:
    """Tell, without a step in Python for each item, that JSON can hold a list as it is."""
    kinds = set(map(type, items))
    if kinds == {float}:
        return all(map(math.isfinite, items))
    if kinds == {int}:
        return max(map(int.bit_length, items)) <= 64
    return kinds <= {str, bool}


def decode(data: Any, types: Types) -> Any:
    """Return the value for an Encoder's data."""
    if isinstance(data, list):
        return [decode(each, types) for each in data]
    if not isinstance(data, dict):
        return data
    ((tag, content),) = data.items()
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](decode(content, types))
    if tag in _BYTES:
        return _BYTES[tag](b64decode(content))
    match tag, content:
        case "float", text:
            return float(text)
        case "int", text:
            return int(text, 16)
        case "number", text:
            return typed_number(text)
        case "status", name:
            return Status[name]
        case "dict", pairs:
            return dict(decode(pairs, types))
        case "array", [typecode, text]:
            return array(typecode, b64decode(text))
        case "numpy", [dtype, shape, text]:
            return _numpy_value(dtype, shape, b64decode(text))
        case "enum", [name, member]:
            return _member(find_class(name, Enum), member)
        case "message" | "record", [name, stored]:
            fields = {field: decode(each, types) for field, each in stored.items()}
            if tag == "record":
                return _record(find_class(name, object), fields)
            return _message(_message_kind(name, types), fields)
    raise ValueError(f"'{tag}' is no known kind of value")


def explain(error: Exception) -> str:
    """Say what went wrong. These two kinds have a whole sentence of their own."""
    return str(error) if type(error) in (ValueError, TreeError) else describe(error)


def class_name(kind: type) -> str:
    """Return the name by which `find_class` finds a class, or raise ValueError."""
    name = f"{kind.__module__}:{kind.__qualname__}"
    if _look_up(name) is not kind:
        raise ValueError(f"the class {kind.__qualname__} is not at the top of its module")
    return name


def find_class(name: str, base: type) -> Any:
    """Return a subclass of `base` from a module that is loaded, or raise ValueError."""
    kind = _look_up(name)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise ValueError(f"no plugin has loaded the class {name}")
    return kind


def _look_up(name: str) -> Any:
    module, _, path = name.partition(":")
    found = sys.modules.get(module)
    for step in path.split("."):
        found = getattr(found, "__dict__", {}).get(step)
    return found


def _text(raw: bytes) -> str:
    return b64encode(raw).decode()


def _declared_fields(kind: Any) -> list[str]:
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return [field.name for field in fields]


def _member(kind: Any, member: str | int) -> Any:
    if issubclass(kind, Flag):
        return kind(member)
    if member not in kind.__members__:
        raise ValueError(f"{kind.__qualname__} has no member {member} any more")
    return kind[member]


def _numpy_value(dtype: str, shape: list[int] | None, raw: bytes) -> Any:
    import numpy

    items = numpy.frombuffer(raw, dtype)  # which refuses a type that holds objects
    return items[0] if shape is None else items.reshape(shape).copy()


def _record(kind: Any, fields: dict[str, Any]) -> Any:
    if issubclass(kind, tuple) and tuple(fields) == getattr(kind, "_fields", None):
        return tuple.__new__(kind, fields.values())
    if issubclass(kind, SimpleNamespace):
        record: Any = SimpleNamespace.__new__(kind)
    elif dataclasses.is_dataclass(kind) and fields.keys() >= set(_declared_fields(kind)):
        record = object.__new__(kind)  # type: ignore[arg-type]
    else:
        raise ValueError(f"the class {kind.__qualname__} is not as it was")
    for name, value in fields.items():
        object.__setattr__(record, name, value)
    return record


def _message_kind(name: str, types: Types) -> MessageKind:
    """Find a message type, which may be a part of another type, as in `pkg/action/Dock_Result`."""
    whole, _, part = name.rpartition("_")
    if "/action/" in name:
        action = types.action_type(whole)
        return {"Goal": action.goal, "Feedback": action.feedback, "Result": action.result}[part]
    if "/srv/" in name:
        service = types.service_type(whole)
        return {"Request": service.request, "Response": service.response}[part]
    return types.message_type(name)


def _message(kind: MessageKind, fields: dict[str, Any]) -> Any:
    if not (fields.keys() >= kind.fields.keys() and all(map(kind.has_field, fields))):
        raise ValueError(f"{kind.name} has other fields now")
    message = kind.blank()
    for name, value in fields.items():
        setattr(message, name, value)
    return message
