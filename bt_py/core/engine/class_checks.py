"""Catches the slips in a node class that would otherwise lose a halt or break the engine."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from bt_py.core.data.ports import Port
from bt_py.core.errors import TreeError

_NOT_HOOKS = ("halt", "execute", "execute_and_keep")
_MISSPELT = ("on_halt", "onHalt", "onHalted", "on_halting", "halted")
_ENGINE_FIELDS = ("blackboard", "children", "context", "parent", "spec")


def check_class(cls: type, ports: Iterable[Port[Any]], reserved: Collection[str]) -> None:
    """Raise if a new subclass takes a name that the engine needs, or misnames the halt hook."""
    for port in ports:
        if port.attribute in reserved or port.name == "name":
            raise TreeError(
                f"{cls.__name__} cannot have a port called '{port.attribute}', which bt_py uses;"
                f" declare it under another name, with name='{port.name}' if need be"
            )
    own = vars(cls)
    for name in _NOT_HOOKS if "on_halted" in own else _NOT_HOOKS + _MISSPELT:
        if callable(own.get(name)):
            hook = "on_halted()" if "alt" in name else "tick()"
            raise TreeError(f"{cls.__name__} defines {name}(), but the hook to write is {hook}")


def initialise(node: Any) -> None:
    """Run a node's own `__init__`, and see that it has not overwritten what is not its own."""
    before = [getattr(node, name) for name in _ENGINE_FIELDS]
    type(node).__init__(node)
    for name, value in zip(_ENGINE_FIELDS, before, strict=True):
        if getattr(node, name) is not value:
            setattr(node, name, value)
            raise TreeError(f"__init__ assigns self.{name}, which bt_py uses; choose another name")
