"""The recordings of `bt_py verify --record` tell their stories on the page."""

import pytest

from bt_py.cli import main
from support.page import expect, looks, view
from support.proving import check, document, goal

PARAMS = """
bt_executor:
  ros__parameters:
    topics:
      estop: {topic: estop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}
    rules:
      stop_on_estop: {node: drive, only_while: "!estop"}
      stop_the_arm: {node: grip, only_while: "!estop"}
"""


@pytest.fixture
def stories(tmp_path, page):
    tree, params = tmp_path / "tree.xml", tmp_path / "params.yaml"
    tree.write_text(
        document(f"<Sequence>{check('!estop')}{goal('drive')}{goal('grip')}</Sequence>")
    )
    params.write_text(PARAMS)
    assert main(["verify", str(tree), "--params", str(params), "--record", str(tmp_path)]) == 1
    with view(tmp_path) as url:
        page.goto(url)
        yield page.locator("tbody tr")


def test_each_story_is_listed_by_its_rule_and_opens_on_the_offender(page, stories):
    expect(stories.filter(has_text="rule stop_on_estop is broken")).to_have_count(1)
    stories.filter(has_text="rule stop_the_arm is broken").locator("a").click()
    looks(page, 4, "error selected")
    expect(page.locator("#rules .pill")).to_have_text("broken")


def test_each_tick_has_its_values_and_sentences_in_stepping_and_in_playing(page, stories):
    def shows(estop, sentence):
        expect(page.locator("#feeds code")).to_have_text(estop)
        expect(page.locator("#log .entry:not(.later)").last).to_contain_text(sentence)

    stories.filter(has_text="stop_on_estop").locator("a").click()
    page.click("#failures .row")
    shows("true", "drive runs while '!estop' is false")
    page.fill("#time", "0")
    shows("false", "tick 1")
    looks(page, 3, "running")
    page.click("#next-change")
    shows("true", "drive runs while")
    page.fill("#time", "0")
    shows("false", "tick 1")
    page.click("#play")
    shows("true", "drive runs while")
