"""Classes made from a palette's declarations, to check trees against. They are never built."""

from __future__ import annotations

import re
from copy import copy
from types import GenericAlias
from typing import Any

from bt_py.core.data.arguments import Argument
from bt_py.core.data.ports import InOut, Input, Port
from bt_py.core.data.values import Enums
from bt_py.core.engine.base_nodes import Condition, Control, Decorator, StatefulAction
from bt_py.core.engine.node import Node
from bt_py.loader.reading.elements import Element


class _DeclaredOutput(InOut[Any]):
    """An output in a palette. Palettes are often wrong about direction, so it takes any text."""

    direction = "output"

    def check(self, argument: Argument, enums: Enums) -> None:
        """Accept anything."""


_TYPES: dict[str, type] = {
    "bool": bool,
    **dict.fromkeys(("double", "float"), float),
    "string": str,
}
_WHOLE = re.compile(r"u?int\d*(_t)?|size_t|chrono::\w+|((unsigned|long|short|int) ?)+")
_BASES: dict[str, type[Node]] = {
    "Action": StatefulAction,
    "Condition": Condition,
    "Control": Control,
    "Decorator": Decorator,
}
_PORTS: dict[str, type[Port[Any]]] = {
    "input_port": Input,
    "output_port": _DeclaredOutput,
    "inout_port": InOut,
    "bidirectional_port": InOut,
}


def declared_ports(model: Element) -> list[Element]:
    """Return the elements of a declaration that are ports."""
    return [port for port in model.children if port.tag in _PORTS and port.attributes.get("name")]


def type_in(port: Element) -> Any:
    """Return the Python type for a declared port's C++ type, a ROS message's name, or `object`."""
    name = port.attributes.get("type", "").replace("std::", "").replace("__cxx11::", "").strip()
    if message := re.match(r"(\w+)::msg::(\w+?)(_<|$)", name):
        return f"{message[1]}/msg/{message[2]}"
    is_list = name.startswith("vector<")
    item = re.split("[<>,]", name.removeprefix("vector<"))[0].strip().removeprefix("basic_")
    kind = int if _WHOLE.fullmatch(item) else _TYPES.get(item, object)
    return GenericAlias(list, kind) if is_list and kind is not object else kind


def description_in(model: Element) -> str:
    """Return what a declaration says of its node, in an attribute or among its metadata."""
    metadata = [field for child in model.children for field in child.children]
    texts = (each.attributes.get("description") for each in (model, *metadata))
    return next(filter(None, texts), "")


def _is_of_kind(cls: type[Node], model: Element) -> bool:
    """A Resumable with one child is a decorator too."""
    return cls.node_kind == model.tag or (model.tag == "Decorator" and cls.node_facts.pauses_child)


def describes(model: Element, cls: type[Node]) -> bool:
    """Tell whether a declaration is of this class, and not of another node by the same name."""
    names = {port.attributes["name"] for port in declared_ports(model)}
    return _is_of_kind(cls, model) and (not names or not names.isdisjoint(cls.ports))


def declared_class(model: Element, namesake: type[Node] | None) -> type[Node] | None:
    """Make a declared node's class. What a palette cannot say is taken from its `namesake`."""
    if model.tag not in _BASES:
        return None
    ports = _ports(model)
    like = namesake if namesake is not None and describes(model, namesake) else Node
    ports |= {name: port for name, port in like.ports.items() if port.family and name in ports}
    return _subclass(
        _BASES[model.tag],
        ports=ports,
        asynchronous=like.asynchronous,
        reads_topic=like.reads_topic,
        falls_back=like.falls_back,
        node_facts=like.node_facts,
    )


def extended(built_in: type[Node], model: Element) -> type[Node] | None:
    """Make a class that accepts what a built-in node or its declaration does, if they differ."""
    if not _is_of_kind(built_in, model):
        return None if built_in.node_kind == "SubTree" else declared_class(model, None)
    ports = _ports(model)
    if ports.keys() <= built_in.ports.keys():
        return None
    for name, port in built_in.ports.items():
        if name not in ports and port.required:
            port = copy(port)
            port.default = None
        ports[name] = port
    return _subclass(built_in, ports=ports)


def _ports(model: Element) -> dict[str, Port[Any]]:
    """Make the declared ports. None is required: a palette need not give the defaults."""
    ports: dict[str, Port[Any]] = {}
    for element in declared_ports(model):
        name = element.attributes["name"]
        kind = type_in(element) if type_in(element) in (bool, int, float) else object
        ports[name] = _PORTS[element.tag](kind, name=name, default=None)
    return ports


def _subclass(base: type[Node], **members: object) -> type[Node]:
    cls: type[Node] = type(base.__name__, (base,), {})
    for name, value in members.items():  # afterwards, since a class collects its ports when made
        setattr(cls, name, value)
    return cls
