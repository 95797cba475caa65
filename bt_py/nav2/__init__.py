"""Nav2's nodes, and a navigator in place of its own. Importing this needs no ROS."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bt_py.core.engine.node import Node
from bt_py.nav2.nodes import actions, conditions, decorators, paths, selectors, services

if TYPE_CHECKING:
    from bt_py.loader import Factory

__all__ = ["NODES", "register"]

NODES: dict[str, type[Node]] = {
    name: member
    for module in (actions, services, selectors, paths, conditions, decorators)
    for name, member in vars(module).items()
    if isinstance(member, type)
    and issubclass(member, Node)
    and member.__module__ == module.__name__
    and not name.startswith("_")
}
"""Nav2's node classes by ID, apart from the controls and decorators that are built in."""


def register(factory: Factory) -> None:
    """Add Nav2's nodes to a factory."""
    for name, cls in NODES.items():
        factory.register(cls, name)
