"""The manual's tree that calls another through ExecuteTree.

BT_PY_CPP_SERVER is the path of BehaviorTree.ROS2's `sample_bt_executor`, where that is built.
"""

import os
import sys

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from std_msgs.msg import Bool

from docs.examples import ROOT, blocks
from support.processes import Process
from support.world import LATCHED

pytest.importorskip("btcpp_ros2_interfaces.action", reason="needs btcpp_ros2_interfaces")
(CALLER,) = [it.text for it in blocks(ROOT / "docs/migrating.md") if it.file_name == "call_cpp.xml"]
JOBS = """<root BTCPP_format="4">
  <BehaviorTree ID="Quick"><Sleep msec="100"/></BehaviorTree>
  <BehaviorTree ID="Hopeless"><AlwaysFailure/></BehaviorTree>
  <BehaviorTree ID="Long"><Sleep msec="900000"/></BehaviorTree>
</root>"""


@pytest.fixture(params=["BehaviorTree.ROS2", "bt_py"])
def call(request, world):
    """Start a server of those trees, and return a function that runs the caller."""
    for folder in ("share/jobs/trees", "share/ament_index/resource_index/packages"):
        (world.folder / folder).mkdir(parents=True)
    world.write("share/ament_index/resource_index/packages/jobs", "")
    trees = world.write("share/jobs/trees/jobs.xml", JOBS)
    if request.param == "bt_py":
        command = [sys.executable, "-m", "bt_py.executor.main"]
        kind = "missions.bt_execution.type:=btcpp_ros2_interfaces/action/ExecuteTree"
        options = ["-r", "__node:=server", "-p", f"tree_file:={trees}", "-p", kind]
    else:
        command = [os.environ.get("BT_PY_CPP_SERVER") or pytest.skip("BT_PY_CPP_SERVER is not set")]
        options = ["-p", "behavior_trees:=[jobs/trees]"]
    prefixes = os.pathsep.join([str(world.folder), os.environ.get("AMENT_PREFIX_PATH", "")])
    command += ["--ros-args", "-r", f"__ns:={world.namespace}", *options]
    Process(world, *command, env=os.environ | {"AMENT_PREFIX_PATH": prefixes})
    estop, publisher = Bool(), world.node.create_publisher(Bool, "estop", 10)
    world.node.create_timer(0.05, lambda: publisher.publish(estop))
    patient = CALLER.replace('max_age="1.0"', 'max_age="60"')
    return lambda job: (world.run(patient, {"blackboard.job": job}).tree.blackboard, estop)


def test_it_succeeds_with_the_other_tree(world, call):
    blackboard, _ = call("Quick")
    world.until_status("SUCCESS")
    assert "said" in blackboard


def test_it_fails_with_the_other_tree(world, call):
    call("Hopeless")
    failure = world.failure()
    assert failure.path.endswith("pick") and "aborted" in failure.reason


def test_an_estop_halts_the_other_tree(world, call):
    states = []

    def hear(message):
        states.extend(each.status for each in message.status_list)

    world.node.create_subscription(GoalStatusArray, "bt_execution/_action/status", hear, LATCHED)
    _, estop = call("Long")
    world.until(lambda: GoalStatus.STATUS_EXECUTING in states)
    estop.data = True
    world.until(lambda: GoalStatus.STATUS_CANCELED in states)
    assert world.failure().path.endswith("no estop")
