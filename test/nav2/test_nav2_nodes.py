"""Nav2's nodes in the executor, against scripted servers and topics."""

# The tables read best with one case to a line.
# ruff: noqa: E501

import math

import pytest

from support.nav2_needs import missing_interfaces

if reason := missing_interfaces():
    pytest.skip(reason, allow_module_level=True)

from geometry_msgs.msg import PoseStamped, TransformStamped
from nav2_msgs import srv
from nav2_msgs.action import ComputeAndTrackRoute
from nav_msgs.msg import Odometry
from rclpy.task import Future
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Float64, String
from std_srvs.srv import Empty
from tf2_msgs.msg import TFMessage

from support.nav2_world import HAS_GOALS, RELEASE, needs_error_codes, needs_node, path, pose
from support.world import BEST_EFFORT, LATCHED, feed

POSE = "0;map;1;2;0;0;0;0;1"
PATH = f"0;map;{POSE}"
CODE = "" if RELEASE == "humble" else 'error_code_id="{code}"'
CHECK = "ValidatePath" if RELEASE == "lyrical" else "IsPathValid"
IN_GOALS = ".goals" * HAS_GOALS
GUARDED = '<ReactiveSequence><ScriptCondition code="go"/>{}</ReactiveSequence>'
WHILE = "<KeepRunningUntilFailure>{}</KeepRunningUntilFailure>"
UNTIL = '<RetryUntilSuccessful num_attempts="-1">{}</RetryUntilSuccessful>'


def read(message, dotted):
    for step in dotted.split("."):
        message = message[int(step)] if step.isdigit() else getattr(message, step)
    return message


@pytest.mark.parametrize(
    ("node", "server", "ports", "fields", "recoveries"),
    [
        ("Spin", "spin", 'spin_dist="2"', {"target_yaw": 2, "time_allowance.sec": 10}, 1),
        ("Spin", "spin", 'is_recovery="false"', {"target_yaw": 1.57}, 0),
        ("BackUp", "backup", 'backup_dist="0.5"', {"target.x": 0.5, "speed": 0.025}, 1),
        ("DriveOnHeading", "drive_on_heading", 'speed="1"', {"target.x": 0.15, "speed": 1}, 0),
        ("Wait", "wait", 'wait_duration="-2.5"', {"time.sec": 2, "time.nanosec": 5e8}, 1),
        ("AssistedTeleop", "assisted_teleop", "", {"time_allowance.sec": 10}, 0),
        ("ComputePathToPose", "compute_path_to_pose", f'goal="{POSE}" planner_id="{{unset}}"', {"goal.pose.position.y": 2, "use_start": False, "planner_id": ""}, 0),
        ("ComputePathToPose", "compute_path_to_pose", f'goal="{POSE}" start="{POSE}"', {"use_start": True}, 0),
        ("ComputePathToPose", "compute_path_to_pose", f'goal="{POSE}" start="{POSE}" use_start="false"', {"use_start": False}, 0),
        ("ComputePathThroughPoses", "compute_path_through_poses", f'goals="{POSE};{POSE}"', {f"goals{IN_GOALS}.1.pose.position.x": 1}, 0),
        ("ComputeRoute", "compute_route", 'start_id="3" goal_id="4"', {"start_id": 3, "goal_id": 4, "use_poses": False}, 0),
        ("ComputeAndTrackRoute", "compute_and_track_route", f'use_poses="true" goal="{POSE}"', {"goal.pose.position.x": 1, "use_poses": True}, 0),
        ("SmoothPath", "smooth_path", f'unsmoothed_path="{PATH}"', {"path.poses.0.pose.position.y": 2, "max_smoothing_duration.sec": 3}, 0),
        ("FollowPath", "follow_path", f'path="{PATH}" controller_id="c"', {"path.header.frame_id": "map", "controller_id": "c"}, 0),
        ("NavigateToPose", "navigate_to_pose", f'goal="{POSE}" behavior_tree="t"', {"pose.pose.position.x": 1, "behavior_tree": "t"}, 0),
        ("NavigateThroughPoses", "navigate_through_poses", f'goals="{POSE}"', {f"poses{IN_GOALS}.0.pose.position.x": 1}, 0),
        ("DockRobot", "dock_robot", 'dock_id="home"', {"dock_id": "home", "use_dock_id": True}, 0),
        ("FollowObject", "follow_object", 'max_duration="2"', {"pose_topic": "dynamic_pose", "max_duration.sec": 2}, 0),
        ("UndockRobot", "undock_robot", "", {"max_undocking_time": 30}, 0),
    ],
)  # fmt: skip
def test_an_action_node_fills_its_goal(world, node, server, ports, fields, recoveries):
    needs_node(node)
    if RELEASE == "humble" and "use_start" in ports:
        pytest.skip("Humble has no such port")
    server = world.serve(node, server)
    robot = world.mission(f"<{node} {ports} {CODE}/>")
    goal = world.goal(server, 0)
    assert {name: read(goal, name) for name in fields} == pytest.approx(fields)
    server.finish(0)
    world.until_status("SUCCESS")
    assert not CODE or robot.tree.blackboard["code"] == 0
    assert robot.tree.blackboard.get("number_recoveries", 0) == recoveries


@pytest.mark.parametrize(
    ("node", "cls", "ports", "fields"),
    [
        ("ClearEntireCostmap", "ClearEntireCostmap", "", {}),
        ("ClearCostmapAroundRobot", "ClearCostmapAroundRobot", "", {"reset_distance": 1}),
        ("ClearCostmapExceptRegion", "ClearCostmapExceptRegion", 'reset_distance="3"', {"reset_distance": 3}),
        ("ClearCostmapAroundPose", "ClearCostmapAroundPose", f'pose="{POSE}"', {"pose.pose.position.y": 2}),
        ("ToggleCollisionMonitor", "Toggle", 'enable="false"', {"enable": False}),
        ("ReinitializeGlobalLocalization", "Empty", "", {}),
    ],
)  # fmt: skip
def test_a_service_node_fills_its_request(world, node, cls, ports, fields):
    needs_node(node)
    requests = world.service(getattr(srv, cls, Empty), "do")
    robot = world.mission(f'<{node} service_name="do" {ports}/>')
    world.until_status("SUCCESS")
    assert [{name: read(each, name) for name in fields} for each in requests] == [fields]
    assert robot.tree.blackboard.get("number_recoveries", 0) == node.startswith("Clear")


@pytest.mark.parametrize(
    ("node", "name", "ports"),
    [
        ("Spin", "spin", 'spin_dist="{unset}"'),
        ("ComputePathToPose", "compute_path_to_pose", ""),
        ("NavigateToPose", "navigate_to_pose", 'goal="{unset}"'),
    ],
)
def test_a_node_with_no_target_fails_and_sends_nothing(world, node, name, ports):
    server = world.serve(node, name)
    world.mission(f"<{node} {ports}/>")
    assert "port" in world.failure().reason and server.log == []


def test_a_planner_gives_its_path_and_empties_it_on_failure(world):
    server = world.serve("ComputePathToPose", "compute_path_to_pose")
    robot = world.mission(
        WHILE.format(f'<ComputePathToPose goal="{POSE}" path="{{path}}" {CODE}/>')
    )
    world.goal(server, 0)
    server.finish(0, path=path(1, 2))
    world.goal(server, 1)
    assert robot.tree.blackboard["path"] == path(1, 2)
    server.finish(1, "abort", error_code=208)
    reason = world.failure().reason
    assert robot.tree.blackboard["path"].poses == []
    assert not CODE or ("error code 208" in reason and robot.tree.blackboard["code"] == 208)


def test_a_tracked_route_reports_progress_and_follows_its_inputs(world):
    server = world.serve("ComputeAndTrackRoute", "compute_and_track_route")
    tree = '<ComputeAndTrackRoute goal_id="{to}" next_node_id="{next}"/>'
    board = world.mission(tree, {"blackboard.to": 4}).tree.blackboard
    world.goal(server, 0)
    server.running[0][0].publish_feedback(ComputeAndTrackRoute.Feedback(next_node_id=7))
    world.until(lambda: board.get("next") == 7)
    board["to"] = 5
    assert world.goal(server, 1).goal_id == 5


@pytest.mark.parametrize(("recovery", "status"), [("false", "SUCCESS"), ("true", "FAILURE")])
def test_teleop_that_runs_out_of_time_fails_only_as_a_recovery(world, recovery, status):
    server = world.serve("AssistedTeleop", "assisted_teleop")
    robot = world.mission(f'<AssistedTeleop is_recovery="{recovery}" {CODE}/>')
    world.goal(server, 0)
    server.finish(0, "abort", error_code=731)
    world.until_status(status)
    assert not CODE or robot.tree.blackboard["code"] == 731


@pytest.mark.parametrize(("valid", "status"), [(True, "SUCCESS"), (False, "FAILURE")])
def test_is_path_valid_is_running_until_the_planner_answers(world, valid, status):
    requests = world.service(srv.IsPathValid, "is_path_valid", is_valid=valid)
    robot = world.mission(f'<{CHECK} path="{PATH}" timeout="90"/>')
    world.frozen = True
    world.ticks(10)
    assert robot.reporter.status == "RUNNING"
    world.frozen = False
    world.until_status(status)
    assert len(requests[0].path.poses) == 1


@pytest.mark.parametrize("control", ["ReactiveSequence", "PipelineSequence", "WhileDoElse"])
def test_a_path_check_guards_one_goal_until_the_path_is_blocked(world, control):
    server, answers = world.serve("FollowPath", "follow_path"), []

    def answer(_, response):
        answers.append(len(answers) < 8 or not server.goals)
        response.is_valid = answers[-1]
        if RELEASE == "lyrical":
            response.success = True
        return response

    world.node.create_service(srv.IsPathValid, "is_path_valid", answer)
    check = f'<{CHECK} path="{PATH}" max_age="4" timeout="90"/>'
    world.mission(f'<{control}>{check}<FollowPath path="{PATH}"/></{control}>')
    assert "no longer valid" in world.failure().reason
    world.until(lambda: "canceled 0" in server.log)
    assert server.log == ["asked", "canceled 0"]


def test_occupied_goals_are_removed(world):
    needs_node("RemoveInCollisionGoals")
    requests = world.service(srv.GetCosts, "costs", costs=[254.0, 0.0])
    ports = f'service_name="costs" input_goals="{POSE};0;map;5;0;0;0;0;0;1" output_goals="{{left}}"'
    robot = world.mission(f"<RemoveInCollisionGoals {ports}/>")
    world.until_status("SUCCESS")
    assert requests[0].use_footprint and robot.tree.blackboard["left"] == [pose(5)]


@pytest.mark.parametrize("qos", [10, BEST_EFFORT], ids=["reliable", "best effort"])
def test_a_selector_hears_a_volatile_publisher(world, qos):
    tree = WHILE.format('<PlannerSelector default_planner="A" selected_planner="{chosen}"/>')
    board = world.mission(tree).tree.blackboard
    world.stream(world.publisher(String, "planner_selector", qos), String(data="B"))
    assert world.until(lambda: board.get("chosen") == "B")


def test_static_transforms_outlast_a_jump_back_in_time(world):
    buffer = world.mission("<AlwaysSuccess/>").ros.transport.transform_buffer()
    buffer.insert(TransformStamped(header=pose(0).header, child_frame_id="shelf"), static=True)
    buffer.clear()
    assert buffer.look_up("map", "shelf", 0).child_frame_id == "shelf"


def test_an_unset_input_is_empty_but_a_silent_feed_is_not(world):
    server = world.serve("Spin", "spin")
    world.mission('<Spin spin_dist="{angle}"/>', feed("angle", "Float64", 1.0), startup_timeout=0)
    failure = world.failure()
    assert failure.no_data and "angle" in failure.reason
    world.stream(world.publisher(Float64, "angle"), Float64(data=0.5))
    world.until(lambda: "angle" in world.robot.tree.blackboard)
    world.command("start")
    assert world.goal(server, 0).target_yaw == 0.5
    assert len(server.goals) == 1


def test_follow_path_replaces_its_goal_without_a_cancel_and_a_halt_cancels_both(world):
    server = world.serve("FollowPath", "follow_path")
    robot = world.mission(GUARDED.format('<FollowPath path="{path}"/>'), {"blackboard.go": True})
    board = robot.tree.blackboard
    board["path"] = path(1)
    world.goal(server, 0)
    for same_or_empty in (path(1), path()):
        board["path"] = same_or_empty
        world.ticks(5)
    board["path"] = path(2)
    assert world.goal(server, 1).path == path(2)
    server.finish(0, "abort")  # as Nav2's controller ends the goal that was replaced
    board["path"] = path(3)
    assert world.goal(server, 2).path == path(3)
    assert not server.cancelling() and robot.reporter.status == "RUNNING"
    board["go"] = False
    world.until(lambda: {"canceled 1", "canceled 2"} <= set(server.log))


def test_a_halt_before_the_acknowledgement_leaves_no_orphan(world):
    server = world.serve("Spin", "spin")
    server.hold_acknowledgement = Future()
    robot = world.mission(GUARDED.format("<Spin/>"), {"blackboard.go": True})
    world.until(lambda: server.log)
    robot.tree.blackboard["go"] = False
    world.until_status("FAILURE")
    server.hold_acknowledgement.set_result(None)
    assert world.until(lambda: "canceled 0" in server.log)


@needs_error_codes
def test_a_timeout_writes_an_error_code_and_leaves_no_orphan(world):
    server = world.serve("ComputePathToPose", "compute_path_to_pose")
    server.hold_acknowledgement = Future()
    robot = world.mission(
        f'<Fallback><ComputePathToPose goal="{POSE}" accept_timeout="0.1" {CODE}/>'
        '<WouldAPlannerRecoveryHelp error_code="{code}"/></Fallback>'
    )
    world.until_status("SUCCESS")
    assert robot.tree.blackboard["code"] == 207
    server.hold_acknowledgement.set_result(None)
    assert world.until(lambda: "canceled 0" in server.log)


@needs_error_codes
def test_a_missing_server_leaves_no_earlier_error_code_standing(world):
    tree = '<FollowPath accept_timeout="0.1" error_code_id="{code}"/>'
    robot = world.mission(tree, {"blackboard.code": 103}, startup_timeout=0)
    assert "no server" in world.failure().reason
    assert robot.tree.blackboard["code"] == 100


def test_twenty_milliseconds_is_no_limit_on_a_server(world):
    server = world.serve("Spin", "spin")
    server.hold_acknowledgement = Future()
    world.mission('<Spin server_timeout="20"/>', default_server_timeout=20)
    world.until(lambda: server.log)
    world.ticks(20)
    server.hold_acknowledgement.set_result(None)
    world.goal(server, 0)
    server.finish(0)
    world.until_status("SUCCESS")
    assert "FAILURE" not in world.statuses


def test_a_second_behavior_waits_until_the_first_has_stopped(world):
    server = world.serve("Spin", "spin")
    server.obeys = False
    tree = f'<Fallback>{GUARDED.format("<Spin/>")}<Spin spin_dist="3"/></Fallback>'
    robot = world.mission(tree, {"blackboard.go": True})
    world.goal(server, 0)
    robot.tree.blackboard["go"] = False
    world.until(server.cancelling)
    world.ticks(10)
    server.obeys = True
    world.goal(server, 1)
    assert server.log == ["asked", "canceled 0", "asked"]


def test_a_goal_that_someone_else_cancels_sets_off_no_recovery(world):
    server, spin = world.serve("NavigateToPose", "navigate_to_pose"), world.serve("Spin", "spin")
    world.mission(
        f'<RecoveryNode><Sequence><RecoveryNode><NavigateToPose goal="{POSE}"/><Spin/>'
        "</RecoveryNode></Sequence><Spin/></RecoveryNode>"
    )
    world.goal(server, 0)
    world.cancel_everything("navigate_to_pose")
    assert "someone else" in world.failure().reason
    assert spin.log == []


@pytest.mark.parametrize(
    ("cancel", "node", "name"),
    [
        ("CancelControl", "FollowPath", "follow_path"),
        ("CancelSpin", "Spin", "spin"),
        ("CancelBackUp", "BackUp", "backup"),
        ("CancelWait", "Wait", "wait"),
        ("CancelDriveOnHeading", "DriveOnHeading", "drive_on_heading"),
        ("CancelAssistedTeleop", "AssistedTeleop", "assisted_teleop"),
        ("CancelComputeAndTrackRoute", "ComputeAndTrackRoute", "compute_and_track_route"),
    ],
)
def test_the_trees_own_cancel_is_not_taken_for_someone_elses(world, cancel, node, name):
    needs_node(cancel)
    server = world.serve(node, name)
    wait = UNTIL.format('<ScriptCondition code="now"/>')
    tree = f"<Parallel><{node}/><Sequence>{wait}<{cancel}/></Sequence></Parallel>"
    robot = world.mission(tree, {"blackboard.now": False})
    world.goal(server, 0)
    robot.tree.blackboard["now"] = True
    world.until_status("SUCCESS")
    assert world.until(lambda: "canceled 0" in server.log)


def test_a_cancel_node_cancels_other_clients_goals(world):
    server = world.serve("NavigateToPose", "navigate_to_pose")
    theirs = world.navigate(pose(1))
    world.goal(server, 0)
    world.mission('<CancelControl server_name="navigate_to_pose"/>')
    assert theirs.end() == "canceled"


def test_a_relative_motion_is_not_started_again_after_a_pause(world):
    server = world.serve("BackUp", "backup")
    world.mission("<BackUp/>")
    world.goal(server, 0)
    world.command("pause")
    world.command("resume")
    assert "pause" in world.failure().reason
    assert len(server.goals) == 1


def test_a_selector_gives_its_default_and_then_the_last_choice(world):
    tree = WHILE.format('<PlannerSelector default_planner="A" selected_planner="{chosen}"/>')
    board = world.mission(tree).tree.blackboard
    world.until(lambda: board.get("chosen") == "A")
    publisher = world.publisher(String, "planner_selector", LATCHED)
    publisher.publish(String(data="B"))
    world.until(lambda: board["chosen"] == "B")
    world.node.destroy_publisher(publisher)
    world.command("start")
    assert world.until(lambda: world.robot.tree.blackboard.get("chosen")) == "B"


def test_a_selector_with_no_choice_fails(world):
    world.mission("<GoalCheckerSelector/>")
    assert "goal_checker_selector" in world.failure().reason


def test_goal_updater_hears_its_topic(world):
    inner = f'<GoalUpdater input_goal="{POSE}" output_goal="{{out}}"><AlwaysSuccess/></GoalUpdater>'
    board = world.mission(WHILE.format(inner), goal_updater_topic="target").tree.blackboard
    assert world.until(lambda: board.get("out")) == pose(1, 2)
    update = pose(9)
    update.header.stamp.sec = 1
    world.stream(world.publisher(PoseStamped, "target"), update)
    assert world.until(lambda: board["out"] == update)


@pytest.mark.parametrize(
    "condition",
    [
        '<Inverter><IsBatteryLow battery_topic="b" min_battery="0.2" max_age="2"/></Inverter>',
        '<IsBatteryLow battery_topic="b" min_battery="12" is_voltage="true" max_age="2"/>',
        '<IsBatteryCharging battery_topic="b" max_age="2"/>',
    ],
)
def test_a_battery_that_falls_silent_is_no_data(world, condition):
    state = BatteryState(percentage=0.5, voltage=11.0, power_supply_status=1)
    timer = world.stream(world.publisher(BatteryState, "b"), state)
    world.mission(WHILE.format(condition))
    world.ticks(5)
    timer.cancel()
    failure = world.failure()
    assert failure.no_data and "older than 2 s" in failure.reason


def test_a_battery_level_that_is_nan_is_no_data(world):
    world.stream(world.publisher(BatteryState, "b"), BatteryState(percentage=math.nan))
    world.mission('<Inverter><IsBatteryLow battery_topic="b" min_battery="0.2"/></Inverter>')
    assert "NaN" in world.failure().reason


@pytest.mark.parametrize(
    "node",
    [
        '<GoalReached goal="0;world;1.1;0;0;0;0;0;1" robot_base_frame="body"/>',
        '<TransformAvailable parent="world" child="body"/>',
        '<ArePosesNear ref_pose="0;body;1;0;0;0;0;0;1" target_pose="0;world;2;0;0;0;0;0;1"/>',
        "<GetCurrentPose/>",
    ],
)
def test_a_transform_that_has_stopped_coming_is_no_data(world, node):
    needs_node(node[1:].split()[0].strip("/>"))
    _, timer = world.broadcast("body", "world", x=1.0)
    world.mission(WHILE.format(node), global_frame="world", robot_base_frame="body")
    world.ticks(5)
    timer.cancel()
    failure = world.failure()
    assert failure.no_data and "older than 2 s" in failure.reason


def test_a_static_transform_does_not_age(world):
    needs_node("GetCurrentPose")
    fixed = TransformStamped(header=pose(0).header, child_frame_id="base_link")
    fixed.header.stamp.sec, fixed.transform.translation.y = 1, 3.0
    world.publisher(TFMessage, "tf_static", LATCHED).publish(TFMessage(transforms=[fixed]))
    robot = world.mission('<GetCurrentPose current_pose="{pose}"/>', tf_max_age=0.001)
    world.until_status("SUCCESS")
    assert robot.tree.blackboard["pose"].pose == pose(0, 3).pose


def test_is_stuck_sees_hard_braking_and_not_old_odometry(world):
    publisher, odometry = world.publisher(Odometry, "odom"), Odometry()

    def brake():
        odometry.header.stamp = world.node.get_clock().now().to_msg()
        odometry.twist.twist.linear.x -= 100.0
        publisher.publish(odometry)

    timer = world.node.create_timer(0.02, brake)
    world.mission(f"<Sequence>{UNTIL.format('<IsStuck/>')}{WHILE.format('<IsStuck/>')}</Sequence>")
    world.until(lambda: world.robot.tree.nodes[3].status.name == "RUNNING")
    timer.cancel()
    failure = world.failure()
    assert failure.no_data and "odom" in failure.reason


def test_a_burst_of_transforms_gives_the_newest_of_each_frame(world):
    publisher = world.publisher(TFMessage, "tf", 1000)
    tree = UNTIL.format(
        '<GoalReached goal="0;robot/frame_1;297;0;0;0;0;0;1" robot_base_frame="robot/frame_4"/>'
    )
    world.mission(tree, tf_max_age=90, startup_timeout=0)
    world.until(publisher.get_subscription_count)
    publisher.publish(TFMessage())
    now = world.node.get_clock().now().to_msg().sec
    for step in range(100):
        for link in (1, 2, 3):
            transform = TransformStamped(child_frame_id=f"robot/frame_{link + 1}")
            transform.header.frame_id = f"robot/frame_{link}"
            transform.header.stamp.sec, transform.header.stamp.nanosec = now, step * 5_000_000
            transform.transform.translation.x = float(step)
            publisher.publish(TFMessage(transforms=[transform]))
    world.until_status("SUCCESS")
    assert "FAILURE" not in world.statuses
