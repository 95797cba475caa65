"""A tree as plain data: all that a monitor needs in order to draw it.

A blackboard goes by the uid of the SubTree node that made it, and the root's by 0.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from inspect import cleandoc
from typing import Any

from bt_py.core.data.blackboard import Blackboard, Computed, Entry
from bt_py.core.drawing import rows
from bt_py.core.engine.node import Node
from bt_py.core.model import Key, NodeDef
from bt_py.core.snapshot import blackboards_of
from bt_py.core.tree import Tree
from bt_py.loader import Outline, Problem
from bt_py.loader.editors.palette import default_text
from bt_py.loader.reading.declared_nodes import declared_ports, description_in
from bt_py.loader.reading.elements import Element

Description = dict[str, Any]


def blackboards(tree: Tree) -> dict[int, Blackboard]:
    """Return the tree's blackboards by their numbers."""
    # A SubTree's uid is the one before its child's.
    return {uid - 1: board for uid, board in blackboards_of(tree.nodes).items()}


def describe(tree: Tree) -> Description:
    """Describe a built tree."""
    boards = blackboards(tree).items()
    entries_used = list(map(_entries_used, tree.nodes))
    places = {it: [number, key] for number, board in boards for key, it in board.entries.items()}
    nodes = []
    for node, its_entries in zip(tree.nodes, entries_used, strict=True):
        parent = node.parent.uid if node.parent else 0
        used = {
            field: {name: places[entry] for name, entry in entries.items() if entry in places}
            for field, entries in its_entries.items()
        }
        described = _node(node.spec, type(node), node.node_kind, parent)
        if node.name_in_path != node.name:
            described["step"] = node.name_in_path
        nodes.append(described | {field: keys for field, keys in used.items() if keys})
    return {"name": tree.name, "nodes": nodes, **_manual(node_classes(tree))}


def describe_outline(outline: Outline, problems: Iterable[Problem] = ()) -> Description:
    """Describe a tree that has only been read, with what a check has found in it."""
    nodes, classes = [], {}
    at_line: dict[tuple[str, int], list[tuple[int, str]]] = {}
    for spec, uid, parent, _ in rows(outline.root):
        nodes.append(_node(spec, spec.cls, outline.kinds[spec.id], parent))
        if spec.cls is None:
            nodes[-1]["unknown"] = True
        else:
            classes[spec.id] = spec.cls
        at_line.setdefault((spec.file, spec.line), []).append((uid, f"{spec.label}: "))
    findings = []
    for problem in problems:
        here = at_line.get((problem.file, problem.line), ())
        uids = [uid for uid, label in here if problem.message.startswith(label)]
        findings.append({**problem._asdict(), "uids": uids})
    manual = _manual(classes)
    for model in outline.models:
        _add_declaration(manual, model)
    return {"name": outline.name, "nodes": nodes, "findings": findings, **manual}


def _add_declaration(manual: Description, model: Element) -> None:
    """Fill in what a node's class does not say, from its entry in a `<TreeNodesModel>`."""
    name = model.attributes.get("ID", "")
    manual["about"][name] = manual["about"].get(name) or description_in(model)
    ports = manual["ports"].setdefault(name, {})
    for port in declared_ports(model):
        given = port.attributes
        if not ports.get(given["name"], {}).get("text"):
            ports[given["name"]] = {
                "direction": port.tag.removesuffix("_port"),
                "type": given.get("type", "any"),
                "text": given.get("description", ""),
                **({"default": given["default"]} if given.get("default") else {}),
            }


def node_classes(tree: Tree) -> dict[str, type[Node]]:
    """Return the classes that a tree uses, by ID."""
    return {node.spec.id: type(node) for node in tree.nodes}


def last_uids_below(tree: Description) -> dict[int, int]:
    """Return the highest uid in each node's branch, by the node's uid."""
    last: dict[int, int] = {}
    for uid, node in reversed(list(enumerate(tree["nodes"], 1))):
        last.setdefault(node["parent"], last.setdefault(uid, uid))
    return last


def users_of_keys(tree: Description, use: str) -> dict[str, list[int]]:
    """Return the uids of the nodes that `"reads"` or `"writes"` each key, by `board/key`."""
    users: dict[str, list[int]] = {}
    for uid, node in enumerate(tree["nodes"], 1):
        for board, key in node.get(use, {}).values():
            users.setdefault(f"{board}/{key}", []).append(uid)
    return users


def _entries_used(node: Node) -> dict[str, dict[str, Entry]]:
    """Return a node's `keys`, `reads` and `writes`. `pose.x` counts as a read of `pose`."""
    uses = node._key_uses()
    given = {**{use.attribute: use.argument for use in uses}, **node.spec.ports}
    keys = {
        name: node.blackboard.entry(it.name) for name, it in given.items() if isinstance(it, Key)
    }
    reads: dict[str, Entry] = {}
    for use in uses:
        for name, entry in use.reads.items():
            is_computed = isinstance(entry, Computed)
            reads |= {it.key: it for it in entry.sources()} if is_computed else {name: entry}
    writes = {name: entry for use in uses for name, entry in use.writes.items()}
    return {
        field: {name: it for name, it in entries.items() if not isinstance(it, Computed)}
        for field, entries in (("keys", keys), ("reads", reads), ("writes", writes))
    }


def _node(spec: NodeDef, cls: type[Node] | None, kind: str, parent: int) -> dict[str, Any]:
    attributes = spec.as_attributes() | dict.fromkeys(spec.empty_ports, "")
    defaults = {
        name: default
        for name, port in (cls.ports if cls else {}).items()
        if name not in spec.ports and (default := default_text(port.default)) is not None
    }
    return {
        "id": spec.id,
        "name": attributes.pop("name", ""),
        "kind": kind,
        "parent": parent,
        "attributes": attributes,
        "file": spec.file,
        "line": spec.line,
        **({"defaults": defaults} if defaults else {}),
    }


def _manual(classes: Mapping[str, type[Node]]) -> Description:
    """Return each ID's ports, and the first paragraph of its docstring."""
    about = {name: cleandoc(cls.__doc__ or "").split("\n\n")[0] for name, cls in classes.items()}
    return {"ports": {name: _ports(cls) for name, cls in classes.items()}, "about": about}


def _ports(cls: type[Node]) -> dict[str, Any]:
    return {
        name: {"direction": port.direction, "type": port.type.name, "text": port.description}
        for name, port in cls.ports.items()
    }
