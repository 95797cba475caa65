"""A tree as plain data: all that a monitor needs in order to draw it.

A blackboard goes by the uid of the SubTree node that made it, and the root's by 0.
"""

from __future__ import annotations

from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.engine.node import Node
from bt_py.core.model import Key, NodeDef
from bt_py.core.tree import Tree
from bt_py.loader import Outline
from bt_py.loader.palette import default_text

Description = dict[str, Any]


def blackboards(tree: Tree) -> dict[int, Blackboard]:
    """Return the tree's blackboards by their numbers."""
    boards = {0: tree.blackboard}
    for node in tree.nodes:
        if node.parent is not None and node.blackboard is not node.parent.blackboard:
            boards[node.parent.uid] = node.blackboard
    return boards


def describe(tree: Tree) -> Description:
    """Describe a built tree."""
    numbers = {id(board): number for number, board in blackboards(tree).items()}
    nodes = []
    for node in tree.nodes:
        described = _node(node.spec, node.node_kind, node.parent.uid if node.parent else 0)
        arguments = dict(node.spec.ports)
        for name, port in node.ports.items():
            if name not in arguments and (default := default_text(port.default)) is not None:
                described.setdefault("defaults", {})[name] = default
                if port.default_argument is not None:
                    arguments[name] = port.default_argument
        for name, argument in arguments.items():
            if isinstance(argument, Key):
                board, key = node.blackboard._owner(argument.name)
                described.setdefault("keys", {})[name] = [numbers.get(id(board), 0), key]
        nodes.append(described)
    ports = {name: _ports(cls) for name, cls in node_classes(tree).items()}
    return {"name": tree.name, "nodes": nodes, "ports": ports}


def describe_outline(outline: Outline) -> Description:
    """Describe a tree that has only been read."""
    nodes, stack = [], [(0, outline.root)]
    while stack:
        parent, spec = stack.pop()
        nodes.append(_node(spec, outline.kinds[spec.id], parent))
        stack += [(len(nodes), child) for child in reversed(spec.children)]
    return {"name": outline.name, "nodes": nodes, "ports": {}}


def node_classes(tree: Tree) -> dict[str, type[Node]]:
    """Return the classes that a tree uses, by ID."""
    return {node.spec.id: type(node) for node in tree.nodes}


def _node(spec: NodeDef, kind: str, parent: int) -> dict[str, Any]:
    attributes = spec.as_attributes()
    return {
        "id": spec.id,
        "name": attributes.pop("name", ""),
        "kind": kind,
        "parent": parent,
        "attributes": attributes,
        "file": spec.file,
        "line": spec.line,
    }


def _ports(cls: type[Node]) -> dict[str, Any]:
    return {
        name: {"direction": port.direction, "type": port.type.name, "text": port.description}
        for name, port in cls.ports.items()
    }
