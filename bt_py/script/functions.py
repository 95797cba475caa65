"""The functions that a script can call."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from functools import partial
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.values import parse_number
from bt_py.core.errors import TreeError
from bt_py.script.fields import as_step, find_in_mapping
from bt_py.script.rules import (
    NO,
    UNDECIDED,
    YES,
    decided,
    describe,
    divide,
    is_same,
    number,
    real,
    whole,
)


class Function(NamedTuple):
    """What a function does with its arguments, and how many it takes. No count is any."""

    apply: Callable[[Sequence[Any]], Any]
    counts: tuple[int, ...] = ()


def _on_reals(name: str, function: Callable[..., float], count: int = 1) -> Function:
    """Outside its domain, as for `sqrt(-1)`, the function gives NaN."""

    def apply(values: Sequence[Any]) -> float:
        reals = [real(value, name) for value in values]
        try:
            return function(*reals)
        except ValueError:
            return math.nan

    return Function(apply, (count,))


def _integer(values: Sequence[Any]) -> int | float:
    """Drop the fraction of a number, which may be written as text. NaN stays."""
    written = parse_number(values[0]) if isinstance(values[0], str) else None
    value = number(values[0], "int") if written is None else written
    return int(value) if value == value else value


def _round(values: Sequence[Any]) -> int | float:
    """A half goes away from zero, as in C++. With a number of decimals, the result is a real."""
    value = number(values[0], "round")
    if len(values) == 2:
        scale = 10.0 ** whole(values[1], "round")
        return divide(_round([value * scale]), scale) if math.isfinite(value) else value
    if value != value:
        return value
    return int(value) + int(2 * (value - int(value)))


def _is_in(values: Sequence[Any]) -> Any:
    wanted, among = map(decided, values)
    if isinstance(among, str) or not isinstance(among, Iterable):
        raise TreeError(f"'in' needs a list or a map on its right, but got {describe(among)}")
    if isinstance(among, Mapping) and not isinstance(wanted, float):
        return YES if find_in_mapping(among, as_step(wanted), MISSING) is not MISSING else NO
    if isinstance(wanted, float) and math.isnan(wanted):
        return UNDECIDED
    return YES if any(is_same(wanted, each) for each in among) else NO


def _length(values: Sequence[Any]) -> int:
    value = decided(values[0])
    if not isinstance(value, Sized):
        raise TreeError(f"'len' needs a list or text, but got {describe(value)}")
    return len(value)


def _hypotenuse(values: Sequence[Any]) -> float:
    sides = [real(value, "hypot") for value in values]
    return math.nan if any(map(math.isnan, sides)) else math.hypot(*sides)


def _extreme(pick: Callable[..., float], name: str, values: Sequence[Any]) -> float:
    """A list's NaN items are readings that a sensor could not take. Any other NaN is the result."""
    found = []
    for value in values:
        if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
            readings = [each if type(each) is float else real(each, name) for each in value]
            found.append(pick([each for each in readings if each == each], default=math.nan))
        else:
            found.append(real(value, name))
    return math.nan if any(map(math.isnan, found)) else pick(found)


NAMED = {
    "abs": _on_reals("abs", abs),
    "atan2": _on_reals("atan2", math.atan2, count=2),
    "cos": _on_reals("cos", math.cos),
    "degrees": _on_reals("degrees", math.degrees),
    "hypot": Function(_hypotenuse),
    "int": Function(_integer, (1,)),
    "len": Function(_length, (1,)),
    "max": Function(partial(_extreme, max, "max")),
    "min": Function(partial(_extreme, min, "min")),
    "radians": _on_reals("radians", math.radians),
    "round": Function(_round, (1, 2)),
    "sin": _on_reals("sin", math.sin),
    "sqrt": _on_reals("sqrt", math.sqrt),
}
FUNCTIONS = NAMED | {
    "in": Function(_is_in, (2,)),
    "[]": Function(lambda values: [decided(each) for each in values]),
}
