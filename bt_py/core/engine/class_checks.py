"""Catches the slips in a node class that would otherwise lose a halt or break the engine."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from types import FunctionType
from typing import Any

from bt_py.core.data.ports import Port
from bt_py.core.errors import TreeError

_NOT_HOOKS = ("halt", "execute", "execute_and_keep")
_MISSPELT = ("on_halt", "onHalt", "onHalted", "on_halting", "halted")
_HOOKS = ("__init__", "tick", "check", "rewind", "needs_update", "fields", "report")
_SUSPENDS = 0x20 | 0x80 | 0x200  # as in `inspect`, which is slow to import: yield, async, or both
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


def check_hooks(cls: type) -> None:
    """Raise if a method that bt_py calls is a coroutine or a generator, which would never run."""
    own = [base for base in cls.__mro__ if not base.__module__.startswith("bt_py.")]
    ours = [base for base in cls.__mro__ if base not in own]
    for name in {name for base in own for name in vars(base)} if len(own) > 1 else ():
        member = next(vars(base)[name] for base in cls.__mro__ if name in vars(base))
        if getattr(member, "calls_back", False) is True:
            methods = [*vars(member).values()]
        else:
            is_hook = name in _HOOKS or name.startswith(("on_", "make_"))
            methods = [member] if is_hook and any(name in vars(base) for base in ours) else []
        if any(_flags(each) & _SUSPENDS for each in methods):
            raise TreeError(
                f"{cls.__name__}.{name} would never run, since bt_py does not await or iterate it;"
                f" write a plain `def {name}` with no `await` or `yield`. Work that must wait"
                " belongs in an AsyncAction's `async def run`, and clean-up in its `finally`"
            )


def _flags(method: object) -> int:
    method = getattr(method, "__wrapped__", method)
    return method.__code__.co_flags if isinstance(method, FunctionType) else 0


def initialise(node: Any) -> None:
    """Run a node's own `__init__`, and see that it has not overwritten what is not its own."""
    before = [getattr(node, name) for name in _ENGINE_FIELDS]
    type(node).__init__(node)
    for name, value in zip(_ENGINE_FIELDS, before, strict=True):
        if getattr(node, name) is not value:
            setattr(node, name, value)
            raise TreeError(f"__init__ assigns self.{name}, which bt_py uses; choose another name")
