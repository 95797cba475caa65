"""Nodes that await, or that have ROS things of their own, over real DDS."""

import signal

import pytest
from geometry_msgs.msg import Twist
from sensor_msgs.msg import Range
from std_msgs.msg import Empty
from std_srvs.srv import SetBool

from bt_py import TreeError
from docs.examples import ROOT, blocks
from support.processes import executor

AWAITING = """
from bt_py import AsyncAction, Output
from bt_py.ros import Subscription

class Work(AsyncAction):
    button = Subscription("std_msgs/msg/Empty", "button")
    heard = Output(int)
    last = Output(int)

    async def run(self):
        await self.wait_for_message("button")
        try:
            reply = await self.call_service("std_srvs/srv/SetBool", "mode", data=True)
            job = self.call_action("test_msgs/action/Fibonacci", "job", order=reply.message)
            async for feedback in job:
                self.heard = len(feedback.sequence)
            self.last = (await job).sequence[-1]
        finally:
            await self.call_service("std_srvs/srv/SetBool", "mode", data=False)
"""

RAW = """
from rcl_interfaces.msg import SetParametersResult
from rclpy.action import ActionClient, ActionServer
from std_msgs.msg import Empty
from std_srvs.srv import Trigger
from test_msgs.action import Fibonacci
from bt_py import Status, SyncAction

class Raw(SyncAction):
    fired = []

    def __init__(self):
        node = self.node = self.context.host.node
        self.limit = node.declare_parameter("limit", 1.0).value
        node.add_on_set_parameters_callback(self.on_set)
        node.create_publisher(Empty, "raw", 1)
        node.create_lifecycle_publisher(Empty, "raw", 1)
        node.create_subscription(Empty, "raw", lambda _: None, 1)
        node.create_client(Trigger, "raw")
        node.create_service(Trigger, "raw", lambda _, response: response)
        node.destroy_timer(node.create_timer(1, lambda: None))
        ActionServer(node, Fibonacci, "raw", lambda _: None)
        ActionClient(node, Fibonacci, "raw")

    def on_set(self, parameters):
        self.fired.append(self)
        return SetParametersResult(successful=True)

    def tick(self):
        self.node.create_timer(0.01, lambda: self.fired.append(self))
        return Status.SUCCESS
"""

POINTS = """
from geometry_msgs.msg import Point
from bt_py import Input, Output, Status, SyncAction

class Add(SyncAction):
    a = Input(Point)
    b = Input("geometry_msgs/msg/Point")
    total = Output(Point)

    def tick(self):
        self.total = {"x": self.a.x + self.b.x}
        return Status.SUCCESS
"""


@pytest.fixture
def servers(world):
    """What a `Work` needs. The action server's log has the service calls too."""
    server = world.server()

    def serve(request, _):
        server.log.append(f"mode {request.data}")
        return SetBool.Response(success=True, message="4")

    world.node.create_service(SetBool, "mode", serve)
    world.stream(world.publisher(Empty, "button"), Empty())
    return server


@pytest.fixture
def server(world, servers):
    world.run('<Work heard="{heard}" last="{last}"/>', plugins=[world.write("work.py", AWAITING)])
    world.until(lambda: 4 in servers.running)
    return servers


def test_an_exit_cancels_the_awaited_goal_and_then_makes_the_last_call(world, servers):
    process = executor(world, "<Work/>", plugins=[world.write("work.py", AWAITING)])
    world.until(lambda: 4 in servers.running)
    process.signal(signal.SIGTERM)
    assert process.wait() == 0
    assert servers.log == ["mode True", "goal 4", "cancel 4", "canceled 4", "mode False"]


def test_the_guardian_cancels_an_awaited_goal(world, servers):
    process = executor(world, "<Work/>", plugins=[world.write("work.py", AWAITING)])
    world.until(lambda: 4 in servers.running)
    process.child.kill()
    world.until(lambda: "canceled 4" in servers.log)


def test_a_node_awaits_a_message_a_call_feedback_and_a_result(world, server):
    board = world.robot.tree.blackboard
    world.until(lambda: server.feedback(4, [0, 1]) or board.get("heard") == 2)
    server.finish(4, sequence=[0, 1, 5])
    world.until_status("SUCCESS")
    assert board["last"] == 5 and server.log == ["mode True", "goal 4", "succeed 4", "mode False"]


def test_a_halted_nodes_call_follows_its_cancelled_goal_even_when_the_tree_is_gone(world, server):
    server.on_cancel = "ignore"
    world.write("tree.xml", "<AlwaysSuccess/>")
    assert world.command("reload").success
    world.until(lambda: "cancel 4" in server.log)
    world.elapse(0.6)  # the pool closes what nobody uses
    server.finish(4, "canceled")
    world.until(lambda: "mode False" in server.log)
    assert server.log[-3:] == ["cancel 4", "canceled 4", "mode False"]


def test_the_docs_creep_has_its_topics_and_a_live_parameter(world):
    speeds = []
    world.node.create_subscription(
        Twist, "cmd_vel", lambda twist: speeds.append(twist.linear.x), 10
    )
    world.stream(world.publisher(Range, "front"), Range(range=3.0))
    plugins = [world.write("creep.py", blocks(ROOT / "docs/ros-nodes.md")[0].text)]
    world.run("<Sequence><Creep/><Creep/></Sequence>", plugins=plugins, on_finish="repeat")
    world.until(lambda: 0.2 in speeds)
    assert "expected a number" in world.set_parameter("creep.top_speed", "fast").reason
    assert world.set_parameter("creep.top_speed", 1).successful
    assert world.command("start").success
    speeds.clear()
    world.until(lambda: speeds[-5:] == [1.0] * 5)
    world.stream(world.publisher(Empty, "bumper"), Empty())
    world.until(lambda: 0.0 in speeds)

    world.write("tree.xml", "<AlwaysSuccess/>")
    assert world.command("reload").success
    assert "unknown parameter" in world.set_parameter("creep.top_speed", 2).reason
    world.until(lambda: not world.node.count_publishers("cmd_vel"))


def test_what_nodes_make_on_the_rclpy_node_goes_with_their_tree(world):
    def count():
        kinds = ("publishers", "subscriptions", "timers", "clients", "services", "waitables")
        return [len(list(getattr(world.robot_node, kind))) for kind in kinds]

    def start(tree, *commands):
        world.write("tree.xml", tree)
        for command in commands:
            assert world.command(command).success
        world.until(lambda: world.robot.run.state.name == "SUCCESS")

    twice = "<Sequence><Raw/><Raw/></Sequence>"
    robot = world.run("<AlwaysSuccess/>", plugins=[world.write("raw.py", RAW)])
    world.until_status("SUCCESS")
    bare = count()
    start(twice, "reload", "start")
    with_one_tree = count()
    assert world.set_parameter("limit", 2.0).successful
    start(twice, "start", "reload", "start", "start")
    world.until(lambda: count() == with_one_tree)

    living = robot.tree.root.children
    assert living[0].limit == 2.0
    living[0].fired.clear()
    assert world.set_parameter("limit", 3.0).successful
    world.until(lambda: len(living[0].fired) > 10)
    assert set(living[0].fired) == set(living)

    start("<AlwaysSuccess/>", "reload", "start")
    world.until(lambda: count() == bare)


def test_a_message_port_takes_json_and_a_parameter_must_fit_its_port(world):
    plugins = [world.write("points.py", POINTS)]
    goal = 'action_name="job" type="test_msgs/action/Fibonacci" goal.order="{n}" _skipIf="true"'
    add = """<Add a='json:{"%s": 1}' b="{b}" total="{total}"/>"""
    tree = f"<Sequence>{add % 'x'}<RosAction {goal}/></Sequence>"
    given = {"blackboard.b": 'json:{"x": 2}', "blackboard.n": 1, "startup_timeout": 0}
    robot = world.run(tree, given, plugins=plugins)
    world.until_status("SUCCESS")
    assert repr(robot.tree.blackboard["total"]) == "geometry_msgs.msg.Point(x=3.0, y=0.0, z=0.0)"
    assert "has no field 'w'" in world.set_parameter("blackboard.b", 'json:{"w": 2}').reason
    assert "port 'goal.order'" in world.set_parameter("blackboard.n", 0.5).reason
    with pytest.raises(TreeError, match="has no field 'q'"):
        robot.store.load(world.write("bad.xml", add % "q"))
