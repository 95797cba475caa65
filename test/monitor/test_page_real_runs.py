"""Recordings of real processes over DDS, in format 2. Never write these samples again.

`pulse` is from test/ros/test_monitoring.py.
"""

from support.page import SAMPLE, expect, looks, select, view

RUNS = SAMPLE.with_name("real_runs")


def test_one_message_that_stopped_the_executor_is_on_the_page(page):
    with view(RUNS / "pulse.btrec") as url:
        page.goto(url)
        page.locator("#log .entry", has_text="is being cancelled").first.click()
        looks(page, 4, "paused")
        select(page, 2)
        expect(page.locator("#node .ports .pair").last).to_have_text("person = true")
        expect(page.locator("#feeds code")).to_have_text("true")
        expect(page.locator("#clock")).to_contain_text("ROS time 17989")
        page.click("#next-change")
        looks(page, 2, "success")
        expect(page.locator("#node .ports .pair").last).to_have_text("person = false")
        expect(page.locator("#message")).to_be_hidden()
