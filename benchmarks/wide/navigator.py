"""The navigator, with ROS in memory and a manual clock."""

from benchmarks.wide.cases import Cases
from benchmarks.wide.inputs import straight_path
from bt_py.nav2.navigator.node import NavigatorNode
from bt_py.ros import Outcome
from support.memory_world import MemoryWorld

cases = Cases("Navigator")
AT_THE_ORIGIN = {
    "header": {"frame_id": "map", "stamp": {"sec": 0, "nanosec": 0}},
    "child_frame_id": "base_link",
    "transform": {
        "translation": dict.fromkeys("xyz", 0.0),
        "rotation": {**dict.fromkeys("xyz", 0.0), "w": 1.0},
    },
}


def navigate(folder, measuring, body: str, goals, path=None) -> None:
    """Go through these poses with a tree that ticks `body` a hundred times."""
    world = MemoryWorld(folder)
    tree = f'<ReactiveSequence>{body}<Sleep msec="1000"/></ReactiveSequence>'
    given = {
        "navigators": ["navigate_through_poses"],
        "default_nav_through_poses_bt_xml": world.write(tree),
        "bond_heartbeat_period": 0.0,
        "blackboard.plan": path,
    }
    navigator = world.start(NavigatorNode, "/bt_navigator", given)
    world.publisher("tf2_msgs/msg/TFMessage", "/tf").publish({"transforms": [AT_THE_ORIGIN]})
    request = {"poses": goals, "behavior_tree": ""}
    goal = world.send_goal(
        "nav2_msgs/action/NavigateThroughPoses", "navigate_through_poses", request
    )
    with measuring:
        assert world.until(lambda: goal.outcome) is Outcome.SUCCEEDED, goal.result
    navigator.shut_down()


@cases.add("A list of goals, for 100 ticks", 30, "goals")
def _(size, folder, measuring):
    body = (
        '<RemovePassedGoals input_goals="{goals}" output_goals="{goals}"/>'
        "<Fallback><GlobalUpdatedGoal/><AlwaysSuccess/></Fallback>"
    )
    navigate(folder, measuring, body, straight_path(size, 1.0).poses)


@cases.add("A path through Nav2's path nodes, for 100 ticks", 300, "poses")
def _(size, folder, measuring):
    body = (
        '<TruncatePath input_path="{plan}" output_path="{path}"/>'
        '<TruncatePathLocal input_path="{path}" output_path="{near}"/>'
        '<GetPoseFromPath path="{near}" index="-1" pose="{next}"/>'
    )
    path = straight_path(size, 0.05)
    navigate(folder, measuring, body, path.poses[-1:], path)


@cases.add("A large tree, for 100 ticks", 50, "nodes")
def _(size, folder, measuring):
    navigate(folder, measuring, "<AlwaysSuccess/>" * size, straight_path(1, 1.0).poses)
