"""A reply wakes the tree, but a loop sends at most once a tick period."""

import time

import pytest
from std_srvs.srv import Trigger

from support.world import job

RATE = 10
RETRY = '<RetryUntilSuccessful num_attempts="-1">{}</RetryUntilSuccessful>'
CALL = '<RosService service_name="arm" type="std_srvs/srv/Trigger" wait_for_cancels="{}"/>'
RESTLESS = """
from bt_py.ros import RosAction

class Restless(RosAction):
    action_type = "test_msgs/action/Fibonacci"
    action_name = "job"

    def needs_update(self):
        self.context.wake()
        return True
"""


@pytest.mark.parametrize(
    ("tree", "server_does"),
    [
        (RETRY.format(job()), "reject"),
        (RETRY.format(job()), "abort"),
        (f'<Repeat num_cycles="-1">{job()}</Repeat>', "succeed"),
        (job(), "reject"),
        (RETRY.format(CALL.format("true")), "reject"),
        (RETRY.format(CALL.format("false")), "reject"),
        ("<Restless/>", "work"),
    ],
    ids=["rejected", "aborted", "succeeded", "on_finish", "call", "exempt call", "update"],
)
def test_a_loop_sends_once_a_period(world, tree, server_does):
    server = world.server()
    server.accept = server_does != "reject"
    world.node.create_service(Trigger, "arm", lambda _, reply: server.log.append("goal") or reply)
    plugins = [world.write("restless.py", RESTLESS)]
    world.run(tree, tick_rate=RATE, on_finish="repeat", plugins=plugins)

    def requests():
        for order in list(server.running) if server_does != "work" else ():
            server.finish(order, server_does)
        return sum(line.startswith("goal") for line in server.log)

    world.until(requests)
    began = time.monotonic()
    world.until(lambda: requests() > RATE)
    assert time.monotonic() - began > 0.7
