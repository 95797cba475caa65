"""A rehearsal, through the commands that its page sends."""

import argparse
import json
import os
import random
import time
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest

from bt_py.cli import rehearse
from bt_py.monitor import Monitors
from support.community import good_trees, no_coverage_report  # noqa: F401
from support.rehearsing import DRIVE, PARAMS, run_test
from support.scripted import document
from support.shared import ROOT

PLUGIN = """
from pathlib import Path
from bt_py import Status, SyncAction

class Fire(SyncAction):
    def tick(self):
        Path(__file__).with_suffix(".fired").touch()
        return Status.FAILURE
"""


class Client:
    def __init__(self, viewer):
        self.stage, self.port = viewer.source, viewer.server_address[1]
        self.reload()

    def reload(self):
        self.about = self.reply = json.loads(self.stage.tree_json({}))
        return self.about

    def __call__(self, do, **arguments):
        self.reply = json.loads(self.stage.obey({"do": do, "id": self.reply["id"], **arguments}))
        return self.reply["rehearsal"]

    def saved(self):
        self("save")
        return self.reply["file"]


@pytest.fixture
def start(tmp_path):
    def begin(tree, *options, params=None):
        if isinstance(tree, str):
            (tmp_path / "tree.xml").write_text(document(tree))
            tree = tmp_path / "tree.xml"
        if params is not None:
            (tmp_path / "params.yaml").write_text(params)
            options = (*options, "--params", tmp_path / "params.yaml")
        rehearse.add_parser((parser := argparse.ArgumentParser()).add_subparsers())
        viewer = rehearse._open(parser.parse_args(["try", *map(str, [tree, *options])]), stack)
        stack.callback(viewer.close)
        return Client(viewer)

    with ExitStack() as stack:
        yield begin


def save_file(path, text):
    before = path.stat().st_mtime_ns
    path.write_text(text)
    os.utime(path, ns=(before, before + 10**9))


def test_going_back_gives_the_same_state_and_another_outcome_replaces_the_rest(start):
    do = start("<Fallback><Dock/><CallForHelp/></Fallback>")
    do("run", ticks=3)
    third = do.reply["state"] | {"wall": None}
    assert (
        do("finish", uid=2, result="SUCCESS", outputs={})["remark"]
        == "Main has ended with SUCCESS."
    )
    assert (do("go", tick=3)["ticks"], do.reply["state"] | {"wall": None}) == (4, third)
    shown = do("finish", uid=2, result="FAILURE", outputs={})
    assert (shown["waiting"], shown["ticks"]) == ([3], 4) and "SUCCESS" not in do.saved()


def test_a_breakpoint_stops_the_ticks_at_each_change(start):
    do = start('<Sequence><Sleep msec="1000"/><Dock/></Sequence>')
    do("mark", uid=3)
    shown = do("wait", seconds=10)
    assert (shown["time"], shown["remark"]) == (1.0, "Breakpoint: Dock gave RUNNING.")
    assert shown["stopped_at"] == 3
    assert do("wait", seconds=10)["time"] == 11.0


def test_a_node_with_code_of_its_own_is_ended_just_once(start):
    do = start('<Repeat num_cycles="2"><Sequence><Sleep msec="500"/><Go/></Sequence></Repeat>')
    do("run", ticks=1)
    assert do("finish", uid=3, result="SUCCESS", outputs={})["waiting"] == [4]
    do("finish", uid=4, result="SUCCESS", outputs={})
    assert do("wait", seconds=1)["waiting"] == [4]


def test_silence_pause_and_restart(start):
    do = start(DRIVE, params=PARAMS)
    do("give", how="feed", name="estop", text="false")
    do("run", ticks=2)
    assert do("operate", call="restart")["paused"]
    assert "paused tree" in do("run", ticks=1)["remark"]
    do("wait", seconds=10)
    do("operate", call="resume")
    assert do("run", ticks=1)["waiting"] == [3]
    do("silence", name="estop")
    assert do("wait", seconds=10)["remark"] == "Main has ended with FAILURE."
    run_test(do.saved())


def test_a_mission_gets_its_goal(start):
    do = start(ROOT / "config/demo/delivery.xml", "--params", ROOT / "config/demo/delivery.yaml")
    do("give", how="feed", name="battery", text="0.9")
    do("send", mission="deliver", text="{order: 4}")
    (uid,) = do("run", ticks=1)["waiting"]
    assert do.reply["state"]["boards"]["0"]["order"][1] == 4
    assert do("finish", uid=uid, result="SUCCESS", outputs={})["waiting"] != [uid]
    do("operate", call="halt")
    do("send", mission="deliver", text="{order: 5}")
    assert do("run", ticks=2)["tick"] == 4 and do.reply["state"]["boards"]["0"]["order"][1] == 5
    run_test(do.saved())


def test_a_story_opens_and_can_go_another_way(start):
    do = start(DRIVE.replace("Reactive", ""), "--story", "stop_on_estop", params=PARAMS)
    shown = do.about["rehearsal"]
    assert "breaks stop_on_estop" in shown["remark"] and do.about["state"]["broken"]
    assert "pytest.raises" in do.saved()
    run_test(do.saved())
    do("go", tick=shown["tick"] - 1)
    assert "SUCCESS" in do("finish", uid=3, result="SUCCESS", outputs={})["remark"]
    assert "holds" in start(DRIVE, params=PARAMS)("prove", rule="stop_on_estop")["remark"]


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("<Sequence><IsClear/><Drive/></Sequence>", "guarded_by: IsClear"),
        ('<Sequence><ScriptCondition code="!stop"/><Drive/></Sequence>', 'only_while: "!stop"'),
        (
            '<Fallback><Timeout msec="2500"><Undock/></Timeout><Drive/></Fallback>',
            "only_after: Undock",
        ),
        (
            '<Sequence><Look out="{n}"/><Script code="m := n"/><Drive/></Sequence>',
            'only_while: "m > 2"',
        ),
        (
            '<Fallback><IsNear/><Sequence><Sleep msec="700"/><Drive/></Sequence></Fallback>',
            "only_after: IsNear",
        ),
    ],
)
def test_a_story_about_unknown_nodes_is_followed_to_its_end(start, body, rule):
    params = PARAMS.partition("    topics")[0] + f"    rules: {{safe: {{node: Drive, {rule}}}}}"
    do = start(body, params=params)
    assert "This run breaks safe" in do("prove", rule="safe")["remark"]
    run_test(do.saved())


def test_a_saved_file_is_loaded_again_with_the_steps_and_the_findings(start, tmp_path):
    do = start("<Sequence><Undock/><Drive/></Sequence>")
    do("run", ticks=1)
    do("finish", uid=2, result="SUCCESS", outputs={})
    save_file(tmp_path / "tree.xml", document('<Sequence><Undock/><Sleep mses="1"/></Sequence>'))
    about = do.reload()
    assert about["mode"] == "drawing" and about["tree"]["findings"][0]["uids"] == [3]
    save_file(tmp_path / "tree.xml", "<root")
    assert "bad XML" in do.reload()["notes"][0]
    mended = "<Sequence><Undock/><Fallback><AlwaysSuccess/><Go/></Fallback><Dock/></Sequence>"
    save_file(tmp_path / "tree.xml", document(mended))
    about = do.reload()
    assert (
        about["rehearsal"]["waiting"] == [6]
        and about["tree"]["findings"][0]["code"] == "never-runs"
    )
    save_file(tmp_path / "tree.xml", document("<Dock/>"))
    assert "no node 'Undock'" in do.reload()["rehearsal"]["remark"]


def test_the_users_actions_run_only_on_request_and_no_file_is_written(start, tmp_path):
    (plugin := tmp_path / "firing.py").write_text(PLUGIN)
    do = start("<Fire/>", "--plugin", plugin)
    before = set(tmp_path.iterdir())
    assert "SUCCESS" in do("run", ticks=1)["remark"]
    run_test(do.saved())
    assert set(tmp_path.iterdir()) == before
    assert (
        "FAILURE" in start("<Fire/>", "--plugin", plugin, "--run", "Fire")("run", ticks=1)["remark"]
    )
    assert plugin.with_suffix(".fired").exists()


def test_the_log_is_on_the_page_and_a_placeholder_outlasts_a_restart(start, capsys):
    do = start('<Sequence><Look seen="{it}"/><Log message="found"/><Grip what="{it}"/></Sequence>')
    do("run", ticks=1)
    do("finish", uid=2, result="SUCCESS", outputs={})
    assert ["found" in line["text"] for line in do.reply["log"]] == [True]
    do("operate", call="restart")
    assert "it" in do.reply["state"]["boards"]["0"] and capsys.readouterr().err == ""


def test_the_functions_of_a_python_tree_are_held_back_too(start, tmp_path):
    lines = ["from bt_py import build as bt", "def fire(): 1 / 0", "def is_clear(): return True"]
    lines.append("tree = bt.Sequence(bt.condition(is_clear), bt.action(fire))")
    (file := tmp_path / "firing_tree.py").write_text("\n".join(lines))
    do = start(file)
    assert "SUCCESS" in do("run", ticks=1)["remark"]
    run_test(do.saved())


def test_a_goal_can_choose_the_tree(start, tmp_path):
    other = '<BehaviorTree ID="Other"><Sequence><Wave/></Sequence></BehaviorTree>'
    (file := tmp_path / "trees.xml").write_text(document("<Dock/>", other))
    mission = "    missions: {any: {type: btcpp_ros2_interfaces/action/ExecuteTree}}"
    do = start(file, params=PARAMS.partition("    topics")[0] + mission)
    do("send", mission="any", text="{target_tree: Other}")
    assert do.reload()["tree"]["name"] == "Other" and do("run", ticks=1)["waiting"] == [2]
    run_test(do.saved())


def test_a_slip_is_named_and_changes_nothing(start):
    do = start(DRIVE, params=PARAMS)
    assert "cannot read" in do("give", how="feed", name="estop", text="{a: ")["remark"]
    assert "estop" in do("give", how="set", name="estop", text="1")["remark"]
    assert do("operate", call="resume")["lines"] == []


def test_a_saved_plugin_is_imported_again(start, tmp_path):
    code = "from bt_py import Condition\nclass IsOn(Condition):\n    def check(self): return {}\n"
    (plugin := tmp_path / "switching.py").write_text(code.format(True))
    do = start("<Sequence><IsOn/><Drive/></Sequence>", "--plugin", plugin)
    assert do("run", ticks=1)["waiting"] == [3]
    save_file(plugin, code.format("("))
    assert "SyntaxError" in do.reload()["notes"][0]
    save_file(plugin, code.format(False))
    assert do.reload()["rehearsal"]["failures"] == [1]


def test_without_a_main_tree_the_largest_opens_and_any_can_be_chosen(start, tmp_path):
    trees = {"Dock": "<Plug/>", "Job": '<Sequence><Go/><SubTree ID="Dock"/></Sequence>'}
    text = "".join(f'<BehaviorTree ID="{id}">{it}</BehaviorTree>' for id, it in trees.items())
    (file := tmp_path / "trees.xml").write_text(f'<root BTCPP_format="4">{text}</root>')
    do = start(file)
    assert (do.about["tree"]["name"], do.about["tree"]["trees"]) == ("Job", ["Dock", "Job"])
    do("choose", tree="Dock")
    assert do.reload()["tree"]["name"] == "Dock" and do("run", ticks=1)["waiting"] == [1]
    run_test(do.saved())


def test_a_key_that_a_script_only_changes_is_offered(start):
    do = start('<Sequence><Script code="own := 1; mode = own"/><Drive/></Sequence>')
    assert "'mode' has no value" in do("run", ticks=1)["remark"]
    assert [row["name"] for row in do.reply["rehearsal"]["inputs"]] == ["mode"]
    do("give", how="set", name="mode", text="0")
    assert do("run", ticks=1)["waiting"] == [3]


def test_the_tending_job_is_rehearsed_to_its_end(start, monkeypatch):
    monkeypatch.chdir(folder := ROOT / "test/jobs/tending")
    do = start(folder / "tend.xml", "--params", "robot.yaml")
    do("send", mission="tend", text="{machine_id: cnc1, part_count: 1}")
    for name, text in {"estop": "false", "person": "false", "battery": "1", "door": "true"}.items():
        do("give", how="feed", name=name, text=text)
    assert "x, y, z" in do("place", source="camera", target="base_link", text="1, up")["remark"]
    placed = do("place", source="camera", target="base_link", text="0 0 1.5")
    assert placed["frames"] == {"camera": "base_link"}
    seen = {"response.poses": "[{header: {frame_id: camera}, pose: {orientation: {w: 1}}}]"}
    shown = do("run", ticks=1)
    while shown["waiting"]:
        (uid,) = shown["waiting"]
        outputs = seen if do.about["tree"]["nodes"][uid - 1]["name"] == "detect" else {}
        shown = do("finish", uid=uid, result="SUCCESS", outputs=outputs)
    assert shown["remark"] == "Tend has ended with SUCCESS."
    run_test(do.saved())


def post(port, body, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("POST", "/do", json.dumps(body), headers)
    status = connection.getresponse().status
    connection.close()
    return status


def test_only_its_own_page_can_drive_it_and_nothing_drives_an_executors(start):
    do = start("<Dock/>")
    tick, own = {"do": "run", "ticks": 1, "id": do.about["id"]}, f"http://127.0.0.1:{do.port}"
    assert post(do.port, tick) == 403
    for origin in ("http://other.test", "null", f"http://127.0.0.1:{do.port + 1}"):
        assert post(do.port, tick, Origin=origin) == 403
    assert post(do.port, tick, Origin="http://other.test", Host="other.test") == 403
    assert post(do.port, tick | {"do": "replace"}, Origin=own) == 400
    assert do.reload()["rehearsal"]["ticks"] == 0
    assert post(do.port, tick, Origin=own) == 200 and do.reload()["rehearsal"]["ticks"] == 1
    monitors = Monitors(viewer_port=0)
    try:
        assert post(int(monitors.url.split(":")[2][:-1]), tick, Origin=monitors.url[:-1]) == 501
    finally:
        monitors.close()


def act_at_random(do, chance):
    shown = do.reply["rehearsal"]
    result, pick = chance.choice(["SUCCESS", "SUCCESS", "FAILURE"]), chance.random()
    if pick < 0.35 and shown["waiting"]:
        do("finish", uid=chance.choice(shown["waiting"]), result=result, outputs={})
    elif pick < 0.45 and shown["questions"]:
        do("script", uids=chance.choice(shown["questions"]), result=result)
    elif pick < 0.7 and shown["inputs"]:
        row = chance.choice(shown["inputs"])
        do("give", how=row["how"], name=row["name"], text=chance.choice(["1", "0", "true", "3"]))
    elif pick < 0.75:
        do("go", tick=chance.randint(0, shown["ticks"]))
    elif pick < 0.85 or shown["paused"]:
        call = "resume" if shown["paused"] else chance.choice(["pause", "halt", "restart"])
        do("operate", call=call)
    else:
        do("run", ticks=chance.randint(1, 4))


@pytest.mark.parametrize(("file", "trees"), good_trees())
def test_every_community_tree_can_be_stepped_and_any_run_is_saved_as_a_test(start, file, trees):
    do, chance = start(file, "--main-tree", trees[-1]), random.Random(file.name)
    assert do("run", ticks=1)["tick"] == 1
    for _ in range(25):
        act_at_random(do, chance)
    run_test(do.saved())


def test_a_tick_of_500_nodes_takes_little_of_the_pages_100_ms(start):
    do = start(f"<ReactiveSequence>{'<IsClear/>' * 498}<Drive/></ReactiveSequence>")
    began = time.process_time()
    for _ in range(10):
        assert do("run", ticks=1)["waiting"] == [500]
    assert (time.process_time() - began) / 10 < 0.05
