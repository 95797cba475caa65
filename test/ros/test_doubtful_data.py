"""Guarantee 3 over real DDS: data that is old, frozen or disputed starts no goal."""

import math
import signal

import pytest
from geometry_msgs.msg import PointStamped
from std_msgs.msg import Bool
from test_msgs.msg import BasicTypes

from bt_py import NoData
from support.processes import executor
from support.shifted import ShiftedButton
from support.world import LATCHED, PATIENCE, feed, job

FOREVER = '<Sleep msec="9999999"/>'
GUARDED = f'<ReactiveSequence><ScriptCondition code="!estop"/>{job()}</ReactiveSequence>'
RETRIED = f'<RetryUntilSuccessful num_attempts="-1">{GUARDED}</RetryUntilSuccessful>'


def reading(robot, key="estop"):
    """Return a feed's value, or else the reason why it has none."""
    try:
        return robot.tree.blackboard[key]
    except NoData as error:
        return str(error)


def until_disputed(world):
    world.until(lambda: "its publishers disagree" in str(reading(world.robot)))


@pytest.mark.parametrize("qos", ["auto", "latched"])
@pytest.mark.parametrize("shift", [0, 120, -120])
def test_latched_history_is_as_old_as_its_sending(world, qos, shift):
    server, button = world.server(), ShiftedButton(world, shift, "latched")
    button.say("false")
    world.elapse(1.5)  # it grows old
    robot = world.run(RETRIED, feed("estop", "Bool", 1, qos=qos), startup_timeout=0)
    world.until(lambda: "before it arrived" in str(reading(robot)))
    world.ticks(5)
    assert server.log == []
    while not server.log:  # one that is sent while we listen counts, whatever its clock says
        button.say("false")


@pytest.mark.parametrize(("shift", "wake"), [(0, False), (0, True), (120, False), (-120, True)])
def test_a_backlog_counts_as_old(world, shift, wake):
    server, button = world.server(), ShiftedButton(world, shift, "streamed")
    button.say("false")
    given = feed("estop", "Bool", 1, wake=wake) | {"blackboard.go": False}
    tree = RETRIED.replace("!estop", "!estop &amp;&amp; go")
    process = executor(world, tree, guardian=False, **given)
    world.until_status("RUNNING")
    world.until(lambda: "is false" in world.diagnostics.get("last failure", ""))
    button.say("true")
    world.until(lambda: float(world.diagnostics["ticks"]) > 60)
    assert world.set_parameter("blackboard.go", True).successful
    process.signal(signal.SIGSTOP)
    button.say("false")
    world.elapse(0.5)  # a backlog of "clear" builds up
    button.say("silent")
    world.elapse(2)  # and grows old
    process.signal(signal.SIGCONT)
    world.until(lambda: "before it arrived" in world.diagnostics["last failure"])
    assert server.log == []
    button.say("false")
    world.until(lambda: server.log)


@pytest.mark.parametrize(("sec", "check_stamp"), [(7, True), (7, False), (0, True)])
def test_a_stamp_that_does_not_advance_renews_nothing(world, sec, check_stamp):
    message = PointStamped()
    message.header.stamp.sec, message.point.x = sec, 1.0
    world.stream(world.publisher(PointStamped, "spot"), message)
    given = {"type": "geometry_msgs/msg/PointStamped", "field": "point.x"}
    robot = world.run(FOREVER, feed("spot", "", 1, check_stamp=check_stamp, **given))
    world.until_status("RUNNING")
    if sec and check_stamp:
        world.until(lambda: "header.stamp does not advance" in str(reading(robot, "spot")))
        message.header.stamp.nanosec = 1
    else:
        world.ticks(100)  # twice its max_age
        assert reading(robot, "spot") == 1.0
    assert world.until(lambda: reading(robot, "spot") == 1.0)


WHOLE = {"type": "test_msgs/msg/BasicTypes", "field": ""}
ASK = '<TopicCondition topic_name="estop" type="{}" max_age="10" code="!{}"/>'


@pytest.mark.parametrize(
    ("guard", "options"),
    [
        ('<ScriptCondition code="!estop"/>', {}),
        ('<ScriptCondition code="!estop"/>', {"wake": True}),
        ('<ScriptCondition code="!estop.bool_value"/>', WHOLE),
        (ASK.format("std_msgs/msg/Bool", "data"), None),
        (ASK.format("test_msgs/msg/BasicTypes", "bool_value"), None),
    ],
)
def test_two_buttons_that_disagree_are_no_data(world, guard, options):
    cls, name = (BasicTypes, "bool_value") if "bool_value" in guard else (Bool, "data")
    server, held = world.server(), cls(**{name: False})
    world.stream(world.publisher(cls, "estop"), cls(**{name: False}), period=0.005)
    world.stream(world.publisher(cls, "estop"), held, period=0.2)
    tree = RETRIED.replace('<ScriptCondition code="!estop"/>', guard)
    given = {} if options is None else feed("estop", "Bool", 10, **options)
    robot = world.run(tree, {name: value for name, value in given.items() if value != ""})
    world.until(lambda: 1 in server.running)
    setattr(held, name, True)
    world.until(lambda: "its publishers disagree" in str(robot.tree.failure))
    world.until(lambda: server.log[-1] == "canceled 1")
    del server.log[:]
    world.ticks(100)
    assert server.log == []
    setattr(held, name, False)
    world.until(lambda: 1 in server.running)


def test_if_stale_stands_in_for_a_disputed_value(world):
    server = world.server()
    for pressed in (False, True):
        world.publisher(Bool, "estop", LATCHED).publish(Bool(data=pressed))
    tree = f'<Sequence><Inverter><IsDataFresh key="estop"/></Inverter>{GUARDED}</Sequence>'
    robot = world.run(tree, feed("estop", "Bool", math.inf, if_stale=True), autostart=False)
    robot.configure()
    world.until(lambda: "publishers disagree" in world.diagnostics.get("message", ""))
    robot.activate(), robot.start()
    failure = world.failure()
    assert (failure.reason, failure.no_data) == ("'!estop' is false", False)
    assert server.log == []


@pytest.mark.parametrize("max_age", [PATIENCE, math.inf])
def test_one_button_that_changes_its_mind_or_restarts_is_believed(world, max_age):
    world.publisher(Bool, "estop", LATCHED)  # another, which never says anything
    button = world.publisher(Bool, "estop", LATCHED)
    robot = world.run(FOREVER, feed("estop", "Bool", max_age), startup_timeout=0)
    seen = set()
    for pressed in (True, False, True):
        button.publish(Bool(data=pressed))
        world.until(lambda pressed=pressed: seen.add(reading(robot)) or reading(robot) is pressed)
    assert not any("disagree" in str(each) for each in seen)
    world.node.destroy_publisher(button)
    world.publisher(Bool, "estop", LATCHED).publish(Bool(data=False))
    world.until(lambda: reading(robot) is False)


def test_a_latched_button_that_is_killed_and_restarted_is_believed_before_its_lease_ends(world):
    def listed():
        return [each.node for each in robot.ros.transport.publishers("estop")]

    old, name = ShiftedButton(world, 0, "latched"), f"{world.namespace}/shifted"
    old.say("true")
    robot = world.run(FOREVER, feed("estop", "Bool", math.inf), autostart=False)
    world.until(lambda: listed() == [name])
    robot.configure()
    world.until(lambda: reading(robot) is True)
    old.process.close()
    ShiftedButton(world, 0, "latched").say("false")
    world.until(lambda: reading(robot) is False)
    assert listed() == [name, name]


@pytest.mark.parametrize("max_age", [1.0, math.inf])
@pytest.mark.parametrize("pressed_at_the_start", [False, True])
def test_a_second_latched_button_counts_although_its_clock_is_behind(
    world, max_age, pressed_at_the_start
):
    first = world.publisher(Bool, "estop", LATCHED)
    world.stream(first, Bool(data=False), period=0.1)
    second = ShiftedButton(world, -120, "latched")
    second.say("true" if pressed_at_the_start else "false")
    robot = world.run(FOREVER, feed("estop", "Bool", max_age))
    if not pressed_at_the_start:
        world.until(lambda: reading(robot) is False)
        second.say("true")
    until_disputed(world)
    world.ticks(100)  # well over max_age: a latched button stays pressed
    assert "disagree" in reading(robot)
    second.say("false")
    world.until(lambda: reading(robot) is False)
