"""The rclpy transport keeps the contract, over real DDS. A new ROS release must pass this first."""

import uuid

import pytest
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.utilities import get_rmw_implementation_identifier
from test_msgs.action import Fibonacci

from bt_py.core.data.lazy import Composed, is_undecoded
from bt_py.ros import Outcome
from bt_py.transport.rclpy_backend.actions import goal_request
from bt_py.transport.rclpy_backend.transport import RclpyTransport
from support.transport_contract import FIRST, SECOND, Job, Pair, Topic, TransportContract
from support.world import PATIENCE


@pytest.fixture
def pair(contexts):
    namespace = f"/contract_{uuid.uuid4().hex}"
    nodes = [
        rclpy.create_node(name, namespace=namespace, context=context)
        for name, context in zip(("ours", "theirs"), contexts, strict=True)
    ]
    yield Pair(*map(RclpyTransport, nodes), PATIENCE)
    for node in nodes:
        node.destroy_node()


class TestRclpyTransport(TransportContract):
    pass


def test_on_fast_dds_a_message_names_its_publisher_as_discovery_does(pair):
    if get_rmw_implementation_identifier() != "rmw_fastrtps_cpp":
        pytest.skip("only Fast DDS has one ID for both")
    topic = Topic(pair)
    topic.say("a")
    (message,) = pair.until(lambda: topic.subscription.take(1))
    (publisher,) = pair.until(lambda: pair.ours.publishers("words"))
    assert message.publisher_id == publisher.id


class NestedJob(Job):
    type_name = "test_msgs/action/NestedMessage"

    def accepts(self, request):
        return True

    def on_result(self, outcome, result, nth=1):
        self.heard.append(result)


def test_a_part_of_a_result_is_sent_on_in_a_goal_without_being_decoded(pair):
    job = NestedJob(pair)
    job.client.allow_lazy_results()
    job.client.send_goal(FIRST, job.kind.goal.blank(), job)
    assert job.reply() is True
    job.client.request_result(FIRST)
    result = job.kind.result.make(nested_field={"int8_value": -3, "float64_value": 2.5})
    job.goals[0].finish(True, result)
    part = job.reply().nested_field
    own = job.kind.goal.make(nested_different_pkg=1.5)
    job.client.send_goal(SECOND, Composed(own, {"nested_field": part}), job)
    assert job.reply() is True and is_undecoded(part)
    own.nested_field = result.nested_field
    assert (job.goals[1].id, job.goals[1].request) == (SECOND, own)


def test_a_goal_whose_acknowledgement_is_dropped_is_not_run(pair):
    job = Job(pair)
    # With this QoS a request reaches the server, which never finds a way to reply.
    deaf = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    service = Fibonacci.Impl.SendGoalService
    client = pair.ours.node.create_client(service, "job/_action/send_goal", qos_profile=deaf)

    def has_ended():
        if not job.server.owes_results():
            client.call_async(goal_request(Fibonacci, FIRST, Fibonacci.Goal()))
        job.client.request_result(FIRST)
        return job.reply()[0] is Outcome.ABORTED

    job.client.listen(FIRST, job)
    pair.until(has_ended)
    assert not job.goals
    assert job.send(SECOND) is True and [goal.id for goal in job.goals] == [SECOND]
