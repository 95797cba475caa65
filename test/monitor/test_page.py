"""The page in Chromium: live, replaying, and drawing a file."""

import subprocess

import pytest

from support.monitoring import CHARGED, DRIVE, VISIT, build, patrol, tick
from support.page import SAMPLE, VIEW, expect, looks, node, view
from support.shared import ROOT, shared


def test_the_live_page_follows_the_robot(page, live):
    goal = {"action": "/drive", "id": "1a2b", "state": "ACTIVE", "age": 1.2}
    goal["node"] = "guarded/round/visit/steps/drive"
    facts = {"status": "RUNNING", "tick_rate": 20.0, "measured_rate": 19.9, "goals": [goal]}
    tree = patrol()
    monitors, robot = live(tree, facts=lambda: facts)
    looks(page, DRIVE, "idle")
    with robot:
        tick(tree)
    looks(page, DRIVE, "running")
    looks(page, CHARGED, "success")
    expect(page.locator("#rate")).to_have_text("19.9 Hz of 20 Hz")
    expect(page.locator("#feeds")).to_contain_text("battery100 ms / 10.0 s0.9/battery")
    expect(page.locator("#boards")).to_contain_text('SubTree visitroom"lab"')
    page.click("#goals .row")
    looks(page, DRIVE, "selected")
    with robot:
        tree.blackboard["outcome"] = "blocked"
        tick(tree)
    expect(node(page, DRIVE).locator(".reason")).to_have_text("blocked")
    expect(page.locator("#node")).to_contain_text('until{outcome} = "blocked"')
    with robot:
        tick(tree, period=20)
    looks(page, CHARGED, "blind")
    expect(page.locator("#feeds .blind")).to_contain_text("no data on /battery")
    with robot:
        monitors.watch(None)
    expect(page.locator("#message")).to_have_text("No tree is loaded.")
    with robot:
        monitors.watch(build("<Work/>"))
    expect(page.locator(".node")).to_have_count(1)
    with robot:
        monitors.close()
    expect(page.locator("#source")).to_have_text("Disconnected")


def test_names_and_values_stay_text(page, live):
    text = "<i>x</i>"
    tree = build('<Work name="&lt;i>x&lt;/i>" until="{__proto__}"/>')
    tree.blackboard.update({"__proto__": text, text: {text: text}})
    tick(tree)
    _, robot = live(
        tree, facts=lambda: {"status": text, "error": text, "goals": [{"action": text}]}
    )
    with robot:
        tick(tree)
    node(page, 1).locator(".name").click()
    for place in (
        ".name",
        ".reason",
        "#status",
        "#error",
        "#node",
        "#goals",
        "#failures",
        "#boards",
    ):
        expect(page.locator(place)).to_contain_text(text)
    expect(page.locator("i")).to_have_count(0)


def test_folding_panning_and_zooming(page, live):
    live(patrol())
    node(page, VISIT).locator(".fold").click()
    expect(page.locator(".node")).to_have_count(5)
    node(page, VISIT).locator(".fold").click()
    expect(page.locator(".node")).to_have_count(8)
    card = node(page, CHARGED).locator(".box")
    before = card.bounding_box()
    page.mouse.move(500, 800)
    page.mouse.down()
    page.mouse.move(540, 780)
    page.mouse.up()
    assert card.bounding_box()["x"] == pytest.approx(before["x"] + 40, abs=1)
    page.dispatch_event("#graph", "wheel", {"deltaY": 300, "clientX": 500, "clientY": 400})
    assert card.bounding_box()["width"] < 0.7 * before["width"]
    page.click("#fit")
    assert card.bounding_box() == pytest.approx(before, abs=1)


def test_a_thousand_nodes_start_folded_and_can_be_searched(page, live):
    def room(number):
        last = '<Work name="needle"/>' if number == 57 else "<AlwaysSuccess/>"
        return f"<Sequence>{'<AlwaysSuccess/>' * 8}{last}</Sequence>"

    floors = ("".join(room(10 * floor + each) for each in range(10)) for floor in range(10))
    tree = build(
        f"<Sequence><Sequence>{'</Sequence><Sequence>'.join(floors)}</Sequence></Sequence>"
    )
    (needle,) = (each.uid for each in tree.nodes if each.name == "needle")
    _, robot = live(tree)
    expect(page.locator(".node")).to_have_count(11)
    with robot:
        tick(tree)
    looks(page, 1, "running")
    page.click("#show-running")
    expect(node(page, needle)).to_be_in_viewport()
    page.click("#expand")
    page.click("#fit")
    expect(page.locator(".node")).to_have_count(1011)
    page.click("#collapse")
    page.keyboard.type("/NEEDLE\n")
    expect(page.locator("#matches")).to_have_text("1 of 1")
    looks(page, needle, "selected")
    expect(node(page, needle)).to_be_in_viewport()


def test_a_replay_jumps_between_failures_seeks_and_plays(page):
    with view(SAMPLE) as url:
        page.goto(url)
        looks(page, DRIVE, "running")
        expect(page.locator("#marks path")).to_have_count(2)
        page.click("#next-failure")
        expect(page.locator("#node")).to_contain_text("the door is shut")
        expect(page.locator("#clock")).to_contain_text("1.100 /")
        page.keyboard.press("n")
        looks(page, CHARGED, "blind selected")
        looks(page, DRIVE, "halted")
        expect(page.locator("#next-failure")).to_be_disabled()
        page.fill("#time", "0.5")
        looks(page, DRIVE, "running")
        page.select_option("#speed", "20")
        page.click("#play")
        looks(page, DRIVE, "halted")
        expect(page.locator("#play")).to_have_text("Play")


def test_a_recording_that_was_cut_short_says_so(page, tmp_path):
    (tmp_path / "copy").write_bytes(SAMPLE.read_bytes()[:-50])
    with view(tmp_path / "copy") as url:
        page.goto(url)
        expect(page.locator("#message")).to_contain_text("killed")


def test_a_tree_file_is_drawn_without_its_node_classes(page):
    with view(shared("corpus/nav2/jazzy/navigate_to_pose_w_replanning_and_recovery.xml")) as url:
        page.goto(url)
        expect(page.locator(".node")).to_have_count(28)
        page.locator(".node", has_text="spin_dist").locator(".name").click()
        expect(page.locator("#node")).to_contain_text("spin_dist1.57")
        expect(page.locator("#timeline")).to_be_hidden()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.btrec"], "missing.btrec: error: No such file"),
        (["scripts"], "has no recording"),
        (["LICENSE"], "LICENSE:"),
        ([SAMPLE, "--port", "70000"], "cannot listen on 127.0.0.1:70000"),
    ],
)
def test_the_command_says_what_is_wrong(arguments, message):
    result = subprocess.run([*VIEW, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 2 and message in result.stderr and "Traceback" not in result.stderr
