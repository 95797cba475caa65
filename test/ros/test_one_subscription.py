"""Latching, copies, chosen topics and TF, over real DDS."""

import pytest
from geometry_msgs.msg import Pose, PoseArray, PoseStamped, PoseWithCovariance, TransformStamped
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, Int32

from support.world import BEST_EFFORT, LATCHED, feed, job

PLUGIN = """
from bt_py import Condition, Input, Status, SyncAction
from bt_py.ros import Subscription, on_message

class Released(Condition):
    pressed = False

    @on_message("std_msgs/msg/Bool", "estop", qos="latched")
    def on_estop(self, message):
        self.pressed = message.data

    def check(self):
        return not self.pressed

class Counts(SyncAction):
    def __init__(self):
        self.heard = []

    @on_message("std_msgs/msg/Int32", "count")
    def on_count(self, message):
        self.heard.append(message.data)

    def tick(self):
        return Status.SUCCESS

class Spoil(SyncAction):
    scan = Subscription("sensor_msgs/msg/LaserScan", "scan", max_age=90)
    ranges, route, spread, copied = Input(object), Input(object), Input(object), Input(object)

    def tick(self):
        assert (self.scan.ranges[0], self.ranges[0], self.copied[0]) == (0.125,) * 3
        assert (len(self.route.poses), self.route.poses[0].position.x, self.spread[0]) == (2, 0, 0)
        self.scan.ranges[0] = self.ranges[0] = self.copied[0] = self.spread[0] = 9.0
        self.route.poses[0].position.x = 9.0
        self.route.poses.pop()
        assert (self.scan.ranges[0], self.ranges[0], self.spread[0]) == (9, 9, 9)
        assert len(self.route.poses) == 1
        return Status.SUCCESS
"""


@pytest.fixture
def plugins(world):
    return [world.write("hearing.py", PLUGIN)]


def run_again(world):
    old = world.robot.run
    assert world.command("start").success
    world.until(lambda: world.robot.run is not old and not world.robot.run.under_way)
    return world.robot.run.state.name


def test_each_run_hears_a_latched_stop(world, plugins):
    server, estop = world.server(), world.publisher(Bool, "estop", LATCHED)
    estop.publish(Bool(data=True))
    world.run(f"<ReactiveSequence><Released/>{job()}</ReactiveSequence>", plugins=plugins)
    world.failure()
    assert [run_again(world) for _ in range(3)] == ["FAILURE"] * 3
    assert not server.log


@pytest.mark.parametrize("qos", [300, BEST_EFFORT, LATCHED])
def test_a_handler_hears_any_publisher_once(world, plugins, qos):
    heard = world.run("<Counts/>", plugins=plugins).tree.root.heard
    publisher, count = world.publisher(Int32, "count", qos), 300 if qos == 300 else 1
    world.until(lambda: publisher.get_subscription_count())
    world.elapse(0.3)
    for batch in range(3):
        for number in range(batch * count, (batch + 1) * count):
            publisher.publish(Int32(data=number))
        world.until(lambda batch=batch: len(heard) >= (batch + 1) * count)
        world.elapse(0.6)  # meanwhile the subscription that it does not need is closed
    assert heard == list(range(3 * count))


def test_no_node_changes_what_another_or_the_next_run_reads(world, plugins):
    messages = {
        "scan": LaserScan(ranges=[0.125, 2.0]),
        "route": PoseArray(poses=[Pose(), Pose()]),
        "spread": PoseWithCovariance(),
    }
    publishers = [world.publisher(type(it), topic, LATCHED) for topic, it in messages.items()]
    for publisher, message in zip(publishers, messages.values(), strict=True):
        publisher.publish(message)
    given = feed("scan", "", 90, type="sensor_msgs/msg/LaserScan", field="ranges")
    given |= feed("route", "", 90, type="geometry_msgs/msg/PoseArray", field="")
    given |= feed("spread", "", 90, type="geometry_msgs/msg/PoseWithCovariance", field="covariance")
    spoil = """<Script code="copied := scan"/>
        <Spoil ranges="{scan}" route="{route}" spread="{spread}" copied="{copied}"/>"""
    guard = '<ScriptCondition code="min(scan) == 0.125 &amp;&amp; len(route.poses) == 2"/>'
    world.run(f"<Sequence>{spoil * 2}{guard}</Sequence>", given, plugins=plugins)
    world.until(lambda: not world.robot.run.under_way)
    assert world.robot.run.state.name == run_again(world) == "SUCCESS"


def test_a_condition_and_a_feed_follow_a_key(world):
    for side in ("left", "right"):
        world.stream(world.publisher(Bool, f"{side}/clear"), Bool(data=side == "left"))
    ask = '<TopicCondition topic_name="{side}/clear" type="std_msgs/msg/Bool"'
    ask += ' max_age="9" code="data"/>'
    turn = """<Script code="side := 'right'"/><WaitUntil code="!clear"/>"""
    until_no = (
        f'<RetryUntilSuccessful num_attempts="-1"><Inverter>{ask}</Inverter></RetryUntilSuccessful>'
    )
    given = feed("clear", "Bool", 9, topic="{side}/clear") | {"blackboard.side": "left"}
    world.run(f'<Sequence>{ask}<ScriptCondition code="clear"/>{turn}{until_no}</Sequence>', given)
    world.until(lambda: not world.robot.run.under_way)
    assert world.robot.run.state.name == "SUCCESS"


def tf_message():
    pytest.importorskip("tf2_py")
    return pytest.importorskip("tf2_msgs.msg").TFMessage


def link(parent, child, stamp, x):
    transform = TransformStamped(child_frame_id=child)
    transform.header.frame_id, transform.transform.translation.x = parent, x
    transform.header.stamp.sec, transform.header.stamp.nanosec = divmod(stamp, 10**9)
    return tf_message()(transforms=[transform])


@pytest.mark.parametrize("every", [1, 25])
def test_a_transform_that_amcl_dates_ahead_is_found_after_a_rest(world, every):
    tf, ticks = world.publisher(tf_message(), "tf", 100), iter(range(10**6))

    def send():
        now = world.node.get_clock().now().nanoseconds
        if next(ticks) % every == 0:
            tf.publish(link("map", "odom", now + 1_800_000_000, 1.0))
        tf.publish(link("odom", "base_link", now, 2.0))

    frames = {"source_frame": "base_link", "target_frame": "map", "max_age": 0.5}
    given = {f"topics.robot.{name}": value for name, value in frames.items()}
    given |= {"autostart": False, "startup_timeout": 0}
    world.node.create_timer(0.05, send)
    robot = world.run("<AlwaysSuccess/>", given, arguments=["-r", "/tf:=tf"])
    world.transition("configure")
    world.node.destroy_subscription(list(world.node.subscriptions)[1])  # diagnostics would read it
    world.until(tf.get_subscription_count)
    world.elapse(3)
    feed = robot.tree.blackboard.feeds["robot"]
    assert feed.age() is not None and feed.sample().transform.translation.x == pytest.approx(3)


def test_tf_nodes_work_in_a_first_tick_and_at_a_poses_own_stamp(world):
    tf, began = world.publisher(tf_message(), "tf", 100), world.node.get_clock().now().nanoseconds
    fixed = world.publisher(tf_message(), "tf_static", LATCHED)
    fixed.publish(link("base_link", "camera", 0, 100.0))

    def drive():
        now = world.node.get_clock().now().nanoseconds
        tf.publish(link("map", "base_link", now, ((now - began) / 1e9) ** 2))

    world.node.create_timer(0.01, drive)
    look = '<LookupTransform source_frame="camera" target_frame="map" pose="{seen}"/>'
    move = """<WaitUntil code="go"/>
        <TransformPose input_pose="{part}" target_frame="map" offset="0;0;1" local_offset="0;2;0"
                       output_pose="{placed}"/>"""
    remaps = ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    world.run(f"<Sequence>{look}{move}</Sequence>", {"blackboard.go": False}, arguments=remaps)
    for ago in (1.05, -0.1):  # the second is ahead of TF, which it has to wait for
        board = world.robot.tree.blackboard
        world.until(lambda board=board: "seen" in board or not world.robot.run.under_way)
        assert board["seen"].pose.position.x >= 100
        world.elapse(1.5)
        part, stamp = PoseStamped(), world.node.get_clock().now().nanoseconds - int(ago * 1e9)
        part.header.frame_id = "camera"
        part.header.stamp.sec, part.header.stamp.nanosec = divmod(stamp, 10**9)
        board["part"], board["go"] = part, True
        world.until(lambda: not world.robot.run.under_way)
        placed = board["placed"]
        assert (placed.header.frame_id, placed.header.stamp) == ("map", part.header.stamp)
        at, driven = placed.pose.position, ((stamp - began) / 1e9) ** 2
        assert [at.x, at.y, at.z] == pytest.approx([100 + driven, 2, 1], abs=0.05)
        assert world.command("start").success
