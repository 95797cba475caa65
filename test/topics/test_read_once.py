"""A port that is read only when its tree is built refuses a key that can change."""

import pytest

from bt_py import Input, Status, SyncAction, TreeError
from bt_py.ros import on_message
from bt_py.testing import SUCCESS, load
from support.memory_world import MemoryWorld
from support.scripted import document

ASK = '<TopicCondition topic_name="t" code="data" type="{}" max_age="{}" {}/>'
PAUSER = '<PauseResumeController pause_service_name="{}" resume_service_name="{}">'
PAUSED = '<Sleep msec="9"/></PauseResumeController>'


class Hears(SyncAction):
    topic = Input(str)

    @on_message("std_msgs/msg/Bool", topic)
    def on_data(self, message):
        pass

    def tick(self):
        return Status.SUCCESS


CASES = [
    (ASK.format("{k}", 1, ""), "a/msg/B"),
    (ASK.format("a/msg/B", "{k}", ""), 1),
    (ASK.format("a/msg/B", 1, 'qos="{k}"'), "latched"),
    *(
        (ASK.format("a/msg/B", 1, f'{p}="{{k}}"'), True)
        for p in ("wake", "check_stamp", "fall_back")
    ),
    ('<RosPublish topic_name="t" type="{k}"/>', "a/msg/B"),
    ('<RosAction action_name="t" type="{k}"/>', "a/action/B"),
    ('<RosService service_name="t" type="{k}"/>', "a/srv/B"),
    ('<ServiceCondition service_name="t" type="{k}"/>', "a/srv/B"),
    ('<PlannerSelector topic_name="{k}"/>', "t"),
    ('<ControllerSelector default_controller="{k}"/>', "Follow"),
    (PAUSER.format("{k}", "go") + PAUSED, "halt"),
    (PAUSER.format("halt", "{k}") + PAUSED, "go"),
    ('<Hears topic="{k}"/>', "t"),
]


@pytest.mark.parametrize(("node", "value"), CASES)
def test_only_a_key_that_nothing_writes_is_taken(node, value):
    options = {"blackboard": {"k": value}, "plugins": Hears, "nav2": "lyrical"}
    tree = load(document(node), **options)
    with pytest.raises(TreeError, match="is read once, so 'k' cannot change"):
        tree.blackboard["k"] = "other"
    with pytest.raises(TreeError, match="is read once, but 'k' can change"):
        load(document(f'<Sequence>{node}<Script code="k := 2"/></Sequence>'), **options)


def test_a_subtrees_constant_is_taken_but_not_its_callers_variable():
    inner = f'<BehaviorTree ID="Ask">{ASK.format("a/msg/B", "{age}", "")}</BehaviorTree>'
    tree = load(document('<SubTree ID="Ask" age="2"/>', inner))
    tree.publish("t", {"data": True})
    assert tree.tick() is SUCCESS
    with pytest.raises(TreeError, match="can change"):
        load(document('<SubTree ID="Ask" age="{level}"/>', inner), feeds={"level": 1})


def test_neither_a_goal_nor_an_operator_can_change_it(tmp_path):
    world, node = MemoryWorld(tmp_path), '<RosPublish topic_name="t" type="{k}"/>'
    robot = world.run(node, {"blackboard.k": "a/msg/B"})
    with pytest.raises(TreeError, match="port 'type' of RosPublish: it is read once"):
        robot.ros.parameters.check("blackboard.k", "a/msg/C", declared=True)
    params = tmp_path / "params.yaml"
    params.write_text(
        "bt_executor:\n  ros__parameters:\n    blackboard: {k: a/msg/B}\n"
        "    missions: {go: {type: a/action/Go, tree: Main}}\n"
    )
    with pytest.raises(TreeError, match="can change"):
        load(document(node), params=params, mission="go", goal={"k": "a/msg/C"})
