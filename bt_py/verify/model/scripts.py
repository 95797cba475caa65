"""Reads scripts for their tests on free values, which are those that the world decides.

A comparison of a free value with a constant is followed exactly. Any other use of one, such as
`a + b > 1`, is replaced by a guess: a name that may give any answer. A function's result that is
compared with constants, as in `min(scan) > 0.5`, is a guess that may be any number.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.core.data.values import Enums
from bt_py.script import Program, syntax
from bt_py.script.program import SPELLINGS
from bt_py.script.syntax import (
    Assignment,
    Binary,
    Call,
    Choice,
    Comparison,
    Expression,
    Name,
    Unary,
)
from bt_py.verify.model.values import TRUTH, WHOLE, Test, Values

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_USUAL_NUMBERS = (1.0, 0.0, 100.0, -100.0)
_LONGEST_SAMPLE = 100


class Guess(NamedTuple):
    """Stands for a test that cannot be followed exactly, or for such an assignment to `target`."""

    text: str
    """The script that it is part of."""
    identity: tuple[Any, ...]
    """The same for two guesses that ask the same of the same entries."""
    reads: tuple[Entry, ...]
    reads_all: bool
    """Whether it reads all of those each time."""
    target: Entry | None
    result: Entry | None = None
    """For a function's result: the entry that has its tests."""


class Rewritten(Program):
    """A script with guesses in it. It has the text and the keys of the original."""

    __slots__ = ("_original",)

    def __init__(self, original: Program, statements: Sequence[Expression]) -> None:
        self._original, self.text, self.statements = original, original.text, tuple(statements)

    def reads(self, enums: Enums) -> tuple[str, ...]:
        return self._original.reads(enums)


class _Origin(Enum):
    TREE = auto()
    """The tree computes the value, or it is the outcome of a test."""
    FREE = auto()
    """It is a free key or field, as it is."""
    DERIVED = auto()
    """It is computed from free values."""


class _Part(NamedTuple):
    expression: Expression
    origin: _Origin


class ScriptReader:
    """`free` are the free entries. `listed` has all the values of those that have only a few."""

    def __init__(
        self, free: Collection[Entry], listed: Mapping[Entry, list[Any]], enums: Enums
    ) -> None:
        self.values = Values(enums)
        self.guesses: dict[str, Guess] = {}
        """By the key of the main blackboard that the rewritten scripts read."""
        self.freed: set[Entry] = set()
        """The entries that scripts give free values."""
        self.hides_assignment = False
        """Whether a guess has swallowed an assignment, so that no proof is possible."""
        self.untested: Collection[Entry] = ()
        """Free entries whose values do not matter. A copy to one of them is not followed."""
        self.restless: Collection[Entry] = ()
        """Free entries that may change at any moment. Every use of one is a guess."""
        self._results: dict[tuple[Any, ...], Entry] = {}
        self._free, self._listed, self._enums = free, listed, enums

    def read(self, program: Program, board: Blackboard, is_condition: bool) -> Program:
        """Note a script's tests, and return it with guesses where it needs them."""
        self._board, self._text, count = board, program.text, len(self.guesses)
        parts = [syntax.fold(each, self._read_part) for each in program.statements]
        statements = [self._as_statement(part) for part in parts[:-1]]
        statements.append((self._as_truth if is_condition else self._as_statement)(parts[-1]))
        return program if count == len(self.guesses) else Rewritten(program, statements)

    def _read_part(self, node: Expression, parts: list[_Part]) -> _Part:
        plain = [part.expression for part in parts]
        match node:
            case Name() if self._entry(node) in self.restless:
                return _Part(node, _Origin.DERIVED)
            case Name():
                is_free = self._entry(node) in self._free
                return _Part(node, _Origin.FREE if is_free else _Origin.TREE)
            case Unary(symbol="!"):
                return _Part(Unary("!", self._as_truth(parts[0])), _Origin.TREE)
            case Binary() if node.symbols[0] in ("&&", "||"):
                return _Part(Binary(tuple(map(self._as_truth, parts)), node.symbols), _Origin.TREE)
            case Comparison():
                return _Part(
                    self._compare(Comparison(tuple(plain), node.symbols), parts), _Origin.TREE
                )
            case Assignment():
                return self._assign(node._replace(value=plain[0]), parts[0])
            case Choice():
                plain[0], parts = self._as_truth(parts[0]), parts[1:]
        is_own = all(part.origin is _Origin.TREE for part in parts)
        return _Part(syntax.with_children(node, plain), _Origin.TREE if is_own else _Origin.DERIVED)

    def _entry(self, name: Name) -> Entry | None:
        is_constant = name.key in self._enums or name.key in SPELLINGS
        return None if is_constant else self._board.entry(name.key)

    def _note(self, name: Expression, test: Test) -> None:
        assert isinstance(name, Name)
        self.values.test(self._board.entry(name.key), name.fields, test)

    def _as_truth(self, part: _Part) -> Expression:
        if part.origin is _Origin.FREE:
            self._note(part.expression, Test(TRUTH))
        return self._guess(part.expression) if part.origin is _Origin.DERIVED else part.expression

    def _as_statement(self, part: _Part) -> Expression:
        is_calculation = not isinstance(part.expression, Assignment | Name)
        is_inexact = is_calculation and part.origin is _Origin.DERIVED
        return self._guess(part.expression) if is_inexact else part.expression

    def _constants(self, node: Expression) -> list[Any] | None:
        """Return all the values that an expression can have, if those are known."""
        match node:
            case syntax.Truth():
                return [bool(node.value)]
            case syntax.Number() | syntax.Text():
                return [node.value]
            case Name(key, ()) if key in self._enums:
                return [self._enums[key]]
            case Name(key, ()) if key in SPELLINGS:
                return [bool(SPELLINGS[key])]
            case Name(key, ()):
                return self._listed.get(self._board.entry(key))
        return None

    def _compare(self, node: Comparison, parts: list[_Part]) -> Expression:
        tests: dict[int, list[Test]] = {}
        for left, symbol in enumerate(node.symbols):
            for at, how, other in ((left, symbol, left + 1), (left + 1, _MIRRORED[symbol], left)):
                one, origin = parts[at]
                if origin is not _Origin.TREE:
                    constants = self._constants(parts[other].expression)
                    is_followed = origin is _Origin.FREE or isinstance(one, Call)
                    if not is_followed or constants is None:
                        return self._guess(node)
                    tests.setdefault(at, []).extend(Test(how, each) for each in constants)
        operands = [part.expression for part in parts]
        for at, own in tests.items():
            if isinstance(operands[at], Call):
                operands[at] = self._guess_result(operands[at], own)
                continue
            for test in own:
                self._note(operands[at], test)
        return Comparison(tuple(operands), node.symbols)

    def _guess_result(self, call: Expression, tests: Sequence[Test]) -> Name:
        """Return a name for the number that a function gives. Like calls share their tests."""
        limits = [test.constant for test in tests if isinstance(test.constant, int | float)]
        name = self._guess(call, limits=limits)
        guess = self.guesses[name.key[1:]]
        result = self._results.setdefault(guess.identity, Entry(name.key))
        self.guesses[name.key[1:]] = guess._replace(identity=(result,), result=result)
        for test in tests:
            self.values.test(result, (), test)
        return name

    def _assign(self, node: Assignment, value: _Part) -> _Part:
        target = self._board.entry(node.key)
        if value.origin is _Origin.TREE and not (node.operator and target in self._free):
            return _Part(node, _Origin.DERIVED if target in self._free else _Origin.TREE)
        self.freed.add(target)
        source = value.expression
        is_copy = isinstance(source, Name) and self._entry(source) not in self.restless
        if isinstance(source, Name) and is_copy and not node.operator:
            self.values.copy(self._board.entry(source.key), source.fields, target)
            if target not in self.untested:
                self._note(source, Test(WHOLE))  # a key that holds an integer refuses the rest
                return _Part(node, _Origin.DERIVED)
        return _Part(self._guess(source, target), _Origin.DERIVED)

    def _guess(
        self, node: Expression, target: Entry | None = None, limits: Sequence[float] = ()
    ) -> Name:
        inside = list(syntax.walk(node))
        names = [each for each in inside if isinstance(each, Name)]
        reads = tuple(filter(None, map(self._entry, names)))
        is_nested = any(name.key[1:] in self.guesses for name in names)
        if any(isinstance(each, Assignment) for each in inside) or any(
            self.guesses[name.key[1:]].target for name in names if name.key[1:] in self.guesses
        ):
            self.hides_assignment = True
        self._note_samples(inside, limits)
        branches = any(
            isinstance(each, Choice) or (isinstance(each, Comparison) and len(each.symbols) > 1)
            for each in inside
        )
        blank = syntax.Text("")
        shape = tuple(
            repr(syntax.with_children(each, [blank] * len(syntax.children(each))))
            for each in inside
        )
        key = f"?{len(self.guesses)}"
        self.guesses[key] = Guess(
            self._text, (shape, reads), reads, not branches and not is_nested, target
        )
        return Name(f"@{key}")

    def _note_samples(self, inside: Sequence[Expression], limits: Sequence[float]) -> None:
        """Note values that may turn a calculation either way, so that stories can be found."""
        numbers = [*limits, *(each.value for each in inside if isinstance(each, syntax.Number))]
        near = [float(number + step) for number in numbers[:2] for step in (0, 1, -1)]
        lengths = [int(each) for each in (1, 0, *near) if 0 <= each <= _LONGEST_SAMPLE]
        calls = [each for each in inside if isinstance(each, Call) and each.function == "len"]
        lists = [argument for call in calls for argument in call.arguments]
        for name in (each for each in inside if isinstance(each, Name)):
            if (entry := self._entry(name)) in self._free and entry is not None:
                samples: list[Any] = [*_USUAL_NUMBERS, *near]
                if name in lists:
                    samples = [
                        (item,) * length for item in _USUAL_NUMBERS[:3] for length in lengths
                    ]
                self.values.sample(entry, name.fields, samples)
