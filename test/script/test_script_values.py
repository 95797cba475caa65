"""Python values, fields, NaN and topic data in scripts."""

import array
import math
import re
import sys
from collections import defaultdict, namedtuple
from dataclasses import dataclass
from enum import Enum, IntEnum
from types import SimpleNamespace

import pytest

from bt_py import Blackboard, Feed, ManualClock, NoData, TreeError
from bt_py.script import parse
from bt_py.testing import FAILURE, load


class Mode(Enum):
    IDLE = 0
    DOCK = 2


class Level(IntEnum):
    LOW = 1


@dataclass
class Point:
    x: float

    @property
    def broken(self):
        raise KeyError("oops")

    def norm(self):
        return abs(self.x)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x > 1", "script 'x > 1': 'x' has no value"),
        ("x = 1", "':=' creates one"),
        ("i /= 2", "'i' holds an integer"),
        ("i = 1 / 0", "'i' holds an integer"),
        ("s * 2", "'*' needs a number, but got the text '5abc'"),
        ("s == 5", "the text '5abc' is not a number"),
        ("1 .. 2", "'..' needs text"),
        ("i && true", "a condition must be"),
        ("1e300 | 1", "at most 64 bits"),
        ("huge * 2", "too large"),
        ("p > 1", "a value of type Point"),
        ("i = p", "'i' holds a number"),
        ("p = 1", "'p' holds a value of type Point"),
        ("mode == 'DOKC'", "did you mean 'DOCK'?"),
        ("mode = 7", "not a Mode"),
        ("p.xx", "'p' has no field 'xx'; did you mean 'x'?"),
        ("m.sped", "did you mean 'speed'?"),
        ("p.x.real", "'p.x' is 1.0, which has no field 'real'"),
        ("m.items.2", "'m.items' has no item 2: its length is 2"),
        ("p.broken", "reading 'p.broken' raised KeyError"),
    ],
)
def test_an_error_names_its_cause(code, message, run):
    mapping = {"speed": 1, "items": [1, 2]}
    with pytest.raises(TreeError, match=re.escape(message)):
        run(code, i=3, s="5abc", huge=10**5000, p=Point(1.0), m=mapping, mode=Mode.IDLE)


def test_an_assignment_that_cannot_happen_has_no_effects(run, board):
    with pytest.raises(TreeError):
        run("x = (y := 2)")
    assert not board


def test_bools(run, holds, board):
    assert holds("on && !off && on == 1 && on + on == 2", on=True, off=False)
    run("on = 0; off := 'true'; copy := off")
    assert board["on"] is False and board["off"] is True and board["copy"] is True
    assert run("'n' .. off") == "n1"
    assert repr(run("off += 1")) == "2"


def test_enum_members(run, holds, board):
    assert holds("mode == 2 && mode == 'DOCK' && 'IDLE' != mode", mode=Mode.DOCK)
    assert holds("level && level + 1 == mode && level == 'LOW'", level=Level.LOW)
    assert run("mode = IDLE", {"IDLE": 0}) is Mode.IDLE
    assert run("mode = 'DOCK'") is Mode.DOCK
    assert run("name = mode", name="") == "DOCK"


def test_numpy_values(run, holds):
    np = pytest.importorskip("numpy")
    values = {"f": np.float32(0.5), "d": np.float64(2), "i": np.uint8(200), "b": np.True_}
    assert (
        holds("b && f < d && i + i == 400 && a.1.0 == 3", a=np.array([[1], [3]]), **values) is True
    )
    assert holds("d > 1") is True
    assert run("b = false") is False
    assert run("s .. i", s=np.str_("n")) == "n200"
    with pytest.raises(TreeError, match="no field"):
        run("a.ctypes")


def test_any_object_is_copied(run):
    first, second = Point(1.0), [2]
    assert run("x := y", y=first) is first
    assert run("x := y", y=second) is second


def test_fields(run):
    pair = namedtuple("Pair", "left right")(1, 2)
    scan = SimpleNamespace(ranges=array.array("f", [0.5, 1.5]), level=b"\x02", at=[Point(4.0)])
    assert run("scan.ranges.1 + scan.at.0.x + scan.level", scan=scan) == 7.5
    assert run("pair.right + pair.0 + m.a.7", pair=pair, m={"a": {7: 10}}) == 13
    assert run("pair.0..'x'..pair.right") == "1x2"


def test_reading_a_field_changes_nothing(run):
    counts = defaultdict(int)
    with pytest.raises(TreeError, match="no entry"):
        run("counts.a", counts=counts)
    assert not counts


@pytest.mark.parametrize(
    ("value", "field"),
    [
        (Point(1.0), "norm"),
        (Point, "broken"),
        (math, "pi"),
        (SimpleNamespace(module=math), "module.pi"),
        ({"cls": Point}, "cls"),
        ([print], "0"),
        (sys._getframe(), "f_globals"),
        ((n for n in [1]), "gi_frame"),
        (Point.norm.__code__, "co_consts"),
    ],
)
def test_python_itself_is_out_of_reach(value, field, run):
    with pytest.raises(TreeError, match="Python code, not data"):
        run(f"x.{field}", x=value)


@pytest.mark.parametrize("nan", ["x", "(0/0)", "p.x"])
def test_nan_is_never_a_yes(nan, holds, board):
    board.update(x=math.nan, p=Point(math.nan))
    for test in [nan, *(f"{nan} {op} 1" for op in ("<", "<=", ">", ">=", "==", "!="))]:
        assert holds(test) is False
        assert holds(f"{test} || true") is True
        for use in ("!({})", "!({} || false)", "!({} && true)", "{} ? 1 : 1"):
            with pytest.raises(TreeError, match="NaN"):
                holds(use.format(test))
    for code in (f"({nan} > 1) == false", f"ok := {nan} > 1; !ok"):
        with pytest.raises(TreeError, match="NaN"):
            holds(code)


def test_infinity(holds):
    assert holds("1/0 > 1e308 && -1/0 < 0 && x == 1/0", x=math.inf)


@pytest.fixture
def feed():
    return Feed("odom", "/odom", 1.0, ManualClock())


def on_feed(code, feed):
    return parse(code).bind_condition(Blackboard({"odom": feed}), {})


@pytest.mark.parametrize("code", ["odom.x > 0", "!(odom.x < 0)", "true || odom.x", "y := odom.x"])
def test_absent_old_or_nan_topic_data_is_no_data(code, feed):
    check = on_feed(code, feed)
    with pytest.raises(NoData, match="/odom"):
        check()
    feed.push(Point(1.0))
    assert check() is True
    feed.clock.advance(2)
    with pytest.raises(NoData, match="older"):
        check()
    feed.push(Point(math.nan))
    with pytest.raises(NoData, match="NaN"):
        check()


@pytest.mark.parametrize("code", ["odom.ranges.0 > 1", "!(odom.ranges.0 < 1)"])
def test_an_item_past_the_end_of_a_fed_list_is_no_data(code, feed):
    feed.push({"ranges": array.array("f")})
    with pytest.raises(NoData, match="no data on /odom: 'odom.ranges' has no item 0"):
        on_feed(code, feed)()
    feed.push({"ranges": array.array("f", [2, math.nan])})
    assert on_feed(code, feed)() is True


def test_a_misspelt_field_of_topic_data_is_an_error(feed):
    feed.push({"ranges": []})
    with pytest.raises(TreeError, match="did you mean 'ranges'"):
        on_feed("odom.rnages.0 > 1", feed)()


def test_numpy_nan_from_a_topic_is_no_data(feed):
    np = pytest.importorskip("numpy")
    feed.push(np.array([np.nan], dtype=np.float32))
    with pytest.raises(NoData, match="NaN"):
        on_feed("odom.0 > 1", feed)()


@pytest.mark.parametrize("symbol", [":=", "=", "+="])
def test_a_fed_key_cannot_be_written(symbol, feed):
    with pytest.raises(TreeError, match="fed by /odom"):
        on_feed(f"odom {symbol} 1", feed)()


def test_a_topic_condition_on_an_empty_scan_has_no_data():
    tree = load(
        '<root BTCPP_format="4"><BehaviorTree ID="Main"><TopicCondition topic_name="/scan"'
        ' type="p/msg/Scan" max_age="1" code="ranges.0 > 1"/></BehaviorTree></root>'
    )
    tree.publish("/scan", {"ranges": []})
    assert tree.tick() is FAILURE and tree.failure.no_data
    assert "no data on /scan: 'ranges' has no item 0" in tree.failure.reason
