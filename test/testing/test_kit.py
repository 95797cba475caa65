"""The kit, used as a user would use it."""

import math
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bt_py import (
    Condition,
    GeneratorAction,
    Input,
    Output,
    SyncAction,
    ThreadedAction,
    TreeError,
    nav2,
)
from bt_py.ros import RosAction, TopicCondition
from bt_py.testing import FAILURE, NO_DATA, RUNNING, SUCCESS, UsageError, load
from support.scripted import Scripted, document

ESTOP = '<TopicCondition topic_name="/estop" type="std_msgs/msg/Bool" max_age="1" code="{}"/>'


def action(name, ports=""):
    return f'<RosAction name="{name}" action_name="/{name}" type="pkg/action/Absent" {ports}/>'


def kit(body, *subtrees, **options):
    return load(document(body, *subtrees), **options)


class Lift(GeneratorAction):
    height = Input(float, default=1.0)
    reached = Output(float)

    def run(self):
        try:
            while True:
                yield
        finally:
            self.blackboard["stops"] = self.blackboard.get("stops", 0) + 1


class IsClear(Condition):
    distance = Input(float)

    def check(self):
        return self.distance > 1


def test_a_goal_runs_until_the_test_ends_it_and_never_ends_in_its_first_tick():
    tree = kit(f"<Sequence>{action('a')}{action('b')}</Sequence>")
    assert tree.run(60) is RUNNING
    assert tree.running("a") and not tree.started("b")
    tree.script("RosAction", SUCCESS)
    assert [tree.tick(), tree.tick()] == [RUNNING, SUCCESS]
    assert tree.start_order("b", "a") == ["a", "b"]
    assert tree.succeeded("RosAction") == 2


def test_results_follow_one_another_across_starts():
    tree = kit(f'<RetryUntilSuccessful num_attempts="3">{action("a")}</RetryUntilSuccessful>')
    tree.script("a", FAILURE, FAILURE, SUCCESS, reason="blocked")
    assert tree.run() is SUCCESS
    assert (tree.started("a"), tree.failed("a"), tree.why("a")) == (3, 2, "blocked")
    tree.forget()
    assert (tree.started("a"), tree.failed("a"), tree.sent("a")) == (0, 0, [])
    with pytest.raises(AssertionError, match="a has not failed"):
        tree.why("a")


def test_what_was_sent_and_what_comes_back():
    ports = 'goal.x="{x}" goal.frame="map" goal.n="2" goal.on="True" goal.all="json:[1]"'
    outputs = 'feedback.left="{left}" result.code="{code}" accept_timeout="2"'
    tree = kit(action("a", f"{ports} {outputs}"), blackboard={"x": 1.5})
    tree.script("a", RUNNING, RUNNING, FAILURE, outputs={"feedback.left": 4, "result.code": 7})
    tree.tick(), tree.tick()
    assert dict(tree.blackboard) == {"x": 1.5, "left": 4}
    assert tree.tick() is FAILURE
    assert tree.blackboard["code"] == 7
    assert tree.sent("/a") == [
        {"goal.x": 1.5, "goal.frame": "map", "goal.n": 2, "goal.on": True, "goal.all": [1]}
    ]


def test_services_and_publishers():
    tree = kit(
        '<Sequence><RosPublish topic_name="/say" type="p/msg/S" msg.data="hello"/>'
        '<RosService service_name="/arm" type="p/srv/B" request.data="true" response.ok="{ok}"/>'
        '<ScriptCondition code="ok"/></Sequence>'
    )
    tree.script("/arm", SUCCESS, outputs={"response.ok": True})
    assert tree.run() is SUCCESS
    assert tree.sent("/say") == [{"msg.data": "hello"}]
    assert tree.sent("RosService") == [{"request.data": True}]


def test_an_unscripted_output_can_be_passed_on_but_not_judged():
    plan = action("plan", 'result.path="{path}"') + action("go", 'goal.path="{path}"')
    tree = kit(f'<Sequence>{plan}<ScriptCondition code="path != 0"/></Sequence>')
    tree.script("RosAction", SUCCESS)
    with pytest.raises(TreeError, match="[uU]nscripted"):
        tree.run()
    assert repr(tree.sent("go")) == "[{'goal.path': <unscripted result.path>}]"


def test_a_key_with_no_value_stops_the_tree_as_on_the_robot():
    with pytest.raises(TreeError, match="port 'goal.x' reads 'x', which has no value"):
        kit(action("a", 'goal.x="{x}"')).tick()


@pytest.mark.parametrize(
    ("leaf", "name"),
    [
        (action("a", 'goal.x="{range}"'), "a"),
        ('<RosPublish topic_name="t" type="p/msg/S" msg.data="{range}"/>', "t"),
        ('<Lift height="{range}"/>', "Lift"),
        ('<IsClear distance="{range}"/>', "IsClear"),
    ],
)
@pytest.mark.parametrize("trouble", ["absent", "old", "nan"])
def test_a_scripted_node_fails_for_lack_of_data(leaf, name, trouble):
    tree = kit(f"<Inverter>{leaf}</Inverter>", plugins=[Lift, IsClear], feeds={"range": 0.5})
    tree.script(name, FAILURE)
    if trouble != "absent":
        tree.feed("range", math.nan if trouble == "nan" else 2.0)
    if trouble == "old":
        tree.silence("range", age=0.6)
    assert tree.run() is FAILURE
    assert tree.failure.no_data and "no data on range" in tree.why(name)
    assert not tree.started(name) and not tree.halted(name) and tree.sent(name) == []


def test_lack_of_data_can_be_scripted():
    tree = kit('<Inverter><IsClear distance="2"/></Inverter>', plugins=IsClear)
    tree.script("IsClear", False, NO_DATA)
    assert [tree.tick(), tree.tick()] == [SUCCESS, FAILURE]


def test_a_feed_stays_fresh_until_it_is_silenced():
    guarded = f'<ReactiveSequence><ScriptCondition code="ok"/>{action("a")}</ReactiveSequence>'
    tree = kit(guarded, feeds={"ok": 1.0})
    tree.feed("ok", True)
    assert tree.run(30) is RUNNING
    tree.silence("ok")
    assert tree.run(1) is RUNNING
    assert tree.run(0.05) is FAILURE
    assert tree.halted("a") == 1


def test_a_latched_feed_lasts_until_it_is_withdrawn_and_then_reads_if_stale():
    feeds = {"stop": {"max_age": math.inf, "if_stale": True}}
    tree = kit('<ScriptCondition code="!stop"/>', feeds=feeds)
    tree.feed("stop", False)
    tree.silence("stop", age=1e6)
    assert tree.tick() is SUCCESS
    tree.silence("stop", age=math.inf)
    assert tree.tick() is FAILURE and not tree.failure.no_data


@pytest.mark.parametrize("message", [dict, SimpleNamespace])
def test_a_topic_condition_runs_its_own_script_and_max_age(message):
    feeds = {"stop": {"topic": "estop", "field": "state.level", "max_age": 5}}
    tree = kit(ESTOP.format("state.level &lt; @limit"), feeds=feeds, blackboard={"limit": 2})
    assert tree.tick() is FAILURE and tree.failure.no_data
    for level, status, no_data in [(3, FAILURE, False), (math.nan, FAILURE, True)]:
        tree.publish("/estop", message(state=message(level=level)))
        assert (tree.tick(), tree.failure.no_data) == (status, no_data)
    tree.publish("/estop", message(state=message(level=1)))
    assert tree.tick() is SUCCESS
    tree.silence("/estop", age=1.1)
    assert tree.tick() is FAILURE and "older than 1 s" in tree.why("TopicCondition")
    assert tree.blackboard["stop"] == 1


def test_a_message_that_lacks_a_field_is_an_error():
    tree = kit(ESTOP.format("!data"))
    tree.publish("/estop", {"date": False})
    with pytest.raises(TreeError, match="no field 'data'; did you mean 'date'"):
        tree.tick()


def test_subclasses_of_ros_nodes_need_no_ros():
    class Turn(RosAction):
        action_name, action_type, on_resume = "turn", "p/action/Absent", "fail"
        angle = Input(float)

    class IsSafe(TopicCondition):
        topic_name, message_type, max_age = "/estop", "p/msg/Absent", 1.0

    tree = kit(
        '<Sequence><IsSafe code="!data"/><Turn angle="1"/></Sequence>', plugins=[Turn, IsSafe]
    )
    tree.publish("/estop", {"data": False})
    assert tree.tick() is RUNNING and tree.sent("Turn") == [{"angle": 1.0}]
    tree.pause(), tree.resume()
    assert tree.tick() is FAILURE and "on_resume" in tree.why("Turn")
    assert tree.started("Turn") == 1


def test_a_pause_freezes_the_trees_time_but_not_the_feeds():
    tree = kit(f'<Timeout msec="2000">{action("a")}</Timeout>', feeds={"x": 1})
    tree.feed("x", 1)
    tree.run(1)
    tree.pause()
    tree.silence("x")
    tree.advance(60)
    assert tree.halted("a") == 1 and "x" not in tree.blackboard
    with pytest.raises(UsageError, match="paused"):
        tree.tick()
    tree.resume()
    assert tree.run(0.9) is RUNNING and tree.started("a") == 2
    assert tree.run(0.1) is FAILURE


def test_a_running_python_node_can_be_scripted_and_given_back():
    tree = kit('<Lift reached="{at}" height="2"/>', plugins=Lift)
    tree.tick()
    tree.script("Lift", RUNNING)
    tree.tick()
    assert tree.blackboard["stops"] == 1
    tree.script("Lift")
    tree.tick()
    tree.halt()
    assert tree.blackboard["stops"] == 2
    tree.script("Lift", RUNNING, SUCCESS, outputs={"reached": 2})
    tree.tick(), tree.halt()
    assert tree.tick() is SUCCESS
    assert dict(tree.blackboard) == {"at": 2.0, "stops": 2}


def test_a_scripted_node_keeps_its_conditions():
    tree = kit(action("a", '_skipIf="done" _onSuccess="done := true"'), blackboard={"done": False})
    tree.script("a", SUCCESS)
    assert [tree.run().name, tree.run().name] == ["SUCCESS", "SKIPPED"]
    assert tree.started("a") == 1


def test_a_subtree_is_scripted_whole_and_its_calls_are_told_apart_by_path():
    calls = '<SubTree ID="Go" name="out" at="{at}"/><SubTree ID="Go" name="back"/>'
    tree = kit(
        f"<Sequence>{calls}</Sequence>", f'<BehaviorTree ID="Go">{action("a")}</BehaviorTree>'
    )
    tree.tick()
    tree.script("out", SUCCESS, outputs={"at": "door"})
    tree.tick()
    assert tree.halted("out/a") and tree.running("back/a") and not tree.halted("back/a")
    assert tree.started("Go") == 2 and tree.blackboard["at"] == "door"


def test_an_action_that_its_parent_keeps_finished_counts_once():
    tree = kit(f"<PipelineSequence>{action('a')}{action('b')}</PipelineSequence>")
    tree.script("a", SUCCESS)
    tree.run(1)
    assert (tree.started("a"), tree.succeeded("a")) == (1, 1)


def test_a_node_that_needs_ros_or_hardware_gets_a_stand_in():
    class Beep(SyncAction):
        def __init__(self):
            self.context.host.node.create_publisher()

    body = '<Sequence><Beep/><IsClear distance="9"/></Sequence>'
    with pytest.raises(TreeError, match="Beep: it needs ROS.*stand_ins"):
        kit(body, plugins=[Beep, IsClear])
    tree = kit(body, plugins=[Beep, IsClear], stand_ins=["Beep", "IsClear"])
    with pytest.raises(TreeError, match=r"script\('IsClear'"):
        tree.tick()
    tree.script("IsClear", True)
    assert tree.tick() is SUCCESS and tree.succeeded("Beep")


def test_run_waits_for_a_thread():
    class Slow(ThreadedAction):
        def run(self):
            threading.Event().wait(0.1)

    assert kit('<Timeout msec="60000"><Slow/></Timeout>', plugins=Slow).run() is SUCCESS


def test_run_names_what_never_finishes():
    with pytest.raises(AssertionError, match="still RUNNING after 600 s: dock"):
        kit(action("dock")).run()


@pytest.mark.parametrize(
    "method", ["script", "running", "started", "succeeded", "failed", "halted", "why", "sent"]
)
def test_a_mistyped_node_is_an_error(method):
    with pytest.raises(UsageError, match="no node 'dokc'; did you mean 'dock'"):
        getattr(kit(action("dock")), method)("dokc")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda tree: tree.start_order("dock", "Sequense"), "did you mean 'Sequence'"),
        (lambda tree: tree.feed("batery", 1), "did you mean 'battery'"),
        (lambda tree: tree.feed("/estop", 1), "use publish"),
        (lambda tree: tree.silence("batery"), "did you mean 'battery'"),
        (lambda tree: tree.publish("/estp", {}), "did you mean '/estop'"),
        (lambda tree: tree.script("dock", SUCCESS, outputs={"result.cod": 1}), "'result.code'"),
        (lambda tree: tree.script("dock", "SUCCESS"), "cannot give 'SUCCESS'"),
        (lambda tree: tree.script("/estop", RUNNING), "cannot give Status.RUNNING"),
        (lambda tree: tree.sent("Sequence"), "is not scripted"),
        (lambda tree: tree.advance(-1), "0 or more"),
        (lambda tree: tree.resume(), "not paused"),
        (lambda _: kit(action("dock"), stand_ins="dokc"), "did you mean 'dock'"),
    ],
)
def test_other_mistakes(mistake, message):
    body = ESTOP.format("data") + action("dock", 'result.code="{code}"')
    with pytest.raises(UsageError, match=message):
        mistake(kit(f"<Sequence>{body}</Sequence>", feeds={"battery": 1}))


def test_every_load_error_is_reported():
    body = '<Sequence><Slep/><Script code="battery := 1"/></Sequence>'
    with pytest.raises(TreeError, match="(?s)did you mean 'Sleep'.*battery"):
        kit(body, feeds={"battery": 1})
    with pytest.raises(TreeError, match="did you mean 'max_age'"):
        kit("<AlwaysSuccess/>", feeds={"battery": {"maxage": 1}})


LETTERS = st.text("SFR", min_size=1, max_size=4)
CONTROLS = st.sampled_from(
    ["Sequence", "Fallback", "ReactiveSequence", "ReactiveFallback", "Parallel", "PipelineSequence"]
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(CONTROLS, CONTROLS, st.fixed_dictionaries(dict.fromkeys("abc", LETTERS)))
def test_a_script_does_what_a_real_node_with_those_results_does(outer, inner, letters):
    body = f'<{outer}><Act name="a"/><{inner}><Act name="b"/><Act name="c"/></{inner}></{outer}>'
    real = Scripted(body, **letters)
    tree = kit(body, plugins=type(real.tree.nodes[1]))
    for name, text in letters.items():
        tree.script(name, *({"S": SUCCESS, "F": FAILURE, "R": RUNNING}[each] for each in text * 9))
    assert [tree.tick() for _ in range(8)] == [real.tree.tick() for _ in range(8)]
    assert tree.start_order(*"abc") == [event[0] for event in real.events if ":start" in event]
    for name in "abc":
        assert tree.halted(name) == real.events.count(f"{name}:halt")
        assert tree.failed(name) == sum(e[0] == name and e[-1] == "F" for e in real.events)


@pytest.mark.parametrize("plugins", [nav2, [nav2]])
def test_a_plugin_may_be_an_imported_module(plugins):
    assert load(document("<Wait/>"), plugins=plugins).tick() is RUNNING


def test_a_list_that_ends_before_a_feeds_field_is_no_data(tmp_path):
    feed = "{topic: plan, type: nav_msgs/msg/Path, field: poses.1.x, max_age: 1.0}"
    params = tmp_path / "robot.yaml"
    params.write_text(f"bt_executor: {{ros__parameters: {{topics: {{x: {feed}}}}}}}")
    guard = '<BehaviorTree ID="Main"><ScriptCondition code="x > 0"/></BehaviorTree>'
    tree = load(f'<root BTCPP_format="4">{guard}</root>', params=params)
    for poses in (2, 1, 2, 0):
        tree.publish("plan", {"poses": [{"x": 1.0}] * poses})
        tree.advance(0.1)
        assert tree.tick() is (SUCCESS if poses == 2 else FAILURE)
    assert tree.failure.no_data and "'poses.1.x' is past the end of a list" in tree.failure.reason
