"""The navigator against scripted servers: its contract with clients and the lifecycle manager."""

import math
import signal
import socket
import struct
import sys

import pytest

from support.nav2_needs import missing_interfaces

if reason := missing_interfaces():
    pytest.skip(reason, allow_module_level=True)

from bond.msg import Status
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav2_msgs.action import NavigateToPose
from nav2_msgs.msg import BehaviorTreeLog
from nav2_msgs.srv import ClearEntireCostmap
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage

from bt_py import TreeError
from bt_py.core.data.lazy import is_undecoded
from bt_py.core.observer import Subscriber
from bt_py.nav2.nodes.ports import POSES
from bt_py.ros.config.rcl_yaml import read_parameters
from support.nav2_world import (
    HAS_GOALS,
    RELEASE,
    REMAPPINGS,
    Navigation,
    error_code,
    needs_error_codes,
    path,
    pose,
    says,
)
from support.processes import Process
from support.shared import shared
from support.world import BEST_EFFORT, feed

CODE = "" if RELEASE == "humble" else 'error_code_id="{%s_error_code}"'
PLAN = f'<ComputePathToPose goal="{{goal}}" path="{{path}}" {CODE and CODE % "compute_path"}/>'
FOLLOW = f'<FollowPath path="{{path}}" {CODE and CODE % "follow_path"}/>'
REPLANNING = (
    f"<PipelineSequence><GoalUpdatedController>{PLAN}</GoalUpdatedController>{FOLLOW}"
    "</PipelineSequence>"
)


def stock(name):
    return str(shared("corpus") / "nav2" / RELEASE / f"{name}.xml")


@pytest.fixture
def nav(world):
    """A world with TF and the servers of the stock trees."""
    world.place, world.tf_timer = world.broadcast()
    world.planner = world.serve("ComputePathToPose", "compute_path_to_pose")
    world.controller = world.serve("FollowPath", "follow_path")
    world.spin = world.serve("Spin", "spin")
    world.clearings = [
        world.service(ClearEntireCostmap, f"{each}_costmap/clear_entirely_{each}_costmap")
        for each in ("local", "global")
    ]
    return world


def plan(nav, number, how="succeed", **fields):
    goal = nav.goal(nav.planner, number).goal
    nav.planner.finish(number, how, **(fields or {"path": path(0, 1, goal.pose.position.x)}))
    return goal


def following(nav, tree=REPLANNING, **parameters):
    nav.navigator(tree, **parameters)
    navigation = nav.navigate(pose(5))
    plan(nav, 0)
    nav.goal(nav.controller, 0)
    return navigation


def navigator_process(nav, *more):
    given = {
        "default_nav_to_pose_bt_xml": nav.write("default.xml", REPLANNING),
        "navigators": "[navigate_to_pose]",
        "autostart_node": True,
        "cancel_timeout": 60,
        "tf_max_age": 60,
    }
    words = [word for name, value in given.items() for word in ("-p", f"{name}:={value}")]
    arguments = ["--ros-args", "-r", f"__ns:={nav.namespace}", *REMAPPINGS, *words, *more]
    return Process(nav, sys.executable, "-m", "bt_py.nav2.main", *arguments)


def test_a_goal_is_reached_with_feedback_and_a_log(nav):
    events, odometry = [], Odometry()
    nav.node.create_subscription(
        BehaviorTreeLog, "behavior_tree_log", lambda log: events.extend(log.event_log), 100
    )
    wheels, odometry.twist.twist.linear.y = nav.publisher(Odometry, "odom"), 2.0

    def drive():
        odometry.header.stamp = nav.node.get_clock().now().to_msg()
        wheels.publish(odometry)

    nav.node.create_timer(0.05, drive)
    navigation = following(nav)
    nav.place.x = 1.25
    nav.until(
        lambda: (
            navigation.feedback
            and navigation.feedback[-1].estimated_time_remaining.sec == 2
            and navigation.feedback[-1].distance_remaining == 4
        )
    )
    feedback = navigation.feedback[-1]
    assert feedback.current_pose.pose.position.x == 1.25
    assert feedback.navigation_time.nanosec or feedback.navigation_time.sec
    odometry.twist.twist.linear.y = 0.5
    nav.until(lambda: navigation.feedback[-1].estimated_time_remaining.sec == 8)
    nav.until(lambda: events)
    nav.controller.finish(0)
    assert (navigation.end(), error_code(navigation.result)) == ("succeeded", 0)

    def changes():
        own = [each for each in events if each.node_name == "FollowPath"]
        return [(each.previous_status, each.current_status) for each in own]

    nav.until(lambda: changes()[-2:] == [("RUNNING", "SUCCESS"), ("SUCCESS", "IDLE")])


def test_no_log_message_is_made_while_nobody_reads_the_log(nav):
    following(nav)
    assert not any(isinstance(each, Subscriber) for each in nav.robot.runner.run.tree.observers)


def test_goals_are_transformed_and_counted(nav):
    nav.broadcast("shelf", x=10.0)
    planner = nav.serve("ComputePathThroughPoses", "compute_path_through_poses")
    nav.navigator('<ComputePathThroughPoses goals="{via}"/>', goals_blackboard_id="via")
    navigation = nav.navigate([pose(1), pose(2, frame="shelf")])
    goals = POSES.convert(nav.goal(planner, 0).goals, {})
    assert [(each.header.frame_id, each.pose.position.x) for each in goals] == [
        ("map", 1),
        ("map", 12),
    ]
    assert nav.until(lambda: navigation.feedback)[0].number_of_poses_remaining == 2


@needs_error_codes
def test_the_smallest_error_code_is_reported_once(nav):
    nav.navigator(f"<Fallback>{PLAN}{FOLLOW}</Fallback>")
    first = nav.navigate(pose(5))
    plan(nav, 0, "abort", error_code=208)
    nav.goal(nav.controller, 0)
    nav.controller.finish(0, "abort", error_code=103)
    assert (first.end(), first.result.error_code) == ("aborted", 103)
    assert "follow_path" in first.result.error_msg
    second = nav.navigate(pose(5))
    plan(nav, 1)
    assert (second.end(), second.result.error_code) == ("succeeded", 0)


@needs_error_codes
def test_a_recovery_that_fails_reports_the_planners_code_whatever_key_backup_writes(nav):
    nav.navigator(
        f'<RecoveryNode>{PLAN}<BackUp error_code_id="{{backup_code_id}}"/></RecoveryNode>',
        error_code_names=["compute_path_error_code", "backup_code_id"],
    )
    backup, navigation = nav.serve("BackUp", "backup"), nav.navigate(pose(5))
    plan(nav, 0, "abort", error_code=208)
    nav.goal(backup, 0)
    backup.finish(0, "abort", error_code=714)
    assert (navigation.end(), navigation.result.error_code) == ("aborted", 208)
    assert "error code 714" in navigation.result.error_msg


@pytest.mark.skipif(not HAS_GOALS, reason="it came with Kilted")
def test_each_waypoint_has_a_status(nav):
    goals = 'input_goals="{goals}" output_goals="{goals}"'
    marks = " ".join(f'{way}put_waypoint_statuses="{{waypoint_statuses}}"' for way in ("in", "out"))
    nav.navigator(f"<Sequence><RemovePassedGoals {goals} {marks}/><Spin/></Sequence>")
    navigation = nav.navigate([pose(0.1), pose(5)])
    feedback = nav.until(lambda: navigation.feedback)[-1]
    assert [each.waypoint_status for each in feedback.waypoint_statuses] == [1, 0]
    nav.goal(nav.spin, 0)
    nav.spin.finish(0, "abort")
    assert navigation.end() == "aborted"
    statuses = navigation.result.waypoint_statuses
    assert [(each.waypoint_index, each.waypoint_status) for each in statuses] == [(0, 1), (1, 3)]


@pytest.mark.skipif(not HAS_GOALS, reason="they came with Kilted")
def test_the_navigator_has_its_own_error_codes(nav):
    nav.navigator("<AlwaysSuccess/>", tf_max_age=2.0)
    for where, tree, code in [(pose(1), "/no.xml", 9001), ([pose(1, frame="no")], "", 9102)]:
        navigation = nav.navigate(where, tree)
        assert (navigation.end(), navigation.result.error_code) == ("aborted", code)


@pytest.mark.skipif(RELEASE != "lyrical", reason="it came with Lyrical")
def test_tracking_errors_are_fed_back_and_can_end_the_navigation(nav):
    navigation = following(nav, stock("navigate_to_pose_w_bounds_check"))
    feedback = nav.controller.cls.Feedback()

    def report(error):
        feedback.tracking_feedback.position_tracking_error = error
        nav.controller.running[0][0].publish_feedback(feedback)

    report(0.125)
    nav.until(lambda: any(each.position_tracking_error == 0.125 for each in navigation.feedback))
    report(0.5)
    assert navigation.end() == "aborted" and says(navigation.result, "0.50 m")


def test_the_default_tree_plans_and_follows(nav):
    navigation = following(nav, stock("navigate_to_pose_w_replanning_and_recovery"))
    nav.controller.finish(0)
    assert navigation.end() == "succeeded"


def test_a_new_goal_preempts_without_stopping_the_robot(nav):
    old = following(nav)
    new = nav.navigate(pose(7))
    assert (old.end(), error_code(old.result)) == ("aborted", 0)
    assert plan(nav, 1) == pose(7)
    assert nav.goal(nav.controller, 1).path == path(0, 1, 7)
    assert nav.controller.log == ["asked", "asked"]
    nav.controller.finish(1)
    assert new.end() == "succeeded"


def test_reaching_the_old_goal_is_not_reported_for_the_new_one(nav):
    following(nav, f"<Sequence>{PLAN}{FOLLOW}</Sequence>")
    new = nav.navigate(pose(7))
    nav.controller.finish(0)
    assert plan(nav, 1) == pose(7)
    nav.goal(nav.controller, 1)
    assert not new.future.done()
    nav.controller.finish(1)
    assert new.end() == "succeeded"


@pytest.mark.parametrize(
    ("where", "tree", "reason"),
    [
        (pose(7, frame="nowhere"), "", "nowhere"),
        (pose(7, frame=""), "", "frame_id"),
        (pose(math.nan), "", "NaN"),
        (pose(7), "/another.xml", "another tree"),
        ([pose(7)], "", "navigate_to_pose is running"),
    ],
)
def test_a_bad_new_goal_leaves_the_running_one_and_its_target_alone(nav, where, tree, reason):
    old = following(nav, tf_max_age=2.0)
    new = nav.navigate(where, tree)
    assert new.end() == "aborted" and says(new.result, reason)
    assert nav.robot.runner.run.tree.blackboard["goal"] == pose(5)
    nav.controller.finish(0)
    assert old.end() == "succeeded"


def test_a_goal_update_ends_with_its_navigation(nav):
    plan_for_update = PLAN.replace("{goal}", "{updated}")
    nav.navigator(
        '<KeepRunningUntilFailure><GoalUpdater input_goal="{goal}" output_goal="{updated}">'
        f"{plan_for_update}</GoalUpdater></KeepRunningUntilFailure>"
    )
    update, publisher = pose(9), nav.publisher(PoseStamped, "goal_update")
    update.header.stamp.sec = 1
    first = nav.navigate(pose(5))
    nav.goal(nav.planner, 0)
    nav.until(publisher.get_subscription_count)
    publisher.publish(update)
    nav.until(lambda: nav.planner.running and plan(nav, min(nav.planner.running)) == update)
    nav.until(lambda: nav.planner.running)
    first.handle.cancel_goal_async()
    assert first.end() == "canceled"
    number = len(nav.planner.goals)
    nav.navigate(pose(5))
    assert nav.goal(nav.planner, number).goal == pose(5)


def test_a_new_goal_interrupts_a_recovery(nav):
    nav.navigator(stock("navigate_to_pose_w_replanning_and_recovery"))
    old = nav.navigate(pose(5))
    for number in range(4):
        plan(nav, number, "abort", error_code=208)
    nav.goal(nav.spin, 0)
    nav.until(lambda: old.feedback and old.feedback[-1].number_of_recoveries == 5)
    new = nav.navigate(pose(7))
    assert plan(nav, 4) == pose(7)
    assert nav.spin.log == ["asked", "canceled 0"]
    assert nav.until(lambda: new.feedback)[-1].number_of_recoveries == 0


def test_a_server_that_ignores_the_cancel_does_not_keep_the_client_waiting(nav):
    nav.controller.obeys = False
    navigation = following(nav, cancel_timeout=0.2)
    navigation.handle.cancel_goal_async()
    assert navigation.end() == "canceled"
    assert nav.robot.ros.goals.unfinished_cancel() is not None


@pytest.mark.parametrize(("obeys", "code"), [(True, 0), (False, 2)])
def test_a_signal_cancels_the_robots_goal_and_answers_the_client_before_the_exit(nav, obeys, code):
    nav.controller.obeys = obeys
    process = navigator_process(nav)
    navigation = nav.navigate(pose(5))
    plan(nav, 0)
    nav.goal(nav.controller, 0)
    process.signal(signal.SIGINT)
    assert navigation.end() == "aborted"
    assert nav.controller.log[-1] == "canceled 0" if obeys else nav.controller.cancelling() == [0]
    assert process.wait() == code and "Traceback" not in process.output


def test_a_killed_navigators_goal_is_cancelled_and_holds_back_the_next_ones(nav):
    nav.controller.obeys = False
    process = navigator_process(nav)
    nav.navigate(pose(5))
    plan(nav, 0)
    nav.goal(nav.controller, 0)
    process.signal(signal.SIGKILL)
    nav.until(lambda: nav.controller.cancelling() == [0])
    # Under a new name, since discovery goes on showing the dead server for a while.
    navigator_process(nav, "-r", "navigate_to_pose:=go")
    client = nav.action_client(NavigateToPose, "go")
    navigation = Navigation(nav, client, NavigateToPose.Goal(pose=pose(6)))
    before = list(nav.planner.log)
    nav.until(lambda: len(navigation.feedback) >= 20)
    assert nav.planner.log == before
    nav.controller.obeys = True
    nav.goal(nav.planner, 1)
    client.destroy()


def test_feedback_follows_an_action_that_is_remapped_part_by_part(nav):
    parts = ("send_goal", "cancel_goal", "get_result", "feedback", "status")
    rules = [f"navigate_to_pose/_action/{part}:=go/_action/{part}" for part in parts]
    nav.navigator(REPLANNING, arguments=[word for rule in rules for word in ("-r", rule)])
    client = nav.action_client(NavigateToPose, "go")
    navigation = Navigation(nav, client, NavigateToPose.Goal(pose=pose(5)))
    assert nav.until(lambda: navigation.feedback)[0].current_pose.header.frame_id == "map"
    client.destroy()


def test_an_action_is_remapped_only_once(nav):
    nav.navigator(REPLANNING, arguments=["-r", "navigate_to_pose:=go", "-r", "go:=elsewhere"])
    client = nav.action_client(NavigateToPose, "go")
    navigation = Navigation(nav, client, NavigateToPose.Goal(pose=pose(5)))
    assert nav.until(lambda: navigation.feedback)[0].current_pose.header.frame_id == "map"
    client.destroy()


def test_a_goal_that_waits_for_tf_can_be_cancelled(world):
    world.navigator("<AlwaysSuccess/>")
    navigation = world.navigate(pose(1))
    navigation.handle.cancel_goal_async()
    assert navigation.end() == "canceled"


@pytest.mark.parametrize(
    "tree",
    [
        "navigate_to_pose_w_replanning_and_recovery",
        "navigate_to_pose_w_replanning_goal_patience_and_recovery",
        f"<Sequence>{PLAN}<Fallback>{FOLLOW}<Spin/></Fallback></Sequence>",
        f"<Sequence>{PLAN}<ForceSuccess>{FOLLOW}</ForceSuccess></Sequence>",
    ],
)
def test_someone_elses_cancel_ends_the_navigation_unreached_and_unmoved(nav, tree):
    navigation = following(nav, tree if "<" in tree else stock(tree))
    nav.cancel_everything("follow_path")
    assert navigation.end() == "aborted" and says(navigation.result, "someone else")
    assert (nav.spin.log, nav.clearings, len(nav.controller.goals)) == ([], [[], []], 1)


def test_the_goal_patience_tree_waits_at_a_detour_and_then_goes_on(nav):
    wait = nav.serve("Wait", "wait")
    nav.navigator(stock("navigate_to_pose_w_replanning_goal_patience_and_recovery"))
    navigation = nav.navigate(pose(1))
    plan(nav, 0, path=path(0, 1))
    nav.goal(nav.controller, 0)
    plan(nav, 1, path=path(0, 5, 1))
    nav.goal(wait, 0)
    assert nav.controller.log == ["asked", "canceled 0"]
    wait.finish(0)
    assert nav.goal(nav.controller, 1).path == path(0, 5, 1)
    nav.controller.finish(1)
    assert navigation.end() == "succeeded"


def test_a_goal_names_its_tree_and_the_blackboard_carries_over(nav):
    nav.navigator('<Script code="visits += 1"/>', {"blackboard.visits": 0})
    other = nav.write("other.xml", '<ScriptCondition code="visits == 1"/>')
    ends = [nav.navigate(pose(1), tree).end() for tree in (other, "", other)]
    assert ends == ["aborted", "succeeded", "succeeded"]


@pytest.mark.parametrize(("reload", "end"), [(False, "succeeded"), (True, "aborted")])
def test_a_tree_is_read_again_only_if_asked_for(nav, reload, end):
    nav.navigator("<AlwaysSuccess/>", always_reload_bt_xml=reload)
    nav.write("default.xml", "<AlwaysFailure/>")
    assert nav.navigate(pose(1)).end() == end


@pytest.mark.parametrize(
    ("text", "reason"),
    [(None, "bad.xml"), ("<Spinn/>", "Spin"), ('<Script code="a := b"/>', "'b'")],
)
def test_a_bad_tree_aborts_its_goal_only(nav, text, reason):
    nav.navigator("<AlwaysSuccess/>")
    bad = nav.navigate(pose(1), nav.write("bad.xml", text) if text else str(nav.folder / "bad.xml"))
    assert bad.end() == "aborted" and says(bad.result, reason)
    assert nav.navigate(pose(1)).end() == "succeeded"


@pytest.mark.parametrize(("qos", "listeners"), [(10, 2), (BEST_EFFORT, 1)], ids=["reliable", "not"])
def test_goal_pose_starts_a_navigation_that_others_can_cancel(nav, qos, listeners):
    nav.navigator(PLAN)
    publisher = nav.publisher(PoseStamped, "goal_pose", qos)
    nav.until(lambda: publisher.get_subscription_count() == listeners)
    timer = nav.stream(publisher, pose(3))  # a best-effort message may be lost
    assert nav.goal(nav.planner, 0).goal == pose(3)
    timer.cancel()
    nav.cancel_everything("navigate_to_pose")
    assert nav.until(lambda: "canceled 0" in nav.planner.log)


def test_plugins_and_feeds_work_as_in_the_executor(nav):
    plugin = nav.write(
        "nav2_fast_plugin.py",
        "from bt_py import Condition, Input\n"
        "class IsFast(Condition):\n"
        "    speed = Input(float)\n"
        "    def check(self):\n"
        "        return self.speed > self.context.host.node.get_parameter('limit').value\n",
    )
    given = feed("speed", "Float64", 60.0)
    nav.navigator('<IsFast speed="{speed}"/>', given, plugins=[plugin], limit=2.0)
    blind = nav.navigate(pose(1))
    assert blind.end() == "aborted" and says(blind.result, "no data")
    nav.stream(nav.publisher(Float64, "speed"), Float64(data=3.0))
    nav.until(lambda: "speed" in nav.robot.store.runs[0].tree.blackboard)
    assert nav.navigate(pose(1)).end() == "succeeded"


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_plan_reaches_the_controller_whole_without_being_decoded(nav, tmp_path, is_recorded):
    nav.navigator(REPLANNING, record_dir=str(tmp_path) if is_recorded else "")
    navigation = nav.navigate(pose(5))
    planned = path(*range(500))
    planned.poses[7].header.frame_id = "a_longer_name"
    plan(nav, 0, path=planned)
    assert nav.goal(nav.controller, 0).path == planned
    nav.until(lambda: navigation.feedback and navigation.feedback[-1].distance_remaining == 499)
    board = nav.robot.runner.run.tree.blackboard
    assert is_undecoded(board.entry("path").peek())
    assert board["path"] == planned


@pytest.mark.skipif(RELEASE != "lyrical", reason="only Lyrical has IsGoalNearby")
@pytest.mark.parametrize(("metres", "end"), [(499, "aborted"), (499.5, "succeeded")])
def test_a_plan_is_not_decoded_to_see_whether_the_goal_is_near(nav, metres, end):
    near = f'<IsGoalNearby path="{{path}}" proximity_threshold="{metres}"/>'
    nav.navigator(f"<Sequence>{PLAN}{near}</Sequence>")
    navigation = nav.navigate(pose(5))
    plan(nav, 0, path=path(*range(500)))
    assert navigation.end() == end
    assert is_undecoded(nav.robot.actions[0].run.tree.blackboard.entry("path").peek())


def test_a_users_node_gets_a_real_path_and_may_change_it(nav):
    plugin = nav.write(
        "nav2_trim_plugin.py",
        "from nav_msgs.msg import Path\n"
        "from bt_py import Condition, Input\n"
        "class Trim(Condition):\n"
        "    path = Input(object)\n"
        "    def check(self):\n"
        "        del self.path.poses[0]\n"
        "        return type(self.path) is Path and type(self.path.poses) is list\n",
    )
    tree = f'<Sequence>{PLAN}<Trim path="{{path}}"/>{FOLLOW}</Sequence>'
    navigation = following(nav, tree, plugins=[plugin])
    assert nav.goal(nav.controller, 0).path == path(1, 5)
    nav.until(lambda: navigation.feedback and navigation.feedback[-1].distance_remaining == 4)


def test_deactivation_cancels_answers_and_rejects_until_the_next_activation(nav):
    navigation = following(nav)
    nav.transition("deactivate")
    assert navigation.end() == "aborted"
    assert "canceled 0" in nav.controller.log
    assert not nav.navigate(pose(1)).handle.accepted
    nav.transition("activate")
    nav.navigate(pose(2))
    assert plan(nav, 1) == pose(2)


def test_a_clean_up_straight_after_deactivation_still_answers_and_can_be_undone(nav):
    navigation = following(nav)
    nav.transition("deactivate", "cleanup")
    assert navigation.end() == "aborted"
    nav.until(lambda: not nav.node.count_publishers("navigate_to_pose/_action/status"))
    nav.transition("configure")
    nav.transition("activate")
    nav.navigate(pose(2))
    assert plan(nav, 1) == pose(2)


def test_the_bond_beats_through_a_slow_load_and_announces_its_end(nav):
    plugin = nav.write(
        "nav2_slow_plugin.py",
        "import time\n"
        "from bt_py import Condition\n"
        "class Slow(Condition):\n"
        "    def __init__(self):\n"
        "        began = time.monotonic()\n"
        "        time.sleep(1)\n"
        "        self.blackboard['load'] = (began, time.monotonic())\n"
        "    def check(self):\n"
        "        return True\n",
    )
    beats = []
    nav.node.create_subscription(Status, "bond", beats.append, 100)
    nav.navigator("<AlwaysSuccess/>", plugins=[plugin])
    nav.until(lambda: beats)
    assert nav.navigate(pose(1), nav.write("slow.xml", "<Slow/>")).end() == "succeeded"
    began, ended = nav.robot.store.runs[-1].tree.blackboard["load"]
    nav.transition("deactivate")
    nav.until(lambda: not beats[-1].active)
    times = [each.header.stamp.sec + each.header.stamp.nanosec / 1e9 for each in beats]
    assert any(began < each < ended for each in times)
    assert {(each.id, each.instance_id) for each in beats} == {
        ("bt_navigator", beats[0].instance_id)
    }


def test_nav2s_parameter_file_and_any_unknown_name_are_taken(nav, capfd):
    packages = pytest.importorskip("ament_index_python")
    if "nav2_bringup" not in packages.get_packages_with_prefixes():
        pytest.skip("needs nav2_bringup")
    share = packages.get_package_share_directory("nav2_bringup")
    given = read_parameters(f"{share}/params/nav2_params.yaml")["bt_navigator"]
    given |= {"goals_updater_topic": "x", "default_cancel_timeout": 50}
    robot = nav.navigator(None, given, plugin_lib_names=["nav2_spin_action_bt_node", "my_bt_node"])
    assert [action.tree.file.rpartition("/")[2] for action in robot.actions] == [
        f"{name}_w_replanning_and_recovery.xml"
        for name in ("navigate_to_pose", "navigate_through_poses")
    ]
    assert nav.robot_node.get_parameter("default_cancel_timeout").value == 50
    said = capfd.readouterr().err
    assert "my_bt_node is not loaded" in said and "nav2_spin" not in said


@pytest.mark.parametrize(
    ("tree", "parameters", "message"),
    [
        ("/missing.xml", {}, "missing.xml"),
        ("<MyCppNode/>", {}, "unknown node"),
        ("<AlwaysSuccess/>", {"navigators": ["mine"], "mine.plugin": "my::Nav"}, "C\\+\\+"),
        ("<AlwaysSuccess/>", {"bt_loop_duration": 0}, "bt_loop_duration"),
        (
            "<AlwaysSuccess/>",
            {"navigate_to_pose.enable_groot_monitoring": "maybe"},
            "true or false",
        ),
    ],
)
def test_a_bad_set_up_fails_the_transition_and_says_why(world, tree, parameters, message):
    with pytest.raises(TreeError, match=message):
        world.navigator(tree, parameters)


def test_each_action_serves_groot_on_its_own_port(nav):
    zmq = pytest.importorskip("zmq")
    pytest.importorskip("msgpack")
    given = {}
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        ports = {
            "navigate_to_pose": one.getsockname()[1],
            "navigate_through_poses": two.getsockname()[1],
        }
    for name, port in ports.items():
        given |= {f"{name}.enable_groot_monitoring": True, f"{name}.groot_server_port": port}
    given["default_nav_to_pose_bt_xml"] = nav.write("one.xml", PLAN)
    given["default_nav_through_poses_bt_xml"] = nav.write("two.xml", "<AlwaysFailure/>")
    nav.navigator(None, given)

    def ask(name, kind):
        with zmq.Context() as context, context.socket(zmq.REQ) as client:
            client.connect(f"tcp://127.0.0.1:{ports[name]}")
            client.send(b"\x02" + kind + struct.pack("<I", 1))
            nav.until(lambda: client.poll(0))
            return client.recv_multipart()[1]

    nav.until(lambda: b"<ComputePathToPose" in ask("navigate_to_pose", b"T"))
    nav.until(lambda: b"<AlwaysFailure" in ask("navigate_through_poses", b"T"))
    nav.navigate(pose(1))
    assert nav.until(lambda: ask("navigate_to_pose", b"S") == struct.pack("<HB", 1, 1))


def test_under_simulated_time_feedback_follows_it_and_a_cancel_works_in_a_pause(world):
    clock, transform = Clock(), TransformStamped(header=pose(0).header, child_frame_id="base_link")
    transform.header.stamp = clock.clock
    ticker, tf = world.publisher(Clock, "clock"), world.publisher(TFMessage, "tf")

    def advance():
        clock.clock.sec += 1
        ticker.publish(clock)
        tf.publish(TFMessage(transforms=[transform]))

    timer = world.node.create_timer(0.02, advance)
    spin = world.serve("Spin", "spin")
    world.navigator("<Spin/>", use_sim_time=True)
    navigation = world.navigate(pose(1))
    world.goal(spin, 0)
    world.until(lambda: navigation.feedback and navigation.feedback[-1].navigation_time.sec > 20)
    timer.cancel()
    navigation.handle.cancel_goal_async()
    assert navigation.end() == "canceled"
    assert spin.log == ["asked", "canceled 0"]
