"""Paths and filled-in text, in scripts and in ports."""

import math

import pytest

from bt_py import Input, Output, Status, SyncAction, TreeError
from bt_py import build as bt
from bt_py.testing import FAILURE, RUNNING, SUCCESS
from bt_py.testing import load as load_in_kit
from support.loading import Above, Copy, document

STATIONS = {"rack": {"x": 1.0, "yaw": 90}, "cnc-1": {"x": 2.0, "yaw": 0}, "7": {"x": 7.0}}
VALUES = {"stations": STATIONS, "parts": [10, 20, 30], "id": "cnc-1", "i": 1, "name": "rack"}


def load(body, values=VALUES, subtrees=(), **more):
    xml = document(body, **dict(subtrees))
    return load_in_kit(xml, plugins=[Above, Copy], blackboard=values, **more)


def say(text, topic="say"):
    return f'<RosPublish topic_name="{topic}" type="std_msgs/msg/String" msg.data=\'{text}\'/>'


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("stations.rack.x", 1.0),
        ("stations[id].x", 2.0),
        ("stations['cnc-1']['x']", 2.0),
        ("stations[i + 6].x", 7.0),
        ("@stations[name]", STATIONS["rack"]),
        ("parts.0", 10),
        ("parts[0]", 10),
        ("parts[i]", 20),
        ("parts[i + 1]", 30),
        ("parts[-1]", 30),
        ("parts[-3]", 10),
        ("parts[ len(parts) - 1 ]", 30),
        ("parts[stations.rack.x]", 20),
    ],
)
def test_a_port_and_a_script_follow_the_same_paths(path, value):
    nodes = f'<Copy source="{{{path}}}" target="{{a}}"/><Script code="b := {path}"/>'
    tree = load(f"<Sequence>{nodes}</Sequence>")
    assert tree.tick() is SUCCESS and not tree.warnings
    assert tree.blackboard["a"] == tree.blackboard["b"] == value
    assert set(tree.blackboard) == {*VALUES, "a", "b"}


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("stations[id].x", "'stations' has no entry 'cnc9'"),
        ("stations['7'].yaw", "'stations.7' has no entry 'yaw'"),
        ("parts[i]", "'parts' has no item 3: its length is 3"),
        ("parts[-4]", "'parts' has no item -4"),
    ],
)
@pytest.mark.parametrize(
    "node",
    [
        '<Copy source="{%s}" target="{a}"/>',
        '<Script code="a := %s"/>',
        '<Inverter><Above value="{%s}"/></Inverter>',
        '<Inverter><ScriptCondition code="%s > 99"/></Inverter>',
        '<Switch2 variable="{%s}"><Sleep msec="1"/><Sleep msec="1"/><AlwaysSuccess/></Switch2>',
        '<RosAction action_name="go" type="pkg/action/Go" goal.x="{%s}"/>',
        '<RosPublish topic_name="say" type="std_msgs/msg/String" msg.data="at {%s}"/>',
    ],
)
def test_a_missing_entry_fails_its_node_and_is_never_a_yes(node, path, why):
    tree = load(node % path, VALUES | {"id": "cnc9", "i": 3})
    assert tree.tick() is FAILURE and why in tree.failure.reason


def test_a_fallback_acts_after_a_step_that_lacked_an_entry():
    tree = load(f'<Fallback><Script code="a := parts[9]"/>{say("none")}</Fallback>')
    assert tree.tick() is SUCCESS and tree.published("say") == [{"data": "none"}]
    assert "has no item 9" in tree.warnings[0]


def test_no_path_reaches_a_private_attribute():
    tree = load(
        '<Copy source="{thing[name]}" target="{a}"/>', {"thing": object(), "name": "__doc__"}
    )
    with pytest.raises(TreeError, match="has no field '__doc__'"):
        tree.tick()


@pytest.mark.parametrize("remap", ["", '_autoremap="true"'])
def test_a_path_that_is_passed_to_a_subtree_follows_its_keys(remap):
    inner = """<Sequence>
        <Copy source="{station.x}" target="{@first}"/>
        <Script code="@id := 'rack'; @second := station.x"/>
        <Copy source="{@parts[i]}" target="{@third}"/></Sequence>"""
    call = f'<SubTree ID="Go" station="{{stations[id]}}" i="2" {remap}/>'
    tree = load(call, subtrees={"Go": inner})
    assert tree.tick() is SUCCESS and not tree.warnings
    assert [tree.blackboard[key] for key in ("first", "second", "third")] == [2.0, 1.0, 30]


def test_a_path_into_a_feed_has_its_age():
    call = '<SubTree ID="Look" at="{odom.pose}"/>'
    inner = '<Sequence><Above value="{at.x}"/><Script code="y := at.y"/></Sequence>'
    tree = load(call, {}, {"Look": f"<Inverter>{inner}</Inverter>"}, feeds={"odom": 1.0})
    tree.feed("odom", {"pose": {"x": 0.0, "y": 0.0}})
    assert tree.tick() is SUCCESS
    for pose in ({"x": math.nan, "y": 0.0}, {"x": 1.0, "y": math.nan}):
        tree.feed("odom", {"pose": pose})
        assert tree.tick() is FAILURE and tree.failure.no_data
    tree.silence("odom", age=5)
    assert tree.tick() is FAILURE and "odom" in tree.failure.reason


def test_a_guard_on_a_path_into_a_feed_halts_its_action_on_silence():
    inner = '<RosAction name="go" action_name="go" type="pkg/action/Go" _while="gap > 1"/>'
    tree = load(
        '<SubTree ID="Go" gap="{scan.ranges[i]}"/>', VALUES, {"Go": inner}, feeds={"scan": 1}
    )
    tree.feed("scan", {"ranges": [0.0, 2.0]})
    assert tree.tick() is RUNNING
    tree.silence("scan", age=5)
    assert tree.tick() is FAILURE and tree.halted("go")


def test_a_key_with_a_dot_in_its_name_is_still_a_key():
    count = '<Script code="n += 1"/>'
    steps = f"""<Sequence>
        <Copy source="5" target="{{a.b}}"/><SetBlackboard output_key="c[0]" value="{{i}}"/>
        <SubTree ID="Count" n="{{c[0]}}"/><SubTree ID="Count" n="{{limits.speed}}"/>
        <SubTree ID="Shared" _autoremap="true"/>
        {say("{a.b} {c[0]} {limits.speed} {d.e}")}</Sequence>"""
    subtrees = {"Count": count, "Shared": '<Copy source="{a.b}" target="{d.e}"/>'}
    tree = load(steps, {"i": 1, "limits.speed": 3}, subtrees)
    assert tree.tick() is SUCCESS
    assert tree.published("say") == [{"data": "5 2 4 5"}] and tree.blackboard["a.b"] == "5"


def test_a_dotted_key_that_is_written_later_is_empty_until_then():
    class Optional(SyncAction):
        given = Input(int, default=4, optional=True)
        seen = Output(int)

        def tick(self):
            self.seen = self.given
            return Status.SUCCESS

    xml = document('<Optional given="{i.next}" seen="{i.next}"/>')
    tree = load_in_kit(xml, plugins=Optional, blackboard={"i": 1})
    assert tree.tick() is SUCCESS and tree.blackboard["i.next"] == 4


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("part {i} of {parts[-1]} at {stations[id].x}", "part 1 of 30 at 2"),
        ("{id}{i}", "cnc-11"),
        ("{id} to {name}", "cnc-1 to rack"),
        ('{"id": "{id}", "all": {parts}}', '{"id": "cnc-1", "all": [10, 20, 30]}'),
        ('{"a": {"b": 1}}', '{"a": {"b": 1}}'),
        ("a{3} {} { i } {i", "a{3} {} { i } {i"),
        ("Hello {nobody} {{nobody}}", "Hello {nobody} {{nobody}}"),
        ("write {{id}} for {id}", "write {id} for cnc-1"),
        ("at {latitude}, {ready}", "at 47.39774191, true"),
        ("at {short}", "at 0.2"),
        ("said: {braces}", "said: {id}"),
        ("x" * 300 + "  {i}", "x" * 300 + "  1"),
    ],
)
def test_text_is_filled_in(text, sent):
    more = {"latitude": 47.39774191, "short": 0.20000000298023224, "ready": True, "braces": "{id}"}
    tree = load(say(text), VALUES | more)
    assert tree.tick() is SUCCESS and tree.published("say") == [{"data": sent}]


def test_text_is_not_sent_while_a_key_that_the_tree_writes_has_no_value():
    tree = load(f'<Sequence>{say("got {part}")}<Script code="part := 1"/></Sequence>')
    assert tree.tick() is FAILURE and "'part' has no value" in tree.failure.reason
    assert not tree.published("say")


def test_names_are_filled_in_and_follow_their_keys():
    call = '<RosService service_name="/machines/{m}/start" type="std_srvs/srv/Trigger"/>'
    goal = '<RosAction action_name="/{m}/load" type="pkg/action/Load"/>'
    steps = f"<Sequence>{say('hi', '/{m}/say')}{call}{goal}</Sequence>"
    tree = load(f'<LoopString queue="a;b" value="{{m}}">{steps}</LoopString>')
    served = {m: (tree.service(f"/machines/{m}/start"), tree.server(f"/{m}/load")) for m in "ab"}
    for name, (service, action) in served.items():
        tree.run(seconds=0.5)
        service.reply(success=True)
        tree.run(seconds=0.5)
        action.succeed()
        assert tree.published(f"/{name}/say") == [{"data": "hi"}]
    assert tree.run() is SUCCESS


def test_log_follows_the_same_paths_and_never_fails(caplog):
    caplog.set_level("INFO")
    tree = load('<Log message="{stations[id].x} {parts[9]} {{i}}"/>')
    assert tree.tick() is SUCCESS and "Log: 2 <no value> {i}" in caplog.text


def test_a_python_tree_has_paths_and_text_too():
    publish = bt.node(
        "RosPublish",
        topic_name="{name}/say",
        type="pkg/msg/Say",
        msg={"text": "{id} or {name}", "xs": ["{stations[id].x}", 0.5], "raw": '{"a": 1}'},
    )
    tree = load_in_kit(publish, blackboard=VALUES)
    assert tree.tick() is SUCCESS
    assert tree.published("rack/say") == [
        {"text": "cnc-1 or rack", "xs": [2, 0.5], "raw": '{"a": 1}'}
    ]
