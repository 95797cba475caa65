"""A model written as XML in format 4. The XML is read back, to be sure that it means the same."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bt_py.core.data.values import Enums, TypedNumber
from bt_py.core.model import Argument, Constant, NodeDef, Sharing
from bt_py.loader.catalog import Catalog
from bt_py.loader.codes import Code
from bt_py.loader.pipeline import Source, check_model, read_model, source_of
from bt_py.loader.problems import Report
from bt_py.loader.python.functions import FunctionNode
from bt_py.loader.reading.elements import SEQUENCE_STAR
from bt_py.loader.reading.field_names import for_groot2
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES, SequenceStar
from bt_py.loader.reading.linking import Model

_NAME = re.compile(r"[A-Za-z_][\w.:-]*", re.ASCII)
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def export(source: Source, catalog: Catalog) -> str:
    """Return the XML of all the trees in a source, or raise TreeError for each part with none."""
    report = Report()
    with report.raising(in_full=True):
        model = read_model(source, catalog, report, needs_main=False)
        check_model(model, None, catalog, report, strict=False)
    with report.raising(in_full=True):
        xml = _write(model, catalog, report)
    with report.raising(in_full=True):
        copy = read_model(source_of(xml, None, ()), catalog, Report(), needs_main=False)
        for name, root in model.roots.items():
            for spec, twin in zip(_own_nodes(root), _own_nodes(copy.roots[name]), strict=True):
                for problem in _losses(spec, twin, catalog.enums):
                    report.error(Code.NO_XML_FORM, spec, problem)
    return xml


def _own_nodes(spec: NodeDef) -> Iterator[NodeDef]:
    yield spec
    for child in () if spec.call else spec.children:
        yield from _own_nodes(child)


def _write(model: Model, catalog: Catalog, report: Report) -> str:
    def add(parent: Element, spec: NodeDef) -> None:
        attributes = spec.as_attributes()
        attributes |= {name: _spell(each) for name, each in spec.ports.items()}
        tag = spec.id
        if spec.cls is SequenceStar:
            tag, attributes[SEQUENCE_STAR] = "SequenceWithMemory", "true"
        elif not _NAME.fullmatch(tag) or (spec.cls is None and tag in catalog.tags):
            tag, attributes = catalog.kind(spec), {"ID": tag, **attributes}
        element = SubElement(parent, tag)
        for name, text in attributes.items():
            if _NAME.fullmatch(name) and not _NOT_IN_XML.search(text):
                element.set(for_groot2(spec.cls, name), text)
            else:
                report.error(
                    Code.NO_XML_FORM,
                    spec,
                    f"'{name}' has no XML form, since XML lacks such characters",
                )
        for child in () if spec.call else spec.children:
            add(element, child)

    root = Element("root", BTCPP_format="4")
    if model.main is not None:
        root.set("main_tree_to_execute", model.main)
    for name in sorted(model.roots, key=lambda name: name != model.main):
        add(SubElement(root, "BehaviorTree", ID=name), model.roots[name])
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _spell(argument: Argument) -> str:
    value = argument.value if isinstance(argument, Constant) else None
    if isinstance(value, dict | list | tuple) and _is_json(value):
        return f"json:{json.dumps(value, ensure_ascii=False)}"
    return argument.text


def _is_json(value: object) -> bool:
    if isinstance(value, dict):
        return all(type(key) is str and _is_json(each) for key, each in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_json, value))
    return value is None or type(value) in (str, int, float, bool)


def _losses(spec: NodeDef, twin: NodeDef, enums: Enums) -> Iterator[str]:
    """Yield what a node has lost on its way through XML."""
    if spec.cls is not None and issubclass(spec.cls, FunctionNode):
        yield "a function has no XML form; make it a node class, or a script"
        return
    if spec.cls not in (None, SequenceStar) and spec.cls is FORMAT3_NODES.get(spec.id):
        yield "this node of format 3 has no form in format 4"
    if spec.call and spec.call.sharing is Sharing.ALL:
        yield "format 4 cannot share the keys that start with '_'; use _autoremap"
    for name, argument in spec.ports.items():
        if not _means_the_same(spec, name, argument, twin.ports.get(name), enums):
            value = repr(argument.value) if isinstance(argument, Constant) else argument.text
            yield (
                f"port '{name}': {value[:60]} has no XML form, since the node would get another"
                " value; give it as the text that XML would have, or through a key"
            )


def _means_the_same(
    spec: NodeDef, name: str, argument: Argument, twin: Argument | None, enums: Enums
) -> bool:
    if not isinstance(argument, Constant) or not isinstance(twin, Constant):
        return argument == twin
    port = spec.cls.find_port(name) if spec.cls else None
    if spec.call:
        return _is_equal(argument.value, twin.value)
    if port is None or port.family:  # its type is not known here, but all types read text
        return argument.value is not None and _is_json(argument.value)
    try:
        return _is_equal(*(port.type.convert(each.value, enums) for each in (argument, twin)))
    except Exception:  # a user's `from_text` or `==` may raise anything
        return _is_equal(argument.value, twin.value)


def _is_equal(value: Any, twin: Any) -> bool:
    is_number = isinstance(twin, TypedNumber) and type(value) in (int, float)
    return (is_number or type(value) is type(twin)) and bool(value == twin)
