"""From checked nodes to the objects that tick."""

from __future__ import annotations

from collections.abc import Callable

from bt_py.core.context import Context, NodeSpec
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.feed import Feed
from bt_py.core.engine.guards import PRE_CONDITIONS, Guards
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.loader.catalog import Classes
from bt_py.loader.checks.node_checks import CONDITIONS
from bt_py.loader.problems import label
from bt_py.loader.reading.remapping import inner_blackboard
from bt_py.script import ScriptError, parse

Substitute = Callable[[NodeSpec, type[Node]], type[Node]]
_CONDITIONS = frozenset(CONDITIONS)


def build(
    root: NodeSpec,
    classes: Classes,
    context: Context,
    blackboard: Blackboard,
    substitute: Substitute | None,
) -> Node:
    """Make a node and everything below it."""

    def make(spec: NodeSpec, board: Blackboard) -> Node:
        cls = classes[spec.id]
        if substitute is not None:
            cls = substitute(spec, cls)
        is_call = spec.id == "SubTree"
        children: tuple[Node, ...] = ()
        if spec.children and cls.child_count[1] != 0:  # a substitute may stand for a whole branch
            inner = inner_blackboard(spec, board) if is_call else board
            children = tuple([make(child, inner) for child in spec.children])
        guards = None if _CONDITIONS.isdisjoint(spec.attributes) else _guards(spec, board, context)
        node = cls.create(spec, context, board, children, guards)
        if is_call:
            node.name = spec.attributes.get("name") or spec.attributes["ID"]
        return node

    return make(root, blackboard)


def _guards(spec: NodeSpec, board: Blackboard, context: Context) -> Guards:
    scripts: dict[str, Callable[[], object]] = {}
    fed = False
    for name in _CONDITIONS.intersection(spec.attributes):
        try:
            program = parse(spec.attributes[name])
            bind = program.bind_condition if name in PRE_CONDITIONS else program.bind
            scripts[name] = bind(board, context.enums)
            if board.feeds and name in PRE_CONDITIONS:
                fed |= any(isinstance(board.entry(k), Feed) for k in program.reads(context.enums))
        except (ScriptError, TreeError) as error:
            raise TreeError(f"{name}: {error}", spec.file, spec.line, label(spec)) from None
    return Guards(scripts, fed)
