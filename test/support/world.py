"""The rest of the robot, as real ROS nodes, and an executor to run against it.

Everything is spun in turns on the test's own thread, so a test decides when a server may answer.
The world and the executor have separate contexts, and talk over DDS.
"""

import itertools
import os
import time
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger
from test_msgs.action import Fibonacci

from bt_py.executor.node import ExecutorNode
from bt_py.transport.rclpy_backend.node import ManagedNode
from support.discovery import meet_action, meet_node
from support.loopback import stay_on_loopback
from support.scripted import document

PATIENCE = int(os.environ.get("BT_PY_TEST_PATIENCE", "90"))
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
_namespaces = itertools.count()


def new_context():
    stay_on_loopback()
    os.environ.setdefault("ROS_DOMAIN_ID", str(20 + os.getpid() % 80))
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(Path(__file__).with_name("fastdds.xml"))
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    return context


def job(order=1, name="job", **attributes):
    """The XML of a RosAction for `Server`."""
    rest = "".join(f' {key.replace("__", ".")}="{value}"' for key, value in attributes.items())
    return (
        f'<RosAction name="job{order}" action_name="{name}" type="test_msgs/action/Fibonacci"'
        f' goal.order="{order}"{rest}/>'
    )


class Server:
    """An action server whose goals, known by their `order`, run until told. `log` is its ledger."""

    def __init__(self, node, name="job", log=None):
        self.log = [] if log is None else log
        self.accept = True
        self.on_cancel = "obey"  # or "reject", or "ignore": agree, but go on
        self.hold_acknowledgement = None
        self.running = {}
        self.server = ActionServer(
            node,
            Fibonacci,
            name,
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
        )

    async def _on_goal(self, goal):
        self.log.append(f"goal {goal.order}")
        if self.hold_acknowledgement is not None:
            await self.hold_acknowledgement
        return GoalResponse.ACCEPT if self.accept else GoalResponse.REJECT

    def _on_cancel(self, handle):
        self.log.append(f"cancel {handle.request.order}")
        return CancelResponse.REJECT if self.on_cancel == "reject" else CancelResponse.ACCEPT

    async def _execute(self, handle):
        end = Future()
        self.running[handle.request.order] = (handle, end)
        how, sequence = await end
        getattr(handle, how)()
        self.log.append(f"{how} {handle.request.order}")
        return Fibonacci.Result(sequence=sequence)

    def feedback(self, order, sequence):
        self.running[order][0].publish_feedback(Fibonacci.Feedback(sequence=sequence))

    def finish(self, order, how="succeed", sequence=()):
        self.running.pop(order)[1].set_result((how, list(sequence)))

    def step(self):
        for order, (handle, _) in list(self.running.items()):
            if handle.is_cancel_requested and self.on_cancel == "obey":
                self.finish(order, "canceled")


class World:
    """One test's namespace."""

    def __init__(self, contexts, folder):
        self.namespace = f"/test_{os.getpid()}_{next(_namespaces)}"
        self.folder = folder
        self._context, self.robot_context = contexts
        self.node = rclpy.create_node("world", namespace=self.namespace, context=self._context)
        self._spinner = SingleThreadedExecutor(context=self._context)
        self._spinner.add_node(self.node)
        self.frozen = False
        """While set, the world handles nothing, like a single-threaded server that is busy."""
        self.robots = []
        self.processes = []
        self.servers = []
        self.statuses = []
        self.diagnostics = {}
        self._clients = {}
        self._met = set()
        self.node.create_subscription(
            String, "bt_executor/status", lambda status: self.statuses.append(status.data), LATCHED
        )
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _on_diagnostics(self, message):
        for status in message.status:
            if status.hardware_id.startswith(f"{self.namespace}/"):
                self.diagnostics = {each.key: each.value for each in status.values}
                self.diagnostics |= {"level": status.level, "message": status.message}

    def server(self, name="job", log=None):
        self.servers.append(Server(self.node, name, log))
        return self.servers[-1]

    def remove(self, server):
        self.servers.remove(server)
        server.server.destroy()

    def publisher(self, cls, topic, qos=10):
        return self.node.create_publisher(cls, topic, qos)

    def stream(self, publisher, message, period=0.02):
        """Keep publishing `message`, which the test may change, until the timer is cancelled."""
        return self.node.create_timer(period, lambda: publisher.publish(message))

    def write(self, name, text):
        path = self.folder / name
        path.write_text(document(text) if text.startswith("<") and "<root" not in text else text)
        return str(path)

    def run(self, tree, parameters=(), arguments=(), **more):
        """Start an executor in this process."""
        given = {"tree_file": self.write("tree.xml", tree), "startup_timeout": PATIENCE}
        given |= {"tick_rate": 50, "cancel_timeout": PATIENCE, **dict(parameters), **more}
        self.add_robot("bt_executor", ExecutorNode, given, arguments)
        self.robot_node.begin()
        return self.robot

    def add_robot(self, name, cls, parameters, arguments):
        self.robot_node = ManagedNode(
            name,
            cls,
            context=self.robot_context,
            namespace=self.namespace,
            cli_args=["--ros-args", *arguments],
            parameter_overrides=[Parameter(key, value=value) for key, value in parameters.items()],
        )
        self.robot = self.robot_node.application
        self.robots.append(self.robot)
        return self.robot

    def transition(self, *names):
        """Make lifecycle transitions of the latest robot, and raise if one fails."""
        for name in names:
            self.robot_node.transition(getattr(self.robot_node, f"trigger_{name}"))

    def step(self):
        for robot in self.robots:
            robot.ros.loop.run_once(0.002)
        if not self.frozen:
            self._spinner.spin_once(0 if self.robots else 0.01)
            for server in self.servers:
                server.step()

    def until(self, condition, expected=0):
        """Spin until `condition` gives something true, and return that.

        The patience starts after the seconds that this is `expected` to take.
        """
        deadline = time.monotonic() + expected + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, (self.statuses, [each.log for each in self.servers])
            self.step()
        return result

    def until_status(self, status):
        self.until(lambda: self.statuses[-1:] == [status])

    def ticks(self, count):
        """Spin for so many ticks."""
        target = self.robot.runner.ticks + count
        self.until(lambda: self.robot.runner.ticks >= target)

    def elapse(self, seconds):
        """Spin until an interval that the test is about has passed."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= end)

    def failure(self):
        """Wait for the tree to fail, and return why."""
        self.until_status("FAILURE")
        return self.robot.tree.failure

    def call(self, cls, name, request):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(cls, name)
        self.until(self._clients[name].service_is_ready)
        self._meet_server_of(name)
        future = self._clients[name].call_async(request)
        self.until(future.done)
        return future.result()

    def _meet_server_of(self, service):
        """Do it once for each client, and again if a new process may have become its server."""
        if (key := (service, len(self.processes))) not in self._met:
            self._met.add(key)
            if "/_action/" in service:
                meet_action(self.node, self.until, service.partition("/_action/")[0])
            else:
                meet_node(self.node, self.until, service.rpartition("/")[0] or "bt_executor")

    def action_client(self, cls, name, **options):
        """Return a client that its server knows."""
        client = ActionClient(self.node, cls, name, **options)
        self.until(client.server_is_ready)
        meet_action(self.node, self.until, name)
        return client

    def command(self, name):
        return self.call(Trigger, f"bt_executor/{name}", Trigger.Request())

    def set_parameter(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        request = SetParameters.Request(parameters=[parameter])
        return self.call(SetParameters, "bt_executor/set_parameters", request).results[0]

    def close(self):
        for process in self.processes:
            process.close()
        for robot in self.robots:
            robot.ros.transport.node.shut_down()
            robot.ros.transport.node.close()
        for server in self.servers:
            server.server.destroy()
        self._spinner.shutdown()
        self.node.destroy_node()


def feed(key, kind, max_age, **options):
    """The parameters that feed `key` from the `data` of a std_msgs topic of the same name."""
    group = {"topic": key, "type": f"std_msgs/msg/{kind}", "field": "data", "max_age": max_age}
    return {f"topics.{key}.{name}": value for name, value in (group | options).items()}
