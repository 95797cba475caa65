"""In the kit, a type that a node gives as a class has its real messages."""

import pytest
from test_msgs.action import Fibonacci

from bt_py.ros import RosAction
from bt_py.testing import SUCCESS, UsageError, load
from support.scripted import document


class Count(RosAction):
    action_type, action_name = Fibonacci, "count"


def test_a_played_server_gets_and_checks_real_messages():
    tree = load(document('<Count goal.order="3" result.sequence.1="{n}"/>'), plugins=Count)
    count = tree.server("count")
    tree.tick()
    assert count.goals == [Fibonacci.Goal(order=3)]
    with pytest.raises(UsageError, match="did you mean 'sequence'"):
        count.succeed(sequnce=[1])
    count.succeed(sequence=[5, 8])
    assert tree.tick() is SUCCESS and tree.blackboard["n"] == 8
