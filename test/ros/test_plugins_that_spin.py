"""A plugin that spins the executor's node takes nothing from it."""

import pytest
from lifecycle_msgs.srv import GetState
from rclpy.task import Future
from std_srvs.srv import Trigger

from support.processes import executor
from support.world import job

PLUGIN = """
import rclpy
from std_srvs.srv import Trigger
from bt_py import Status, SyncAction

class SpinOnce(SyncAction):
    def tick(self):
        rclpy.spin_once(self.context.host.node)
        return Status.SUCCESS

class Ask(SyncAction):
    def tick(self):
        node = self.context.host.node
        client = node.create_client(Trigger, "ask")
        client.wait_for_service()
        future = client.call_async(Trigger.Request())
        rclpy.spin_until_future_complete(node, future)
        return Status.SUCCESS
"""


def start(world, tree):
    return executor(world, tree, plugins=f"[{world.write('spinners.py', PLUGIN)}]")


@pytest.mark.parametrize(
    "tree",
    [
        f"<Sequence><Ask/>{job()}</Sequence>",
        f"<ReactiveSequence><SpinOnce/>{job()}</ReactiveSequence>",
        f"<ReactiveSequence>{'<SpinOnce/>' * 10}{job()}</ReactiveSequence>",
    ],
    ids=["until complete", "once in each tick", "often in each tick"],
)
def test_the_services_keep_answering(world, tree):
    server = world.server()
    world.node.create_service(Trigger, "ask", lambda _, reply: reply)
    start(world, tree)
    world.until(lambda: 1 in server.running)
    assert world.set_parameter("tick_rate", 30).successful
    state = world.call(GetState, "bt_executor/get_state", GetState.Request()).current_state
    assert state.label == "active"
    assert all(world.command(name).success for name in ("pause", "resume", "stop"))
    world.until(lambda: "canceled 1" in server.log)


def test_a_stop_that_comes_during_the_spin_waits_for_the_end_of_the_tick(world):
    asked, release = [], Future()

    async def answer(request, reply):
        asked.append(request)
        await release
        return reply

    group = world.server().server.callback_group  # a reentrant one
    world.node.create_service(Trigger, "ask", answer, callback_group=group)
    stop = world.node.create_client(Trigger, "bt_executor/stop")
    start(world, f"<Sequence><Ask/>{job()}</Sequence>")
    world.until(lambda: asked and stop.service_is_ready())
    stopped = stop.call_async(Trigger.Request())
    world.elapse(0.5)
    assert not stopped.done()
    release.set_result(None)
    world.until(stopped.done)
    world.until_status("IDLE")
    assert stopped.result().success
