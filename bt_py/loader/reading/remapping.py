"""What the attributes of a SubTree node mean for the blackboard of the tree that it calls."""

from __future__ import annotations

from contextlib import suppress

from bt_py.core.context import NodeSpec
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.ports import pointed_key
from bt_py.core.data.values import parse_number, port_type

TRUTH = port_type(bool)
FORMAT3_CALL = "_format3"
"""Marks a call from format 3, where constants stay text and `_keys` are remapped like any other."""


def is_remapping(attribute: str) -> bool:
    """Tell whether an attribute of a SubTree node names a key of the subtree."""
    return attribute not in ("ID", "name") and not attribute.startswith("_")


def autoremaps(call: NodeSpec) -> bool:
    """Tell whether a call has `_autoremap`. A bad value, which the checks report, is a no."""
    with suppress(ValueError):
        return TRUTH.convert(call.attributes.get("_autoremap", "false"), {})
    return False


class _EveryKey(dict[str, str]):
    """Aliases under which any other key stands for the parent's key of the same name."""

    def __contains__(self, key: object) -> bool:
        return True

    def __missing__(self, key: str) -> str:
        return key


def inner_blackboard(call: NodeSpec, outer: Blackboard) -> Blackboard:
    """Make the blackboard for one call of a subtree."""
    format3, autoremap = FORMAT3_CALL in call.attributes, autoremaps(call)
    aliases: dict[str, str] = _EveryKey() if format3 and autoremap else {}
    constants: dict[str, object] = {}
    for port, text in call.attributes.items():
        if is_remapping(port):
            if (key := pointed_key(text, port)) is not None:
                aliases[port] = key
            else:
                number = None if format3 or "x" in text.lower() else parse_number(text)
                constants[port] = text if number is None else number
    return outer.nested(aliases, constants, autoremap)
