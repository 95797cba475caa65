"""The rclpy transport keeps the contract, over real DDS. A new ROS release must pass this first."""

import uuid

import pytest
import rclpy
from rclpy.utilities import get_rmw_implementation_identifier

from bt_py.ros.transport.rclpy_backend.transport import RclpyTransport
from support.transport_contract import Pair, Topic, TransportContract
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
