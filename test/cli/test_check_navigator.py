"""`bt_py check` says of the navigator's files what the navigator would."""

from pathlib import Path

import pytest

from bt_py.cli import main
from support.loading import document
from support.shared import shared

PLAN = '<ComputePathToPose goal="{goal}" path="{path}"/>'


@pytest.fixture
def check(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, tree=PLAN, **parameters):
        given = {"navigators": ["navigate_to_pose"], "default_nav_to_pose_bt_xml": "tree.xml"}
        lines = [f"    {name}: {value}\n" for name, value in (given | parameters).items()]
        Path("nav2.yaml").write_text("bt_navigator:\n  ros__parameters:\n" + "".join(lines))
        Path("tree.xml").write_text(document(tree))
        code = main(["check", *(arguments or ["--params", "nav2.yaml"])])
        return code, "".join(capsys.readouterr())

    return call


def test_it_takes_the_trees_that_the_file_names_with_the_navigators_keys(check):
    assert check() == (0, "nav2.yaml checked: no problems\n")
    copy = '<Script code="copy := to"/>'
    assert "'to', which nothing writes" in check(tree=copy)[1]
    assert "no problems" in check(tree=copy, goal_blackboard_id="to")[1]
    code, output = check(tree="<Spinn/>")
    assert code == 1 and "did you mean 'Spin'" in output


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"navigate_to_pose.plugin": "my_pkg::Coverage"}, "C++ navigator"),
        ({"navigators": ["cover"]}, "C++ navigator"),
        ({"bt_loop_duration": 0}, "bt_loop_duration"),
        ({"default_nav_to_pose_bt_xml": "NoSuchTree"}, "bt_search_directories"),
    ],
)
def test_it_refuses_what_the_navigator_refuses(check, parameters, message):
    code, output = check(**parameters)
    assert code != 0 and message in output


def test_it_warns_of_a_library_that_is_not_loaded(check):
    code, output = check(plugin_lib_names=["my_bt_node"])
    assert code == 0 and "my_bt_node is not loaded" in output


def test_it_finds_subtrees_in_the_search_directories(check):
    Path("more").mkdir()
    Path("more/plan.xml").write_text(document("<AlwaysSuccess/>", Plan=PLAN).replace("Main", "M"))
    call = '<SubTree ID="Plan" _autoremap="true"/>'
    assert check(tree=call, bt_search_directories=["more"])[0] == 0


@pytest.mark.parametrize("release", ["humble", "jazzy", "kilted", "lyrical"])
def test_the_stock_trees_are_clean_with_the_navigators_parameters(check, release):
    trees = [str(each) for each in shared(f"corpus/nav2/{release}").glob("[nfo]*.xml")]
    trees = [each for each in trees if "tree_nodes" not in each]
    both = ["navigate_to_pose", "navigate_through_poses"]
    code, output = check(*trees, "--params", "nav2.yaml", "--nav2", release, navigators=both)
    assert (code, output) == (0, f"{len(trees)} files checked: no problems\n")


@pytest.mark.parametrize("ports", ['spin_dist="far" colour="red"', 'colour="red" a="1" b="2"'])
def test_a_stray_port_does_not_make_one_of_nav2s_nodes_unknown(check, ports):
    tree = f"<Sequence>{PLAN}<Spin {ports}/><Mine/></Sequence>"
    code, output = check("tree.xml", "--allow-unknown", tree=tree)
    assert code == 1 and "unknown port 'colour'" in output


def test_nor_where_it_is_the_only_one(check):
    code, output = check("tree.xml", "--allow-unknown", tree='<Spin spin_dist="far" colour="red"/>')
    assert code == 1 and "'far'" in output
