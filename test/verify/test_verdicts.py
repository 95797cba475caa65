"""What each rule means, and what a proof does with values, timers and Python nodes."""

import pytest

from bt_py import (
    AsyncAction,
    Condition,
    Decorator,
    Facts,
    Input,
    Output,
    Status,
    SyncAction,
    TreeError,
)
from bt_py.ros import Subscription
from bt_py.verify.findings import Findings
from bt_py.verify.prover import Limits
from support.proving import BOOL, FEEDS, NUMBER, check, goal, prove, prover_for

DRIVE = goal("drive")
NO_ESTOP = {"node": "drive", "only_while": "!estop"}


def verdict(*arguments, **options):
    return prove(*arguments, **options).status.value


def guarded(code, work=DRIVE):
    return f"<ReactiveSequence>{check(code)}{work}</ReactiveSequence>"


def test_a_guard_that_is_asked_once_is_told_tick_by_tick():
    assert verdict(guarded("!estop"), NO_ESTOP) == "holds"
    assert prove(f"<Sequence>{check('!estop')}{DRIVE}</Sequence>", NO_ESTOP).details == [
        "tick 1: estop is false; '!estop' says yes, drive starts",
        "tick 2: estop is true",
        "so drive runs while '!estop' is false",
    ]


def test_no_data_is_not_true_but_if_stale_is_data():
    body = f"<ReactiveFallback>{check('estop')}{DRIVE}</ReactiveFallback>"
    assert verdict(body, NO_ESTOP) == "holds"  # the engine holds the drive back
    assert "estop is silent" in str(
        prove(body, NO_ESTOP, feeds={"estop": BOOL | {"fall_back": True}})
    )
    assert verdict(body, NO_ESTOP, feeds={"estop": BOOL | {"if_stale": True}}) == "holds"


def test_whenever_needs_fresh_data():
    rule = {"node": "drive", "whenever": "estop"}
    body = f'<ReactiveSequence><IsDataFresh key="estop"/>{DRIVE}</ReactiveSequence>'
    assert verdict(body, rule, feeds={"estop": BOOL | {"if_stale": True}}) == "holds"
    assert verdict(goal("drive", '_skipIf="battery > 0.5"'), rule) == "broken"


@pytest.mark.parametrize(
    ("guard", "rule", "kind", "expected"),
    [
        ("v > 0.2", "v > 0.1", "Float64", "holds"),
        ("v >= 0.2", "v > 0.2", "Float64", "broken"),
        ("v == 1", "v >= 1", "Float64", "broken"),  # equality has a tolerance
        ("v == 1", "v >= 1", "Int32", "holds"),
        ("v > 0", "v >= 1", "Int32", "holds"),
        ("v > 0", "v >= 1", "Float64", "broken"),
        ("0.1 < v < 0.2", "v != 0.15", "Float64", "broken"),
        ("v > 1e300", "1e301 > v", "Float64", "broken"),
        ("v == 'auto'", "v != 'manual'", "String", "holds"),
        ("v != 'manual'", "v == 'auto'", "String", "broken"),
        ("v == false", "v != true", "Unknown", "holds"),
        ("v.a.x > 1 && v.b", "v.a.x > 0", "Unknown", "holds"),
        ("v.a.x > 1", "v.a.y > 0", "Unknown", "broken"),
        ("hypot(v.x, v.y) > 1", "hypot(v.x, v.y) > 1", "Unknown", "holds"),
        ("abs(v) > 1", "v > 0", "Float64", "broken"),
        ("1 > abs(v)", "abs(v) < 2", "Float64", "holds"),
        ("min(v) > 0.6", "min(v) > 0.5", "Unknown", "holds"),
        ("min(v) > 0.4", "min(v) > 0.5", "Unknown", "broken"),
        ("min(v) >= 0.5", "min(v) > 0.5", "Unknown", "broken"),
        ("max(v) > 0.6", "min(v) > 0.5", "Unknown", "broken"),
        ("2 > hypot(v.x, v.y) > 1", "hypot(v.x, v.y) != 3", "Unknown", "holds"),
        ("min(v.a) > 1", "min(v.b) > 1", "Unknown", "broken"),
        ("len(v) > 2", "len(v) > 3", "Unknown", "broken"),
        ("1 > v", "v == 0", "UInt8", "holds"),
        ("v > 254", "v == 255", "UInt8", "holds"),
        ("v > 254", "v == 255", "UInt16", "broken"),
        ("-127 > v", "v == -128", "Int8", "holds"),
        ("1 > v", "v == 0", "Int8", "broken"),
        ("v > limit", "v > 4", "Float64", "holds"),
        ("v > limit", "v > 6", "Float64", "broken"),
        ("v * 2 > battery", "v * 2 > battery", "Float64", "holds"),
        ("v > 1 && v * v > battery", "v > 0", "Float64", "holds"),
        ("v * 2 > 1", "v > 50", "Float64", "broken"),
        ("v * 2 > 2", "v > 0", "Float64", "undecided"),
        ("v * 2 > 1234.5", "v != 777.25", "Float64", "broken"),
    ],
)
def test_values_are_split_at_constants(guard, rule, kind, expected):
    feeds = FEEDS | {"v": NUMBER | {"type": f"std_msgs/msg/{kind}"}}
    rule = {"node": "drive", "only_while": rule}
    assert verdict(guarded(guard), rule, feeds=feeds, blackboard={"limit": 5}) == expected


def test_an_output_may_be_anything_and_is_followed_through_copies():
    measure = goal("measure", 'result.mass="{raw}"')
    body = f'<Sequence>{measure}<Script code="mass := raw"/>{guarded("5 > mass")}</Sequence>'
    assert verdict(body, {"node": "drive", "only_while": "mass < 6"}) == "holds"
    story = str(prove(body, {"node": "drive", "only_while": "mass < 4"}))
    assert "measure sets raw to 4" in story


def test_a_missions_inputs_are_free():
    body = f'<Loop queue="{{items}}" value="{{item}}">{guarded("item != 3")}</Loop>'
    assert verdict(body, {"node": "drive", "only_while": "item != 3"}, inputs=["items"]) == "holds"
    story = str(prove(body, {"node": "drive", "only_while": "item != 4"}, inputs=["items"]))
    assert "the input items is [4" in story


def test_a_counter_is_followed_to_its_end_or_to_the_limit():
    body = '<KeepRunningUntilFailure><Script code="n += 1"/></KeepRunningUntilFailure>'
    found = prove(body, {"always": "n < 1024"}, blackboard={"n": 0})
    assert len(found.story.run) == 1024 and len(found.details) == 2
    assert found.details[0].endswith("; n is now 1024")
    assert verdict(body, {"always": "n >= 0"}, blackboard={"n": 0}) == "holds"
    body = body.replace("+= 1", "+= 0.5")
    endless = prove(body, {"always": "n >= 0"}, Limits(ticks=2000), blackboard={"n": 0.0})
    assert "'n' had taken 1883 values within 2000 ticks" in endless.cause


def test_a_counter_that_no_guard_reads_does_not_count():
    work = goal("drive", '_onSuccess="laps += 1"')
    body = guarded("!estop", f'<Repeat num_cycles="-1">{work}</Repeat>')
    assert verdict(body, NO_ESTOP, blackboard={"laps": 0}) == "holds"


def test_a_log_line_is_not_written_and_changes_nothing(caplog):
    body = f'<Sequence><Log level="ERROR" message="{{battery}} {{unset}}"/>{DRIVE}</Sequence>'
    assert verdict(body, {"node": "drive", "whenever": "true"}) == "holds"
    assert verdict(body, NO_ESTOP) == "broken"
    assert not caplog.records


def test_a_story_must_fit_the_lengths_of_its_timers():
    def race(limit):
        work = f'<Sequence><Sleep msec="2000"/>{DRIVE}</Sequence>'
        return prove(f'<Timeout msec="{limit}">{work}</Timeout>', NO_ESTOP)

    assert "tick 2, at 2 s" in str(race(3000))
    assert race(1000).status.value == "undecided"


def test_a_goal_left_to_finish_counts_as_running():
    def with_finish_if(script, node):
        work = f'<Sequence name="work">{goal("drive", f"finish_if={script!r}")}</Sequence>'
        return verdict(guarded("!estop && battery > 0.2", work), NO_ESTOP | {"node": node})

    for node in ("drive", "work"):
        assert with_finish_if("!estop", node) == "holds"
        assert with_finish_if("battery > 0.1", node) == "broken"


def test_a_paused_branch_is_not_running():
    work = f'<Resumable><Sequence name="work">{DRIVE}</Sequence></Resumable>'
    body = f"<ReactiveFallback>{guarded('estop', goal('dock'))}{work}</ReactiveFallback>"
    assert verdict(body, {"node": "work", "never_with": "dock"}) == "holds"


def test_a_request_that_does_not_wait_counts_from_its_start():
    def with_port(port):
        body = f"<Parallel>{goal('drive', port)}<AlwaysFailure/></Parallel>"
        return verdict(body, NO_ESTOP)

    assert with_port("") == "holds"
    assert with_port('wait_for_cancels="false"') == "broken"


def test_a_script_in_a_key_is_never_proved():
    body = f'<Sequence><Script code="{{code}}"/>{guarded("!estop")}</Sequence>'
    found = prove(body, NO_ESTOP, blackboard={"code": "x := 1"})
    assert found.status.value == "undecided" and "takes its script from a key" in found.cause


def test_a_condition_on_the_same_topic_tells_no_false_story():
    guard = '<TopicCondition topic_name="/estop" type="a/msg/B" max_age="1" code="!data"/>'
    body = f"<ReactiveSequence>{guard}{DRIVE}</ReactiveSequence>"
    assert verdict(body, NO_ESTOP) == "undecided"
    assert verdict(body, {"node": "drive", "guarded_by": "TopicCondition"}) == "holds"


class IsCharged(Condition):
    level = Input(float)

    def check(self):
        return self.level > 0.9


class Twice(Decorator):
    also_writes = ()

    def tick(self):
        self.child.execute()
        return self.child.execute()


class Grasp(SyncAction):
    calls = 0
    result = Status.SUCCESS
    force = Output(float)

    def tick(self):
        Grasp.calls += 1
        return self.result


class PlainGrasp(Grasp):
    node_facts = Facts(may_skip=False)


def test_a_python_condition_may_say_anything_but_its_code_decides_a_story():
    body = f'<ReactiveSequence><IsCharged level="{{battery}}"/>{DRIVE}</ReactiveSequence>'

    def with_rule(**rule):
        return verdict(body, {"node": "drive", **rule}, classes=[IsCharged])

    assert with_rule(guarded_by="IsCharged") == "holds"
    assert with_rule(only_while="battery > 0.5") == "undecided"
    assert with_rule(only_while="battery > 50") == "broken"


def test_a_condition_that_needs_ros_tells_a_story_only_if_it_was_not_asked():
    class IsReleased(Condition):
        pressed = Subscription("std_msgs/msg/Bool", "estop", field="data", max_age=1.0)

        def check(self):
            return not self.pressed

    def under(control, rule):
        return prove(f"<{control}><IsReleased/>{DRIVE}</{control}>", rule, classes=[IsReleased])

    guard = {"node": "drive", "guarded_by": "IsReleased"}
    assert under("ReactiveSequence", guard).holds
    assert "use guarded_by" in under("ReactiveSequence", NO_ESTOP).cause
    assert under("Sequence", guard).story
    assert "tick 2: estop is true" in under("Sequence", NO_ESTOP).details


def test_a_python_decorator_may_tick_its_child_in_any_way():
    assert (
        verdict(guarded("!estop", f"<Twice>{DRIVE}</Twice>"), NO_ESTOP, classes=[Twice]) == "holds"
    )
    body = '<Twice><Script code="n = n > 2 ? n : n + 1"/></Twice>'
    options = {"classes": [Twice], "blackboard": {"n": 0}}
    assert verdict(body, {"always": "n < 2"}, **options) == "broken"
    assert verdict(body, {"always": "n < 3"}, **options) == "undecided"
    assert verdict(body, {"always": "n < 4"}, **options) == "holds"


def test_a_python_action_is_run_only_if_a_story_needs_it_to_fail(monkeypatch):
    monkeypatch.setattr(Grasp, "calls", 0)
    assert verdict(f"<Sequence><Grasp/>{DRIVE}</Sequence>", NO_ESTOP, classes=[Grasp]) == "broken"
    assert Grasp.calls == 0
    body = f"<Fallback><Grasp/>{DRIVE}</Fallback>"
    assert verdict(body, NO_ESTOP, classes=[Grasp]) == "undecided"
    monkeypatch.setattr(Grasp, "result", Status.FAILURE)
    assert verdict(body, NO_ESTOP, classes=[Grasp]) == "broken"


def test_a_python_action_may_be_skipped_unless_it_says_otherwise():
    def after(cls):
        body = f'<Sequence><{cls.__name__} name="grasp"/>{DRIVE}</Sequence>'
        return prove(body, {"node": "drive", "only_after": "grasp"}, classes=[cls])

    assert "may_skip=False" in after(Grasp).cause
    assert after(PlainGrasp).holds


def test_an_async_action_may_leave_a_goal_to_finish_unless_it_says_otherwise():
    class Fetch(AsyncAction):
        pass

    class PlainFetch(AsyncAction):
        node_facts = Facts(may_finish=False)

    def under_a_guard(cls):
        return prove(guarded("!estop", f'<{cls.__name__} name="drive"/>'), NO_ESTOP, classes=[cls])

    assert "may_finish=False" in under_a_guard(Fetch).cause
    assert under_a_guard(PlainFetch).holds


def test_a_key_that_a_class_says_it_writes_may_hold_anything():
    class Arm(Grasp):
        also_writes = ("armed",)

    options = {"classes": [Arm], "blackboard": {"armed": False}}
    assert not prove("<Arm/>", {"always": "!armed"}, **options).holds


@pytest.mark.parametrize("top", ["Sequence", "ReactiveSequence", "Parallel"])
def test_a_checklist_is_never_enumerated(top):
    items = [
        f"<ReactiveFallback>{check(f'ok{n} && !estop')}{goal(f'fix{n}')}</ReactiveFallback>"
        for n in range(40)
    ]
    feeds = {f"ok{n}": BOOL | {"if_stale": False} for n in range(40)} | FEEDS
    rules = [{"node": "fix20", "only_while": text} for text in ("ok20", "!ok20 || estop")]
    feeds["estop"] = BOOL | {"if_stale": True}
    prover, rules = prover_for(f"<{top}>{''.join(items)}</{top}>", rules, feeds=feeds)
    verdicts = [prover.judge(rule, Limits(ticks=2000)).status.value for rule in rules]
    assert verdicts == ["broken", "holds"]


def findings(body, **options):
    prover, _ = prover_for(body, **options)
    return [str(each).partition("warning: ")[2] for each in Findings(prover, Limits()).found]


def test_nodes_that_can_never_run():
    body = f"<Sequence>{check('battery > 0.5')}{check('0.3 > battery')}{DRIVE}</Sequence>"
    assert findings(body) == ["Sequence/drive: it can never run"]
    assert findings(body.replace("0.3", "0.6")) == []


def test_a_key_that_is_read_before_it_is_written():
    find, use = goal("find", 'result.pose="{pose}"'), goal("use", 'goal.pose="{pose}"')
    assert findings(f"<Sequence>{find}{use}</Sequence>") == []
    (found,) = findings(f"<Sequence><ForceSuccess>{find}</ForceSuccess>{use}</Sequence>")
    assert found.startswith("Sequence/use: a tick can end in an error")
    assert "find fails" in found and "reads 'pose', which has no value" in found


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"node": "driev", "only_while": "!estop"}, "no node 'driev'; did you mean 'drive'"),
        ({"node": "drive", "whenever": "estopp"}, "key 'estopp'; did you mean 'estop'"),
        ({"node": "drive", "only_whlie": "!estop"}, "did you mean 'only_while'"),
        ({"node": "drive"}, "but has none"),
        ({"node": "drive", "always": "estop"}, "'always' takes no 'node'"),
        ({"only_after": "drive"}, "'only_after' needs a 'node'"),
        ({"node": "drive", "only_while": "estop = false"}, "to compare, write =="),
        ({"node": "drive", "only_while": "estop &&"}, "rule 0: "),
        ({"node": ["a", "b"], "only_while": "estop"}, "expected one name or script"),
    ],
)
def test_a_bad_rule_names_its_mistake(rule, message):
    with pytest.raises(TreeError, match=message):
        prove(DRIVE, rule)


def test_a_service_condition_may_change_its_answer_under_a_parent_that_keeps_it():
    ask = '<ServiceCondition service_name="free" type="pkg/srv/Free"/>'
    body = f"<WhileDoElse>{ask}{DRIVE}{goal('back')}</WhileDoElse>"
    gone = '<Script code="gone := true"/>'
    body = body.replace(DRIVE, f"<Sequence>{gone}<Sleep msec='99999'/></Sequence>")
    body = f'<Sequence><Script code="gone := false"/>{body}</Sequence>'
    assert verdict(body, {"node": "back", "only_while": "!gone"}) == "broken"
