"""Blackboard values come back from a checkpoint as they were, or are refused."""

import enum
import json
import math
import sys
from array import array
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import numpy
import pytest

from bt_py import Status
from bt_py.core.data.values import typed_number
from bt_py.executor.checkpoints.values import Encoder, decode
from bt_py.transport.goal_protocol import Outcome
from bt_py.transport.memory.transport import MemoryTransport

TYPES = MemoryTransport()


class Doors(enum.Flag):
    FRONT = 1
    BACK = 2


@dataclass(frozen=True, slots=True)
class Spot:
    x: float


@dataclass
class Checked:
    x: int

    def __post_init__(self):
        self.x += 1


class Pair(NamedTuple):
    left: object
    right: object


def round_trip(value):
    return decode(json.loads(json.dumps(Encoder(TYPES).encode(value), allow_nan=False)), TYPES)


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, -3, 2**200, 0.1, -0.0, math.nan, -math.inf, "", "é\ud800\n", b"\0\xff"),
        *([1, [2.0, ("a",)]], {1}, frozenset([b""]), {(1, 2): {"float": "nan"}}, bytearray(b"a")),
        *(Status.SKIPPED, Outcome.LOST, Doors.FRONT | Doors.BACK, array("f", [1.5, math.nan])),
        *(numpy.float64("nan"), numpy.bool_(True), numpy.uint8(7), numpy.array(3)),
        *(numpy.arange(6, dtype="f4").reshape(2, 3).T, numpy.zeros((0, 2)), numpy.array(["ab"])),
        *(Spot(1.0), Checked(1), Pair(1, [Spot(2.0)]), SimpleNamespace(a=SimpleNamespace(b=1))),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_comes_back_with_its_type(value):
    again = round_trip(value)
    assert type(again) is type(value) and repr(again) == repr(value)


def test_a_number_keeps_its_spelling():
    again = round_trip(typed_number("007"))
    assert (again, again.text) == (7, "007")


def test_what_cannot_be_stored_is_refused():
    class Local(enum.Enum):
        ONE = 1

    circle = []
    circle.append(circle)
    for value in (object(), len, circle, Local.ONE, numpy.array([None]), [{"a": open}]):
        with pytest.raises(ValueError, match=r"cannot be stored|itself|top of its module"):
            round_trip(value)


@pytest.mark.parametrize(
    "data",
    [
        {"record": ["this:Zen", {}]},
        {"record": ["pathlib:Path", {}]},
        {"record": [f"{__name__}:Spot", {"y": 1}]},
        {"enum": ["builtins:int", "1"]},
        {"enum": ["bt_py.core.status:Status", "GONE"]},
        {"numpy": ["O", [1], "AAAAAAAAAAA="]},
        {"pickle": ""},
    ],
)
def test_reading_makes_only_plain_data_of_loaded_classes(data):
    with pytest.raises(ValueError):  # noqa: PT011
        decode(data, TYPES)
    assert "this" not in sys.modules
