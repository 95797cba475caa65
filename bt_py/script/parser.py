"""Turns the text of a script into a syntax tree.

    script     = expression (expression | ";")*
    expression = choice [ASSIGNMENT expression]
    choice     = operators ["?" expression ":" choice]
    operators  = operand (INFIX operand)*
    operand    = NUMBER | TEXT | path | call | list | PREFIX operand | "(" expression ")"
    path       = NAME ("[" expression "]" [FIELDS])*
    list       = "[" [expression ("," expression)*] "]"
    call       = NAME "(" expression ("," expression)* ")"

Only nesting recurses, so a long script takes no more stack than a short one.
"""

from __future__ import annotations

from typing import NamedTuple

from bt_py.core.errors import did_you_mean
from bt_py.script.functions import FUNCTIONS, NAMED
from bt_py.script.syntax import (
    Assignment,
    Binary,
    Call,
    Choice,
    Comparison,
    Expression,
    Index,
    Name,
    Number,
    Text,
    Unary,
)
from bt_py.script.tokens import ScriptError, Token, mistake, quote, tokenize

MAX_NESTING = 64

_ASSIGNMENTS = (":=", "=", "+=", "-=", "*=", "/=")
_PREFIXES = ("-", "~", "!")
_LOOSEST_FIRST = ("||", "&&", "== != < <= > >=", "in", "| ^", "&", "+ - ..", "* /")
_PRECEDENCE = {symbol: rank for rank, row in enumerate(_LOOSEST_FIRST) for symbol in row.split()}


class Statement(NamedTuple):
    """An expression, and where it stands in the text."""

    expression: Expression
    start: int
    end: int


def parse_statements(text: str) -> list[Statement]:
    """Return the statements of a script, at least one, or raise ScriptError."""
    return _Parser(text).script()


class _Chain(NamedTuple):
    """Operators of one precedence, as in `a + b -`, that still lack their last operand."""

    precedence: int
    operands: list[Expression]
    symbols: list[str]

    def finish(self, last: Expression) -> Expression:
        if self.symbols == ["in"]:
            return Call("in", (self.operands[0], last))
        kind = Comparison if self.precedence == _PRECEDENCE["=="] else Binary
        return kind((*self.operands, last), tuple(self.symbols))


class _Parser:
    """One method for each rule of the grammar. `depth` counts the nesting around it."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = tokenize(text)
        self._index = 0
        self._next = self._tokens[0]
        self._deepest = 0  # the greatest depth in the choice that is being read

    def script(self) -> list[Statement]:
        if len(self._tokens) == 2 and self._next.word.startswith('"'):
            message = "the whole script is in double quotes, so it would do nothing"
            raise self._mistake(self._next, message)
        statements = []
        while True:
            start = self._next.start
            expression = self._expression(0)
            statements.append(Statement(expression, start, self._tokens[self._index - 1].end))
            if self._next.word in (")", "]", ":", ","):
                raise self._expected("an operator")
            while self._next.word == ";":
                self._take()
            if not self._next.word:
                return statements

    def _expression(self, depth: int, assigns: bool = True) -> Expression:
        """Read an expression, or only a choice if `assigns` is false."""
        deepest_before, self._deepest = self._deepest, depth
        node = self._operators(depth)
        if self._next.word == "?":
            self._nest(self._deepest, self._take())  # the test is inside the choice too
            yes = self._expression(depth + 1)
            self._close(":")
            node = Choice(node, yes, self._expression(depth + 1, assigns=False))
        if assigns and self._next.word in _ASSIGNMENTS:
            symbol = self._take()
            key = self._target(node, symbol)
            node = Assignment(key, symbol.word, self._expression(self._nest(depth, symbol)))
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _operators(self, depth: int) -> Expression:
        chains: list[_Chain] = []  # each binds tighter than the one before it
        while True:
            node = self._operand(depth)
            precedence = _PRECEDENCE.get(self._next.word, -1)
            while chains and chains[-1].precedence > precedence:
                node = chains.pop().finish(node)
            if precedence < 0:
                return node
            if not chains or chains[-1].precedence < precedence:
                chains.append(_Chain(precedence, [], []))
            is_negated = isinstance(node, Unary) and node.symbol == "!"
            if self._next.word == "in" and (is_negated or chains[-1].symbols):
                raise self._mistake(self._next, "'in' needs parentheses here, as in !(a in b)")
            chains[-1].operands.append(node)
            chains[-1].symbols.append(self._take().word)

    def _operand(self, depth: int) -> Expression:
        token = self._next
        if token.operand is not None:
            self._take()
            if self._starts_call(token):
                return self._call(token, depth)
            return (
                self._path(token.operand, depth) if type(token.operand) is Name else token.operand
            )
        if token.word == "[":
            return Call("[]", self._items(self._nest(depth, self._take()), "]"))
        if token.word == "(":
            inner = self._expression(self._nest(depth, self._take()))
            self._close(")")
            return inner
        if token.word not in _PREFIXES:
            raise self._expected("a value")
        inner = self._operand(self._nest(depth, self._take()))
        if token.word == "-" and isinstance(inner, Number):
            return Number(-float(inner.value))
        return Unary(token.word, inner)

    def _starts_call(self, token: Token) -> bool:
        """After a space and any other name, a parenthesis starts the next statement."""
        if self._next.word != "(" or not isinstance(token.operand, Name):
            return False
        return token.word in NAMED or token.end == self._next.start

    def _call(self, name: Token, depth: int) -> Call:
        if name.word not in NAMED:
            hint = did_you_mean(name.word, NAMED) or f"; there are {', '.join(NAMED)}"
            raise self._mistake(name, f"there is no function {quote(name.word)}{hint}")
        depth = self._nest(depth, self._take())
        if self._next.word == ")":
            raise self._expected("a value")
        arguments = self._items(depth, ")")
        counts = FUNCTIONS[name.word].counts
        if counts and len(arguments) not in counts:
            wanted = " or ".join(("one", "two")[count - 1] for count in counts)
            raise self._mistake(name, f"'{name.word}' takes {wanted} value{'s' * (2 in counts)}")
        return Call(name.word, arguments)

    def _items(self, depth: int, closer: str) -> tuple[Expression, ...]:
        items = [] if self._next.word == closer else [self._expression(depth)]
        while self._next.word == ",":
            self._take()
            items.append(self._expression(depth))
        self._close(closer)
        return tuple(items)

    def _path(self, base: Name, depth: int) -> Expression:
        """Steps that are written out join the Name, so `a[0].b` is the same as `a.0.b`."""
        steps: list[Expression] = []
        while self._next.word == "[":
            steps.append(self._expression(self._nest(depth, self._take())))
            self._close("]")
            if isinstance(fields := self._next.operand, Name) and not fields.key:
                self._take()
                steps += map(Text, fields.fields)
        while steps and isinstance(steps[0], Number | Text) and type(steps[0].value) is not float:
            base = Name(base.key, (*base.fields, str(steps.pop(0)[0])))
        return Index(base, tuple(steps)) if steps else base

    def _target(self, node: Expression, symbol: Token) -> str:
        if isinstance(node, Name) and not node.fields:
            return node.key
        why = "fields are read-only" if isinstance(node, Name | Index) else "to compare, write '=='"
        raise self._mistake(symbol, f"'{symbol.word}' needs a key on its left; {why}")

    def _nest(self, depth: int, opener: Token) -> int:
        """Return the depth one level further in."""
        if depth >= MAX_NESTING:
            raise self._mistake(opener, f"a script may be nested {MAX_NESTING} levels deep")
        self._deepest = max(self._deepest, depth + 1)
        return depth + 1

    def _take(self) -> Token:
        token = self._next
        self._index += 1
        self._next = self._tokens[self._index]
        return token

    def _close(self, word: str) -> None:
        if self._next.word != word:
            raise self._expected(f"an operator or '{word}'")
        self._take()

    def _expected(self, wanted: str) -> ScriptError:
        found = quote(self._next.word) if self._next.word else "the end"
        return self._mistake(self._next, f"found {found}, expected {wanted}")

    def _mistake(self, token: Token, message: str) -> ScriptError:
        return mistake(self._text, token.start, message)
