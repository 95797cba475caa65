"""Any text and any values give a result, a ScriptError or a TreeError."""

import math
import random
from collections import Counter
from enum import Enum
from fractions import Fraction

from bt_py import Blackboard, TreeError
from bt_py.core.errors import MissingEntry
from bt_py.script import ScriptError, parse

Colour = Enum("Colour", {"RED": 1, "NAMED": "n", "PAIR": (1, 2)})
VALUES = [
    0, 1, -3, 2**63, 10**5000, 0.0, 2.5, -1e308, math.inf, math.nan, True, False, "", "7", "abc",
    "true", "inf", None, b"\x01", b"", 1j, Fraction(10**400, 3), [1.0, "a"], {"x": 2}, print,
    *Colour,
]  # fmt: skip
ATOMS = ["a", "b", "c", "a.x", "b.0", "RED", "0", "1", "2.5", "1e308", "''", "'7'", "'RED'", "true"]
BINARY = ["+", "-", "*", "/", "..", "&", "|", "^", "&&", "||", "<", "<=", ">", ">=", "==", "!="]
ASSIGN = [":=", "=", "+=", "-=", "*=", "/="]


def expression(rng, depth, atoms=ATOMS):
    if not depth or rng.random() < 0.2:
        return rng.choice(atoms)
    x, y, z = (expression(rng, depth - 1, atoms) for _ in range(3))
    return rng.choice(
        [
            f"{x} {rng.choice(BINARY)} {y}",
            f"({x} {rng.choice(BINARY)} {y})",
            f"{rng.choice('-~!')}{x}",
            f"({x} ? {y} : {z})",
            f"({rng.choice('abc')} {rng.choice(ASSIGN)} {x})",
        ]
    )


def outcome(code, values, condition=False):
    board = Blackboard()
    board.update(values)
    try:
        program = parse(code)
        return (program.bind_condition if condition else program.bind)(board, {"RED": 1})()
    except (ScriptError, TreeError) as error:
        return type(error)


def test_random_text():
    rng = random.Random(1)
    pieces = [*ATOMS, *BINARY, *ASSIGN, *"()?:;!~.'\"@_{}\\ \n\0eéx٣²\ud800", "and ", "0x"]
    texts = ("".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(3000))
    seen = {outcome(text, {"a": 1, "b": "x"}, condition=True) for text in texts}
    assert seen == {True, False, ScriptError, TreeError}


def test_random_scripts_on_odd_values():
    rng = random.Random(2)
    seen = Counter()
    for _ in range(600):
        code = expression(rng, rng.randint(1, 3))
        for _ in range(20):
            values = dict(zip("abc", rng.choices(VALUES, k=3), strict=True))
            seen[repr(outcome(code, values, condition=True))] += 1
    assert set(seen) == {"True", "False", repr(TreeError), repr(MissingEntry)}


def test_the_short_cut_for_limits_agrees_with_the_general_rules():
    rng = random.Random(4)
    for _ in range(2000):
        code = " && ".join(
            f"{rng.choice(['a', 'b', 'c', 'RED'])} {rng.choice(BINARY[-6:])} {rng.choice('013')}"
            for _ in range(rng.randint(1, 3))
        )
        values = {key: rng.choice(VALUES[:14]) for key in rng.choice(["ab", "abc"])}
        assert outcome(code, values, True) == outcome(f"{code} && true", values, True), code


def test_short_cuts_for_plain_values_agree_with_the_general_rules():
    class Real(float):
        pass

    class Integer(int):
        pass

    class Text(str):
        pass

    disguise = {float: Real, int: Integer, str: Text}
    rng = random.Random(3)
    for _ in range(400):
        code = expression(rng, rng.randint(1, 3), ["a", "b", "c", "1", "2.5", "'7'"])
        for _ in range(10):
            values = {key: rng.choice([0, 1, 3, 0.0, 1.0, -2.5, "7", "x"]) for key in "abc"}
            disguised = {key: disguise[type(value)](value) for key, value in values.items()}
            fast, general = outcome(code, values), outcome(code, disguised)
            assert fast == general or (fast != fast and general != general), (code, values)
