"""Proofs on trees that use copies, paths, data, events, chosen feeds and kept keys."""

import gc
import time

import pytest

from benchmarks.jobs import JOBS, MISTAKES, write_job
from benchmarks.verifying import guarded_actions
from bt_py import Input
from bt_py.cli import main
from bt_py.ros import RosService
from bt_py.testing import verify
from bt_py.verify.prover import Limits
from support.proving import BOOL, FEEDS, NUMBER, check, document, goal, prove, prover_for

DRIVE = goal("drive")
NO_ESTOP = {"node": "drive", "only_while": "!estop"}
WORD = NUMBER | {"type": "std_msgs/msg/String"}
INTEGER = NUMBER | {"type": "std_msgs/msg/Int32"}
MESSAGE = {"type": "a/msg/B", "max_age": 1.0}


def verdict(*arguments, **options):
    return prove(*arguments, **options).status.value


def script(code):
    return f'<Script code="{code}"/>'


def sequence(*children, kind="Sequence"):
    return f"<{kind}>{''.join(children)}</{kind}>"


def guarded(code, *work):
    return sequence(check(code), *work or [DRIVE], kind="ReactiveSequence")


def only_while(code):
    return {"node": "drive", "only_while": code}


@pytest.mark.parametrize(
    "before",
    [
        script("previous := room; room := door.frame_id"),
        script("room := door.frame_id") + check("room == '101'"),
        check("turning == (left != right)") + script("start := left"),
        check("word > '9' && word > 10 && 100 > word"),
        check("n != true && n != false"),
    ],
)
def test_no_value_hides_a_drive_that_has_no_guard(before):
    feeds = FEEDS | {"door": MESSAGE, "word": WORD, "n": INTEGER}
    feeds |= dict.fromkeys(["left", "right", "turning"], MESSAGE | {"field": "on"})
    values = {"room": "hall", "previous": "hall", "start": False}
    found = prove(sequence(before, DRIVE), NO_ESTOP, feeds=feeds, blackboard=values)
    assert not found.holds
    assert found.story or "word" in before


def test_an_integer_is_no_condition():
    assert "n is 2" in str(prove(guarded("n > 0"), only_while("n"), feeds={"n": INTEGER}))


def test_a_name_means_every_node_that_has_it():
    other = '<RosAction name="park" action_name="dock" type="a/action/B"/>'
    body = sequence(guarded("!estop", goal("x").replace('"x"', '"dock"', 1)), other)
    assert "park runs" in str(prove(body, {"node": "dock", "only_while": "!estop"}))


def test_a_class_default_counts_as_the_ports_value():
    class Fire(RosService):
        service_type, service_name = "a/srv/B", "fire"
        wait_for_cancels = Input(bool, default=False)

    watch = sequence(check("!estop"), kind="KeepRunningUntilFailure")
    body = sequence("<Fire/>", watch, kind="Parallel")
    assert verdict(body, {"node": "Fire", "only_while": "!estop"}, classes=[Fire]) == "broken"


def test_a_goal_whose_key_may_not_fit_may_fail_at_once():
    def after(ports):
        body = sequence(goal("first", ports), DRIVE, kind="ReactiveFallback")
        body = f"<Parallel>{body}<AlwaysFailure/></Parallel>"
        return prove(body, {"node": "drive", "only_after": "first"}, blackboard={"x": "a"})

    assert after('goal.x="1"').holds
    assert "first fails at once" in after('goal.x="{x}"').cause


def test_taking_a_late_result_is_not_running():
    work = sequence(DRIVE, script("raised := true"), goal("lift"))
    guard = '<WaitUntil code="!estop"/>'
    body = sequence(guard, sequence(work, kind="Resumable"), kind="ReactiveSequence")
    assert verdict(body, only_while("!raised"), blackboard={"raised": False}) == "holds"


def test_a_message_of_literals_is_always_published():
    def item(n):
        backup = f'<RosPublish name="backup{n}" topic_name="t" type="a/msg/B" msg.data="{n}"/>'
        return sequence(check(f"ok{n}"), backup, kind="Fallback")

    feeds = dict.fromkeys(["ok0", "ok1"], BOOL | {"if_stale": False})
    rule = {"node": "backup1", "whenever": "!ok1"}
    assert verdict(sequence(item(0), item(1)), rule, feeds=feeds) == "holds"


def test_a_counter_is_related_to_a_limit_that_is_not_known():
    def loading(code):
        work = goal("drive", f'_onSuccess="{code}"')
        body = sequence(check("count > 0"), f'<Repeat num_cycles="{{count}}">{work}</Repeat>')
        return verdict(body, only_while("count > n"), inputs=["count"], blackboard={"n": 0})

    assert (loading("n += 1"), loading("n += 2")) == ("holds", "broken")


def test_a_data_file_may_be_edited_and_is_seen_in_subtrees(tmp_path):
    (tmp_path / "sites.yaml").write_text("a: {speed: 1}\nb: {speed: 3}\n")
    options = {"data": {"sites": str(tmp_path / "sites.yaml")}, "inputs": ["id"]}
    slow = only_while("sites[id].speed < 2")
    assert verdict(guarded("2 > sites[id].speed"), slow, **options) == "holds"
    assert "the input id is 'b'" in str(prove(guarded("id in sites"), slow, **options))
    assert "its file is edited" in prove(DRIVE, only_while("sites.a.speed < 2"), **options).cause
    inner = f'<BehaviorTree ID="Go">{sequence(check("sites.a.speed > 0"), DRIVE)}</BehaviorTree>'
    assert verdict('<SubTree ID="Go"/>', NO_ESTOP, subtrees=inner, **options) == "broken"


@pytest.mark.parametrize(
    "node", [check("pose.x > 0 || true"), '<SetBlackboard output_key="x" value="{pose.x}"/>']
)
def test_a_path_may_lead_nowhere(node):
    body = sequence(node, goal("drive", '_runWithoutData="true"'), kind="Fallback")
    assert not prove(body, only_while("false"), inputs=["pose"]).holds


def test_a_chosen_feed_changes_with_its_key_within_a_tick():
    feeds = {"door": BOOL | {"topic": "/doors/{room}"}}
    options = {"feeds": feeds, "blackboard": {"room": "a"}}
    assert verdict(guarded("door"), only_while("door"), **options) == "holds"
    body = guarded("door", sequence(script("room := 'b'"), DRIVE))
    assert verdict(body, only_while("door"), **options) == "broken"


def test_an_event_stays_until_the_next_is_taken():
    feeds = {"order": {"type": "std_msgs/msg/Bool", "field": "data", "events": True}}
    take = '<WaitForMessage key="order"/>'
    body = sequence(take, check("order"), DRIVE)
    assert verdict(body, only_while("order"), feeds=feeds) == "holds"
    body = sequence(take, check("order"), f"<Parallel>{DRIVE}{take}</Parallel>")
    assert "order gets the event false" in str(prove(body, only_while("order"), feeds=feeds))


def test_a_kept_key_starts_as_an_earlier_run_has_left_it():
    def after(body, **more):
        return prove(body, only_while("stowed"), blackboard={"stowed": True}, **more)

    job = sequence(DRIVE, script("stowed := false"), goal("pick"), script("stowed := true"))
    assert after(job).holds
    assert "an earlier run has left stowed as false" in str(after(job, keep=["stowed"]))
    assert "an operator has changed it" in after(DRIVE, keep=["stowed"]).cause
    assert after(sequence(check("stowed"), job), keep=["stowed"]).holds


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda each: each.name)
def test_a_planted_mistake_is_found(mistake, tmp_path):
    tree, params = write_job(tmp_path, mistake.job, mistake)
    for rule in mistake.breaks:
        assert verify(tree, params=params, only=rule)[rule].story


@pytest.mark.parametrize("job", JOBS)
def test_a_job_keeps_all_its_rules(job, tmp_path, capsys):
    tree, params = write_job(tmp_path, job)
    assert main(["verify", str(tree), "--params", str(params), "--max-seconds", "60"]) == 0
    assert capsys.readouterr().out.count(": holds") == 10


def test_a_guard_above_many_actions_takes_few_ticks():
    xml, _ = guarded_actions(300)
    rule = {"node": "RosAction", "only_while": "ok"}
    assert prove(xml, rule, Limits(ticks=50), feeds={"ok": BOOL}).holds


def test_a_deadline_ends_all_the_rules():
    body = '<KeepRunningUntilFailure><Script code="n += 0.5"/></KeepRunningUntilFailure>'
    prover, rules = prover_for(body, [{"always": "n >= 0"}] * 200, blackboard={"n": 0.0})
    gc.collect()  # what the large jobs above have left would take a second
    began = time.thread_time()
    causes = {it.cause for it in prover.judge_all(rules, Limits(deadline=began + 0.2))}
    assert causes == {"the time for proofs at load is used up; run `bt_py verify`"}
    assert time.thread_time() - began < 1


def test_the_command_takes_one_rule_and_a_navigators_parameters(tmp_path, capsys):
    (tmp_path / "tree.xml").write_text(document(guarded("!estop")))
    (tmp_path / "nav2.yaml").write_text(
        "bt_navigator:\n  ros__parameters:\n"
        "    topics: {estop: {topic: e, type: std_msgs/msg/Bool, field: data, max_age: 1.0}}\n"
        "    rules: {stops: {node: drive, only_while: '!estop'},"
        " odd: {node: drive, only_while: estop}}\n"
    )
    command = ["verify", str(tmp_path / "tree.xml"), "--params", str(tmp_path / "nav2.yaml")]
    assert main([*command, "--rule", "stops"]) == 0
    assert capsys.readouterr().out == "rule stops: holds\n"
    assert main(command) == 1
    assert main([*command, "--rule", "stop"]) == 2
    assert "did you mean 'stops'" in capsys.readouterr().err


def test_a_name_from_a_key_may_be_the_one_that_a_rule_means():
    def beside(name):
        other = f'<RosAction name="other" action_name="{name}" type="a/action/B"/>'
        rule = {"node": "/drive", "only_while": "!estop"}
        return prove(sequence(guarded("!estop"), other), rule, inputs=["where"])

    assert "other takes its action_name from a key" in beside("{where}").cause
    assert beside("/arms/{where}").holds


def test_what_happens_in_a_pause_is_followed_for_each_place_of_the_work():
    def job(way_back):
        away = sequence(script("here := false"), goal("charge"))
        power = sequence(
            check("battery > 0.2"), away.replace(">", ' name="away">', 1), kind="Fallback"
        )
        steps = sequence(script("here := true"), goal("first"), goal("second"), DRIVE)
        work = sequence(steps, way_back, kind="Resumable")
        body = sequence(check("here"), sequence(power, work, kind="ReactiveSequence"))
        feeds = {"battery": NUMBER | {"if_stale": 0.0}}
        return verdict(body, only_while("here"), feeds=feeds, blackboard={"here": True})

    back = goal("back", '_onSuccess="here := true"')
    assert job(f'<WayBack after="away">{back}</WayBack>') == "holds"
    assert job(f'<WayBack after="away">{goal("back")}</WayBack>') == job("") == "broken"


def test_a_node_that_may_run_without_data_is_never_held_back():
    lamp = goal("lamp", '_runWithoutData="true"')
    signal = sequence(sequence(check("estop"), lamp), kind="ForceSuccess")
    body = sequence(signal, goal("drive", 'goal.x="{m.x}"'), kind="ReactiveSequence")
    assert prove(body, {"node": "lamp", "whenever": "estop"}, inputs=["m"]).holds


@pytest.mark.parametrize(("on_halt", "holds"), [("", True), ('_onHalted="k := 2"', False)])
def test_a_clean_up_keeps_what_its_mission_has_kept(on_halt, holds, tmp_path):
    job = sequence(script("k := 1"), goal("drive", on_halt))
    tree = document(job, f'<BehaviorTree ID="Tidy">{goal("stow")}</BehaviorTree>')
    (tmp_path / "tree.xml").write_text(tree)
    (tmp_path / "robot.yaml").write_text(
        "bt_executor:\n  ros__parameters:\n    blackboard: {k: 0}\n"
        "    missions: {job: {type: a/action/B, tree: Main, clean_up: Tidy}}\n"
        "    rules: {small: {always: 'k <= 1'}}\n"
    )
    assert verify(tmp_path / "tree.xml", params=tmp_path / "robot.yaml")["small"].holds is holds


def test_a_story_names_the_topic_that_a_key_has_chosen():
    feeds = {"door": BOOL | {"topic": "/{room}/door"}}
    body = sequence(
        check("door"), '<AlwaysSuccess name="drive"/>', script("room := 'b'"), goal("b")
    )
    found = prove(body, only_while("door"), feeds=feeds, blackboard={"room": "a"})
    assert "door for 'a' is true, door for 'b' is " in found.details[0]


def test_a_value_from_outside_does_not_equal_a_constant_by_chance():
    body = sequence(script("at := wanted"), goal("a"), script("at := 'depot'"), DRIVE)
    options = {"blackboard": {"at": "home"}, "inputs": ["wanted"]}
    found = prove(body, only_while("at == wanted"), **options)
    assert "the input wanted is 'other'" in found.details[0]
    assert found.details[1].endswith("; at is now 'depot'")
