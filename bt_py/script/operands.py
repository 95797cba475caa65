"""Whether a script can work with a new value of a key, found without running the script.

Each operator that touches the key is tried by itself, on copies. So an operator counts even if it
is in a branch that the script would not take just now.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.values import Enums
from bt_py.core.errors import MissingEntry, NoData, TreeError
from bt_py.script import syntax
from bt_py.script.closures import Binder
from bt_py.script.program import SPELLINGS, Program
from bt_py.script.rules import truth
from bt_py.script.syntax import Assignment, Comparison, Expression, Name

_GUESSES = (1.0, "text", [1.0])
"""What an operand may be if its value is not known yet."""
_UNKNOWN = Name("an operand")


class Trial:
    """Tries a new value of the entry `changed` in a script whose keys are `entries`."""

    def __init__(self, entries: Mapping[str, Entry], changed: Entry, enums: Enums) -> None:
        self._keys = {key for key, entry in entries.items() if entry is changed}
        self._values = {key: _value_of(entry) for key, entry in entries.items()}
        self._present, self._enums = changed.value, enums

    def misfit(self, script: Program, value: Any, is_condition: bool) -> str | None:
        """Say why the script would raise with this value, if it would."""
        steps = [(self._alone(each), False) for each in _operations(script)]
        if is_condition:
            steps.append((self._operand(script.statements[-1]), True))
        for step, is_answer in steps:
            named = {each.key for each in syntax.walk(step) if isinstance(each, Name | Assignment)}
            if named & self._keys and (why := self._blame(step, is_answer, value)):
                return why
        return None

    def _blame(self, step: Expression, is_answer: bool, value: Any) -> str | None:
        """An unknown operand is taken to be of a kind that suits the key's present value."""
        error = partial(self._error, step, is_answer)
        likely = [guess for guess in _GUESSES if not error(self._present, guess)]
        if not likely and all(error(own, guess) for own in _GUESSES for guess in _GUESSES):
            return None  # no value of this key would help
        errors = [error(value, guess) for guess in likely or _GUESSES]
        return errors[0] if all(errors) else None

    def _error(self, step: Expression, is_answer: bool, own: Any, guess: Any) -> str | None:
        values = {**self._values, **dict.fromkeys(self._keys, own), _UNKNOWN.key: guess}
        binder = Binder(_Copies(values), self._enums, [self._enums, SPELLINGS])
        try:
            result = binder.bind([step])()
            if is_answer:
                truth(result)
        except MissingEntry as error:  # which a path that is worked out may well be, for now
            return None if isinstance(step, syntax.Index) else str(error)
        except (TreeError, OverflowError) as error:
            return str(error)
        return None

    def _alone(self, operation: Expression) -> Expression:
        operands = [self._operand(each) for each in syntax.children(operation)]
        return syntax.with_children(operation, operands)

    def _operand(self, node: Expression) -> Expression:
        """Return a literal or a name to stand for an operand."""
        match node:
            case Name(key) if key in self._keys or key in self._enums or key in SPELLINGS:
                return node
            case Name(key) if self._values.get(key, MISSING) is not MISSING:
                return node
            case syntax.Number() | syntax.Text():
                return node
            case syntax.Call("[]"):
                return syntax.Call("[]", ())
            case syntax.Call() | syntax.Unary() | Comparison():
                return syntax.Number(1.0)
        return _UNKNOWN


class _Copies:
    """A scope that an assignment can change without any effect."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def entry(self, key: str) -> Entry:
        return Entry(key, self._values.get(key, MISSING))


def _operations(script: Program) -> Iterator[Expression]:
    """Yield each operation, and each link of a chain of comparisons by itself."""
    for node in syntax.walk(*script.statements):
        if isinstance(node, Comparison):
            for index, symbol in enumerate(node.symbols):
                yield Comparison(node.operands[index : index + 2], (symbol,))
        elif syntax.children(node):
            yield node


def _value_of(entry: Entry) -> Any:
    try:
        return entry.get()
    except (NoData, TreeError):
        return MISSING
