"""The demo's tree, with its own parameter file."""

from pathlib import Path

import pytest

from bt_py.testing import FAILURE, RUNNING, SUCCESS, load

DEMO = Path(__file__).resolve().parents[2] / "config" / "demo"


@pytest.fixture
def mission():
    return load(DEMO / "mission.xml", params=DEMO / "params.yaml")


def test_it_loads_without_a_warning(mission):
    assert mission.warnings == []


def test_it_charges_when_the_battery_runs_low_and_then_sweeps_what_is_left(mission):
    mission.feed("battery", 0.9)
    mission.script("sweep", RUNNING, outputs={"feedback.sequence.0": 3})
    mission.run(10)
    mission.feed("battery", 0.1)
    mission.run(10)
    assert mission.halted("sweep") and mission.running("charge")

    mission.feed("battery", 1.0)
    mission.script("RosAction", SUCCESS)
    assert mission.run() is SUCCESS
    assert mission.start_order("sweep", "charge") == ["sweep", "charge", "sweep"]
    assert mission.sent("sweep") == [{"goal.order": 8}, {"goal.order": 3}]


def test_it_stops_and_does_nothing_when_the_battery_topic_falls_silent(mission):
    mission.feed("battery", 0.9)
    mission.run(1)
    mission.silence("battery")
    assert mission.run(1.9) is RUNNING
    assert mission.run(1) is FAILURE
    assert mission.halted("sweep") == 1 and not mission.started("charge")
    assert "no data on battery" in mission.failure.reason
