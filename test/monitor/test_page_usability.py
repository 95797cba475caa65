"""The page stays readable on large trees and small screens, and `view` takes what `show` does."""

import re

from bt_py import Blackboard, Feed, ManualClock
from support.monitoring import DRIVE, build, tick
from support.page import SAMPLE, expect, looks, node, select, view
from support.scripted import document


def test_show_running_stays_readable_when_the_branches_are_far_apart(page, live):
    branch = f"<Sequence>{'<AlwaysSuccess/>' * 40}<Work/>{'<AlwaysSuccess/>' * 40}</Sequence>"
    tree = build(f"<Parallel>{branch * 4}</Parallel>")
    _, robot = live(tree)
    with robot:
        tick(tree)
    looks(page, 1, "running")
    page.click("#show-running")
    for leaf in tree.running_leaves():
        name = node(page, leaf.uid).locator(".name")
        expect(name).to_be_in_viewport(ratio=1)
        assert name.bounding_box()["height"] > 8
    node(page, 2).locator(".fold").click()
    expect(node(page, tree.running_leaves()[0].uid - 1)).to_be_visible()


def test_many_failures_leave_the_goals_and_feeds_in_view_and_no_name_breaks(page, live):
    page.set_viewport_size({"width": 1280, "height": 720})
    clock, key = ManualClock(), "battery_percentage_front"
    feed = Feed(key, "/robot_one/sensors/battery_state_front", 100.0, clock)
    feed.push(0.5)
    others = "".join(f'<Work until="trouble {letter}"/>' for letter in "abcde")
    same = '<Work until="blocked"/>' * 15
    tree = build(f"<Fallback>{others}{same}<Work/></Fallback>", clock=clock,
                 blackboard=Blackboard({key: feed}))  # fmt: skip
    _, robot = live(tree, facts=lambda: {"goals": [{"action": "/drive", "state": "ACTIVE"}]})
    with robot:
        tick(tree)
    expect(page.locator("#failures .row").first).to_contain_text("and 14 more")
    for panel in ("#goals .row", "#feeds .row"):
        expect(page.locator(panel)).to_be_in_viewport(ratio=1)
    assert page.locator("#feeds b").bounding_box()["height"] < 25


def test_search_finds_a_late_item_of_a_list_and_says_when_it_cannot(page, live):
    tree = build(
        '<Sequence><LoopString queue="{stops}" value="{at}"><Work/></LoopString></Sequence>'
    )
    tree.blackboard["stops"] = [*"abcdefgh", "pharmacy"]
    _, robot = live(tree)
    page.fill("#search", "pharmacy")
    expect(page.locator("#matches")).to_have_text("1 found")
    with robot:
        tree.blackboard["stops"] = [*["a"] * 500, "pharmacy"]
    expect(page.locator("#matches")).to_have_text("0 found; long values are searched in part")


def test_space_plays_after_a_click_on_another_button(page):
    with view(SAMPLE) as url:
        page.goto(url)
        page.click("#next-failure")
        looks(page, DRIVE, "selected")
        page.keyboard.press("Enter")
        page.keyboard.press(" ")
        expect(page.locator("#play")).to_have_text("Pause")
        looks(page, DRIVE, "selected")


def test_a_name_with_a_slash_is_one_name(page, live):
    tree = build('<Sequence name="pick/place"><Work name="&lt;b>x&lt;/b>"/></Sequence>')
    goal = {"action": "/arm", "node": tree.nodes[1].node_path, "state": "ACTIVE"}
    live(tree, facts=lambda: {"goals": [goal]})
    expect(page.locator("#goals .path")).to_have_text("<b>x</b>")
    page.click("#goals .row")
    expect(page.locator("#node .path").last).to_have_text("pick/place")


def test_a_growing_file_is_read_on_and_the_moment_stays(page, tmp_path):
    lines, path = SAMPLE.read_bytes().splitlines(keepends=True), tmp_path / "run.btrec"
    path.write_bytes(b"".join(lines[:7]) + lines[7][:9])
    with view(path) as url:
        page.goto(url)
        page.click("#next-failure")
        expect(page.locator("#clock")).to_contain_text("1.100 / 1.1 s")
        with path.open("ab") as file:
            file.write(b"".join(lines[7:])[9:])
        expect(page.locator("#clock")).to_contain_text("1.100 / 11.1 s")
        expect(page.locator("#message")).to_be_hidden()
        expect(page.locator("#marks path")).to_have_count(2)
        looks(page, DRIVE, "failure selected")
        (tmp_path / "half").write_bytes(b"".join(lines[:5]))
        (tmp_path / "half").replace(path)
        expect(page.locator("#clock")).to_contain_text("/ 1.0 s")


def test_a_folder_in_a_package_is_drawn_with_empty_ports_and_its_own_descriptions(
    page, tmp_path, monkeypatch
):
    folder = tmp_path / "share/robot/trees"
    folder.mkdir(parents=True)
    model = """<TreeNodesModel><Action ID="Grip" description="Closes the hand">
        <input_port name="force" type="double">How hard,
          in newtons</input_port>
        <input_port name="part" type="Part" default="cup" description="What to take"/>
    </Action></TreeNodesModel>"""
    (folder / "main.xml").write_text(document('<Grip force=""/>', model))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    with view("package://robot/trees") as url:
        page.goto(url)
        select(page, 1)
        expect(page.locator("#node")).to_contain_text(
            re.compile(
                r"force\(empty\)input, \w+\. How hard, in newtons"
                r"partcup \(default\)input, Part\. What to takeCloses the hand"
            )
        )
