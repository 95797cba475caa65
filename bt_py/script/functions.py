"""The functions that a script can call."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from functools import partial
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.script.rules import decided, describe, real


class Function(NamedTuple):
    """What a function does with its arguments, and whether it takes more than one."""

    apply: Callable[[Sequence[Any]], Any]
    takes_several: bool


def _absolute(values: Sequence[Any]) -> float:
    return abs(real(values[0], "abs"))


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


FUNCTIONS = {
    "abs": Function(_absolute, takes_several=False),
    "hypot": Function(_hypotenuse, takes_several=True),
    "len": Function(_length, takes_several=False),
    "max": Function(partial(_extreme, max, "max"), takes_several=True),
    "min": Function(partial(_extreme, min, "min"), takes_several=True),
}
