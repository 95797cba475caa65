"""Guarantee 3 over real DDS: the right value or no data, never an old value."""

import math

import pytest
from rclpy.duration import Duration
from sensor_msgs.msg import BatteryState, Image, LaserScan
from std_msgs.msg import Bool, Float32, Int32

from bt_py import NoData, TreeError
from support.world import BEST_EFFORT, LATCHED, PATIENCE, feed, job

GUARDED = f'<ReactiveSequence><ScriptCondition code="battery > 0.2"/>{job()}</ReactiveSequence>'
FOREVER = '<Sleep msec="9999999"/>'


def value(robot, key="level"):
    try:
        return robot.tree.blackboard[key]
    except NoData:
        return None


def matched(world, publisher):
    world.until(lambda: publisher.get_subscription_count())


@pytest.fixture
def battery(world):
    """A goal that runs behind a guard on a streaming topic."""
    server, message = world.server(), Float32(data=0.9)
    timer = world.stream(world.publisher(Float32, "battery"), message)
    world.run(GUARDED, feed("battery", "Float32", 1.5))
    world.until(lambda: 1 in server.running)
    return server, message, timer


def test_a_failing_guard_cancels_the_goal(world, battery):
    server, message, _ = battery
    message.data = 0.1
    failure = world.failure()
    assert (failure.reason, failure.no_data) == ("'battery > 0.2' is false", False)
    world.until(lambda: server.log == ["goal 1", "cancel 1", "canceled 1"])


def test_a_silent_topic_cancels_the_goal(world, battery):
    server, _, timer = battery
    timer.cancel()
    failure = world.failure()
    assert failure.no_data and f"{world.namespace}/battery" in failure.reason
    world.until(lambda: "canceled 1" in server.log)
    world.until(lambda: float(world.diagnostics.get("age of battery", 0)) > 1.5)
    assert "battery" in world.diagnostics["last failure"]


def test_nan_is_no_data(world, battery):
    server, message, _ = battery
    message.data = math.nan
    assert "NaN" in world.failure().reason
    world.until(lambda: "canceled 1" in server.log)


@pytest.mark.parametrize(
    "guard",
    [
        '<ScriptCondition code="battery > 0.2"/>',
        '<Inverter><ScriptCondition code="battery &lt; 0.2"/></Inverter>',
        '<Inverter><TopicCondition topic_name="estop" type="std_msgs/msg/Bool" max_age="1"'
        ' code="data" fall_back="true"/></Inverter>',
    ],
)
def test_no_goal_goes_out_when_no_message_ever_came(world, guard):
    server = world.server()
    tree = f"<Fallback><ReactiveSequence>{guard}{job(1)}</ReactiveSequence>{job(2)}</Fallback>"
    robot = world.run(tree, feed("battery", "Float32", 1, fall_back=True), startup_timeout=0.1)
    world.until(lambda: 2 in server.running or robot.reporter.status == "FAILURE")
    assert "goal 1" not in server.log
    assert robot.tree.failure.no_data


def test_the_first_tick_waits_for_a_late_first_message(world):
    robot = world.run('<ScriptCondition code="level == 4"/>', feed("level", "Int32", PATIENCE))
    publisher = world.publisher(Int32, "level")
    matched(world, publisher)
    assert robot.runner.ticks == 0
    world.stream(publisher, Int32(data=4))
    world.until_status("SUCCESS")


@pytest.mark.parametrize("qos", [10, BEST_EFFORT, LATCHED], ids=["reliable", "lossy", "latched"])
def test_any_kind_of_publisher_is_heard_even_after_another(world, qos):
    first = world.publisher(Int32, "level")
    timer = world.stream(first, Int32(data=1))
    robot = world.run(FOREVER, feed("level", "Int32", PATIENCE))
    world.until(lambda: value(robot) == 1 and first.get_subscription_count() == 1)
    timer.cancel()
    world.stream(world.publisher(Int32, "level", qos), Int32(data=2))
    assert world.until(lambda: value(robot) == 2)


def test_a_latched_value_lasts_as_long_as_its_publisher(world):
    publisher = world.publisher(Int32, "level", LATCHED)
    publisher.publish(Int32(data=5))
    robot = world.run(FOREVER, feed("level", "Int32", math.inf))
    world.until(lambda: value(robot) == 5)
    matched(world, world.publisher(Int32, "level", LATCHED))  # a successor that says nothing
    world.node.destroy_publisher(publisher)
    assert world.until(lambda: value(robot) is None)


def test_if_stale_stands_in_for_no_data_but_is_not_fresh(world):
    tree = (
        '<Sequence><ScriptCondition code="estop"/>'
        '<Inverter><IsDataFresh key="estop"/></Inverter></Sequence>'
    )
    world.run(tree, feed("estop", "Bool", 1, if_stale=True), startup_timeout=0)
    world.until_status("SUCCESS")


@pytest.mark.parametrize(
    "guard",
    [
        '<ScriptCondition code="!estop"/>',
        '<TopicCondition topic_name="estop" type="std_msgs/Bool" max_age="99" wake="true"'
        ' code="!data"/>',
    ],
)
def test_a_one_message_pulse_on_a_wake_feed_is_seen_at_once(world, guard):
    server, publisher = world.server(), world.publisher(Bool, "estop")
    timer = world.stream(publisher, Bool(data=False))
    feeds = feed("estop", "Bool", PATIENCE, wake=True) if "Script" in guard else {}
    robot = world.run(f"<ReactiveSequence>{guard}{job()}</ReactiveSequence>", feeds, tick_rate=1e-3)
    world.until(lambda: 1 in server.running)
    timer.cancel()
    ticks = robot.runner.ticks
    for pressed in (False, False, True, False):
        publisher.publish(Bool(data=pressed))
    assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
    assert not world.failure().no_data
    assert robot.runner.ticks == ticks + 1  # a repeated value wakes nothing
    world.until(lambda: "canceled 1" in server.log)


def test_a_stop_behind_a_go_in_the_queue_keeps_the_goal_from_going_out(world):
    server, publisher = world.server(), world.publisher(Bool, "estop")
    timer = world.stream(publisher, Bool(data=True))
    tree = (
        f'<Fallback><ReactiveSequence><ScriptCondition code="!estop"/>{job()}</ReactiveSequence>'
        '<Script code="stops += 1"/></Fallback>'
    )
    given = feed("estop", "Bool", PATIENCE, wake=True, qos="reliable") | {"blackboard.stops": 0}
    robot = world.run(tree, given, tick_rate=1e-3, on_finish="repeat")
    world.ticks(1)
    timer.cancel()
    stops = robot.tree.blackboard["stops"]
    for pressed in (False, True):
        publisher.publish(Bool(data=pressed))
    assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
    world.until(lambda: robot.tree.blackboard["stops"] > stops)
    assert world.command("stop").success
    assert server.log == []


def test_scripts_read_fields_and_constants(world):
    state = BatteryState(power_supply_status=BatteryState.POWER_SUPPLY_STATUS_FULL)
    world.stream(world.publisher(BatteryState, "battery"), state)
    world.stream(world.publisher(LaserScan, "scan"), LaserScan(ranges=[1.0, 2.5]))
    scan = {"topic": "scan", "type": "sensor_msgs/msg/LaserScan", "max_age": PATIENCE}
    robot = world.run(
        '<Sequence><WaitForMessage key="scan"/><ScriptCondition code="scan.ranges.1 == 2.5"/>'
        '<LoopDouble queue="{ranges}" value="{last}"><AlwaysSuccess/></LoopDouble>'
        '<TopicCondition topic_name="battery" type="sensor_msgs/msg/BatteryState" max_age="99"'
        ' code="power_supply_status == POWER_SUPPLY_STATUS_FULL"/></Sequence>',
        {f"topics.{key}.{name}": each for key in ("scan", "ranges") for name, each in scan.items()}
        | {"topics.ranges.field": "ranges"},
    )
    world.until_status("SUCCESS")
    assert robot.tree.blackboard["last"] == 2.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "std_msgs/msg/Flaot32"}, "did you mean 'Float32'"),
        ({"type": "nowhere/msg/Thing"}, "unknown type 'nowhere/msg/Thing'"),
        ({"field": "dta"}, "did you mean 'data'"),
        ({"topic": "not a topic"}, "not a valid topic name"),
        ({"if_stale": "high"}, "if_stale: expected a number"),
    ],
)
def test_a_bad_feed_is_refused(world, options, message):
    with pytest.raises(TreeError, match=f"topics.level.*{message}"):
        world.run(FOREVER, feed("level", "Float32", 1, **options))


def test_a_latched_feed_is_ready_for_a_volatile_publisher_that_speaks_once(world):
    world.publisher(Int32, "level", LATCHED).publish(Int32(data=1))
    robot = world.run(FOREVER, feed("level", "Int32", math.inf))
    world.until(lambda: value(robot) == 1)
    inbox = robot.tree.blackboard.feeds["level"]._readings._inbox
    world.until(lambda: len(inbox.subscriptions) == 3 and not inbox.spare)
    robots, world.robots = world.robots, []  # no survey can find the newcomer
    once = world.publisher(Int32, "level")
    world.until(lambda: once.get_subscription_count() >= 2)
    once.publish(Int32(data=2))
    assert world.until(lambda: value(robot) == 2)
    world.robots = robots


@pytest.mark.parametrize(("leaver", "expected"), [(0, 2), (1, None)])
def test_a_latched_value_goes_with_the_publisher_that_sent_it(world, leaver, expected):
    publishers = [world.publisher(Int32, "level", LATCHED) for _ in range(2)]
    publishers[0].publish(Int32(data=1))
    publishers[1].publish(Int32(data=2))
    robot = world.run(FOREVER, feed("level", "Int32", math.inf))
    senders = robot.tree.blackboard.feeds["level"]._readings._senders
    world.until(lambda: value(robot) == 2 and len(senders.by_id) == 2)
    world.node.destroy_publisher(publishers[leaver])
    world.until(lambda: len(senders.by_id) == 1 and not senders.in_doubt)
    assert value(robot) == expected


def test_a_large_latched_message_is_there_when_a_reloaded_tree_reads_it(world):
    publisher = world.publisher(Image, "image", LATCHED)
    publisher.publish(Image(width=7, data=bytes(100_000)))
    group = {"topic": "image", "type": "sensor_msgs/msg/Image", "max_age": math.inf}
    robot = world.run(FOREVER, {f"topics.image.{name}": each for name, each in group.items()})
    world.until(lambda: robot.tree.blackboard.feeds["image"].ready())
    world.write("tree.xml", '<ScriptCondition code="image.width == 7"/>')
    assert world.command("reload").success and world.command("start").success
    world.until_status("SUCCESS")


PEEK = """
from bt_py import Condition

class Peek(Condition):
    def check(self):
        return self.blackboard["image"].width == 7
"""


def test_a_large_topic_stays_subscribed_if_a_node_reads_the_blackboard_itself(world):
    world.stream(world.publisher(Image, "image"), Image(width=7, data=bytes(100_000)), period=0.1)
    group = {"topic": "image", "type": "sensor_msgs/msg/Image", "max_age": PATIENCE}
    world.run(
        '<Delay delay_msec="1500"><Peek/></Delay>',
        {f"topics.image.{name}": each for name, each in group.items()},
        plugins=[world.write("peek.py", PEEK)],
    )
    world.until(lambda: world.statuses[-1:] in (["SUCCESS"], ["FAILURE"]))
    assert world.statuses[-1] == "SUCCESS"
