"""What each operator means. The tables at the end list them all.

A test gives YES or NO, which are the reals 1 and 0. A test on NaN gives UNDECIDED, which only
`&&` and `||` accept, and which is false as a script's result.
"""

from __future__ import annotations

import math
import operator
import reprlib
from collections.abc import Callable
from enum import Enum
from numbers import Integral, Real
from typing import Any, Final, NoReturn

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import Enums, byte_as_number, is_numpy_bool, parse_number, port_type
from bt_py.core.errors import TreeError, did_you_mean
from bt_py.script.tokens import BOOLEANS, MAX_INTEGER

MAX_TEXT = 65_536
YES: Final = 1.0
NO: Final = 0.0
UNDECIDED: Final[Any] = object()

_NUMBERS = frozenset({float, int, bool})
_SCALARS = frozenset({float, int, str})
_OUTCOMES = {True: YES, False: NO, None: UNDECIDED}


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
    raise TreeError(f"{wanted}, but got {describe(decided(value))}")


def decided(value: Any) -> Any:
    """Return a value that is to be used. Using a test on NaN could turn it into a yes."""
    if value is UNDECIDED:
        raise TreeError("a test on NaN is neither true nor false, so its result cannot be used")
    return value


def plain(value: Any) -> Any:
    """Return the int, float or str that a value stands for; any other object as it is."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is bool:
        return 1 if value else 0
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, Integral) or is_numpy_bool(value):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    return str(value) if isinstance(value, str) else byte_as_number(value)


def number(value: Any, symbol: str) -> int | float:
    """Return the operand of an operator that takes only numbers."""
    found: int | float = value if type(value) is int else plain(value)
    if type(found) is not float and type(found) is not int:
        _refuse(f"'{symbol}' needs a number", value)
    return found


def real(value: Any, symbol: str) -> float:
    """Return the operand of an arithmetic operator."""
    return value if type(value) is float else float(number(value, symbol))


def whole(value: Any, symbol: str) -> int:
    """Return the operand of a bit operator; only `~` drops a fraction."""
    found = number(value, symbol)
    if not -MAX_INTEGER - 1 <= found <= MAX_INTEGER or (symbol != "~" and found % 1):
        _refuse(f"'{symbol}' needs a whole number of at most 64 bits", value)
    return int(found)


def truth(value: Any) -> bool | None:
    """Return what a value means as a condition or beside `&&` or `||`; None for NaN."""
    if value is YES or value is True:
        return True
    if value is NO or value is False:
        return False
    found = plain(value)
    if type(found) is float and not found < 0:
        return found > 0 if found == found else None
    if type(found) is int and 0 <= found <= 1:
        return found == 1
    if value is UNDECIDED:
        return None
    _refuse("a condition must be true, false, 0, 1 or a real that is not negative", value)


def nonzero(value: Any, symbol: str) -> bool:
    """Return the test of `!` or `?:`. The latter also takes a number written as text."""
    if type(value) not in _NUMBERS:
        written = parse_number(value) if symbol == "?" and isinstance(value, str) else None
        value = number(value, symbol) if written is None else written
    return bool(decided(UNDECIDED if value != value else value))


def both(left: Any, right: Any) -> Any:
    """`&&`: the first side that is not true gives the result."""
    first, second = truth(left), truth(right)
    return _OUTCOMES[second if first else first]


def either(left: Any, right: Any) -> Any:
    """`||`: one true side is enough, even if the other is a test on NaN."""
    first, second = truth(left), truth(right)
    if first or second:
        return YES
    return UNDECIDED if first is None or second is None else NO


def nearly_equal(first: float, second: float) -> bool:
    """Tell whether two numbers are equal as BehaviorTree.CPP sees it: within 2**-23."""
    return first == second or abs(first - second) <= 2**-23


def _equal(left: Any, right: Any) -> bool:
    return left == right if type(left) is str else nearly_equal(left, right)


def compare(left: Any, symbol: str, right: Any, enums: Enums) -> Any:
    """Return the outcome of one comparison."""
    if type(left) not in _NUMBERS or type(right) not in _NUMBERS:
        left, right = _comparable(left, right, enums)
    if left != left or right != right:
        return UNDECIDED
    return YES if COMPARISONS[symbol](left, right) else NO


def is_same(left: Any, right: Any) -> bool:
    """Tell whether two values are equal. Those that `==` cannot compare are not."""
    try:
        return compare(left, "==", right, {}) is YES
    except TreeError:
        return type(left) is type(right) and (left == right) is True


def _from_text(text: str, enums: Enums) -> float:
    found = enums.get(text, BOOLEANS.get(text.lower()))
    if found is None:
        found = parse_number(text)
    if found is None:
        raise TreeError(f"{describe(text)} is not a number{did_you_mean(text, enums)}")
    return found


def _comparable(left: Any, right: Any, enums: Enums) -> tuple[Any, Any]:
    """Return the operands of a comparison as two numbers or two strings."""
    if type(left) is str and type(right) is str:
        return left, right
    left, right = _member_named(left, right, enums), _member_named(right, left, enums)
    pair = plain(left), plain(right)
    if type(pair[0]) is str and type(pair[1]) is str:
        return pair
    return _compared_number(pair[0], enums), _compared_number(pair[1], enums)


def _member_named(value: Any, other: Any, enums: Enums) -> Any:
    """Read text as a member's name if it is compared with a member of an enum."""
    if type(value) is not str or not isinstance(other, Enum):
        return value
    members = type(other).__members__
    if value in members or type(other.value) is str or parse_number(value) is not None:
        return members.get(value, value)
    return _member(type(other), value, enums)


def _member(cls: type[Enum], value: Any, enums: Enums) -> Enum:
    try:
        return port_type(cls).convert(value, enums)
    except ValueError as error:
        raise TreeError(f"not a {cls.__name__}: {error}") from None


def _compared_number(value: Any, enums: Enums) -> Any:
    if type(value) is str:
        return _from_text(value, enums)
    if type(value) is not float and type(value) is not int:
        _refuse("only numbers and text can be compared", value)
    return value


def divide(left: Any, right: Any) -> float:
    """Divide two numbers. Dividing by zero gives an infinity, or NaN for 0/0."""
    dividend, divisor = real(left, "/"), real(right, "/")
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def add(left: Any, right: Any) -> float | str:
    """Join two strings, or add two numbers."""
    if isinstance(left, str) and isinstance(right, str):
        return join(left, right)
    return real(left, "+") + real(right, "+")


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


def check_empty(entry: Entry, symbol: str) -> None:
    """Refuse an assignment to an entry with no value of its own, unless it may create one."""
    if isinstance(entry, Feed):
        entry.set(MISSING)  # which refuses, with or without data
    if symbol != ":=" and entry.get() is MISSING:
        raise TreeError(f"'{entry.key}' has no value for '{symbol}' to change; ':=' creates one")


def kept(old: Any, new: Any, key: str, enums: Enums) -> Any:
    """Return what an entry that holds `old` stores for `new`. An entry keeps its kind."""
    kind = type(old)
    if kind not in _NUMBERS:
        if old is MISSING or old is None:
            return new
        if isinstance(old, Enum):
            return _member(kind, new, enums)
        kind = bool if is_numpy_bool(old) else type(plain(old))
        if kind not in _NUMBERS:
            return _kept_other(old, new, key)
    value = new if type(new) is float else plain(new)
    if type(value) is str:
        value = _from_text(value, enums)
        kind = bool if kind is bool and value in (0, 1) else float
    elif type(value) is not float and type(value) is not int:
        _refuse(f"'{key}' holds a number", new)
    if kind is float:
        return float(value)
    if type(value) is float and not (value.is_integer() and abs(value) < 2.0**64):
        _refuse(f"'{key}' holds an integer (for a real, start it as 1.0 rather than 1)", new)
    return value == 1 if kind is bool and 0 <= value <= 1 else int(value)


def _kept_other(old: Any, new: Any, key: str) -> Any:
    """Text stays text, and an object may become any other but a number or text."""
    value = plain(new)
    if not isinstance(old, str):
        if type(value) in _SCALARS:
            _refuse(f"'{key}' holds {describe(old)}", new)
        return new
    if isinstance(new, Enum):
        return new.name
    if type(value) is not str:
        _refuse(f"'{key}' holds text", new)
    return value


UNARY: dict[str, Callable[[Any], Any]] = {
    "-": lambda value: -real(value, "-"),
    "~": lambda value: float(~whole(value, "~")),
    "!": lambda value: NO if nonzero(value, "!") else YES,
}
BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "||": either,
    "&&": both,
    "|": lambda left, right: float(whole(left, "|") | whole(right, "|")),
    "^": lambda left, right: float(whole(left, "^") ^ whole(right, "^")),
    "&": lambda left, right: float(whole(left, "&") & whole(right, "&")),
    "+": add,
    "-": lambda left, right: real(left, "-") - real(right, "-"),
    "..": join,
    "*": lambda left, right: real(left, "*") * real(right, "*"),
    "/": divide,
}
# These take two strings, or two numbers that are not NaN.
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
