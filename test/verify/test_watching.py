"""Rules in the executor and in the kit: the proof at load, and the watch in every tick."""

import pytest

from bt_py import AsyncAction, Blackboard, Condition, Factory, Feed, ManualClock, TreeError
from bt_py.testing import SUCCESS, load
from bt_py.verify.rules import Claim, read_rules
from bt_py.verify.watcher import watch
from support.memory_world import MemoryWorld, job
from support.proving import check, document, flatten

TOPICS = {"estop": {"topic": "estop", "type": "std_msgs/msg/Bool", "field": "data", "max_age": 9.0}}
STOP = {"stop": {"node": "/job", "only_while": "!estop"}}
PARAMETERS = dict(flatten({"topics": TOPICS, "rules": STOP}))
SAFE = f"<ReactiveSequence>{check('!estop')}{job()}</ReactiveSequence>"
UNSAFE = SAFE.replace("Reactive", "")
# A proof does not look at a script that a key holds.
UNDECIDED = f"<ReactiveSequence>{check('{guard}')}{job()}</ReactiveSequence>"


@pytest.fixture
def world(tmp_path):
    world = MemoryWorld(tmp_path)
    yield world
    world.robot.shut_down()


def press(world, value):
    message = world.node.message_type("std_msgs/msg/Bool").make(data=value)
    world.publisher("std_msgs/msg/Bool", "estop").publish(message)


def test_a_tree_that_can_break_a_rule_is_refused_with_the_story(world):
    with pytest.raises(TreeError, match="rule stop: broken\n  tick 1: estop is false"):
        world.run(UNSAFE, PARAMETERS)
    assert not world.robot.store.runs


def test_a_refused_reload_leaves_the_tree_running(world):
    world.server()
    robot = world.run(SAFE, PARAMETERS)
    press(world, False)
    world.until_status("RUNNING")
    running = robot.run
    world.write(UNSAFE)
    reply = world.command("reload")
    assert not reply.success and "rule stop: broken" in reply.message
    assert robot.run is running and running.under_way
    world.write(SAFE)
    assert world.command("reload").success and robot.run is not running
    rule = {"name": "stop", "text": "/job only while !estop", "verdict": "holds"}
    assert robot.reporter._facts()["rules"] == [rule]


def test_an_undecided_rule_is_watched_and_no_goal_goes_out(world):
    server = world.server()
    robot = world.run(UNDECIDED, PARAMETERS | {"blackboard.guard": "!estop"})
    assert robot.reporter._facts()["rules"][0]["verdict"] == "undecided"
    robot.stop()
    robot.start()  # a copy of the tree is watched too
    robot.tree.blackboard["guard"] = "true"
    press(world, True)
    world.until_status("ERROR")
    assert "rule stop is broken: RosAction runs while '!estop' is false" in robot.reporter.error
    world.advance(1)
    assert not server.goals


def test_a_checkpoint_keeps_what_has_succeeded(world, tmp_path):
    first, second = world.server("first"), world.server("second")
    tree = f"<Sequence>{job(name='first')}{job(name='second')}</Sequence>"
    rules = {"order": {"node": "/second", "only_after": "/first"}}
    parameters = dict(flatten({"rules": rules, "checkpoint_file": str(tmp_path / "run.json")}))

    def until(condition):
        world.until(lambda: (world.robot.checkpoints.journal.flush(), condition())[1])

    robot = world.run(tree, parameters)
    until(lambda: first.goals)
    first.succeed()
    until(lambda: second.goals)
    robot.shut_down()
    robot = world.run(tree, parameters)
    robot.resume()
    until(lambda: robot.runner.ticks > 2 or robot.reporter.error)
    assert robot.reporter.status == "RUNNING"


def test_the_kit_raises_in_the_tick_that_breaks_a_rule():
    tree = load(document(UNSAFE), feeds={"estop": 1.0}, rules=STOP)
    tree.feed("estop", False)
    tree.tick()
    tree.feed("estop", True)
    with pytest.raises(TreeError, match="rule stop is broken"):
        tree.tick()
    assert tree.halted("/job") == 1
    with pytest.raises(TreeError, match="no node '/jbo'; did you mean '/job'"):
        load(document(job()), rules={"a": {"node": "/jbo", "never_with": "/job"}})


def test_a_message_is_not_published_against_a_rule():
    body = '<RosPublish topic_name="/go" type="std_msgs/msg/Bool" msg.data="true"/>'
    rules = {"quiet": {"node": "/go", "only_while": "!estop"}}
    tree = load(document(body), feeds={"estop": 1.0}, rules=rules)
    tree.feed("estop", True)
    with pytest.raises(TreeError, match="rule quiet is broken"):
        tree.tick()
    assert tree.published("/go") == []
    tree.feed("estop", False)
    assert tree.tick() is SUCCESS


def test_a_goal_left_to_finish_is_watched():
    work = job(ports='finish_if="true"')
    tree = load(document(SAFE.replace(job(), work)), feeds={"estop": 1.0}, rules=STOP)
    server = tree.server("/job")
    tree.feed("estop", False)
    tree.tick()
    server.accept()
    tree.tick()
    tree.feed("estop", True)
    with pytest.raises(TreeError, match="rule stop is broken"):
        tree.tick()


def test_so_is_one_of_an_async_action():
    class Fetch(AsyncAction):
        async def run(self):
            await self.call_action("pkg/action/Job", "job").options(finish_if=lambda: True)

    rules = {"stop": {"node": "Fetch", "only_while": "!estop"}}
    xml = document(SAFE.replace(job(), "<Fetch/>"))
    tree = load(xml, plugins=Fetch, feeds={"estop": 1.0}, rules=rules)
    tree.server("job")
    tree.feed("estop", False)
    tree.run(0.2)
    tree.feed("estop", True)
    with pytest.raises(TreeError, match="rule stop is broken"):
        tree.tick()


def test_the_watcher_sees_the_data_that_the_guard_saw():
    class TakesTime(Condition):
        def check(self):
            self.blackboard.feeds["estop"].clock.advance(5)
            return True

    feed, factory = Feed("estop", "estop", 1.0, ManualClock()), Factory()
    factory.register(TakesTime)
    body = f"<Sequence>{check('!estop')}<TakesTime/></Sequence>"
    tree = factory.from_text(document(body), blackboard=Blackboard({"estop": feed}))
    watch(tree, [Claim(read_rules({"rules.a.always": "!estop"})["a"], ())])
    feed.push(False)
    assert tree.tick() is SUCCESS
    with pytest.raises(TreeError, match="older than 1 s"):
        tree.tick()
