"""The rclpy transport keeps the contract, over real DDS. A new ROS release must pass this first."""

import uuid

import pytest
import rclpy

from bt_py.ros.transport.rclpy_backend.transport import RclpyTransport
from support.transport_contract import Pair, TransportContract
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
