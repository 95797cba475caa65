"""Nav2's nodes and stock trees in the kit."""

import pytest

from bt_py import Condition, SyncAction, nav2
from bt_py.testing import FAILURE, RUNNING, SUCCESS, UsageError, load
from support.scripted import document
from support.shared import shared

GOAL = "0;map;1;2;0;0;0;0;1"
PLAN_AND_FOLLOW = (
    "<PipelineSequence><{0}><ComputePathToPose/></{0}><FollowPath/></PipelineSequence>"
)


def stock(path):
    return load(shared("corpus") / "nav2/jazzy" / path, blackboard={"goal": GOAL, "goals": GOAL})


@pytest.mark.parametrize("name", nav2.NODES)
def test_every_node_loads_and_ticks(name):
    cls = nav2.NODES[name]
    ports = " ".join(f'{port.name}="x"' for port in cls.ports.values() if port.required)
    tree = load(document(f"<{name} {ports}>{'<AlwaysSuccess/>' * cls.child_count[0]}</{name}>"))
    if issubclass(cls, Condition):
        tree.script(name, True)
    tree.tick()
    assert tree.started(name) == 1


def test_every_stock_tree_reaches_its_goal_when_every_action_succeeds():
    files = sorted((shared("corpus") / "nav2/jazzy").glob("navigate*.xml"))
    assert files
    for file in files:
        tree = stock(file.name)
        for name, cls in nav2.NODES.items():
            if cls.asynchronous and not cls.child_count[0] and f"<{name} " in file.read_text():
                tree.script(name, SUCCESS)
        assert tree.run() is SUCCESS, file


def test_the_default_tree_replans_and_recovers():
    tree = stock("navigate_to_pose_w_replanning_and_recovery.xml")
    tree.script("ComputePathToPose", SUCCESS)
    tree.script("ClearEntireCostmap", SUCCESS)
    assert tree.run(3.5) is RUNNING
    assert (tree.started("ComputePathToPose"), tree.started("FollowPath")) == (4, 1)
    assert tree.sent("ComputePathToPose")[0]["goal"].pose.position.y == 2

    tree.publish("controller_selector", {"data": "Careful"})
    tree.tick()
    assert [each["controller_id"] for each in tree.sent("FollowPath")[-2:]] == [
        "FollowPath",
        "Careful",
    ]

    tree.script("FollowPath", FAILURE)
    tree.run(2)
    assert tree.sent("Spin") == [{"spin_dist": 1.57}] and tree.running("Spin")


def test_an_error_code_decides_whether_recoveries_run():
    tree = stock("navigate_to_pose_w_replanning_and_recovery.xml")
    tree.script("ComputePathToPose", FAILURE, outputs={"error_code_id": 206})
    assert tree.run() is FAILURE
    assert not tree.started("ClearEntireCostmap")


@pytest.mark.parametrize(("pacer", "plans"), [("DistanceController", 1), ("SpeedController", 3)])
def test_the_decorators_that_watch_the_robot(pacer, plans):
    tree = load(document(PLAN_AND_FOLLOW.format(pacer)))
    tree.script("ComputePathToPose", SUCCESS)
    tree.run(2.5)
    assert tree.started("ComputePathToPose") == plans


def test_there_is_no_odometry_to_publish():
    with pytest.raises(UsageError, match="no topic 'odom'"):
        load(document(PLAN_AND_FOLLOW.format("SpeedController"))).publish("odom", {})


def test_the_battery_conditions_read_published_messages():
    tree = load(document('<IsBatteryLow min_battery="0.2"/>'))
    tree.publish("/battery_status", {"percentage": 0.1})
    assert tree.tick() is SUCCESS
    tree.silence("/battery_status", age=6)
    assert tree.tick() is FAILURE and tree.failure.no_data


def test_a_plugin_may_use_one_of_nav2s_ids():
    class Wait(SyncAction):
        def tick(self):
            return FAILURE

    assert load(document("<Wait/>"), plugins=Wait).tick() is FAILURE
