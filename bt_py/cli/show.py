"""`bt_py show`: draw a tree as text, or for Mermaid or Graphviz."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator

from bt_py.cli.common import Subparsers, add_command, make_factory, robot_nodes
from bt_py.core.drawing import rows
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.loader import Outline, outline_file
from bt_py.loader.problems import printable

_HIDDEN = ("name", "ID", "_uid", "_fullpath", "_collapsed", "_description")
_MERMAID_SHAPES = {
    "Action": '["{}"]',
    "Condition": '(["{}"])',
    "Control": '[/"{}"/]',
    "Decorator": '{{{{"{}"}}}}',
    "SubTree": '[["{}"]]',
}
_DOT_SHAPES = {
    "Action": "shape=box",
    "Condition": "shape=box, style=rounded",
    "Control": "shape=box, style=filled, fillcolor=gray90",
    "Decorator": "shape=box, style=dashed",
    "SubTree": "shape=box, peripheries=2",
}


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "draw a tree with its subtrees expanded; its nodes need not be known"
    parser = add_command(subparsers, "show", run, about, "--plugin", "--main-tree")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--format", choices=_FORMATS, default="text", help="default: text")


def run(options: argparse.Namespace) -> int:
    """Print the drawing."""
    if options.file.endswith(".btrec"):
        raise TreeError("this is a recording; read it with bt_py log or bt_py view", options.file)
    classes = {**robot_nodes(), **make_factory(options.plugin).node_classes}
    outline = outline_file(options.file, main_tree=options.main_tree, classes=classes)
    print("\n".join(_FORMATS[options.format](outline)))
    return 0


def _caption(spec: NodeDef) -> list[str]:
    """Return a node's title, then a line for each port and condition."""
    title = f"{spec.label} ({spec.call.tree})" if spec.call and spec.name else spec.label
    attributes = (spec.as_attributes() | dict.fromkeys(spec.empty_ports, "")).items()
    ports = [f'{name}="{text}"' for name, text in attributes if name not in _HIDDEN]
    return [printable(line) for line in (title, *ports)]


def _text(outline: Outline) -> Iterator[str]:
    yield printable(outline.name)
    for spec, _, parent, branches in rows(outline.root):
        yield ("   " if parent else "└─ ") + branches + " ".join(_caption(spec))


def _mermaid(outline: Outline) -> Iterator[str]:
    yield "flowchart TD"
    for spec, number, parent, _ in rows(outline.root):
        lines = [re.sub(r"[^\w .,='/{}-]", lambda m: f"#{ord(m[0])};", x) for x in _caption(spec)]
        shape = _MERMAID_SHAPES[outline.kinds[spec.id]].format("<br/>".join(lines))
        yield f"  n{number}{shape}"
        if parent:
            yield f"  n{parent} --> n{number}"


def _dot(outline: Outline) -> Iterator[str]:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    yield f'digraph "{printable(outline.name).translate(escapes)}" {{'
    yield "  ordering=out;"
    for spec, number, parent, _ in rows(outline.root):
        text = "\\n".join(line.translate(escapes) for line in _caption(spec))
        yield f'  n{number} [label="{text}", {_DOT_SHAPES[outline.kinds[spec.id]]}];'
        if parent:
            yield f"  n{parent} -> n{number};"
    yield "}"


_FORMATS = {"text": _text, "mermaid": _mermaid, "dot": _dot}
