"""Any value, cut down to a little JSON in a little time."""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from datetime import date, timedelta
from enum import Enum
from itertools import islice
from numbers import Integral, Real
from pathlib import PurePath
from typing import Any
from uuid import UUID

from bt_py.core.data.lazy import Lazy, class_of
from bt_py.core.data.values import is_numpy_bool

MORE = "…"
_VALUES, _ITEMS, _CHARACTERS, _DEPTH = 40, 8, 200, 6
_LONG_LIST = 200
"""How many items a list keeps if somebody may search them, such as the stops of a job."""
_EXACT = 2**53  # the integers that JavaScript can hold


def shorten(text: str, limit: int = _CHARACTERS) -> str:
    """Return `text`, cut off after `limit` characters."""
    return text[:limit] + MORE if len(text) > limit else text[:]


def summarise(value: Any, scale: int = 1) -> Any:
    """Return a copy of the first few parts of `value` (`scale` times as many) as plain data.

    An object becomes a mapping of its fields and `__type`. Its `repr` is never called, since
    nothing bounds what that costs.
    """
    kind = type(value)
    if kind is bool or ((kind is float or kind is int) and -_EXACT < value < _EXACT):
        return value
    return _Summary(scale).of(value, _DEPTH)


def _is_worth_searching(items: Collection[Any]) -> bool:
    """Tell a list of names, whole numbers or mappings from measurements and messages."""
    is_plain = isinstance(items, list | tuple | set | deque)
    return is_plain and isinstance(next(iter(items), None), str | int | Mapping)


class _Summary:
    def __init__(self, scale: int) -> None:
        self._scale = scale
        self._left = _VALUES * scale
        self._has_long_list = False

    def of(self, value: Any, depth: int) -> Any:
        self._left -= 1
        try:
            return self._scalar(value, depth)
        except Exception:
            return f"<{type(value).__name__}>"

    def _scalar(self, value: Any, depth: int) -> Any:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, Enum):
            return value.name
        if isinstance(value, str):
            self._left -= min(len(value), _CHARACTERS) // 20
            return shorten(value, _CHARACTERS * self._scale)
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else str(float(value))
        if isinstance(value, int | Integral):
            whole = int(value)
            if whole.bit_length() > 128:
                return f"<an integer of {whole.bit_length()} bits>"
            return whole if abs(whole) < _EXACT else str(whole)
        if isinstance(value, Real):
            return self._scalar(float(value), depth)
        if is_numpy_bool(value):
            return bool(value)
        if isinstance(value, bytes | bytearray | memoryview):
            return value[0] if len(value) == 1 else f"<{len(value)} bytes>"  # a `byte` field
        if isinstance(value, PurePath | UUID | date | timedelta | complex):
            return shorten(str(value))
        return self._compound(value, depth - 1) if depth else MORE

    def _compound(self, value: Any, depth: int) -> Any:
        names: Iterable[str]
        cls = class_of(value)
        if cls is list:
            return self._list(value, depth)
        if isinstance(value, Lazy):
            names = cls.get_fields_and_field_types()
        elif hasattr(cls, "get_fields_and_field_types"):
            names = value.get_fields_and_field_types()
        elif isinstance(value, tuple) and hasattr(value, "_fields"):
            names = value._fields
        elif dataclasses.is_dataclass(value):
            names = (field.name for field in dataclasses.fields(value))
        elif isinstance(value, Mapping):
            return self._mapping({}, value.items(), depth)
        elif isinstance(value, Collection):
            return self._list(value, depth)
        else:
            own = vars(value) if hasattr(value, "__dict__") else value.__slots__
            names = (name for name in islice(own, _VALUES) if not name.startswith("_"))
        fields = ((name, getattr(value, name)) for name in names)
        return self._mapping({"__type": cls.__name__}, fields, depth)

    def _mapping(self, into: dict[str, Any], pairs: Iterable[tuple[Any, Any]], depth: int) -> Any:
        for key, item in pairs:
            if self._left <= 0:
                into[MORE] = MORE
                break
            into[shorten(key, 60) if isinstance(key, str) else str(self.of(key, 0))] = self.of(
                item, depth
            )
        return into

    def _list(self, items: Collection[Any], depth: int) -> list[Any]:
        shown, limit = [], _ITEMS * self._scale
        if not self._has_long_list and _is_worth_searching(items):
            self._has_long_list, limit = True, _LONG_LIST
            self._left += 3 * min(len(items), limit)
        for item in islice(items, limit):
            if self._left <= 0:
                break
            shown.append(self.of(item, depth))
        if len(items) > len(shown):
            shown.append(f"{MORE} {len(items) - len(shown)} more")
        return shown
