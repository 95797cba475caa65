"""Feeds that select a part of a topic, or follow a transform, on a manual clock."""

import pytest
import yaml

from bt_py import NoData, TreeError
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.testing import UsageError, load
from bt_py.transport.interface import LATCHED
from support.memory_world import MemoryWorld
from support.scripted import document

DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
MOTORS = {
    "topic": "/health",
    "type": DIAGNOSTICS,
    "select_in": "status",
    "select": "name == 'motors'",
    "field": "level",
    "max_age": 1.0,
}
ROBOT = {"source_frame": "base", "target_frame": "map", "max_age": 1.0}


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


def as_parameters(options):
    return {f"topics.it.{name}": value for name, value in options.items()}


def run(world, options):
    world.run('<Sleep msec="9999999"/>', as_parameters(options), startup_timeout=0)


def value(world):
    try:
        return world.robot.tree.blackboard["it"]
    except NoData as error:
        return str(error)


def report(**levels):
    return {"status": [{"name": name, "level": level} for name, level in levels.items()]}


def test_a_selected_item_has_its_own_age_among_other_messages(world):
    motors, others = (world.publisher(DIAGNOSTICS, "/health") for _ in range(2))
    run(world, MOTORS)
    others.publish(report(camera=0))
    world.advance(0.1)
    assert value(world) == "no data on /health (it selects \"name == 'motors'\")"
    motors.publish(report(fan=1, motors=2))
    motors.publish(report(fan=0))
    seen = []
    for _ in range(4):
        others.publish(report(camera=0))
        world.advance(0.3)
        seen.append(value(world))
    assert seen[:3] == [2, 2, 2]
    assert "older than 1 s" in seen[3]


def test_a_selection_among_messages_names_a_script_that_cannot_be_answered(world):
    options = {**MOTORS, "type": "pkg/msg/Reading", "select": "id == 7", "field": "value"}
    del options["select_in"]
    publisher = world.publisher("pkg/msg/Reading", "/health")
    run(world, options)
    publisher.publish({"id": "seven", "value": 1})
    world.advance(0.1)
    assert "'seven' is not a number" in value(world)
    publisher.publish({"id": 7, "value": 2})
    publisher.publish({"id": 8, "value": 3})
    world.advance(0.1)
    assert value(world) == 2


def link(parent, child, x, stamp):
    turn = {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}
    motion = {"translation": {"x": x, "y": 0.0, "z": 0.0}, "rotation": turn}
    header = {"frame_id": parent, "stamp": dict(zip(("sec", "nanosec"), stamp, strict=True))}
    return {"transforms": [{"header": header, "child_frame_id": child, "transform": motion}]}


@pytest.mark.parametrize("ahead", [0, 120])
def test_a_transform_is_followed_and_gets_old_while_other_frames_move(world, ahead):
    run(world, {**ROBOT, "type": "geometry_msgs/PoseStamped", "field": "pose.position.x"})
    kind = world.node.message_type("tf2_msgs/msg/TFMessage")
    moving = world.publisher(kind.name, "/tf")
    assert "the place of 'base' in 'map'" in value(world)
    world.node.publisher(kind, "/tf_static", LATCHED, 1).publish(link("map", "odom", 1.0, (0, 0)))

    def now():
        return divmod(world.node.ros_time() + ahead * 10**9, 10**9)

    for x in (2.0, 3.0):
        moving.publish(link("odom", "base", x, now()))
        world.advance(0.6)
        assert value(world) == 1 + x
    for _ in range(3):
        moving.publish(link("map", "other", 0.0, now()))
        world.advance(0.4)
    assert "older than 1 s (the place of 'base' in 'map')" in value(world)


def test_the_kit_selects_too(tmp_path):
    path = tmp_path / "tree.xml"
    path.write_text(document('<ScriptCondition code="it == 0"/>'))
    params = tmp_path / "params.yaml"
    params.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"topics": {"it": MOTORS}}}}))
    tree = load(path, params=params)
    tree.publish("/health", report(fan=2, motors=0))
    assert tree.tick().name == "SUCCESS"
    tree.publish("/health", report(fan=0))
    tree.advance(1.5)
    assert tree.tick().name == "FAILURE"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({**MOTORS, "select": ""}, "topics.it.select'"),
        ({**MOTORS, "select": "name = 'a'"}, "to compare, write =="),
        ({**MOTORS, "select": "name == @wanted"}, "not the blackboard"),
        ({"source_frame": "base", "max_age": 1}, "'topics.it.target_frame' is required"),
        ({**ROBOT, "wake": True}, "'topics.it.wake': a transform has no such option"),
        ({**ROBOT, "type": "std_msgs/Bool"}, "a transform is a"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(TreeError, match=message):
        ExecutorSettings().load(as_parameters(options))


def test_the_kit_asks_for_a_constant_that_a_select_uses():
    feeds = {"it": {**MOTORS, "select": "level != OK", "field": "name"}}
    tree = load(document("<ScriptCondition code=\"it == 'fan'\"/>"), feeds=feeds)
    with pytest.raises(UsageError, match=r"select of 'it'.*give the constant OK in the message"):
        tree.publish("/health", report(fan=2))
    tree.publish("/health", {"status": []})
    items = [{**each, "OK": 0} for each in report(motors=0, fan=2)["status"]]
    tree.publish("/health", {"status": items})
    assert tree.tick().name == "SUCCESS"


@pytest.mark.parametrize("constants", [{}, {"OK": 0}])
def test_the_kit_asks_for_a_constant_that_judges_a_reply(constants):
    tree = load(document('<RosService service_name="s" type="a/srv/B" success_if="code == OK"/>'))
    service = tree.service("s")
    tree.tick()
    service.reply(code=0, **constants)
    if constants:
        assert tree.tick().name == "SUCCESS"
    else:
        with pytest.raises(TreeError, match="give the constant OK in the message"):
            tree.tick()


def test_the_kit_does_not_swallow_a_message_on_tf():
    tree = load(document('<ScriptCondition code="it.x > 0"/>'), feeds={"it": ROBOT})
    with pytest.raises(UsageError, match=r"use feed\('it', value\)"):
        tree.publish("/tf", link("map", "base", 1.0, (0, 0)))


@pytest.mark.parametrize(
    "options", [MOTORS, ROBOT, {"topic": "/level", "type": "a/msg/B", "max_age": 1, "wake": True}]
)
def test_the_kit_changes_one_option_of_a_feed_and_keeps_the_others(options, tmp_path):
    params, feed = tmp_path / "params.yaml", {**options, "if_stale": 0}
    params.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"topics": {"it": feed}}}}))
    tree = load(document("<AlwaysSuccess/>"), params=params, feeds={"it": 5.0})
    tree.feed("it", 7)
    tree.silence("it", age=4)
    assert tree.blackboard["it"] == 7
    tree.advance(2)
    assert tree.blackboard["it"] == 0
