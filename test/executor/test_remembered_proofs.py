"""A start repeats no proof, unless something that the proof rests on has changed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bt_py
from support.memory_world import job
from support.scripted import document

START = """
import json, sys
from bt_py import TreeError
from bt_py.executor.node import ExecutorNode
from bt_py.transport.memory.transport import MemoryTransport

robot = ExecutorNode(MemoryTransport("/bt_executor", json.loads(sys.argv[1])))
try:
    robot.configure()
except TreeError as error:
    seen = {"verdicts": str(error)}
else:
    rules = robot.store.built_from[robot.run].rules
    seen = {"verdicts": [each["verdict"] for each in rules.describe()], "rules": repr(rules)}
print(json.dumps({**seen, "has_proved": "bt_py.verify.prover" in sys.modules}))
"""
PLUGIN = """
import os
from bt_py import Condition
from helper import WRITES

class Ready(Condition):
    also_writes = None if os.getenv("UNDECLARED") else WRITES
    resumes_in_place = bool(os.getenv("IN_PLACE"))

    def check(self):
        return True
"""
PYTHON_TREE = """
import os
from bt_py import build as bt

class Limit(int):
    def __repr__(self):
        return "Limit"

tree = bt.Sequence(bt.SetBlackboard(output_key="n", value=Limit(os.environ["LIMIT"])))
"""
GUARD = '<ScriptCondition code="!estop"/>'
TREE = f'<ReactiveSequence>{GUARD}<Ready/><Script code="n := 1"/>{job()}</ReactiveSequence>'
ESTOP = {"topic": "estop", "type": "std_msgs/msg/Bool", "field": "data", "max_age": 1.0}
PARAMETERS = {
    "tree_file": "tree.xml",
    "plugins": ["plugin.py", "bt_py.nav2"],
    "data.site": "site.yaml",
    "blackboard.n": 0,
    "rules.stop.node": "/job",
    "rules.stop.only_while": "!estop",
    "rules.small.always": "n < 2",
    **{f"topics.estop.{name}": value for name, value in ESTOP.items()},
}


@pytest.fixture
def start(tmp_path):
    (tmp_path / "tree.xml").write_text(document(TREE))
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "helper.py").write_text("WRITES = ()")
    (tmp_path / "site.yaml").write_text("dock: 1")

    def start(parameters=(), **variables):
        variables |= {"ROS_HOME": str(tmp_path / "home")}
        command = [sys.executable, "-c", START, json.dumps(PARAMETERS | dict(parameters))]
        return json.loads(
            subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables)
        )

    return start


@pytest.mark.parametrize(("undeclared", "verdict"), [("", "holds"), ("yes", "undecided")])
def test_the_next_start_has_the_same_verdicts_without_a_proof(start, undeclared, verdict):
    first = start(UNDECLARED=undeclared, PYTHONHASHSEED="1")
    assert first["has_proved"] and first["verdicts"] == ["holds", verdict]
    for seed in "234":
        assert start(UNDECLARED=undeclared, PYTHONHASHSEED=seed) == first | {"has_proved": False}


def test_an_edit_that_breaks_a_rule_is_refused_at_every_start(start, tmp_path):
    start()
    (tmp_path / "tree.xml").write_text(document(TREE.replace("Reactive", "")))
    assert all("rule stop: broken" in start()["verdicts"] for _ in range(2))


def test_other_parameters_and_declarations_are_proved_anew(start):
    start()
    assert "rule small: broken" in start({"rules.small.always": "n < 1"})["verdicts"]
    assert "rule small: broken" in start({"blackboard.n": 2})["verdicts"]
    assert start(UNDECLARED="yes")["verdicts"] == ["holds", "undecided"]
    assert start(IN_PLACE="yes")["has_proved"]


def test_an_edit_of_an_included_file_is_refused(start, tmp_path):
    call = document('<SubTree ID="Main" _autoremap="true"/>').replace('"Main">', '"Top">')
    include = call.replace("<BehaviorTree", '<include path="tree.xml"/><BehaviorTree')
    (tmp_path / "top.xml").write_text(include)
    given = {"tree_file": "top.xml", "main_tree": "Top"}
    assert start(given)["verdicts"] == ["holds", "holds"]
    (tmp_path / "tree.xml").write_text(document(TREE.replace("n := 1", "n := 2")))
    assert "rule small: broken" in start(given)["verdicts"]


def test_a_value_counts_by_its_content_and_not_by_its_repr(start, tmp_path):
    (tmp_path / "tree.py").write_text(PYTHON_TREE)
    given = {"tree_file": "tree.py", "rules.stop.node": "SetBlackboard"}
    given["rules.stop.only_while"] = "n >= 0"
    assert start(given, LIMIT="1")["verdicts"] == ["holds", "holds"]
    assert not start(given, LIMIT="1")["has_proved"]
    assert "rule small: broken" in start(given, LIMIT="2")["verdicts"]


def test_an_edit_of_the_prover_is_proved_anew_although_no_start_imports_it(start, tmp_path):
    shutil.copytree(Path(bt_py.__file__).parent, tmp_path / "bt_py")
    start()
    assert not start()["has_proved"]
    with (tmp_path / "bt_py/verify/prover.py").open("a") as file:
        file.write("# an edit\n")
    assert start()["has_proved"]


@pytest.mark.parametrize("name", ["plugin.py", "helper.py", "site.yaml"])
def test_an_edit_of_any_file_is_proved_anew(start, tmp_path, name):
    start()
    (tmp_path / name).write_text((tmp_path / name).read_text() + "\n# an edit\n")
    assert start()["has_proved"]


def test_nothing_is_stored_of_code_that_was_edited_after_its_import(start, tmp_path):
    (tmp_path / "plugin.py").write_text(
        f"{PLUGIN}\nimport time; time.sleep(0.02)\nos.utime(__file__)"
    )
    assert start()["verdicts"] == ["holds", "holds"]
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    "damage", [lambda raw: b"", lambda raw: raw[:-5], lambda raw: raw.replace(b"[5]", b"[2]")]
)
def test_a_damaged_file_is_replaced(start, tmp_path, damage):
    first = start()
    (file,) = tmp_path.glob("home/bt_py/proofs/*")
    file.write_bytes(damage(file.read_bytes()))
    assert start() == first
    assert not start()["has_proved"]


def test_a_home_that_cannot_be_written_is_done_without(start, tmp_path):
    (tmp_path / "home").write_text("not a folder")
    first = start()
    assert first["verdicts"] == ["holds", "holds"] and start() == first
