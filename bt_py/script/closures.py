"""Turns a syntax tree into functions that evaluate it by the rules in `rules.py`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.values import Enums
from bt_py.script import rules, syntax
from bt_py.script.fields import as_step, peek, read
from bt_py.script.functions import FUNCTIONS
from bt_py.script.rules import YES

Evaluate = Callable[[], Any]
# A step of a stack machine: an operand to push, or the symbol to apply to the top two values.
_Step = Evaluate | str
# An entry, how to compare it, and the number to compare it with.
_Limit = tuple[Entry, Callable[[Any, Any], bool], float]


class Scope(Protocol):
    """Where a script finds its keys: a blackboard, or a view of a message's fields."""

    def entry(self, key: str) -> Entry:
        """Return the entry that `key` means. Called at bind, never in a tick."""


class _Bound(NamedTuple):
    """How to evaluate one node: as a function, or as steps among those of a Binary around it."""

    evaluate: Evaluate
    steps: list[_Step]


class Binder:
    """Binds expressions to the entries of one scope. A name in `constants` hides a key."""

    def __init__(self, scope: Scope, enums: Enums, constants: Sequence[Enums]) -> None:
        self._scope = scope
        self._enums = enums
        self._constants = constants

    def bind(self, statements: Sequence[syntax.Expression]) -> Evaluate:
        """Return a function that evaluates the statements and gives the value of the last."""
        *earlier, last = (syntax.fold(each, self._bind_node).evaluate for each in statements)

        def in_order() -> Any:
            for statement in earlier:
                statement()
            return last()

        return in_order if earlier else last

    def steps(self, path: syntax.Name | syntax.Index) -> Callable[[], tuple[str, ...]]:
        """Return a function that gives the steps of a path, after its key."""
        if isinstance(path, syntax.Name):
            return _constant(path.fields)
        return _steps(path.base.fields, [self.bind([step]) for step in path.steps])

    def speed_up(self, test: syntax.Expression, general: Callable[[], bool]) -> Callable[[], bool]:
        """Give the most common kind of condition, as in `x > 0.5 && y < 3`, a short cut.

        It answers while all the keys hold plain numbers, and leaves the rest to `general`.
        """
        parts: tuple[syntax.Expression, ...] = (test,)
        if isinstance(test, syntax.Binary) and test.symbols[0] == "&&":
            parts = test.operands
        limits: list[_Limit] = []
        for part in parts:
            match part:
                case syntax.Comparison((syntax.Name(key, ()), syntax.Number(limit)), (symbol,)):
                    limits.append((self._entry(key), rules.COMPARISONS[symbol], limit))
                case _:
                    return general
        return _within_limits(limits, general)

    def _bind_node(self, node: syntax.Expression, children: list[_Bound]) -> _Bound:
        parts = [child.evaluate for child in children]
        match node:
            case syntax.Number() | syntax.Text():
                evaluate = _constant(node.value)
            case syntax.Name():
                evaluate = _name(self._entry(node.key), node.fields)
            case syntax.Index():
                evaluate = _index(self._entry(node.base.key), _steps(node.base.fields, parts[1:]))
            case syntax.Unary():
                evaluate = _unary(node.symbol, *parts)
            case syntax.Binary():
                return _binary(node, children)
            case syntax.Comparison():
                evaluate = _comparison(parts, node.symbols, self._enums)
            case syntax.Choice():
                evaluate = _choice(*parts)
            case syntax.Call():
                evaluate = self._call(node, parts)
            case syntax.Assignment():
                evaluate = _assignment(node, self._scope.entry(node.key), parts[0], self._enums)
        return _Bound(evaluate, [evaluate])

    def _call(self, node: syntax.Call, arguments: list[Evaluate]) -> Evaluate:
        apply = FUNCTIONS[node.function].apply
        names = [each for each in node.arguments if isinstance(each, syntax.Name)]
        entries = [self._entry(name.key) for name in names]
        if node.function == "len" and names:  # a list need not be decoded to be counted
            return lambda: apply([peek(entries[0], names[0].fields)])

        def evaluate() -> Any:
            value = apply([argument() for argument in arguments])
            if (
                type(value) is float and value != value
            ):  # a fed list with no reading in it is no data
                for entry in entries:
                    entry.refuse_nan(value)
            return value

        return evaluate

    def _entry(self, key: str) -> Entry:
        for table in self._constants:
            if key in table:
                return Entry(key, float(table[key]))
        return self._scope.entry(key)


def _constant(value: object) -> Evaluate:
    return lambda: value


def _name(entry: Entry, fields: tuple[str, ...]) -> Evaluate:
    if fields:
        return lambda: read(entry, fields)

    def evaluate() -> Any:
        value = entry.value
        return read(entry) if value is MISSING else value

    return evaluate


def _steps(written: tuple[str, ...], others: list[Evaluate]) -> Callable[[], tuple[str, ...]]:
    return lambda: (*written, *[as_step(step()) for step in others])


def _index(entry: Entry, steps: Evaluate) -> Evaluate:
    return lambda: read(entry, steps())


def _unary(symbol: str, operand: Evaluate) -> Evaluate:
    apply = rules.UNARY[symbol]
    return lambda: apply(operand())


def _binary(node: syntax.Binary, operands: list[_Bound]) -> _Bound:
    steps = list(operands[0].steps)
    for symbol, operand in zip(node.symbols, operands[1:], strict=True):
        steps += [*operand.steps, symbol]
    if len(steps) > 3:
        return _Bound(_stack_machine(steps), steps)
    left, right = operands[0].evaluate, operands[1].evaluate
    apply = rules.BINARY[node.symbols[0]]
    return _Bound(lambda: apply(left(), right()), steps)


def _stack_machine(steps: list[_Step]) -> Evaluate:
    """Evaluate any number of binary operators, however they nest, in one Python frame."""

    def evaluate() -> Any:
        stack: list[Any] = []
        for step in steps:
            if isinstance(step, str):
                right = stack.pop()
                stack[-1] = rules.BINARY[step](stack[-1], right)
            else:
                stack.append(step())
        return stack[0]

    return evaluate


def _within_limits(limits: list[_Limit], general: Callable[[], bool]) -> Callable[[], bool]:
    def holds() -> bool:
        result = True
        for entry, compare, limit in limits:
            value = entry.value
            if not ((type(value) is float and value == value) or type(value) is int):
                return general()
            try:
                if not compare(value, limit):
                    result = False
            except OverflowError:  # a huge integer, which `general` reports
                return general()
        return result

    return holds


def _comparison(operands: list[Evaluate], symbols: Sequence[str], enums: Enums) -> Evaluate:
    first, second = operands[:2]
    if len(symbols) == 1:
        return lambda: rules.compare(first(), symbols[0], second(), enums)
    links = list(zip(symbols, operands[1:], strict=True))

    def evaluate() -> Any:
        left = first()
        for symbol, operand in links:
            right = operand()
            outcome = rules.compare(left, symbol, right, enums)
            if outcome is not YES:
                return outcome
            left = right
        return YES

    return evaluate


def _choice(test: Evaluate, yes: Evaluate, no: Evaluate) -> Evaluate:
    return lambda: rules.decided(yes() if rules.nonzero(test(), "?") else no())


def _assignment(node: syntax.Assignment, entry: Entry, source: Evaluate, enums: Enums) -> Evaluate:
    update = rules.BINARY.get(node.operator)
    entry.has_writer = True

    def evaluate() -> Any:
        if entry.value is MISSING:
            rules.check_empty(entry, node.symbol)
        new = rules.decided(source())
        old = entry.get()
        if update is not None:
            new = update(old, new)
        if type(new) is not type(old):
            new = rules.kept(old, new, entry.key, enums)
        entry.set(new)
        return new

    return evaluate
