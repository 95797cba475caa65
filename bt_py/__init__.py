"""Behavior trees for ROS 2, in Python. Importing this package never imports ROS."""

from typing import TYPE_CHECKING

from bt_py.core.clock import Clock, ManualClock
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import InOut, Input, Output
from bt_py.core.engine.base_nodes import Condition, Control, Decorator, StatefulAction, SyncAction
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.long_actions import GeneratorAction, ThreadedAction
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import NoData, TreeError
from bt_py.core.result import Failure, No, Result
from bt_py.core.status import Status
from bt_py.core.transitions import Transition
from bt_py.core.tree import Tree

if TYPE_CHECKING:
    from bt_py.loader import Factory
else:

    def __getattr__(name):
        """Import the loader on first use, since a module that only defines nodes never needs it."""
        if name != "Factory":
            raise AttributeError(f"module 'bt_py' has no attribute {name!r}")
        from bt_py.loader import Factory

        return Factory


__all__ = [
    "Blackboard",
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
    "Transition",
    "Tree",
    "TreeError",
    "Until",
]
