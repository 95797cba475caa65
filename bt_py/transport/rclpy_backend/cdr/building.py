"""Makes real messages from bytes.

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
from bt_py.transport.rclpy_backend.cdr.routes import NUMBERS, route_over

_NO_FIELDS = BasicKind("uint8")
"""A message with no fields is sent as one byte."""


@cache
def builder(kind: MessageKind) -> Callable[..., Any]:
    """Write the function `build(body, at, read)`, which returns the message that starts there.

    It runs once for each pose of a path, so it has no loop over the fields, as in dataclasses.
    `read(body, kind, at)` gives a list or a truth value.
    """
    names: dict[str, Any] = {"new": object.__new__}
    making: list[str] = []
    leaves: list[tuple[str, Kind]] = []
    numbers = count()

    def make(part: Kind) -> str:
        name = f"v{next(numbers)}"
        if not isinstance(part, MessageKind):
            leaves.append((name, part))
            return name
        names[f"{name}_class"] = part.cls
        making.append(f"{name} = new({name}_class)")
        if hasattr(part.cls, "_check_fields"):  # which Humble lacks
            making.append(f"{name}._check_fields = {part.blank()._check_fields}")
        for field, inner in part.fields.items():
            value = make(inner)
            making.append(f"{name}._{field} = {value}")
        if not part.fields:
            make(_NO_FIELDS)
        return name

    making.append(f"return {make(kind)}")
    source = "\n    ".join(["def build(body, at, read):", *_reading(leaves, names), *making])
    exec(compile(source, f"<builder of {kind.name}>", "exec"), names)
    build: Callable[..., Any] = names["build"]
    return build


def _reading(leaves: list[tuple[str, Kind]], names: dict[str, Any]) -> Iterator[str]:
    """Yield the lines that read each value into its variable. What they need goes into `names`."""
    for are_numbers, group in groupby(leaves, lambda leaf: _is_number(leaf[1])):
        variables, kinds = zip(*group, strict=True)
        if are_numbers:
            names[f"{variables[0]}_formats"] = [_format(kinds, start) for start in range(8)]
            yield f"numbers = {variables[0]}_formats[at & 7]"
            yield f"[{', '.join(variables)}] = numbers.unpack_from(body.data, at)"
            yield "at += numbers.size"
            continue
        for name, kind in zip(variables, kinds, strict=True):
            if isinstance(kind, TextKind):
                yield f"{name}, at = body.text(at)"
            else:
                names[f"{name}_kind"], names[f"{name}_route"] = kind, route_over(kind)
                yield f"{name}, at = read(body, {name}_kind, at), body.skip(at, {name}_route)"


def _is_number(kind: Kind) -> bool:
    return isinstance(kind, BasicKind) and not kind.holds_truth


def _format(kinds: Sequence[Any], at: int) -> struct.Struct:
    codes = "="
    for number in (NUMBERS[kind.name] for kind in kinds):
        padding = -at % number.size
        codes += "x" * padding + number.format
        at += padding + number.size
    return struct.Struct(codes)
