"""Keys that name a part of another key's value: `pose.position.x`, `stations[id].yaw`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.script.closures import Binder
from bt_py.script.fields import PathEntry, Step, as_step
from bt_py.script.program import SPELLINGS, parse
from bt_py.script.syntax import Expression, Index, Name, Number, Text
from bt_py.script.tokens import ScriptError

_DOTTED = re.compile(r"@?[\w-]+(?:\.[^\W_][\w-]*)*")


class Path(NamedTuple):
    """A key, and the steps from its value to a part of it. `keys` has all that it reads."""

    expression: Name | Index
    keys: tuple[str, ...]

    def bind(self, key: str, board: Blackboard) -> Entry:
        """Return the entry that follows this path on a blackboard."""
        steps = Binder(board, {}, [SPELLINGS]).steps(self.expression)
        entries = {each: board.entry(each) for each in self.keys}
        return PathEntry(key, list(entries.values()), steps, steps_of(self.expression, entries))


def steps_of(path: Name | Index, entries: Mapping[str, Entry]) -> tuple[Step, ...]:
    """Return what is known at load of the steps after a path's key."""

    def known(step: Expression) -> Step:
        if isinstance(step, Number | Text):
            return as_step(step.value)
        return entries.get(step.key) if isinstance(step, Name) and not step.fields else None

    return path.fields if isinstance(path, Name) else (*path.base.fields, *map(known, path.steps))


@lru_cache(maxsize=4096)
def read_path(text: str) -> Path | None:
    """Read a key or a path as a script would. Return None for any other text."""
    if _DOTTED.fullmatch(text):
        key, *fields = text.split(".")
        return Path(Name(key, tuple(fields)), (key,))
    try:
        program = parse(text) if "[" in text else None
    except ScriptError:
        return None
    if program is None or len(program.statements) > 1 or program.writes():
        return None
    path = program.statements[0]
    keys = program.reads({})
    return Path(path, keys) if isinstance(path, Name | Index) and keys else None
