"""KeepPublishing, and a Python node's Publisher that has a stop message."""

import math
import random
import threading

import pytest

from bt_py import GeneratorAction, Status, SyncAction, ThreadedAction, TreeError
from bt_py.ros import Publisher
from bt_py.ros.requests.guardian_hooks import GuardianHooks
from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from support.memory_world import MemoryWorld, job
from support.scripted import document

TWIST = "geometry_msgs/msg/Twist"
DURATION = 'duration="1"'


def drive(speed, more=""):
    return f'<KeepPublishing topic_name="cmd_vel" type="{TWIST}" msg.linear.x="{speed}" {more}/>'


def speeds(tree):
    return [each.linear.x for each in tree.published("cmd_vel")]


def guarded(node, otherwise=""):
    branch = f'<ReactiveSequence><ScriptCondition code="go"/>{node}</ReactiveSequence>'
    return f"<ReactiveFallback>{branch}{otherwise}</ReactiveFallback>" if otherwise else branch


class Guardian(GuardianHooks):
    def __init__(self):
        self.stops, self.stalls = {}, 0

    def note_stop(self, stream_id, stop):
        self.stops[stream_id] = stop

    def forget_stop(self, stream_id):
        del self.stops[stream_id]

    def notice_stalls(self):
        return self.stalls


def with_guardian(xml, **options):
    tree = load(document(xml), **options)
    guardian = tree._robot.ros.goals.guardian = Guardian()
    return tree, guardian


class Creep(GeneratorAction):
    drive = Publisher(TWIST, "cmd_vel", stop=True)

    def run(self):
        self.drive.publish(linear={"x": 0.2})
        while self.blackboard.get("then") is None:
            yield
        if self.blackboard.get("then") == "raise":
            raise RuntimeError("a slip")


def test_it_publishes_at_its_rate_follows_its_keys_and_then_stops():
    tree = load(document(guarded(drive("{v}", 'rate="10"'))), blackboard={"go": True, "v": 0.2})
    assert tree.tick() is RUNNING
    tree.advance(0.35)
    tree.blackboard["v"] = 0.1
    tree.tick()
    tree.advance(0.1)
    tree.blackboard["go"] = False
    assert tree.tick() is FAILURE
    tree.advance(5)
    assert speeds(tree) == [0.2] * 4 + [0.1, 0]


@pytest.mark.parametrize("node", [drive(0.2), "<Creep/>"])
@pytest.mark.parametrize("ending", ["halt", "pause", "guard", "stall"])
def test_every_ending_sends_one_stop_and_leaves_none_with_the_guardian(node, ending):
    tree, guardian = with_guardian(guarded(node), plugins=Creep, blackboard={"go": True})
    tree.tick()
    (stop,) = guardian.stops.values()
    assert (stop.topic, stop.type, stop.fields) == ("/cmd_vel", TWIST, {"linear": {"x": 0}})
    if ending in ("halt", "pause"):
        getattr(tree, ending)()
    else:
        tree.blackboard["go"], guardian.stalls = ending != "guard", ending == "stall"
        assert tree.tick() is FAILURE
        assert ("the loop was stuck" in tree.failure.reason) == (ending == "stall")
    tree.advance(1)
    assert speeds(tree) == [0.2, 0] and not guardian.stops
    if ending == "pause":
        tree.resume()
        assert tree.tick() is RUNNING and speeds(tree)[2] == 0.2


def test_a_python_node_is_stopped_when_it_succeeds_or_raises():
    tree = load(document("<Creep/>"), plugins=Creep, blackboard={"then": "end"})
    assert tree.tick() is SUCCESS and speeds(tree) == [0.2, 0]
    tree.blackboard["then"] = "raise"
    with pytest.raises(TreeError, match="a slip"):
        tree.tick()
    assert speeds(tree) == [0.2, 0, 0.2, 0]


def test_a_silent_feed_or_a_bad_value_fails_it_and_stops():
    tree = load(document(drive("{v}")), feeds={"v": 0.5})
    tree.publish("v", 0.3)
    tree.tick()
    tree.silence("v")
    tree.advance(0.6)
    assert tree.tick() is FAILURE and tree.failure.no_data and speeds(tree)[-2:] == [0.3, 0]


def test_zeros_keep_what_they_apply_to_and_a_tree_can_give_another_stop():
    arm = 'msg.header.frame_id="base" msg.joint_names="{names}" msg.points="{points}" msg.v="{v}"'
    values = {"names": ["a", "b"], "points": [{"positions": [1.0]}], "v": [0.5, 2.0]}
    tree, guardian = with_guardian(f'<KeepPublishing topic_name="arm" type="a/msg/B" {arm}/>')
    tree.blackboard.update(values)
    tree.tick()
    expected = {
        "header": {"frame_id": "base"},
        "joint_names": ["a", "b"],
        "v": [0, 0],
    }
    assert [each.fields for each in guardian.stops.values()] == [expected]

    tree = load(document(drive(0.2, 'stop.linear.x="-1"')))
    tree.tick()
    tree.halt()
    assert speeds(tree) == [0.2, -1]


@pytest.mark.parametrize("first", [drive(0.2), "<Creep/>"])
def test_a_stop_never_has_the_last_word_over_the_stream_that_took_over(first):
    rng = random.Random(4)
    tree = load(document(guarded(first, drive(0.5))), plugins=Creep)
    for _ in range(100):
        tree.blackboard["go"] = go = rng.random() < 0.5
        tree.tick()
        assert speeds(tree)[-1] == (0.2 if go else 0.5)
        tree.advance(rng.random() / 5)


def test_it_waits_for_a_cancelled_goal():
    tree = load(document(guarded(job(), drive(0.2))), blackboard={"go": True})
    server = tree.server("job").ignore_cancels()
    tree.tick()
    tree.tick()
    tree.blackboard["go"] = False
    tree.tick()
    tree.advance(0.5)
    assert tree.tick() is RUNNING and speeds(tree) == []
    server.obey_cancels()
    tree.tick()
    assert speeds(tree) == [0.2]


def test_a_thread_cannot_publish_after_its_halt():
    began, ended = threading.Event(), threading.Event()

    class Slow(ThreadedAction):
        drive = Publisher(TWIST, "cmd_vel", stop={"linear": {"x": -1}})

        def run(self):
            self.drive.publish(linear={"x": 0.2})
            began.set()
            self.halt_requested.wait()
            self.drive.publish(linear={"x": 0.9})
            ended.set()

    tree = load(document("<Slow/>"), plugins=Slow)
    tree.tick()
    assert began.wait(60)
    tree.tick()
    tree.halt()
    assert ended.wait(60)
    tree.advance(1)
    assert speeds(tree) == [0.2, -1]


def test_a_node_that_ends_within_its_tick_cannot_have_a_stop():
    class Nudge(SyncAction):
        drive = Publisher(TWIST, "cmd_vel", stop=True)

        def tick(self):
            return Status.SUCCESS

    with pytest.raises(TreeError, match="its stop would follow at once"):
        load(document("<Nudge/>"), plugins=Nudge)


def test_the_executor_stops_it_and_says_so(tmp_path, caplog):
    caplog.set_level("INFO")
    world = MemoryWorld(tmp_path)
    world.run(drive(0.2))
    sent = world.graph.published["/cmd_vel"]
    world.until(lambda: len(sent) > 3)
    world.command("stop")
    world.advance(1)
    assert [message.linear.x for _, message in sent[-2:]] == [0.2, 0]
    assert "the stream of KeepPublishing on /cmd_vel has ended with its stop message" in caplog.text


@pytest.mark.parametrize("node", [drive(0.2), "<Creep/>"])
@pytest.mark.parametrize("crash", [True, False])
def test_after_a_restart_it_stands_until_it_is_resumed(node, crash):
    tree = load(document(f"<Sequence><AlwaysSuccess/>{node}</Sequence>"), plugins=Creep)
    tree.tick()
    tree.restart(crash=crash)
    tree.advance(1)
    assert speeds(tree) == [0.2, 0]
    tree.resume()
    assert tree.tick() is RUNNING and speeds(tree) == [0.2, 0, 0.2]


@pytest.mark.parametrize("interruption", ["none", "pause", "guard", "restart in a pause"])
def test_its_duration_counts_only_the_time_that_it_publishes(interruption):
    xml = guarded(f"<Resumable>{drive(0.2, DURATION)}</Resumable>", '<Sleep msec="99000"/>')
    tree = load(document(xml), blackboard={"go": True})
    assert tree.run(0.4) is RUNNING
    if interruption == "guard":
        tree.blackboard["go"] = False
        tree.run(5)
        tree.blackboard["go"] = True
    elif interruption != "none":
        tree.pause()
        if interruption != "pause":
            tree.restart()
        tree.advance(5)
        tree.resume()
    assert tree.run() is SUCCESS and speeds(tree)[-1] == 0
    assert 20 <= speeds(tree).count(0.2) <= 22
    tree.forget()
    assert tree.run(0.9) is RUNNING and tree.run(0.2) is SUCCESS


def test_after_a_restart_it_does_not_move_for_its_whole_duration_again():
    tree = load(document(drive(0.2, DURATION)))
    tree.run(0.9)
    tree.restart()
    tree.resume()
    assert tree.tick() is FAILURE and "a restart interrupted it" in tree.failure.reason
    assert speeds(tree)[-1] == 0


def test_a_setpoints_mask_and_its_nans_stay_or_the_stop_would_be_a_flight_to_the_origin():
    fields = 'msg.type_mask="7" msg.position="{unused}" msg.velocity="{v}"'
    xml = f'<KeepPublishing topic_name="setpoint" type="a/msg/B" {fields}/>'
    tree = load(document(xml), blackboard={"unused": [math.nan], "v": [1.5]})
    tree.tick()
    tree.halt()
    stop = tree.published("setpoint")[-1]
    assert repr((stop.type_mask, stop.position, stop.velocity)) == "(7, [nan], [0.0])"


def test_a_stamp_of_now_is_new_in_each_message_also_between_ticks():
    tree = load(document(drive(0.2, 'msg.header.stamp="now" rate="100"')))
    tree.tick()
    tree.advance(0.5)
    stamps = {repr(each.header.stamp) for each in tree.published("cmd_vel")}
    assert len(stamps) == len(speeds(tree)) > 49


def test_only_one_with_a_duration_can_let_a_sequence_go_on():
    def warnings(ports):
        return load(document(f"<Sequence>{drive(1, ports)}<AlwaysSuccess/></Sequence>")).warnings

    assert "never succeeds" in str(warnings("")[0]) and not warnings(DURATION)


def test_scripting_a_running_node_stops_its_stream():
    tree = load(document("<Creep/>"), plugins=Creep)
    tree.tick()
    tree.script("Creep", RUNNING)
    assert speeds(tree) == [0.2, 0]


@pytest.mark.parametrize("field", ["pose.position.z", "position.x", "latitude", "position"])
def test_a_position_is_never_stopped_with_zeros(field):
    node = f'<KeepPublishing topic_name="go" type="a/msg/B" msg.{field}="{{to}}" %s/>'
    tree = load(document(node % ""), blackboard={"to": 2.0})
    assert tree.tick() is FAILURE and "move to the origin" in tree.failure.reason
    assert not tree.published("go")

    tree = load(document(node % f'stop.{field}="{{to}}"'), blackboard={"to": 2.0})
    assert tree.tick() is RUNNING
    tree.halt()
    first, stop = tree.published("go")
    assert stop == first


def test_a_python_node_cannot_stop_a_position_with_zeros():
    class Hover(GeneratorAction):
        setpoint = Publisher("geometry_msgs/msg/PoseStamped", "go", stop=True)

        def run(self):
            self.setpoint.publish(pose={"position": {"z": 2.0}})
            yield

    tree = load(document("<Hover/>"), plugins=Hover)
    with pytest.raises(TreeError, match="move to the origin"):
        tree.tick()
    assert not tree.published("go")
