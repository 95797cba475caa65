"""`bt_py check`, `bt_py verify` and the kit's `verify` read a parameter file in the same way."""

from pathlib import Path

import pytest

from bt_py import TreeError
from bt_py.cli import main
from bt_py.testing import verify

TREES = """<root BTCPP_format="4">
  <BehaviorTree ID="Fetch"><Sleep name="wait" msec="{delay}"/></BehaviorTree>
  <BehaviorTree ID="Park"><Sleep name="rest" msec="5"/></BehaviorTree>
</root>"""
ESTOP = "topics: {estop: {topic: e, type: std_msgs/msg/Bool, field: data, max_age: 1.0}}"
ANY_TREE = "type: btcpp_ros2_interfaces/action/ExecuteTree"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("trees.xml").write_text(TREES)


def write_params(*lines, node="bt_executor"):
    Path("p.yaml").write_text("\n    ".join([f"{node}:\n  ros__parameters:", *lines]))


@pytest.mark.parametrize("command", ["check", "verify"])
def test_a_goal_of_execute_tree_may_write_the_keys_of_any_tree(command, capsys):
    write_params("tree_file: trees.xml", f"missions: {{any: {{{ANY_TREE}}}}}")
    more = ["--no-types"] * (command == "check")
    assert main([command, "--params", "p.yaml", "--main-tree", "Fetch", *more]) == 0
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("command", ["check", "verify"])
def test_a_default_tree_must_exist_among_the_parameters_own(command, capsys):
    write_params("tree_file: trees.xml", f"missions: {{any: {{{ANY_TREE}, tree: Prak}}}}")
    more = ["--no-types"] * (command == "check")
    assert main([command, "--params", "p.yaml", *more]) != 0
    assert "'Prak' does not exist; did you mean 'Park'" in "".join(capsys.readouterr())
    assert main([command, "trees.xml", "--params", "p.yaml", *more]) == 0


def test_a_rule_may_be_about_another_missions_tree():
    write_params(
        "tree_file: trees.xml",
        "missions: {fetch: {type: a/action/B, tree: Fetch}, park: {type: a/action/C, tree: Park}}",
        ESTOP,
        "rules: {calm: {node: wait, only_while: '!estop'}}",
    )
    assert main(["verify", "--params", "p.yaml", "--main-tree", "Park"]) == 0
    assert verify(params="p.yaml", main_tree="Park")["calm"].holds
    assert verify(params="p.yaml")["calm"].story
    Path("trees.xml").write_text(TREES.replace('"wait"', '"linger"'))
    with pytest.raises(TreeError, match="there is no node 'wait'"):
        verify(params="p.yaml")


def test_a_saved_test_runs_with_the_navigators_parameters():
    write_params(ESTOP, "rules: {calm: {node: rest, only_while: '!estop'}}", node="bt_navigator")
    options = ["--params", "p.yaml", "--main-tree", "Park", "--nav2", "humble"]
    assert main(["verify", "trees.xml", *options, "--save-test", "saved.py"]) == 1
    code, names = Path("saved.py").read_text(), {"__file__": "saved.py"}
    assert "nav2='humble'" in code
    exec(code, names)
    with pytest.raises(AssertionError, match="rule calm: broken"):
        names["test_calm"]()
