"""Each release's nodes, ports and stock trees."""

import math
import re
from xml.etree import ElementTree

import pytest

from bt_py import Factory, TreeError, nav2
from bt_py.cli import main
from bt_py.nav2.nodes.ports import POSES
from bt_py.nav2.releases import RELEASES
from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from bt_py.transport.messages import look_alike
from support.nav2_plain import Plain, path, pose, xs
from support.scripted import document
from support.shared import shared

TYPES = {
    **dict.fromkeys(["double", "float", "chrono::milliseconds"], "float"),
    **dict.fromkeys(["uint16", "unsigned int", "int16"], "int"),
    **dict.fromkeys(["vector<geometry_msgs::msg::PoseStamped>"], "list[PoseStamped]"),
    "nav_msgs::msg::Goals": "list[PoseStamped]",
    "string": "str",
    "vector<int>": "list[int]",
    "vector<string>": "list[str]",
    "vector<nav2_msgs::msg::WaypointStatus>": "list[WaypointStatus]",
}
OUR_OWN = {
    *("accept_timeout", "feedback_timeout", "timeout", "wait_for_cancels", "success_if"),
    *("feedback", "result", "response", "max_age", "wrap_around", "finish_if"),
}
GOAL = "0;map;1;2;0;0;0;0;1"


def factory_for(release):
    factory = Factory()
    nav2.choose_release(factory, release)
    nav2.register(factory)
    return factory


def stock_trees(release):
    files = sorted((shared("corpus") / "nav2" / release).glob("*.xml"))
    return [file for file in files if file.name != "nav2_tree_nodes.xml"]


def palette(release):
    root = ElementTree.parse(shared("corpus") / "nav2" / release / "nav2_tree_nodes.xml").getroot()
    return {each.get("ID"): each for each in root[0]}


@pytest.mark.parametrize(
    ("release", "count"), [("humble", 53), ("jazzy", 65), ("kilted", 70), ("lyrical", 81)]
)
def test_a_release_has_its_number_of_nodes(release, count):
    built_in = ["PipelineSequence", "RecoveryNode", "RoundRobin", "RateController", "SingleTrigger"]
    built_in += ["NonblockingSequence", "PersistentSequence"] * (release == "lyrical")
    assert len(nav2.nodes_of(release)) + len(built_in) == count


def test_lyricals_ports_are_those_of_its_palette():
    classes = factory_for("lyrical").node_classes
    assert nav2.nodes_of("lyrical").keys() <= palette("lyrical").keys()
    for name, model in palette("lyrical").items():
        ours, theirs = classes[name].ports, {each.get("name"): each for each in model}
        assert ours.keys() - OUR_OWN == theirs.keys() - OUR_OWN, name
        for key, declared in theirs.items():
            port, kind, default = ours[key], declared.get("type"), declared.get("default")
            assert declared.tag.replace("bidirectional", "inout") == f"{port.direction}_port"
            assert port.type.name == TYPES.get(kind, kind.rpartition("::")[2]), (name, key)
            if default is not None and name != "TransformAvailable":  # whose defaults are errors
                wanted = math.inf if "infinity" in default else default.strip('"')
                assert port.default == port.type.convert(wanted, {}), (name, key)


@pytest.mark.parametrize("chosen", [True, False], ids=["its own", "any"])
def test_all_stock_trees_check_with_no_palette(chosen, capsys):
    assert sum(len(stock_trees(release)) for release in RELEASES) == 53
    for release in RELEASES:
        option = ["--nav2", release] if chosen else []
        assert main(["check", *option, *map(str, stock_trees(release))]) == 0
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("release", RELEASES)
def test_all_stock_trees_run_in_the_kit(release):
    route = {"nodes": [{"position": {"x": 1.0, "y": 2.0}}], "header": pose(0).header}
    outputs = {
        "ComputePathToPose": {"path": path(0, 1)},
        "ComputePathThroughPoses": {"path": path(0, 1)},
        "ComputeRoute": {"path": path(0, 1), "route": look_alike(route)},
        "SmoothPath": {"smoothed_path": path(0, 1)},
    }
    for file in stock_trees(release):
        tree = load(file, nav2=release, blackboard={"goal": GOAL, "goals": GOAL})
        used = set(re.findall(r"<(\w+)", re.sub("<!--.*?-->", "", file.read_text(), flags=re.S)))
        for name, cls in nav2.nodes_of(release).items():
            if name in used and cls.asynchronous and not cls.child_count[0]:
                tree.script(name, SUCCESS, outputs=outputs.get(name, {}))
            elif name in used and name in ("IsGoalNearby", "ArePosesNear", "GoalReached"):
                tree.script(name, False)
        is_endless = file.stem == "follow_point"
        assert tree.run(60) is (RUNNING if is_endless else SUCCESS), file
        assert tree.started("FollowPath" if "FollowPath" in used else "Spin"), file


@pytest.mark.parametrize(
    ("release", "node", "message"),
    [
        ("jazzy", '<Spin error_msg="{m}"/>', "in Kilted and Lyrical, but not in Jazzy"),
        ("humble", '<Spin error_code_id="{m}"/>', "in Jazzy, Kilted and Lyrical, but not in Hum"),
        ("lyrical", "<IsPathValid/>", "unknown node; Nav2 has it in Humble, Jazzy and Kilted"),
        ("kilted", '<FollowPath path_handler_id="a"/>', "in Lyrical, but not in Kilted"),
    ],
)
def test_what_another_release_has_is_named(release, node, message, tmp_path, capsys, monkeypatch):
    (file := tmp_path / "tree.xml").write_text(document(node))
    assert main(["check", str(file)]) == 0
    monkeypatch.setenv("ROS_DISTRO", release)
    assert main(["check", str(file)]) == main(["check", "--plugin", "bt_py.nav2", str(file)]) == 1
    assert capsys.readouterr().out.count(message) == 2
    assert main(["check", "--nav2", "any", str(file)]) == 0
    with pytest.raises(TreeError, match=message):
        load(file)


def test_the_palette_is_one_releases(capsys):
    assert main(["palette", "--nav2", "Lyrical"]) == 0
    models = {each.get("ID"): each for each in ElementTree.XML(capsys.readouterr().out)[0]}
    assert "ValidatePath" in models and "IsPathValid" not in models
    assert models["RoundRobin"][0].get("default") == "false"
    assert main(["palette", "--nav2", "foxy"]) != 0
    assert "expected humble, jazzy, kilted, lyrical or any" in capsys.readouterr().err


@pytest.mark.parametrize(("release", "last"), [("jazzy", SUCCESS), ("lyrical", FAILURE)])
def test_round_robin_has_the_releases_default(release, last):
    xml = "<RoundRobin><AlwaysFailure/><AlwaysSuccess/></RoundRobin>"
    assert load(document(xml), nav2=release).tick() is last


def test_on_humble_the_goal_watchers_read_the_usual_keys():
    tree = load(document("<GlobalUpdatedGoal/>"), nav2="humble", blackboard={"goal": GOAL})
    assert [tree.tick(), tree.tick()] == [SUCCESS, FAILURE]
    tree.blackboard["goal"] = pose(7)
    assert tree.tick() is SUCCESS


def test_a_goal_has_only_the_fields_of_its_release():
    for release, count in [("humble", 3), ("kilted", 4), ("lyrical", 5)]:
        tree = load(document('<FollowPath path="0;map"/>'), nav2=release)
        server = tree.server("follow_path")
        tree.run(0.2)
        assert len(vars(server.goals[0])) == count


def test_an_abort_gives_its_message_and_dockings_retries():
    xml = '<DockRobot error_code_id="{code}" error_msg="{text}" num_retries="{tries}"/>'
    tree = load(document(xml), nav2="kilted")
    server = tree.server("dock_robot")
    tree.run(0.2)
    server.abort(error_code=905, error_msg="no contact", num_retries=3)
    assert tree.run() is FAILURE
    assert [tree.blackboard[key] for key in ("code", "text", "tries")] == [905, "no contact", 3]


def test_the_staging_time_is_sent_with_a_dock_id_too():
    tree = load(document('<DockRobot dock_id="home" max_staging_time="7"/>'))
    server = tree.server("dock_robot")
    tree.run(0.2)
    assert (server.goals[0].use_dock_id, server.goals[0].max_staging_time) == (True, 7)


def test_a_selector_keeps_its_first_default_until_the_topic_takes_a_choice_back():
    tree = load(document('<PlannerSelector default_planner="{usual}" selected_planner="{out}"/>'))

    def chosen(usual, message=None):
        tree.blackboard["usual"] = usual
        if message is not None:
            tree.publish("planner_selector", {"data": message})
        return tree.tick() is SUCCESS and tree.blackboard["out"]

    assert [chosen(""), chosen("Grid"), chosen("Lattice")] == [False, "Grid", "Grid"]
    assert [chosen("Lattice", "Theta"), chosen("Lattice", "")] == ["Theta", "Lattice"]


def test_goals_may_be_written_as_kilted_writes_them():
    assert POSES.convert(f"5;map;{GOAL};{GOAL}", {}) == POSES.convert(f"{GOAL};{GOAL}", {})
    assert POSES.convert({"header": {}, "goals": [GOAL]}, {}) == POSES.convert(GOAL, {})


def test_lists_of_goals_are_cut_and_extended():
    plain = Plain(
        '<Sequence><AppendGoalPoseToGoals goal_pose="{one}" input_goals="{all}"'
        ' output_goals="{more}"/><GetNextFewGoals input_goals="{more}" num_goals="2"'
        ' output_goals="{few}"/></Sequence>'
    )
    assert plain.tick(one=pose(3), all=[pose(1), pose(2)]) == "S"
    assert [xs(plain.board[key]) for key in ("all", "more", "few")] == [[1, 2], [1, 2, 3], [1, 2]]


def test_occupied_goals_are_dropped_and_marked_as_skipped():
    goals = [pose(1), pose(2), pose(3)]
    pending = [{"waypoint_status": 0, "waypoint_pose": each} for each in goals]
    tree = load(
        document(
            '<RemoveInCollisionGoals input_goals="{goals}" output_goals="{goals}"'
            ' input_waypoint_statuses="{marks}" output_waypoint_statuses="{marks}"/>'
        ),
        blackboard={"goals": goals, "marks": look_alike(pending)},
    )
    tree.service("RemoveInCollisionGoals").always(success=True, costs=[0.0, 254.0, 255.0])
    assert tree.run() is SUCCESS and xs(tree.blackboard["goals"]) == [1, 3]
    assert [each.waypoint_status for each in tree.blackboard["marks"]] == [0, 2, 0]


def test_the_goal_is_nearby_by_the_length_of_the_path_that_is_left():
    plain = Plain('<IsGoalNearby path="{path}" proximity_threshold="1.5"/>')
    assert plain.tick(x=0) + plain.tick(path=path(0, 1, 2, 3)) + plain.tick(x=2) == "FFS"


@pytest.mark.parametrize(
    ("left", "turn", "answer"), [(0.2, 0, "S"), (0.3, 0, "F"), (-0.4, 0, "S"), (0, -1.1, "F")]
)
def test_the_tracking_bounds(left, turn, answer):
    plain = Plain(
        '<IsWithinPathTrackingBounds max_error_left="0.2" max_error_heading="1"'
        ' tracking_feedback="{errors}"/>'
    )
    assert plain.tick() == "S"
    errors = {"position_tracking_error": left, "heading_tracking_error": turn}
    assert plain.tick(errors=errors) == answer


def test_the_robot_has_stopped_once_it_has_stood_for_a_while():
    plain = Plain('<CheckStopStatus duration_stopped="500"/>')
    assert plain.tick() == "F" and plain.tree.failure.no_data
    plain.velocity = 0.0
    assert plain.tick() + plain.tick(0.4) + plain.tick(0.1) + plain.tick() == "RRSR"
    plain.velocity = 0.02
    assert plain.tick() == "F"


@pytest.mark.parametrize("control", ["Sequence", "ReactiveSequence", "PipelineSequence"])
def test_time_expired_reports_every_period_under_any_sequence(control):
    plain = Plain(f'<{control}><TimeExpired seconds="2"/><Work/></{control}>')
    for _ in range(140):
        plain.tick(0.05)
    assert plain.starts == 3


def test_costs_for_goals_that_have_been_replaced_are_not_used():
    xml = '<RemoveInCollisionGoals input_goals="{goals}" output_goals="{goals}"/>'
    tree = load(document(xml), blackboard={"goals": [pose(1), pose(2)]})
    costmap = tree.service("RemoveInCollisionGoals")
    tree.run(0.2)
    tree.blackboard["goals"] = [pose(7), pose(8)]
    costmap.reply(success=True, costs=[254.0, 0.0])
    assert tree.run(0.2) is RUNNING
    costmap.reply(success=True, costs=[0.0, 254.0])
    assert tree.run() is SUCCESS and xs(tree.blackboard["goals"]) == [7]
