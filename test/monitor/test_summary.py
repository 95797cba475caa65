"""Any blackboard value becomes a little JSON."""

import array
import json
from dataclasses import dataclass

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bt_py import Status
from bt_py.monitor.summary import summarise


@dataclass
class Pose:
    x: float
    y: float


class Message:
    __slots__ = ("_poses",)
    poses = property(lambda self: self._poses)

    def __init__(self, poses):
        self._poses = poses

    def get_fields_and_field_types(self):
        return {"poses": "sequence<Pose>"}


class Unprintable:
    def __init__(self):
        self.speed, self._secret = 2, 3

    def __repr__(self):
        raise RuntimeError


class Broken(list):
    def __iter__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("value", "summary"),
    [
        (0.5, 0.5),
        (float("nan"), "nan"),
        (-float("inf"), "-inf"),
        (2**70, str(2**70)),
        pytest.param(1 << 100_000, "<an integer of 100001 bits>", id="huge"),
        pytest.param(bytes(1 << 20), "<1048576 bytes>", id="image"),
        pytest.param("é" * 1000, "é" * 200 + "…", id="text"),
        (Status.RUNNING, "RUNNING"),
        ([numpy.float32(0.5), numpy.int8(3), numpy.bool_(True)], [0.5, 3, True]),
        (array.array("B", bytes(1000)), [0] * 8 + ["… 992 more"]),
        (numpy.zeros(10), [0.0] * 8 + ["… 2 more"]),
        ({1: None}, {"1": None}),
        (
            Message([Pose(1, 2)]),
            {"__type": "Message", "poses": [{"__type": "Pose", "x": 1, "y": 2}]},
        ),
        pytest.param(Unprintable(), {"__type": "Unprintable", "speed": 2}, id="unprintable"),
        pytest.param(Broken([1]), "<Broken>", id="broken"),
        (object(), "<object>"),
    ],
)
def test_values(value, summary):
    assert json.dumps(summarise(value)) == json.dumps(summary)


def test_large_and_circular_values_stay_small():
    loop = {}
    loop.update({str(key): loop for key in range(1000)})
    path = Message([Pose(1.0, 2.0)] * 10_000)
    for value in (loop, path, numpy.zeros((480, 640, 3)), [0.5] * 10_000):
        assert len(json.dumps(summarise(value))) < 2000


def test_one_list_of_names_is_kept_longer_so_that_it_can_be_searched():
    stops = [f"stop {number}" for number in range(300)]
    assert summarise(stops) == [*stops[:200], "… 100 more"]
    assert len(json.dumps(summarise([["x" * 10_000] * 1000] * 1000))) < 15_000


@settings(derandomize=True, deadline=None)
@given(
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text() | st.binary() | st.complex_numbers(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.floats(), inner),
    )
)
def test_a_summary_is_strict_json(value):
    summary = summarise(value)
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
