"""What `bt_py.build` makes: nodes and trees just as they were written, not yet checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bt_py.core.engine.node import Node


class NodeFunction(NamedTuple):
    """A plain function that stands for a condition, or else for an instant action."""

    call: Callable[..., Any]
    is_condition: bool


@dataclass(frozen=True, eq=False)
class Part:
    """A node with those below it. It holds no state, so it can be used in several places."""

    what: str | type[Node] | NodeFunction | BehaviorTree
    """The node's ID, class or function, or the tree that it calls."""
    children: tuple[Child, ...] = field(repr=False)
    attributes: Mapping[str, object]
    file: str
    line: int


@dataclass(frozen=True, eq=False)
class BehaviorTree:
    """A tree with an ID, by which a SubTree or a mission can name it."""

    id: str
    root: Child = field(repr=False)
    file: str
    line: int


Child = Part | BehaviorTree | type[Node]
"""A class alone is a node that is given no ports, and a tree alone is a call of it."""
