"""A palette (`<TreeNodesModel>`), written from node classes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.values import spell
from bt_py.core.engine.node import Node
from bt_py.loader.editors.subtree_ports import Ports
from bt_py.loader.reading.field_names import for_groot2
from bt_py.loader.reading.linking import Model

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


def default_text(value: object) -> str | None:
    """Spell a port's default as a tree would, or return None if it has none."""
    return None if value is MISSING or value is None else spell(value)


def _cpp_type(name: str) -> str:
    if name.startswith("list["):
        return f"std::vector<{_cpp_type(name[5:-1])}>"
    return _CPP_TYPES.get(name, name)


def palette_element(
    classes: Mapping[str, type[Node]], fields: Collection[FieldPort] = ()
) -> Element:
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
            if port.family:  # so that Groot2 lets its user add a port for another field
                model.set("editable", "true")
        for field in sorted(each for each in fields if each.node == name):
            SubElement(model, f"{field.direction}_port", name=field.name)
    return models


class FieldPort(NamedTuple):
    """One field of a message, on the nodes with one ID."""

    node: str
    direction: str
    name: str


def field_ports(model: Model) -> Iterator[FieldPort]:
    """Yield each field that a node fills or reads. Groot2 shows only those that are ports."""
    for spec in model.used:
        for name in spec.ports:
            port = spec.cls.find_port(name) if spec.cls else None
            if port and port.name != name:
                yield FieldPort(spec.id, port.direction, for_groot2(spec.cls, name))


def palette(
    classes: Mapping[str, type[Node]],
    subtrees: Mapping[str, Ports] | None = None,
    fields: Collection[FieldPort] = (),
) -> str:
    """Return a palette file for these classes, subtrees and fields, as Groot2 imports it."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    root = Element("root", BTCPP_format="4")
    root.append(models := palette_element(classes, fields))
    for name, ports in sorted((subtrees or {}).items()):
        model = SubElement(models, "SubTree", ID=name)
        for tag, attributes in ports:
            SubElement(model, tag, dict(attributes))
    indent(root)
    return tostring(root, encoding="unicode") + "\n"
