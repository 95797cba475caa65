"""The patrol example, with its own parameter file and plugin."""

from pathlib import Path

import pytest

from bt_py.testing import FAILURE, RUNNING, SUCCESS, load

PATROL = Path(__file__).resolve().parents[2] / "config" / "patrol"


@pytest.fixture
def patrol():
    tree = load(
        PATROL / "patrol.xml", params=PATROL / "patrol.yaml", plugins=PATROL / "patrol_nodes.py"
    )
    tree.publish("battery_status", {"percentage": 0.8})
    tree.publish("estop", {"data": False})
    return tree


def test_it_loads_without_a_warning(patrol):
    assert patrol.warnings == []


def test_it_goes_round_the_waypoints(patrol):
    patrol.script("NavigateToPose", SUCCESS)
    assert patrol.run(5) is RUNNING
    places = [sent["goal"].pose.position for sent in patrol.sent("go to the waypoint")]
    expected = [(0.55, -0.55), (0.55, 0.55), (-0.55, 0.55), (0.55, -0.55)]
    assert [(each.x, each.y) for each in places[:4]] == expected
    assert not patrol.started("go to the dock")


@pytest.mark.parametrize(
    "trouble",
    [
        lambda tree: tree.feed("battery", 0.1),
        lambda tree: tree.silence("battery"),
        lambda tree: tree.script("go to the waypoint", FAILURE, RUNNING),
    ],
    ids=["low battery", "silent battery", "unreachable waypoint"],
)
def test_trouble_sends_it_to_the_dock_until_it_is_charged(patrol, trouble):
    patrol.script("go to the dock", SUCCESS)
    patrol.run(1)
    trouble(patrol)
    patrol.run(10)
    assert patrol.running("wait until charged") and not patrol.running("NavigateToPose")
    patrol.feed("battery", 0.95)
    patrol.run(1)
    assert patrol.running("go to the waypoint") and patrol.started("go to the dock") == 1


@pytest.mark.parametrize(
    "stop",
    [lambda tree: tree.feed("estop", True), lambda tree: tree.silence("estop", age=2.1)],
    ids=["pressed", "silent"],
)
def test_it_stands_while_the_estop_is_not_known_to_be_released(patrol, stop):
    patrol.run(1)
    patrol.forget()
    stop(patrol)
    patrol.tick()
    assert patrol.halted("go to the waypoint")
    assert patrol.run(10) is RUNNING and not patrol.started("NavigateToPose")
    patrol.feed("estop", False)
    patrol.tick()
    assert patrol.running("go to the waypoint")
