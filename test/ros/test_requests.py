"""Verdicts, outputs, clean-up calls, events and a server's restart, over real DDS."""

import signal

import pytest
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.action import ActionServer
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

from bt_py.cli import main
from support.processes import executor
from support.world import job

PLUGIN = """
from bt_py import AsyncAction

class Pump(AsyncAction):
    async def run(self):
        try:
            await self.within(0.5, self.call_action("test_msgs/action/Fibonacci", "job", order=1))
        finally:
            await self.call_service("std_srvs/srv/Trigger", "pump_off")

class Serves(AsyncAction):
    async def run(self):
        while True:
            order = await self.wait_for_message("orders")
            await self.call_action("test_msgs/action/Fibonacci", "job", order=order)
"""
ORDERS = {"topic": "orders", "type": "std_msgs/msg/Int32", "field": "data", "events": True}


def test_a_refused_parameter_fails_a_plain_service_call(world):
    limits = FloatingPointRange(from_value=0.0, to_value=1.0)
    world.node.declare_parameter("speed", 0.5, ParameterDescriptor(floating_point_range=[limits]))
    world.run(
        '<RosService service_name="world/set_parameters" type="rcl_interfaces/srv/SetParameters"'
        ' request.parameters.0.name="speed" request.parameters.0.value.type="PARAMETER_DOUBLE"'
        ' request.parameters.0.value.double_value="2"/>'
    )
    assert "out of range" in world.failure().reason


@pytest.mark.parametrize("end", ["abort", "succeed"])
def test_a_results_code_is_given_by_name_with_its_text(world, end):
    spin = pytest.importorskip("nav2_msgs.action").Spin
    if not hasattr(spin.Result(), "error_msg"):
        pytest.skip("this release's results have no code and text")

    def execute(handle):
        getattr(handle, end)()
        return spin.Result(error_code=spin.Result.COLLISION_AHEAD, error_msg="a box")

    server = ActionServer(world.node, spin, "spin", execute)
    world.run('<RosAction action_name="spin" type="nav2_msgs/action/Spin"/>')
    assert world.failure().reason.endswith("(error code 703, COLLISION_AHEAD: a box)")
    server.destroy()


def test_check_asks_about_a_verdict_that_it_cannot_judge(world, capsys):
    pytest.importorskip("nav2_msgs")
    node = '<RosAction action_name="a" type="nav2_msgs/action/FollowWaypoints" {}/>'
    assert main(["check", world.write("open.xml", node.format(""))]) == 0, "a warning stops nothing"
    assert "whatever the reply's missed_waypoints may say" in "".join(capsys.readouterr())
    main(["check", world.write("judged.xml", node.format('success_if="true"'))])
    assert "whatever" not in "".join(capsys.readouterr())


def test_a_rejected_goal_does_not_keep_the_last_result(world):
    server = world.server()
    world.run(f'<Repeat num_cycles="2">{job(result__sequence="{held}")}</Repeat>')
    world.until(lambda: server.running)
    server.accept = False
    server.finish(1, sequence=[7])
    assert "was rejected" in world.failure().reason
    assert "held" not in world.robot.tree.blackboard


@pytest.mark.parametrize("is_halted", [True, False])
def test_a_call_in_finally_waits_for_a_server_that_brakes_slowly(world, is_halted):
    server = world.server()
    server.on_cancel = "ignore"

    def switch_off(_, response):
        server.log.append("pump off")
        response.success = True
        return response

    world.node.create_service(Trigger, "pump_off", switch_off)
    world.run("<Pump/>", plugins=[world.write("nodes.py", PLUGIN)], cancel_timeout=0.5)
    world.until(lambda: "cancel 1" in server.log)
    if is_halted:
        world.robot.runner.run.stop()
    world.elapse(2.5)
    server.on_cancel = "obey"
    world.until(lambda: "pump off" in server.log)
    assert server.log[-2:] == ["canceled 1", "pump off"]


@pytest.mark.parametrize("is_awaited", [False, True])
def test_orders_sent_together_or_in_a_pause_are_each_served_once(world, is_awaited):
    server, orders = world.server(), world.publisher(Int32, "orders")
    step = f'<Sequence><WaitForMessage key="orders" value="{{n}}"/>{job("{n}")}</Sequence>'
    tree = "<Serves/>" if is_awaited else f'<Repeat num_cycles="-1">{step}</Repeat>'
    options = {f"topics.orders.{name}": value for name, value in ORDERS.items()}
    world.run(tree, options, plugins=[world.write("nodes.py", PLUGIN)])
    world.until_status("RUNNING")
    world.until(lambda: world.diagnostics and orders.get_subscription_count())
    world.ticks(25)  # the subscriber finds the publisher too
    assert world.diagnostics["level"] == b"\0"

    def serve(numbers):
        for number in numbers:
            world.until(lambda: server.running)
            server.finish(number)
            world.until(lambda number=number: f"succeed {number}" in server.log)

    for number in range(1, 6):
        orders.publish(Int32(data=number))
    serve(range(1, 6))
    world.until(lambda: not world.robot.ros.goals.live())
    world.ticks(2)
    assert world.command("pause").success
    orders.publish(Int32(data=6))
    world.elapse(0.3)
    assert world.command("resume").success
    serve([6])
    assert [each for each in server.log if "goal" in each] == [f"goal {n}" for n in range(1, 7)]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_ros_action_waits_through_the_restart_of_an_executor_that_serves_it(world, number):
    def start_worker():
        mission = {"missions.work.type": "test_msgs/action/Fibonacci", "missions.work.tree": "Main"}
        file = world.folder / "checkpoint.json"
        return executor(world, job(1), "-r", "__node:=worker", checkpoint_file=file, **mission)

    server = world.server()
    world.run(job(5, "work", accept_timeout=900))
    worker = start_worker()
    world.until(lambda: 1 in server.running)
    worker.signal(number)
    worker.wait()
    world.until(lambda: "canceled 1" in server.log)
    worker = start_worker()
    world.until(lambda: "resume" in worker.output)
    assert world.call(Trigger, "worker/resume", Trigger.Request()).success
    world.until(lambda: 1 in server.running)
    assert world.statuses[-1] == "RUNNING"
    server.finish(1)
    world.until_status("SUCCESS")
    assert server.log == ["goal 1", "cancel 1", "canceled 1", "goal 1", "succeed 1"]
