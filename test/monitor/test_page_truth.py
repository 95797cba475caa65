"""The page says only what is true, and of the moment that it shows."""

import socket
import threading

import pytest

from bt_py import ManualClock, Status, SyncAction, TreeError
from bt_py.core.clock import PausableClock
from bt_py.core.run import TreeRun
from support.memory_world import MemoryWorld, job
from support.monitoring import DRIVE, build, fed, only_file, patrol, recording, tick
from support.page import SAMPLE, expect, looks, node, select, view


def test_a_node_that_blocks_is_named_and_the_rest_is_dated(page, live, tmp_path):
    released = threading.Event()

    class Block(SyncAction):
        def tick(self):
            released.wait()
            return Status.SUCCESS

    tree = fed('<Sequence name="all"><Block name="grip"/><Work/></Sequence>', Block, battery=0.9)
    facts = {"status": "RUNNING", "measured_rate": 20.0}
    monitors, robot = live(tree, facts=lambda: facts, record_dir=tmp_path)
    expect(page.locator("#feeds .success")).to_have_count(1)

    def tick_once():
        with robot:
            tick(tree)

    ticking = threading.Thread(target=tick_once)
    ticking.start()
    try:
        expect(page.locator("#trouble")).to_contain_text("s old. The program is stuck in all/grip")
        expect(page.locator("#source")).to_contain_text("No news for")
        looks(page, 2, "stuck")
        expect(page.locator("#rate")).to_be_hidden()
        expect(page.locator("#feeds .old")).to_contain_text("as of")
    finally:
        released.set()
        ticking.join()
    expect(page.locator("#source")).to_have_text("Live")
    expect(page.locator("#trouble")).to_be_hidden()
    looks(page, 2, "success")

    with robot:
        monitors.close(30)
    with view(only_file(tmp_path)) as url:
        page.goto(url)
        expect(page.locator("#trouble")).to_contain_text("stuck in all/grip")


def test_a_server_that_stops_answering_does_not_stay_live(page, live):
    live(patrol())
    expect(page.locator("#feeds .success")).to_have_count(1)
    unanswered = []
    page.route("**/state*", lambda route: unanswered.append(route))
    expect(page.locator("#source")).to_contain_text("No news for")
    unanswered[0].abort()


def test_a_reason_that_changes_belongs_to_the_time_beside_it(page, live):
    tree = build('<Work until="{why}"/>')
    _, robot = live(tree)
    for why in ("3 m away", "2 m away", "the door is shut"):
        with robot:
            tree.blackboard["why"] = why
            tick(tree)
        expect(page.locator("#failures .row")).to_have_text(f"Worklast tick, 0 ms ago{why}")


def test_a_port_shows_what_the_node_read(page, tmp_path):
    tree = build(
        '<Sequence><Fallback><Work until="{door}"/><Script code="door := \'done\'; n += 1"/>'
        '</Fallback><Work name="again" until="{door}"/><Work name="rest"/></Sequence>'
    )
    tree.blackboard.update(door="shut", n=0)
    with recording(tree, tmp_path):
        tick(tree)
        tree.blackboard["door"] = "later"
        tick(tree)
    with view(only_file(tmp_path)) as url:
        page.goto(url)
        page.click("#next-failure")
        expect(page.locator("#node")).to_contain_text('{door} = "shut" when it ran, now "done"')
        select(page, 4)
        expect(page.locator("#node")).to_contain_text("n = 0 when it ran, now 1")
        page.fill("#time", "1")
        select(page, 5)
        expect(page.locator("#node")).to_contain_text('{door} = "done" when it ran, now "later"')


def test_another_recording_on_the_same_port_replaces_the_tree(page, tmp_path):
    tree = build('<Work name="other" until="jammed"/>')
    with recording(tree, tmp_path):
        tick(tree)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    with view(SAMPLE, "--port", port) as url:
        page.goto(url)
        page.click("#next-failure")
        looks(page, DRIVE, "selected")
    expect(page.locator("#source")).to_have_text("Disconnected")
    with view(only_file(tmp_path), "--port", port):
        expect(page.locator(".node")).to_have_text(["▸otherWorkjammed"])
        expect(page.locator("#marks path")).to_have_count(1)
        expect(page.locator("#source")).to_have_text(only_file(tmp_path).name)


def test_a_node_that_raises_is_marked_with_its_error(page, tmp_path):
    tree = build('<Sequence><AlwaysSuccess/><Boom name="grip"/><Work/></Sequence>')
    with recording(tree, tmp_path), pytest.raises(TreeError):
        tick(tree)
    with view(only_file(tmp_path)) as url:
        page.goto(url)
        looks(page, 3, "error")
        looks(page, 1, "halted")
        looks(page, 4, "idle")
        expect(page.locator("#status")).to_have_text("error")
        expect(node(page, 3).locator(".reason")).to_contain_text("ValueError: no gripper")
        page.click("#error .row")
        expect(page.locator("#node")).to_contain_text("monitoring.py:")


def test_values_are_shown_as_they_are(page, live):
    tree = fed('<Work until="{nothing}"/>', range=float("nan"), latitude=47.3977423)
    tree.blackboard.update(nothing=None, tiny=1.00000001)
    live(tree)
    expect(page.locator("#feeds .blind")).to_contain_text("its value is NaN0 (if_stale)")
    expect(page.locator("#feeds .success")).to_contain_text("47.3977423")
    expect(page.locator("#boards")).to_contain_text("nothingNonetiny1.00000001")
    select(page, 1)
    expect(page.locator("#node")).to_contain_text("{nothing} = None")


def test_an_age_counts_a_pause(page, live):
    clock = ManualClock()
    xml = '<Fallback><Work until="no"/><Work/></Fallback>'
    run = TreeRun(build(xml, clock=PausableClock(clock)))
    _, robot = live(run.tree)
    with robot:
        run.start()
        run.tick()
        run.pause()
        clock.advance(60)
        run.resume()
        clock.advance(2)
        run.tick()
    expect(page.locator("#failures .aside")).to_have_text("62.0 s ago")


def test_a_drawing_error_is_shown_until_the_page_has_recovered(page, live):
    facts = {"goals": []}
    tree = patrol()
    _, robot = live(tree, facts=lambda: facts)
    expect(page.locator("#source")).to_have_text("Live")
    with robot:
        facts["goals"] = [{"action": "/drive", "node": 7}]
    expect(page.locator("#trouble")).to_contain_text("could not draw this (TypeError")
    expect(page.locator("#source")).to_have_text("Drawing error")
    with robot:
        facts["goals"] = []
        tick(tree)
    looks(page, DRIVE, "running")
    expect(page.locator("#source")).to_have_text("Live")
    expect(page.locator("#trouble")).to_be_hidden()


def test_the_executors_recording_leads_from_each_goal_to_its_own_node(page, tmp_path):
    world, runs = MemoryWorld(tmp_path), tmp_path / "runs"
    left, right = world.server("left"), world.server("right")
    world.run(f"<Parallel>{job(name='left')}{job(name='right')}</Parallel>", record_dir=str(runs))
    world.until(lambda: left.running and right.running)
    world.advance(2)
    right.abort()
    world.until_status("FAILURE")
    world.robot.shut_down()
    with view(runs) as url:
        page.goto(url)
        expect(page.locator("#runs .pill")).to_have_text("FAILURE")
        page.click("#runs a")
        page.fill("#time", "0.5")
        page.locator("#goals .row", has_text="/right").click()
        looks(page, 3, "running selected")
        page.click("#next-failure")
        looks(page, 3, "failure selected")
        expect(page.locator("#node")).to_contain_text("aborted")
        expect(page.locator("#goals .pill")).to_have_text(["was active"])
        expect(page.locator("#status")).to_have_text("failure")


def test_a_link_shows_why_a_mission_of_the_real_executor_failed(page):
    """A bt_executor process recorded these runs, with an rclpy robot over DDS."""
    with view(SAMPLE.parent / "executor_runs") as url:
        page.goto(url)
        expect(page.locator("#runs .pill")).to_have_text(["FAILURE", "FAILURE"])
        page.locator("#runs a").last.click()
        page.click("#next-failure")
        looks(page, 5, "failure selected")
        link = page.url

        page.goto(url)
        page.locator("#runs a").first.click()
        failures = page.locator("#failures .row", has_text="the goal on /drive was aborted")
        expect(failures).to_have_count(4)
        failures.last.click()
        looks(page, 9, "failure selected")
        looks(page, 11, "running")
        expect(page.locator("#node")).to_contain_text("{order} = 2")

        page.goto("about:blank")
        page.goto(link)
        looks(page, 5, "failure selected")
        looks(page, 9, "halted")
        expect(page.locator("#node")).to_contain_text("'!estop' is false")
        expect(page.locator("#feeds .row", has_text="/estop")).to_contain_text("true")
        expect(page.locator("#rules")).to_contain_text("stop_on_estop")


def test_a_failure_is_shown_although_a_retry_has_started_the_node_again(page, live):
    retry = '<RetryUntilSuccessful num_attempts="3">{}</RetryUntilSuccessful>'
    tree = build(retry.format('<Work until="{why}" _onFailure="why := \'\'"/>'))
    tree.blackboard["why"] = ""
    _, robot = live(tree)
    with robot:
        tick(tree)
        tree.blackboard["why"] = "slipped"
        tick(tree)
    looks(page, 2, "running")
    expect(node(page, 2).locator(".reason")).to_have_text("tried again after: slipped")
