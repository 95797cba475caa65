"""The grammar of a script's shape."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from bt_py.script.tokens import Mistake

if TYPE_CHECKING:
    from lark import Lark

# Semicolons are optional, so `a - b` could be two statements; LALR prefers the longer reading.
_GRAMMAR = r"""
start: assignment (assignment | ";")*
?assignment: choice | choice ASSIGN assignment
?choice: either | either QUESTION assignment ":" choice
?either: both | either OR both -> binary
?both: comparison | both AND comparison -> binary
?comparison: bits | bits (COMPARE bits)+
?bits: mask | bits (BAR | CARET) mask -> binary
?mask: sum | mask AMPERSAND sum -> binary
?sum: product | sum (JOIN | MINUS) product -> binary
?product: factor | product SCALE factor -> binary
?factor: OPERAND -> operand
    | (MINUS | NOT) factor -> unary
    | OPEN assignment ")" -> group

OPERAND: /[kfirt][0-9]+/
ASSIGN: /[-+*\/:]?=(?!=)/
COMPARE: /[=!]=|[<>]=?/
JOIN: /\+(?!=)|\.\./
SCALE: /[*\/](?!=)/
NOT: /~|!(?!=)/
MINUS: /-(?!=)/
QUESTION: "?"
OR: "||"
AND: "&&"
BAR: "|"
CARET: "^"
AMPERSAND: "&"
OPEN: "("
%ignore " "
"""
_CLOSERS = {"(": ")", "?": ":"}


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def syntax_tree(shape: str) -> Any:
    """Parse a shape into lark's tree, or raise Mistake."""
    from lark import UnexpectedToken

    try:
        return _parser().parse(shape)
    except UnexpectedToken as error:
        words = shape.split()
        index = len(words) if error.token.type == "$END" else token_index(shape, error.token)
        raise Mistake(f"found {{found}}, expected {_wanted(words[:index])}", index) from None


def _wanted(words: list[str]) -> str:
    """Say what may follow the start of a shape."""
    if not words or not (words[-1].isalnum() or words[-1] == ")"):
        return "a value"
    closers = []
    for word in words:
        if word in _CLOSERS:
            closers.append(_CLOSERS[word])
        elif word in _CLOSERS.values():
            closers.pop()
    return f"an operator or '{closers[-1]}'" if closers else "an operator"


def token_index(shape: str, token: Any) -> int:
    """Return how many tokens come before this one."""
    return shape.count(" ", 0, token.start_pos)
