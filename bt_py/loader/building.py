"""From a checked model to the objects that tick."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from bt_py.core.context import Context
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef

Substitute = Callable[[NodeDef, type[Node]], type[Node]]
UNWRITTEN = "its class has not been written yet: it still says `unwritten = True`"


def build(
    spec: NodeDef, context: Context, blackboard: Blackboard, substitute: Substitute | None = None
) -> Node:
    """Make a node and everything below it."""
    cls = cast("type[Node]", spec.cls)
    if substitute is not None:
        cls = substitute(spec, cls)
    if cls.unwritten:
        raise TreeError(UNWRITTEN, spec.file, spec.line, spec.id)
    children: tuple[Node, ...] = ()
    if spec.children and cls.child_count[1] != 0:  # a substitute may stand for a whole branch
        inner = spec.childrens_blackboard(blackboard)
        children = tuple(
            [
                build(child, cls._childs_context(context), inner, substitute)
                for child in spec.children
            ]
        )
    return cls.create(spec, context, blackboard, children)
