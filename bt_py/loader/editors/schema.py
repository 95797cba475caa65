"""An XML Schema of tree files in format 4, with which an editor completes and checks them."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bt_py.core.data.ports import Port
from bt_py.core.engine.base_nodes import ON_RESUME, StatefulAction
from bt_py.core.engine.guards import CONDITIONS
from bt_py.core.engine.node import Node
from bt_py.core.model import RUN_WITHOUT_DATA
from bt_py.loader.editors.palette import default_text
from bt_py.loader.reading.elements import KINDS

_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_ON_ANY_NODE = (
    "name",
    *CONDITIONS,
    RUN_WITHOUT_DATA,
    "_description",
    "_uid",
    "_fullpath",
    "_collapsed",
)
_CHILD_COUNTS = {"Control": (1, None), "Decorator": (1, 1)}
_SUGGESTIONS = {"bool": ("true", "false"), "Status": ("SUCCESS", "FAILURE", "RUNNING", "SKIPPED")}


def schema(classes: Mapping[str, type[Node]]) -> str:
    """Return an XSD in which these classes, by ID, are the nodes."""
    top = Element("xs:schema", {"xmlns:xs": "http://www.w3.org/2001/XMLSchema"})
    _root(top)
    nodes = _add(_add(top, "group", name="node"), "choice")
    for name, cls in sorted(classes.items()):
        if name not in KINDS and _NAME.fullmatch(name):
            _node(nodes, name, cls)
    for kind in KINDS:  # `<Action ID="...">` can be any node, so its ports are not known
        body = _element(nodes, kind)
        _children(body, *_CHILD_COUNTS.get(kind, (0, 0)))
        _add(body, "attribute", name="ID", use="required")
        if kind == "SubTree":
            _suggest(_add(body, "attribute", name="_autoremap"), _SUGGESTIONS["bool"])
        _add(body, "attributeGroup", ref="common")
        _add(body, "anyAttribute", processContents="skip")
    common = _add(top, "attributeGroup", name="common")
    for name in _ON_ANY_NODE:
        _add(common, "attribute", name=name)
    indent(top)
    return tostring(top, encoding="unicode") + "\n"


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    return SubElement(parent, f"xs:{tag}", attributes)


def _document(item: Element, text: str) -> None:
    if text:
        _add(_add(item, "annotation"), "documentation").text = text


def _element(parent: Element, name: str, about: str = "") -> Element:
    element = _add(parent, "element", name=name)
    _document(element, about)
    return _add(element, "complexType")


def _children(body: Element, fewest: int, most: int | None) -> None:
    if most == 0:  # a type with no content at all would refuse blanks between its two tags
        body.set("mixed", "true")
    else:
        limit = "unbounded" if most is None else str(most)
        _add(body, "group", ref="node", minOccurs=str(fewest), maxOccurs=limit)


def _suggest(attribute: Element, values: Iterable[str]) -> None:
    """Offer values, but accept any text, since that may be a `{key}`."""
    union = _add(_add(attribute, "simpleType"), "union", memberTypes="xs:string")
    choices = _add(_add(union, "simpleType"), "restriction", base="xs:string")
    for value in values:
        _add(choices, "enumeration", value=value)


def _root(top: Element) -> None:
    root = _element(top, "root")
    sections = _add(root, "choice", minOccurs="0", maxOccurs="unbounded")
    _suggest(_add(root, "attribute", name="BTCPP_format"), ["4"])
    _add(root, "attribute", name="main_tree_to_execute")
    _add(root, "anyAttribute", processContents="skip")
    tree = _element(sections, "BehaviorTree")
    _children(tree, 1, 1)
    _add(tree, "attribute", name="ID")
    _add(tree, "anyAttribute", processContents="skip")
    include = _element(sections, "include")
    _add(include, "attribute", name="path", use="required")
    _add(include, "attribute", name="ros_pkg")
    models = _add(_element(sections, "TreeNodesModel"), "sequence")
    _add(models, "any", processContents="skip", minOccurs="0", maxOccurs="unbounded")


def _node(nodes: Element, name: str, cls: type[Node]) -> None:
    body = _element(nodes, name, inspect.cleandoc(cls.__doc__ or ""))
    _children(body, *cls.child_count)
    for port in cls.ports.values():
        if _NAME.fullmatch(port.name) and port.name not in _ON_ANY_NODE:
            _port(body, port)
    if issubclass(cls, StatefulAction) and "on_resume" not in cls.ports:
        _suggest(_add(body, "attribute", name="on_resume"), ON_RESUME)
    _add(body, "attributeGroup", ref="common")
    if any(port.family for port in cls.ports.values()):  # a schema cannot say `goal.*`
        _add(body, "anyAttribute", processContents="skip")


def _port(body: Element, port: Port[Any]) -> None:
    use = "required" if port.required else "optional"
    attribute = _add(body, "attribute", name=port.name, use=use)
    default = default_text(port.default)
    kind = f"{port.direction}, {port.type.name}" + (f", default {default}" if default else "")
    _document(attribute, f"{port.description} ({kind})".lstrip())
    if port.type.name in _SUGGESTIONS:
        _suggest(attribute, _SUGGESTIONS[port.type.name])
