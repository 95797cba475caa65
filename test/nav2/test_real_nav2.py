"""Nav2's unmodified stock trees under our navigator, with its real servers and its commander."""

import math
import os
import signal
import sys
from contextlib import closing

import pytest

from support.nav2_needs import missing_servers

if reason := missing_servers():
    pytest.skip(reason, allow_module_level=True)

from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped
from nav2_msgs.msg import BehaviorTreeLog
from nav2_simple_commander.robot_navigator import TaskResult
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool

from bt_py.monitor.recording.listing import list_runs
from bt_py.monitor.replay import Replay
from bt_py.transport.rclpy_backend.releases import count_matched_publishers
from support.commander import Commander
from support.nav2_stack import UNREACHABLE, Stack, executable, stock_trees
from support.nav2_world import RELEASE, as_goals, error_code, pose
from support.scripted import document
from support.shared import ROOT

TO_POSE = "navigate_to_pose_w_replanning_and_recovery"
THROUGH_POSES = "navigate_through_poses_w_replanning_and_recovery"
PLAIN_TREES = [
    TO_POSE,
    "nav_to_pose_with_consistent_replanning_and_if_path_becomes_invalid",
    "navigate_to_pose_w_replanning_goal_patience_and_recovery",
    "navigate_w_recovery_and_replanning_only_if_path_becomes_invalid",
    "navigate_w_replanning_distance",
    "navigate_w_replanning_only_if_goal_is_updated",
    "navigate_w_replanning_only_if_path_becomes_invalid",
    "navigate_w_replanning_speed",
    "navigate_w_replanning_time",
]


def tree(name):
    return str(stock_trees() / f"{name}.xml")


def set_off(commander, name=None):
    """Start on a long way, and return once the robot is under way."""
    assert commander.go_to(pose(7, 0), tree(name) if name else "")
    commander.until(lambda: commander.stack.position()[0] > 0.3)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("nav2")) as stack:
        yield stack


@pytest.fixture
def stack(servers):
    if "navigator" not in servers.processes:
        servers.start_navigator()
    servers.place(0, 0)
    return servers


@pytest.fixture
def commander(stack):
    commander = Commander(stack)
    yield commander
    if "navigator" in stack.processes and not commander.isTaskComplete():
        commander.cancel()
        commander.outcome()
    commander.destroy_node()


@pytest.fixture
def log(stack):
    """The names of the nodes as they start running."""
    started = []

    def hear(message):
        started.extend(e.node_name for e in message.event_log if e.current_status == "RUNNING")

    subscription = stack.node.create_subscription(BehaviorTreeLog, "behavior_tree_log", hear, 1000)
    stack.until(lambda: count_matched_publishers(subscription))
    yield started
    subscription.callback = lambda _: None  # destroying it could raise in the spinning thread


def test_every_stock_tree_has_a_test_here():
    tested = {*PLAIN_TREES, THROUGH_POSES, "follow_point", "odometry_calibration"}
    others = {path.stem for path in stock_trees().glob("*.xml")} - tested
    assert all("rout" in name or "bounds" in name for name in others)  # scripted servers run those


@pytest.mark.parametrize("name", PLAIN_TREES)
def test_a_stock_tree_reaches_a_pose(stack, commander, name):
    assert commander.go_to(pose(2.5, 0.5), tree(name))
    assert commander.outcome() is TaskResult.SUCCEEDED, commander.result()
    assert stack.is_near(2.5, 0.5)
    assert commander.getFeedback().number_of_recoveries == 0
    assert commander.getFeedback().distance_remaining < 1


def test_the_robot_goes_through_poses(stack, commander):
    assert commander.go_through(as_goals([pose(1, 0.8), pose(2, 0.8), pose(2.5, 0)]))
    for place in [(1, 0.8), (2, 0.8)]:
        commander.until(lambda place=place: stack.is_near(*place, radius=0.7))
    assert commander.outcome() is TaskResult.SUCCEEDED, commander.result()
    assert stack.is_near(2.5, 0)


def test_follow_point_keeps_a_metre_from_a_moving_target(stack, commander):
    updates = stack.node.create_publisher(PoseStamped, "goal_update", 1)
    assert commander.go_to(pose(2.5, 0), tree("follow_point"))
    commander.until(lambda: stack.is_near(1.5, 0))
    target = pose(1.5, 3)
    target.header.stamp = stack.node.get_clock().now().to_msg()
    commander.until(lambda: updates.publish(target) or stack.is_near(1.5, 2))
    assert not commander.isTaskComplete()


def test_odometry_calibration_drives_three_squares(stack, commander, log):
    assert commander.go_to(pose(0, 0), tree("odometry_calibration"))
    commander.until(lambda: stack.is_near(2, 2, radius=0.8))
    assert commander.outcome() is TaskResult.SUCCEEDED, commander.result()
    stack.until(lambda: (log.count("DriveOnHeading"), log.count("Spin")) == (12, 12))


@pytest.mark.parametrize("name", [TO_POSE, "navigate_w_replanning_only_if_path_becomes_invalid"])
def test_a_new_goal_preempts_and_the_controller_is_never_cancelled(stack, commander, name):
    before = len(stack.log("controller_server"))
    set_off(commander, name)
    first = commander.result_future
    assert commander.go_to(pose(3, 2), tree(name))
    assert commander.outcome() is TaskResult.SUCCEEDED, commander.result()
    assert stack.is_near(3, 2)
    assert first.result().status == 6  # aborted
    said = stack.log("controller_server")[before:]
    assert "Passing new path" in said and "ancel" not in said


def test_a_cancel_stops_the_robot(stack, commander):
    set_off(commander)
    commander.cancel()
    assert commander.outcome() is TaskResult.CANCELED
    stack.until_still()
    assert stack.position()[0] < 6


def test_a_third_partys_cancel_stops_the_robot_for_good(stack, commander, log):
    client = stack.node.create_client(CancelGoal, "follow_path/_action/cancel_goal")
    stack.until(client.service_is_ready)
    set_off(commander, "navigate_w_recovery_and_replanning_only_if_path_becomes_invalid")
    client.call_async(CancelGoal.Request())
    assert commander.outcome() is TaskResult.FAILED
    stack.until_still()
    assert "FollowPath" in log and not [name for name in log if "Clear" in name or "Spin" in name]


def test_the_patrol_example_patrols_stops_docks_and_leaves_again(stack):
    battery, estop = BatteryState(percentage=1.0), Bool(data=False)
    topics = [("battery_status", battery), ("estop", estop)]
    publishers = [(stack.node.create_publisher(type(m), name, 1), m) for name, m in topics]
    timer = stack.node.create_timer(0.1, lambda: [each.publish(m) for each, m in publishers])
    patrol = ROOT / "config" / "patrol"
    stack.start(
        "patrol",
        [
            *(sys.executable, "-m", "bt_py.executor.main", "--ros-args"),
            *("--params-file", patrol / "patrol.yaml", "-p", f"tree_file:={patrol}/patrol.xml"),
            *("-p", f"plugins:=bt_py.nav2,{patrol}/patrol_nodes.py"),
        ],
    )
    try:
        for waypoint in [(0.55, -0.55), (0.55, 0.55)]:
            stack.until(lambda waypoint=waypoint: stack.is_near(*waypoint))
        estop.data = True
        stack.until_still()
        assert not stack.is_near(-2, -0.5)
        battery.percentage, estop.data = 0.1, False
        stack.until(lambda: stack.is_near(-2, -0.5))
        stack.until_still()
        battery.percentage = 0.95
        stack.until(lambda: stack.position()[0] > -1.2)
        before = len(stack.log("navigator"))
        battery.percentage = 0.1  # on the way to a waypoint
        stack.until(lambda: "navigating to (-2.00, -0.50)" in stack.log("navigator")[before:])
        stack.until(lambda: stack.is_near(-2, -0.5))
    finally:
        timer.cancel()
        stack.stop("patrol")
        stack.until_still()


def test_a_goal_that_gets_no_reply_fails_its_test_and_does_not_hang(stack):
    commander, navigator = Commander(stack, patience=0.2), stack.processes["navigator"]
    navigator.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(TimeoutError, match="goToPose got no reply"):
            commander.go_to(pose(0, 0))
    finally:
        navigator.send_signal(signal.SIGCONT)
        commander.destroy_node()
        stack.stop_navigator()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_stops_the_robot_and_the_client_is_answered(stack, commander, number):
    set_off(commander)
    process = stack.processes["navigator"]
    process.send_signal(number)
    try:
        assert commander.outcome() is TaskResult.FAILED
        assert process.wait(30) == 0
        stack.until_still()
        assert stack.position()[0] < 6
    finally:
        stack.stop_navigator()


@pytest.mark.skipif(
    not os.path.exists(executable("nav2_bt_navigator", "bt_navigator")),
    reason="needs Nav2's own bt_navigator",
)
def test_failures_end_as_they_do_under_nav2s_own_navigator(stack, log):
    def fail_at(commander, x, y):
        stack.place(0, 0)
        log.clear()
        assert commander.go_to(pose(x, y))
        outcome, feedback = commander.outcome(), commander.getFeedback()
        motions = [name for name in log if name in ("Spin", "Wait", "BackUp")]
        moved = math.dist(stack.position(), (0, 0)) > 0.2
        return (
            outcome,
            error_code(commander.result()),
            motions,
            moved,
            feedback is not None and feedback.number_of_recoveries > 5,
        )

    def failures():
        commander = Commander(stack)
        try:
            return [fail_at(commander, 50, 50), fail_at(commander, *UNREACHABLE)]
        finally:
            commander.destroy_node()
            stack.stop_navigator()

    ours = failures()
    stack.start_navigator(nav2s=True)
    assert ours == failures()
    assert [outcome for outcome, *_ in ours] == [TaskResult.FAILED] * 2
    if RELEASE == "jazzy":
        assert ours == [
            (TaskResult.FAILED, 204, [], False, False),
            (TaskResult.FAILED, 208, ["Spin", "Wait", "BackUp", "Spin"], True, True),
        ]


PLAN_AND_DRIVE = """
<PipelineSequence name="go">
  <RateController hz="2">
    <RecoveryNode name="insist" number_of_retries="100">
      <ComputePathToPose goal="{goal}" path="{path}" planner_id="GridBased"/>
      <ClearEntireCostmap name="forget"
        service_name="global_costmap/clear_entirely_global_costmap"/>
    </RecoveryNode>
  </RateController>
  <FollowPath path="{path}" controller_id="FollowPath"/>
</PipelineSequence>
"""


def test_a_recording_has_the_cause_of_a_recovery_and_the_goal_at_that_moment(servers, tmp_path):
    runs, file = tmp_path / "runs", tmp_path / "go.xml"
    file.write_text(document(PLAN_AND_DRIVE))
    servers.start_navigator(record_dir=str(runs))
    servers.place(0, 0)
    commander = Commander(servers)
    try:
        assert commander.go_to(pose(7, 0), str(file))
        commander.until(lambda: servers.position()[0] > 0.3)
        assert commander.go_to(pose(*UNREACHABLE), str(file))
        commander.until(
            lambda: commander.getFeedback() and commander.getFeedback().number_of_recoveries
        )
        commander.cancel()
        assert commander.outcome() is TaskResult.CANCELED
    finally:
        commander.destroy_node()
        servers.stop_navigator()
    (run,) = list_runs(runs)
    with closing(Replay(runs / run.name)) as replay:
        failure = next(each for each in replay.incidents if "compute_path_to_pose" in each.reason)
        board = replay.state_at(failure.step).boards["0"]
        assert (run.outcome, replay.notes) == ("STOPPED", [])
        assert any("/follow_path is being cancelled" in line.text for line in replay.log)
    assert board["goal"][1]["pose"]["position"]["x"] == UNREACHABLE[0]
