"""What a message's type tells about its bytes: the steps that lead over a value, or to a field."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from bt_py.transport.messages import TYPECODES, BasicKind, Kind, ListKind, MessageKind, TextKind

_CODES = TYPECODES | {"boolean": "B", "octet": "c"}
NUMBERS = {name: struct.Struct(code) for name, code in _CODES.items()}


class _Block(NamedTuple):
    """Bytes whose number is known from the type."""

    alignment: int
    size: int


class Hop(NamedTuple):
    """Over some blocks, and then over at most one thing whose length is in the message."""

    blocks: tuple[int, ...]
    """Their size with padding, for each remainder of the starting position by 8."""
    text: bool = False
    items: Route | None = None
    """For a list, the route over one item."""


Route = tuple[Hop, ...]
_LENGTH = _Block(4, 0)


def _parts(kind: Kind) -> list[_Block | Kind]:
    """Flatten a type into blocks, texts, and lists of varying length."""
    if isinstance(kind, BasicKind):
        size = NUMBERS[kind.name].size
        return [_Block(size, size)]
    if isinstance(kind, MessageKind):  # one with no fields is sent as one byte
        return [part for field in kind.fields.values() for part in _parts(field)] or [_Block(1, 1)]
    if isinstance(kind, ListKind) and kind.fewest:
        if isinstance(kind.item, BasicKind):
            size = NUMBERS[kind.item.name].size
            return [_Block(size, size * kind.fewest)]
        return _parts(kind.item) * kind.fewest
    return [kind]


def _sizes(blocks: Sequence[_Block]) -> tuple[int, ...]:
    ends = list(range(8))
    for alignment, size in blocks:
        ends = [end + -end % alignment + size for end in ends]
    return tuple(end - start for start, end in enumerate(ends))


@cache
def route_over(*kinds: Kind) -> Route:
    """Return the way over values of these types, one after another."""
    steps, blocks = [], list[_Block]()
    for part in (part for kind in kinds for part in _parts(kind)):
        if isinstance(part, _Block):
            blocks.append(part)
            continue
        items = route_over(part.item) if isinstance(part, ListKind) else None
        steps.append(Hop(_sizes([*blocks, _LENGTH]), text=items is None, items=items))
        blocks = []
    return (*steps, Hop(_sizes(blocks))) if blocks else tuple(steps)


class Way(NamedTuple):
    """Leads from a message's start to a field of it, or of a message in it."""

    route: Route
    kind: Kind
    rest: tuple[str, ...]
    """The names that are left. The first is a list's index, or the name of no field."""


@cache
def way_to(kind: Kind, names: tuple[str, ...]) -> Way:
    """Follow the names of fields, as far as they lead through messages."""
    passed: list[Kind] = []
    while names and isinstance(kind, MessageKind) and names[0] in kind.fields:
        passed += list(kind.fields.values())[: list(kind.fields).index(names[0])]
        kind, names = kind.fields[names[0]], names[1:]
    return Way(route_over(*passed), kind, names)


@cache
def is_portable(kind: Kind) -> bool:
    """Tell whether every middleware lays out this type alike. They differ on wide characters."""
    if isinstance(kind, MessageKind):
        return all(map(is_portable, kind.fields.values()))
    if isinstance(kind, ListKind):
        return is_portable(kind.item)
    if isinstance(kind, TextKind):
        return not kind.wide
    return isinstance(kind, BasicKind) and kind.name in NUMBERS
