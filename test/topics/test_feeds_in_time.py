"""The real executor's feeds on a manual clock: ages, history, and publishers that come and go."""

import math

import pytest

from bt_py import NoData
from bt_py.ros.topics.senders import Sender
from bt_py.transport.interface import LATCHED, RELIABLE, Received
from support.memory_world import MemoryWorld, job

FOREVER = '<Sleep msec="9999999"/>'
TYPE = "std_msgs/msg/Int32"


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


def publisher(world, qos=RELIABLE):
    made = world.node.publisher(world.node.message_type(TYPE), "level", qos, 1)
    return made, lambda number: made.publish({"data": number})


def run(world, max_age, tree=FOREVER, **options):
    group = {"topic": "level", "type": TYPE, "field": "data", "max_age": max_age, **options}
    given = {f"topics.level.{name}": value for name, value in group.items()}
    return world.run(tree, given, startup_timeout=0)


def value(world):
    try:
        return world.robot.tree.blackboard["level"]
    except NoData:
        return None


@pytest.mark.parametrize("wake", [False, True])
@pytest.mark.parametrize(("before", "after", "expected"), [(0, 2, None), (2, 0.5, 2)])
def test_age_counts_from_the_sending_however_late_the_message_is_taken(
    world, wake, before, after, expected
):
    _, send = publisher(world)
    run(world, 1.0, wake=wake)
    send(1)
    world.until(lambda: value(world) == 1)
    world.graph.clock.advance(before)  # the loop is held up, as by a slow tick
    send(2)
    world.graph.clock.advance(after)
    world.advance(0.1)
    assert value(world) == expected


def test_a_message_early_in_a_pause_is_old_on_resume(world):
    server, (_, send) = world.server(), publisher(world)
    robot = run(
        world, 1.0, f'<ReactiveSequence><ScriptCondition code="level"/>{job()}</ReactiveSequence>'
    )
    send(1)
    world.until(lambda: server.goals)
    assert world.command("pause").success
    send(1)
    world.advance(2)
    assert world.command("resume").success
    world.until_status("FAILURE")
    assert robot.tree.failure.no_data and len(server.goals) == 1


def test_old_history_does_not_replace_a_newer_value(world):
    run(world, 60)
    (_, send_latched), (_, send_live) = publisher(world, LATCHED), publisher(world)
    send_latched(1), send_live(2)
    for _ in range(100):
        world.advance(0.05)
        assert value(world) == 2
    send_latched(3)
    assert world.until(lambda: value(world) == 3)


@pytest.mark.parametrize(("leaver", "expected"), [(0, 2), (1, None)])
def test_a_latched_value_lasts_exactly_as_long_as_the_publisher_that_sent_it(
    world, leaver, expected
):
    both = [publisher(world, LATCHED) for _ in range(2)]
    for number, (_, send) in enumerate(both, 1):
        send(number)
    run(world, math.inf)
    world.advance(100)
    assert value(world) == 2
    both[leaver][0].close()
    world.advance(1.5)
    assert value(world) == expected


@pytest.mark.parametrize("max_age", [1.0, math.inf])
def test_publishers_that_come_and_go_leave_nothing_behind(world, max_age):
    listener = run(world, max_age).tree.blackboard.feeds["level"]._readings
    for number in range(300):
        made, send = publisher(world)
        send(number)
        world.until(lambda number=number: value(world) == number)
        made.close()
        world.advance(0.3)
    assert len(listener._senders.by_id) + len(listener._freshness._voices) < 10


def test_a_message_that_is_sent_again_late_does_not_stay_as_the_value():
    sender = Sender({b"id"}, 0.0, 0.0)

    def is_news(stamp, raw, subscription):
        message = Received(raw, stamp, 0, b"id")
        return sender.is_news(message, subscription, latched=subscription == "latched")

    # Best effort misses the first. Then the reliable subscription has both, in order.
    arrivals = [(2, b"stop", "lossy"), (1, b"go", "reliable"), (2, b"stop", "reliable")]
    assert [is_news(*each) for each in arrivals] == [True, True, True]
    assert not is_news(2, b"stop", "latched") and not is_news(1, b"long ago", "latched")


@pytest.mark.parametrize("shift", [0, 120, -120])
def test_history_is_old_even_if_a_volatile_subscription_gets_it(world, shift):
    latched, send = publisher(world, LATCHED)
    send(1)
    stamp = latched.history[0].source_timestamp + shift * 10**9
    latched.history[0] = old = latched.history[0]._replace(source_timestamp=stamp)
    world.graph.clock.advance(12)
    run(world, 1.0)
    for _ in range(2):
        for subscription in world.graph.subscriptions["/level"]:
            subscription.receive(old)
        assert value(world) is None
        world.advance(0.7)
    for subscription in world.graph.subscriptions["/level"]:
        subscription.receive(old._replace(source_timestamp=world.graph.wall_time() + shift * 10**9))
    assert value(world) == 1
