"""Makes real messages from bytes, a whole list at a time.

rclpy runs each message's constructor and setters, which is too slow for a long path in a tick.
Here each stretch of numbers is unpacked in one call, and the slots are filled directly.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count, groupby
from typing import Any

from bt_py.transport.messages import BasicKind, Kind, MessageKind, TextKind
from bt_py.transport.rclpy_backend.cdr.body import Body
from bt_py.transport.rclpy_backend.cdr.routes import NUMBERS, route_over

Numbers = list[struct.Struct]
"""Numbers that follow each other: their format, for each remainder of their start by 8."""
_NO_FIELDS = BasicKind("uint8")
"""A message with no fields is sent as one byte."""


def build(
    body: Body, kind: MessageKind, starts: Sequence[int], read: Callable[[Kind, int], Any]
) -> list[Any]:
    """Return the messages that start at these places. `read` gives a list or a truth value."""
    data = body.data
    columns: list[Sequence[Any]] = []
    for part in _parts(kind) if starts else ():
        if isinstance(part, list):
            columns += zip(*[part[at & 7].unpack_from(data, at) for at in starts], strict=True)
            starts = [at + part[at & 7].size for at in starts]
        elif isinstance(part, TextKind):
            texts, starts = body.texts(starts)
            columns.append(texts)
        else:
            columns.append([read(part, at) for at in starts])
            starts = [body.skip(at, route_over(part)) for at in starts]
    return list(map(_maker(kind), *columns)) if columns else []


def _leaves(kind: Kind) -> Iterator[Kind]:
    if not isinstance(kind, MessageKind):
        yield kind
        return
    for field in kind.fields.values() or [_NO_FIELDS]:
        yield from _leaves(field)


@cache
def _parts(kind: MessageKind) -> list[Numbers | Kind]:
    parts: list[Numbers | Kind] = []
    for is_number, leaves in groupby(_leaves(kind), _is_number):
        kinds = list(leaves)
        parts += [[_format(kinds, start) for start in range(8)]] if is_number else kinds
    return parts


def _is_number(kind: Kind) -> bool:
    return isinstance(kind, BasicKind) and not kind.holds_truth


def _format(kinds: Sequence[Any], at: int) -> struct.Struct:
    codes = "="
    for number in (NUMBERS[kind.name] for kind in kinds):
        padding = -at % number.size
        codes += "x" * padding + number.format
        at += padding + number.size
    return struct.Struct(codes)


@cache
def _maker(kind: MessageKind) -> Callable[..., Any]:
    """Write a function from the values of a message's leaves to the message, as dataclasses do.

    It runs once for each pose of a path, so it has no loop over the fields.
    """
    names: dict[str, Any] = {"new": object.__new__}
    lines: list[str] = []
    arguments: list[str] = []
    numbers = count()

    def write(part: Kind) -> str:
        name = f"v{next(numbers)}"
        if not isinstance(part, MessageKind):
            arguments.append(name)
            return name
        names[f"{name}_class"] = part.cls
        lines.append(f"{name} = new({name}_class)")
        if hasattr(part.cls, "_check_fields"):  # which Humble lacks
            lines.append(f"{name}._check_fields = {part.blank()._check_fields}")
        for field, inner in part.fields.items():
            value = write(inner)
            lines.append(f"{name}._{field} = {value}")
        if not part.fields:
            write(_NO_FIELDS)
        return name

    lines.append(f"return {write(kind)}")
    source = "\n    ".join([f"def make({', '.join(arguments)}):", *lines])
    exec(compile(source, f"<maker of {kind.name}>", "exec"), names)
    maker: Callable[..., Any] = names["make"]
    return maker
