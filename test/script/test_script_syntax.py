"""What parses, what a mistake is told, and the limits."""

import re
import subprocess
import sys

import pytest

from bt_py import Blackboard, TreeError
from bt_py.script import Program, ScriptError, parse
from support.shared import ROOT


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("", "column 1: found the end, expected a value"),
        ("x >  ", "column 4: found the end, expected a value"),
        ("x > * 2", "column 5: found '*', expected a value"),
        ("(x > 1", "column 7: found the end, expected an operator or ')'"),
        ("x ? 1", "found the end, expected an operator or ':'"),
        ("(" + "1 + " * 4000 + "1", "expected an operator or ')'"),
        ("x + 1)", "column 6: found ')', expected an operator"),
        ("x := 1;\r\ny := %", "line 2, column 6: found '%'"),
        ("s == 'open", "column 6: found text with no closing quote"),
        ('s == "a', "no closing quote"),
        ('"s == 1"', "the whole script is in double quotes"),
        ("{x} > 1", "without braces"),
        ("ranges[0", "expected an operator or ']'"),
        ("ranges[i] := 1", "fields are read-only"),
        ("!x in xs", "as in !(a in b)"),
        ("x > .5", "as in 0.5"),
        ("x > 5abc", "found '5abc', expected a number"),
        ("99999999999999999999", "too large"),
        ("9" * 5000, "too large"),
        ("1e999", "too large"),
        ("x > 1 and y < 2", "column 7: found 'and', which is written '&&'"),
        ("a or (b)", "'||'"),
        ("not done", "'!'"),
        ("x + 1 = 2", "column 7: '=' needs a key on its left; to compare, write '=='"),
        ("pose.x := 2", "fields are read-only"),
        ("pose.__class__", "cannot start with '_'"),
        ("x ≥ 1", "found '≥'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(code, message):
    with pytest.raises(ScriptError, match=re.escape(message)):
        parse(code)


def test_names_may_start_like_python_words(run):
    assert run("order + note + android + or", order=1, note=2, android=3, **{"or": 4}) == 10


def test_any_script_of_writing(run, board):
    assert run("速度 := 2; गति := 'तेज़'; größe := गति .. 速度") == "तेज़2"
    assert set(board) == {"速度", "गति", "größe"}


def test_text_stays_text(run):
    text = '{0} "); import os #\\\n'
    assert run(f"'{text}'") == text


def test_capitalised_booleans(run, holds):
    assert holds("True") is True
    assert holds("False || FALSE") is False
    assert run("x := True; x == true && TRUE") == 1
    assert holds("s == True", s="True")


def test_reads_and_writes():
    program = parse("a := pose.position.x + RED; @b += c; d = True; RED := a")
    assert program.reads({"RED": 1}) == ("pose", "@b", "c", "a")
    assert program.writes() == ("a", "@b", "d", "RED")


def test_programs_with_the_same_text_are_equal():
    assert len({Program("a + 1"), Program("a + 1"), Program("a + 2")}) == 2


@pytest.mark.parametrize(
    "nest",
    [
        lambda n: "(" * n + "1" + ")" * n,
        lambda n: "-" * n + "1",
        lambda n: "x := " * n + "1",
        lambda n: "0 ? 0 : " * n + "1",
        lambda n: "1 ? " * n + "1" + " : 0" * n,
        lambda n: "0 < 1 <= (" * n + "1" + ")" * n,
    ],
)
def test_nesting_limit(nest, run):
    assert run(nest(64)) == 1
    for depth in (65, 1500):
        with pytest.raises(ScriptError, match="nested 64 levels"):
            parse(nest(depth))


def test_the_test_of_a_choice_is_nested_in_it(run):
    assert run("(" * 32 + "1" + " ? 1 : 0)" * 32) == 1
    with pytest.raises(ScriptError, match="nested 64 levels"):
        parse("(" * 33 + "1" + " ? 1 : 0)" * 33)


def test_length_limit(run):
    assert run("1".ljust(20_000)) == 1
    with pytest.raises(ScriptError, match="20000 characters"):
        parse("1".ljust(20_001))


def test_built_text_limit(run, board):
    with pytest.raises(TreeError, match="at most 65536 characters"):
        run("s += s;" * 100, s="x")
    assert len(board["s"]) == 65_536


@pytest.mark.parametrize("joint", [" && ", " || ", " == ", " * ", " | ", "; "])
def test_flat_chains_are_not_nesting(joint, holds):
    assert holds(joint.join(["x"] * 500), x=1.0) is True


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        (850, "1 ? " * 64 + " && ".join(["1"] * 500) + " : 0" * 64),
        (850, "&&".join(["1"] * 6000)),
        (770, "0 || 1 && 0 < 0 | 1 & 0 + 1 * (" * 64 + "1" + ")" * 64),
    ],
    ids=["choices", "chain", "every precedence"],
)
def test_the_first_script_may_come_deep_in_a_tick(frames, code):
    program = f"""
from bt_py import Blackboard
from bt_py.script import parse

def descend(frames):
    if frames:
        return descend(frames - 1)
    return parse({code!r}).bind_condition(Blackboard(), {{}})()

assert descend({frames}) is True
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_text_may_be_in_double_quotes():
    blackboard = Blackboard()
    parse("""s := "it's" .. '"'""").bind(blackboard, {})()
    assert blackboard["s"] == "it's\""
