"""Behavior trees for ROS 2, in Python. Importing this package never imports ROS."""

from typing import TYPE_CHECKING, Any

from bt_py.core.clock import Clock, ManualClock
from bt_py.core.data import blackboard, values
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import InOut, Input, Output
from bt_py.core.engine.base_nodes import Condition, Control, Decorator, StatefulAction, SyncAction
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.long_actions import GeneratorAction, ThreadedAction
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import NoData, TreeError
from bt_py.core.record import Transition
from bt_py.core.result import Failure, No, Result
from bt_py.core.status import Status
from bt_py.core.tree import Tree

if TYPE_CHECKING:
    from bt_py.loader import Factory
    from bt_py.ros import AsyncAction, CallFailed, TimedOut
else:

    def __getattr__(name):
        """Import the larger parts on first use, since many modules of nodes never need them."""
        if name == "Factory":
            from bt_py import loader as part
        elif name in ("AsyncAction", "CallFailed", "TimedOut"):
            from bt_py import ros as part
        else:
            raise AttributeError(f"module 'bt_py' has no attribute {name!r}")
        return getattr(part, name)


def _message_port_type(kind: Any) -> values.PortType[Any]:
    from bt_py.ros.nodes.message_ports import message_port_type

    return message_port_type(kind)


def _read_formula(key: str) -> blackboard.Formula | None:
    from bt_py.script.text import read_formula

    return read_formula(key)


values.message_port_type = _message_port_type
blackboard.read_formula = _read_formula

__all__ = [
    "AsyncAction",
    "Blackboard",
    "CallFailed",
    "Clock",
    "Condition",
    "Control",
    "Decorator",
    "Factory",
    "Facts",
    "Failure",
    "Feed",
    "GeneratorAction",
    "InOut",
    "Input",
    "ManualClock",
    "No",
    "NoData",
    "Node",
    "Output",
    "Result",
    "State",
    "StatefulAction",
    "Status",
    "SyncAction",
    "ThreadedAction",
    "TimedOut",
    "Transition",
    "Tree",
    "TreeError",
    "Until",
]
