"""A field's second spelling, `goal__pose__x` for `goal.pose.x`.

Groot2 allows no dot in a port's name, and ROS allows no double underscore in a field's.
"""

from __future__ import annotations

from bt_py.core.engine.node import Node


def with_dots(cls: type[Node] | None, attribute: str) -> str:
    """Return the name that an attribute has in the model."""
    if "__" not in attribute or cls is None or attribute in cls.ports:
        return attribute
    dotted = attribute.replace("__", ".")
    return dotted if "." not in attribute and cls.find_port(dotted) else attribute


def for_groot2(cls: type[Node] | None, name: str) -> str:
    """Return a field's attribute without dots. Any other name stays as it is."""
    plain = name.replace(".", "__")
    return plain if with_dots(cls, plain) == name else name
