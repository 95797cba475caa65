"""Tests of the tending job. They need no ROS: run `pytest` in this folder."""

from pathlib import Path

from bt_py.ros import Outcome
from bt_py.testing import FAILURE, RUNNING, SUCCESS, load, verify

STEPS = ["drive", "arm", "grasp", "release", "start cycle", "SetLifecycleState", "SetParameter"]
PARAMS = Path(__file__).parent / "robot.yaml"


def job(machine=1, until=None):
    """Send a goal. Every step succeeds, except `until`, which goes on running."""
    tree = load(params=PARAMS, mission="tend", goal={"order": machine})
    for key, value in {"person": False, "battery": 0.9, "door": True}.items():
        tree.feed(key, value)
    for step in STEPS:
        tree.script(step, SUCCESS)
    if until:
        tree.script(until, RUNNING)
        tree.run(seconds=5)
    return tree


def tags(tree):
    return [goal["goal.order"] for goal in tree.sent("drive")]


def test_it_fetches_a_part_and_starts_the_machine():
    tree = job(machine=2)
    assert tree.run() is SUCCESS
    assert tags(tree) == [1, 12] and tree.started("start cycle") == 1


def test_an_unknown_machine_moves_nothing():
    tree = job(machine=3)
    assert tree.run() is FAILURE and not tree.started("drive")


def test_it_waits_for_a_person_and_needs_no_way_back():
    tree = job(until="grasp")
    tree.feed("person", True)
    tree.run(seconds=5)
    assert not tree.running("grasp")
    tree.feed("person", False)
    tree.run(seconds=5)
    assert tree.running("grasp") and tags(tree) == [1]


def test_it_drives_back_after_charging():
    tree = job(until="grasp")
    tree.feed("battery", 0.1)
    tree.run(seconds=5)
    tree.feed("battery", 0.9)
    tree.script("grasp", SUCCESS)
    assert tree.run() is SUCCESS
    assert tags(tree) == [1, 2, 1, 11]


def test_it_asks_a_person_after_three_grasps():
    tree = job()
    tree.script("grasp", FAILURE)
    tree.run(seconds=5)
    assert tree.started("grasp") == 3 and "cnc1" in tree.published("operator/question")[0].data
    tree.script("grasp", SUCCESS)
    tree.feed("answer", True)
    assert tree.run() is SUCCESS


def test_a_cancel_takes_the_arm_out_and_the_next_job_has_the_part():
    tree = job(until="reach in")
    tree.mission.cancel()
    tree.script("reach in")
    tree.run()
    assert tree.mission.outcome is Outcome.CANCELED and tree.blackboard["stowed"]

    tree.send("tend", {"order": 2})
    assert tree.run() is SUCCESS and tags(tree) == [1, 11, 12]


def test_a_restart_repeats_no_finished_step():
    tree = job(until="release")
    tree.restart()
    tree.script("release", SUCCESS)
    tree.resume()
    assert tree.run() is SUCCESS and tree.started("grasp") == 1


def test_the_rules_hold():
    assert all(verdict.holds for verdict in verify(params=PARAMS).values())
