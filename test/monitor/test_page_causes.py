"""The page shows what the executor's ticks saw: live, and in its recordings."""

import time

import pytest

from bt_py import Status, SyncAction
from bt_py.monitor.recording.listing import list_runs
from support.memory_world import MemoryWorld, job
from support.monitoring import (
    BOOL,
    GUARDED_DRIVE,
    build,
    eventually,
    fed,
    feed,
    only_file,
    recording,
    tick,
)
from support.page import expect, looks, node, select, view

NUMBER = "std_msgs/msg/Float64"
WORK = {"missions.work.type": "pkg/action/Work", "missions.work.tree": "Main"}


class Block(SyncAction):
    meanwhile = None

    def tick(self):
        Block.meanwhile()
        return Status.SUCCESS


class Spoil(SyncAction):
    also_writes = ()  # which is untrue, so a rule that is proved can break

    def tick(self):
        self.blackboard["n"] = 1
        return Status.SUCCESS


class Robot(MemoryWorld):
    """An executor with a viewer and a recorder."""

    def __init__(self, folder, page):
        super().__init__(folder)
        self.page, self.runs, self.job = page, folder / "runs", self.server()

    def launch(self, tree, given=(), **more):
        return self.run(tree, given, viewer=True, record_dir=str(self.runs), **more)

    def open_page(self):
        self.page.goto(self.robot.reporter._monitors.url)

    def shows(self, selector, text):
        """Run the executor until the live page has this text."""
        deadline = time.monotonic() + 30
        while text not in (shown := "".join(self.page.locator(selector).all_text_contents())):
            assert time.monotonic() < deadline, shown
            self.advance(0.1)
            self.page.evaluate("new Promise(requestAnimationFrame)")

    def replay(self):
        self.robot.shut_down()
        return view(only_file(self.runs))


@pytest.fixture
def robot(tmp_path, page):
    robot = Robot(tmp_path, page)
    page.set_viewport_size({"width": 1280, "height": 720})
    yield robot
    page.goto("about:blank")
    robot.robot.shut_down()


def test_a_pulse_of_a_tenth_of_a_second_is_in_the_replay_with_its_ros_time(robot, page):
    estop, person = (robot.publisher(BOOL, key) for key in ("estop", "person"))
    robot.launch(GUARDED_DRIVE, feed("estop") | feed("person"))
    estop.publish({"data": False})
    person.publish({"data": False})
    robot.advance(1)
    person.publish({"data": True})
    robot.until(lambda: robot.robot.tree.running_leaves()[0].name == "safe")
    stopped_at = robot.node.ros_time() / 1e9
    robot.advance(0.05)
    person.publish({"data": False})
    robot.advance(1)
    with robot.replay() as url:
        page.goto(url)
        page.locator("#log .entry", has_text="is being cancelled").first.click()
        looks(page, 3, "halted")
        select(page, 2)
        expect(page.locator("#node .ports")).to_contain_text("estop = falseperson = true")
        expect(page.locator("#feeds .row").last).to_contain_text("true/personread by a tick 0 ms")
        ros_time = float(page.inner_text("#clock").split("ROS time ")[1])
        assert ros_time == pytest.approx(stopped_at, abs=0.012)


def test_two_guards_that_fail_close_together_each_have_their_own_value(robot, page):
    volts = robot.publisher(NUMBER, "volts")
    guards = '<ScriptCondition code="volts > 20"/>', '<ScriptCondition code="30 > volts"/>'
    guarded = f"<ReactiveSequence>{''.join(guards)}{job()}</ReactiveSequence>"
    robot.launch(guarded, feed("volts", type=NUMBER), on_finish="repeat")
    for value, seconds in ((24.0, 1), (19.0, 0.05), (24.0, 0.1), (31.0, 0.05), (24.0, 1)):
        volts.publish({"data": value})
        robot.advance(seconds)
    with robot.replay() as url:
        page.goto(url)
        for reason, value in (("'volts > 20' is false", 19), ("'30 > volts' is false", 31)):
            page.click("#next-failure")
            expect(page.locator("#node .fault")).to_contain_text(reason)
            expect(page.locator("#node .ports .pair").last).to_have_text(f"volts = {value}")
            expect(page.locator("#feeds code")).to_have_text(str(value))


def test_a_rule_that_breaks_loses_its_proof_and_has_the_value_that_broke_it(robot, page):
    volts = robot.publisher(NUMBER, "volts")
    given = feed("volts", type=NUMBER) | {"blackboard.n": 0, "plugins": [__name__]}
    given |= {"rules.power.node": "RosAction", "rules.power.only_while": "n == 0 || volts > 20"}
    robot.launch(
        f"<Sequence>{job()}<Spoil/>{job()}</Sequence>", given | {"topics.volts.if_stale": 0.0}
    )
    volts.publish({"data": 24.0})
    robot.open_page()
    robot.shows("#rules .pill", "holds")
    robot.job.succeed()
    robot.advance(1)
    volts.publish({"data": 19.0})
    robot.until_status("ERROR")
    volts.publish({"data": 24.0})
    robot.shows("#rules .pill", "broken")
    page.click("#rules .row")
    looks(page, 4, "error selected")
    with robot.replay() as url:
        page.goto(url)
        page.click("#next-failure")
        looks(page, 4, "error selected")
        expect(page.locator("#feeds code")).to_have_text("19")


def test_a_failure_in_the_first_tick_of_a_python_run_has_its_reading(page, tmp_path):
    tree = fed('<ScriptCondition code="battery > 0.2"/>', battery=0.15)
    with recording(tree, tmp_path):
        tick(tree)
    with view(only_file(tmp_path)) as url:
        page.goto(url)
        page.click("#next-failure")
        expect(page.locator("#node .ports .pair").last).to_have_text("battery = 0.15")


def test_after_a_restart_the_page_shows_where_the_run_will_go_on(robot, page, tmp_path):
    tree = (
        f'<Parallel><Sequence><AlwaysSuccess/>{job()}</Sequence><Sleep msec="9999999"/></Parallel>'
    )
    robot.launch(tree, checkpoint_file=str(tmp_path / "run.json"))
    robot.until(lambda: robot.robot.checkpoints.journal.flush(60) and robot.job.running)
    robot.robot.shut_down()
    robot.launch(tree, checkpoint_file=str(tmp_path / "run.json"))
    robot.open_page()
    robot.shows("#status", "paused")
    expect(page.locator(".node.paused")).to_have_count(4)
    expect(node(page, 4)).to_contain_text("goes on from here")
    robot.command("resume")
    robot.shows("#goals", "active")
    expect(page.locator(".node.running")).to_have_count(4)


def test_a_restored_python_tree_is_shown_running(page, live):
    xml = '<Sequence><AlwaysSuccess/><Sleep msec="9999999"/></Sequence>'
    before, tree = build(xml), build(xml)
    tick(before)
    _, robot = live(tree)
    with robot:
        tree.restore(before.snapshot())
        tick(tree)
    looks(page, 3, "running")


def test_a_page_that_is_opened_after_a_node_has_stuck_has_the_latest_news(robot, page, monkeypatch):
    volts = robot.publisher(NUMBER, "volts")
    wait = '<WaitUntil code="20 > volts"/>'
    steps = f"<Sequence>{job(1)}{job(2)}</Sequence><Sequence>{wait}<Block/></Sequence>"
    given = feed("volts", type=NUMBER) | {"viewer": True, "plugins": [__name__]}
    robot.run(f"<Parallel>{steps}</Parallel>", given)
    volts.publish({"data": 24.0})
    robot.until(lambda: robot.job.running)
    robot.job.succeed()
    robot.advance(28)
    (goal,) = robot.robot.ros.goals.live()
    volts.publish({"data": 19.0})

    def look_meanwhile():
        robot.open_page()
        expect(page.locator("#trouble")).to_contain_text("stuck in Parallel/Sequence[2]/Block")
        expect(page.locator("#goals .path")).to_have_text(f"RosAction[2] · {goal.id.hex()[:8]}")
        expect(page.locator("#feeds code")).to_have_text("19")
        expect(page.locator("#feeds .old")).to_contain_text("as of")

    monkeypatch.setattr(Block, "meanwhile", look_meanwhile)
    robot.advance(0.1)
    assert robot.robot.tree.nodes[-2].node_status is Status.IDLE and not robot.robot.run.error


def test_the_branch_below_an_interrupted_resumable_is_not_running(robot, page):
    low = robot.publisher(BOOL, "low")
    charge = f'<Sequence><ScriptCondition code="low"/>{job(9)}</Sequence>'
    work = f"<Resumable><Sequence><AlwaysSuccess/>{job(1)}</Sequence></Resumable>"
    robot.launch(f"<ReactiveFallback>{charge}{work}</ReactiveFallback>", feed("low", if_stale=True))
    low.publish({"data": False})
    robot.open_page()
    robot.shows(".node.running", "Resumable")
    low.publish({"data": True})
    robot.shows(".node.paused", "goes on from here")
    assert [each.get_attribute("data-uid") for each in page.locator(".node.running").all()] == [
        "1", "2", "4"
    ]  # fmt: skip


def test_a_clock_that_stops_is_not_live(robot, page):
    robot.graph.simulated_time = 1000
    robot.launch('<WaitUntil code="go"/>', feed("go", max_age=0.5), use_sim_time=True)
    robot.publisher(BOOL, "go").publish({"data": False})
    robot.open_page()
    robot.shows("#source", "Time stands still")
    expect(page.locator("#trouble")).to_contain_text("no data ages")
    expect(page.locator("body")).to_have_class("outdated")


@pytest.mark.parametrize("change", [lambda it: it.append(3), lambda it: it.__setitem__(1, 3)])
def test_a_list_that_a_node_changes_in_place_is_shown_as_it_is_now(page, live, change):
    class Change(SyncAction):
        def tick(self):
            change(self.blackboard["parts"])
            return Status.SUCCESS

    tree = build("<Change/>", Change)
    tree.blackboard["parts"] = [1, 2]
    _, robot = live(tree)
    expect(page.locator("#boards")).to_contain_text("[1, 2]")
    with robot:
        tick(tree)
    expect(page.locator("#boards")).to_contain_text("3] (changed in place)")


def test_the_queue_is_shown_and_a_failed_missions_reason_stays(robot, page):
    robot.launch(job("{n}"), WORK | {"missions.work.when_busy": "queue"})
    for number in range(1, 8):
        robot.send_goal("pkg/action/Work", "work", {"n": number})
    robot.open_page()
    robot.shows("#mission", "6 queued")
    page.click("#mission summary")
    robot.job.abort(error_msg="jammed")
    robot.until(lambda: robot.job.running)
    robot.job.succeed()
    robot.shows("#mission", "4 queued")
    expect(page.locator("#mission > .row")).to_contain_text(["n3"])
    expect(page.locator("#mission .fault")).to_contain_text("the goal on /job was aborted (jammed)")
    expect(page.get_by_text("work {n: 4}")).to_be_visible()
    robot.shows("#goals", "active")
    expect(page.locator("#goals .row")).to_be_in_viewport(ratio=1)
    robot.robot.shut_down()
    with view(min(robot.runs.iterdir())) as url:
        page.goto(url)
        page.fill("#time", "1")
        expect(page.locator("#mission > .row .pill")).to_have_text("ABORTED")


def test_a_clean_up_is_shown_and_so_is_the_wait_after_it_has_failed(robot, page, tmp_path):
    (tmp_path / "more").mkdir()
    tidy = f'<BehaviorTree ID="Tidy">{job(9)}</BehaviorTree>'
    (tmp_path / "more/tidy.xml").write_text(f'<root BTCPP_format="4">{tidy}</root>')
    given = WORK | {"missions.work.clean_up": "Tidy", "tree_folders": [str(tmp_path / "more")]}
    robot.launch(job(), given)
    robot.send_goal("pkg/action/Work", "work", {})
    robot.until(lambda: robot.job.running)
    robot.job.abort(error_msg="jammed")
    robot.open_page()
    robot.shows("#mission", "CLEANING_UP")
    expect(page.locator("#title")).to_have_text("Tidy")
    expect(page.locator("#boards")).to_contain_text("(jammed)")
    robot.until(lambda: robot.job.running)
    robot.job.abort()
    robot.shows("#mission", "No mission starts, since")


def test_a_finished_missions_recording_has_an_end_while_the_executor_goes_on(robot, page):
    robot.launch("<AlwaysSuccess/>", WORK)
    robot.send_goal("pkg/action/Work", "work", {})
    robot.open_page()
    robot.shows("#mission", "SUCCEEDED")
    eventually(robot.robot.reporter._monitors, lambda: list_runs(robot.runs))
    with view(only_file(robot.runs)) as url:
        page.goto(url)
        looks(page, 1, "success")
        expect(page.locator("#message")).to_be_hidden()


def test_a_tree_that_has_failed_in_every_round_is_listed_as_failed(robot):
    robot.launch('<Sequence><Sleep msec="300"/><AlwaysFailure/></Sequence>', on_finish="repeat")
    robot.advance(1.2)
    robot.robot.shut_down()
    (run,) = list_runs(robot.runs)
    assert (run.outcome, run.rounds) == ("FAILURE", {"FAILURE": 3})


def test_events_that_wait_are_counted_and_their_silence_is_no_fault(robot, page):
    orders = robot.publisher(NUMBER, "orders")
    tree = f'<Sequence><WaitForMessage key="orders"/>{job()}</Sequence>'
    robot.launch(tree, feed("orders", type=NUMBER, events=True))
    robot.open_page()
    robot.shows("#feeds .success", "orders0 waiting")
    for number in (7.0, 8.0, 9.0):
        orders.publish({"data": number})
    robot.shows("#feeds .success", "orders2 waiting7 (taken ")
    select(page, 2)
    expect(page.locator("#node .ports")).to_contain_text("= 7")


def test_each_reading_of_a_chosen_feed_has_its_own_topic(robot, page, tmp_path):
    (tmp_path / "next.yaml").write_text("a: b\n")
    doors = [robot.publisher(BOOL, f"/{machine}/door") for machine in "ab"]
    given = feed("door", topic="/{at}/door", if_stale=False) | {"blackboard.at": "a"}
    steps = '<WaitUntil code="door"/><Script code="at := next[at]"/><WaitUntil code="door"/>'
    robot.launch(
        f"<Sequence>{steps}</Sequence>", given | {"data.next": str(tmp_path / "next.yaml")}
    )
    robot.advance(0.5)
    doors[0].publish({"data": True})
    robot.open_page()
    robot.shows("#feeds", "/b/door")
    select(page, 2)
    expect(page.locator("#node .ports")).to_contain_text("door = true on /a/door when it ran")
    expect(page.locator("#boards")).to_contain_text('next{a: "b"}')


def test_a_stream_is_shown_as_a_goal_and_the_log_says_what_stopped_it(robot, page):
    person = robot.publisher(BOOL, "person")
    creep = '<KeepPublishing name="creep" topic_name="cmd_vel" type="pkg/msg/Speed" msg.x="0.2"/>'
    guard = '<WaitUntil name="safe" code="!person"/>'
    robot.launch(f"<ReactiveSequence>{guard}{creep}</ReactiveSequence>", feed("person"))
    person.publish({"data": False})
    robot.open_page()
    robot.shows("#goals", "/cmd_velpublishing")
    person.publish({"data": True})
    robot.shows("#log", "has ended with its stop message")
    expect(page.locator("#log")).to_contain_text("is being stopped: safe started (person = true)")
    robot.shows("#log", "safe has waited")
    expect(page.locator("#goals")).to_be_hidden()


def test_a_node_that_silence_keeps_from_acting_says_so_and_how_to_allow_it(robot, page):
    wait = '<Timeout msec="200"><WaitUntil code="estop"/></Timeout>'
    robot.launch(f"<Fallback>{wait}{job()}</Fallback>", feed("estop"), startup_timeout=0)
    robot.until_status("FAILURE")
    assert not robot.job.goals
    with robot.replay() as url:
        page.goto(url)
        page.locator("#failures .row").last.click()
        looks(page, 4, "blind selected")
        expect(page.locator("#node .fault")).to_contain_text("no data on /estop")
        expect(page.locator("#node .fault")).to_contain_text("fall_back")
        expect(page.locator("#feeds .blind")).to_contain_text("no data on /estop")
        expect(page.locator("#log")).to_contain_text("RosAction failed: it must not run")
