"""Finding things on the page: a run, a moment, a node, a value."""

import gzip
import re
import shutil

import pytest

from bt_py.executor.node import ExecutorNode
from support.memory_world import MemoryWorld, job
from support.monitoring import CHARGED, DRIVE, VISIT, build, only_file, patrol, recording, tick
from support.page import SAMPLE, expect, looks, node, select, view
from support.scripted import document


def test_a_folder_is_a_list_of_runs_that_a_bad_file_does_not_spoil(page, tmp_path):
    tree = build('<Work until="done"/>')
    with recording(tree, tmp_path):
        tick(tree)
    (tmp_path / "z.btrec").write_bytes(SAMPLE.read_bytes().replace(b":1798865893.575,", b":9.0,"))
    (tmp_path / "empty.btrec").touch()
    (tmp_path / "packed.btrec.gz").write_bytes(gzip.compress(SAMPLE.read_bytes()))
    with view(tmp_path) as url:
        page.goto(url)
        rows = ["Main0 msSUCCESS", "Patrol11.0 sFAILUREz.btrec", "is empty", "compressed with gzip"]
        expect(page.locator("tbody tr")).to_contain_text(rows)
        page.locator("#runs a").last.click()
        looks(page, DRIVE, "running")
        page.click("#all-runs")
        shutil.copy(SAMPLE, tmp_path / "new.btrec")
        expect(page.locator("tbody tr")).to_have_count(5)
        page.goto(f"{url}#run=../gone.btrec")
        expect(page.locator("#message")).to_contain_text("no such recording")


def test_the_address_brings_a_colleague_to_the_same_run_moment_and_node(page):
    with view(SAMPLE.parent) as url:
        page.goto(url)
        page.click("#runs a")
        page.locator("#failures .row", has_text="the door is shut").click()
        looks(page, DRIVE, "failure selected")
        link = page.url
        assert link == f"{url}#run=version1.btrec&t=1.1&node=guarded/round/visit/steps/drive"
        page.goto("about:blank")
        page.goto(link)
        looks(page, DRIVE, "failure selected")
        expect(page.locator("#clock")).to_contain_text("1.100 /")
        page.keyboard.press("n")
        looks(page, CHARGED, "blind selected")
        page.fill("#time", "0.5")
        expect(page).to_have_url(re.compile(r"t=5\.6&node=guarded/charged$"))


def test_every_failure_is_listed_and_reached_also_several_in_one_tick(page, tmp_path):
    checks = "".join(f'<Work name="w{number}" until="no"/>' for number in range(60))
    tree = build(f"<Fallback>{checks}<Work/></Fallback>")
    with recording(tree, tmp_path):
        tick(tree)
    with view(only_file(tmp_path)) as url:
        page.goto(url)
        expect(page.locator("#failures")).to_contain_text("1 to 50 of 60")
        page.keyboard.type("nnn")
        expect(page.locator("#node h3")).to_have_text("w2")
        page.get_by_role("button", name="Later").click()
        page.locator("#failures .row", has_text="w50").click()
        looks(page, 52, "selected")
        page.keyboard.press("p")
        expect(page.locator("#failures .chosen")).to_contain_text("w49")
        expect(page.locator("#failures .chosen")).to_be_in_viewport()


def test_search_finds_values_and_defaults(page, live):
    tree = build('<Fallback><Work until="{where}"/><Work/><Boom/></Fallback>')
    tree.blackboard["where"] = "kitchen"
    _, robot = live(tree)
    page.fill("#search", "kitchen")
    looks(page, 2, "found")
    with robot:
        tree.blackboard["where"] = "hall"
    expect(page.locator("#matches")).to_have_text("0 found")
    page.fill("#search", "start")
    looks(page, 4, "found")


def test_show_running_shows_every_parallel_branch(page, live):
    branch = f"<Sequence>{'<AlwaysSuccess/>' * 15}<Work/></Sequence>"
    tree = build(f"<Parallel>{branch * 3}</Parallel>")
    _, robot = live(tree)
    with robot:
        tick(tree)
    looks(page, 1, "running")
    page.click("#show-running")
    for leaf in tree.running_leaves():
        expect(node(page, leaf.uid)).to_be_in_viewport(ratio=1)


def test_the_keyboard_alone_is_enough(page):
    with view(SAMPLE.parent) as url:
        page.goto(url)
        expect(page.locator("#runs a")).to_be_visible()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        looks(page, DRIVE, "running")
        for _ in range(VISIT):
            page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        looks(page, VISIT, "folded selected")
        card = node(page, VISIT).locator(".box")
        before = card.bounding_box()
        page.keyboard.press("Shift+ArrowLeft")
        assert card.bounding_box()["x"] == pytest.approx(before["x"] + 80, abs=1)
        page.keyboard.press("+")
        assert card.bounding_box()["width"] > 1.2 * before["width"]
        page.keyboard.press("/")
        page.keyboard.press("Escape")
        while not page.locator("#failures .row:focus").count():
            page.keyboard.press("Tab")
        page.keyboard.press(" ")
        looks(page, DRIVE, "failure selected")
        expect(page.locator("#failures .row:focus")).to_have_count(1)
        expect(page.locator("#play")).to_have_text("Play")


@pytest.mark.parametrize(("width", "height"), [(1024, 768), (820, 1180)])
def test_on_a_tablet_the_tree_has_the_room_and_reasons_and_details_are_in_view(
    page, live, width, height
):
    page.set_viewport_size({"width": width, "height": height})
    reason = "the door of the second laboratory is shut, and nobody has answered the bell"
    tree = patrol()
    tree.blackboard.update({f"key{number}": number for number in range(100)}, outcome=reason)
    _, robot = live(tree)
    with robot:
        tick(tree)
    page.locator("#boards .pair").last.scroll_into_view_if_needed()
    page.keyboard.type("/drive\n")
    expect(node(page, DRIVE).locator(".reason")).to_have_text(reason)
    expect(page.locator("#node .fault")).to_be_in_viewport(ratio=1)
    graph = page.locator("#graph").bounding_box()
    assert graph["width"] > 0.7 * width
    for _ in range(2):
        page.locator("#graph").press("Shift+ArrowLeft")
        text = node(page, DRIVE).locator(".reason").bounding_box()
        assert text["x"] + text["width"] <= graph["width"]


def test_a_drawn_file_explains_its_nodes_shows_its_faults_and_follows_edits(page, tmp_path):
    path = tmp_path / "tree.xml"
    path.write_text(document('<Sequence><Spin/><Fly/><Sleep msec="soon"/></Sequence>'))
    with view(path) as url:
        page.goto(url)
        looks(page, 3, "unknown")
        looks(page, 4, "has-error")
        expect(node(page, 2)).not_to_have_class(re.compile("unknown|has-"))
        select(page, 2)
        expect(page.locator("#node")).to_contain_text("spin_dist1.57 (default)input, float.")
        expect(page.locator("#node .about")).not_to_be_empty()
        page.locator("#findings .row", has_text="soon").click()
        looks(page, 4, "selected")
        path.write_text("<root><Behav")
        expect(page.locator("#message")).to_contain_text("tree.xml:1")
        path.write_text(document("<AlwaysSuccess/>"))
        expect(page.locator(".node")).to_have_count(1)
        expect(page.locator("#findings")).to_be_hidden()


def test_the_mission_and_the_rules_are_shown(page, tmp_path):
    world, runs, params = MemoryWorld(tmp_path), tmp_path / "runs", tmp_path / "params.yaml"
    server = world.server()
    path = tmp_path / "deliver.xml"
    steps = f'<Sequence><AlwaysSuccess name="load"/>{job()}</Sequence>'
    path.write_text(f'<root BTCPP_format="4"><BehaviorTree ID="Go">{steps}</BehaviorTree></root>')
    given = {"missions.deliver.type": "pkg/action/Work", "missions.deliver.tree": "Go"}
    given |= {"rules.loaded.node": "RosAction", "rules.loaded.only_after": "load"}
    given |= {"tree_file": str(path)}
    world.start(ExecutorNode, "/bt_executor", given | {"record_dir": str(runs)})
    world.send_goal("pkg/action/Work", "deliver", {"room": "lab"})
    world.until(lambda: server.running)
    world.advance(1)
    world.robot.shut_down()
    with view(runs) as url:
        page.goto(url)
        expect(page.locator("tbody tr")).to_contain_text("Go mission deliver1.0 sSTOPPED")
        page.click("#runs a")
        expect(page.locator("#mission")).to_contain_text(re.compile('deliver.*room"lab"'))
        expect(page.locator("#rules")).to_contain_text("loadedholdsRosAction only after load")

    lines = "".join(f"    {name}: {value}\n" for name, value in given.items())
    params.write_text(
        f"bt_executor:\n  ros__parameters:\n{lines}    tree_folders: [{tmp_path}/more]"
    )
    path.write_text(path.read_text().replace("</Sequence>", '<SubTree ID="Home"/></Sequence>'))
    (tmp_path / "more").mkdir()
    home = '<BehaviorTree ID="Home"><AlwaysSuccess name="park"/></BehaviorTree>'
    (tmp_path / "more/home.xml").write_text(f'<root BTCPP_format="4">{home}</root>')
    with view(path, "--params", params) as url:
        page.goto(url)
        expect(page.locator("#mission")).to_contain_text("deliver")
        expect(page.locator("#rules")).to_contain_text("RosAction only after load")
        expect(node(page, 5)).to_contain_text("park")
        expect(page.locator("#findings")).to_be_hidden()
