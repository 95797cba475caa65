"""A parsed script, and binding it to the entries that it names."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Protocol

from bt_py.core.data.blackboard import Entry
from bt_py.core.data.values import Enums
from bt_py.script.compiler import compile_shape
from bt_py.script.tokens import Mistake, Name, split

_SPELLINGS = {"True": 1, "TRUE": 1, "False": 0, "FALSE": 0}


class Scope(Protocol):
    """Where a script finds its keys: a blackboard, or a view of a message's fields."""

    def entry(self, key: str) -> Entry:
        """Return the entry that `key` means. Called at bind, never in a tick."""


class Program:
    """A script that has been parsed. It holds no state, so any number of nodes can share it."""

    __slots__ = ("_operands", "_shape", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            shape, self._operands = split(text)
            self._shape = compile_shape(shape)
        except Mistake as mistake:
            raise mistake.within(text) from None

    def reads(self, enums: Enums) -> tuple[str, ...]:
        """Return the keys whose values the script may use, in order of appearance."""
        shape = self._shape
        keys = {
            operand.key: None
            for place, operand in self._operands.items()
            if type(operand) is Name
            and (
                place in shape.updated
                if place in shape.targets
                else operand.key not in enums and operand.key not in _SPELLINGS
            )
        }
        return tuple(keys)

    def writes(self) -> tuple[str, ...]:
        """Return the keys that the script may assign, in order of appearance."""
        targets = self._shape.targets
        return tuple({name.key: None for place, name in self._operands.items() if place in targets})

    def bind(self, scope: Scope, enums: Enums) -> Callable[[], object]:
        """Return a function that runs the script and gives the value of its last statement."""
        # BehaviorTree.CPP reads `True` as a key. That stands where a constant would do nothing.
        spellings = {} if self.text in _SPELLINGS else _SPELLINGS
        return self._shape.bind(self.text, enums, *self._resolve(scope, enums, spellings))

    def bind_condition(self, scope: Scope, enums: Enums) -> Callable[[], bool]:
        """Return a function that runs the script and gives exactly True or False."""
        operands = self._resolve(scope, enums, _SPELLINGS)
        return self._shape.bind_condition(self.text, enums, *operands)

    def _resolve(self, scope: Scope, enums: Enums, spellings: Enums) -> list[Any]:
        resolved = []
        for place, operand in self._operands.items():
            if type(operand) is Name:
                key, fields = operand
                if (key in enums or key in spellings) and place not in self._shape.targets:
                    entry = Entry(key, float(enums[key] if key in enums else spellings[key]))
                else:
                    entry = scope.entry(key)
                operand = (entry, fields) if fields else entry
            resolved.append(operand)
        return resolved

    def __repr__(self) -> str:
        return f"Program({self.text!r})"


@lru_cache(maxsize=4096)
def parse(text: str) -> Program:
    """Parse a script, or raise ScriptError."""
    return Program(text)
