"""Our ports against Jazzy's palette, and Nav2's literals."""

import math
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from bt_py import Factory, nav2
from bt_py.core.data.blackboard import MISSING
from bt_py.nav2.nodes.ports import PATH, POSE, POSES
from support.scripted import document
from support.shared import ROOT, shared

TYPES = {
    "double": "float",
    "float": "float",
    "chrono::milliseconds": "float",
    "string": "str",
    "uint16": "int",
    "unsigned int": "int",
    "vector<int>": "list[int]",
    "vector<geometry_msgs::msg::PoseStamped>": "list[PoseStamped]",
}
OUR_OWN = {
    *("accept_timeout", "feedback_timeout", "timeout", "wait_for_cancels", "success_if"),
    "finish_if",
    *("feedback", "result", "response", "max_age", "wrap_around"),
}
TEXT = "1500000000;map;1;2;3;0;0;0.6;0.8"


@pytest.fixture(scope="module")
def factory():
    factory = Factory()
    nav2.choose_release(factory, "jazzy")
    nav2.register(factory)
    return factory


@pytest.fixture(scope="module")
def jazzy():
    return shared("corpus") / "nav2" / "jazzy"


@pytest.fixture(scope="module")
def palette(jazzy):
    return {
        each.get("ID"): each
        for each in ElementTree.parse(jazzy / "nav2_tree_nodes.xml").getroot()[0]
    }


def test_every_node_of_the_palette_is_there_and_no_other(factory, palette):
    assert len(palette.keys() - {"DockRobot", "UndockRobot"}) == 63
    assert palette.keys() <= factory.node_classes.keys()
    assert nav2.nodes_of("jazzy").keys() <= palette.keys()
    kinds = {name: factory.node_classes[name].node_kind for name in palette}
    assert {name for name in palette if kinds[name] != palette[name].tag} == {"IsPathValid"}


def test_each_port_has_nav2s_direction_type_and_default(factory, palette):
    for name, model in palette.items():
        ours = factory.node_classes[name].ports
        theirs = {each.get("name"): each for each in model}
        extra = {"error_code_id"} if name == "Wait" else set()
        assert ours.keys() - OUR_OWN == theirs.keys() | extra, name
        for key, declared in theirs.items():
            port, kind, default = ours[key], declared.get("type"), declared.get("default")
            assert f"{port.direction}_port" == declared.tag, (name, key)
            assert port.type.name == TYPES.get(kind, kind.rpartition("::")[2]), (name, key)
            if default is not None and name != "TransformAvailable":  # whose defaults are errors
                wanted = math.inf if "infinity" in default else default.strip('"')
                assert port.default is not MISSING, (name, key)
                assert port.default == port.type.convert(wanted, {}), (name, key)


def test_the_stock_trees_have_no_errors_and_no_warnings(factory, jazzy):
    trees = [each for each in jazzy.glob("*.xml") if each.name != "nav2_tree_nodes.xml"]
    assert len(trees) == 12
    assert [str(problem) for each in trees for problem in factory.check_file(each)] == []


def test_the_patrol_example_has_no_errors_and_no_warnings():
    patrol = ROOT / "config" / "patrol"
    command = [sys.executable, "-m", "bt_py.cli", "check", patrol / "patrol.xml"]
    command += ["--params", patrol / "patrol.yaml", "--plugin", patrol / "patrol_nodes.py"]
    done = subprocess.run(
        [*command, "--plugin", "bt_py.nav2"], capture_output=True, text=True, cwd=ROOT
    )
    assert done.returncode == 0 and "warning:" not in done.stdout + done.stderr


def test_importing_the_nodes_imports_no_ros():
    code = (
        "import sys, bt_py.nav2; sys.exit(bool({'rclpy', 'numpy', 'nav2_msgs'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_literals_are_read_as_nav2_reads_them():
    pose = POSE.convert(TEXT, {})
    assert (pose.header.stamp.sec, pose.header.stamp.nanosec) == (1, 500_000_000)
    assert (pose.header.frame_id, pose.pose.position.z, pose.pose.orientation.w) == ("map", 3, 0.8)
    assert POSE.convert(f" {TEXT.replace(';', ' ; ')};", {}) == pose
    assert POSES.convert(f"{TEXT};{TEXT}", {}) == POSES.convert([TEXT, pose], {}) == [pose, pose]
    path = PATH.convert(f"0;odom;{TEXT}", {})
    assert (path.header.frame_id, path.poses) == ("odom", [pose])


def test_json_may_leave_fields_out_and_name_its_type():
    text = 'json:{"__type": "x", "header": {"frame_id": "map"}, "pose": {"position": {"x": 1}}}'
    assert POSE.convert(text, {}) == POSE.convert("0;map;1;0;0;0;0;0;1", {})


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ('<NavigateToPose goal="1;2;3"/>', "stamp_ns;frame;x;y;z;qx;qy;qz;qw"),
        ('<NavigateToPose goal="0;map;one;0;0;0;0;0;1"/>', "'one'"),
        ('<NavigateToPose goal="0;map;inf;0;0;0;0;0;1"/>', "finite"),
        ("""<NavigateToPose goal='json:{"pos": 1}'/>""", "the fields header, pose"),
        ('<NavigateThroughPoses goals="0;map;1"/>', "for each pose"),
        ('<FollowPath path="map"/>', "a Path"),
        ("<ClearEntireCostmap/>", "service_name"),
        ('<Spin spin_distance="1"/>', "did you mean 'spin_dist'"),
    ],
)
def test_a_mistake_is_found_without_ros(factory, node, message):
    (problem,) = factory.check_text(document(node))
    assert message in str(problem)
