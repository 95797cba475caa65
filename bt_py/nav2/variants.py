"""Makes one release's node classes from those that have every release's ports."""

from __future__ import annotations

import copy
from typing import Any, cast

from bt_py.core.data.ports import Port
from bt_py.core.engine.node import Node
from bt_py.nav2.releases import DEFAULTS, PORTS, RELEASES, why_absent


def variant(name: str, cls: type[Node], release: str) -> type[Node]:
    """Return the class itself, or a subclass with the release's ports and defaults."""
    members: dict[str, Any] = {}
    for key, default in DEFAULTS.get(release, {}).get(name, {}).items():
        members[cls.ports[key].attribute] = _with_default(cls.ports[key], default)
    absent = {}
    for key, port in cls.ports.items():
        if why := why_absent(PORTS.get(f"{name}.{key}") or PORTS.get(key, RELEASES), release):
            absent[key] = why
            members[port.attribute] = _in_place_of(port)
    if not members:
        return cls
    members |= {"absent_ports": absent, "variant_of": cls}
    members |= {"__doc__": cls.__doc__, "__module__": cls.__module__}
    return type(cls.__name__, (cls,), members)


def original(cls: type[Node]) -> type[Node]:
    """Return the class that a variant was made from, or any other class itself."""
    return cast(type[Node], vars(cls).get("variant_of", cls))


def _with_default(port: Port[Any], default: Any) -> Port[Any]:
    twin = copy.copy(port)
    vars(twin).pop("default_argument", None)
    twin.default = default
    return twin


def _in_place_of(port: Port[Any]) -> Any:
    """Return a plain attribute that gives the node's code what the port would, if left out."""
    if port.direction == "output":
        return None
    if isinstance(port.default, str) and port.default.startswith("{"):
        key = port.default.strip("{}")

        def read(node: Node) -> Any:
            value = node.blackboard.get(key)
            return None if value is None else port.type.convert(value, {})

        return property(read)
    return port.default
