"""A ROS message as a port's type."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from bt_py.core.data.values import Enums, PortType, read_json, refusal
from bt_py.transport.memory.messages import OpenKind, as_sent
from bt_py.transport.messages import MessageKind
from bt_py.transport.rclpy_backend.types import message_type


def message_port_type(kind: Any) -> PortType[Any]:
    """Make the type for a message, given its class or its name. It takes `json:` and dicts too."""

    def convert(value: Any, enums: Enums) -> Any:
        message = _described(kind)
        if isinstance(value, str) and value.startswith("json:"):
            value = read_json(value)
        if isinstance(value, message.cls):
            return value
        if isinstance(message, OpenKind):
            if isinstance(value, str | int | float | list | None):
                raise refusal(value, f"a {message.name}")
        elif isinstance(value, SimpleNamespace):  # a message that a test has played
            value = _as_dicts(as_sent(value))
        return message.convert(value, enums)

    if isinstance(kind, str):
        if "/" not in kind:
            raise TypeError(f"a port's type must be a class or a message's name, not {kind!r}")
        return PortType(kind.rpartition("/")[2], convert)
    return PortType(kind.__name__, convert, exact=kind)


@cache
def _described(kind: Any) -> MessageKind:
    """Where its package is not installed, as in a test without ROS, a message has any fields."""
    is_absent = isinstance(kind, str) and find_spec(kind.partition("/")[0]) is None
    return OpenKind(kind) if is_absent else message_type(kind)


def _as_dicts(value: Any) -> Any:
    fields = vars(value) if isinstance(value, SimpleNamespace) else value
    if isinstance(fields, Mapping):
        return {name: _as_dicts(each) for name, each in fields.items()}
    return [_as_dicts(each) for each in value] if isinstance(value, list) else value
