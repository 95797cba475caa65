"""Reads and writes a node's ports on its behalf."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.ports import KeyInput
from bt_py.core.data.values import UnknownValue
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import Key
from bt_py.nav2.nodes.ports import PATH, POSE, TRACKING, empty
from bt_py.ros import RosAction, RosService, ServiceCondition
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs, MessageScript
from bt_py.ros.nodes.request import ClientNode
from bt_py.ros.nodes.topic_nodes import PublishingNode
from bt_py.script import ScriptInput
from bt_py.testing.errors import refuse
from bt_py.testing.unknown import GuessedInput
from bt_py.transport.memory.messages import OpenKind, by_its_looks

__tracebackhide__ = True
_ANY_MESSAGE = OpenKind("a message")


@dataclass(repr=False)
class Unscripted(UnknownValue):
    """An output that the test gave no value for. Only another scripted node can make use of it."""

    port: str

    def __repr__(self) -> str:
        return f"<unscripted {self.port}>"


def _delivery_ports(node: Node) -> set[str]:
    """Return the ports of a ROS node that say how its message travels, not what is in it."""
    for base in (RosAction, ServiceCondition, RosService, PublishingNode):
        if isinstance(node, base):
            own = [name for name, port in base.ports.items() if not port.family]
            return {*own, "server_name", "server_timeout"}
    return set()


class ScriptedPorts:
    """One node's inputs and outputs, by their names in the tree."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._delivery = _delivery_ports(node)
        self._inputs: dict[str, str] = {}
        """The Python name of each input that the tree gives, or whose default is a key."""
        self._fields: dict[str, Callable[[], Any]] = {}
        self._outputs: dict[str, Entry] = {}
        for name, port in node.ports.items():
            if isinstance(port, FieldInputs):
                self._fields |= port.sources(node, _ANY_MESSAGE)
            elif isinstance(port, FieldOutputs):
                for path, entry in port.attach(node, _ANY_MESSAGE):
                    self._outputs[".".join([name, *path.steps])] = entry
            elif not isinstance(port, KeyInput | ScriptInput | MessageScript):
                entry = node.bindings[port.attribute]
                if port.direction != "input" or (isinstance(port, GuessedInput) and entry.key):
                    self._outputs[name] = entry
                if port.direction != "output" and (entry.key or name in node.spec.ports):
                    self._inputs[name] = port.attribute
        for name, given in node.spec.ports.items() if node.spec.call else ():
            if isinstance(given, Key):
                self._outputs[name] = node.blackboard.entry(given.name)

    def read(self) -> dict[str, Any]:
        """Return the inputs that the tree gives. A stale feed raises NoData."""
        node, values = self._node, {}
        for name, attribute in self._inputs.items():
            held = node.bindings[attribute].get()
            if held is not MISSING or not node.ports[name].optional:
                values[name] = held if isinstance(held, Unscripted) else getattr(node, attribute)
        values = {name: value for name, value in values.items() if name not in self._delivery}
        for name, read in self._fields.items():
            try:
                values[name] = by_its_looks(read())
            except ValueError as error:
                raise TreeError(f"port '{name}': {error}") from None
        return values

    def check_outputs(self, outputs: Mapping[str, Any]) -> None:
        """Raise unless the node has all these outputs."""
        for name in outputs:
            if name not in self._outputs:
                refuse(f"output of {self._node.spec.label} called", name, self._outputs)

    def write(self, outputs: Mapping[str, Any]) -> None:
        """Store outputs."""
        for name, value in outputs.items():
            port = self._node.ports.get(name)
            is_raw = port is None or port.family or port.direction == "input"
            if is_raw or isinstance(value, Unscripted):
                self._outputs[name].set(value)
            elif port is not None:
                setattr(self._node, port.attribute, value)

    def fill_in(self) -> None:
        """Write each output: what it holds, or else a placeholder, or an empty pose or path."""
        for name, entry in self._outputs.items():
            port = self._node.find_port(name)
            if port is None or port.direction != "output":
                continue
            if entry.value is MISSING:
                is_known = port.type in (POSE, PATH, TRACKING)
                entry.set(empty(port.type) if is_known else Unscripted(name))
            elif isinstance(self._node, ClientNode):  # or it would count as an earlier reply
                entry.set(entry.value)
