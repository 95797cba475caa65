"""abs, min, max, len and hypot."""

import math
from array import array

import pytest

from bt_py import Blackboard, ManualClock, NoData, TreeError
from bt_py.core.data.feed import Feed
from bt_py.script import parse

NAN = math.nan


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("abs(-2)", 2.0),
        ("abs (1 - 3) * 2", 4.0),
        ("min(3, 1 + 1, 7)", 2.0),
        ("max(ranges)", math.inf),
        ("min(ranges)", 0.25),
        ("min(ranges, 0.125)", 0.125),
        ("max(min(whole), abs(-1))", 2.0),
        ("hypot(3, 4)", 5.0),
        ("hypot(2, 3, 6)", 7.0),
        ("len(ranges)", 4),
        ("len('速度')", 2),
        ("len(box.items)", 0),
        ("min := 5; min(min, 9)", 5.0),
        ("x := y (y + 1)", 2.0),
    ],
)
def test_results(run, code, expected):
    ranges = array("f", [NAN, 0.25, math.inf, 2])
    found = run(code, ranges=ranges, whole=(4, 2), box={"items": []}, y=1)
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize("call", ["min(x, 1)", "max(1, x)", "hypot(x, 1/0)", "abs(x)", "min(none)"])
def test_a_nan_that_is_not_among_readings_never_gives_a_yes(holds, call):
    assert not holds(f"{call} > 0 || {call} <= 0", x=NAN, none=[NAN])


@pytest.mark.parametrize("ranges", [[], [NAN, NAN]])
def test_a_fed_list_without_a_reading_is_no_data(ranges):
    feed = Feed("scan", "/scan", 1.0, ManualClock())
    feed.push({"ranges": ranges})
    test = parse("!(min(scan.ranges) < 0.5)").bind_condition(Blackboard({"scan": feed}), {})
    with pytest.raises(NoData, match="/scan"):
        test()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("log(2)", "no function 'log'; there are abs, atan2, cos"),
        ("x := hypt(1, 2)", "no function 'hypt'.*'hypot'"),
        ("scan.min()", "no function 'scan.min'"),
        ("abs(1, 2)", "'abs' takes one value"),
        ("min()", "found '\\)', expected a value"),
        ("min(1, 2", "found the end"),
        ("1, 2", "found ',', expected an operator"),
        ("abs(" * 65 + "1" + ")" * 65, "nested 64 levels"),
    ],
)
def test_mistakes_are_found_at_load(code, message):
    with pytest.raises(ValueError, match=message):
        parse(code)


@pytest.mark.parametrize("code", ["len(3)", "abs('a')", "min(words)", "hypot(words)", "max('ab')"])
def test_a_value_of_the_wrong_kind_is_named(run, code):
    with pytest.raises(TreeError, match=f"'{code.partition('(')[0]}' needs"):
        run(code, words=["a"])


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("sin(radians(30))", 0.5),
        ("cos(0)", 1.0),
        ("degrees(atan2(1, -1))", 135.0),
        ("sqrt(9)", 3.0),
        ("round(2.5)", 3),
        ("round(-2.5)", -3),
        ("round(0.49999999999999994)", 0),
        ("round(3.14159, 2)", 3.14),
        ("round(1250, -2)", 1300.0),
        ("int(-2.9)", -2),
        ("int('12')", 12),
        ("'shelf_' .. int(i + 1)", "shelf_3"),
        ("'shelf_' .. round(i / 3)", "shelf_1"),
    ],
)
def test_the_functions_of_numbers(run, code, value):
    result = run(code, i=2)
    assert result == pytest.approx(value) and type(result) is type(value)


@pytest.mark.parametrize(
    "call", ["sqrt(-1)", "sin(1/0)", "int(0/0)", "round(0/0)", "round(0/0, 1)"]
)
def test_a_function_with_no_answer_is_neither_above_nor_below(holds, call):
    assert not holds(f"{call} > 0") and not holds(f"{call} <= 0")


@pytest.mark.parametrize(
    ("code", "answer"),
    [
        ("'b' in names", True),
        ("'c' in names", False),
        ("!('c' in names) && 'a' in names", True),
        ("1 + 1 in [1, 2, 3]", True),
        ("2 in ['a', '2']", True),
        ("0/0 in [1, 0/0]", False),
        ("'x' in []", False),
        ("'rack' in stations", True),
        ("3 + 4 in stations", True),
        ("'x' in stations", False),
        ("'x' in stations['rack']", True),
        ("2 in levels", True),
        ("in in [4]", True),
    ],
)
def test_membership(holds, code, answer):
    given = {
        "names": ["a", "b"],
        "stations": {"rack": {"x": 1}, "7": 0},
        "levels": [b"\2"],
        "in": 4,
    }
    assert holds(code, **given) is answer


def test_text_is_no_list(holds):
    with pytest.raises(TreeError, match="'in' needs a list or a map"):
        holds("'a' in 'ab;c'")
