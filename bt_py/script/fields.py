"""Reading entries and their fields: the only place where a script touches Python objects."""

from __future__ import annotations

import math
import types
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from itertools import islice
from numbers import Number
from typing import Any

from bt_py.core.data.angles import ANGLES, angle, quaternion_for
from bt_py.core.data.blackboard import MISSING, Computed, Entry
from bt_py.core.data.feed import UNKNOWN, Feed
from bt_py.core.data.lazy import Lazy, decoded
from bt_py.core.data.values import as_typed, byte_as_number
from bt_py.core.errors import MissingEntry, NoData, TreeError, did_you_mean
from bt_py.script.rules import decided, describe, plain

_MACHINERY: tuple[Any, ...] = (
    Callable, Iterator, AsyncIterator, Awaitable,
    types.ModuleType, types.FrameType, types.CodeType, types.TracebackType, types.CellType,
)  # fmt: skip

_LONGEST_SHOWN = 200
_MOST_COMPARED = 50
Step = str | Entry | None
"""A step of a path, as far as it is known at load: its name, or the entry that has it."""
_Reader = Callable[[Any, str, Any], Any]


class NoSuchItem(MissingEntry):
    """An index past the end of a list, or a part of a message that is damaged."""


class PathEntry(Computed):
    """A part of the value of its first input. `steps` gives the way there."""

    __slots__ = ("steps", "written")

    def __init__(
        self,
        key: str,
        inputs: Sequence[Entry],
        steps: Callable[[], tuple[str, ...]],
        written: tuple[Step, ...],
    ) -> None:
        super().__init__(key, inputs)
        self.steps, self.written = steps, written

    def compute(self, lazily: bool) -> Any:
        whole = self.inputs[0].peek()
        if whole is MISSING or whole is UNKNOWN:
            return whole
        try:
            return _find(self.inputs[0], self.steps(), lazily)
        except TreeError:
            if self.has_writer:  # then it is a key with a dot in its name, and still empty
                return MISSING
            raise

    def refuse_nan(self, value: Any) -> Any:
        return self.inputs[0].refuse_nan(value) if self.value is MISSING else value


def as_step(value: Any) -> str:
    """Return what stands in square brackets as a step of a path."""
    typed, value = as_typed(value), plain(decided(value))
    if isinstance(typed, str) and (typed.isdecimal() or isinstance(value, str)):
        return str(typed)
    if type(value) is not float and type(value) is not int:
        raise TreeError(f"'[]' needs a number or text, but got {describe(value)}")
    return f"{value:.15g}" if type(value) is float and value else str(int(value))


def read(entry: Entry, fields: tuple[str, ...] = ()) -> Any:
    """Return an entry's value, or the field of it at the end of a path."""
    return _find(entry, fields, lazily=False)


def peek(entry: Entry, fields: tuple[str, ...] = ()) -> Any:
    """Return the same, or a Lazy that stands for it."""
    return _find(entry, fields, lazily=True)


def _find(entry: Entry, fields: tuple[str, ...], lazily: bool) -> Any:
    value = entry.value
    if value is MISSING:
        if type(entry) is PathEntry and not entry.has_writer:
            return _find(entry.inputs[0], (*entry.steps(), *fields), lazily)
        value = entry.peek() if fields or lazily else entry.get()
        if value is MISSING:
            raise TreeError(f"'{entry.key}' has no value")
    if fields:
        try:
            value = _follow(value, entry.key, fields)
            if not lazily and type(value) is not float and isinstance(entry, Feed):
                value = entry.copy_of(value)
            elif not lazily and isinstance(value, Lazy):
                value = _decode(value)
        except MissingEntry as error:
            if isinstance(entry, Feed):
                if not isinstance(error, NoSuchItem):  # a message has all its fields
                    raise TreeError(error.message) from None
                _refuse_missing_item(entry, error.message)
            raise
    if (type(value) is not float or value != value) and isinstance(entry, Feed):
        entry.refuse_nan(plain(value))
        if type(value) is bool:
            entry.refuse_dispute(fields)
    return value


def _decode(value: Lazy) -> Any:
    try:
        return decoded(value)
    except ValueError as error:
        raise NoSuchItem(str(error)) from None


def _refuse_missing_item(feed: Feed, why: str) -> None:
    """Raise NoData wherever NaN would: an item that a topic did not send is just as unknown."""
    try:
        feed.refuse_nan(math.nan)
    except NoData:
        raise NoData(f"no data on {feed.topic}: {why}") from None


def _follow(value: Any, key: str, fields: tuple[str, ...]) -> Any:
    reader = _reader(type(value))
    depth = 0
    for field in fields:
        try:
            if field in ANGLES and (quaternion := quaternion_for(value, field)):
                found = angle(quaternion, field)
            elif reader is None or (field[:1] == "_" and reader is not find_in_mapping):
                found = MISSING
            else:
                found = reader(value, field, MISSING)
        except Exception as error:  # from a property, which is the user's own code
            if isinstance(value, Lazy):
                raise NoSuchItem(str(error)) from None
            path = ".".join((key, *fields[: depth + 1]))
            raise TreeError(f"reading '{path}' raised {type(error).__name__}: {error}") from error
        reader = _from_scalar if type(found) is float else _reader(type(found))
        if found is MISSING or reader is None:
            raise _refusal(value, ".".join((key, *fields[:depth])), field, found)
        value = found
        depth += 1  # noqa: SIM113 - enumerate is slower
    return value


def _choose_reader(kind: type) -> _Reader | None:
    """Return how to read a field of such an object, or None if scripts must not reach it."""
    if issubclass(kind, _MACHINERY):
        return None
    if issubclass(kind, Mapping):
        return find_in_mapping
    if issubclass(kind, str | Number | Enum) or (kind.__module__ == "numpy" and not _is_list(kind)):
        return _from_scalar
    return _from_list if _is_list(kind) else getattr


_reader: Callable[[type], _Reader | None] = lru_cache(maxsize=1024)(_choose_reader)


def _is_list(kind: type) -> bool:
    return hasattr(kind, "__len__") and hasattr(kind, "__getitem__")


def _from_scalar(value: Any, field: str, default: Any) -> Any:
    return default


def _is_index(field: str) -> bool:
    return len(field) < 20 and field.removeprefix("-").isdecimal()


def find_in_mapping(value: Mapping[Any, Any], field: str, default: Any) -> Any:
    """Return an entry of a mapping. A number finds one whose name is that number, or its text."""
    if field not in value and _is_index(field):
        return value.get(int(field), default)
    return value.get(field, default)


def _from_list(value: Any, field: str, default: Any) -> Any:
    if _is_index(field):
        index, length = int(field), len(value)
        return value[index % length] if -length <= index < length else default
    return getattr(value, field) if field in _declared(value) else default


def _declared(value: Any) -> list[str]:
    """Return the named fields of a list-like object, such as a named tuple or a dataclass."""
    return [*getattr(value, "_fields", ()), *getattr(value, "__dict__", ())]


def _refusal(owner: Any, path: str, field: str, found: Any) -> TreeError:
    reader = _reader(type(owner))
    if reader is None or found is not MISSING:
        return TreeError(f"'{path}.{field}' is Python code, not data, so a script cannot read it")
    if reader is _from_scalar:
        return TreeError(f"'{path}' is {describe(owner)}, which has no field '{field}'")
    if reader is _from_list and _is_index(field):
        return NoSuchItem(f"'{path}' has no item {field}: its length is {len(owner)}")
    if reader is find_in_mapping:
        hint = did_you_mean(field, map(str, islice(owner, _MOST_COMPARED)))
        return MissingEntry(f"'{path}' has no entry '{field}'{hint}")
    names = _declared(owner) if reader is _from_list else dir(owner)
    public = [name for name in names if isinstance(name, str) and not name.startswith("_")]
    return TreeError(f"'{path}' has no field '{field}'{did_you_mean(field, public)}")


def show(entry: Entry, fields: tuple[str, ...] = ()) -> str:
    """Return a value as short text on one line, for a message. It never raises."""
    try:
        value = read(entry, fields)
    except NoData:
        return "<no data>"
    except TreeError:
        return "<no value>"
    value = [*map(byte_as_number, value)] if type(value) is list else byte_as_number(value)
    text = f"{value:.7g}" if isinstance(value, float) else str(value)
    return " ".join(text[:_LONGEST_SHOWN].split()) + "..." * (len(text) > _LONGEST_SHOWN)
