"""Wide chains as nested narrow ones, so that a topic's check passes over whole groups of nodes.

`Sequence(a, b, c, d)` does the same as `Sequence(Sequence(a, b), Sequence(c, d))`.
"""

from __future__ import annotations

from bt_py.core.engine.serial import Fallback, ReactiveFallback, ReactiveSequence, Sequence
from bt_py.core.model import NOTHING
from bt_py.core.resolved import ResolvedNode
from bt_py.loader.checks.branch_facts import Branches

WIDTH = 8
_CHAINS = (Sequence, Fallback, ReactiveSequence, ReactiveFallback)


def grouped_children(parent: ResolvedNode, branches: Branches) -> list[ResolvedNode]:
    """Return a node's children or, for a wide chain, a few chains like it that hold them."""
    children = parent.children
    while len(children) > WIDTH and parent.spec.cls in _CHAINS:
        rows = [children[at : at + WIDTH] for at in range(0, len(children), WIDTH)]
        children = [_group(parent, row, branches) if row[1:] else row[0] for row in rows]
    return children


def _group(parent: ResolvedNode, members: list[ResolvedNode], branches: Branches) -> ResolvedNode:
    spec = parent.spec._replace(conditions=NOTHING, children=tuple(each.spec for each in members))
    branches.add(spec)
    group = ResolvedNode(spec, parent.board)
    group.children = members
    return group
