"""What operators make of their operands. Compiled scripts call these for all but plain numbers."""

from __future__ import annotations

import math
import reprlib
from enum import Enum
from numbers import Integral, Real
from typing import Any, NoReturn

from bt_py.core.blackboard import MISSING, Entry
from bt_py.core.errors import TreeError, did_you_mean
from bt_py.core.feed import Feed
from bt_py.core.values import Enums, is_numpy_bool, parse_number, port_type
from bt_py.script.tokens import MAX_INTEGER

MAX_TEXT = 65_536

_BOOLEANS = {"true": 1.0, "false": 0.0}


def describe(value: Any) -> str:
    """Name a value in a message."""
    if isinstance(value, str):
        return f"the text {reprlib.repr(value)}"
    if isinstance(value, int) and abs(value) > 2**64:
        return "a huge integer"
    if value is None or isinstance(value, Real | Enum):
        return str(value)
    return f"a value of type {type(value).__name__}"


def _refuse(wanted: str, value: Any) -> NoReturn:
    raise TreeError(f"{wanted}, but got {describe(value)}")


def plain(value: Any) -> Any:
    """Return the int, float or str that a value stands for; any other object as it is."""
    kind = type(value)
    if kind is float or kind is int or kind is str:
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if kind is bool or isinstance(value, Integral) or is_numpy_bool(value):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    if kind is bytes and len(value) == 1:  # how rclpy gives a `byte` field
        return value[0]
    return str(value) if isinstance(value, str) else value


def number(value: Any, symbol: str) -> int | float:
    """Return the operand of an operator that takes only numbers."""
    found: int | float = plain(value)
    if type(found) is not float and type(found) is not int:
        _refuse(f"'{symbol}' needs a number", value)
    return found


def whole(value: Any, symbol: str) -> int:
    """Return the operand of a bit operator; only `~` drops a fraction."""
    found = number(value, symbol)
    if not _fits(found) or (symbol != "~" and found % 1):
        _refuse(f"'{symbol}' needs a whole number of at most 64 bits", value)
    return int(found)


def _fits(value: float) -> bool:
    return -MAX_INTEGER - 1 <= value <= MAX_INTEGER


def truth(value: Any) -> bool | None:
    """Return what a value means as a condition or beside `&&` or `||`; None for NaN."""
    found = value if type(value) is float else plain(value)
    if type(found) is float and not found < 0:
        return found > 0 if found == found else None
    if type(found) is int and 0 <= found <= 1:
        return found == 1
    _refuse("a condition must be true, false, 0, 1 or a real that is not negative", value)


def nonzero(value: Any, symbol: str) -> bool:
    """Return the test of `!` or `?:`. The latter also takes a number written as text."""
    written = parse_number(value) if symbol == "?" and isinstance(value, str) else None
    found = number(value, symbol) if written is None else written
    if found != found:
        undecided()
    return found != 0


def undecided() -> NoReturn:
    """Refuse to use the outcome of a test on NaN, which could turn it into a yes."""
    raise TreeError("a test on NaN is neither true nor false, so its result cannot be used")


def _from_text(text: str, enums: Enums) -> float:
    found = enums.get(text, _BOOLEANS.get(text.lower()))
    if found is None:
        found = parse_number(text)
    if found is None:
        raise TreeError(f"{describe(text)} is not a number{did_you_mean(text, enums)}")
    return found


def comparable(left: Any, right: Any, enums: Enums) -> tuple[Any, Any]:
    """Return the operands of a comparison as two numbers or two strings."""
    left, right = _member_named(left, right), _member_named(right, left)
    pair = plain(left), plain(right)
    if type(pair[0]) is str and type(pair[1]) is str:
        return pair
    return _compared_number(pair[0], enums), _compared_number(pair[1], enums)


def _member_named(value: Any, other: Any) -> Any:
    """Read text as a member's name if it is compared with a member of the same enum."""
    if type(value) is str and isinstance(other, Enum):
        return type(other).__members__.get(value, value)
    return value


def _compared_number(value: Any, enums: Enums) -> Any:
    if type(value) is str:
        return _from_text(value, enums)
    if type(value) is not float and type(value) is not int:
        _refuse("only numbers and text can be compared", value)
    return value


def divide_by_zero(dividend: float, zero: float) -> float:
    """Return an infinity, or NaN for 0/0."""
    return dividend * math.copysign(math.inf, zero)


def add(left: Any, right: Any) -> float | str:
    """Join two strings, or add two numbers."""
    if isinstance(left, str) and isinstance(right, str):
        return join(left, right)
    return float(number(left, "+")) + number(right, "+")


def join(left: Any, right: Any) -> str:
    """Join a string with another, or with a number."""
    left, right = plain(left), plain(right)
    if type(left) is not str and type(right) is not str:
        _refuse("'..' needs text on at least one side", left)
    parts = _printed(left), _printed(right)
    if len(parts[0]) + len(parts[1]) > MAX_TEXT:
        raise TreeError(f"a script may build text of at most {MAX_TEXT} characters")
    return parts[0] + parts[1]


def _printed(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) is float:
        return f"{value:.6f}"
    if type(value) is not int or abs(value) > 2**64:
        _refuse("'..' joins only text and numbers", value)
    return str(value)


def held(entry: Entry, symbol: str) -> Any:
    """Return the value that an assignment replaces. Only `:=` may find MISSING."""
    if isinstance(entry, Feed):
        entry.set(MISSING)  # which refuses, with or without data
    value = entry.get()
    if value is MISSING and symbol != ":=":
        raise TreeError(f"'{symbol}' cannot create '{entry.key}'; use ':=' for that")
    return value


def kept(old: Any, new: Any, key: str, enums: Enums) -> Any:
    """Return what an entry that holds `old` stores for `new`. An entry keeps its kind."""
    if old is MISSING or old is None:
        return new
    if isinstance(old, Enum):
        try:
            return port_type(type(old)).convert(new, enums)
        except ValueError as error:
            raise TreeError(f"'{key}' holds a {type(old).__name__}: {error}") from None
    kind, value = type(plain(old)), plain(new)
    if kind is str:
        if type(value) is str or isinstance(new, Enum):
            return new.name if isinstance(new, Enum) else value
        _refuse(f"'{key}' holds text", new)
    if kind is not float and kind is not int:
        if type(value) in (float, int, str):
            _refuse(f"'{key}' holds {describe(old)}", new)
        return new
    if type(value) is str:
        kind, value = float, _from_text(value, enums)
    elif type(value) is not float and type(value) is not int:
        _refuse(f"'{key}' holds a number", new)
    if value in (0, 1) and (type(old) is bool or is_numpy_bool(old)):
        return bool(value)
    if kind is int and type(value) is float and (not _fits(value) or value % 1):
        _refuse(f"'{key}' holds an integer (start it as a real, such as 1.0, to lift that)", new)
    return kind(value)
