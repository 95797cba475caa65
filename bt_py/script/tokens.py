"""Splits a script into its shape and its operands.

`x > 0.5` has the shape `k0 > r1`. Scripts of one shape share their parsing and their compiled
code, and nothing that a user wrote gets any further than the operands.
"""

from __future__ import annotations

import math
import re
from itertools import islice
from typing import Any, NamedTuple

MAX_LENGTH = 20_000
MAX_INTEGER = 2**63 - 1
BOOLEANS = {"true": 1.0, "false": 0.0}

# A letter, a digit, `_`, or anything beyond ASCII but space; `_name` sorts out the latter.
_LETTER = r"[^\s\x00-\x2f\x3a-\x40\x5b-\x5e`\x7b-\x7f]"
_PYTHON_WORD = rf"(?:and|or|not)(?!{_LETTER})(?=\s*(?:{_LETTER}|[('@]|!(?!=)))"
_TOKEN = re.compile(
    rf"""(\.\.|&&|\|\||[-+*/:=!<>]=|[-+*/=<>!~&|^?:;()])
    |([0-9](?:[eE][-+](?=[0-9])|{_LETTER}|\.(?!\.))*)
    |((?!{_PYTHON_WORD})@?{_LETTER}+(?:\.{_LETTER}+)*)
    |('[^']*'|"[^"]*")
    |({_PYTHON_WORD}|\S)""",
    re.VERBOSE,
)
_INTEGER = re.compile(r"0*([0-9]+)|0[xX]([0-9a-fA-F]+)")
_REAL = re.compile(r"[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_STRAY = {
    "and": "found 'and', which is written '&&'",
    "or": "found 'or', which is written '||'",
    "not": "found 'not', which is written '!'",
    "'": "found text with no closing quote",
    '"': "found text with no closing quote",
    "{": "found '{'; a script names a key without braces",
    "[": "found '['; an item of a list is written as in ranges.0",
    ".": "found a stray '.'; write a number as in 0.5, and a field as in pose.position",
}


class ScriptError(ValueError):
    """A mistake in the text of a script."""


class Mistake(Exception):
    """A syntax error at the token with this index. `{found}` in the message stands for it."""

    def __init__(self, message: str, index: int) -> None:
        self.message = message
        self.index = index

    def within(self, text: str) -> ScriptError:
        """Make the error that a user sees."""
        match = next(islice(_TOKEN.finditer(text), self.index, None), None)
        before = text[: match.start()] if match else text.rstrip()
        *lines, last = before.split("\n")
        place = f"line {len(lines) + 1}, " * bool(lines) + f"column {len(last) + 1}"
        found = quote(match.group()) if match else "the end"
        message = self.message.replace("{found}", found)
        return ScriptError(f"script {quote(text)}, {place}: {message}")


class Name(NamedTuple):
    """A key or an enum name, and the fields to follow from it."""

    key: str
    fields: tuple[str, ...] = ()


def quote(text: str) -> str:
    """Quote a piece of script for a message, on one short line."""
    short = " ".join(text[:1000].split())
    return repr(short if len(short) <= 100 else f"{short[:97]}...")


def split(text: str) -> tuple[str, dict[str, Any]]:
    """Return the shape, and the operand that each of its placeholders stands for.

    A placeholder is its token's index after a letter: `k` for a key, `f` for a key with fields,
    `i` for an integer, `r` for a real and `t` for text.
    """
    if len(text) > MAX_LENGTH:
        raise ScriptError(f"a script may have {MAX_LENGTH} characters, but this has {len(text)}")
    shape = []
    operands = {}
    for index, (symbol, number, name, string, stray) in enumerate(_TOKEN.findall(text)):
        if not symbol:
            operand: Any
            if name:
                kind, operand = _name(name, index)
            elif number:
                kind, operand = _number(number, index)
            elif string:
                kind, operand = "t", string[1:-1]
            else:
                raise Mistake(_STRAY.get(stray, "found {found}, which is not an operator"), index)
            symbol = f"{kind}{index}"
            operands[symbol] = operand
        shape.append(symbol)
    if shape == ["t0"] and text.lstrip()[0] == '"':
        raise Mistake("the whole script is in double quotes, so it would do nothing", 0)
    return " ".join(shape), operands


def _number(word: str, index: int) -> tuple[str, float]:
    if integer := _INTEGER.fullmatch(word):
        decimal, hexadecimal = integer.groups()
        # Twenty digits are too many already, and int() refuses a few thousand.
        value = int(decimal[:20]) if decimal else int(hexadecimal, 16)
        if value <= MAX_INTEGER:
            return "i", value
    elif not _REAL.fullmatch(word):
        raise Mistake("found {found}, expected a number such as 12, 0x1F, 1.5 or 1e3", index)
    elif math.isfinite(float(word)):
        return "r", float(word)
    raise Mistake("the number {found} is too large", index)


def _name(word: str, index: int) -> tuple[str, Name | float]:
    if word in BOOLEANS:
        return "r", BOOLEANS[word]
    if not word.isascii() and not f"_{word.lstrip('@').replace('.', '')}".isidentifier():
        raise Mistake("found {found}, which is neither a name nor an operator", index)
    if "." not in word:
        return "k", Name(word)
    if "._" in word:
        raise Mistake("found {found}, but a field's name cannot start with '_'", index)
    key, *fields = word.split(".")
    return "f", Name(key, tuple(fields))
