"""The built-in nodes that need no ROS."""

from bt_py.core.engine.node import Node
from bt_py.nodes import branches, controls, decorators, leaves, loops, navigation, timing

BUILT_IN: dict[str, type[Node]] = {
    name: member
    for module in (controls, branches, decorators, loops, timing, navigation, leaves)
    for name, member in vars(module).items()
    if isinstance(member, type)
    and issubclass(member, Node)
    and member.__module__ == module.__name__
    and not name.startswith("_")
}
"""Every built-in node class, by its ID."""
