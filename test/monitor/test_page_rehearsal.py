"""`bt_py try` and `bt_py view`, in a browser."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.community import good_trees
from support.page import expect, looks, node, select, view
from support.rehearsing import DRIVE, PARAMS
from support.scripted import document
from support.shared import ROOT


def rehearse(folder, body, params=None):
    (folder / "tree.xml").write_text(document(body))
    if params:
        (folder / "params.yaml").write_text(params)
    return serve(folder / "tree.xml", *["--params", folder / "params.yaml"] * bool(params))


@contextmanager
def serve(*arguments):
    command = [sys.executable, "-m", "bt_py.cli", "try", "--no-browser", *arguments]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as cli:
        try:
            yield cli.stdout.readline().split()[0]
        finally:
            cli.terminate()
        assert cli.wait() == -signal.SIGTERM


def press(page, text, row=""):
    within = page.locator(".entry-row", has_text=row) if row else page
    within.get_by_role("button", name=text, exact=True).click()


def test_an_estop_during_a_drive_is_clicked_and_saved_as_a_test_that_passes(page, tmp_path):
    with rehearse(tmp_path, DRIVE, PARAMS) as url:
        page.goto(url)
        press(page, "false", row="estop")
        press(page, "+1 s")
        looks(page, 3, "running")
        press(page, "true", row="estop")
        press(page, "Tick")
        looks(page, 3, "halted")
        with page.expect_download() as download:
            press(page, "Save as test")
        saved = tmp_path / download.value.suggested_filename
        download.value.save_as(saved)
        page.close()
    assert saved.read_text().splitlines()[-7:] == [
        '    tree.feed("estop", False)',
        "    assert tree.run(seconds=1.0) is RUNNING",
        '    assert tree.running("drive")',
        '    tree.feed("estop", True)',
        "    assert tree.tick() is FAILURE",
        '    assert tree.halted("drive")',
        '    assert tree.failed("no estop")',
    ]
    assert subprocess.run([sys.executable, "-m", "pytest", "-q", saved], cwd=ROOT).returncode == 0


def test_play_stops_at_a_breakpoint_and_an_earlier_tick_can_go_another_way(page, tmp_path):
    body = (
        '<Sequence><Sleep msec="200"/><IsClear/><Look found="{it}"/><Grip what="{it}"/></Sequence>'
    )
    with rehearse(tmp_path, body) as url:
        page.goto(url)
        select(page, 4)
        press(page, "Breakpoint")
        press(page, "Play")
        expect(page.locator("#message")).to_have_text("Breakpoint: Look gave RUNNING.")
        page.get_by_label("Look found").press_sequentially("red cup")
        press(page, "Succeed", row="Look")
        expect(page.locator("#boards")).to_contain_text('"red cup"')
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#clock")).to_contain_text("tick 4 of 6")
        press(page, "No", row="IsClear")
        press(page, "+1 s")
        looks(page, 3, "failure")
        page.close()


def test_both_pages_follow_the_editor_with_the_findings(page, tmp_path):
    file = tmp_path / "tree.xml"
    with (
        rehearse(tmp_path, "<Fallback><AlwaysFailure/></Fallback>") as trying,
        view(file) as viewing,
    ):
        for url in (trying, viewing):
            file.write_text(document("<Fallback><AlwaysFailure/></Fallback>"))
            page.goto(url)
            expect(node(page, 2)).to_contain_text("AlwaysFailure")
            file.write_text("<root")
            expect(page.locator("#message")).to_contain_text("bad XML")
            file.write_text(document("<Fallback><AlwaysSuccess/><AlwaysFailure/></Fallback>"))
            looks(page, 3, "has-warning")
        page.close()


@pytest.mark.parametrize(("file", "trees"), good_trees())
def test_every_community_tree_can_be_stepped(page, file, trees):
    with serve(file, "--main-tree", trees[-1]) as url:
        page.goto(url)
        press(page, "Tick")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#clock")).to_contain_text("tick 2 ")
        expect(page.locator("#trouble")).to_be_empty()
        page.close()


TIME_A_TICK = """async () => {
  const [clock, began] = [document.getElementById("clock"), performance.now()];
  const drawn = new Promise((done) => new MutationObserver(done).observe(clock, {childList: 1}));
  document.getElementById("tick").click();
  await drawn;
  clock.getBoundingClientRect();
  return performance.now() - began;
}"""


def test_a_tick_of_500_nodes_is_drawn_within_100_ms(page, tmp_path):
    guards = "".join(f'<Sequence><IsClear zone="{zone}"/></Sequence>' for zone in range(249))
    with rehearse(tmp_path, f"<ReactiveSequence>{guards}<Drive/></ReactiveSequence>") as url:
        page.goto(url)
        expect(page.locator("#clock")).to_contain_text("tick 0")
        times = []
        while len(times) < 100 and min(times, default=100) >= 100:  # other work may slow some
            times.append(page.evaluate(TIME_A_TICK))
        page.close()
    assert min(times) < 100


def test_a_node_that_raises_far_away_is_brought_into_view(page, tmp_path):
    body = f'<Sequence>{"<AlwaysSuccess/>" * 38}<Script code="mode = 1"/></Sequence>'
    with rehearse(tmp_path, body) as url:
        page.goto(url)
        select(page, 1)
        for _ in range(4):
            page.keyboard.press("+")
        expect(node(page, 40)).not_to_be_in_viewport()
        press(page, "Tick")
        expect(node(page, 40)).to_be_in_viewport()


def test_a_frame_is_placed_and_another_tree_is_chosen(page, tmp_path):
    body = '<TransformPose input_pose="{seen}" target_frame="map" output_pose="{there}"/>'
    (tmp_path / "t.xml").write_text(document(body, '<BehaviorTree ID="B"><Wave/></BehaviorTree>'))
    with serve(tmp_path / "t.xml") as url:
        page.goto(url)
        page.get_by_label("seen", exact=True).fill("{header: {frame_id: eye}, pose: {}}")
        press(page, "Set", row="seen")
        for label, text in {"Frame": "eye", "Parent frame": "map", "Place": "1, 2, 0"}.items():
            page.get_by_label(label, exact=True).fill(text)
        press(page, "Place")
        press(page, "Tick")
        looks(page, 1, "success")
        page.get_by_label("Tree", exact=True).select_option("B")
        press(page, "Open")
        expect(page.locator("#title")).to_have_text("B")


def test_the_operators_buttons(page, tmp_path):
    with rehearse(tmp_path, "<Sequence><Undock/><Drive/></Sequence>") as url:
        page.goto(url)
        press(page, "Tick")
        press(page, "Succeed", row="Undock")
        for interruption in ("Pause", "Restart"):
            looks(page, 3, "running")
            press(page, interruption)
            looks(page, 3, "paused")
            press(page, "Resume")
            press(page, "Tick")
        press(page, "Halt")
        press(page, "Tick")
        looks(page, 2, "running")
