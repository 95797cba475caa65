"""Sending a mission with the kit. Its action type is not installed."""

import pytest

from bt_py import TreeError
from bt_py.ros import Outcome
from bt_py.testing import FAILURE, SUCCESS, UsageError, load

PARAMS = """
bt_executor:
  ros__parameters:
    tree_folders: ["FOLDER"]
    missions:
      deliver: {type: absent/action/Deliver, tree: Deliver}
    topics:
      battery: {topic: battery, type: std_msgs/msg/Float64, max_age: 1.0}
"""
TREE = """<root BTCPP_format="4"><BehaviorTree ID="Deliver">
  <Loop queue="{items}" value="{item}"><Sleep name="carry" msec="1000"/></Loop>
</BehaviorTree></root>"""


@pytest.fixture
def send(tmp_path):
    (tmp_path / "deliver.xml").write_text(TREE)
    (tmp_path / "robot.yaml").write_text(PARAMS.replace("FOLDER", str(tmp_path)))
    return lambda name="deliver", **goal: load(
        params=tmp_path / "robot.yaml", mission=name, goal=goal
    )


def test_the_result_and_the_feedback_can_be_read(send):
    tree = send(items=["cup", "book"])
    assert tree.warnings == [] and tree.mission.outcome is None
    assert tree.run() is SUCCESS
    assert tree.mission.outcome is Outcome.SUCCEEDED and tree.mission.result.success is True
    assert [each.item for each in tree.mission.feedback] == ["cup", "book"]


def test_a_failure_aborts_with_its_reason(send):
    tree = send(items=["cup"])
    tree.script("carry", FAILURE, reason="dropped it")
    tree.run()
    assert tree.mission.outcome is Outcome.ABORTED
    assert tree.mission.result.message == "Loop/carry: dropped it"


def test_a_halt_cancels(send):
    tree = send(items=["cup"])
    tree.tick()
    tree.halt()
    assert tree.run() is SUCCESS
    assert tree.mission.outcome is Outcome.CANCELED and tree.mission.result.success is False


def test_mistakes_are_named(send):
    with pytest.raises(UsageError, match="deliver"):
        send("delivre")
    with pytest.raises(TreeError, match="fed by a topic"):
        send(battery=1.0)


def test_a_goal_may_have_messages_in_it(send):
    tree = send(items=[{"name": "cup"}], pose={"position": {"x": 2.0}})
    assert tree.run() is SUCCESS
    assert tree.blackboard["pose"] == {"position": {"x": 2.0}}
    assert tree.blackboard["item"].name == "cup"
