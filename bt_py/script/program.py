"""A parsed script, and binding it to the entries that it names."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from bt_py.core.data.values import Enums
from bt_py.core.errors import MissingEntry, TreeError
from bt_py.script.closures import Binder, Scope
from bt_py.script.parser import parse_statements
from bt_py.script.rules import NO, UNDECIDED, truth
from bt_py.script.syntax import Assignment, Expression, Name, walk
from bt_py.script.tokens import mistake, quote

SPELLINGS = {"True": 1, "TRUE": 1, "False": 0, "FALSE": 0}


class Program:
    """A script that has been parsed. It holds no state, so any number of nodes can share it.

    `statements` is its syntax tree. Programs with the same text are equal.
    """

    __slots__ = ("_placed", "statements", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self._placed = parse_statements(text)
        self.statements: tuple[Expression, ...] = tuple(each.expression for each in self._placed)

    def check(self) -> None:
        """Raise ScriptError if the script can run, but cannot be what its author meant."""
        for expression, start, end in self._placed[:-1]:
            if not any(isinstance(node, Assignment) for node in walk(expression)):
                message = (
                    f"{quote(self.text[start:end])} has no effect, because only the last statement"
                    " gives the result; to test both, join them with '&&'"
                )
                raise mistake(self.text, start, message)

    def reads(self, enums: Enums) -> tuple[str, ...]:
        """Return the keys whose values the script may use, in order of appearance."""
        keys = []
        for node in walk(*self.statements):
            if isinstance(node, Name):
                if node.key not in enums and node.key not in SPELLINGS:
                    keys.append(node.key)
            elif isinstance(node, Assignment) and node.operator:
                keys.append(node.key)
        return tuple(dict.fromkeys(keys))

    def writes(self) -> tuple[str, ...]:
        """Return the keys that the script may assign, in order of appearance."""
        keys = (node.key for node in walk(*self.statements) if isinstance(node, Assignment))
        return tuple(dict.fromkeys(keys))

    def bind(self, scope: Scope, enums: Enums) -> Callable[[], object]:
        """Return a function that runs the script and gives the value of its last statement."""
        # BehaviorTree.CPP reads `True` as a key. That stands where a constant would do nothing.
        constants = [enums] if self.text in SPELLINGS else [enums, SPELLINGS]
        evaluate = Binder(scope, enums, constants).bind(self.statements)

        def run() -> object:
            try:
                value = evaluate()
            except (TreeError, OverflowError) as error:
                raise self._blame(error) from error.__cause__
            return NO if value is UNDECIDED else value

        return run

    def bind_condition(self, scope: Scope, enums: Enums) -> Callable[[], bool]:
        """Return a function that runs the script and gives exactly True or False."""
        binder = Binder(scope, enums, [enums, SPELLINGS])
        evaluate = binder.bind(self.statements)

        def holds() -> bool:
            try:
                return truth(evaluate()) is True
            except (TreeError, OverflowError) as error:
                raise self._blame(error) from error.__cause__

        return binder.speed_up(self.statements[0], holds) if len(self.statements) == 1 else holds

    def _blame(self, error: Exception) -> TreeError:
        cause = error.message if isinstance(error, TreeError) else "a number is too large"
        kind = MissingEntry if isinstance(error, MissingEntry) else TreeError
        return kind(f"script {quote(self.text)}: {cause}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Program({self.text!r})"


@lru_cache(maxsize=4096)
def parse(text: str) -> Program:
    """Parse a script, or raise ScriptError."""
    return Program(text)
