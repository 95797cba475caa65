"""What a tree can give a port: a constant, a blackboard key or a script."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.values import Enums, spell

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=[>;,])")


@dataclass(frozen=True, slots=True)
class Constant:
    """Text exactly as it was typed, or any Python value. Only a port converts it."""

    value: Any

    @property
    def text(self) -> str:
        """The value as a tree file spells it. It is the same in each run of a program."""
        if isinstance(self.value, str):
            return spell(self.value)
        is_set = isinstance(self.value, set | frozenset)
        return _ADDRESS.sub("", spell(sorted(map(spell, self.value)) if is_set else self.value))


@dataclass(frozen=True, slots=True)
class Key:
    """A blackboard entry. One whose name starts with `@` is the main tree's."""

    name: str
    typed: str = field(default="", compare=False, repr=False)

    @property
    def text(self) -> str:
        """The key as a tree file spells it."""
        return self.typed or f"{{{self.name}}}"


class Script(Protocol):
    """A parsed script. `bt_py.script.parse` makes one."""

    @property
    def text(self) -> str:
        """The script as it was typed."""

    def check(self) -> None:
        """Raise ValueError if the script can run, but cannot be what its author meant."""

    def reads(self, enums: Enums) -> tuple[str, ...]:
        """Return the keys whose values it may use."""

    def writes(self) -> tuple[str, ...]:
        """Return the keys that it may assign."""

    def bind(self, scope: Blackboard, enums: Enums) -> Callable[[], object]:
        """Return a function that runs it."""

    def bind_condition(self, scope: Blackboard, enums: Enums) -> Callable[[], bool]:
        """Return a function that runs it and gives True or False."""


Argument = Constant | Key | Script


def read_argument(text: str, port_name: str) -> Constant | Key:
    """Read an attribute. `{key}` is a key, and `{=}` is the key that is named like the port."""
    bare = text.strip()
    if len(bare) < 3 or bare[0] != "{" or bare[-1] != "}":
        return Constant(text)
    name = bare[1:-1].strip()
    return Key(port_name if name == "=" else name, text)
