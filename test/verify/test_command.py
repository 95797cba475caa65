"""`bt_py verify`, also on the shipped examples and on Nav2's own trees."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bt_py.cli import main
from bt_py.monitor.replay import find_recording
from support.proving import check, document, goal
from support.shared import SHARED

CONFIG = Path(__file__).parents[2] / "config"
PARAMS = """
bt_executor:
  ros__parameters:
    topics:
      estop: {topic: estop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}
    rules:
      stop on estop: {node: /drive, only_while: "!estop"}
      alone: {node: drive, never_with: drive}
"""
EXAMPLES = {
    "patrol/patrol.xml": ["patrol/patrol.yaml", "--plugin", CONFIG / "patrol/patrol_nodes.py"],
    "demo/mission.xml": ["demo/params.yaml"],
    "demo/delivery.xml": ["demo/delivery.yaml"],
}


@pytest.fixture
def verify(tmp_path, capsys):
    def run(control, *more, guard="!estop", params=PARAMS):
        body = f"<{control}>{check(guard)}{goal('drive')}</{control}>"
        (tmp_path / "tree.xml").write_text(document(body))
        (tmp_path / "params.yaml").write_text(params)
        arguments = [tmp_path / "tree.xml", "--params", tmp_path / "params.yaml", *more]
        return main(["verify", *map(str, arguments)]), *capsys.readouterr()

    return run


def test_exit_codes(verify):
    assert verify("ReactiveSequence") == (0, "rule stop on estop: holds\nrule alone: holds\n", "")
    code, out, _ = verify("Sequence")
    assert code == 1 and re.match(r"rule stop on estop: broken\n  tick 1: .*\n  tick 2: ", out)
    assert "\nrule alone: holds\n" in out
    code, out, _ = verify(
        "ReactiveSequence", guard="sin(estop) == 0", params=PARAMS.replace("Bool", "UInt8")
    )
    assert code == 3 and "undecided\n  a proof cannot follow what 'sin(estop) == 0'" in out
    code, _, error = verify("Sequence", params=PARAMS.replace("/drive", "/drve"))
    assert code == 2 and "did you mean '/drive'" in error


def test_json(verify):
    first, second = json.loads(verify("Sequence", "--format", "json")[1])["rules"]
    assert (first["name"], first["verdict"], first["ticks"]) == ("stop on estop", "broken", 2)
    assert first["text"] == "/drive only while !estop" and len(first["story"]) == 3
    assert (second["verdict"], second["story"]) == ("holds", None)


def test_a_saved_test_fails_until_the_tree_is_mended(verify, tmp_path):
    saved = tmp_path / "test" / "test_rules.py"
    verify("Sequence", "--save-test", saved)
    tests = {"__file__": str(saved)}
    exec(saved.read_text(), tests)
    with pytest.raises(AssertionError, match="tick 2: estop is true"):
        tests["test_stop_on_estop"]()
    verify("ReactiveSequence")
    tests["test_stop_on_estop"]()


def test_a_recording_has_the_story(verify, tmp_path):
    verify("Sequence", "--record", tmp_path / "stories")
    lines = Path(find_recording(str(tmp_path / "stories"))).read_text().splitlines()
    assert sum("readings" in json.loads(line) for line in lines) == 2
    assert any("stop on estop" in line for line in lines)


def test_it_imports_no_ros():
    params, *_ = EXAMPLES["demo/mission.xml"]
    arguments = ["verify", str(CONFIG / "demo/mission.xml"), "--params", str(CONFIG / params)]
    code = f"import sys, bt_py.cli; bt_py.cli.main({arguments}); assert 'rclpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_examples_rules_hold_and_miss_each_of_its_guards(example, tmp_path, capsys):
    params, *more = EXAMPLES[example]

    def verify(xml):
        (tmp_path / "tree.xml").write_text(xml)
        arguments = [tmp_path / "tree.xml", "--params", CONFIG / params, *more]
        return main(["verify", *map(str, arguments)])

    xml = (CONFIG / example).read_text()
    assert verify(xml) == 0
    assert "warning" not in capsys.readouterr().out
    guards = re.findall(r"<(?:ScriptCondition|IsDataFresh|IsCharged|WaitUntil) .*/>", xml)
    assert len(guards) >= 2
    for guard in guards:
        for instead in ("<AlwaysSuccess/>", ""):
            code, printed = verify(xml.replace(guard, instead)), capsys.readouterr()
            is_refused = code == 2 and re.search("there is no node|but has 0", printed.err)
            assert code == 1 or is_refused, (guard, instead)
    assert verify(xml.replace("ReactiveSequence", "Sequence")) == 1


@pytest.mark.parametrize(
    "tree", sorted(SHARED.glob("corpus/nav2/jazzy/nav*_w*.xml")), ids=lambda path: path.stem
)
def test_nav2s_trees_follow_only_a_plan_and_never_while_recovering(tree, tmp_path, capsys):
    xml = tree.read_text()
    planner = re.search(r"<(ComputePath\w+)", xml)[1]
    rules = [f"planned: {{node: FollowPath, only_after: {planner}}}"]
    rules += [f"{x}: {{node: FollowPath, never_with: {x}}}" for x in ("Spin", "BackUp") if x in xml]
    params = tmp_path / "params.yaml"
    params.write_text(f"bt_executor: {{ros__parameters: {{rules: {{{', '.join(rules)}}}}}}}")
    assert main(["verify", str(tree), "--params", str(params)]) == 0
    assert "warning" not in capsys.readouterr().out
