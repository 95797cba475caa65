"""Stand-ins for the nodes that no plugin has, such as those of a project in C++."""

from __future__ import annotations

import math
from collections.abc import Iterable
from copy import copy
from typing import Any

from bt_py import nav2
from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.ports import InOut, Input, Output, Port
from bt_py.core.engine.base_nodes import Condition, Control, Decorator, StatefulAction, SyncAction
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State
from bt_py.core.result import Result
from bt_py.core.status import FAILURE, RUNNING, SUCCESS
from bt_py.loader import Factory
from bt_py.loader.pipeline import FilePath, TreeSource, source_of
from bt_py.loader.unknown import Survey, UnknownNode, survey
from bt_py.ros.config.settings import ExecutorSettings


class UnknownLeaf(Node):
    """Has no code. A test scripts it, and a proof lets it give any answer."""


class _InOrder(Control):
    """What a test runs in the place of an unknown control. A proof assumes no order."""

    _next = State(0)

    def tick(self) -> Result:
        while self._next < len(self.children):
            if (status := self.children[self._next].execute()) in (RUNNING, FAILURE):
                return status
            self._next += 1
        return SUCCESS


class GuessedInput(Input[Any]):
    """It may really be an output, so a test can give it a value."""


_PORTS: dict[str, type[Port[Any]]] = {"input": Input, "output": Output, "inout": InOut}
_BASES: dict[str, tuple[type[Node], ...]] = {
    "Condition": (Condition, UnknownLeaf),
    "SyncAction": (SyncAction, UnknownLeaf),
    "StatefulAction": (StatefulAction, UnknownLeaf),
    "SubTree": (StatefulAction, UnknownLeaf),
    "Decorator": (_InOrder, Decorator),
    "Control": (_InOrder,),
}


def survey_of(
    factory: Factory,
    settings: ExecutorSettings,
    tree: TreeSource | None,
    main_tree: str | None,
    models: Iterable[FilePath],
) -> Survey:
    """Find what is unknown in a tree, or else in the parameters' trees. Nav2's nodes are known."""
    tree = settings.tree_sources()[0] if tree is None else tree
    source = source_of(tree, main_tree or settings.main_tree or None, settings.tree_folders)
    assumed = nav2.nodes_of(factory.options["nav2"])
    found = survey(factory, source, models, assumed, settings.make_blackboard())
    return Survey(found.nodes, {}) if settings.missions else found  # goals write keys


def add_stand_ins(factory: Factory, found: Survey) -> None:
    """Give the factory a class for each unknown node, and for each unwritten class."""
    classes = {each.id: _class_for(each) for each in found.nodes}
    for name, cls in factory.node_classes.items():
        if cls.unwritten:
            bases = (_InOrder, cls) if issubclass(cls, Control) else (cls, UnknownLeaf)
            classes[name] = type(name, bases, _members(cls.__doc__ or "") | _optional_inputs(cls))
    for name, cls in classes.items():
        factory.stand_in(cls, name)
    factory.robot_classes.update(cls for cls in classes.values() if issubclass(cls, UnknownLeaf))


def feed_outside_keys(settings: ExecutorSettings, found: Survey) -> None:
    """Let a proof give any value, at any time, to the keys that only the user's program writes."""
    options = {"type": "any/msg/Any", "max_age": math.inf, "fall_back": True}
    for number, key in enumerate(it for it in found.outside_keys if it not in found.changed_keys):
        given = {"topic": f"outside_key_{number}", **options}
        settings.load({f"topics.{key}.{name}": value for name, value in given.items()})


def _class_for(node: UnknownNode) -> type[Node]:
    """Make a class whose inputs are optional, since the user's program may write their keys."""
    members = _members(node.description, node.guess)
    for number, port in enumerate(node.ports):
        is_doubtful = port.is_guessed and port.direction == "input"
        make = GuessedInput if is_doubtful else _PORTS[port.direction]
        members[f"port_{number}"] = make(
            object if isinstance(port.type, str) else port.type,  # the kit loads no message type
            name=port.name,
            default=port.default,
            description=port.description,
            optional=make is not Output,
        )
    return type(node.id, _BASES[node.base], members)


def _optional_inputs(cls: type[Node]) -> dict[str, Port[Any]]:
    """Copy an unwritten class's inputs, and make them optional as any stand-in's are."""
    ports = {it.attribute: copy(it) for it in cls.ports.values() if it.direction != "output"}
    for port in ports.values():
        port.optional, port.default = True, None if port.default is MISSING else port.default
    return ports


def _members(about: str, guess: str = "") -> dict[str, Any]:
    said = f"{about} This is a stand-in. {f'Guessed: {guess}' if guess else ''}".strip()
    return {"__doc__": said, "__module__": __name__, "also_writes": (), "unwritten": False}
