"""Recordings of real processes over DDS, in format 2. Never write these samples again.

`pulse` is from test/ros/test_monitoring.py. `nav2` is from test/nav2/test_real_nav2.py: our
navigator with Nav2's planner, controller and costmaps.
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


def test_a_failed_plan_of_real_nav2_is_shown_with_its_goal_while_the_robot_drives_on(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    with view(RUNS / "nav2.btrec") as url:
        page.goto(url)
        page.locator("#failures .row", has_text="NO_VALID_PATH").first.click()
        expect(page.locator("#node h3")).to_have_text("ComputePathToPose")
        expect(page.locator("#node .ports")).to_contain_text("position: Point(x: 6, y: 6, z: 0)")
        expect(page.locator(".node.running", has_text="forget")).to_have_count(1)
        expect(page.locator("#goals .row", has_text="/follow_path")).to_contain_text("active")
        expect(page.locator("#message")).to_be_hidden()
        assert page.locator("#node h3").bounding_box()["height"] < 30, "the name is on one line"
