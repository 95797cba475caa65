"""A real executor or navigator in memory, with played servers and a manual clock."""

import uuid

from bt_py.executor.node import ExecutorNode
from bt_py.ros import Outcome
from bt_py.testing.servers import PlayedAction
from bt_py.transport.interface import RELIABLE
from bt_py.transport.memory.graph import Graph
from bt_py.transport.memory.transport import MemoryTransport
from support.scripted import document

PATIENCE = 120
"""Seconds on the manual clock."""


def job(order=1, name="job", ports=""):
    return f'<RosAction action_name="{name}" type="pkg/action/Job" goal.order="{order}" {ports}/>'


class MemoryWorld:
    def __init__(self, folder):
        self.graph, self._folder = Graph(), folder
        self.node = MemoryTransport("/world", graph=self.graph)

    def server(self, name="job"):
        return PlayedAction(self.graph, f"/{name}", self.node.action_type("pkg/action/Job"))

    def publisher(self, type_name, topic):
        return self.node.publisher(self.node.message_type(type_name), topic, RELIABLE, 10)

    def write(self, tree):
        path = self._folder / "tree.xml"
        path.write_text(document(tree))
        return str(path)

    def start(self, cls, name, parameters):
        self.robot = cls(MemoryTransport(name, parameters, self.graph))
        self.robot.configure()
        self.robot.activate()
        return self.robot

    def run(self, tree, parameters=(), **more):
        given = {"tree_file": self.write(tree), **dict(parameters), **more}
        return self.start(ExecutorNode, "/bt_executor", given)

    def until(self, condition):
        """Run the loop until `condition` gives something true, and return that."""
        deadline = self.graph.clock.now() + PATIENCE
        while not (result := condition()):
            assert self.graph.clock.now() < deadline
            self.robot.ros.loop.run_once(0.01)
            self.graph.clock.advance(0.001)  # or a tree that retries at once would stop the time
        return result

    def until_status(self, status):
        self.until(lambda: self.robot.reporter.status == status)

    def advance(self, seconds):
        began = self.graph.clock.now()
        self.until(lambda: self.graph.clock.passed(seconds, began))

    def command(self, name):
        kind, replies = self.node.service_type("std_srvs/srv/Trigger"), []
        self.node.service_client(kind, f"bt_executor/{name}").call({}, replies.append)
        return self.until(lambda: replies)[0]

    def send_goal(self, type_name, name, goal):
        return SentByClient(self.node.action_client(self.node.action_type(type_name), name), goal)


class SentByClient:
    """A goal for one of the robot's own servers."""

    def __init__(self, client, goal):
        self.outcome = self.result = None
        self.answers = 0
        self._client, self._id = client, uuid.uuid4().bytes
        client.send_goal(self._id, goal, self)

    def feedback(self):
        return [message for _, message in self._client.take_feedback()]

    def cancel(self):
        self._client.request_cancel(self._id)

    def on_acknowledgement(self, accepted):
        if accepted:
            self._client.request_result(self._id)
        else:
            self.outcome = Outcome.REJECTED

    def on_cancel_reply(self, reply):
        pass

    def on_result(self, outcome, result):
        self.outcome, self.result = outcome, result
        self.answers += 1
