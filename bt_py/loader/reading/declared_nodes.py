"""Classes made from a palette's declarations, to check trees against. They are never built."""

from __future__ import annotations

from copy import copy
from typing import Any

from bt_py.core.context import NodeSpec
from bt_py.core.data.ports import InOut, Input, Port
from bt_py.core.data.values import Enums
from bt_py.core.engine.base_nodes import Condition, Control, Decorator, StatefulAction
from bt_py.core.engine.node import Node


class _DeclaredOutput(InOut[Any]):
    """An output in a palette. Palettes are often wrong about direction, so it takes any text."""

    direction = "output"

    def check(self, text: str, enums: Enums) -> None:
        """Accept anything."""


_TYPES: dict[str, type] = {
    "bool": bool,
    **dict.fromkeys(("double", "float"), float),
    **dict.fromkeys(("int", "unsigned", "unsigned int", "long", "unsigned long"), int),
}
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


def declared_ports(model: NodeSpec) -> list[NodeSpec]:
    """Return the elements of a declaration that are ports."""
    return [port for port in model.children if port.id in _PORTS and port.attributes.get("name")]


def stand_in(model: NodeSpec, namesake: type[Node] | None) -> type[Node] | None:
    """Make a declared node's class. What a palette cannot say is taken from its `namesake`."""
    if model.id not in _BASES:
        return None
    ports, like = _ports(model), namesake or Node
    shared = ports.keys() & like.ports.keys()
    if like.node_kind != model.id or (ports and not shared):  # another node by that name
        like, shared = Node, set()
    ports.update({name: like.ports[name] for name in shared if like.ports[name].family})
    facts = {"asynchronous": like.asynchronous, "reads_topic": like.reads_topic}
    return _subclass(_BASES[model.id], ports=ports, **facts)


def extended(built_in: type[Node], model: NodeSpec) -> type[Node] | None:
    """Make a class that accepts what a built-in node or its declaration does, if they differ."""
    if built_in.node_kind != model.id:
        return None if built_in.node_kind == "SubTree" else stand_in(model, None)
    ports = _ports(model)
    if ports.keys() <= built_in.ports.keys():
        return None
    for name, port in built_in.ports.items():
        if name not in ports and port.required:
            port = copy(port)
            port.default = None
        ports[name] = port
    return _subclass(built_in, ports=ports)


def _ports(model: NodeSpec) -> dict[str, Port[Any]]:
    """Make the declared ports. None is required: a palette need not give the defaults."""
    ports: dict[str, Port[Any]] = {}
    for element in declared_ports(model):
        name = element.attributes["name"]
        kind = _TYPES.get(element.attributes.get("type", ""), object)
        ports[name] = _PORTS[element.id](kind, name=name, default=None)
    return ports


def _subclass(base: type[Node], **members: object) -> type[Node]:
    cls: type[Node] = type(base.__name__, (base,), {})
    for name, value in members.items():  # afterwards, since a class collects its ports when made
        setattr(cls, name, value)
    return cls
