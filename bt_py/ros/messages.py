"""Finds ROS interface types, and turns Python values into what their fields can hold.

rclpy does not check a field's type when it is set, and a wrong one aborts the process when the
message is sent. So every outgoing message passes through here first.
"""

from __future__ import annotations

import array
import importlib
import math
from collections.abc import Iterable, Mapping
from functools import cache
from operator import attrgetter, is_
from types import SimpleNamespace
from typing import Any

from bt_py.core.data.values import ANY, Enums, list_of, port_type, read_json, refusal
from bt_py.core.errors import did_you_mean

_INTEGERS = {f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)}
_INTEGERS |= {f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)}
_FLOAT32_MAX = 3.4028235e38
_TIMES = ("builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration")
_ITEMS = list_of(ANY)


def load_interface(name: Any, kind: str) -> Any:
    """Import `pkg/<kind>/Type` or `pkg/Type`, where `kind` is msg, srv or action."""
    if not isinstance(name, str):
        return name
    package, *middle, last = parts = name.strip().split("/") if "/" in name else ["", ""]
    if middle not in ([], [kind]) or not all(part.isidentifier() for part in parts):
        raise ValueError(f"expected a type such as pkg/{kind}/Type, got '{name}'")
    try:
        module = importlib.import_module(f"{package}.{kind}")
    except ImportError as error:
        raise ValueError(f"unknown type '{name}': {error}; is its workspace sourced?") from None
    types = [key for key in vars(module) if key[0].isupper()]
    if last not in types:
        raise ValueError(f"unknown type '{name}'{did_you_mean(last, types)}")
    return getattr(module, last)


class Kind:
    """The type of a field."""

    python_type: type | None = None
    """A type whose every value within `limits` the field can hold as it is."""
    limits: tuple[int, int] | None = None

    def convert(self, value: Any, enums: Enums) -> Any:
        """Return the value as the field needs it (itself if it is so), or raise ValueError."""
        raise NotImplementedError

    def blank(self) -> Any:
        """Return a new default value."""
        return self.convert(0, {})

    def step(self, name: str) -> Kind:
        """Return the type of a field or an item of this one."""
        raise ValueError(f"a plain value has no field '{name}'")


class _Basic(Kind):
    def __init__(self, name: str) -> None:
        self.name = name
        self.limits = _INTEGERS.get("uint8" if name == "octet" else name)
        wanted = int if self.limits else bool if name == "boolean" else float
        self._type = port_type(wanted)
        self.python_type = None if name in ("octet", "float") else wanted

    def convert(self, value: Any, enums: Enums) -> Any:
        if self.name == "octet" and type(value) is bytes and len(value) == 1:
            return value
        number = self._type.convert(value, enums)
        if self.limits and not self.limits[0] <= number <= self.limits[1]:
            raise refusal(value, f"{self.limits[0]} to {self.limits[1]} ({self.name})")
        if self.name == "float" and _FLOAT32_MAX < abs(number) < math.inf:
            raise refusal(value, "a number that fits a float32")
        return bytes([int(number)]) if self.name == "octet" else number


class _Text(Kind):
    def __init__(self, longest: int | None) -> None:
        self.longest = longest
        self.python_type = None if longest else str

    def convert(self, value: Any, enums: Enums) -> Any:
        text = port_type(str).convert(value, enums)
        if self.longest and len(text.encode()) > self.longest:
            raise refusal(value, f"text of at most {self.longest} bytes")
        return text

    def blank(self) -> Any:
        return ""


class ListKind(Kind):
    """An array or a sequence."""

    LAST_INDEX = 9_999

    def __init__(self, item: Kind, fewest: int, most: int | None) -> None:
        self.item, self.fewest, self.most = item, fewest, most

    def convert(self, value: Any, enums: Enums) -> Any:
        items = self._as_numbers(value)
        sound = items is not None
        if items is None:
            items = value if isinstance(value, list) else _ITEMS.convert(value, enums)
        if len(items) < self.fewest or (self.most is not None and len(items) > self.most):
            bound = "exactly" if self.fewest else "at most"
            raise ValueError(f"expected {bound} {self.most} items, got {len(items)}")
        if sound:
            return items
        converted = [self.item.convert(each, enums) for each in items]
        same = type(items) is list and all(map(is_, converted, items))
        return items if same else converted

    def _as_numbers(self, value: Any) -> Any:
        """Convert a whole list of numbers in one go, or return None if it takes a closer look."""
        code = _TYPECODES.get(self.item.name) if isinstance(self.item, _Basic) else None
        if code is None:
            return None
        if type(value).__module__ == "numpy":
            if self.fewest and value.dtype == code and value.ndim == 1 and value.flags.c_contiguous:
                return value
            value = value.tolist()
        if getattr(value, "typecode", None) == code:
            return value
        if not isinstance(value, list | tuple) and not (code == "B" and isinstance(value, bytes)):
            return None
        try:
            numbers = array.array(code, value)
        except (TypeError, OverflowError):
            return None
        return None if code == "f" and not math.isfinite(sum(numbers)) else numbers

    def blank(self) -> Any:
        return [self.item.blank() for _ in range(self.fewest)]

    def step(self, name: str) -> Kind:
        last = self.LAST_INDEX if self.most is None else self.most - 1
        if not (name.isascii() and name.isdigit() and int(name) <= last):
            raise ValueError(f"expected a list index from 0 to {last}, got '{name}'")
        return self.item


_TYPECODES = dict(zip([*_INTEGERS, "float", "double"], "bhiqBHIQfd", strict=True))


class MessageKind(Kind):
    """A message. It is also made from a mapping, from `json:`, or for a time from seconds."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        self.name = "/".join([*cls.__module__.split(".")[:2], cls.__name__])
        names = cls.get_fields_and_field_types()
        self.fields = dict(zip(names, map(_kind_of, cls.SLOT_TYPES), strict=True))
        self.constants = {key: getattr(cls, key) for key in dir(type(cls)) if _is_constant(key)}
        # One C call fetches every leaf of a nested message, which keeps a long path cheap to check.
        leaves = list(self._leaves(""))
        typed = [leaf for leaf in leaves if leaf[1].python_type]
        self._typed = attrgetter("__class__", "__class__", *(path for path, _ in typed))
        self._types = [type(cls), type(cls), *(kind.python_type for _, kind in typed)]
        self._ranged = [(at, *kind.limits) for at, (_, kind) in enumerate(typed, 2) if kind.limits]
        self._others = [(attrgetter(path), kind) for path, kind in leaves if not kind.python_type]
        nested = list(self._nested(""))
        self._classes = attrgetter("__class__", "__class__", *(path for path, _ in nested))
        self._expected_classes = (cls, cls, *(inner for _, inner in nested))

    def _leaves(self, prefix: str) -> Iterable[tuple[str, Kind]]:
        for name, kind in self.fields.items():
            if isinstance(kind, MessageKind):
                yield from kind._leaves(f"{prefix}_{name}.")
            else:
                yield f"{prefix}_{name}", kind

    def _nested(self, prefix: str) -> Iterable[tuple[str, Any]]:
        for name, kind in self.fields.items():
            if isinstance(kind, MessageKind):
                yield f"{prefix}_{name}.__class__", kind.cls
                yield from kind._nested(f"{prefix}_{name}.")

    def _is_sound(self, message: Any) -> bool:
        try:
            if self._classes(message) != self._expected_classes:
                return False
            values = self._typed(message)
            if list(map(type, values)) != self._types:
                return False
            for at, lowest, highest in self._ranged:
                if not lowest <= values[at] <= highest:
                    return False
            for get, kind in self._others:
                if kind.convert(get(message), {}) is not get(message):
                    return False
        except (AttributeError, ValueError):
            return False
        return True

    def convert(self, value: Any, enums: Enums) -> Any:
        if isinstance(value, self.cls):
            if self._is_sound(value):
                return value
            value = {name: getattr(value, name) for name in self.fields}
        elif isinstance(value, str) and value.startswith("json:"):
            value = read_json(value)
        if self.name in _TIMES and isinstance(value, str | int | float):
            value = _split_seconds(port_type(float).convert(value, enums))
        if not isinstance(value, Mapping):
            raise refusal(value, f"a {self.name}")
        message = self.cls()
        for name, each in value.items():
            kind = self.step(str(name))
            try:
                setattr(message, name, kind.convert(self.constant(each), enums))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return message

    def constant(self, value: Any) -> Any:
        """Return the constant of this message that `value` names, or else the value."""
        return self.constants.get(value, value) if isinstance(value, str) else value

    def blank(self) -> Any:
        return self.cls()

    def step(self, name: str) -> Kind:
        if name not in self.fields:
            hint = did_you_mean(name, self.fields) or f"; it has {', '.join(self.fields) or 'none'}"
            raise ValueError(f"{self.name} has no field '{name}'{hint}")
        return self.fields[name]


def _is_constant(name: str) -> bool:
    return name.isupper() and not name.startswith("_") and not name.endswith("__DEFAULT")


def _split_seconds(seconds: float) -> dict[str, int]:
    if not abs(seconds) < 2**31:
        raise refusal(seconds, "a time in seconds")
    return dict(zip(("sec", "nanosec"), divmod(round(seconds * 1e9), 10**9), strict=True))


@cache
def message_kind(cls: Any) -> MessageKind:
    """Describe a message class."""
    return MessageKind(cls)


def _kind_of(slot: Any) -> Kind:
    from rosidl_parser import definition

    if isinstance(slot, definition.AbstractNestedType):
        size = getattr(slot, "size", 0)
        return ListKind(
            _kind_of(slot.value_type), size, size or getattr(slot, "maximum_size", None)
        )
    if isinstance(slot, definition.NamespacedType):
        return message_kind(getattr(importlib.import_module(".".join(slot.namespaces)), slot.name))
    if isinstance(slot, definition.AbstractGenericString):
        return _Text(getattr(slot, "maximum_size", None))
    return _Basic(slot.typename)


def sendable(message: Any, cls: Any) -> Any:
    """Return `message` as a `cls` that is safe to send, or raise ValueError naming the field."""
    return message_kind(cls).convert(message, {})


def look_alike(data: Any) -> Any:
    """Turn a message's dicts into objects, so that nodes can read its fields without ROS."""
    if isinstance(data, dict):
        return SimpleNamespace(**{name: look_alike(each) for name, each in data.items()})
    return [look_alike(each) for each in data] if isinstance(data, list) else data
