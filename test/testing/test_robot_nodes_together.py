"""The nodes for everyday robot work, under a guard, across a restart and in a proof."""

import pytest

from bt_py.testing import FAILURE, RUNNING, SUCCESS, load, verify
from support.scripted import document

NODES = {
    "SetParameter": 'node="/a" parameter="gain" value="1"',
    "GetParameter": 'node="/a" parameter="gain" value="{gain}"',
    "SetLifecycleState": 'node="/a" state="active"',
    "KeepPublishing": 'topic_name="cmd_vel" type="geometry_msgs/msg/Twist" msg.linear.x="1"',
    "LookupTransform": 'source_frame="part" target_frame="map" pose="{seen}"',
    "TransformPose": 'input_pose="{pose}" target_frame="map" output_pose="{moved}"',
    "WaitForMessage": 'key="orders" value="{order}"',
}
PARAMS = """
bt_executor:
  ros__parameters:
    blackboard: {pose: {header: {frame_id: part}}}
    topics:
      estop: {topic: estop, type: std_msgs/msg/Bool, field: data, max_age: 0.5}
      orders: {topic: orders, type: std_msgs/msg/String, field: data, events: true}
    rules:
      safe: {node: step, only_while: "!estop"}
"""


@pytest.fixture
def params(tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS)
    return tmp_path / "params.yaml"


def job(node, control="ReactiveSequence"):
    steps = f'<Sleep msec="100"/><{node} name="step" {NODES[node]}/><Sleep name="end" msec="9000"/>'
    return document(
        f'<{control}><ScriptCondition code="!estop"/><Sequence>{steps}</Sequence></{control}>'
    )


@pytest.mark.parametrize("node", NODES)
def test_the_prover_tells_a_guarded_one_from_one_that_is_not(node, params):
    verdicts = [verify(job(node, each), params=params) for each in ("ReactiveSequence", "Sequence")]
    assert [each["safe"].holds for each in verdicts] == [True, False]


@pytest.mark.parametrize("node", sorted(NODES.keys() - {"KeepPublishing"}))
def test_a_finished_one_is_not_repeated_after_a_crash_and_its_outputs_stay(node, params):
    tree = load(job(node), params=params)
    tree.feed("estop", False)
    if "Transform" in node:
        tree.transform("part", "map", xyz=(1, 2, 0))
    tree.publish("orders", {"data": "tea"})
    if "Parameter" in node or "Lifecycle" in node:
        tree.script("step", SUCCESS, outputs={"value": 0.5} if node == "GetParameter" else {})
    assert tree.run(1) is RUNNING and tree.running("end")
    keys = ("gain", "seen", "moved", "order")
    before = [tree.blackboard.get(key) for key in keys]
    tree.restart()
    tree.resume()
    assert tree.run() is SUCCESS and tree.started("step") == 1
    assert [tree.blackboard.get(key) for key in keys] == before


@pytest.mark.parametrize("node", ["NavigateToPose", "ComputePathToPose"])
def test_a_pose_that_a_subtree_was_not_given_is_warned_of_and_not_sent(node):
    trees = (
        '<BehaviorTree ID="Main"><SubTree ID="Go"/></BehaviorTree>'
        f'<BehaviorTree ID="Go"><{node} goal="{{goal}}"/></BehaviorTree>'
    )
    tree = load(f'<root BTCPP_format="4" main_tree_to_execute="Main">{trees}</root>')
    server = tree.server(node)
    assert "goal reads 'goal', which nothing writes" in str(tree.warnings[0])
    assert tree.run() is FAILURE and "'goal', which has no value" in tree.failure.reason
    assert not server.goals
