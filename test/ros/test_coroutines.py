"""Coroutines on the executor's node go on as soon as a tick lets them, on every rclpy."""

import pytest
from test_msgs.action import Fibonacci

# Like the navigator, it serves an action whose goals wait for Futures that a tick sets.
PLUGIN = """
from rclpy.action import ActionServer
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from test_msgs.action import Fibonacci
from bt_py import Output, StatefulAction, Status

class Serve(StatefulAction):
    waiting = Output(int)

    def __init__(self):
        self.futures = []
        self.server = ActionServer(
            self.context.host.node, Fibonacci, "served", self.serve,
            callback_group=ReentrantCallbackGroup(),
        )

    async def serve(self, handle):
        self.futures.append(Future())
        await self.futures[-1]
        handle.succeed()
        return Fibonacci.Result(sequence=[handle.request.order])

    def on_start(self):
        return self.on_running()

    def on_running(self):
        self.waiting = len(self.futures)
        while self.blackboard["answer"] and self.futures:
            self.futures.pop().set_result(None)
        return Status.RUNNING
"""


@pytest.mark.parametrize("goals", [1, 3])
def test_every_coroutine_that_a_tick_releases_goes_on_with_no_further_request(world, goals):
    plugins = [world.write("serve.py", PLUGIN)]
    robot = world.run('<Serve waiting="{waiting}"/>', {"blackboard.answer": False}, plugins=plugins)
    client = world.action_client(Fibonacci, "served")
    results = []
    for order in range(goals):
        accepted = client.send_goal_async(Fibonacci.Goal(order=order))
        world.until(accepted.done)
        results.append(accepted.result().get_result_async())
    world.until(lambda: robot.tree.blackboard.get("waiting") == goals)
    world.ticks(10)  # the requests for the results arrive, so nothing else will wake rclpy

    robot.tree.blackboard["answer"] = True
    world.until(lambda: all(result.done() for result in results))
    assert [result.result().result.sequence[0] for result in results] == list(range(goals))
    client.destroy()
    robot.tree.root.server.destroy()
