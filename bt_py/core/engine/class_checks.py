"""Catches the slips in a node class that would otherwise lose a halt or hide stale data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bt_py.core.data.feed import Feed
from bt_py.core.errors import TreeError

if TYPE_CHECKING:
    from bt_py.core.engine.node import Node, Ticker

_NOT_HOOKS = ("halt", "execute", "execute_and_keep")
_MISSPELT = ("on_halt", "onHalt", "onHalted", "on_halting", "halted")
_ENGINE_FIELDS = ("blackboard", "children", "context", "parent", "spec")


def check_class(cls: type[Node]) -> None:
    """Raise if a new subclass takes a name that the engine needs, or misnames the halt hook."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("bt_py.core.")]
    if cls in ours:
        return
    for port in cls.ports.values():
        taken = any(port.attribute in vars(base) for base in ours)
        if (taken and port.attribute not in ("status", "failure")) or port.name == "name":
            raise TreeError(
                f"{cls.__name__} cannot have a port called '{port.attribute}', which bt_py uses;"
                f" declare it under another name, with name='{port.name}' if need be"
            )
    own = vars(cls)
    for name in _NOT_HOOKS if "on_halted" in own else _NOT_HOOKS + _MISSPELT:
        if callable(own.get(name)):
            hook = "on_halted()" if "alt" in name else "tick()"
            raise TreeError(f"{cls.__name__} defines {name}(), but the hook to write is {hook}")


def initialise(node: Node) -> None:
    """Run a node's own `__init__`, and see that it has not overwritten what is not its own."""
    before = [getattr(node, name) for name in _ENGINE_FIELDS]
    type(node).__init__(node)
    for name, value in zip(_ENGINE_FIELDS, before, strict=True):
        if getattr(node, name) is not value:
            setattr(node, name, value)
            raise TreeError(f"__init__ assigns self.{name}, which bt_py uses; choose another name")
    for port in node.ports.values():
        if port.attribute in node.bindings:
            port.refresh(node)


def rereading_feeds(node: Node, ticker: Ticker) -> Ticker:
    """Wrap a ticker so that assigning to a fed input hides the feed for that tick at most."""
    fed = [p for p in node.ports.values() if isinstance(node.bindings.get(p.attribute), Feed)]

    def rereading() -> object:
        for port in fed:
            port.refresh(node)
        return ticker()

    return rereading if fed else ticker
