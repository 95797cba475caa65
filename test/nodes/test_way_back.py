"""A Resumable's WayBack brings the robot back before interrupted work goes on."""

import random

import pytest

from bt_py import TreeError
from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from support.scripted import document


def job(order, name):
    return f'<RosAction name="{name}" action_name="go" type="a/action/Job" goal.order="{order}"/>'


WORK = f"<Sequence>{job(1, 'fetch')}{job(2, 'pick')}</Sequence>"
BACK = f"<Sequence>{job(3, 'undock')}{job(4, 'drive_back')}</Sequence>"
GOALS = ("fetch", "pick", "undock", "drive_back", "dock", "step_aside", "step_in")


def way_back(after="charge", body=BACK):
    return f'<WayBack after="{after}">{body}</WayBack>'


def robot(ways_back, work=WORK, **options):
    body = f"""<RetryUntilSuccessful num_attempts="-1"><ReactiveFallback>
      <Sequence name="charge"><ScriptCondition code="low"/>{job(5, "dock")}</Sequence>
      <Sequence name="give_way"><ScriptCondition code="truck"/>{job(6, "step_aside")}</Sequence>
      <ReactiveSequence>
        <WaitUntil code="!person"/>
        <Resumable>{work}{ways_back}</Resumable>
      </ReactiveSequence>
    </ReactiveFallback></RetryUntilSuccessful>"""
    feeds = {key: {"max_age": 9, "if_stale": True} for key in ("low", "truck", "person")}
    tree = load(document(body), feeds=feeds, **options)
    for key in feeds:
        tree.feed(key, False)
    return tree


def at_pick(*arguments, **options):
    tree = robot(*arguments, **options)
    tree.script("fetch", SUCCESS)
    tree.run(0.5)
    assert at_work(tree) == ["pick"]
    return tree


def at_work(tree):
    return [leaf.name for leaf in tree._tree.running_leaves() if leaf.name in GOALS]


def interrupt(tree, key, seconds=0.5):
    tree.feed(key, True)
    tree.run(seconds)
    tree.feed(key, False)


def finish(tree, name):
    """Let a running goal succeed, and return what runs next."""
    assert at_work(tree) == [name]
    tree.script(name, SUCCESS)
    tree.run(0.5)
    tree.script(name, RUNNING)
    return at_work(tree)


def charge(tree):
    """Leave for the charger. The dock's failure hands back to the work."""
    interrupt(tree, "low")
    assert at_work(tree) == ["dock"]
    tree.script("dock", FAILURE)
    tree.run(0.5)
    tree.script("dock", RUNNING)


def test_after_charging_it_drives_back_and_then_goes_on():
    tree = at_pick(way_back())
    charge(tree)
    assert finish(tree, "undock") == ["drive_back"]
    assert finish(tree, "drive_back") == ["pick"]
    assert tree.started("fetch") == 1


def test_a_person_who_walks_past_needs_none():
    tree = at_pick(way_back())
    interrupt(tree, "person")
    tree.run(0.5)
    assert at_work(tree) == ["pick"] and not tree.started("undock")


def test_work_that_has_not_begun_needs_none():
    tree = robot(way_back())
    charge(tree)
    assert at_work(tree) == ["fetch"]


def test_each_cause_has_its_own_way_back():
    tree = at_pick(way_back() + way_back("give_way", job(7, "step_in")))
    interrupt(tree, "truck")
    tree.script("step_aside", FAILURE)
    tree.run(0.5)
    assert finish(tree, "step_in") == ["pick"] and not tree.started("undock")


def test_a_way_back_goes_on_after_a_person_but_starts_again_after_its_cause():
    tree = at_pick(way_back())
    charge(tree)
    finish(tree, "undock")
    interrupt(tree, "person")
    tree.run(0.5)
    assert at_work(tree) == ["drive_back"]
    charge(tree)
    assert at_work(tree) == ["undock"]


def test_after_a_failed_way_back_the_work_keeps_its_place():
    tree = at_pick(way_back())
    tree.script("undock", FAILURE)
    charge(tree)
    tree.script("undock", SUCCESS)
    tree.run(0.5)
    assert finish(tree, "drive_back") == ["pick"] and tree.started("fetch") == 1


@pytest.mark.parametrize("how", ["person", "pause", "restart"])
def test_without_after_it_follows_every_interruption(how):
    tree = at_pick(way_back(""))
    if how == "person":
        interrupt(tree, how)
    else:
        getattr(tree, how)()
        tree.resume()
    tree.run(0.5)
    assert at_work(tree) == ["undock"]


def test_the_timers_of_the_work_stand_still_on_the_way_back():
    tree = at_pick(way_back(), f'<Timeout msec="2000">{WORK}</Timeout>')
    charge(tree)
    tree.run(5)
    finish(tree, "undock")
    assert finish(tree, "drive_back") == ["pick"] and tree.started("fetch") == 1


def test_one_step_of_a_job_can_have_its_own():
    tree = at_pick(
        "", WORK.replace(job(2, "pick"), f"<Resumable>{job(2, 'pick')}{way_back()}</Resumable>")
    )
    charge(tree)
    assert at_work(tree) == ["undock"]


def test_a_rule_can_demand_that_the_robot_is_back():
    back = BACK.replace('name="drive_back"', 'name="drive_back" _onSuccess="away := false"')
    rules = {"at_the_shelf": {"node": "pick", "only_while": "!away"}}
    for ways_back, is_kept in [(way_back(body=back), True), (way_back("give_way", back), False)]:
        tree = at_pick(ways_back, rules=rules, blackboard={"away": False})
        interrupt(tree, "low")
        tree.blackboard["away"] = True
        if is_kept:
            charge(tree)
            finish(tree, "undock")
            assert finish(tree, "drive_back") == ["pick"]
        else:
            with pytest.raises((TreeError, AssertionError), match="at_the_shelf is broken"):
                charge(tree)


@pytest.mark.parametrize("seed", range(10))
def test_however_it_is_interrupted_the_robot_picks_only_at_the_shelf(seed):
    rng, tree, place = random.Random(seed), at_pick(way_back()), "shelf"
    for _ in range(25):
        event = rng.choice(["charge", "person", "restart", "pause", "finish", "finish"])
        if event == "charge":
            tree.feed("low", True)
            tree.run(0.5)
            if rng.random() < 0.5:
                tree.restart()
                tree.resume()
            charge(tree)
            place = "dock"
        elif event == "person":
            interrupt(tree, "person")
        elif event != "finish":
            getattr(tree, event)()
            tree.resume()
        elif (name := at_work(tree)[0]) != "pick":
            finish(tree, name)
            place = {"undock": "aisle", "drive_back": "shelf"}[name]
        tree.run(0.5)
        assert at_work(tree) == [{"dock": "undock", "aisle": "drive_back", "shelf": "pick"}[place]]


@pytest.mark.parametrize(
    ("ways_back", "work", "message"),
    [
        (way_back("chrage"), WORK, "named 'chrage'; did you mean 'charge'"),
        (way_back("fetch"), WORK, "outside the Resumable"),
        (BACK, WORK, "takes only WayBack nodes"),
        ("", way_back(), "must be a child of a Resumable, after"),
    ],
)
def test_a_misplaced_or_misspelt_way_back_is_refused(ways_back, work, message):
    with pytest.raises(TreeError, match=message):
        robot(ways_back, work)
