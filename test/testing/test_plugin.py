"""What a user's own pytest run prints."""

import subprocess
import sys

TREE = """<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <Fallback>
      <ScriptCondition name="charged" code="battery > 0.2"/>
      <RosAction name="dock" action_name="dock" type="p/action/Dock"/>
      <AlwaysFailure/><AlwaysFailure/>
    </Fallback>
  </BehaviorTree>
</root>
"""
TESTS = """
import pytest
from bt_py.testing import load

@pytest.fixture(scope="module")
def shared():
    return load("tree.xml", feeds={"battery": {"max_age": 1, "fall_back": True}})

def test_charged(shared):
    shared.feed("battery", 1.0)
    shared.tick()

def test_wrong(shared):
    shared.feed("battery", 0.1)
    shared.tick()
    assert not shared.started("dock")

def test_unrelated():
    assert 1 == 2
"""


def run_pytest(folder, tests):
    (folder / "tree.xml").write_text(TREE)
    (folder / "test_it.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-pno:bt_py", "-pbt_py_pytest.plugin"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_a_failed_test_shows_its_tree_and_the_run_lists_what_was_not_reached(tmp_path):
    output = run_pytest(tmp_path, TESTS)
    assert "2 failed, 1 passed" in output
    assert output.count("- behavior tree -") == 1
    assert "'charged'  FAILURE at 0 s: 'battery > 0.2' is false" in output
    assert "RosAction 'dock' *         RUNNING since 0 s" in output
    assert "battery: 0.1, 0 s old (max_age 1)" in output
    assert "\ntree.xml: 3 of 5 nodes reached\n" in output
    assert output.count("tree.xml:6: no test reached AlwaysFailure") == 2


def test_a_run_with_no_tree_neither_prints_nor_imports_bt_py(tmp_path):
    tests = """
import sys

def test_imports():
    assert not {"bt_py", "rclpy"} & sys.modules.keys()
"""
    output = run_pytest(tmp_path, tests)
    assert "1 passed" in output and "behavior tree" not in output
