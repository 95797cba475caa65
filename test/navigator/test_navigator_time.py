"""What the navigator waits for, on a manual clock."""

import pytest

from bt_py import TreeError
from bt_py.nav2.nodes.ports import POSE
from bt_py.ros import Outcome
from bt_py.transport.interface import BEST_EFFORT, LATCHED, RELIABLE
from support.memory_navigator import navigate, publish, start
from support.memory_world import MemoryWorld
from support.proving import BOOL, check, document, flatten


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


def test_a_cancel_is_answered_once_the_robots_goal_has_ended(world):
    spin = world.server("spin").ignore_cancels()
    start(world, "<Spin/>", cancel_timeout=60)
    navigation = navigate(world)
    world.until(lambda: spin.running)
    navigation.cancel()
    world.advance(59)
    assert spin.cancels and navigation.outcome is None
    spin.obey_cancels()
    world.advance(0.1)
    assert navigation.outcome is Outcome.CANCELED


def test_a_goal_is_not_started_on_a_dead_tf(world):
    tf = start(world, "<AlwaysSuccess/>", tf_max_age=1.0)
    navigation = navigate(world)
    assert world.until(lambda: navigation.outcome) is Outcome.SUCCEEDED
    tf.stop()
    world.advance(1.01)
    navigation = navigate(world)
    assert world.until(lambda: navigation.outcome) is Outcome.ABORTED
    assert "older than" in navigation.result.error_msg


def test_a_transform_without_a_stamp_gets_old_too(world):
    start(world, "<AlwaysSuccess/>", tf_max_age=1.0).stop()
    still = {"translation": dict.fromkeys("xyz", 0.0), "rotation": {"x": 0, "y": 0, "z": 0, "w": 1}}
    header = {"frame_id": "map", "stamp": {"sec": 0, "nanosec": 0}}
    link = {"header": header, "child_frame_id": "base_link", "transform": still}
    world.advance(5)
    publish(world, "tf2_msgs/msg/TFMessage", "/tf", RELIABLE, {"transforms": [link]})
    navigation = navigate(world)
    assert world.until(lambda: navigation.outcome) is Outcome.SUCCEEDED
    world.advance(1.01)
    navigation = navigate(world)
    assert world.until(lambda: navigation.outcome) is Outcome.ABORTED
    assert "older than" in navigation.result.error_msg


def test_a_goal_update_does_not_outlive_its_navigation(world):
    planner = world.server("compute_path_to_pose")
    planner_node = '<ComputePathToPose goal="{out}"/>'
    loop = f"<KeepRunningUntilFailure>{planner_node}</KeepRunningUntilFailure>"
    start(world, f'<GoalUpdater input_goal="{{goal}}" output_goal="{{out}}">{loop}</GoalUpdater>')
    update = POSE.convert("5;map;9;0;0;0;0;0;1", {})
    for _ in range(2):
        navigation = navigate(world)
        assert world.until(lambda: planner.running)[0].goal.pose.position.x == 1
        publish(world, "geometry_msgs/msg/PoseStamped", "goal_update", RELIABLE, update)
        planner.succeed(path={"header": {}, "poses": []})
        assert world.until(lambda: planner.running)[0].goal.pose.position.x == 9
        navigation.cancel()
        world.until(lambda navigation=navigation: navigation.outcome)


@pytest.mark.parametrize("qos", [RELIABLE, BEST_EFFORT, LATCHED])
def test_a_selector_and_goal_pose_hear_any_publisher_once(world, qos, caplog):
    caplog.set_level("INFO")
    controller = world.server("follow_path")
    selector = '<ControllerSelector default_controller="a" selected_controller="{c}"/>'
    start(world, f'<Sequence>{selector}<FollowPath controller_id="{{c}}"/></Sequence>')
    publish(world, "std_msgs/msg/String", "controller_selector", qos, {"data": "b"})
    goal = POSE.convert("0;map;1;0;0;0;0;0;1", {})
    publish(world, "geometry_msgs/msg/PoseStamped", "goal_pose", qos, goal)
    world.advance(1)
    assert [each.controller_id for each in controller.goals] == ["b"]
    assert caplog.text.count("navigating to") == 1


@pytest.mark.parametrize(
    ("release", "given", "code"),
    [
        ("jazzy", {}, 0),
        ("jazzy", {"error_code_name_prefixes": ["spin"]}, 703),
        ("kilted", {}, 703),
        ("kilted", {"error_code_name_prefixes": ["wait"]}, 0),
    ],
)
def test_the_prefixes_choose_the_error_code(world, monkeypatch, release, given, code):
    monkeypatch.setenv("ROS_DISTRO", release)
    spin = world.server("spin")
    start(world, '<Spin error_code_id="{spin_error_code}"/>', **given)
    navigation = navigate(world)
    world.until(lambda: spin.running)
    spin.abort(error_code=703)
    world.until(lambda: navigation.outcome)
    assert navigation.result.error_code == code


def test_a_tree_and_its_subtrees_are_found_by_id(world, tmp_path):
    folder = tmp_path / "trees"
    folder.mkdir()
    trees = {"Dance": '<SubTree ID="Turn"/>', "Turn": "<Spin/>", "Other": "<WrittenInCpp/>"}
    for name, body in trees.items():
        xml = f'<root BTCPP_format="4"><BehaviorTree ID="{name}">{body}</BehaviorTree></root>'
        (folder / f"{name.lower()}.xml").write_text(xml)
    spin = world.server("spin")
    start(world, "<AlwaysSuccess/>", bt_search_directories=[str(folder)])
    navigation = navigate(world, "Dancer")
    world.until(lambda: navigation.outcome)
    assert "did you mean 'Dance'" in navigation.result.error_msg
    navigate(world, "Dance")
    world.until(lambda: spin.running)


@pytest.mark.parametrize("allowed", [False, True])
def test_one_action_takes_over_from_the_other_only_if_allowed(world, allowed):
    spin = world.server("spin")
    given = {"navigators": ["navigate_to_pose", "navigate_through_poses"]}
    given["default_nav_through_poses_bt_xml"] = world.write("<Spin/>")
    start(world, "<Spin/>", allow_navigator_preemption=allowed, **given)
    first = navigate(world)
    world.until(lambda: spin.running)
    goal = {"poses": [POSE.convert("0;map;1;0;0;0;0;0;1", {})], "behavior_tree": ""}
    second = world.send_goal(
        "nav2_msgs/action/NavigateThroughPoses", "navigate_through_poses", goal
    )
    world.advance(1)
    loser, winner = (first, second) if allowed else (second, first)
    assert (loser.outcome, winner.outcome) == (Outcome.ABORTED, None)
    assert (len(spin.goals), len(spin.running)) == (1 + allowed, 1)


def test_an_actions_own_key_counts(world):
    planner = world.server("compute_path_to_pose")
    start(
        world, '<ComputePathToPose goal="{aim}"/>', **{"navigate_to_pose.goal_blackboard_id": "aim"}
    )
    navigate(world)
    assert world.until(lambda: planner.running)[0].goal.pose.position.x == 1


def test_introspection_is_refused_and_not_ignored(world):
    with pytest.raises(TreeError, match=r"introspection_mode.*must be 'disabled'"):
        start(world, "<Spin/>", introspection_mode="contents")


def test_only_libraries_whose_nodes_are_missing_get_a_warning(world, caplog):
    own = ["nav2_path_expiring_timer_condition", "nav2_spin_action_bt_node"]
    own += ["opennav_follow_action_bt_node", "opennav_follow_cancel_bt_node"]
    own += ["check_stop_status_action_bt_node", "check_pose_occupancy_action_bt_node"]
    own += ["validate_path_action_bt_node"]
    others = ["opennav_compute_complete_coverage_action_bt_node", "nav2_mine_bt_node"]
    start(world, "<AlwaysSuccess/>", plugin_lib_names=own + others)
    assert [name for name in own + others if name in caplog.text] == others


def test_a_launch_argument_outranks_the_parameter_file(world):
    start(world, "<AlwaysSuccess/>", **{"from_launch.viewer": "false", "viewer": True})
    assert world.robot.settings.viewer is False


def test_the_pause_resume_controller_follows_its_services(world):
    spin, wait = world.server("spin"), world.server("wait")
    services = 'pause_service_name="bt_executor/p" resume_service_name="bt_executor/r"'
    tree = f"<PauseResumeController {services}><Spin/><AlwaysSuccess/><Wait/>"
    start(world, f"{tree}</PauseResumeController>")
    assert not world.command("p").success
    navigation = navigate(world)
    world.until(lambda: spin.running)
    assert not world.command("r").success and world.command("p").success
    world.until(lambda: wait.running)
    wait.succeed()
    world.advance(1)
    assert not spin.running and world.command("r").success
    world.until(lambda: spin.running)
    spin.succeed()
    assert world.until(lambda: navigation.outcome) is Outcome.SUCCEEDED


def rule(**options):
    """Return the parameters for one rule about Spin."""
    topics = {"estop": {"topic": "estop", **BOOL, "max_age": 60.0}}
    return dict(flatten({"topics": topics, "rules": {"stop": {"node": "Spin", **options}}}))


def test_a_tree_that_can_break_a_rule_is_refused_at_the_start_and_in_a_goal(world, tmp_path):
    safe = f"<ReactiveSequence>{check('!estop')}<Spin/></ReactiveSequence>"
    unsafe, spin = safe.replace("Reactive", ""), world.server("spin")
    with pytest.raises(TreeError, match="rule stop: broken"):
        start(MemoryWorld(tmp_path), unsafe, **rule(only_while="!estop"))
    start(world, safe, **rule(only_while="!estop"))
    world.publisher("std_msgs/msg/Bool", "estop").publish({"data": False})
    (tmp_path / "unsafe.xml").write_text(document(unsafe))
    refused = navigate(world, str(tmp_path / "unsafe.xml"))
    assert world.until(lambda: refused.outcome) is Outcome.ABORTED
    assert "tick 2: estop is true" in refused.result.error_msg and not spin.goals
    navigate(world)
    world.until(lambda: spin.running)


def test_a_key_that_an_earlier_goal_has_left_is_watched_and_not_proved(world):
    spin = world.server("spin")
    tree = '<Sequence><Spin/><Script code="spun := true"/></Sequence>'
    start(world, tree, **rule(only_while="!spun"), **{"blackboard.spun": False})
    assert world.robot.reporter._facts()["rules"][0]["verdict"] == "undecided"
    first = navigate(world)
    world.until(lambda: spin.running)
    spin.succeed()
    assert world.until(lambda: first.outcome) is Outcome.SUCCEEDED
    second = navigate(world)
    assert world.until(lambda: second.outcome) is Outcome.ABORTED
    assert "rule stop is broken" in second.result.error_msg and len(spin.goals) == 1


@pytest.mark.parametrize("script", ["number_recoveries >= 0", "5 > goal.pose.position.x"])
def test_a_rule_may_read_the_keys_that_the_navigator_sets(world, script):
    spin = world.server("spin")
    tree = f"<ReactiveSequence>{check(script)}<Spin/></ReactiveSequence>"
    start(world, tree, **rule(only_while=script))
    navigate(world)
    world.until(lambda: spin.running)
