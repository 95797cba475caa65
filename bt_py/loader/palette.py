"""Palettes (`<TreeNodesModel>`): written from node classes, and read as stand-ins for them."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any

from bt_py.core.blackboard import MISSING
from bt_py.core.context import NodeSpec
from bt_py.core.kinds import Condition, Control, Decorator
from bt_py.core.node import Node
from bt_py.core.ports import InOut, Input, Port
from bt_py.core.values import Enums

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_CPP_TYPES = {
    "float": "double",
    "str": "std::string",
    "key": "std::string",
    "script": "std::string",
    "any": "BT::Any",
    "Status": "BT::NodeStatus",
}
_PYTHON_TYPES: dict[str, type] = {
    "bool": bool,
    **dict.fromkeys(("double", "float"), float),
    **dict.fromkeys(("int", "unsigned", "unsigned int", "long", "unsigned long"), int),
}
_BASES: dict[str, type[Node]] = {
    "Action": Node,
    "Condition": Condition,
    "Control": Control,
    "Decorator": Decorator,
}


def default_text(value: object) -> str | None:
    """Spell a port's default as a tree would, or return None if it has none."""
    if value is MISSING or value is None:
        return None
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, list | tuple):
        return ";".join(default_text(item) or "" for item in value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _cpp_type(name: str) -> str:
    if name.startswith("list["):
        return f"std::vector<{_cpp_type(name[5:-1])}>"
    return _CPP_TYPES.get(name, name)


def palette_element(classes: Mapping[str, type[Node]]) -> Element:
    """Return the `<TreeNodesModel>` element for these classes, by ID."""
    from xml.etree.ElementTree import Element, SubElement

    models = Element("TreeNodesModel")
    for name, cls in sorted(classes.items()):
        model = SubElement(models, cls.node_kind, ID=name)
        for port in cls.ports.values():
            element = SubElement(model, f"{port.direction}_port", name=port.name)
            element.set("type", _cpp_type(port.type.name))
            if (default := default_text(port.default)) is not None:
                element.set("default", default)
            element.text = port.description
    return models


def palette(classes: Mapping[str, type[Node]]) -> str:
    """Return a palette file for these classes, as Groot2 imports it."""
    from xml.etree.ElementTree import Element, indent, tostring

    root = Element("root", BTCPP_format="4")
    root.append(palette_element(classes))
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


class _DeclaredOutput(InOut[Any]):
    """An output in a palette. Palettes are often wrong about direction, so it takes any text."""

    direction = "output"

    def check(self, text: str, enums: Enums) -> None:
        """Accept anything."""


_PORTS: dict[str, type[Port[Any]]] = {
    "input_port": Input,
    "output_port": _DeclaredOutput,
    "inout_port": InOut,
    "bidirectional_port": InOut,
}


def declared_ports(model: NodeSpec) -> list[NodeSpec]:
    """Return the elements of a declaration that are ports."""
    return [port for port in model.children if port.id in _PORTS and port.attributes.get("name")]


def stand_in(model: NodeSpec, known: type[Node] | None, registered: bool) -> type[Node] | None:
    """Make a class to check a declared node against. It is never built.

    `known` is what the ID meant so far. If that is `registered`, it only gains the ports it lacks.
    """
    if model.id not in _BASES:
        return None
    ports: dict[str, Port[Any]] = {}
    for element in declared_ports(model):
        name = element.attributes["name"]
        kind = _PYTHON_TYPES.get(element.attributes.get("type", ""), object)
        ports[name] = _PORTS[element.id](kind, name=name, default=None)
    if known is not None and registered:
        if ports.keys() <= known.ports.keys():
            return None
        return _subclass(known, ports={**ports, **known.ports})
    if known is not None and known.node_kind == model.id:
        families = {name: port for name, port in known.ports.items() if port.family}
        facts = {"asynchronous": known.asynchronous, "reads_topic": known.reads_topic}
        return _subclass(_BASES[model.id], ports={**ports, **families}, **facts)
    return _subclass(_BASES[model.id], ports=ports)


def _subclass(base: type[Node], **members: object) -> type[Node]:
    cls: type[Node] = type(base.__name__, (base,), {})
    for name, value in members.items():  # afterwards, since a class collects its ports when made
        setattr(cls, name, value)
    return cls
