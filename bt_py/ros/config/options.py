"""The kinds of value that parameters and ROS ports take. Each conversion raises ValueError."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import field
from typing import Any

from bt_py.core.data.values import PortType, at_least, port_type, refusal

Convert = Callable[[Any], Any]


def plain(kind: type) -> Convert:
    """Convert as a port of that type does."""
    return lambda value: port_type(kind).convert(value, {})


def number(wanted: str, holds: Callable[[float], bool], kind: type = float) -> Convert:
    """Convert to a number for which `holds` is true."""

    def convert(value: Any) -> Any:
        found = plain(kind)(math.inf if value == ".inf" else value)
        if isinstance(value, bool) or not holds(found):
            raise refusal(value, wanted)
        return found

    return convert


def choice(*choices: str) -> Convert:
    """Accept one of some words, in any case."""

    def convert(value: Any) -> str:
        if str(value).lower() not in choices:
            raise refusal(value, f"one of {', '.join(choices)}")
        return str(value).lower()

    return convert


def name_text(value: Any) -> str:
    """Accept a name, but not the boolean that ROS has made of one."""
    if isinstance(value, bool):
        raise ValueError("ROS reads a bare y, n, yes, no, on or off as a boolean; put it in quotes")
    return str(plain(str)(value))


def name_list(value: Any) -> tuple[str, ...]:
    """Accept a list of names, or one text with commas between them."""
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise refusal(value, "a list of names")
    return tuple(name.strip() for name in names if name.strip())


positive = number("seconds above 0", lambda value: value > 0)
port_number = number("a port number", lambda value: 0 <= value < 65535, int)
qos_name = choice("auto", "reliable", "best_effort", "sensor_data", "latched", "transient_local")
SECONDS: PortType[float] = PortType("float", lambda value, _: positive(value))
SECONDS_OR_OFF = at_least(0, float)
QOS: PortType[str] = PortType("str", lambda value, _: qos_name(value))
RATE = number("a rate above 0 and at most 1000 Hz", lambda value: 0 < value <= 1000)


def parameter(default: Any, convert: Convert, about: str, live: bool = False) -> Any:
    """Declare a field of a Settings class as a ROS parameter."""
    metadata = {"convert": convert, "about": about, "live": live}
    return field(default=default, metadata=metadata)
