"""What holds for every way of hearing a topic, in the real executor on a manual clock."""

import math
import random
import threading

import pytest

from bt_py import Condition, Input, NoData, Output, Status, SyncAction
from bt_py.ros.topics.senders import Sender
from bt_py.script.fields import read, show
from bt_py.testing import FAILURE, SUCCESS, load
from bt_py.transport.interface import BEST_EFFORT, LATCHED, RELIABLE, Received
from bt_py.transport.memory.graph import Subscription
from support.memory_world import MemoryWorld, job
from support.scripted import document

BOOL = "std_msgs/msg/Bool"
FOREVER = '<Sleep msec="9999999"/>'
PLUGIN = """
from bt_py import Condition, Input, State, ThreadedAction
from bt_py.ros import Subscription, on_message

class Meanwhile(Condition):
    def check(self):
        self.blackboard["meanwhile"]()
        return True

class Own(Condition):
    estop = Subscription("std_msgs/msg/Bool", "estop", field="data", max_age=1.0)

    def check(self):
        first = self.estop
        self.blackboard["meanwhile"]()
        return first == self.estop

class InThread(ThreadedAction):
    estop = Subscription("std_msgs/msg/Bool", "estop", field="data", max_age=0.1)

    def run(self):
        assert self.estop is True

class Released(Condition):
    def __init__(self):
        self.heard = []

    @on_message("std_msgs/msg/Bool", "estop", qos="latched")
    def on_estop(self, message):
        self.heard.append(message.data)
        message.data = not message.data

    def check(self):
        return not any(self.heard[-1:])

class Counts(Released):
    @on_message("std_msgs/msg/Int32", "count")
    def on_estop(self, message):
        self.heard.append(message.data)
"""


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


@pytest.fixture
def plugins(tmp_path):
    (tmp_path / "hearing.py").write_text(PLUGIN)
    return [str(tmp_path / "hearing.py")]


def publisher(world, topic="estop", qos=RELIABLE, kind=BOOL):
    return world.node.publisher(world.node.message_type(kind), topic, qos, 10)


def feed(key, **options):
    return {f"topics.{key}.{name}": value for name, value in options.items()}


ESTOP = feed("estop", topic="estop", type=BOOL, field="data", max_age=1.0)
ON_TOPIC = f'<TopicCondition topic_name="estop" type="{BOOL}" max_age="1" code="data"/>'
ON_KEY = '<ScriptCondition code="estop"/>'


@pytest.mark.parametrize("change", ["expires", "flips", "is disputed"])
@pytest.mark.parametrize("ask", [ON_KEY, ON_TOPIC, "<Own/>"])
def test_a_topic_stays_as_it_was_for_the_whole_tick(world, plugins, ask, change):
    first, second = publisher(world), publisher(world)

    def meanwhile():
        world.graph.clock.advance(2 if change == "expires" else 0.01)
        if change != "expires":
            (first if change == "flips" else second).publish({"data": False})

    tree = f"<Sequence>{ask}<Meanwhile/>{ask}</Sequence>"
    robot = world.run(tree, ESTOP, plugins=plugins)
    robot.tree.blackboard["meanwhile"] = meanwhile
    first.publish({"data": True})
    world.until(lambda: not robot.run.under_way)
    assert robot.reporter.status == "SUCCESS"


def test_a_dispute_does_not_end_within_a_tick(world, plugins):
    given = ESTOP | {"topics.estop.select": "true"}  # so that both publishers' messages are kept
    first, second = publisher(world), publisher(world)
    robot, seen = (
        world.run(f"<Sequence><Meanwhile/>{FOREVER}</Sequence>", given, plugins=plugins),
        [],
    )

    def meanwhile():
        second.publish({"data": True})
        world.graph.clock.advance(0.9)
        first.publish({"data": False})
        for _ in range(2):
            with pytest.raises(NoData, match="disagree") as error:
                read(robot.tree.blackboard.entry("estop"))
            seen.append(error)
            world.graph.clock.advance(0.2)

    robot.tree.blackboard["meanwhile"] = meanwhile
    first.publish({"data": False})
    world.until(lambda: len(seen) == 2)


def test_a_transform_stays_as_it_was_for_the_whole_tick(world, plugins):
    tf = publisher(world, "/tf", kind="tf2_msgs/msg/TFMessage")

    def send(x):
        sec, nanosec = divmod(world.graph.wall_time(), 10**9)
        header = {"frame_id": "map", "stamp": {"sec": sec, "nanosec": nanosec}}
        motion = {
            "translation": {"x": x, "y": 0, "z": 0},
            "rotation": {"x": 0, "y": 0, "z": 0, "w": 1},
        }
        tf.publish(
            {"transforms": [{"header": header, "child_frame_id": "base", "transform": motion}]}
        )

    frames = {"source_frame": "base", "target_frame": "map", "field": "transform.translation.x"}
    given = feed("a", **frames, max_age=1.0) | feed("b", **frames, max_age=0.9)
    asks = [f'<ScriptCondition code="{key} == 1"/>' for key in "ab"]
    tree = f"<Sequence>{asks[0]}<Meanwhile/>{asks[0]}{asks[1]}</Sequence>"
    robot = world.run(tree, given, plugins=plugins)
    robot.tree.blackboard["meanwhile"] = lambda: (world.graph.clock.advance(2), send(2.0))
    send(1.0)
    world.until(lambda: not robot.run.under_way)
    assert robot.reporter.status == "SUCCESS"


def test_a_thread_reads_the_newest_message_but_the_loop_takes_it(world, plugins, monkeypatch):
    takers, take = set(), Subscription.take
    monkeypatch.setattr(
        Subscription, "take", lambda *args: takers.add(threading.get_ident()) or take(*args)
    )
    estop, robot = publisher(world), world.run("<InThread/>", plugins=plugins)
    while robot.run.under_way:
        estop.publish({"data": True})
        robot.ros.loop.run_once(0.001)
    assert robot.reporter.status == "SUCCESS" and takers == {threading.get_ident()}


GUARDED = f"<ReactiveSequence><Released/><Released/>{job()}</ReactiveSequence>"


@pytest.mark.parametrize("startup_timeout", [0, 5])
def test_each_run_hears_the_latched_value_before_its_first_tick(world, plugins, startup_timeout):
    server, estop = world.server(), publisher(world, qos=LATCHED)
    estop.publish({"data": True})
    robot = world.run(GUARDED, plugins=plugins, startup_timeout=startup_timeout)
    for command in ("start", "start", "reload", "start"):
        world.until(lambda: not robot.run.under_way)
        assert world.command(command).success
    world.until(lambda: not robot.run.under_way)
    assert not server.goals
    assert [node.heard for node in robot.tree.nodes[1:3]] == [[True], [True]]


def test_each_mission_hears_the_latched_value_while_its_publisher_lives(world, plugins):
    server, estop = world.server(), publisher(world, qos=LATCHED)
    mission = {"missions.go.type": "pkg/action/Go", "missions.go.tree": "Main"}
    world.run(GUARDED, mission, plugins=plugins)
    estop.publish({"data": False}), estop.publish({"data": True})
    for _ in range(3):
        goal = world.send_goal("pkg/action/Go", "go", {})
        assert world.until(lambda goal=goal: goal.outcome).name == "ABORTED"
        assert world.robot.tree.nodes[1].heard[-1] is True and not server.goals
    estop.close()
    world.advance(2)
    world.send_goal("pkg/action/Go", "go", {})
    world.until(lambda: server.goals)
    assert world.robot.tree.nodes[1].heard == []


def test_a_message_that_is_not_latched_is_not_heard_again(world, plugins):
    estop = publisher(world)
    robot = world.run(f"<Sequence><Released/>{FOREVER}</Sequence>", plugins=plugins)
    estop.publish({"data": True})
    world.until(lambda: robot.tree.nodes[1].heard)
    assert world.command("start").success
    world.advance(3)
    assert robot.tree.nodes[1].heard == []


@pytest.mark.parametrize("seed", range(5))
def test_a_handler_hears_each_message_of_any_publisher_once_and_in_order(world, plugins, seed):
    rng, kind, sent, senders = random.Random(seed), "std_msgs/msg/Int32", [], []
    robot = world.run(f"<Sequence><Counts/>{FOREVER}</Sequence>", plugins=plugins)
    for _ in range(30):
        if not senders or rng.random() < 0.2:
            qos = rng.choice([RELIABLE, BEST_EFFORT, LATCHED])
            senders.append(publisher(world, "count", qos, kind))
            world.advance(0.3 if qos == BEST_EFFORT else 0)
        for _ in range(rng.randrange(40)):
            sent.append(len(sent))
            rng.choice(senders).publish({"data": sent[-1]})
        if rng.random() < 0.2:
            senders.pop(rng.randrange(len(senders))).close()
        world.advance(rng.choice([0.01, 0.4, 1.5]))
    assert robot.tree.nodes[1].heard == sent


def test_a_message_that_best_effort_has_lost_still_comes_once():
    sender = Sender({b"id"}, 0.0, 0.0)
    arrivals = [(2, BEST_EFFORT), (1, RELIABLE), (2, RELIABLE), (4, BEST_EFFORT), (3, RELIABLE)]
    arrivals += [(4, RELIABLE), (4, LATCHED), (0, LATCHED)]
    heard = [n for n, qos in arrivals if sender.is_first_copy(Received(b"", n, 0, b"id"), qos, qos)]
    assert heard == [2, 1, 3, 4]


@pytest.mark.parametrize(("leaves", "max_age"), [(False, 1.0), (True, 1.0), (True, math.inf)])
def test_on_zenoh_a_volatile_publisher_is_not_taken_for_a_latched_one(
    world, monkeypatch, leaves, max_age
):
    monkeypatch.setattr(Subscription, "suits", lambda self, publisher: True)  # Zenoh's rule
    button = publisher(world, qos=LATCHED)
    robot = world.run(FOREVER, ESTOP | {"topics.estop.max_age": max_age}, startup_timeout=0)
    estop = robot.tree.blackboard.entry("estop")

    def keep_sending(seconds):
        for _ in range(seconds * 5):
            button.publish({"data": False})
            world.advance(0.2)

    keep_sending(2)
    tablet = publisher(world)
    tablet.publish({"data": True})
    if leaves:
        tablet.close()
    assert show(estop) == "<no data>"
    keep_sending(3)
    assert read(estop) is False


class Filter(SyncAction):
    scan = Input(object)
    nearest = Output(float)
    filtered = Output(object)

    def tick(self):
        for index in range(len(self.scan.ranges)):
            self.scan.ranges[index] = max(self.scan.ranges[index], 1.0)
        self.scan.header.frame_id = "filtered"
        self.nearest = min(self.scan.ranges)
        return Status.SUCCESS


class Spoil(SyncAction):
    items = Input(object)

    def tick(self):
        self.items[0] = 9.0
        return Status.SUCCESS


class PassOn(SyncAction):
    scan = Input(object)
    items = Output(object)

    def tick(self):
        assert self.scan.ranges[0] == 0.1
        self.items = self.scan.ranges
        return Status.SUCCESS


class Sneak(Condition):
    def check(self):
        self.blackboard["scan"].ranges[0] = 9.0
        return True


SPOIL = '<Spoil items="{copy}"/>'
CHANGES = [
    '<Filter scan="{scan}" nearest="{nearest}"/><ScriptCondition code="nearest == 1"/>',
    '<Spoil items="{scan.ranges}"/>',
    '<Script code="copy := scan.ranges"/>' + SPOIL,
    '<Script code="whole := scan"/><Spoil items="{whole.ranges}"/>',
    '<SetBlackboard value="{scan.ranges}" output_key="copy"/>'
    '<ScriptCondition code="copy.0 == 0.1"/>' + SPOIL,
    '<PassOn scan="{scan}" items="{copy}"/>' + SPOIL,
    '<WaitForMessage key="scan" value="{whole}"/><Spoil items="{whole.ranges}"/>',
    "<Sneak/>",
]


@pytest.mark.parametrize("change", CHANGES)
def test_no_node_changes_what_another_reads(change):
    guard = (
        "<ScriptCondition code=\"min(scan.ranges) == 0.1 &amp;&amp; scan.header.frame_id == 'a'\"/>"
    )
    xml = document(f'<Repeat num_cycles="3"><Sequence>{change}{guard}</Sequence></Repeat>')
    tree = load(xml, plugins=[Filter, Spoil, PassOn, Sneak], feeds={"scan": math.inf})
    tree.publish("scan", {"ranges": [0.1, 2.0], "header": {"frame_id": "a"}})
    assert tree.run() is SUCCESS and tree.run() is SUCCESS


def test_if_stale_cannot_be_changed_either():
    xml = document(
        '<Sequence><Spoil items="{scan}"/><ScriptCondition code="min(scan)"/></Sequence>'
    )
    tree = load(xml, plugins=Spoil, feeds={"scan": {"max_age": 1, "if_stale": [0.0]}})
    assert tree.tick() is FAILURE and not tree.failure.no_data
