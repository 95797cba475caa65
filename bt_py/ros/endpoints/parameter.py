"""A node's own ROS parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from bt_py.core.data.values import PortType, port_type
from bt_py.core.engine.node import Node
from bt_py.core.engine.node_resource import NodeResource
from bt_py.ros.config.parameters import ParameterUse
from bt_py.ros.resources import resources_of

T = TypeVar("T")


class Parameter(NodeResource[Callable[[], T]]):
    """Declare `speed = Parameter("max_speed", 0.2)`, and read `self.speed`. It is always current.

    Its type is the default's, unless `kind` gives one as for a port. Other values are refused.
    """

    def __init__(
        self,
        name: str,
        default: T,
        *,
        kind: type[T] | PortType[T] | None = None,
        description: str = "",
    ) -> None:
        self._type: PortType[T] = port_type(kind or _type_of(default))
        self._name, self._default, self._description = name, default, description

    def open(self, node: Node) -> Callable[[], T]:
        def convert(value: Any) -> T:
            return self._type.convert(value, node.context.enums)

        if node.context.host is None:
            return lambda: convert(self._default)
        host = resources_of(node.context)
        parameters = host.ros.parameters
        claim = ParameterUse(self._name, self._default, convert, self._description)
        parameters.claim(claim)
        host.on_release.callback(parameters.give_up, claim)
        return lambda: convert(parameters.values.get(self._name, self._default))

    def __get__(self, node: Node | None, owner: type | None = None) -> T:
        return self if node is None else self.of(node)()  # type: ignore[return-value]


def _type_of(default: Any) -> Any:
    if isinstance(default, list) and default:
        return list[type(default[0])]  # type: ignore[misc]
    return type(default)
