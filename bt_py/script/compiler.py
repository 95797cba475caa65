"""Turns the shape of a script into Python.

The source is put together from this file's templates and the shape's placeholders. Names, text
and numbers reach the compiled function only as arguments. Its statements are flat, one or two for
each operator, so neither compiling nor running a long script takes more stack than a short one.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.core.errors import TreeError
from bt_py.script import fields, rules
from bt_py.script.grammar import syntax_tree, token_index
from bt_py.script.tokens import Mistake, quote

MAX_NESTING = 64

_NESTING = ("group", "unary", "choice", "assignment")
_IS_TEXT = "type({0}) is str"
_IS_NUMBER = "(type({0}) is float or type({0}) is int or type({0}) is bool)"
_EQUAL = "({a} == {b} or type({a}) is not str and -2**-23 <= {a} - {b} <= 2**-23)"
_TEMPLATE = """\
def bind(text, enums, {operands}):
 def run():
  try:
{body}
  except (TreeError, OverflowError) as error:
   raise blame(text, error) from error.__cause__
 return run
"""

Binder = Callable[..., Callable[[], Any]]


class _Kind(Enum):
    """What is known of a value before the script runs."""

    INTEGER = auto()
    REAL = auto()
    TEXT = auto()
    TEST = auto()  # True or False, standing for 1.0 or 0.0; None after a test on NaN
    ANY = auto()


_LITERALS = {"i": _Kind.INTEGER, "r": _Kind.REAL, "t": _Kind.TEXT}
_NUMBERS = (_Kind.INTEGER, _Kind.REAL)


class _Value(NamedTuple):
    """A placeholder, or the variable `v<slot>` that holds a result."""

    name: str
    kind: _Kind


# A step yields each subtree that it needs, with the first slot that the subtree may overwrite,
# and is sent that subtree's value.
_Step = Generator[tuple[Any, int], _Value, _Value]


class Shape:
    """The code that all the scripts of one shape share.

    `targets` are the placeholders that are assigned, and `updated` those also read in doing so.
    """

    def __init__(self, shape: str) -> None:
        self.targets: set[str] = set()
        self.updated: set[str] = set()
        self._shape = shape
        self._lines: list[str] = []
        self._indent = 3
        self._result = self._walk(syntax_tree(shape))

    @cached_property
    def bind(self) -> Binder:
        """Takes a script's text, enums and operands; gives a function that returns its value."""
        name, kind = self._result
        return self._compile(f"1.0 if {name} else 0.0" if kind is _Kind.TEST else name)

    @cached_property
    def bind_condition(self) -> Binder:
        """The same, for a function that returns True or False."""
        return self._compile(f"True if {_truth(self._result)} else False")

    def _compile(self, result: str) -> Binder:
        source = _TEMPLATE.format(
            operands=", ".join(word for word in self._shape.split() if word.isalnum()),
            body="\n".join([*self._lines, f"   return {result}"]),
        )
        made: dict[str, Binder] = {}
        exec(compile(source, "<bt_py script>", "exec"), _GLOBALS, made)
        return made["bind"]

    def _walk(self, tree: Any) -> _Value:
        stack = [(self._start(0, *tree.children), 0)]
        value: Any = None
        while stack:
            step, depth = stack[-1]
            try:
                tree, slot = step.send(value)
            except StopIteration as stop:
                stack.pop()
                value = stop.value
                continue
            if tree.data == "operand":
                value = self._operand(slot, str(tree.children[0]))
                continue
            depth += tree.data in _NESTING
            if depth > MAX_NESTING:
                token = next(child for child in tree.children if isinstance(child, str))
                raise self._mistake(f"a script may be nested {MAX_NESTING} levels deep", token)
            stack.append((getattr(self, f"_{tree.data}")(slot, *tree.children), depth))
            value = None
        result: _Value = value
        return result

    def _mistake(self, message: str, token: Any) -> Mistake:
        return Mistake(message, token_index(self._shape, token))

    def _emit(self, line: str) -> None:
        self._lines.append(" " * self._indent + line)

    def _store(self, slot: int, expression: str, kind: _Kind) -> _Value:
        if expression != f"v{slot}":
            self._emit(f"v{slot} = {expression}")
        return _Value(f"v{slot}", kind)

    @contextmanager
    def _block(self, opening: str) -> Iterator[None]:
        self._emit(opening)
        self._indent += 1
        yield
        self._indent -= 1

    def _start(self, slot: int, *statements: Any) -> _Step:
        for statement in statements:
            value = yield statement, slot
        return value

    def _group(self, slot: int, _: str, inner: Any) -> _Step:
        return (yield inner, slot)

    def _operand(self, slot: int, name: str) -> _Value:
        if name[0] in _LITERALS:
            return _Value(name, _LITERALS[name[0]])
        if name[0] == "f":
            return self._store(slot, f"read({name}[0], {name}[1])", _Kind.ANY)
        value = self._store(slot, f"{name}.value", _Kind.ANY)
        self._emit(f"if {value.name} is MISSING: {value.name} = read({name})")
        return value

    def _unary(self, slot: int, symbol: str, operand: Any) -> _Step:
        value = yield operand, slot
        if symbol == "!":
            return self._store(slot, f"not {_nonzero(value, '!')}", _Kind.TEST)
        if symbol == "~":
            return self._store(slot, f"float(~whole({_data(value)}, '~'))", _Kind.REAL)
        return self._store(slot, f"-{_real(value, '-')}", _Kind.REAL)

    def _binary(self, slot: int, first: Any, symbol: str, second: Any) -> _Step:
        left = yield first, slot
        right = yield second, slot + 1
        return self._operate(slot, left, str(symbol), right)

    def _operate(self, slot: int, left: _Value, symbol: str, right: _Value) -> _Value:
        if symbol in ("&&", "||"):
            a = self._store(slot, _truth(left), _Kind.TEST).name
            b = self._store(slot + 1, _truth(right), _Kind.TEST).name
            either = f"{a} or {b} or (None if {a} is None else {b})"
            return self._store(slot, f"{a} and {b}" if symbol == "&&" else either, _Kind.TEST)
        if symbol in ("&", "|", "^"):
            a, b = (f"whole({_data(value)}, '{symbol}')" for value in (left, right))
            return self._store(slot, f"float({a} {symbol} {b})", _Kind.REAL)
        if symbol == "..":
            return self._store(slot, f"join({_data(left)}, {_data(right)})", _Kind.TEXT)
        if symbol == "+" and {left.kind, right.kind} <= {_Kind.TEXT, _Kind.ANY}:
            return self._store(slot, f"add({left.name}, {right.name})", _Kind.ANY)
        a, b = _real(left, symbol), _real(right, symbol)
        if symbol != "/":
            return self._store(slot, f"{a} {symbol} {b}", _Kind.REAL)
        self._emit(f"a = {a}; b = {b}")
        return self._store(slot, "a / b if b else divide_by_zero(a, b)", _Kind.REAL)

    def _comparison(self, slot: int, first: Any, *links: Any) -> _Step:
        left = yield first, slot
        right = yield links[1], slot + 1
        if len(links) == 2:
            return self._compare(slot, left, links[0], right)
        middle = self._keep(slot + 2, right)
        result = self._compare(slot, left, links[0], right)
        for symbol, operand in zip(links[2::2], links[3::2], strict=True):
            with self._block(f"if {result.name}:"):
                left = self._keep(slot, middle)
                right = yield operand, slot + 1
                middle = self._keep(slot + 2, right)
                self._compare(slot, left, symbol, right)
        return result

    def _keep(self, slot: int, value: _Value) -> _Value:
        """Put a value in a slot, as scripts see it."""
        return self._store(
            slot, _data(value), _Kind.REAL if value.kind is _Kind.TEST else value.kind
        )

    def _compare(self, slot: int, left: _Value, symbol: str, right: _Value) -> _Value:
        left = self._keep(slot, left) if left.kind is _Kind.TEST else left
        right = self._keep(slot + 1, right) if right.kind is _Kind.TEST else right
        texts = _Kind.TEXT in (left.kind, right.kind)
        ready = " and ".join(
            (_IS_TEXT if texts else _IS_NUMBER).format(name)
            for name, kind in (left, right)
            if kind not in ((_Kind.TEXT,) if texts else _NUMBERS)
        )
        with self._block(f"if {ready or True}:"):
            result = self._store(slot, _test(left.name, symbol, right.name), _Kind.TEST)
        with self._block("else:"):
            self._emit(f"a, b = comparable({left.name}, {right.name}, enums)")
            self._store(slot, _test("a", symbol, "b"), _Kind.TEST)
        return result

    def _choice(self, slot: int, test: Any, _: str, yes: Any, no: Any) -> _Step:
        value = yield test, slot
        for opening, branch in ((f"if {_nonzero(value, '?')}:", yes), ("else:", no)):
            with self._block(opening):
                value = yield branch, slot
                self._emit(f"v{slot} = {_data(value)}")
        return _Value(f"v{slot}", _Kind.ANY)

    def _assignment(self, slot: int, target: Any, symbol: str, source: Any) -> _Step:
        while target.data == "group":
            target = target.children[1]
        entry = str(target.children[0]) if target.data == "operand" else "?"
        if entry[0] != "k":
            why = "fields are read-only" if entry[0] == "f" else "to compare, write '=='"
            raise self._mistake(f"{{found}} needs a key on its left; {why}", symbol)
        self.targets.add(entry)
        self._emit(f"if {entry}.value is MISSING: check_empty({entry}, '{symbol}')")
        value = yield source, slot + 1
        old = self._store(slot, f"{entry}.value", _Kind.ANY)
        if symbol not in (":=", "="):
            self.updated.add(entry)
            value = self._operate(slot + 1, old, symbol[0], value)
        new = self._keep(slot + 1, value).name
        self._emit(
            f"if type({new}) is not type({old.name}):"
            f" {new} = kept({old.name}, {new}, {entry}.key, enums)"
        )
        self._emit(f"{entry}.set({new})")
        return self._store(slot, new, _Kind.ANY)


def _data(value: _Value) -> str:
    """Spell a value as scripts see it, where the outcome of a test is a real."""
    name, kind = value
    return f"(1.0 if {_nonzero(value, '')} else 0.0)" if kind is _Kind.TEST else name


def _real(value: _Value, symbol: str) -> str:
    name, kind = value
    if kind in (_Kind.REAL, _Kind.TEST):
        return _data(value)
    if kind is _Kind.INTEGER:
        return f"({name} + 0.0)"
    other = f"({name} if type({name}) is int else number({name}, '{symbol}')) + 0.0"
    return f"({name} if type({name}) is float else {other})"


def _truth(value: _Value) -> str:
    name, kind = value
    return name if kind is _Kind.TEST else f"({name} if type({name}) is bool else truth({name}))"


def _nonzero(value: _Value, symbol: str) -> str:
    name, kind = value
    if kind is _Kind.TEST:
        return f"(undecided() if {name} is None else {name})"
    return f"({name} if type({name}) is bool else nonzero({name}, '{symbol}'))"


def _test(a: str, symbol: str, b: str) -> str:
    """Spell a comparison of two numbers or two strings, which gives None if either is NaN."""
    sound = f"{a} == {a} and {b} == {b}"
    if symbol == "!=":
        return f"not {_EQUAL.format(a=a, b=b)} if {sound} else None"
    holds = _EQUAL.format(a=a, b=b) if symbol == "==" else f"{a} {symbol} {b}"
    return f"True if {holds} else False if {sound} else None"


def _blame(text: str, error: Exception) -> TreeError:
    cause = error.message if isinstance(error, TreeError) else "a number is too large"
    return TreeError(f"script {quote(text)}: {cause}")


_GLOBALS = {
    **vars(rules),
    "MISSING": MISSING,
    "TreeError": TreeError,
    "blame": _blame,
    "read": fields.read,
}

compile_shape = lru_cache(maxsize=512)(Shape)
