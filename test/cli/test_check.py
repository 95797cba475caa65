"""`bt_py check`, on small files and on other projects' trees."""

import subprocess
import sys
from pathlib import Path

import pytest

from bt_py.cli import main
from bt_py.cli.common import robot_nodes
from bt_py.loader import outline_file
from bt_py.loader.editors.palette import default_text
from support.loading import document
from support.shared import shared

PARAMS = """bt_executor:
  ros__parameters:
    blackboard: {limit: 3}
    topics:
      estop: {topic: /estop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}
"""


@pytest.fixture
def check(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code = main(["check", *map(str, arguments)])
        return code, capsys.readouterr().out.splitlines()

    return call


def test_only_an_error_gives_code_1(check):
    Path("good.xml").write_text(document("<Fallback><AlwaysSuccess/>\n<AlwaysFailure/></Fallback>"))
    Path("bad.xml").write_text(document('\n\n<RosActoin action_name="/a"/>'))
    code, (line,) = check("good.xml")
    assert code == 0 and line.startswith("good.xml:2: warning: ")
    assert check("bad.xml", "gone.xml") == (
        1,
        [
            "bad.xml:3: error: RosActoin: unknown node; did you mean 'RosAction'?",
            "gone.xml: error: cannot read this file: No such file or directory",
        ],
    )
    assert check("--allow-unknown", "bad.xml") == (0, [])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("gaol.pose.header.frame_id", "goal.pose.header.frame_id"),
        ("Result.error_code", "result.error_code"),
        ("action.name", "action_name"),
    ],
)
def test_a_mistyped_field_port_gets_a_suggestion(check, typed, meant):
    Path("tree.xml").write_text(document(f'<RosAction action_name="a" type="b" {typed}="{{c}}"/>'))
    code, (line,) = check("tree.xml")
    assert code == 1 and line.endswith(f"unknown port '{typed}'; did you mean '{meant}'?")


def test_a_parameter_file_gives_feeds_and_values(check):
    Path("params.yaml").write_text(PARAMS)
    Path("tree.xml").write_text(document('<Script code="estop := limit + other"/>'))
    assert check("tree.xml") == (0, [])
    code, lines = check("--params", "params.yaml", "tree.xml")
    assert code == 1 and len(lines) == 2
    assert "fed by /estop" in lines[0] and "'other', which nothing writes" in lines[1]


@pytest.mark.parametrize("option", ["--params", "--plugin"])
def test_a_missing_helper_file_is_one_line_and_code_2(option, capsys):
    assert main(["check", option, "gone.py", "tree.xml"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("gone.py: error: ")


def test_the_ros_nodes_are_known_without_importing_ros(tmp_path):
    goal = '<RosAction action_name="/go" type="a/action/B" goal.pose.x="{=}" result.code="{c}"/>'
    (tmp_path / "tree.xml").write_text(document(goal))
    program = "import sys, bt_py.cli; sys.exit(bt_py.cli.main() or 'rclpy' in sys.modules)"
    command = [sys.executable, "-c", program, "check", str(tmp_path / "tree.xml")]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], check=False).returncode == 0


@pytest.mark.parametrize("branch", ["humble", "jazzy", "lyrical"])
def test_nav2s_trees_fit_their_palette(check, branch):
    folder = shared("corpus") / "nav2" / branch
    _, lines = check("--models", folder / "nav2_tree_nodes.xml", *sorted(folder.glob("*.xml")))
    # Humble's Spin has this port, and its palette leaves it out.
    omitted = [line for line in lines if "Spin: unknown port 'is_recovery'" in line]
    assert lines == omitted
    assert len(omitted) == (4 if branch == "humble" else 0)


@pytest.mark.parametrize("branch", ["humble", "jazzy"])
def test_nav2s_nodes_are_known_without_a_palette(check, branch):
    assert check(*sorted((shared("corpus") / "nav2" / branch).glob("*.xml"))) == (0, [])


@pytest.mark.parametrize(
    ("node", "model", "warnings"),
    [
        ('<FollowPath path="{path}"/>', "", 1),
        ("<Spin/>", "", 0),
        ('<ClearEntireCostmap service_name="clear"/>', "", 0),
        ('<Wait seconds="1"/>', '<Action ID="Wait"><input_port name="seconds"/></Action>', 0),
    ],
)
def test_only_a_nav2_action_that_may_never_end_needs_a_timeout(check, node, model, warnings):
    extra = f"<TreeNodesModel>{model}</TreeNodesModel>"
    Path("tree.xml").write_text(document(f"<ForceSuccess>{node}</ForceSuccess>", extra=extra))
    code, lines = check("tree.xml")
    assert (code, len(lines)) == (0, warnings)


def test_other_projects_trees_raise_no_alarm_but_the_broken_one(check):
    files = sorted(path for path in (shared("corpus") / "community").rglob("*") if path.is_file())
    code, (line,) = check("--allow-unknown", *files)
    assert code == 1 and "at-e43c429/ping_pong.xml:11: error: " in line


@pytest.mark.parametrize(
    ("node", "known"), [("Spin", "spin_dist"), ("ClearEntireCostmap", "service_name")]
)
def test_a_files_own_model_cannot_give_our_node_a_port(check, node, known):
    ports = f'<input_port name="{known}"/><input_port name="newer"/>'
    model = f'<TreeNodesModel><Action ID="{node}">{ports}</Action></TreeNodesModel>'
    Path("tree.xml").write_text(document(f'<{node} {known}="1" newer="1"/>', extra=model))
    code, (line,) = check("tree.xml")
    assert code == 1 and "unknown port 'newer'" in line
    assert (
        check("--models", "tree.xml", "tree.xml") == check("--allow-unknown", "tree.xml") == (0, [])
    )


def test_no_model_replaces_a_ros_node(check):
    model = (
        '<TreeNodesModel><Action ID="RosAction"><input_port name="x"/></Action></TreeNodesModel>'
    )
    goal = '<RosAction action_name="a" type="b" x="1"/>'
    Path("tree.xml").write_text(document(goal, extra=model))
    code, (line,) = check("tree.xml")
    assert code == 1 and "unknown port 'x'" in line


def test_a_model_may_declare_the_projects_own_node_by_one_of_our_ids(check):
    model = '<TreeNodesModel><Action ID="RosPublish"><input_port name="x"/></Action>'
    own = document('<RosPublish x="1"/>', extra=f"{model}</TreeNodesModel>")
    Path("tree.xml").write_text(own)
    assert check("tree.xml") == (0, [])


def test_with_a_parameter_file_a_node_needs_its_plugin(check):
    model = '<TreeNodesModel><Action ID="Go"/></TreeNodesModel>'
    Path("params.yaml").write_text(PARAMS)
    Path("tree.xml").write_text(document("<Go/>", extra=model))
    assert check("tree.xml") == (0, [])
    code, (line,) = check("--params", "params.yaml", "tree.xml")
    assert code == 1 and "Go: unknown node" in line


def test_every_node_of_our_palette_passes_as_groot2_saves_it(check):
    nodes = []
    for name, cls in robot_nodes().items():
        ports = {
            port.name: f"{{{port.name}}}" if port.required else default_text(port.default) or ""
            for port in cls.ports.values()
        }
        if name == "TopicCondition":
            ports["code"] = "data"
        spelled = " ".join(f'{port}="{text}"' for port, text in ports.items())
        nodes.append(f"<{name} {spelled}>{'<AlwaysSuccess/>' * cls.child_count[0]}</{name}>")
        if name == "KeepPublishing":  # which never succeeds without a duration
            nodes[-1] = nodes[-1].replace('duration=""', 'duration="1"')
        if name == "WayBack":
            nodes[-1] = f"<Resumable><AlwaysSuccess/>{nodes[-1]}</Resumable>"
    Path("tree.xml").write_text(document(f"<Sequence>{''.join(nodes)}</Sequence>"))
    assert check("tree.xml") == (0, [])
    saved = outline_file("tree.xml", classes=robot_nodes()).root.children
    assert not [
        port
        for node in saved
        for port, given in node.ports.items()
        if not given.text and node.cls.ports[port].default is None
    ]
