"""Feeds, conditions and subscriptions whose topic follows a key."""

import pytest

from bt_py import Condition, Input, NoData, TreeError
from bt_py.ros import Subscription
from bt_py.ros.topics.feeds import reported_feeds
from bt_py.testing import FAILURE, RUNNING, SUCCESS, UsageError, load
from support.memory_world import MemoryWorld, job
from support.scripted import document

BOOL = "std_msgs/msg/Bool"
DOOR = {"topic": "/machines/{machine}/door", "type": BOOL, "field": "data", "max_age": 1.0}
GIVEN = {f"topics.door.{name}": value for name, value in DOOR.items()}
FOREVER = '<Sleep msec="9999999"/>'


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


def stream(world, machine, is_open):
    publisher = world.publisher(BOOL, f"/machines/{machine}/door")
    timer = world.robot.ros.loop.timer(0.1, lambda: publisher.publish({"data": is_open}))
    timer.start()
    return timer


class Clear(Condition):
    side = Input(str)
    clear = Subscription(BOOL, side, field="data", max_age=1.0)

    def check(self):
        return self.clear


ASKS = [
    f'<TopicCondition topic_name="{{side}}" type="{BOOL}" max_age="1" code="data"/>',
    '<Clear side="{side}"/>',
    '<ScriptCondition code="clear"/>',
]
CLEAR = {"clear": {"topic": "{side}", "field": "data", "max_age": 1}}


@pytest.mark.parametrize("ask", ASKS)
def test_it_follows_its_key_and_has_no_data_until_the_new_topic_is_heard(ask):
    tree = load(document(ask), plugins=Clear, feeds=CLEAR, blackboard={"side": "left"})
    tree.publish("left", {"data": True})
    assert tree.tick() is SUCCESS
    tree.blackboard["side"] = "right"
    assert tree.tick() is FAILURE and tree.failure.no_data and "right" in tree.failure.reason
    tree.publish("right", {"data": False})
    assert tree.tick() is FAILURE and not tree.failure.no_data
    for bad in ("no such name", ""):
        tree.blackboard["side"] = bad
        assert tree.tick() is FAILURE and tree.failure.no_data
    del tree.blackboard["side"]
    assert tree.tick() is FAILURE and tree.failure.no_data and "'side'" in tree.failure.reason


@pytest.mark.parametrize("ask", ASKS)
def test_it_follows_within_a_tick(ask):
    sides = "".join(f"<Script code=\"side := '{side}'\"/>{ask}" for side in ("left", "right"))
    tree = load(document(f"<Sequence>{sides}</Sequence>"), plugins=Clear, feeds=CLEAR)
    tree.publish("left", {"data": True})
    tree.publish("right", {"data": False})
    assert tree.tick() is FAILURE and not tree.failure.no_data


def test_one_guard_and_one_rule_cover_each_missions_machine(world):
    server = world.server()
    mission = {"missions.tend.type": "pkg/action/Tend", "missions.tend.tree": "Main"}
    rule = {"rules.open.node": "RosAction", "rules.open.only_while": "door"}
    tree = f'<ReactiveSequence><ScriptCondition code="door"/>{job()}</ReactiveSequence>'
    robot = world.run(tree, GIVEN | mission | rule)
    for machine, is_open in [("cnc1", True), ("cnc2", False), ("new", True)]:
        timer = stream(world, machine, is_open)
        goal = world.send_goal("pkg/action/Tend", "tend", {"machine": machine})
        world.until(lambda goal=goal: goal.outcome or server.running)
        assert bool(server.running) is is_open
        if is_open:
            timer.stop()
            world.until(lambda goal=goal: goal.outcome and not server.running)
            assert f"no data on /machines/{machine}/door" in robot.tree.failure.reason
        assert robot.tree.failure.no_data is is_open


def test_it_subscribes_when_the_key_changes_and_not_only_when_it_is_read(world):
    steps = '<Script code="machine := \'a\'"/><Sleep msec="1000"/><ScriptCondition code="door"/>'
    world.run(f"<Sequence>{steps}</Sequence>", GIVEN)
    stream(world, "a", True)
    world.until(lambda: not world.robot.run.under_way)
    assert world.robot.reporter.status == "SUCCESS" and world.graph.clock.now() < 2


def test_topics_that_were_chosen_once_are_closed_and_not_reported(world):
    robot = world.run(FOREVER, GIVEN | {"blackboard.machine": "m"}, startup_timeout=0)
    for number in range(100):
        robot.tree.blackboard["machine"] = f"m{number}"
        world.advance(0.3)
    assert sum(map(bool, world.graph.subscriptions.values())) < 20
    assert [feed.topic for feed in reported_feeds(robot.ros.pool)] == ["/machines/m99/door"]
    with pytest.raises(NoData, match="m99"):
        robot.tree.blackboard["door"]


def test_a_mistake_in_its_options_shows_at_load(world):
    with pytest.raises(TreeError, match=r"topics\.door.*expected a type"):
        world.run(FOREVER, GIVEN | {"topics.door.type": "Bool"})


def test_if_stale_stands_in_while_nothing_is_chosen():
    xml = document('<ScriptCondition code="!door"/>')
    assert load(xml, feeds={"door": DOOR | {"if_stale": False}}).tick() is SUCCESS


def test_a_test_can_feed_the_key_or_publish_on_any_topic_that_may_be_chosen():
    steps = "<Script code=\"machine := 'a'\"/><WaitUntil code='door'/>"
    tree = load(document(f"<Sequence>{steps}</Sequence>"), feeds={"door": DOOR})
    tree.publish("/machines/b/door", {"data": True})
    with pytest.raises(UsageError):
        tree.publish("/machines/b/lid", {"data": True})
    assert tree.tick() is RUNNING
    tree.feed("door", True)
    assert tree.tick() is SUCCESS


def test_check_warns_if_only_a_subtree_sets_the_key():
    inner = """<BehaviorTree ID="Load"><WaitUntil code="door"/></BehaviorTree>"""
    xml = document('<SubTree ID="Load" machine="cnc1"/>', inner)
    (warning,) = load(xml, feeds={"door": DOOR}).warnings
    assert "chosen by the main tree's key 'machine', which nothing writes" in warning
    assert not load(xml, feeds={"door": DOOR}, blackboard={"machine": "a"}).warnings


def test_after_a_restart_it_is_at_once_the_feed_that_the_saved_key_chooses(world, tmp_path):
    steps = f"""<Sequence><Script code="machine := 'b'"/>{job()}</Sequence>"""
    given = GIVEN | {"blackboard.machine": "a", "checkpoint_file": str(tmp_path / "run.json")}
    server = world.server()
    world.run(steps, given)
    world.until(lambda: world.robot.checkpoints.journal.flush(60) and server.running)
    world.robot.shut_down()
    world.run(steps, given)
    assert [each.topic for each in reported_feeds(world.robot.ros.pool)] == ["/machines/b/door"]
