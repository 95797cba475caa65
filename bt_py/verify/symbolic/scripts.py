"""Runs scripts and paths in a proof. A key that the proof does not follow may hold anything."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

from bt_py.core.data.blackboard import MISSING, Computed, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import Enums
from bt_py.core.errors import MissingEntry, TreeError
from bt_py.core.record import current_tick
from bt_py.script import Program, fields, rules, syntax
from bt_py.script.closures import Evaluate, Scope
from bt_py.script.paths import Path, read_path
from bt_py.script.program import SPELLINGS
from bt_py.script.rules import NO, UNDECIDED, YES
from bt_py.verify.symbolic.knowledge import Fact, Knowledge, Unknown
from bt_py.verify.symbolic.operations import Operations


class Later:
    """A value that is chosen only if it matters. So `a && b && c` has 4 cases, and not 8."""

    __slots__ = ("find", "value")

    def __init__(self, find: Evaluate) -> None:
        self.find, self.value = find, MISSING


def now(value: Any) -> Any:
    """Return a value, after choosing it if it is Later."""
    if type(value) is not Later:
        return value
    if value.value is MISSING:
        value.value = now(value.find())
    return value.value


class Keys(Protocol):
    """What a proof knows of the keys."""

    def follows(self, entry: Entry) -> bool:
        """Tell whether the entry's value is true to the run."""

    def any_value(self, entry: Entry) -> Unknown:
        """Return what may be read from an entry that it does not follow."""

    def on_read(self, entry: Entry) -> None:
        """Raise NoData if the key has none, as it may after a failure for lack of data."""

    def on_count(self, entry: Entry) -> bool:
        """Tell whether to stop listing the values of a key that is calculated from itself."""

    def on_calculation(self, script: str) -> None:
        """Note that a script's result is one of which nothing is known."""


class Evaluator:
    """Binds expressions as `Binder` does."""

    def __init__(self, keys: Keys, known: Knowledge, enums: Enums) -> None:
        self._keys, self._known, self._enums = keys, known, enums
        self.operations = Operations(known, enums, self._on_calculation)
        self.script = ""
        """The text of the one that is running, unless nothing is done with its result."""
        self._paths: dict[Entry, Evaluate] = {}

    def _on_calculation(self) -> None:
        if self.script:
            self._keys.on_calculation(self.script)

    def read(self, entry: Entry) -> Any:
        """Return the value of any entry. It may be Unknown, Later or MISSING."""
        if isinstance(entry, Feed):
            can_wait = entry.has_stand_in() and not entry.chosen_by and current_tick.get() is None
            return Later(entry.peek) if can_wait else entry.peek()
        if isinstance(entry, Computed) and not entry.has_writer and entry.value is MISSING:
            return self._compute(entry)
        if not self.operations.is_strict:
            self._keys.on_read(entry)
        if not self._keys.follows(entry):
            may_be_empty = isinstance(entry, Computed) and self._either()
            return self._compute(entry) if may_be_empty else self._keys.any_value(entry)
        if isinstance(entry, Computed) and entry.value is MISSING:
            return self._compute(entry)
        return self._known.current(entry.value)

    def _either(self) -> bool:
        return self._known.ask(self._known.fresh(), Fact.YES)

    def _compute(self, entry: Any) -> Any:
        if not isinstance(entry, fields.PathEntry):  # text that is filled in
            if MISSING in [self.read(each) for each in entry.inputs]:
                raise MissingEntry(f"a value is missing from '{entry.key}'")
            return self._known.fresh(str)
        if entry not in self._paths:
            path = read_path(entry.key)
            assert path is not None
            self._paths[entry] = self.bind(path.expression, PathScope(path, entry), {})
        try:
            return self._paths[entry]()
        except TreeError as error:
            if entry.has_writer or not isinstance(error, MissingEntry):
                return MISSING
            raise

    def bind(self, expression: syntax.Expression, scope: Scope, enums: Enums) -> Evaluate:
        """Return a function that evaluates an expression. Its result may be Later."""
        bind_node = partial(self._bind_node, scope, {**SPELLINGS, **enums})
        evaluate: Evaluate = syntax.fold(expression, bind_node)
        return evaluate

    def _bind_node(
        self, scope: Scope, constants: Enums, node: syntax.Expression, parts: list[Evaluate]
    ) -> Evaluate:
        match node:
            case syntax.Number(value) | syntax.Text(value):
                return lambda: value
            case syntax.Name(key) if key in constants:
                return lambda: float(constants[key])
            case syntax.Name(key, steps):
                return partial(self._find, scope.entry(key), steps, ())
            case syntax.Index(base):
                return partial(self._find, scope.entry(base.key), base.fields, parts[1:])
            case syntax.Unary("!"):
                return lambda: self._later(self._negate, parts[0]())
            case syntax.Unary(symbol):
                return lambda: self.operations.calculate(symbol, now(parts[0]()))
            case syntax.Binary(_, symbols):
                return partial(self._binary, parts, symbols)
            case syntax.Comparison(operands, symbols):
                keys = [it.key if isinstance(it, syntax.Name) else None for it in operands]
                read = [scope.entry(it) if it and it not in constants else None for it in keys]
                return partial(self._chain, parts, symbols, read)
            case syntax.Choice():
                return partial(self._choice, *parts)
            case syntax.Call(function, arguments):
                names = [each.key for each in arguments if isinstance(each, syntax.Name)]
                entries = [scope.entry(key) for key in names if key not in constants]
                return partial(self._call, function, parts, entries)
        assert isinstance(node, syntax.Assignment)
        return partial(self._assign, node, scope.entry(node.key), parts[0], is_counting(node))

    def _later(self, test: Callable[..., Any], *operands: Any) -> Any:
        return test(*operands) if self.operations.is_strict else Later(partial(test, *operands))

    def _value(self, value: Any) -> Any:
        return self._known.current(now(value))

    def _find(self, entry: Entry, written: Sequence[str], others: Sequence[Evaluate]) -> Any:
        steps = [*written, *[self._value(each()) for each in others]]
        value, known = self.read(entry), self._known
        if value is MISSING:
            raise TreeError(f"'{entry.key}' has no value")
        if not steps:
            return value
        value = self._value(value)
        steps = [each if type(each) is Unknown else fields.as_step(each) for each in steps]
        if type(value) is not Unknown and not any(type(each) is Unknown for each in steps):
            return fields.read(Entry(entry.key, value), tuple(steps))
        for step in steps:
            if type(value) is Unknown:
                known.assume(value, Fact.NUMBER, False)
            value = known.derive("part", value, step)
        is_missing = type(value) is Unknown and known.ask(value, Fact.MISSING)
        if not isinstance(_start_of(entry), Feed):
            if is_missing:
                raise MissingEntry(f"'{entry.key}' has no such part")
        elif is_missing:  # or NaN, which is no data either
            entry.refuse_nan(math.nan)
            return known.fresh()
        elif type(value) is Unknown:
            known.assume(value, Fact.NAN, False)
        return value

    def _negate(self, value: Any) -> float:
        return NO if self.operations.nonzero(self._value(value), "!") else YES

    def _binary(self, parts: Sequence[Evaluate], symbols: Sequence[str]) -> Any:
        value = parts[0]()
        for symbol, part in zip(symbols, parts[1:], strict=True):
            if symbol in ("&&", "||"):
                value = self._later(self._logic, value, symbol, part())
            else:
                value = self.operations.calculate(symbol, now(value), now(part()))
        return value

    def _logic(self, left: Any, symbol: str, right: Any) -> Any:
        first = self.operations.truth(self._value(left))
        is_settled = bool(first) is (symbol == "||") and not self.operations.is_strict
        second = first if is_settled else self.operations.truth(self._value(right))
        return rules.BINARY[symbol](*(UNDECIDED if it is None else it for it in (first, second)))

    def _compare(self, left: Any, symbol: str, right: Any, read: Sequence[Entry | None]) -> Any:
        if not self.operations.is_strict and not all(map(self._keys.follows, filter(None, read))):
            return YES if self._either() else NO  # a fact about a value that is read once is no use
        return self.operations.compare(now(left), symbol, now(right))

    def _chain(
        self, parts: Sequence[Evaluate], symbols: Sequence[str], read: Sequence[Entry | None]
    ) -> Any:
        left = parts[0]()
        for at, symbol in enumerate(symbols[:-1]):
            outcome = self._compare(left, symbol, left := parts[at + 1](), read[at : at + 2])
            if outcome is not YES:
                return outcome
        return self._later(self._compare, left, symbols[-1], parts[-1](), read[-2:])

    def _choice(self, test: Evaluate, yes: Evaluate, no: Evaluate) -> Any:
        branch = yes if self.operations.nonzero(self._value(test()), "?") else no
        return rules.decided(now(branch()))

    def _call(self, function: str, parts: Sequence[Evaluate], entries: Sequence[Entry]) -> Any:
        value = self.operations.call(function, [now(part()) for part in parts])
        if function == "[]" or not any(isinstance(_start_of(each), Feed) for each in entries):
            return value
        if self._known.ask(value, Fact.NAN) if type(value) is Unknown else value != value:
            for entry in entries:
                entry.refuse_nan(math.nan)
        return value

    def _assign(self, node: syntax.Assignment, entry: Entry, source: Evaluate, counts: bool) -> Any:
        if node.operator:
            self._keys.on_read(entry)
        if not self._keys.follows(entry):
            script, self.script = self.script, ""
            with self._known.forgetting_results():
                source()  # which may lack data
            self.script = script
            return self._known.fresh()
        if entry.value is MISSING and node.symbol != ":=":
            raise TreeError(f"'{entry.key}' has no value for '{node.symbol}' to change")
        new = rules.decided(now(source()))
        if node.operator:
            new = self.operations.calculate(node.operator, entry.value, new)
        new = self.operations.stored(entry.value, new, entry.key)
        if counts and self._keys.on_count(entry) and type(new) in (int, float) and new == new:
            new = self._known.number(new)
            self._known.assume(new, Fact.AMOUNT)
        entry.set(new)
        return new


def _start_of(entry: Entry) -> Entry:
    while isinstance(entry, fields.PathEntry):
        entry = entry.inputs[0]
    return entry


def is_counting(node: syntax.Assignment) -> bool:
    """Tell whether a key is calculated from itself, and so may have any number of values."""
    inside = list(syntax.walk(node.value))
    is_read = any(isinstance(each, syntax.Name) and each.key == node.key for each in inside)
    symbols = {it for each in inside if isinstance(each, syntax.Binary) for it in each.symbols}
    return bool(node.operator or (is_read and symbols - {"&&", "||"}))


class PathScope:
    """The keys in a path, as its entry has bound them."""

    def __init__(self, path: Path, entry: Computed) -> None:
        self._entries = dict(zip(path.keys, entry.inputs, strict=True))

    def entry(self, key: str) -> Entry:
        """Return one of them."""
        return self._entries[key]


class ProofScript(Program):
    """A script that an Evaluator runs. A rule's `is_strict`, since an error in it breaks it."""

    __slots__ = ("_evaluator", "_is_strict")

    def __init__(self, script: Program, evaluator: Evaluator, is_strict: bool = False) -> None:
        self.text, self.statements = script.text, script.statements
        self._evaluator, self._is_strict = evaluator, is_strict

    def bind(self, scope: Scope, enums: Enums) -> Callable[[], object]:
        return self._bind(scope, enums, lambda _: None)

    def bind_condition(self, scope: Scope, enums: Enums) -> Callable[[], bool]:
        evaluator = self._evaluator
        truth = evaluator.operations.truth
        return self._bind(scope, enums, lambda it: truth(evaluator._value(it)) is True)

    def _bind(self, scope: Scope, enums: Enums, conclude: Callable[[Any], Any]) -> Evaluate:
        evaluator = self._evaluator
        statements = [evaluator.bind(each, scope, enums) for each in self.statements]

        def run() -> Any:
            evaluator.script, evaluator.operations.is_strict = self.text, self._is_strict
            try:
                return conclude([statement() for statement in statements][-1])
            except OverflowError as error:
                raise self._blame(error) from None
            finally:
                evaluator.script, evaluator.operations.is_strict = "", False

        return run
