"""The description of a tree, from which it is checked, drawn and built. Nothing in it changes."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import Any, NamedTuple

from bt_py.core.data.arguments import Argument, Constant, Key, Script
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.record import AnyNode

__all__ = ["Argument", "Constant", "Key", "NodeDef", "Script", "Sharing", "SubtreeCall"]

NOTHING: Mapping[str, Any] = MappingProxyType({})
RUN_WITHOUT_DATA = "_runWithoutData"


class Sharing(Enum):
    """Which of its caller's keys a subtree sees, besides those that the call passes."""

    NONE = auto()
    PUBLIC = auto()
    """All but those that start with `_`."""
    ALL = auto()


class SubtreeCall(NamedTuple):
    """The tree that a SubTree node runs. The node's `ports` are the keys that it passes."""

    tree: str
    sharing: Sharing = Sharing.NONE


class NodeDef(NamedTuple):
    """One node. A SubTree's child is the root of the tree it calls; all calls share that root."""

    id: str
    cls: type[AnyNode] | None = None
    """None if the ID is not known, in a tree that is only checked or drawn."""
    name: str = ""
    ports: Mapping[str, Argument] = NOTHING
    """What the tree gives, by attribute: `msec`, or `goal.pose.x`. Defaults are not here."""
    conditions: Mapping[str, Script] = NOTHING
    """The pre- and post-conditions, by attribute: `_skipIf`."""
    children: tuple[NodeDef, ...] = ()
    file: str = ""
    line: int = 0
    call: SubtreeCall | None = None
    on_resume: str | None = None
    notes: Mapping[str, str] = NOTHING
    """The other attributes that start with `_`, such as an editor's `_description`."""
    empty_ports: tuple[str, ...] = ()
    """The ports that the file leaves empty, and so unset. Only drawings show them."""

    @property
    def own_name(self) -> str:
        """Its name, else the tree that it calls, else its ID."""
        return self.name or (self.call and self.call.tree) or self.id

    @property
    def label(self) -> str:
        """How a message names it: `Sleep`, or `Sleep 'rest'`."""
        return self.id if self.own_name == self.id else f"{self.id} '{self.own_name}'"

    @property
    def runs_without_data(self) -> bool:
        """Whether it may run although a control above it has gone on past a lack of data."""
        return self.notes.get(RUN_WITHOUT_DATA, "").strip().lower() in ("true", "1")

    def as_attributes(self) -> dict[str, str]:
        """Spell the node as a tree file would, to show it."""
        attributes = {"ID": self.call.tree} if self.call else {}
        if self.name:
            attributes["name"] = self.name
        attributes |= {name: each.text for name, each in self.ports.items()}
        if self.call and self.call.sharing is not Sharing.NONE:
            attributes["_autoremap"] = "true"
        if self.on_resume is not None:
            attributes["on_resume"] = self.on_resume
        attributes |= {name: each.text for name, each in self.conditions.items()}
        return {**attributes, **self.notes}

    def childrens_blackboard(self, own: Blackboard) -> Blackboard:
        """Return the blackboard for the node's children. A SubTree makes a new one."""
        if self.call is None:
            return own
        given = self.ports.items()
        return own.nested(
            {name: each.name for name, each in given if isinstance(each, Key)},
            {name: each.value for name, each in given if isinstance(each, Constant)},
            autoremap=self.call.sharing is not Sharing.NONE,
            private_keys=self.call.sharing is not Sharing.ALL,
        )
