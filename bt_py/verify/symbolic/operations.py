"""The operators of scripts, for operands that may be Unknown. The others go to the real ones.

An error ends a run, so it is safe to go on where the real operator might raise. That is not so in
a rule's script, which is broken by an error. It is run `is_strict`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.values import Enums
from bt_py.core.errors import TreeError
from bt_py.script import rules
from bt_py.script.functions import FUNCTIONS
from bt_py.script.rules import NO, UNDECIDED, YES
from bt_py.verify.symbolic.knowledge import ANY_NUMBER, TOLERANCE, Fact, Knowledge, Unknown
from bt_py.verify.symbolic.zone import NO_LIMIT, ONE

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_NEGATIVE, _NOUGHT, _POSITIVE = (-NO_LIMIT, -1), (0, 0), (1, NO_LIMIT)
_ABOVE, _BELOW = (TOLERANCE + 1, NO_LIMIT), (-NO_LIMIT, -TOLERANCE - 1)
_OUTCOMES = {
    "<": {_NEGATIVE: YES, (0, NO_LIMIT): NO},
    ">=": {(0, NO_LIMIT): YES, _NEGATIVE: NO},
    ">": {_POSITIVE: YES, (-NO_LIMIT, 0): NO},
    "<=": {(-NO_LIMIT, 0): YES, _POSITIVE: NO},
    "==": {(-TOLERANCE, TOLERANCE): YES, _ABOVE: NO, _BELOW: NO},
    "!=": {_ABOVE: YES, _BELOW: YES, (-TOLERANCE, TOLERANCE): NO},
}
"""The ranges of `a - b`, each with the outcome of `a <symbol> b`."""


def spelled_number(text: str, enums: Enums) -> float | None:
    """Return the number that a text is when it is compared with one, if it is any."""
    with suppress(TreeError):
        return float(rules.kept(0.0, text, "", enums))
    return None


def _can_list(among: Any) -> bool:
    """Tell whether `in` only compares with each item. A map also finds a number by its text."""
    if isinstance(among, Mapping):
        return all(type(key) is str and spelled_number(key, {}) is None for key in among)
    return type(among) in (list, tuple)


def _is_whole(value: Any) -> bool:
    return type(value) in (int, float) and value % 1 == 0


class Operations:
    """`on_calculation` is called whenever a result is one of which nothing is known."""

    def __init__(self, known: Knowledge, enums: Enums, on_calculation: Callable[[], None]) -> None:
        self._known, self._enums, self._on_calculation = known, enums, on_calculation
        self.is_strict = False

    def truth(self, value: Any) -> bool | None:
        """Do as `rules.truth` does."""
        if type(value) is not Unknown:
            return rules.truth(value)
        known = self._known
        known.assume(value, Fact.TEXT, False)
        if self._is_nan(value):
            return None
        if self.is_strict and known.knows(value, Fact.AMOUNT):
            taken = (0, NO_LIMIT if known.knows(value, Fact.TRUTH) else ONE)
            refused = (_NEGATIVE, (taken[1] + 1, NO_LIMIT))
            if known.choose_range(value, 0, (taken, *refused)) != taken:
                raise TreeError("a condition must be true, false, 0, 1 or a real")
        known.assume(value, Fact.TRUTH)
        return known.choose_range(value, 0, (_POSITIVE, _NOUGHT)) == _POSITIVE

    def nonzero(self, value: Any, symbol: str) -> bool:
        """Do as `rules.nonzero` does."""
        if type(value) is not Unknown:
            return rules.nonzero(value, symbol)
        if symbol == "!":
            self._known.assume(value, Fact.TEXT, False)
        if self._is_nan(value):
            return rules.nonzero(math.nan, symbol)
        return self._known.choose_range(value, 0, (_POSITIVE, _NOUGHT, _NEGATIVE)) != _NOUGHT

    def _is_nan(self, value: Any) -> bool:
        """Take a value as a number, and tell whether that is NaN."""
        if type(value) is not Unknown:
            return bool(value != value)
        known = self._known
        if (is_text := known.knows(value, Fact.TEXT)) and self.is_strict:
            known.ask(value, Fact.NUMBER)
        known.assume(value, Fact.NUMBER)
        return not is_text and known.ask(value, Fact.NAN)

    def compare(self, left: Any, symbol: str, right: Any) -> Any:
        """Do as `rules.compare` does."""
        known = self._known
        left, right = known.current(left), known.current(right)
        if type(left) is not Unknown:
            if type(right) is not Unknown:
                return rules.compare(left, symbol, right, self._enums)
            left, symbol, right = right, _MIRRORED[symbol], left
        if type(right) is Unknown:
            may_be_text = known.knows(right, Fact.TEXT) is not False
            if may_be_text and known.ask(left, Fact.TEXT) and known.ask(right, Fact.TEXT):
                return self._compare_texts(left, symbol, right)
        elif isinstance(right, Enum):  # which is compared by its name or by its value
            return self._unknown_result(symbol, (left, right), float)
        elif type(right := rules.plain(right)) is str:
            number = spelled_number(right, self._enums)
            if number is None or known.ask(left, Fact.TEXT):
                known.assume(left, Fact.TEXT)
                return self._compare_texts(left, symbol, right)
            right = number
        else:
            rules.number(right, symbol)
        if self._is_nan(left) or self._is_nan(right):
            return UNDECIDED
        if symbol not in ("==", "!=") or (type(right) is not Unknown and right not in (0, 1)):
            known.assume(left, Fact.AMOUNT)
        return _OUTCOMES[symbol][known.choose_range(left, right, _OUTCOMES[symbol])]

    def _compare_texts(self, left: Unknown, symbol: str, right: Any) -> float:
        order = 0
        if not self._known.is_same_text(left, right):
            is_ordered = symbol not in ("==", "!=")
            is_less = is_ordered and self._known.ask(self._known.derive("<", left, right), Fact.YES)
            order = -1 if is_less else 1
        return YES if rules.COMPARISONS[symbol](order, 0) else NO

    def is_same(self, value: Any, constant: Any) -> bool:
        """Do as `rules.is_same` does. Only the first may be Unknown."""
        known, value = self._known, self._known.current(value)
        if type(value) is not Unknown:
            return rules.is_same(value, constant)
        if type(constant) is str:
            if known.ask(value, Fact.TEXT):
                return known.is_same_text(value, constant)
            if (constant := spelled_number(constant, {})) is None:
                return False
        if type(constant) not in (bool, int, float):
            return known.ask(known.derive("is", value, constant), Fact.YES)
        return known.ask(value, Fact.NUMBER) and self.compare(value, "==", constant) is YES

    def calculate(self, symbol: str, *operands: Any) -> Any:
        """Apply a unary or a binary operator, other than a test."""
        known, operands = self._known, tuple(map(self._known.current, operands))
        unknown = [each for each in operands if type(each) is Unknown]
        if not unknown:
            table: Any = rules.UNARY if len(operands) == 1 else rules.BINARY
            return table[symbol](*operands)
        are_texts = {
            known.knows(each, Fact.TEXT) if type(each) is Unknown else isinstance(each, str)
            for each in operands
        }
        if symbol == ".." or (symbol == "+" and False not in are_texts):
            is_text = symbol == ".." or True in are_texts
            return self._unknown_result(symbol, operands, str if is_text else None)
        for each in unknown:
            known.assume(each, Fact.TEXT, False)
        if symbol in ("+", "-") and len(operands) == 2 and known.knows(unknown[0], Fact.WHOLE):
            left, right = operands
            if _is_whole(right):
                return known.shifted(left, right if symbol == "+" else -right, float)
            if _is_whole(left) and symbol == "+":
                return known.shifted(right, left, float)
        return self._unknown_result(symbol, operands, float)

    def call(self, function: str, arguments: Sequence[Any]) -> Any:
        """Call a function."""
        known, arguments = self._known, list(map(self._known.current, arguments))
        if not any(type(each) is Unknown for each in arguments):
            return FUNCTIONS[function].apply(arguments)
        if function == "in" and _can_list(arguments[1]):
            wanted, among = arguments
            if not known.knows(wanted, Fact.TEXT) and known.ask(wanted, Fact.NAN):
                return UNDECIDED
            return YES if any(self.is_same(wanted, each) for each in among) else NO
        if function == "len" and known.knows(arguments[0], Fact.TEXT) is False:
            known.assume(arguments[0], Fact.NUMBER, False)
        kinds = {"len": int, "[]": None, "int": ANY_NUMBER, "round": ANY_NUMBER}
        result = self._unknown_result(function, arguments, kinds.get(function, float))
        if function in ("len", "abs", "hypot", "sqrt"):
            known.choose_range(result, 0, [(0, NO_LIMIT)])
        return result

    def _unknown_result(self, operation: str, operands: Sequence[Any], kind: type | None) -> Any:
        self._on_calculation()
        return self._known.derive(operation, *map(rules.decided, operands), kind=kind)

    def stored(self, old: Any, new: Any, key: str) -> Any:
        """Return what a key that holds `old` stores for `new`, as `rules.kept` does."""
        known = self._known
        old, new = known.current(old), known.current(new)
        if type(old) is not Unknown:
            if type(new) is not Unknown:
                return new if type(new) is type(old) else rules.kept(old, new, key, self._enums)
            if isinstance(old, Enum):
                return known.fresh()
            if old is MISSING or type(old := rules.plain(old)) not in (str, int, float):
                return new
            holds_text = type(old) is str
        elif not (holds_text := bool(known.knows(old, Fact.TEXT))):
            is_number = known.knows(old, Fact.NUMBER) and known.knows(old, Fact.TEXT) is False
            if not is_number and not known.ask(known.fresh(), Fact.YES):
                return new  # as a key that holds text, a message or None does
        if holds_text and type(new) is Unknown:
            known.assume(new, Fact.TEXT)
            return new
        if holds_text:
            return rules.kept("", new, key, self._enums)
        if type(new) is not Unknown:
            new = rules.kept(0.0, new, key, self._enums)
        if self._is_nan(new):
            return math.nan
        kind = float if type(old) is float else ANY_NUMBER
        result = known.shifted(new, 0, kind) if type(new) is Unknown else known.number(new, kind)
        if type(new) is not Unknown or known.knows(new, Fact.AMOUNT):
            known.assume(result, Fact.AMOUNT)
        return result
