"""Trees whose nodes are written in C++ load in the kit, and can be proved."""

import json

import pytest

from bt_py import Factory, TreeError
from bt_py.cli import main
from bt_py.testing import FAILURE, RUNNING, SUCCESS, UsageError, load, verify
from support.community import good_trees, no_coverage_report  # noqa: F401
from support.scripted import document
from support.shared import shared

GUARDED = document('<ReactiveSequence><BatteryFull/><Drive speed="0.5"/></ReactiveSequence>')
PALETTE = """<root BTCPP_format="4"><TreeNodesModel>
  <Condition ID="Sunny"/>
  <Action ID="Drive"><input_port name="speed" type="double"/><output_port name="odo"/></Action>
</TreeNodesModel></root>"""


def write(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return str(folder / name)


def rules(folder, **rule):
    return write(
        folder,
        "p.yaml",
        json.dumps({"bt_executor": {"ros__parameters": {"rules": {"safe": rule}}}}),
    )


def test_a_guard_and_an_action_are_guessed_from_their_places():
    tree = load(GUARDED, allow_unknown=True)
    assert [line.partition("guessed: ")[2] for line in tree.guesses] == [
        "BatteryFull: a condition, since it stands where a guard does",
        "Drive: an action that takes time; speed (input)",
    ]
    with pytest.raises(TreeError, match="only the test knows its answer"):
        tree.tick()
    tree.script("BatteryFull", True, False)
    assert tree.tick() is RUNNING and tree.sent("Drive") == [{"speed": 0.5}]
    assert tree.tick() is FAILURE and tree.halted("Drive")


def test_without_the_option_and_in_any_other_program_such_a_tree_is_refused():
    load(GUARDED, allow_unknown=True)
    for build in (load, Factory().from_text):
        with pytest.raises(TreeError, match="unknown node"):
            build(GUARDED)


def test_a_model_gives_kinds_and_ports_and_only_the_rest_is_guessed(tmp_path):
    body = '<Sequence><Sunny/><Drive speed="2" odo="{km}" gear="3"/><Honk/></Sequence>'
    tree = load(document(body), models=write(tmp_path, "nodes.xml", PALETTE))
    assert [line.partition("guessed: ")[2] for line in tree.guesses] == [
        "Drive: its model lacks gear (input)",
        "Honk: an action that takes time",
    ]
    with pytest.raises(UsageError, match="cannot give"):
        tree.script("Sunny", RUNNING)
    tree.script("Sunny", True)
    tree.script("Drive", SUCCESS, outputs={"odo": 7})
    assert tree.tick() is RUNNING and tree.running("Honk")
    assert tree.sent("Drive") == [{"speed": 2.0, "gear": 3}] and tree.blackboard["km"] == 7


def test_data_flows_between_guessed_ports_and_from_feeds():
    body = '<Sequence><Look at="{target}" seen="{p}" size="{size}"/><Grip pose="{p}"/></Sequence>'
    tree = load(document(body), allow_unknown=True, feeds={"target": 1.0})
    assert "at (input), seen (output), size (input)" in tree.guesses[0]
    tree.feed("target", "cup")
    tree.script("Look", SUCCESS, outputs={"seen": [1, 2], "size": 3})
    tree.tick()
    assert tree.sent("Look") == [{"at": "cup"}] and tree.sent("Grip") == [{"pose": [1, 2]}]
    assert tree.blackboard["size"] == 3


def test_unknown_parents_run_their_children_and_a_missing_tree_is_an_action():
    body = '<Each><Throttle hz="2"><Beep/></Throttle><SubTree ID="Dock" bay="{bay}"/></Each>'
    tree = load(document(body), allow_unknown=True, blackboard={"bay": 4})
    tree.script("Beep", RUNNING, SUCCESS)
    assert tree.run(seconds=1) is RUNNING and tree.succeeded("Beep") == 1
    assert tree.sent("Dock") == [{"bay": 4}]
    tree.script("Dock", FAILURE)
    assert tree.tick() is FAILURE


def test_a_slip_in_a_known_name_is_pointed_out():
    (guess,) = load(document("<Sequense><AlwaysSuccess/></Sequense>"), allow_unknown=True).guesses
    assert "did you mean 'Sequence'" in guess


def test_a_plugin_that_is_not_yet_written_gets_stand_ins(tmp_path, capsys):
    file = write(tmp_path, "tree.xml", GUARDED.replace("0.5", "{from_cpp}"))
    main(["port", file])
    plugin = write(tmp_path, "half_ported.py", capsys.readouterr().out)
    with pytest.raises(TreeError, match="BatteryFull: its class has not been written"):
        load(file, plugins=plugin)
    tree = load(file, plugins=plugin, allow_unknown=True)
    tree.script("BatteryFull", True)
    assert tree.tick() is RUNNING


def test_a_name_can_mean_the_first_of_two_twins():
    tree = load(
        document("<Sequence><Go/><Sequence><Go/><Go/></Sequence></Sequence>"), allow_unknown=True
    )
    tree.script("/Sequence/Go", SUCCESS)
    tree.tick()
    assert tree.succeeded("Go") == 1 and tree.running("Sequence/Sequence/Go[1]")
    tree.script("Sequence/Sequence/Go[1]", SUCCESS)
    assert tree.tick() is RUNNING and tree.running("Go[2]")


@pytest.mark.parametrize(("control", "holds"), [("ReactiveSequence", True), ("Sequence", False)])
def test_a_proof_lets_the_users_program_change_a_key_that_no_node_writes(tmp_path, control, holds):
    xml = document(f'<{control}><ScriptCondition code="!estop"/><Drive/></{control}>')
    params = rules(tmp_path, node="Drive", only_while="!estop")
    verdict = verify(xml, params=params, allow_unknown=True)["safe"]
    assert (verdict.holds, verdict.story is None) == (holds, holds)
    tree = load(xml, params=params, allow_unknown=True)
    tree.blackboard["estop"] = False
    assert tree.tick() is RUNNING and "'estop'" in tree.guesses[-1]


@pytest.mark.parametrize(("file", "trees"), good_trees())
def test_every_community_tree_loads(file, trees):
    for name in trees:
        assert str(load(file, main_tree=name, allow_unknown=True)).startswith(name)


@pytest.mark.parametrize(
    ("file", "tree", "node", "guard"),
    [
        ("polymath*/ping_pong.xml", "MainTree", "PingNode", "PongReceivedNode"),
        ("SMBU*/rmul_2025.xml", "rmul_2025", "ReactiveSequence/PubNav2Goal", "IsGameStart"),
        ("Booster*/subtrees/subtree_find_ball.xml", "FindBall", "CamFastScan", "GoBackInField"),
    ],
)
def test_verify_finds_a_sequence_planted_in_a_community_tree(
    tmp_path, capsys, file, tree, node, guard
):
    (original,) = shared("corpus/community").glob(file)
    text = original.read_text(encoding="utf-8").replace("</ReactiveSequence>", "</Sequence>")
    text = text.replace("<ReactiveSequence>", '<Sequence name="ReactiveSequence">')
    planted = write(tmp_path, "planted.xml", text)
    options = ["--allow-unknown", "--main-tree", tree, "--params"]
    options.append(rules(tmp_path, node=node, guarded_by=guard))
    assert main(["verify", str(original), *options]) == 0
    assert main(["verify", planted, *options]) == 1
    assert "rule safe: broken" in capsys.readouterr().out


@pytest.mark.parametrize("change", ["mode = 3", "mode += 1"])
def test_a_key_that_the_tree_only_changes_comes_from_the_users_program(tmp_path, capsys, change):
    xml = document(f'<Sequence><Script code="{change}"/><Drive/></Sequence>')
    params = rules(tmp_path, node="Drive", only_while="mode == 5")
    assert verify(xml, params=params, allow_unknown=True)["safe"].story is not None
    assert (
        main(["verify", write(tmp_path, "t.xml", xml), "--allow-unknown", "--params", params]) == 1
    )
    assert "nothing here creates the key 'mode'" in capsys.readouterr().out
