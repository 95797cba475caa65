"""Trees on which a verdict has to agree with what the test kit can do with real values."""

import pytest
import yaml

from bt_py import TreeError
from bt_py.cli import main
from bt_py.testing import load, verify
from support.proving import BOOL, NUMBER, check, document, goal, prove

DRIVE = goal("drive")
MEASURE = goal("measure", 'result.value="{k}"')


def only_while(code):
    return {"node": "drive", "only_while": code}


def write(folder, text, **parameters):
    (folder / "tree.xml").write_text(text)
    parameters["tree_file"] = str(folder / "tree.xml")
    (folder / "robot.yaml").write_text(yaml.dump({"bt_executor": {"ros__parameters": parameters}}))
    return folder / "robot.yaml"


@pytest.mark.parametrize(
    ("first", "writer", "guard", "rule"),
    [
        (0, '<SetBlackboard output_key="k" value="0.5"/>', "k > 0", "k >= 1"),
        (0, """<Script code="k := '0.5'"/>""", "k > 0", "k >= 1"),
        (False, '<Script code="k := 2"/>', "k != 0", "k == true"),
        (False, '<Script code="k += 2"/>', "k != 0", "k == true"),
    ],
)
def test_a_run_may_leave_a_kept_key_with_another_type(tmp_path, first, writer, guard, rule):
    text = document(f"<Fallback><Sequence>{check(guard)}{DRIVE}</Sequence>{writer}</Fallback>")
    params = write(
        tmp_path, text, keep=["k"], blackboard={"k": first}, rules={"r": only_while(rule)}
    )
    tree = load(text, params=params)
    tree.tick()
    with pytest.raises(TreeError, match="rule r is broken"):
        tree.tick()
    assert not verify(params=params)["r"].holds


@pytest.mark.parametrize(
    ("first", "code", "guard", "rule"),
    [(0, "k += 1; k := k * 2", "k > 0", "k >= 1"), (False, "k := !k", "k != 0", "k == true")],
)
def test_a_kept_key_keeps_its_type_if_its_scripts_do(first, code, guard, rule):
    body = f'<Sequence>{check(guard)}{DRIVE}<Script code="{code}"/></Sequence>'
    assert prove(body, only_while(rule), keep=["k"], blackboard={"k": first}).holds


def test_a_clean_up_finds_what_a_server_has_written_in_its_mission(tmp_path):
    clean_up = (
        f'<BehaviorTree ID="Tidy"><Sequence>{check("k > 0")}{DRIVE}</Sequence></BehaviorTree>'
    )
    text = document(f"<ForceFailure>{MEASURE}</ForceFailure>", clean_up)
    missions = {"m": {"type": "a/action/M", "tree": "Main", "clean_up": "Tidy"}}
    rules = {"r": only_while("k >= 1")}
    params = write(tmp_path, text, missions=missions, blackboard={"k": 0}, rules=rules)
    tree = load(tmp_path / "tree.xml", params=params, mission="m", goal={})
    server = tree.server("/measure")
    tree.tick()
    server.succeed(value=0.5)
    with pytest.raises(TreeError, match="rule r is broken"):
        tree.run(seconds=1)
    assert not verify(params=params)["r"].holds


def test_a_number_has_no_length():
    body = f"<ReactiveSequence>{check('battery > 0')}{DRIVE}</ReactiveSequence>"
    assert "'len' needs a list" in str(prove(body, only_while("len(battery) >= 0")))


def test_no_story_ends_a_stream_of_messages_in_its_first_tick():
    stream = '<KeepPublishing name="creep" topic_name="v" type="a/msg/B" duration="30"/>'
    lines = prove(f"<Sequence>{stream}{DRIVE}</Sequence>", only_while("false")).details
    assert lines[:2] == ["tick 1: creep starts", "tick 2: creep succeeds, drive starts"]


@pytest.mark.parametrize(
    ("guard", "other", "expected"),
    [
        ("!a", BOOL, "share a topic"),
        ("!a.data", BOOL | {"field": ""}, "share a topic"),
        ("!a", BOOL | {"topic": "elsewhere"}, "broken"),
        ("!a", BOOL | {"field": "armed"}, "broken"),
        ("!a", BOOL | {"max_age": 5.0}, "b is silent"),
        ("a", BOOL, "broken"),
    ],
)
def test_two_feeds_of_one_topic_agree_in_a_story(guard, other, expected):
    other = {name: value for name, value in other.items() if value != ""}
    feeds = {"a": {"topic": "estop"} | other, "b": BOOL | {"topic": "estop"}}
    body = f"<ReactiveSequence>{check(guard)}{DRIVE}</ReactiveSequence>"
    assert expected in str(prove(body, only_while("!b"), feeds=feeds))


@pytest.mark.parametrize(("rule", "expected"), [("a > 0", "select keeps out"), ("a > 5", "broken")])
def test_a_story_has_only_values_that_select_lets_through(rule, expected):
    body = f'<ReactiveSequence><IsDataFresh key="a"/>{DRIVE}</ReactiveSequence>'
    feeds = {"a": NUMBER | {"select": "data > 0"}}
    assert expected in str(prove(body, only_while(rule), feeds=feeds))


def test_the_command_names_the_first_values_that_an_unknown_goal_may_replace(tmp_path, capsys):
    params = write(
        tmp_path,
        document(DRIVE),
        missions={"m": {"type": "a/action/M", "tree": "Main"}},
        blackboard={"speed": 0.5, "unused": 1},
        rules={"r": only_while("speed < 1")},
    )
    assert main(["verify", "--params", str(params)]) == 0
    assert "its goal does not set speed;" in capsys.readouterr().err


def test_the_hint_for_an_event_that_gets_old_leads_to_a_proof():
    body = f'<Sequence><WaitForMessage key="go" value="{{k}}"/>{check("k")}{DRIVE}</Sequence>'
    feeds = {"go": BOOL | {"events": True}}
    assert "older than its max_age" in prove(body, only_while("go"), feeds=feeds).cause
    assert prove(body, only_while("k"), feeds=feeds).holds


@pytest.mark.parametrize(
    "step", [goal("work", '_onSuccess="k := 2"'), goal("work") + '<Script code="k := 2"/>']
)
def test_a_clean_up_finds_what_a_late_success_has_written(tmp_path, step):
    rest = f'<RosPublish topic_name="t" type="a/msg/B"/><Script code="k := 0"/>{DRIVE}'
    clean_up = f'<BehaviorTree ID="Tidy">{goal("stow")}</BehaviorTree>'
    params = write(
        tmp_path,
        document(f"<Sequence>{step}{rest}</Sequence>", clean_up),
        missions={"m": {"type": "a/action/M", "tree": "Main", "clean_up": "Tidy"}},
        blackboard={"k": 0},
        rules={"r": {"always": "k < 2"}},
    )
    tree = load(tmp_path / "tree.xml", params=params, mission="m", goal={})
    server = tree.server("/work").ignore_cancels()
    tree.run(seconds=1)
    tree.halt()
    server.succeed()
    with pytest.raises(TreeError, match="rule r is broken"):
        tree.run(seconds=1)
    assert not verify(params=params)["r"].holds
