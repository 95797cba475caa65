"""The ports of a scripted node, read and written on its behalf. No message type is needed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.ports import Input, KeyInput, Port
from bt_py.core.data.values import as_typed, read_untyped
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import Constant, Key
from bt_py.nav2.nodes.ports import PATH, POSE, empty
from bt_py.ros import RosAction, RosPublish, RosService
from bt_py.script import ScriptInput
from bt_py.testing.selection import refuse

__tracebackhide__ = True
_LEADING_ZERO = re.compile("0[0-9]")


def _delivery_ports(cls: type[Node]) -> set[str]:
    """Return the ports of a ROS node that say how its message travels, not what is in it."""
    for base in (RosAction, RosService, RosPublish):
        if issubclass(cls, base):
            own = [name for name, port in base.ports.items() if not port.family]
            return {*own, "server_name", "server_timeout"}
    return set()


class Unscripted:
    """An output that the test gave no value for. Only another scripted node can make use of it."""

    def __init__(self, port: str) -> None:
        self.port = port

    def __repr__(self) -> str:
        return f"<unscripted {self.port}>"


def _by_its_looks(value: Any) -> Any:
    """Read text as a message's field of unknown type most likely would."""
    text = as_typed(value)
    if not isinstance(text, str):
        return value
    return text if _LEADING_ZERO.match(text) else read_untyped(text)


class Wiring:
    """Connects one node's attributes to the blackboard, going by the ports of its real class."""

    def __init__(self, node: Node, cls: type[Node]) -> None:
        self._node = node
        self._delivery = _delivery_ports(cls)
        self._inputs: dict[str, tuple[Port[Any], Entry]] = {}
        self._outputs: dict[str, tuple[Port[Any], Entry]] = {
            name: (port, Entry(name))
            for name, port in cls.ports.items()
            if port.direction != "input" and not port.family
        }
        defaults = {
            name: port.default_argument
            for name, port in cls.ports.items()
            if isinstance(port.default_argument, Key)
        }
        for name, given in {**defaults, **node.spec.ports}.items():
            port = cls.find_port(name)
            if isinstance(given, Key):
                entry = node.blackboard.entry(given.name)
            elif isinstance(given, Constant):
                entry = Entry("", given.value)
            else:
                continue
            if node.spec.call and isinstance(given, Key):
                self._outputs[name] = (Input(), entry)
            elif port is not None and not isinstance(port, KeyInput | ScriptInput):
                if port.direction != "output":
                    self._inputs[name] = (port, entry)
                if port.direction != "input":
                    self._outputs[name] = (port, entry)

    def read(self) -> dict[str, Any]:
        """Return the inputs that the tree gives. A stale feed raises NoData."""
        values = {}
        for name, (port, entry) in self._inputs.items():
            value = entry.get()
            if value is MISSING and not port.optional:
                raise TreeError(f"port '{name}' reads '{entry.key}', which has no value")
            if value is not MISSING and name not in self._delivery:
                values[name] = self._convert(name, port, value)
        return values

    def check_outputs(self, outputs: Mapping[str, Any]) -> None:
        """Raise unless the node has all these outputs."""
        for name in outputs:
            if name not in self._outputs:
                refuse(f"output of {self._node.spec.label} called", name, self._outputs)

    def write(self, outputs: Mapping[str, Any]) -> None:
        """Store outputs."""
        for name, value in outputs.items():
            port, entry = self._outputs[name]
            entry.set(value if port.family else self._convert(name, port, value))

    def fill_in(self) -> None:
        """Give each output that has no value a placeholder, or an empty pose or path."""
        for name, (port, entry) in self._outputs.items():
            if port.direction == "output" and entry.value is MISSING:
                entry.set(empty(port.type) if port.type in (POSE, PATH) else Unscripted(name))

    def _convert(self, name: str, port: Port[Any], value: Any) -> Any:
        if isinstance(value, Unscripted):
            return value
        try:
            if port.family:
                return _by_its_looks(value)
            return port.type.convert(value, self._node.context.enums)
        except ValueError as error:
            raise TreeError(f"port '{name}': {error}") from None
