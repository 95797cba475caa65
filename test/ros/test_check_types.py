"""With ROS sourced, `bt_py check` and the executor look up types and fields."""

import json
import subprocess
import sys

import pytest

from bt_py import TreeError
from bt_py.cli import main
from docs.examples import ROOT, blocks, save
from support.loading import document

PARAMS = """bt_executor:
  ros__parameters:
    topics:
      battery: {topic: b, type: sensor_msgs/msg/BatteryState, max_age: 1.0}
      scan: {topic: s, type: sensor_msgs/LaserScan, field: ranges, max_age: 1.0}
      place: {source_frame: a, target_frame: b, field: transform, max_age: 1.0}
      motor:
        topic: /diagnostics
        type: diagnostic_msgs/msg/DiagnosticArray
        select_in: status
        select: "name == 'motor' && level != STALE"
        max_age: 1.0
"""
JOB = 'RosAction action_name="job" type="test_msgs/action/Fibonacci"'
ASK = 'TopicCondition topic_name="p" type="geometry_msgs/msg/PoseStamped" max_age="1"'
SAY = 'RosPublish topic_name="p" type="geometry_msgs/PoseStamped"'
GOOD = f"""<Sequence>
  <{JOB} goal.order="3" feedback.sequence.0="{{a}}" result="{{b}}" success_if="len(sequence) > 1"/>
  <{SAY} msg.header.stamp="now" msg.pose.position.x="{{a}}"/>
  <{ASK} code="pose.position.x > @battery.voltage"/>
  <Script code="c := scan.20000 + min(scan) + place.translation.x + motor.values.0.key + b.any"/>
  <Script code="d := battery.power_supply_status == battery.POWER_SUPPLY_STATUS_FULL"/>
</Sequence>"""
BAD = f"""<Sequence>
  <RosAction action_name="job" type="test_msgs/action/Fibonaci"/>
  <{JOB} goal.ordr="3" goal.order="many" result.sequence.x="{{a}}" success_if="sequnce.0"/>
  <RosService service_name="s" type="std_srvs/srv/SetBool" request.dat="1" response.ok="{{a}}"/>
  <{SAY} msg.pose.positon.x="1"/>
  <{ASK} code="pose.position.q > @battery.volts"/>
  <SubTree ID="Inner" pack="{{battery}}"/>
  <Sleep mses="1"/>
</Sequence>"""
INNER = '<AlwaysSuccess _skipIf="pack.percent > place.translation.w"/>'


@pytest.fixture
def check(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(xml, params=PARAMS, *options):
        (tmp_path / "t.xml").write_text(document(xml, Inner=INNER) if xml is BAD else document(xml))
        (tmp_path / "p.yaml").write_text(params)
        main(["check", "t.xml", "--params", "p.yaml", "--format", "json", *options])
        output = json.loads(capsys.readouterr().out)
        assert output["types_checked"] is ("--no-types" not in options)
        return [(each["file"], each["line"], each["code"]) for each in output["findings"]]

    return call


def test_a_right_tree_passes(check):
    assert check(GOOD) == []


def test_all_mistakes_in_a_tree_come_in_one_pass(check):
    field = "unknown-field"
    assert [(line, code) for _, line, code in check(BAD)] == [
        (2, "unknown-type"), (3, field), (3, "bad-value"), (3, field), (3, field), (4, field),
        (4, field), (5, field), (6, field), (6, field), (8, "unknown-port"), (9, field), (9, field),
    ]  # fmt: skip
    assert check(BAD, PARAMS, "--no-types") == [("t.xml", 8, "unknown-port")]


@pytest.mark.parametrize(
    ("right", "wrong", "line", "code"),
    [
        ("BatteryState", "Battery", 4, "unknown-type"),
        ("ranges", "range", 5, "unknown-field"),
        ("ranges", "range_min, if_stale: far", 5, "bad-value"),
        ("field: transform", "field: pose", 6, "unknown-field"),
        ("select_in: status", "select_in: header", 10, "unknown-field"),
        ("name ==", "nme ==", 11, "unknown-field"),
        ("name ==", "values.0.kye ==", 11, "unknown-field"),
        (
            "    topics:",
            "    missions: {m: {type: a/B, tree: Main}}\n    topics:",
            3,
            "unknown-type",
        ),
    ],
)
def test_a_mistake_in_the_parameters_has_its_line(right, wrong, line, code, check):
    found = check("<Slep/>", PARAMS.replace(right, wrong))
    assert found == [("p.yaml", line, code), ("t.xml", 1, "unknown-node")]


def test_a_subclass_that_fixes_its_type_is_checked(check, tmp_path):
    (tmp_path / "fixed_types.py").write_text(
        "from test_msgs.action import Fibonacci\nfrom bt_py.ros import RosAction\n"
        "class Count(RosAction):\n    action_type, action_name = Fibonacci, 'job'\n"
    )
    found = check('<Count goal.ordr="1"/>', PARAMS, "--plugin", "fixed_types.py")
    assert found == [("t.xml", 1, "unknown-field")]


def test_the_manuals_example_gives_its_output_and_starts_no_node(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = blocks(ROOT / "docs/commands.md")
    save(next(block for block in page if block.file_name == "arm.xml"))
    shown = next(block.text for block in page if block.text.startswith("$ bt_py check arm.xml"))
    code = (
        "import sys, bt_py.cli as c; c.main(['check', 'arm.xml']); sys.exit('rclpy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout + done.stderr == shown.partition("\n")[2]


def test_the_executor_names_them_all_too(world):
    with pytest.raises(TreeError, match=r"(?s)no field 'ordr'.*no field 'q'"):
        world.run("<AlwaysSuccess/>").store.load(
            world.write(
                "bad.xml", f'<Sequence><{JOB} goal.ordr="1"/><{ASK} code="pose.q"/></Sequence>'
            )
        )


def test_a_type_is_imported_only_if_its_fields_or_its_reply_need_a_look(tmp_path):
    def check(body):
        (tmp_path / "tree.xml").write_text(document(body))
        command = [sys.executable, "-X", "importtime", "-m", "bt_py.cli", "check", "tree.xml"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    bare = check(f"<{JOB}/>")
    assert bare.returncode == 0 and "_fibonacci" in bare.stderr and "yaml" not in bare.stderr
    assert "nav2_msgs.action._spin" not in check("<Spin/>").stderr
    assert "unknown type" in check(f"<{JOB}/>".replace("test_msgs/", "__main__/")).stdout
    for wrong in ("action/FIBONACCI", "action/fibonacci", "srv/Empty", "msg/Empty"):
        assert "type" in check(f"<{JOB}/>".replace("action/Fibonacci", wrong)).stdout
