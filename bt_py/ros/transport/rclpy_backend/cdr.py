"""Reads parts of a serialised message without decoding the rest. Importing this needs no ROS.

In CDR, fields follow each other with no names between them. A number starts at a multiple of its
size. A text or a list of varying length starts with that length, as four bytes. So to find a field
we step over all that comes before it, by a route that is worked out once from the type.
"""

from __future__ import annotations

import struct
import sys
from array import array
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from bt_py.core.data.lazy import Lazy, decoded
from bt_py.ros.messages import TYPECODES, BasicKind, Kind, ListKind, MessageKind, TextKind

_PLAIN_CDR = b"\0\1" if sys.byteorder == "little" else b"\0\0"
_HEADER_BYTES = 4
_CODES = TYPECODES | {"boolean": "B", "octet": "c"}
_NUMBERS = {name: struct.Struct(code) for name, code in _CODES.items()}
_DAMAGED = "its message is short or damaged"


class _Block(NamedTuple):
    """Bytes whose number is known from the type."""

    alignment: int
    size: int


class _Step(NamedTuple):
    """Over some blocks, and then over at most one thing whose length is in the message."""

    blocks: tuple[int, ...]
    """Their size with padding, for each remainder of the starting position by 8."""
    text: bool = False
    items: _Route | None = None
    """For a list, the route over one item."""


_Route = tuple[_Step, ...]
_LENGTH = _Block(4, 0)


def _parts(kind: Kind) -> list[_Block | Kind]:
    """Flatten a type into blocks, texts, and lists of varying length."""
    if isinstance(kind, BasicKind):
        size = _NUMBERS[kind.name].size
        return [_Block(size, size)]
    if isinstance(kind, MessageKind):  # one with no fields is sent as one byte
        return [part for field in kind.fields.values() for part in _parts(field)] or [_Block(1, 1)]
    if isinstance(kind, ListKind) and kind.fewest:
        if isinstance(kind.item, BasicKind):
            size = _NUMBERS[kind.item.name].size
            return [_Block(size, size * kind.fewest)]
        return _parts(kind.item) * kind.fewest
    return [kind]


def _sizes(blocks: Sequence[_Block]) -> tuple[int, ...]:
    ends = list(range(8))
    for alignment, size in blocks:
        ends = [end + -end % alignment + size for end in ends]
    return tuple(end - start for start, end in enumerate(ends))


@cache
def _route(*kinds: Kind) -> _Route:
    """Return the way over values of these types, one after another."""
    steps, blocks = [], list[_Block]()
    for part in (part for kind in kinds for part in _parts(kind)):
        if isinstance(part, _Block):
            blocks.append(part)
            continue
        items = _route(part.item) if isinstance(part, ListKind) else None
        steps.append(_Step(_sizes([*blocks, _LENGTH]), text=items is None, items=items))
        blocks = []
    return (*steps, _Step(_sizes(blocks))) if blocks else tuple(steps)


def _skip(words: Sequence[int], at: int, route: _Route, times: int = 1) -> int:
    """Follow a route so many times. Raises IndexError if a length lies outside the message."""
    if times > 2 and not route[0].text and route[0].items is None:
        # Items of a fixed size. Only the first can have other padding than the rest.
        at += route[0].blocks[at & 7]
        return at + (times - 1) * route[0].blocks[at & 7]
    for _ in range(times):
        for blocks, text, items in route:
            at += blocks[at & 7]
            if text:
                at += 4 + words[at >> 2]
            elif items is not None:
                count = words[at >> 2]
                at = _skip(words, at + 4, items, count) if count else at + 4
    return at


@cache
def _places(kind: MessageKind) -> dict[str, tuple[_Route, Kind]]:
    """Return, for each field, the way to it and its type."""
    kinds = list(kind.fields.values())
    return {name: (_route(*kinds[:n]), kinds[n]) for n, name in enumerate(kind.fields)}


class _Body:
    """The bytes of one message. Positions count from the end of its header."""

    __slots__ = ("data", "words")

    def __init__(self, raw: bytes) -> None:
        self.data = memoryview(raw)[_HEADER_BYTES:]
        self.words = self.data[: len(self.data) & ~3].cast("I")

    def read(self, kind: Kind, at: int) -> Any:
        """Return the value that starts here, of the Python type that rclpy would give it."""
        if isinstance(kind, BasicKind):
            number = _NUMBERS[kind.name]
            (value,) = number.unpack_from(self.data, at + -at % number.size)
            if kind.name == "boolean" and value > 1:
                raise ValueError(_DAMAGED)
            return bool(value) if kind.name == "boolean" else value
        if isinstance(kind, MessageKind):
            return _Message(self, kind, at)
        if isinstance(kind, ListKind) and kind.fewest:
            return self._read_list(kind, at, kind.fewest)
        at += -at % 4
        length = self.words[at >> 2]
        if isinstance(kind, ListKind):
            return self._read_list(kind, at + 4, length)
        text = bytes(self.data[at + 4 : at + 4 + length])
        return text.partition(b"\0")[0].decode(errors="replace")

    def _read_list(self, kind: ListKind, at: int, count: int) -> Any:
        item = kind.item
        if isinstance(item, BasicKind) and item.name in TYPECODES:
            numbers = array(TYPECODES[item.name])
            at += -at % numbers.itemsize
            numbers.frombytes(self.data[at : at + count * numbers.itemsize])
            if not kind.fewest:
                return numbers
            import numpy  # rclpy needs it, but the rest of bt_py does not

            return numpy.array(numbers, numpy.dtype(numbers.typecode).str)
        items = _List(self, item, at, count)
        return items if isinstance(item, MessageKind) else items._decoded()


class _Message(Lazy):
    """Has the fields of a message. Each is read when it is first asked for."""

    def __init__(
        self, body: _Body, kind: MessageKind, at: int, decode: Callable[[], Any] | None = None
    ) -> None:
        self._body, self._kind, self._at, self._decoder = body, kind, at, decode

    def __getattr__(self, name: str) -> Any:
        place = _places(self._kind).get(name)
        if place is None:
            raise AttributeError(name)
        route, kind = place
        value = self._body.read(kind, _skip(self._body.words, self._at, route))
        setattr(self, name, value)
        return value

    def __dir__(self) -> list[str]:
        return list(self._kind.fields)

    def _decode(self) -> Any:
        if self._decoder is not None:
            return self._decoder()
        return self._kind.cls(**{name: decoded(getattr(self, name)) for name in self._kind.fields})


class _List(Lazy):
    """Has the items of a list. Each is read when it is asked for."""

    def __init__(self, body: _Body, item: Kind, at: int, count: int) -> None:
        self._body, self._item, self._count = body, item, count
        self._route, self._first = _route(item), at
        self._last_found = 0, at
        """An index, and where that item starts. Going through the list goes on from there."""

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Any:
        if not 0 <= index < self._count:
            raise IndexError(index)
        known, at = self._last_found if self._last_found[0] <= index else (0, self._first)
        at = _skip(self._body.words, at, self._route, index - known)
        self._last_found = index, at
        return self._body.read(self._item, at)

    def _decode(self) -> list[Any]:
        return [decoded(self[index]) for index in range(self._count)]


@cache
def _is_portable(kind: Kind) -> bool:
    """Tell whether every middleware lays out this type alike. They differ on wide characters."""
    if isinstance(kind, MessageKind):
        return all(map(_is_portable, kind.fields.values()))
    if isinstance(kind, ListKind):
        return _is_portable(kind.item)
    if isinstance(kind, TextKind):
        return not kind.wide
    return isinstance(kind, BasicKind) and kind.name in _NUMBERS


def view(kind: MessageKind, raw: bytes, decode: Callable[[bytes], Any]) -> Any:
    """Return something that has the message's fields, or raise ValueError if it is not complete.

    `decode` is rclpy's way. It is used for the whole message, and for other encodings.
    """
    if len(raw) < _HEADER_BYTES:
        raise ValueError(_DAMAGED)
    if not raw.startswith(_PLAIN_CDR) or not _is_portable(kind):
        return decode(raw)
    body = _Body(raw)
    try:
        is_complete = _skip(body.words, 0, _route(kind)) <= len(body.data)
    except IndexError:
        is_complete = False
    if not is_complete:
        raise ValueError(_DAMAGED)
    return _Message(body, kind, 0, lambda: decode(raw))
