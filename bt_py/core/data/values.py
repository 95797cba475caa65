"""Port types: how text and blackboard values become what a node asked for."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Generic, TypeVar, Union, cast, get_args, get_origin

from bt_py.core.errors import did_you_mean

T = TypeVar("T")
Enums = Mapping[str, int]

_INTEGER = re.compile(r"[+-]?(?:\d{1,19}|0x[0-9a-f]{1,16})", re.ASCII | re.IGNORECASE)
_REAL = re.compile(
    r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.ASCII | re.IGNORECASE
)
_BOOLEANS = {"true": True, "false": False}


def parse_number(text: str) -> int | float | None:
    """Read the whole of `text` as an integer or a real, or return None."""
    text = text.strip()
    if _INTEGER.fullmatch(text):
        return int(text, 16 if "x" in text.lower() else 10)
    return float(text) if _REAL.fullmatch(text) else None


class UnknownValue:
    """Stands for a value that nobody has given, such as a scripted node's output in a test."""


class TypedNumber:
    """A number that remembers how it was typed, so that `007` is still `007` to a text port."""

    text: str


class _TypedInt(TypedNumber, int):
    pass


class _TypedFloat(TypedNumber, float):
    pass


def typed_number(text: str) -> int | float | None:
    """Do as `parse_number` does, for text of which no one knows yet whether it means a number."""
    number = parse_number(text)
    if number is None:
        return None
    typed = _TypedInt(number) if isinstance(number, int) else _TypedFloat(number)
    typed.text = text
    return typed


def as_typed(value: Any) -> Any:
    """Return the text of a TypedNumber, and any other value as it is."""
    return value.text if isinstance(value, TypedNumber) else value


def byte_as_number(value: Any) -> Any:
    """Return the number in a `byte` field, which rclpy gives as bytes, and all else as it is."""
    return value[0] if type(value) is bytes and len(value) == 1 else value


def spell(value: object) -> str:
    """Write a value as a tree file would."""
    value = byte_as_number(value)
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, list | tuple):
        return ";".join("" if item is None else spell(item) for item in value)
    return str(value).lower() if isinstance(value, bool) else str(as_typed(value))


class PortType(Generic[T]):
    """A name for palettes and messages, and a conversion that raises ValueError.

    A value whose type is `exact` needs no conversion.
    """

    __slots__ = ("convert", "exact", "name")

    def __init__(
        self, name: str, convert: Callable[[Any, Enums], T], exact: type | None = None
    ) -> None:
        self.name = name
        self.convert = convert
        self.exact = exact


def refusal(value: object, wanted: str) -> ValueError:
    """Make the error for a value that is not what was wanted."""
    is_message = hasattr(type(value), "get_fields_and_field_types")
    given = f"a {type(value).__name__}" if is_message else reprlib.repr(value)
    return ValueError(f"expected {wanted}, got {given}")


def _number(value: Any, enums: Enums) -> Any:
    if isinstance(value, str):
        return enums[value] if value in enums else parse_number(value)
    if isinstance(value, Enum):
        value = value.value
    value = byte_as_number(value)
    return value if isinstance(value, Real) else None


def _to_float(value: Any, enums: Enums) -> float:
    if type(value) is float:
        return value
    number = _number(value, enums)
    if number is None or (isinstance(number, int) and number.bit_length() > 1023):
        raise refusal(value, "a number")
    return float(number)


def _to_int(value: Any, enums: Enums) -> int:
    if type(value) is int:
        return value
    number = _number(value, enums)
    if isinstance(number, Integral) or (
        number is not None and abs(number) < 2**53 and not number % 1
    ):
        return int(number)
    raise refusal(value, "a whole number")


def _to_bool(value: Any, enums: Enums) -> bool:
    if isinstance(value, str) and value.strip().lower() in _BOOLEANS:
        return _BOOLEANS[value.strip().lower()]
    number = value if is_numpy_bool(value) else _number(value, enums)
    if number not in (0, 1):
        raise refusal(value, "true or false")
    return bool(number)


def is_numpy_bool(value: object) -> bool:
    """Tell whether this is what comparing numpy numbers gives, without importing numpy."""
    return type(value).__module__ == "numpy" and type(value).__name__ in ("bool", "bool_")


def _to_str(value: Any, _: Enums) -> str:
    if isinstance(byte_as_number(value), str | Real | Enum):
        return spell(value)
    raise refusal(value, "text")


def _enum_type(cls: type[Enum]) -> PortType[Any]:
    def convert(value: Any, enums: Enums) -> Enum:
        if isinstance(value, str) and value.strip() in cls.__members__:
            return cls[value.strip()]
        for candidate in (
            as_typed(value),
            None if isinstance(value, Enum) else _number(value, enums),
        ):
            try:
                return cls(candidate)
            except ValueError:
                continue
        hint = did_you_mean(str(value), cls.__members__)
        raise ValueError(f"{refusal(value, 'one of ' + ', '.join(cls.__members__))}{hint}")

    return PortType(cls.__name__, convert)


def list_of(item: PortType[T]) -> PortType[list[T]]:
    """Make the type of a list, written `1;2;3` or `json:[1, 2, 3]`. Each read gives a new list."""

    def convert(value: Any, enums: Enums) -> list[T]:
        value = as_typed(value)
        if isinstance(value, str):
            value = read_json(value) if value.startswith("json:") else _split(value)
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            raise refusal(value, "a list")
        return [item.convert(each, enums) for each in value]

    return PortType(f"list[{item.name}]", convert)


def _or_none(kind: PortType[T]) -> PortType[T | None]:
    return PortType(
        kind.name, lambda each, enums: None if each is None else kind.convert(each, enums)
    )


def _split(text: str) -> list[str]:
    return text.removesuffix(";").split(";") if text else []


def read_json(text: str) -> Any:
    """Read a `json:...` literal."""
    import json

    try:
        return json.loads(text.removeprefix("json:"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"bad JSON in {reprlib.repr(text)}: {error}") from None


def read_untyped(text: str) -> Any:
    """Read text that has no declared type: as `json:...`, a number, a truth value, or itself."""
    if text.startswith("json:"):
        return read_json(text)
    number = typed_number(text)
    return _BOOLEANS.get(text.lower(), text) if number is None else number


def _class_type(cls: type) -> PortType[Any]:
    def convert(value: Any, _: Enums) -> Any:
        text = as_typed(value)
        if isinstance(text, str) and hasattr(cls, "from_text"):
            value = cls.from_text(text)
        elif isinstance(text, str) and hasattr(cls, "__fspath__"):
            value = cls(text)
        elif isinstance(value, str) and value.startswith("json:"):
            value = read_json(value)
        if not isinstance(value, cls):
            raise refusal(value, f"a {cls.__name__}")
        return value

    return PortType(cls.__name__, convert)


ANY: PortType[Any] = PortType("any", lambda value, _: value)
_PLAIN: dict[object, PortType[Any]] = {
    float: PortType("float", _to_float, exact=float),
    int: PortType("int", _to_int, exact=int),
    bool: PortType("bool", _to_bool, exact=bool),
    str: PortType("str", _to_str, exact=str),
    object: ANY,
    Any: ANY,
}


message_port_type: Callable[[Any], PortType[Any]]
"""Makes the type of a ROS message. `bt_py/__init__.py` sets it, since this layer knows no ROS."""


def port_type(kind: type[T] | PortType[T] | str) -> PortType[T]:
    """Find the conversion for a Python type. A class reads literals if it has `from_text`."""
    if isinstance(kind, PortType):
        return kind
    found: Any
    if get_origin(kind) in (Union, UnionType):
        members = [each for each in get_args(kind) if each is not NoneType]
        found = _or_none(port_type(members[0])) if len(members) == 1 else ANY
    elif isinstance(kind, str) or hasattr(kind, "get_fields_and_field_types"):
        found = message_port_type(kind)  # noqa: F821 - it is set on import
    elif kind in _PLAIN:
        found = _PLAIN[kind]
    elif (get_origin(kind) or kind) is list:
        found = list_of(port_type(next(iter(get_args(kind)), object)))
    elif not isinstance(get_origin(kind) or kind, type):
        raise TypeError(f"a port's type must be a class, not {kind!r}")
    elif get_origin(kind) is None and issubclass(kind, Enum):
        found = _enum_type(kind)
    else:
        found = _class_type(get_origin(kind) or kind)
    return cast("PortType[T]", found)


def at_least(lowest: float, kind: type[T]) -> PortType[T]:
    """Make a number type that refuses anything below `lowest`, and NaN."""
    number = port_type(kind)

    def convert(value: Any, enums: Enums) -> T:
        converted: Any = number.convert(value, enums)
        if not converted >= lowest:
            raise refusal(value, f"{lowest:g} or more")
        return converted  # type: ignore[no-any-return]

    return PortType(number.name, convert)
