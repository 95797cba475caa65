"""Describes message types, and turns Python values into what their fields can hold.

rclpy does not check a field's type when it is set, and a wrong one aborts the process when the
message is sent. So every outgoing message passes through here first.
"""

from __future__ import annotations

import array
import copy
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import is_
from types import SimpleNamespace
from typing import Any

from bt_py.core.data.angles import (
    ANGLES,
    AXES,
    angle,
    field_names,
    from_rpy,
    quaternion_in,
    to_rpy,
    with_axes,
)
from bt_py.core.data.lazy import decoded, follow
from bt_py.core.data.values import ANY, Enums, list_of, port_type, read_json, refusal
from bt_py.core.errors import TreeError, did_you_mean

_INTEGERS = {f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)}
_INTEGERS |= {f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)}
_FLOAT32_MAX = 3.4028235e38
_TIMES = ("builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration")
_ITEMS = list_of(ANY)


class Kind:
    """The type of a field."""

    python_type: type | None = None
    """A type whose every value within `limits` the field can hold as it is."""
    limits: tuple[int, int] | None = None
    holds_truth = False
    """Whether it is a boolean, or has one somewhere inside."""
    truth_path: tuple[str, ...] | None = None
    """If a boolean is all that it says, the fields that lead to that."""
    is_quaternion = False
    """Whether it also has the fields in ANGLE_KINDS."""

    def convert(self, value: Any, enums: Enums) -> Any:
        """Return the value as the field needs it (itself if it is so), or raise ValueError."""
        raise NotImplementedError

    def blank(self) -> Any:
        """Return a new default value."""
        return self.convert(0, {})

    def step(self, name: str) -> Kind:
        """Return the type of a field or an item of this one."""
        raise ValueError(f"a plain value has no field '{name}'")

    def item_message(self) -> MessageKind | None:
        """Return the type of the items, if this is a list of messages."""
        return None


class BasicKind(Kind):
    """A number, a boolean or an octet, by its name in ROS's IDL."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.limits = _INTEGERS.get("uint8" if name == "octet" else name)
        wanted = int if self.limits else bool if name == "boolean" else float
        self._type = port_type(wanted)
        self.python_type = None if name in ("octet", "float") else wanted
        if wanted is bool:
            self.holds_truth, self.truth_path = True, ()

    def convert(self, value: Any, enums: Enums) -> Any:
        if self.name == "octet" and type(value) is bytes and len(value) == 1:
            return value
        number = self._type.convert(value, enums)
        if self.limits and not self.limits[0] <= number <= self.limits[1]:
            raise refusal(value, f"{self.limits[0]} to {self.limits[1]} ({self.name})")
        if self.name == "float" and _FLOAT32_MAX < abs(number) < math.inf:
            raise refusal(value, "a number that fits a float32")
        return bytes([int(number)]) if self.name == "octet" else number


class TextKind(Kind):
    """A string."""

    def __init__(self, longest: int | None, wide: bool = False) -> None:
        self.longest, self.wide = longest, wide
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
        self.holds_truth = item.holds_truth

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
        code = TYPECODES.get(self.item.name) if isinstance(self.item, BasicKind) else None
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

    def item_message(self) -> MessageKind | None:
        return self.item if isinstance(self.item, MessageKind) else None


TYPECODES = dict(zip([*_INTEGERS, "float", "double"], "bhiqBHIQfd", strict=True))
ANGLE_KINDS = {"yaw": BasicKind("double"), "rpy": ListKind(BasicKind("double"), 3, 3)}


class MessageKind(Kind):
    """A message. It is also made from a mapping, from `json:`, or for a time from seconds."""

    def __init__(
        self, cls: Any, name: str, fields: Mapping[str, Kind], constants: Mapping[str, Any]
    ) -> None:
        self.cls, self.name, self.fields, self.constants = cls, name, fields, constants
        self.holds_truth = any(kind.holds_truth for kind in fields.values())
        self.is_quaternion = tuple(fields) == AXES
        content = [name for name in fields if name != "header"]
        if len(content) == 1 and (inner := fields[content[0]].truth_path) is not None:
            self.truth_path = (content[0], *inner)

    def __repr__(self) -> str:
        return self.name

    def is_sound(self, message: Any) -> bool:
        """Tell whether a message is known to need no conversion."""
        return False

    def make(self, **fields: Any) -> Any:
        """Return a message with these fields."""
        return self.convert(fields, {})

    def convert(self, value: Any, enums: Enums) -> Any:
        if isinstance(value, self.cls):
            if self.is_sound(value):
                return value
            value = self.values_in(value)
        elif isinstance(value, str) and value.startswith("json:"):
            value = read_json(value)
        elif tuple(self.fields) == AXES[:3] == field_names(value):  # a Point for a Vector3
            value = self.values_in(value)
        if self.name in _TIMES and isinstance(value, str | int | float):
            value = _split_seconds(port_type(float).convert(value, enums))
        if not isinstance(value, Mapping):
            raise refusal(value, f"a {self.name}")
        message = self.cls()
        for name, each in (with_axes(value) if self.is_quaternion else value).items():
            kind = self.step(str(name))
            try:
                setattr(message, name, kind.convert(self.constant(each, kind), enums))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return message

    def has_field(self, name: str) -> bool:
        """Tell whether there is a field of this name."""
        return name in self.fields or (self.is_quaternion and name in ANGLES)

    def values_in(self, message: Any) -> dict[str, Any]:
        """Return a message's fields by name."""
        return {name: getattr(message, name) for name in self.fields}

    def constant(self, value: Any, field: Kind | None = None) -> Any:
        """Return the constant that a value names, or else the value. See `FieldPath.convert`."""
        return _named(value, field or Kind(), [self], {})

    @cached_property
    def all_constants(self) -> Mapping[str, Any]:
        """Its own constants, and those on whose values the messages that it refers to agree."""
        inner = [kind.item_message() or kind for kind in self.fields.values()]
        tables = [kind.all_constants for kind in inner if isinstance(kind, MessageKind)]
        pairs = [pair for table in (*tables, *self.enumerations()) for pair in table.items()]
        found = dict(pairs)
        disputed = {name for name, value in pairs if found[name] != value}
        return {name: found[name] for name in found if name not in disputed} | {**self.constants}

    def enumerations(self) -> list[Mapping[str, Any]]:
        """Return the constants of its package's messages that have nothing else."""
        return []

    def blank(self) -> Any:
        return self.cls()

    def step(self, name: str) -> Kind:
        if self.is_quaternion and name in ANGLES:
            return ANGLE_KINDS[name]
        if name not in self.fields:
            hint = did_you_mean(name, self.fields) or f"; it has {', '.join(self.fields) or 'none'}"
            raise ValueError(f"{self.name} has no field '{name}'{hint}")
        return self.fields[name]


def _named(value: Any, field: Kind, around: Sequence[Kind], enums: Enums) -> Any:
    """Return the constant that a field's value names, or else the value. The nearest one wins."""
    if not isinstance(value, str) or not value.isupper():
        return value
    messages = [kind for kind in reversed(around) if isinstance(kind, MessageKind)]
    for kind in messages:
        if value in kind.constants:
            return kind.constants[value]
    for kind in messages if field.limits and value not in enums else ():
        if value in kind.all_constants:
            return kind.all_constants[value]
    return value


def _split_seconds(seconds: float) -> dict[str, int]:
    if not abs(seconds) < 2**31:
        raise refusal(seconds, "a time in seconds")
    return dict(zip(("sec", "nanosec"), divmod(round(seconds * 1e9), 10**9), strict=True))


def nanoseconds(stamp: Any) -> int:
    """Return a Time or Duration message as one number."""
    return int(stamp.sec * 10**9 + stamp.nanosec)


def stamp_of(message: Any) -> int:
    """Return a message's header.stamp in nanoseconds. It is the quick way for a Lazy."""
    seconds = follow(message, ("header", "stamp", "sec"))
    return int(seconds * 10**9 + follow(message, ("header", "stamp", "nanosec")))


class FieldPath:
    """A dotted path into a message, checked when it is made. Empty is the whole message."""

    def __init__(self, kind: MessageKind, path: str) -> None:
        self.text = path
        self.steps = tuple(path.split(".")) if path else ()
        self.kinds: list[Kind] = [kind]
        for step in self.steps:
            self.kinds.append(self.kinds[-1].step(step))
        angles = (at for at, step in enumerate(self.steps) if step in ANGLES)
        self._angle_at = next((at for at in angles if self.kinds[at].is_quaternion), None)

    def get(self, value: Any) -> Any:
        """Read the field. Raises ValueError if a list is too short, or the message is damaged."""
        return decoded(self.peek(value))

    def peek(self, value: Any) -> Any:
        """Return the same, or a Lazy that stands for it."""
        try:
            value = follow(value, self.steps[: self._angle_at])
            if self._angle_at is not None:
                name, *rest = self.steps[self._angle_at :]
                axes = quaternion_in(value)
                value = follow(angle(axes, name) if axes else getattr(value, name), tuple(rest))
        except IndexError:
            raise ValueError(f"'{self.text}' is past the end of a list") from None
        return value.item() if type(value).__module__ == "numpy" and not value.ndim else value

    def convert(self, value: Any, enums: Enums) -> Any:
        """Convert a value, or the name of a constant of an enclosing message, for the field."""
        *around, field = self.kinds
        value = field.convert(_named(value, field, around, enums), enums)
        if self._angle_at is not None and not math.isfinite(_total(value)):
            raise refusal(value, "a finite angle")
        return value

    def put(self, holder: Any, value: Any, shared: bool, depth: int = 0) -> Any:
        """Return `holder` with the field set. If `shared`, what is on the way is copied first."""
        if depth == len(self.steps):
            return value
        kind, step = self.kinds[depth], self.steps[depth]
        if isinstance(kind, ListKind):
            index = int(step)
            items = [*holder, *(kind.item.blank() for _ in range(len(holder), index + 1))]
            items[index] = self.put(items[index], value, shared, depth + 1)
            return items
        holder = copy.copy(holder) if shared else holder
        if depth == self._angle_at:
            self._put_angle(holder, value, depth)
        else:
            setattr(holder, step, self.put(getattr(holder, step), value, shared, depth + 1))
        return holder

    def _put_angle(self, quaternion: Any, value: Any, depth: int) -> None:
        """Set one angle of a quaternion and keep the other two, or set all three."""
        axes = quaternion_in(quaternion)
        rpy = to_rpy(axes) if axes and any(axes) else [0.0] * 3
        is_yaw = self.steps[depth] == "yaw"
        rpy = [*rpy[:2], value] if is_yaw else self.put(rpy, value, False, depth + 1)
        for axis, each in zip(AXES, from_rpy(rpy), strict=True):
            setattr(quaternion, axis, each)


def _total(value: Any) -> float:
    return value if isinstance(value, float) else sum(value)


def whole_or_fields(message: Any, fields: Mapping[str, Any]) -> Any:
    """Return the message, from a call that takes it either whole or as keywords."""
    if message is not None and fields:
        raise TreeError("give a whole message or its fields as keywords, not both")
    return fields if message is None else message


def look_alike(data: Any) -> Any:
    """Turn a message's dicts into objects, so that nodes can read its fields without ROS."""
    if isinstance(data, dict):
        return SimpleNamespace(**{name: look_alike(each) for name, each in data.items()})
    return [look_alike(each) for each in data] if isinstance(data, list) else data


def as_json_data(value: Any) -> Any:
    """Return a value as people read it in JSON: a message is an object, and NaN is null."""
    if hasattr(type(value), "get_fields_and_field_types"):
        value = {name: getattr(value, name) for name in value.get_fields_and_field_types()}
    elif isinstance(value, SimpleNamespace):
        value = vars(value)
    elif hasattr(type(value), "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): as_json_data(each) for name, each in value.items()}
    if isinstance(value, bytes) and len(value) == 1:
        return value[0]
    if isinstance(value, list | tuple | bytes):
        return [as_json_data(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, int | float | str) else str(value)
