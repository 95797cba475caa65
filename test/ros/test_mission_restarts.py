"""A job outlasts its executor's process, with a stock client. Also clean-ups and live keys."""

import json
import signal
import time

import pytest
from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_msgs.msg import String
from std_srvs.srv import Trigger
from test_msgs.action import Fibonacci

from support.processes import executor
from support.world import LATCHED, job

TREES = f"""<root BTCPP_format="4">
  <BehaviorTree ID="Work"><Sequence>
    <Script code="at := 'away'"/>{job(1, result__sequence="{sequence}")}{job(2)}
  </Sequence></BehaviorTree>
  <BehaviorTree ID="Tidy"><Sequence>{job(9)}<Script code="at := 'dock'"/></Sequence></BehaviorTree>
</root>"""
OPTIONS = {"type": "test_msgs/action/Fibonacci", "tree": "Work", "when_busy": "queue"}
MISSION = {f"missions.work.{name}": it for name, it in (OPTIONS | {"clean_up": "Tidy"}).items()}
ENDED = (GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED)


def send(world, client, on_feedback=None):
    sent = client.send_goal_async(Fibonacci.Goal(order=3), on_feedback)
    world.until(sent.done)
    return sent.result()


def answer(world, request):
    """Ask until there is a reply. Discovery may still take the old process for the new one."""
    for _ in range(90):
        reply, again = request(), time.monotonic() + 1
        world.until(lambda: reply.done() or time.monotonic() > again)  # noqa: B023
        if reply.done():
            return reply.result()
    raise AssertionError("no reply")


def read(world, name):
    request = GetParameters.Request(names=[name])
    (value,) = world.call(GetParameters, "bt_executor/get_parameters", request).values
    return parameter_value_to_python(value)


@pytest.mark.timeout(400)
@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_a_stock_client_has_its_goals_again_after_a_restart(world, end):
    def start():
        given = {**MISSION, "checkpoint_file": world.folder / "run.json", "keep": "[at]"}
        return executor(world, TREES, **given)

    server, process, shown, feedback = world.server(), start(), [], []
    world.node.create_subscription(
        String, "bt_executor/mission", lambda text: shown.append(json.loads(text.data)), LATCHED
    )
    world.until(lambda: "waiting for a goal" in process.output)
    client = world.action_client(Fibonacci, "work")
    first, second, third = (send(world, client, feedback.append) for _ in range(3))
    pending = first.get_result_async()
    world.until(lambda: 1 in server.running)
    server.finish(1, sequence=[7])
    world.until(lambda: 2 in server.running)
    process.child.send_signal(end)
    process.wait()
    world.until(lambda: not server.running)
    shown.clear(), feedback.clear()

    process = start()
    world.until(lambda: shown and shown[-1]["state"] == "PAUSED")
    ids = [bytes(each.goal_id.uuid).hex() for each in (first, second, third)]
    assert [shown[-1]["id"], *(each["id"] for each in shown[-1]["queue"])] == ids
    assert not pending.done()
    # The feedback is sent once, which may be before the client has discovered the new process.
    assert all(list(each.feedback.sequence) == [7] for each in feedback)
    answer(world, second.cancel_goal_async)
    assert answer(world, second.get_result_async).status == GoalStatus.STATUS_CANCELED
    resume = world.node.create_client(Trigger, "bt_executor/resume")
    answer(world, lambda: resume.call_async(Trigger.Request()))
    world.until(lambda: 2 in server.running)
    server.finish(2)
    world.until(lambda: first.status in ENDED)
    reply = answer(world, first.get_result_async)
    assert (reply.status, list(reply.result.sequence)) == (GoalStatus.STATUS_SUCCEEDED, [7])
    world.until(lambda: 1 in server.running)
    assert server.log.count("goal 1") == 2 and third.status == GoalStatus.STATUS_EXECUTING


def test_a_cancel_cleans_up_and_an_operator_reads_and_corrects_keys(world):
    server = world.server()
    world.run(TREES, MISSION | {"keep": ["at"], "blackboard.at": "dock", "blackboard.count": 0})
    handle = send(world, world.action_client(Fibonacci, "work"))
    world.until(lambda: 1 in server.running)
    assert world.set_parameter("live.count", 4).successful
    assert "did you mean 'count'" in world.set_parameter("live.cuont", 4).reason
    assert "live.at" in world.set_parameter("blackboard.at", "rack").reason
    names = ("live.at", "live.count", "blackboard.count", "live.absent")
    assert [read(world, name) for name in names] == ["away", 4, 0, None]
    assert json.loads(read(world, "live")) == {"at": "away", "count": 4, "order": 3}

    reply = handle.get_result_async()
    handle.cancel_goal_async()
    world.until(lambda: 9 in server.running)
    assert server.log[-2:] == ["canceled 1", "goal 9"] and not reply.done()
    server.finish(9)
    world.until(reply.done)
    assert reply.result().status == GoalStatus.STATUS_CANCELED and read(world, "live.at") == "dock"


def test_a_goal_that_succeeds_in_spite_of_the_cancel_is_in_the_result(world):
    server = world.server()
    server.on_cancel = "ignore"
    world.run(TREES, MISSION)
    handle = send(world, world.action_client(Fibonacci, "work"))
    world.until(lambda: 1 in server.running)
    reply = handle.get_result_async()
    handle.cancel_goal_async()
    world.until(lambda: "cancel 1" in server.log)
    server.finish(1, sequence=[7])
    world.until(lambda: 9 in server.running)
    server.finish(9)
    world.until(reply.done)
    assert reply.result().status == GoalStatus.STATUS_CANCELED
    assert list(reply.result().result.sequence) == [7] and "goal 2" not in server.log
