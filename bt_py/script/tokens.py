"""Splits the text of a script into tokens."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from bt_py.script.syntax import Name, Number, Text, Truth

MAX_LENGTH = 20_000
MAX_INTEGER = 2**63 - 1
BOOLEANS = {"true": 1.0, "false": 0.0}

# A letter, a digit, `_`, or anything beyond ASCII but space; `_name` sorts out the latter.
_LETTER = r"[^\s\x00-\x2f\x3a-\x40\x5b-\x5e`\x7b-\x7f]"
_PYTHON_WORD = rf"(?:and|or|not)(?!{_LETTER})(?=\s*(?:{_LETTER}|[('@]|!(?!=)))"
_TOKEN = re.compile(
    rf"""(?P<symbol>\.\.|&&|\|\||[-+*/:=!<>]=|[-+*/=<>!~&|^?:;(),\[\]])
    |(?P<fields>(?<=\])(?:\.{_LETTER}+)+)
    |(?P<number>[0-9](?:[eE][-+](?=[0-9])|{_LETTER}|\.(?!\.))*)
    |(?P<name>(?!{_PYTHON_WORD})@?{_LETTER}+(?:\.{_LETTER}+)*)
    |(?P<text>'[^']*'|"[^"]*")
    |(?P<stray>{_PYTHON_WORD}|\S)""",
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
    ".": "found a stray '.'; write a number as in 0.5, and a field as in pose.position",
}


class ScriptError(ValueError):
    """A mistake in the text of a script."""


class Token(NamedTuple):
    """A piece of a script, and where it starts. `operand` is None for a symbol.

    The fields after a `]` are a Name with an empty key.
    """

    word: str
    start: int
    operand: Number | Text | Name | None = None

    @property
    def end(self) -> int:
        """Where the token ends."""
        return self.start + len(self.word)


def quote(text: str) -> str:
    """Quote a piece of script for a message, on one short line."""
    short = " ".join(text[:1000].split())
    return repr(short if len(short) <= 100 else f"{short[:97]}...")


def mistake(text: str, position: int, message: str) -> ScriptError:
    """Make the error for a mistake at this place in a script."""
    *lines, last = text[:position].split("\n")
    line = f"line {len(lines) + 1}, " if lines else ""
    return ScriptError(f"script {quote(text)}, {line}column {len(last) + 1}: {message}")


def tokenize(text: str) -> list[Token]:
    """Return the tokens of a script, and one with an empty word for its end."""
    if len(text) > MAX_LENGTH:
        raise ScriptError(f"a script may have {MAX_LENGTH} characters, but this has {len(text)}")
    tokens = []
    for match in _TOKEN.finditer(text):
        word = match.group()
        try:
            tokens.append(Token(word, match.start(), _operand(match.lastgroup, word)))
        except ValueError as error:
            raise mistake(text, match.start(), str(error)) from None
    return [*tokens, Token("", len(text.rstrip()))]


def _operand(kind: str | None, word: str) -> Number | Text | Name | None:
    if kind == "symbol":
        return None
    if kind == "fields":
        return _name(word)
    if kind == "name":
        return Truth(BOOLEANS[word]) if word in BOOLEANS else _name(word)
    if kind == "number":
        return _number(word)
    if kind == "text":
        return Text(word[1:-1])
    raise ValueError(_STRAY.get(word, f"found {quote(word)}, which is not an operator"))


def _number(word: str) -> Number:
    if integer := _INTEGER.fullmatch(word):
        decimal, hexadecimal = integer.groups()
        # Twenty digits are too many already, and int() refuses a few thousand.
        value = int(decimal[:20]) if decimal else int(hexadecimal, 16)
        if value <= MAX_INTEGER:
            return Number(value)
    elif not _REAL.fullmatch(word):
        raise ValueError(f"found {quote(word)}, expected a number such as 12, 0x1F, 1.5 or 1e3")
    elif math.isfinite(float(word)):
        return Number(float(word))
    raise ValueError(f"the number {quote(word)} is too large")


def _name(word: str) -> Name:
    if not word.isascii() and not f"_{word.lstrip('@').replace('.', '')}".isidentifier():
        raise ValueError(f"found {quote(word)}, which is neither a name nor an operator")
    if "._" in word:
        raise ValueError(f"found {quote(word)}, but a field's name cannot start with '_'")
    key, *fields = word.split(".")
    return Name(key, tuple(fields))
