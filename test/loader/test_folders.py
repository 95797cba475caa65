"""Trees in folders and in packages."""

import pytest

from bt_py import Factory, Status, TreeError
from bt_py.cli import main


def write(path, name, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f'<root BTCPP_format="4"><BehaviorTree ID="{name}">{body}</BehaviorTree></root>'
    )
    return path


@pytest.fixture
def trees(tmp_path, monkeypatch):
    folder = tmp_path / "share/my_robot/trees"
    write(folder / "deliver.xml", "Deliver", '<SubTree ID="Pick" item="{item}"/>')
    write(folder / "arm/pick.XML", "Pick", '<Script code="held := item"/>')
    write(folder / ".old/pick.xml", "Pick", "<Gone/>")
    (folder / "package.xml").write_text("<package/>")
    (folder / "notes.txt").write_text("not XML")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    return folder


def test_a_file_calls_the_trees_of_folders(trees, tmp_path):
    file = write(tmp_path / "main.xml", "Main", '<SubTree ID="Deliver" item="3"/>')
    tree = Factory().from_file(file, folders=["package://my_robot/trees", trees])
    assert tree.name == "Main" and tree.tick() is Status.SUCCESS


def test_the_commands_take_a_package_or_a_folder(trees, capsys):
    assert main(["run", "package://my_robot/trees", "--main-tree=Deliver", "--set=item=1"]) == 0
    assert main(["show", "package://my_robot/trees/arm/pick.XML"]) == 0
    assert main(["check", str(trees)]) == 0
    assert "held := item" in capsys.readouterr().out


def test_an_id_in_two_files_is_an_error(trees):
    write(trees / "second.xml", "Pick", "<AlwaysSuccess/>")
    with pytest.raises(TreeError, match=r"already used at .*second\.xml"):
        Factory().from_file(trees, main_tree="Deliver")


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("package://other/trees", "cannot find the package 'other'"),
        ("package://my_robot/tree", "cannot read this folder"),
        ("package://", "cannot find the package"),
    ],
)
def test_a_missing_folder_is_an_error(trees, folder, message):
    with pytest.raises(TreeError, match=message):
        Factory().from_file(trees / "deliver.xml", folders=[folder])


def test_check_looks_at_every_missions_tree(trees, tmp_path, capsys):
    params = tmp_path / "robot.yaml"
    params.write_text(
        "bt_executor:\n  ros__parameters:\n    tree_folders: ['package://my_robot/trees']\n"
        "    missions:\n      deliver: {type: absent/action/Deliver, tree: Deliver}\n"
    )
    assert main(["check", "--params", str(params)]) == 0
    assert capsys.readouterr().out == ""
    params.write_text(params.read_text() + "      dock: {type: absent/action/Dock, tree: Dock}\n")
    assert main(["check", "--params", str(params)]) == 1
    assert "'Dock' does not exist" in capsys.readouterr().out


def test_check_takes_any_tree_to_be_in_use_for_execute_tree(tmp_path):
    (tmp_path / "all.xml").write_text(
        '<root BTCPP_format="4" main_tree_to_execute="Good">'
        '<BehaviorTree ID="Good"><AlwaysSuccess/></BehaviorTree>'
        '<BehaviorTree ID="Bad"><SubTree ID="Gone"/></BehaviorTree></root>'
    )
    (tmp_path / "robot.yaml").write_text(
        "bt_executor:\n  ros__parameters:\n"
        "    missions: {any: {type: btcpp_ros2_interfaces/action/ExecuteTree}}\n"
    )
    assert main(["check", str(tmp_path / "all.xml")]) == 0
    assert main(["check", str(tmp_path / "all.xml"), f"--params={tmp_path}/robot.yaml"]) == 1
