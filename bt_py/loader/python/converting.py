"""From parts to elements. Text is left to be parsed as XML's is; other values pass as they are."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from keyword import iskeyword

from bt_py.core.data.arguments import read_argument
from bt_py.core.engine.guards import CONDITIONS
from bt_py.core.engine.node import Node
from bt_py.core.model import Constant, Key
from bt_py.loader.catalog import Catalog
from bt_py.loader.codes import Code, LoadError
from bt_py.loader.limits import MAX_DEPTH, MAX_NODES
from bt_py.loader.problems import Report
from bt_py.loader.python.functions import class_for
from bt_py.loader.python.parts import BehaviorTree, NodeFunction, Part
from bt_py.loader.reading.elements import Element
from bt_py.script import Template

_KEY = re.compile(r"\{(?:=|@?[\w./-]+)\}")
_ROS_MODULE = re.compile(r"(\w+)\.(msg|srv|action)\.")
_ALWAYS_TEXT = ("name", "on_resume", *CONDITIONS)


class Converter:
    """Makes the `<root>` element that XML would have for the trees of one load."""

    def __init__(self, catalog: Catalog, report: Report) -> None:
        self._catalog, self._report = catalog, report
        self._trees: list[BehaviorTree] = []
        self._known_trees: set[BehaviorTree] = set()
        self._function_ids: dict[Hashable, str] = {}
        self._nodes = 0

    def root(self, file: str, main: object, others: Iterable[BehaviorTree] = ()) -> Element:
        """Convert these trees and all that they call. `main` may be a node, or None."""
        attributes = {"BTCPP_format": "4"}
        if main is not None:
            if not isinstance(main, BehaviorTree):
                place = (main.file, main.line) if isinstance(main, Part) else (file, 0)
                main = BehaviorTree("Main", main, *place)  # type: ignore[arg-type]
            attributes["main_tree_to_execute"] = self._tree_id(main)
        for tree in others:
            self._tree_id(tree)
        sections = []
        for tree in self._trees:  # the list grows with each tree that is called
            section = Element("BehaviorTree", {"ID": tree.id}, (), tree.file, tree.line)
            sections.append(section._replace(children=[self._element(tree.root, section, 1)]))
        return Element("root", attributes, sections, file, 0)

    def _tree_id(self, tree: BehaviorTree) -> str:
        if not isinstance(tree.id, str) or not tree.id:
            raise LoadError(
                Code.BAD_PYTHON, 'a tree needs an ID: bt.tree("Patrol", root)', tree.file, tree.line
            )
        if tree not in self._known_trees:
            self._known_trees.add(tree)
            self._trees.append(tree)
        return tree.id

    def _element(self, child: object, parent: Element, depth: int) -> Element:
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            limit = f"{MAX_NODES:,} nodes, nested {MAX_DEPTH} levels"
            raise LoadError(
                Code.TOO_LARGE, f"too large: the limit is {limit}", parent.file, parent.line
            )
        if isinstance(child, BehaviorTree) or _is_node_class(child):
            child = Part(child, (), {}, parent.file, parent.line)  # type: ignore[arg-type]
        if not isinstance(child, Part):
            return self._refuse(parent, _not_a_node(child))
        try:
            tag = self._node_id(child.what)
        except ValueError as error:
            return self._refuse(Element("node", {}, (), child.file, child.line), str(error))
        element = self._with_attributes(tag, child)
        below = [self._element(each, element, depth + 1) for each in child.children]
        return element._replace(children=below)

    def _refuse(self, place: Element, message: str) -> Element:
        """Report what is no node, and return a node to hold its place for the other checks."""
        self._report.error(Code.BAD_PYTHON, place, message)
        return Element("Script", {"code": "true"}, (), place.file, place.line)

    def _node_id(self, what: object) -> str:
        if isinstance(what, BehaviorTree):
            return "SubTree"
        if isinstance(what, NodeFunction):
            key = what if isinstance(what.call, Hashable) else id(what)
            if key not in self._function_ids:
                self._function_ids[key] = self._catalog.adopt(class_for(what))
            return self._function_ids[key]
        if isinstance(what, type) and issubclass(what, Node):
            return self._catalog.adopt(what)
        if isinstance(what, str) and what:
            return what
        raise ValueError(f"expected a node's class or ID, got {reprlib.repr(what)}")

    def _with_attributes(self, tag: str, part: Part) -> Element:
        texts: dict[str, str] = {}
        given: dict[str, Constant | Key] = {}
        element = Element(tag, texts, (), part.file, part.line, given)
        if isinstance(part.what, BehaviorTree):
            texts["ID"] = self._tree_id(part.what)
        for name, value in _flattened(part.attributes, self._catalog.classes.get(tag)):
            is_call_id = (tag, name) == ("SubTree", "ID")
            if name in _ALWAYS_TEXT or is_call_id:
                if isinstance(value, str):
                    texts[name] = value
                else:
                    self._report.error(
                        Code.BAD_VALUE, element, f"{name}: expected text, got {reprlib.repr(value)}"
                    )
            elif type(value) is str and _is_read_as_in_xml(value, tag):
                texts[name] = value
            else:
                given[name] = value if isinstance(value, Constant | Key) else Constant(value)
                texts[name] = given[name].text
        return element


def _is_node_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Node)


def _is_read_as_in_xml(text: str, tag: str) -> bool:
    """Tell whether text may be a key or a script. JSON in braces is not, nor a subtree's 007."""
    if isinstance(read_argument(text, ""), Key):
        return _names_key(text)
    return tag != "SubTree"


def _flattened(
    attributes: Mapping[str, object], cls: type[Node] | None
) -> Iterator[tuple[str, object]]:
    """Yield attributes by their names in XML: `if_` is `if`, and `goal={"x": 1}` is `goal.x`."""
    for name, value in attributes.items():
        name = name[:-1] if name.endswith("_") and iskeyword(name[:-1]) else name
        port = cls.find_port(name) if cls else None
        if port and port.family and isinstance(value, Mapping):
            yield from _flattened({f"{name}.{key}": each for key, each in value.items()}, cls)
        elif port and port.family and isinstance(value, list | tuple) and _has_key(value):
            yield from _flattened({f"{name}.{at}": each for at, each in enumerate(value)}, cls)
        elif port and port.type.exact is str and (ros_name := _ros_name(value)):
            yield name, ros_name
        elif value is not None or not (name in _ALWAYS_TEXT or (port and port.default is None)):
            yield name, value


def _ros_name(value: object) -> str | None:
    """Return `pkg/action/Type` for a class that ROS has generated."""
    if isinstance(value, type) and (found := _ROS_MODULE.match(value.__module__)):
        return f"{found[1]}/{found[2]}/{value.__name__}"
    return None


def _has_key(value: object) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_has_key, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, Key) or (isinstance(value, str) and _names_key(value))


def _names_key(text: str) -> bool:
    """Tell whether text is a key in braces, or has a key or a path in braces somewhere."""
    return bool(_KEY.fullmatch(text) or Template(text).places)


def _not_a_node(value: object) -> str:
    if isinstance(value, Node):
        name = type(value).__name__
        return f"bt_py makes the nodes itself; write {name}, or bt.node({name}, port=...)"
    if isinstance(value, str):
        advice = "; give a name as name=..., and a port by its name"
    elif isinstance(value, Iterable):
        advice = "; put * before a list of children"
    elif callable(value):
        advice = "; call it, or give a function to bt.condition() or bt.action()"
    else:
        advice = "; give a port by its name"
    return f"expected a node, got {Constant(value).text[:60]!r}{advice}"
