"""The log, `/diagnostics` and `~/transitions` name the values behind each stop and wait."""

import json
import logging
import random

import pytest

from bt_py.monitor.log.names import ShortNames
from bt_py.testing.ros_nodes import PlayedNode
from bt_py.testing.servers import PlayedService
from bt_py.transport.interface import RELIABLE
from support.memory_world import MemoryWorld, job
from support.monitoring import BOOL, GUARDED_DRIVE, build, feed

START = '<RosService name="Start" service_name="start" type="pkg/srv/Start" request.program="7"/>'
SPOILER = """
from bt_py import Status, SyncAction

class Drain(SyncAction):
    def tick(self):
        self.blackboard["volts"] = 19
        return Status.SUCCESS
"""


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


@pytest.fixture
def told(caplog):
    caplog.set_level(logging.INFO, "bt_py")
    return lambda word: [line for line in caplog.messages if word in line]


def listen(world, type_name, topic):
    """Return a function that gives the messages that have come since it was last called."""
    subscription = world.node.subscribe(world.node.message_type(type_name), topic, RELIABLE, 100)
    return lambda: [subscription.decode(each.raw) for each in subscription.take(100)]


def pulse_while_driving(world):
    server, estop, person = world.server(), *(world.publisher(BOOL, k) for k in ("estop", "person"))
    world.run(GUARDED_DRIVE, feed("estop") | feed("person"))
    estop.publish({"data": False})
    person.publish({"data": False})
    world.until(lambda: server.running)
    for is_there in (True, False):
        person.publish({"data": is_there})
        world.advance(0.1)
    world.until(lambda: len(server.goals) == 2)


def test_a_short_pulse_is_named_as_the_cause_of_a_halt(world, told):
    pulse_while_driving(world)
    assert told("cancelled") == [
        "the goal of drive on /job is being cancelled: safe started (estop = false, person = true)"
    ]


def test_the_transitions_topic_has_each_change_with_its_readings(world):
    heard = listen(world, "std_msgs/msg/String", "/bt_executor/transitions")
    pulse_while_driving(world)
    world.advance(1)
    ticks = [json.loads(each.data) for each in heard()]
    (halt,) = (it for it in ticks if any(each["to"] == "IDLE" for each in it["transitions"]))
    assert {"uid": 3, "node": "guards/drive", "from": "RUNNING", "to": "IDLE"} in halt[
        "transitions"
    ]
    assert (halt["read"]["person"]["value"], halt["read"]["person"]["topic"]) == (True, "/person")
    assert ticks[0]["stamp"] < halt["stamp"] < ticks[-1]["stamp"]
    world.advance(1)
    assert not heard(), "a tick that changes nothing is not published"


@pytest.mark.parametrize(
    ("wait", "cause"),
    [
        ('<WaitUntil name="open" code="door"/>', " for 'door' (door = false)"),
        (
            '<RetryUntilSuccessful name="open" num_attempts="-1">'
            '<ScriptCondition name="ask" code="door"/></RetryUntilSuccessful>',
            ", since ask: 'door' is false (door = false)",
        ),
    ],
)
def test_a_wait_that_lasts_is_told_once_and_stays_in_the_diagnostics(world, told, wait, cause):
    heard = listen(world, "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics")
    door = world.publisher(BOOL, "door")
    world.run(f'<Sequence>{wait}<Sleep msec="60000"/></Sequence>', feed("door"))
    door.publish({"data": False})
    world.advance(8.5)
    (line,) = told("has waited")
    assert line.startswith("open has waited ") and line.endswith(cause)
    assert heard()[-1].status[0].message == f"RUNNING; open has waited 8 s{cause}"
    door.publish({"data": True})
    world.advance(5)
    assert len(told("open goes on after 8.")) == len(told("has waited")) == 1
    assert heard()[-1].status[0].message == "RUNNING"


def test_a_goal_that_will_not_end_has_its_short_name_too(world, told):
    server = world.server().ignore_cancels()
    drive = job(ports='name="drive"')
    world.run(f"<Sequence>{drive}</Sequence>")
    world.until(lambda: server.running)
    world.command("stop")
    (line,) = world.until(lambda: told("has not ended"))
    assert " of drive on /job " in line


def test_a_wait_for_an_event_is_told(world, told):
    world.run('<WaitForMessage name="next" key="orders"/>', feed("orders", events=True))
    world.advance(4)
    (line,) = told("has waited")
    assert line.endswith(" s for a message on /orders")


def test_a_service_call_is_logged_as_a_goal_is(world, told):
    server = PlayedService(world.graph, "/start", world.node.service_type("pkg/srv/Start"))
    world.run(f"<Sequence>{START}{START.replace('Start', 'Again', 1)}</Sequence>")
    world.until(lambda: server.requests)
    server.reply(started=True)
    world.until(lambda: len(server.requests) == 2)
    world.command("stop")
    world.advance(0.1)
    world.advance(0.5)
    assert told("the call") == [
        "the call of Start on /start was sent with {program: 7}",
        "the call of Start on /start was answered with {started: true}",
        "the call of Again on /start was sent with {program: 7}",
        "the call of Again on /start cannot be recalled: the run was stopped",
        "the call of Again on /start has had no reply, and may or may not have been carried out",
    ]


def test_a_halt_names_the_chosen_topic_and_the_entries_of_a_data_file(world, told, tmp_path):
    (tmp_path / "limits.yaml").write_text("a: {load: 3}\nb: {load: 5}\ntop: 9\n")
    server, door = world.server(), world.publisher(BOOL, "/b/door")
    given = feed("door", topic="/{machine}/door") | {"blackboard.machine": "b"}
    given["data.limits"] = str(tmp_path / "limits.yaml")
    guard = '<ScriptCondition name="fits" code="door && limits[machine].load < limits.top"/>'
    world.run(f"<ReactiveSequence>{guard}{job()}</ReactiveSequence>", given)
    world.advance(0.5)
    door.publish({"data": True})
    world.until(lambda: server.running)
    door.publish({"data": False})
    (line,) = world.until(lambda: told("cancelled"))
    assert line.endswith(
        '(door = false on /b/door, limits.b.load = 5, limits.top = 9, machine = "b")'
    )


def test_a_short_name_has_only_what_sets_it_apart():
    room = '<Sequence name="{}"><Sequence><Work name="go"/></Sequence></Sequence>'
    tree = build(f'<Sequence>{room.format("a/b")}{room.format("lab")}<Work name="end"/></Sequence>')
    line = ", ".join(node.node_path for node in tree.nodes if not node.children)
    assert ShortNames(tree.nodes).shorten_paths(line) == "'a/b'/…/go, lab/…/go, end"


@pytest.mark.parametrize("seed", range(20))
def test_no_two_nodes_share_a_short_name(seed):
    rng = random.Random(seed)

    def branch(depth):
        name = rng.choice(["a", "b", "a/b", "ab"])
        if not depth or rng.random() < 0.2:
            return f'<Work name="{name}"/>'
        children = "".join(branch(depth - 1) for _ in range(rng.randint(1, 3)))
        return f'<Sequence name="{name}">{children}</Sequence>'

    tree = build(branch(5))
    names = ShortNames(tree.nodes)
    assert len({names.of(node) for node in tree.nodes}) == len(tree.nodes)


def test_the_line_of_a_long_message_has_what_was_set(world, told):
    zeros = [f"{part}.{axis}" for part in ("linear", "angular") for axis in "xyz"][:-1]
    fields = " ".join(f'msg.twist.{each}="0.0"' for each in zeros)
    world.run(
        '<KeepPublishing name="turn" topic_name="cmd_vel" type="geometry_msgs/msg/TwistStamped"'
        f' {fields} msg.twist.angular.z="0.3125"/>'
    )
    world.advance(3)
    (line,) = told("was sent")
    assert line.endswith("with {twist: {angular: {z: 0.3125}}}")


LOW, SPARE = '<ScriptCondition name="low" code="low"/>', '<ScriptCondition name="spare" code="0"/>'
OK = '<ScriptCondition name="ok" code="!low"/>'
CHARGE = f'<Fallback>{SPARE}<Sleep msec="9000"/></Fallback>'
NOT_OK = "ok: '!low' is false (low = true)"


@pytest.mark.parametrize(
    ("control", "guard", "cause"),
    [
        ("ReactiveSequence", f"<Fallback>{OK}{CHARGE}</Fallback>", NOT_OK),
        ("ReactiveSequence", f"<Fallback><AlwaysFailure/>{OK}{CHARGE}</Fallback>", NOT_OK),
        ("ReactiveSequence", f"<Inverter>{LOW}</Inverter>", "Inverter: low succeeded (low = true)"),
        ("ReactiveFallback", f"<Sequence>{LOW}{CHARGE}</Sequence>", "low succeeded (low = true)"),
        ("ReactiveSequence", f"<Fallback>{OK}{SPARE}</Fallback>", f"{NOT_OK}, and then spare: "),
        (
            "ReactiveSequence",
            f'<Sequence name="charge" _skipIf="!low">{CHARGE}</Sequence>',
            "charge started (low = true)",
        ),
    ],
)
def test_a_halt_is_put_down_to_the_answer_that_changed(world, told, control, guard, cause):
    server, low = world.server(), world.publisher(BOOL, "low")
    world.run(f"<{control}>{guard}{job('drive')}</{control}>", feed("low", if_stale=False))
    low.publish({"data": False})
    world.until(lambda: server.running)
    low.publish({"data": True})
    world.advance(0.2)
    (line,) = told("is being cancelled")
    assert line.partition("cancelled: ")[2].startswith(cause)


@pytest.mark.parametrize(
    ("value", "limit", "shown"),
    [
        (0.15000000596046448, "0.2", "0.15"),
        (0.699999988079071, "0.70", "0.699999988079071"),
        (0.1 + 0.2, "1", "0.30000000000000004"),
    ],
)
def test_a_float32_is_short_unless_its_last_digits_have_decided(world, told, value, limit, shown):
    world.run(f'<ScriptCondition code="level >= {limit}"/>', {"blackboard.level": value})
    world.advance(0.2)
    assert told("failed")[0].endswith(f"(level = {shown})")


def test_only_the_calls_that_change_another_node_are_logged(world, told):
    PlayedNode(world.graph, "/camera")
    world.run('<SetLifecycleState node="camera" state="inactive"/>')
    world.until(lambda: told("finished with SUCCESS"))
    assert [line.split()[5] for line in told("the call")] == ["/camera/change_state"] * 2


def test_a_rule_that_breaks_is_logged_with_the_values_that_broke_it(world, told, tmp_path):
    (plugin := tmp_path / "spoiling.py").write_text(SPOILER)
    stop = world.publisher(BOOL, "stop")
    steps = '<WaitUntil code="!stop"/><Drain/><Sleep msec="900"/>'
    rule = {"rules.safe.node": "Sleep", "rules.safe.only_while": "volts > 20 && !stop"}
    given = {"plugins": [str(plugin)], "blackboard.volts": 24, **rule, **feed("stop")}
    world.run(f"<ReactiveSequence>{steps}</ReactiveSequence>", given)
    stop.publish({"data": False})
    world.until(lambda: told("rule safe is broken"))
    assert told("tested") == ["rule safe tested 'volts > 20 && !stop' (volts = 19, stop = false)"]
