"""`.py` tree files: in the commands and the executor, and where they must not be run."""

import pytest

from bt_py import Factory, TreeError
from bt_py import build as bt
from bt_py.cli import main
from bt_py.executor.node import ExecutorNode
from bt_py.nav2.navigator.node import NavigatorNode
from bt_py.nav2.nodes.ports import POSE
from bt_py.ros import Outcome
from bt_py.testing import SUCCESS, load, verify
from support.loading import document
from support.memory_world import MemoryWorld

HEAD = "from bt_py import build as bt\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(body, name="t.py"):
        (tmp_path / name).write_text(HEAD + body if name.endswith(".py") else body)
        return str(tmp_path / name)

    return save


def test_the_commands_take_it(write, capsys):
    write("tree = bt.Sequence(\n  bt.Script(code='a := 1'),\n  bt.Sleep(msec=1),\n)")
    assert [main([command, "t.py"]) for command in ("check", "run", "show", "export")] == [0] * 4
    out = capsys.readouterr().out
    assert "SUCCESS" in out and '└─ Sleep msec="1"' in out and '<Sleep msec="1" />' in out


@pytest.mark.parametrize(
    ("body", "sign"),
    [
        ("tree = bt.Sequence(\n  bt.Sleep(mses=1))", "t.py:3: error: Sleep: unknown port"),
        ("\n1 / 0", "t.py:3: error: cannot run the tree file: ZeroDivisionError"),
        ("tree = (", "t.py:2: error: cannot run the tree file: SyntaxError"),
        ("raise SystemExit(0)", "t.py:2: error: cannot run the tree file: SystemExit"),
        ("root = bt.AlwaysSuccess()", "t.py: error: there is no tree in it"),
        ("tree = bt.AlwaysSuccess(),", "expected a node"),
        ("tree = bt.Sequense()", "t.py:2: error: cannot run"),
        ("tree = bt.SubTree(bt.AlwaysSuccess())", "t.py:2: error: cannot run"),
        ("from support.loading import Above\ntree = Above(value=1)", "bt.node(TheClass"),
    ],
)
def test_a_bad_file_gets_a_message(body, sign, write, capsys):
    write(body)
    assert main(["check", "t.py"]) == 1
    assert sign in capsys.readouterr().out


def test_a_file_from_windows_loads(tmp_path):
    text = f"\ufeff{HEAD}tree = bt.AlwaysSuccess(name='é')\n".replace("\n", "\r\n")
    (tmp_path / "T.PY").write_bytes(text.encode())
    assert Factory().from_file(tmp_path / "T.PY").root.name == "é"


def test_trees_have_ids_and_can_call_xml_and_import_neighbours(write, tmp_path):
    write(document("<AlwaysSuccess/>", Dock='<Script code="@n := 1"/>'), "dock.xml")
    write("dock = bt.SubTree('Dock')", "neighbour_of_a_tree.py")
    file = write(
        "from neighbour_of_a_tree import dock\n"
        "a = bt.tree('A', bt.AlwaysFailure())\nb = bt.tree('B', dock)"
    )
    tree = Factory().from_file(file, main_tree="B", folders=[tmp_path])
    assert tree.tick() is SUCCESS and tree.blackboard["n"] == 1
    with pytest.raises(TreeError, match="the trees are A, B"):
        Factory().from_file(file)


def test_a_reload_sees_an_edit_and_survives_a_bad_one(write, tmp_path):
    world = MemoryWorld(tmp_path)
    world.start(ExecutorNode, "/bt_executor", {"tree_file": write("tree = bt.AlwaysSuccess()")})
    world.until_status("SUCCESS")
    write("tree = 1 / 0")
    assert "ZeroDivisionError" in world.command("reload").message
    write("tree = bt.AlwaysFailure()")
    assert world.command("reload").success and world.command("start").success
    world.until_status("FAILURE")


def test_a_mission_runs_it(write):
    file = write("count = bt.tree('Count', bt.action(lambda n: n + 1, returns='{total}'))")
    mission = "{count: {type: my_msgs/action/Count, tree: Count}}"
    params = f"bt_executor: {{ros__parameters: {{tree_file: {file}, missions: {mission}}}}}"
    tree = load(params=write(params, "p.yaml"), mission="count", goal={"n": 2})
    assert tree.run() is SUCCESS and tree.blackboard["total"] == 3


@pytest.fixture
def trap(write, tmp_path):
    yield write("open('ran', 'w').close()\ntree = bt.AlwaysSuccess()", "trap.py")
    assert not (tmp_path / "ran").exists()


def test_no_folder_or_include_runs_it(trap, write, tmp_path):
    write(document("<AlwaysSuccess/>"), "a.xml")
    assert Factory().check_file(tmp_path) == []
    (problem,) = Factory().check_text(
        document("<AlwaysSuccess/>", extra='<include path="trap.py"/>')
    )
    assert "cannot include Python" in problem.message


@pytest.mark.parametrize("ending", ["", "/", "/."])
def test_a_navigation_goal_can_name_only_the_default_one(ending, trap, write, tmp_path):
    world, default = MemoryWorld(tmp_path), write("tree = bt.AlwaysSuccess()")
    given = {"navigators": ["navigate_to_pose"], "bond_heartbeat_period": 0.0}
    given["default_nav_to_pose_bt_xml"] = default
    robot = world.start(NavigatorNode, "/bt_navigator", given)
    still = {"translation": dict.fromkeys("xyz", 0.0), "rotation": {"x": 0, "y": 0, "z": 0, "w": 1}}
    header = {"frame_id": "map", "stamp": robot.ros.clock.stamp()}
    link = {"header": header, "child_frame_id": "base_link", "transform": still}
    world.publisher("tf2_msgs/msg/TFMessage", "/tf").publish({"transforms": [link]})

    def navigate(file):
        goal = {"pose": POSE.convert("0;map;1;0;0;0;0;0;1", {}), "behavior_tree": file}
        sent = world.send_goal("nav2_msgs/action/NavigateToPose", "navigate_to_pose", goal)
        world.until(lambda: sent.outcome)
        return sent

    assert "cannot name a Python file" in navigate(trap + ending).result.error_msg
    assert navigate(default).outcome is Outcome.SUCCEEDED


@pytest.mark.parametrize(("control", "holds"), [("Sequence", False), ("ReactiveSequence", True)])
def test_rules_are_proved_of_it(control, holds, write):
    params = """bt_executor:
      ros__parameters:
        topics: {estop: {topic: estop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}}
        rules: {stop: {node: Spin, guarded_by: safe}}
    """
    part = bt.node(control, bt.condition(lambda estop: not estop, name="safe"), bt.node("Spin"))
    verdict = verify(part, params=write(params, "p.yaml"))["stop"]
    assert verdict.status.value == ("holds" if holds else "broken"), verdict
    write(
        f"tree = bt.{control}(bt.condition(lambda estop: not estop, name='safe'), bt.node('Spin'))"
    )
    assert main(["verify", "t.py", "--params", "p.yaml"]) == (0 if holds else 1)
