"""Events wait in a queue: over a pause, under a guard, and from one mission to the next."""

import logging
import random

import pytest

from bt_py import AsyncAction, TreeError
from bt_py.core.data.events import EventQueue
from bt_py.ros import Subscription
from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from bt_py.transport.interface import RELIABLE
from support.memory_world import MemoryWorld, job
from support.scripted import document

TYPE = "std_msgs/msg/Int32"
ORDERS = {"topic": "orders", "type": TYPE, "field": "data", "events": True}
GIVEN = {f"topics.orders.{name}": value for name, value in ORDERS.items()}
TAKE = '<WaitForMessage key="orders" value="{order}"/>'
SERVE = f'<Repeat num_cycles="-1"><Sequence>{TAKE}{job("{order}")}</Sequence></Repeat>'
ASK = """<Sequence>
  <WaitForMessage key="orders" only_new="true"/><Script code="got := orders"/>
</Sequence>"""
GUARDED = '<ReactiveSequence><WaitUntil code="safe"/><Resumable>{}</Resumable></ReactiveSequence>'


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


def kit(xml, plugins=(), **options):
    feeds = {"orders": ORDERS | options}
    return load(document(xml), feeds=feeds, plugins=plugins, blackboard={"safe": True})


def send(publisher, *numbers):
    for number in numbers:
        publisher.publish({"data": number})


@pytest.mark.parametrize("seed", range(5))
def test_each_order_is_served_once_and_in_order_whatever_interrupts(world, seed):
    rng, server, orders = random.Random(seed), world.server(), world.publisher(TYPE, "orders")
    robot, sent, served = world.run(GUARDED.format(SERVE), GIVEN | {"blackboard.safe": True}), 0, []
    world.until_status("RUNNING")
    assert world.graph.clock.now() < 0.5, "its silence delays nothing"
    for _ in range(60):
        match rng.randrange(5):
            case 0:
                send(orders, *range(sent, sent := sent + rng.choice([1, 5])))
            case 1:
                robot.tree.blackboard["safe"] = rng.random() < 0.6
            case 2:
                world.command(rng.choice(["pause", "resume", "resume"]))
            case _ if server.running:
                served.append(server.running[0].order)
                server.succeed()
        world.advance(0.2)
    robot.tree.blackboard["safe"] = True
    world.command("resume")
    while len(served) < sent:
        served.append(world.until(lambda: server.running)[0].order)
        server.succeed()
    assert served == list(range(sent))


def test_events_outlast_a_mission_but_the_one_that_it_took_does_not(world):
    orders = world.publisher(TYPE, "orders")
    mission = {"missions.one.type": "pkg/action/One", "missions.one.tree": "Main"}
    tree = f'<Sequence><Inverter><IsDataFresh key="orders"/></Inverter>{TAKE}</Sequence>'
    robot = world.run(tree, GIVEN | mission)
    send(orders, 1, 1, 2)
    for expected in (1, 1, 2):
        world.advance(30)
        goal = world.send_goal("pkg/action/One", "one", {})
        assert world.until(lambda goal=goal: goal.outcome).name == "SUCCEEDED"
        assert robot.tree.blackboard["order"] == expected


def test_silence_is_no_fault_but_a_full_queue_is_reported(world, caplog):
    kind = world.node.message_type("diagnostic_msgs/msg/DiagnosticArray")
    world.node.subscribe(kind, "/diagnostics", RELIABLE, 1)
    orders = world.publisher(TYPE, "orders")
    robot = world.run(GUARDED.format(TAKE), GIVEN | {"blackboard.safe": False})

    def status():
        world.advance(2)
        return world.graph.published["/diagnostics"][-1][1].status[0].message

    assert status() == "RUNNING"
    assert not [each for each in caplog.records if each.levelno > logging.INFO]
    for start in (0, 600):
        send(orders, *range(start, start + 600))
        world.advance(0.1)
    assert "a full queue" in status() and "orders has a full queue" in caplog.text
    robot.tree.blackboard["safe"] = True
    assert status() == "SUCCESS" and robot.tree.blackboard["order"] == 1200 - EventQueue.LIMIT


def interrupt(tree, how, meanwhile):
    if how == "pause":
        tree.pause()
    else:
        tree.blackboard["safe"] = False
        tree.tick()
    meanwhile()
    tree.advance(60)
    tree.blackboard["safe"] = True
    if how == "pause":
        tree.resume()


class Ask(AsyncAction):
    async def run(self):
        self.blackboard["got"] = await self.wait_for_message("orders", only_new=True)


@pytest.mark.parametrize("ask", [ASK, "<Ask/>"])
@pytest.mark.parametrize("how", ["pause", "guard"])
def test_only_new_ignores_what_came_before_but_not_what_came_in_a_pause(how, ask):
    tree = kit(GUARDED.format(ask), Ask)
    tree.feed("orders", 1)
    assert tree.run(1) is RUNNING
    interrupt(tree, how, lambda: tree.publish("orders", {"data": 2}))
    assert tree.run(1) is SUCCESS and tree.blackboard["got"] == 2
    tree.feed("orders", 3)
    assert tree.run(1) is RUNNING


def test_select_and_max_age_apply_to_events():
    tree = kit(TAKE, select="data > 0", max_age=5)
    for number in (1, -2):
        tree.publish("orders", {"data": number})
    tree.advance(6)
    for number in (-3, 4):
        tree.publish("orders", {"data": number})
    assert tree.tick() is SUCCESS and tree.blackboard["order"] == 4
    assert tree.tick() is RUNNING


def test_a_parent_that_ticks_it_again_does_not_take_a_second_event():
    tree = kit(f'<PipelineSequence>{TAKE}<Sleep msec="1000"/></PipelineSequence>')
    tree.feed("orders", 1), tree.feed("orders", 2)
    assert tree.run() is SUCCESS and tree.blackboard["order"] == 1


def test_a_timeout_is_a_plain_no():
    tree = kit(f'<Timeout msec="1000">{TAKE}</Timeout>')
    assert tree.run() is FAILURE and not tree.failure.no_data


def test_the_events_of_a_chosen_topic():
    feeds = {"orders": ORDERS | {"topic": "{cell}/orders"}}
    tree = load(document(TAKE), feeds=feeds, blackboard={"cell": "a"})
    tree.publish("a/orders", {"data": 1})
    tree.blackboard["cell"] = "b"
    assert tree.tick() is RUNNING
    tree.feed("orders", 2)
    assert tree.tick() is SUCCESS and tree.blackboard["order"] == 2
    tree.blackboard["cell"] = "a"
    assert tree.tick() is SUCCESS and tree.blackboard["order"] == 1
    assert tree.tick() is RUNNING


class Serve(AsyncAction):
    own = Subscription(TYPE, "orders", field="data")
    name_of_feed, once = "orders", False

    async def run(self):
        while True:
            order = await self.wait_for_message(self.name_of_feed)
            await self.call_action("pkg/action/Job", "job", order=order).options(once=self.once)


@pytest.mark.parametrize("once", [False, True])
@pytest.mark.parametrize("name", ["orders", "own"])
@pytest.mark.parametrize("how", ["pause", "guard"])
def test_a_coroutine_loses_and_repeats_none(how, name, once):
    node = type("Serve", (Serve,), {"name_of_feed": name, "once": once})
    tree, served = kit(GUARDED.format("<Serve/>"), node), []
    server = tree.server("job")
    for number in range(3):
        tree.publish("orders", {"data": number})
    for number in range(3, 6):
        for _ in range(2):
            tree.run(0.5)
            interrupt(tree, how, lambda: None)
            tree.run(0.5)
            if server.running:
                served.append(server.running[0].order)
                server.succeed()
        tree.publish("orders", {"data": number})
    tree.run(0.5)
    assert [*served, server.running[0].order] == list(range(6))


class Pair(AsyncAction):
    async def run(self):
        first = await self.wait_for_message("orders")
        second = await self.wait_for_message("orders")
        await self.sleep(1)
        self.blackboard["pair"] = [first, second]


def test_a_coroutine_gets_the_events_in_its_hand_again_but_not_after_a_halt():
    tree = kit("<Pair/>", Pair)
    for number in range(6):
        tree.feed("orders", number)
    tree.run(0.5)
    interrupt(tree, "pause", lambda: None)
    assert tree.run() is SUCCESS and tree.blackboard["pair"] == [0, 1]
    tree.run(0.5)
    tree.halt()
    assert tree.run() is SUCCESS and tree.blackboard["pair"] == [4, 5]


@pytest.mark.parametrize(
    ("xml", "warning"),
    [
        (SERVE, None),
        ('<ScriptCondition code="orders"/>', "no WaitForMessage takes the events of 'orders'"),
        (
            f"<ReactiveSequence>{TAKE}{job()}</ReactiveSequence>",
            "on every tick of ReactiveSequence",
        ),
    ],
)
def test_check_warns_of_events_that_are_used_as_readings(xml, warning):
    warnings = kit(xml).warnings
    assert [warning in each for each in warnings] == [True] * bool(warning)


@pytest.mark.parametrize("option", ["if_stale", "check_stamp"])
def test_options_that_would_do_nothing_are_refused(option):
    with pytest.raises(TreeError, match=f"topics.orders.{option}': events have no such option"):
        kit(TAKE, **{option: True})
