"""With a checkpoint file, the events that wait outlast a restart, and none is handled twice."""

import random

import pytest

from bt_py import AsyncAction
from bt_py.ros import Subscription
from bt_py.testing import RUNNING, SUCCESS, load
from bt_py.transport.interface import LATCHED
from support.memory_world import job
from support.restarts import Disk, Robot
from support.scripted import document

TYPE = "std_msgs/msg/Int32"
ORDERS = {"topic": "orders", "type": TYPE, "field": "data", "events": True}
TAKE = '<WaitForMessage key="orders" value="{order}"/>'
SERVE = f'<Repeat num_cycles="-1"><Sequence>{TAKE}{job("{order}")}</Sequence></Repeat>'
MISSION = {"missions.work.type": "pkg/action/Work", "missions.work.tree": "Main"}


def given(**options):
    return {f"topics.orders.{name}": value for name, value in (ORDERS | options).items()}


@pytest.fixture
def world(tmp_path, monkeypatch, caplog):
    world = Robot(tmp_path, Disk(monkeypatch), caplog)
    world.publisher_of_orders = world.publisher(TYPE, "orders")
    yield world
    world.robot.shut_down()


def send(world, *numbers):
    for number in numbers:
        world.publisher_of_orders.publish({"data": number})
    world.advance(0.2)


def waiting(world):
    queue = world.robot.store.runs[0].tree.blackboard.feeds["orders"].queue()
    return [each.value for each in queue.waiting()]


@pytest.mark.parametrize("seed", range(3))
def test_each_order_is_served_once_and_in_order_whatever_restarts(world, seed):
    rng, sent, served = random.Random(seed), 0, []
    world.launch(SERVE, given())
    for _ in range(30):
        world.advance(0.2)
        match rng.randrange(4):
            case 0:
                send(world, *range(sent, sent := sent + rng.choice([1, 3])))
            case 1:
                world.kill() if rng.random() < 0.5 else world.robot.shut_down()
                world.graph.subscriptions.clear()
                world.launch(None, given())
                assert world.command("resume").success
            case _ if world.job.running:
                served.append(world.job.running[0].order)
                world.job.succeed()
    while len(served) < sent:
        served.append(world.until(lambda: world.job.running)[0].order)
        world.job.succeed()
    assert served == list(range(sent)) and sent


def test_they_wait_for_the_next_mission_and_a_taken_one_is_gone(world):
    world.launch(TAKE, given() | MISSION)
    send(world, 1, 2)
    for left in ([2], []):
        world.kill()
        world.launch(None, given() | MISSION)
        goal = world.send_goal("pkg/action/Work", "work", {})
        assert world.until(lambda goal=goal: goal.outcome).name == "SUCCEEDED"
        assert waiting(world) == left
    assert world.robot.tree.blackboard["order"] == 2
    assert not world.robot.checkpoints.journal.section("events/")


def test_an_event_that_leaves_the_run_where_it_was_counts_as_handled(world):
    forever = '<KeepRunningUntilFailure><WaitForMessage key="orders"/></KeepRunningUntilFailure>'
    world.launch(forever, given())
    world.advance(1)
    send(world, 1)
    world.advance(1)
    world.kill()
    world.launch(None, given())
    assert waiting(world) == []


@pytest.mark.parametrize(("down_for", "left"), [(1, [1, 2]), (7, [2]), (11, [])])
def test_they_grow_older_while_the_executor_is_down(world, down_for, left):
    world.launch(TAKE, given(max_age=10.0) | MISSION)
    send(world, 1)
    world.advance(5)
    send(world, 2)
    world.kill()
    world.graph.clock.advance(down_for)
    world.launch(None, given(max_age=10.0) | MISSION)
    assert waiting(world) == left


@pytest.mark.parametrize(("options", "left"), [({}, [1]), ({"max_age": 1000.0}, [])])
def test_with_the_clock_set_back_only_those_stay_that_cannot_expire(
    world, monkeypatch, options, left
):
    world.launch(TAKE, given(**options) | MISSION)
    send(world, 1)
    world.kill()
    wall_time = world.graph.wall_time
    monkeypatch.setattr(world.graph, "wall_time", lambda: wall_time() - 60 * 10**9)
    world.launch(None, given(**options) | MISSION)
    assert waiting(world) == left


def test_those_of_another_topic_are_dropped(world):
    world.launch(TAKE, given() | MISSION)
    send(world, 1)
    world.kill()
    world.launch(None, given(topic="other") | MISSION)
    assert waiting(world) == [] and "events of 'orders' are dropped: topics.orders has" in world.log


def test_a_latched_event_does_not_come_twice(world):
    world.node.publisher(world.node.message_type(TYPE), "orders", LATCHED, 1).publish({"data": 1})
    for _ in range(2):
        world.launch(TAKE, given(qos="latched") | MISSION)
        world.advance(1)
        assert waiting(world) == [1]
        world.kill()
    world.launch(TAKE, given() | MISSION)


@pytest.mark.parametrize("unconfigured_for", [0, 5])
def test_a_new_configuration_has_each_once(world, unconfigured_for):
    robot = world.launch(TAKE, given() | MISSION)
    send(world, 1, 2)
    robot.deactivate()
    robot.clean_up()
    if unconfigured_for:
        world.advance(unconfigured_for)
    robot.configure()
    assert waiting(world) == [1, 2]
    assert len(robot.checkpoints.journal.section("events/")) == 2


class Ask(AsyncAction):
    own = Subscription(TYPE, "orders", field="data")

    async def run(self):
        self.blackboard["order"] = await self.wait_for_message("own", only_new=True)


ASK = TAKE.replace("/>", ' only_new="true"/>')


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize(("ask", "topic"), [(ASK, "orders"), (ASK, "{name}"), ("<Ask/>", "orders")])
def test_only_new_takes_the_first_answer_after_a_restart(ask, topic, crash):
    feeds = {"orders": ORDERS | {"topic": topic}}
    tree = load(document(ask), plugins=Ask, feeds=feeds, blackboard={"name": "orders"})
    for number in range(3):
        tree.publish("orders", {"data": number})
    assert tree.run(1) is RUNNING
    tree.restart(crash=crash)
    tree.resume()
    assert tree.run(1) is RUNNING
    tree.publish("orders", {"data": 7})
    assert tree.run(1) is SUCCESS and tree.blackboard["order"] == 7


def test_the_kit_keeps_them_too():
    tree = load(document(SERVE), feeds={"orders": ORDERS})
    server = tree.server("job")
    tree.feed("orders", 1), tree.feed("orders", 2)
    tree.run(0.5)
    tree.restart()
    tree.resume()
    for _ in range(2):
        tree.run(0.5)
        server.succeed()
    assert [goal.order for goal in server.goals] == [1, 1, 2]
