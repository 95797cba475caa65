"""Reads the YAML of a parameter file to the values that ROS would read.

rcl does not follow YAML's own rules for a bare word: `y` is true, `1e3` a number, `null` text.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

import yaml

from bt_py.core.errors import TreeError
from bt_py.loader.reading.locations import locate

_TRUTH = {
    spelling: truth
    for truth, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WHOLE = {
    8: re.compile(r"[-+]?0[0-7]{0,21}"),
    10: re.compile(r"[-+]?[1-9][0-9]{0,18}"),
    16: re.compile(r"[-+]?0[xX][0-9a-fA-F]{1,16}"),
}
_REAL = re.compile(r"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.I)
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


class _Composer(yaml.BaseLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return "?"  # so that a `!!str` stands out

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("ROS does not read YAML aliases")
        return super().compose_node(parent, index)

    def scan_flow_scalar(self, style: str) -> Any:
        start = self.get_mark()
        try:
            token = super().scan_flow_scalar(style)
            token.value.encode()
        except (ValueError, OverflowError):
            raise yaml.YAMLError(
                f"line {start.line + 1}: in double quotes a backslash starts an escape, and this"
                " one is no character; use single quotes"
            ) from None
        return token


def _scalar(node: Any) -> bool | int | float | str:
    if not isinstance(node, yaml.ScalarNode):
        raise ValueError("ROS reads no lists or groups inside a list")
    text: str = node.value
    tag = node.tag.rpartition(":")[2]  # Lyrical is the first to know more than `!!str`
    if tag == "str" or (node.style in ("'", '"') and tag not in ("bool", "int", "float")):
        return text
    if tag == "float" and _REAL.fullmatch(text):
        return float(text)
    if not text:
        raise ValueError('it has no value; an empty text is ""')
    if text in _TRUTH:
        return _TRUTH[text]
    for base, pattern in _WHOLE.items():
        if pattern.fullmatch(text) and -(2**63) <= int(text, base) < 2**63:
            return int(text, base)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return float(text) if _REAL.fullmatch(text) else text


def _value(node: Any) -> Any:
    if not isinstance(node, yaml.SequenceNode):
        return _scalar(node)
    items = [_scalar(each) for each in node.value]
    for item in items:
        if type(item) is not type(items[0]):
            raise ValueError(f"ROS needs one type in a list, but it has {items[0]!r} and {item!r}")
    return items


def _flatten(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, node in group.value if isinstance(group, yaml.MappingNode) else ():
        if isinstance(node, yaml.MappingNode):
            yield from _flatten(node, f"{prefix}{key.value}.")
        else:
            yield f"{prefix}{key.value}", node


def read_entries(path: str | os.PathLike[str]) -> list[tuple[str, Any]]:
    """Return the YAML node of each value, with its dotted name. Or raise TreeError."""
    try:
        with open(locate(os.fspath(path)), "rb") as file:
            return list(_flatten(yaml.compose(file, _Composer)))
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise TreeError(" ".join(str(error).split()), str(path)) from None


def read_parameters(path: str | os.PathLike[str]) -> dict[str, dict[str, Any]]:
    """Return each node's parameters by dotted name, under the node's own name."""
    nodes: dict[str, dict[str, Any]] = {}
    for name, entry in read_entries(path):
        node, found, key = name.partition(".ros__parameters.")
        if not found:
            raise TreeError(f"'{name}' is not under <node name>: ros__parameters:", str(path))
        try:
            nodes.setdefault(node.replace(".", "/"), {})[key] = _value(entry)
        except ValueError as error:
            line = entry.start_mark.line + 1
            raise TreeError(f"parameter '{key}': {error}", str(path), line) from None
    if not nodes:
        raise TreeError("it has no parameters under <node name>: ros__parameters:", str(path))
    return nodes
