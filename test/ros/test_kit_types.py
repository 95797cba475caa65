"""In the kit, a type that a node gives as a class has its real messages."""

import pytest
from test_msgs.action import Fibonacci

from bt_py import TreeError
from bt_py.ros import Outcome, RosAction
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


def test_an_unscripted_output_leaves_a_missions_field_empty(tmp_path):
    """A test that passes where the action's type is absent must pass where it is installed."""
    mission = "{type: test_msgs/action/Fibonacci, tree: Main}"
    params = tmp_path / "robot.yaml"
    params.write_text(f"bt_executor: {{ros__parameters: {{missions: {{work: {mission}}}}}}}")
    xml = document('<Count result.sequence="{sequence}"/>')
    tree = load(xml, plugins=Count, params=params, mission="work", goal={"order": 1})
    tree.script("Count", SUCCESS)
    assert tree.run() is SUCCESS
    assert tree.mission.outcome is Outcome.SUCCEEDED and not tree.mission.result.sequence

    tree.send("work", {"order": 2})
    tree.script("Count", SUCCESS, outputs={"result.sequence": {"no": "list"}})
    with pytest.raises(TreeError, match="does not fit"):
        tree.run()
