"""Two servers with one name: no goal is left working, and a restart is not mistaken for that."""

import os
import signal
import sys

import pytest
from rclpy.task import Future
from std_srvs.srv import Trigger

from bt_py.ros.requests.client import ActionClient
from bt_py.transport.rclpy_backend.types import service_type
from support.processes import Process
from support.shared import ROOT
from support.world import job

CALL = '<RosService service_name="arm" type="std_srvs/srv/Trigger"/>'
DOOMED = """
import sys, rclpy
from std_srvs.srv import Trigger
from bt_py.transport.rclpy_backend.types import service_type
from support.world import Server
rclpy.init()
node = rclpy.create_node("doomed", namespace=sys.argv[1])
server = Server(node)
node.create_service(Trigger, "arm", lambda _, reply: reply)
rclpy.spin(node)
"""


def after_go(tree):
    wait = '<RetryUntilSuccessful num_attempts="-1"><ScriptCondition code="go"/>'
    return f"<Sequence>{wait}</RetryUntilSuccessful>{tree}</Sequence>"


def until_listed(world, count):
    node = world.robot.ros.transport.node
    world.until(lambda: node.count_publishers("job/_action/feedback") == count)


def go(world):
    world.elapse(0.5)  # the servers must discover the client too, which it cannot see
    world.robot.tree.blackboard["go"] = True


def succeed(_, reply):
    reply.success = True
    return reply


def test_no_goal_goes_to_a_name_that_two_servers_have_until_one_leaves(world):
    servers = world.server(), world.server()
    world.run(after_go(job(accept_timeout=1)), {"blackboard.go": False})
    until_listed(world, 2)
    go(world)
    assert f"2 servers have the name {world.namespace}/job" in world.failure().reason
    assert [server.log for server in servers] == [[], []]
    world.remove(servers[0])
    world.command("start")
    go(world)
    assert world.until(lambda: 1 in servers[1].running)


@pytest.mark.parametrize("first_does", ["reject", "succeed", "work"])
def test_a_goal_that_has_reached_two_servers_is_ended_on_both(world, first_does):
    first, second = world.server(), world.server()
    first.accept, second.hold_acknowledgement = first_does != "reject", Future()
    second.on_cancel = "reject"
    exempt = job(wait_for_cancels="false")  # goes out without a count of the servers
    robot = world.run(after_go(exempt), {"blackboard.go": False})
    until_listed(world, 2)
    go(world)
    world.until(lambda: second.log and (first.running or not first.accept))
    if first_does == "succeed":
        first.finish(1)
    if first_does == "work":
        assert "more than one server has that name" in world.failure().reason
    world.until(lambda: robot.reporter.status != "RUNNING" and not first.running)
    second.hold_acknowledgement.set_result(None)
    world.until(lambda: second.log.count("cancel 1") >= 3)
    assert robot.ros.goals.unfinished_cancel()
    second.on_cancel = "obey"
    world.until(lambda: "canceled 1" in second.log and not robot.ros.goals.live())
    (client,) = robot.ros.pool.of_type(ActionClient)
    world.until(lambda: not client.goals)


def test_a_second_server_that_comes_later_is_named_and_the_goal_is_followed_to_its_end(world):
    first = world.server()
    first.on_cancel = "ignore"
    robot = world.run(job())
    world.until(lambda: 1 in first.running)
    second = world.server()
    assert "more than one server has that name" in world.failure().reason
    world.elapse(1.5)  # meanwhile the second server says that it does not know the goal
    assert robot.ros.goals.unfinished_cancel()
    first.on_cancel = "obey"
    world.until(lambda: not robot.ros.goals.live())
    assert first.log[-1] == "canceled 1" and second.log == []


def test_the_successor_of_a_killed_server_is_used_at_once(world):
    env = os.environ | {"PYTHONPATH": f"{ROOT / 'test'}:{os.environ.get('PYTHONPATH', '')}"}
    doomed = Process(world, sys.executable, "-c", DOOMED, world.namespace, env=env)
    tree = f"<Sequence><Inverter>{job(1)}</Inverter>{job(2)}{CALL}</Sequence>"
    robot = world.run(tree)
    world.until(lambda: any(goal.acknowledgements for goal in robot.ros.goals.live()))
    doomed.signal(signal.SIGKILL)
    doomed.wait()
    successor = world.server()
    world.node.create_service(Trigger, "arm", succeed)
    world.until(lambda: 2 in successor.running)
    successor.finish(2)
    world.until_status("SUCCESS")
    assert robot.ros.transport.node.count_publishers("job/_action/feedback") == 2  # not expired


def test_a_call_that_two_servers_answer_fails(world):
    for _ in range(2):
        world.node.create_service(Trigger, "arm", succeed)
    robot = world.run(after_go(CALL), {"blackboard.go": False})
    client = robot.ros.transport.service_client(service_type("std_srvs/srv/Trigger"), "arm")
    world.until(lambda: client.count_servers() == 2)
    client.close()
    go(world)
    assert f"more than one server has the name {world.namespace}/arm" in world.failure().reason
