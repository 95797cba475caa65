"""Lays a tree out from top to bottom, for whatever draws it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple


class Row(NamedTuple):
    """One node, built or only described."""

    node: Any
    uid: int
    parent: int
    """Its parent's uid, or 0 for the root."""
    branches: str
    """The lines that lead to it in text, such as `│  └─ `."""


def rows(root: Any) -> Iterator[Row]:
    """Yield a row for each node, parents first."""
    stack, uid = [(root, 0, "", "")], 0
    while stack:
        node, parent, branches, indent = stack.pop()
        uid += 1
        yield Row(node, uid, parent, branches)
        for place, child in enumerate(reversed(node.children)):
            fork, below = ("├─ ", "│  ") if place else ("└─ ", "   ")
            stack.append((child, uid, indent + fork, indent + below))
