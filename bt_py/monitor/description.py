"""A tree as plain data: all that a monitor needs in order to draw it.

A blackboard goes by the uid of the SubTree node that made it, and the root's by 0.
"""

from __future__ import annotations

import uuid
from typing import Any

from bt_py.core.blackboard import Blackboard
from bt_py.core.context import NodeSpec
from bt_py.core.node import Node
from bt_py.core.ports import pointed_key
from bt_py.core.tree import Tree

Description = dict[str, Any]


def blackboards(tree: Tree) -> dict[int, Blackboard]:
    """Return the tree's blackboards by their numbers."""
    boards = {0: tree.blackboard}
    for node in tree.nodes:
        if node.parent is not None and node.blackboard is not node.parent.blackboard:
            boards[node.parent.uid] = node.blackboard
    return boards


def describe(tree: Tree) -> Description:
    """Describe a built tree. The `id` tells a client when to fetch the description again."""
    numbers = {id(board): number for number, board in blackboards(tree).items()}
    nodes = []
    for node in tree.nodes:
        described = _node(node.spec, node.node_kind, node.parent.uid if node.parent else 0)
        attributes = described["attributes"]
        for name, port in node.ports.items():
            if name not in attributes and isinstance(port.default, str | int | float):
                default = port.default
                attributes[name] = str(default).lower() if type(default) is bool else str(default)
        for name, text in attributes.items():
            key = pointed_key(text, name)
            if key is not None:
                board, key = node.blackboard._owner(key)
                described.setdefault("keys", {})[name] = [numbers.get(id(board), 0), key]
        nodes.append(described)
    classes = {node.spec.id: type(node) for node in tree.nodes}
    models = {name: _model(cls) for name, cls in classes.items()}
    return {"id": uuid.uuid4().hex, "name": tree.name, "nodes": nodes, "models": models}


def _node(spec: NodeSpec, kind: str, parent: int) -> dict[str, Any]:
    attributes = dict(spec.attributes)
    return {
        "id": spec.id,
        "name": attributes.pop("name", ""),
        "kind": kind,
        "parent": parent,
        "attributes": attributes,
        "file": spec.file,
        "line": spec.line,
    }


def _model(cls: type[Node]) -> dict[str, Any]:
    return {
        name: {"direction": port.direction, "type": port.type.name, "text": port.description}
        for name, port in cls.ports.items()
    }
