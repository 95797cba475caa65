"""Saving a run, and going on with it after a restart."""

import errno
import json
import logging
import random
import shutil
import threading
from pathlib import Path

import pytest

from bt_py import TreeError
from bt_py.ros import Outcome
from bt_py.transport.interface import RELIABLE
from support import delivery
from support.memory_world import job
from support.restarts import Disk, Robot

SAMPLES = Path(__file__).with_name("checkpoints")
STEPS = f"<Sequence>{job(1)}{job(2)}{job(3)}</Sequence>"


@pytest.fixture
def world(tmp_path, monkeypatch, caplog):
    world = Robot(tmp_path, Disk(monkeypatch), caplog)
    yield world
    world.disk.is_free.set()
    world.robot.shut_down()


def killed_at_step_two(world, tree=STEPS):
    world.launch(tree)
    world.reach(2)
    world.kill()


def test_it_comes_up_paused_goes_on_and_leaves_no_checkpoint(world):
    killed_at_step_two(world)
    for _ in range(2):
        world.launch()
        world.advance(10)
        assert world.robot.reporter.status == "PAUSED" and world.orders == [1, 2]
        world.kill()
    world.launch()
    assert world.command("resume").success
    world.reach(3)
    world.job.succeed()
    world.until_status("SUCCESS")
    world.advance(0.1)
    assert world.orders == [1, 2, 2, 3] and not world.file.exists()


@pytest.mark.parametrize("command", ["start", "stop", "reload"])
def test_the_operator_can_discard_it(world, command):
    killed_at_step_two(world)
    world.launch()
    assert world.command(command).success
    world.advance(1)
    assert world.orders[2:] == [1] if command == "start" else not world.file.exists()


def test_on_resume_is_honoured_and_a_failed_run_leaves_none(world):
    fails = job(2, ports='on_resume="fail"')
    killed_at_step_two(world, f"<Sequence>{job(1)}{fails}</Sequence>")
    world.launch()
    world.command("resume")
    world.advance(1)
    assert "on_resume" in world.robot.tree.failure.reason
    assert world.orders == [1, 2] and not world.file.exists()


def test_the_guards_are_asked_again(world):
    tree = f'<ReactiveSequence><ScriptCondition code="battery > 0.2"/>{STEPS}</ReactiveSequence>'
    battery = world.publisher("std_msgs/msg/Float64", "battery")
    world.launch(tree, delivery.PARAMETERS)
    battery.publish({"data": 1.0})
    world.reach(2)
    world.kill()
    world.launch(None, delivery.PARAMETERS)
    battery.publish({"data": 0.1})
    world.command("resume")
    world.until_status("FAILURE")
    assert world.orders == [1, 2]


@pytest.mark.parametrize("how", ["deactivate", "shut_down"])
def test_an_orderly_end_keeps_the_checkpoint_and_the_timers(world, how):
    world.launch(f'<Sequence>{job(1)}<Sleep msec="10000"/>{job(2)}</Sequence>')
    world.until(lambda: world.job.running)
    world.job.succeed()
    world.advance(6)
    getattr(world.robot, how)()
    world.graph.clock.advance(1000)
    world.robot.activate() if how == "deactivate" else world.launch()
    assert world.command("resume").success
    world.advance(3.8)
    assert world.orders == [1]
    world.advance(0.4)
    assert world.orders == [1, 2]


def test_a_goal_that_succeeded_in_a_pause_is_taken_after_a_restart(world):
    world.launch(job(ports='result.value="{value}" on_resume="fail"'))
    world.reach(1)
    world.job.ignore_cancels()
    world.command("pause")
    world.job.succeed(value=7)
    world.advance(0.1)
    world.kill()
    world.launch()
    world.command("resume")
    world.until_status("SUCCESS")
    assert world.orders == [1] and world.robot.tree.blackboard["value"] == 7


def killed_beside_a_stubborn_server(world, tree):
    world.launch(tree)
    world.reach(1)
    world.job.accept().ignore_cancels()
    world.kill(guardian=False)


@pytest.mark.parametrize("moment", ["before the start", "in the pause", "after the resume"])
def test_a_goal_that_succeeds_while_the_executor_is_dead_is_taken(world, moment):
    first = job(ports='result.value="{value}" on_resume="fail"')
    killed_beside_a_stubborn_server(world, f"<Sequence>{first}{job(2)}</Sequence>")
    if moment == "before the start":
        world.job.succeed(value=7)
    world.launch()
    world.advance(1)
    if moment == "in the pause":
        world.job.succeed(value=7)
    world.command("resume")
    if moment == "after the resume":
        world.advance(1)
        world.job.succeed(value=7)
    world.reach(2)
    assert world.orders == [1, 2] and world.robot.tree.blackboard["value"] == 7


def test_a_result_from_before_a_restart_is_saved_before_its_server_forgets_it(world, caplog):
    caplog.set_level(logging.INFO)
    killed_beside_a_stubborn_server(world, STEPS)
    world.job.succeed().leave()
    world.launch()
    world.command("resume")
    world.until(lambda: "waiting for the action server /job\n" in world.log)
    world.job.come_back()
    world.until(lambda: len(world.orders) == 2)
    assert world.orders == [1, 1], "a server that has restarted knows nothing of the goal"
    assert "before the restart, and its server does not know it" in world.log

    world.kill(guardian=False)
    world.job.succeed()
    world.launch()
    world.advance(1)
    assert "on /job is from before the restart, and has succeeded" in world.log
    world.kill()
    world.job.leave().come_back()
    world.launch()
    world.command("resume")
    world.reach(2)
    assert world.orders == [1, 1, 2]


def test_a_goal_that_has_outlived_a_power_cut_ends_before_it_is_sent_again(world):
    killed_beside_a_stubborn_server(world, STEPS)
    world.launch()
    world.command("resume")
    world.advance(1)
    assert world.orders == [1] and world.job.cancels == [{"order": 1}]
    world.job.obey_cancels()
    world.advance(0.2)
    assert world.orders == [1, 1]


def test_a_goal_that_succeeds_after_a_deactivation_is_taken(world):
    robot = world.launch(STEPS)
    world.reach(1)
    world.job.accept().ignore_cancels()
    robot.deactivate()
    robot.activate()
    world.advance(1)
    world.job.succeed()
    world.command("resume")
    world.reach(2)
    assert world.orders == [1, 2]


def test_the_result_of_one_round_is_not_taken_for_the_next(world):
    world.launch(f'<Repeat num_cycles="2">{job(1)}</Repeat>')
    world.reach(1)
    world.job.succeed()
    world.until(lambda: len(world.orders) == 2)
    world.kill()
    world.launch()
    world.command("resume")
    world.advance(1)
    assert world.orders == [1, 1, 1] and world.robot.reporter.status == "RUNNING"


@pytest.mark.parametrize(("is_saved", "times"), [(True, 1), (False, 2)])
def test_a_message_is_published_again_only_if_no_checkpoint_has_it(world, is_saved, times):
    say = '<RosPublish topic_name="say" type="std_msgs/msg/Int32" msg.data="1"/>'
    heard = world.node.subscribe(world.node.message_type("std_msgs/msg/Int32"), "say", RELIABLE, 10)
    world.launch(f"<Sequence>{job(1)}{say}{job(2)}</Sequence>")
    world.reach(1)
    world.advance(0.1)
    if not is_saved:
        world.disk.is_free.clear()
    world.job.succeed()
    world.advance(0.1)
    world.kill()
    world.launch()
    world.command("resume")
    world.reach(2)
    assert len(heard.take(10)) == times and world.orders.count(1) == 1


@pytest.mark.parametrize("disk_recovers", [True, False])
def test_a_client_is_answered_only_when_no_restart_could_go_on(world, disk_recovers):
    mission = {"missions.work.type": "pkg/action/Work", "missions.work.tree": "Main"}
    world.launch(job(1), mission)
    goal = world.send_goal("pkg/action/Work", "work", {})
    world.reach(1)
    world.disk.is_free.clear()
    goal.cancel()
    world.advance(30)
    assert goal.outcome is None
    if disk_recovers:
        world.disk.is_free.set()
        assert world.until(lambda: goal.outcome) is Outcome.CANCELED
    world.kill()
    assert world.launch(None, mission).reporter.status == ("IDLE" if disk_recovers else "PAUSED")


def test_a_goal_waits_for_its_checkpoint_and_the_ticks_do_not(world):
    world.launch(STEPS)
    world.reach(1)
    world.disk.is_free.clear()
    world.job.succeed()
    ticks = world.robot.runner.ticks
    world.advance(10)
    assert world.orders == [1] and world.robot.runner.ticks >= ticks + 190
    assert world.log.count("slow write") == 1
    world.disk.is_free.set()
    world.advance(0.002)  # far less than a tick period
    assert world.orders == [1, 2]


def test_a_branch_that_moves_in_every_tick_does_not_keep_a_goal_back(world):
    busy = '<Repeat num_cycles="-1"><AlwaysSuccess/></Repeat>'
    world.launch(f"<Parallel>{busy}{STEPS}</Parallel>")
    world.reach(3)
    assert world.orders == [1, 2, 3]


def test_ticks_that_only_wait_write_nothing(world):
    waits = f'<Parallel><Sleep msec="999999"/><Timeout msec="999999">{job()}</Timeout></Parallel>'
    world.launch(f'<ReactiveSequence><Script code="x := 1"/>{waits}</ReactiveSequence>')
    world.advance(30)
    assert world.disk.writes == 1


def test_a_write_that_fails_pauses_the_run_until_one_succeeds(world):
    world.launch(STEPS)
    world.reach(1)
    world.disk.error = OSError(errno.ENOSPC, "No space left on device")
    world.job.succeed()
    for _ in range(2):
        world.advance(10)
        assert world.robot.reporter.status == "PAUSED" and world.orders == [1]
        assert 0 < world.log.count("No space left") < 6
        world.command("resume")
    world.advance(0.5)
    world.disk.error = None
    world.command("resume")
    world.reach(2)
    assert world.orders == [1, 2]


def test_the_same_tree_in_another_layout_is_the_same_tree(world):
    killed_at_step_two(world)
    again = STEPS.replace("><", ">\n  <!-- a step -->\n<").replace("/>", ' _description="x"/>')
    world.file.write_bytes(b"\xef\xbb\xbf" + world.file.read_bytes().replace(b"\n", b"\r\n"))
    assert world.launch(again).reporter.status == "PAUSED"


def assert_refused(world, why, tree=None):
    content = world.file.read_bytes()
    for restart in range(2):
        if restart:
            world.kill()
        robot = world.launch(tree)
        world.advance(10)
        assert why in world.log and "Traceback" not in world.log
        assert [each.read_bytes() for each in world.file.parent.glob("*.refused-*")] == [content]
        assert robot.reporter.status == "IDLE" and world.file.read_bytes() == content
        assert not robot.tree.running_leaves() and not dict(robot.tree.blackboard)
    assert world.command("start").success
    assert world.until(lambda: world.job.running) == [{"order": 1}]


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda raw: b"", "damaged"),
        (lambda raw: raw[: len(raw) // 2], "damaged"),
        (lambda raw: b"\xff\x00" + raw, "damaged"),
        (lambda raw: b"[" * 100_000, "damaged"),
        (lambda raw: raw.replace(b'"node": 3', b'"node": 4'), "checksum"),
        (lambda raw: raw.replace(b'"version": 2', b'"version": 3'), "version 3"),
        (lambda raw: b"[1]", "not a checkpoint"),
    ],
)
def test_a_damaged_checkpoint_is_refused_until_somebody_decides(world, damage, why):
    killed_at_step_two(world)
    world.file.write_bytes(damage(world.file.read_bytes()))
    assert_refused(world, why)


def test_the_checkpoint_of_another_tree_is_refused_until_somebody_decides(world):
    killed_at_step_two(world)
    assert_refused(world, "Main has changed", f"<Sequence>{job(1)}{job(3)}</Sequence>")


def test_a_value_that_cannot_be_stored_is_reported_then_and_after_the_restart(world):
    world.launch(STEPS).tree.blackboard.update(plain=1, door=threading.Lock())
    world.reach(3)
    assert world.log.count("the key 'door': a lock cannot be stored") == 1
    world.kill()
    assert_refused(world, "the key 'door'")


def test_a_checkpoint_that_fits_only_in_part_changes_nothing(world):
    world.launch(STEPS).tree.blackboard.update(first=1, battery=2)
    world.reach(2)
    world.kill()
    robot = world.launch(None, delivery.PARAMETERS)
    assert "'battery' is fed" in world.log and robot.reporter.status == "IDLE"
    assert robot.tree.blackboard["done"] == 0 and "first" not in robot.tree.blackboard


def test_a_list_that_is_changed_in_place_is_saved_and_so_is_a_large_one_written_or_resized(world):
    board = world.launch(STEPS).tree.blackboard
    board.update(small=[], large=list(range(5000)), stops=list(range(5000)))
    world.reach(1)
    board["stops"].pop(0)
    board["small"].append(1)
    board["large"] += [-1]
    world.reach(3)
    world.kill()
    assert dict(world.launch().tree.blackboard) == dict(board)


def test_a_long_loop_goes_on_with_the_right_items_in_each_of_its_runs(world):
    pick = '<Sequence><Script code="n := stop.0"/>' + job("{n}") + "</Sequence>"
    loop = f'<Loop queue="{{stops}}" value="{{stop}}">{pick}</Loop>'
    tree = f'<Repeat num_cycles="2">{loop}</Repeat>'
    stops = [[n, *["é"] * 400] for n in range(1, 7)]
    world.launch(tree).tree.blackboard["stops"] = stops
    world.reach(2)
    stops[3][0] = 40
    world.robot.tree.blackboard["stops"] = stops
    for order in (3, 6, 2):
        world.reach(order)
        world.kill()
        world.launch()
        world.command("resume")
    world.reach(6)
    assert world.orders == [1, 2, 3, 3, 40, 5, 6, 6, 1, 2, 2, 3, 40, 5, 6]


def test_a_large_value_is_turned_into_text_only_once(world, monkeypatch):
    dumps, lengths = json.dumps, []

    def noting(data):
        lengths.append(len(text := dumps(data)))
        return text

    monkeypatch.setattr(json, "dumps", noting)
    world.launch(STEPS).tree.blackboard["large"] = [0.5] * 5000
    world.reach(3)
    assert world.disk.writes >= 3 and sum(length > 5000 for length in lengths) == 1


def test_a_path_that_cannot_be_used_is_refused_at_the_start(world):
    world.file.mkdir(parents=True)
    with pytest.raises(TreeError, match=r"checkpoint_file.*not a file"):
        world.launch(STEPS)


def test_the_stored_sample_of_version_1_goes_on(world):
    world.file.parent.mkdir()
    shutil.copy(SAMPLES / "version_1.json", world.file)
    assert json.loads(world.file.read_text())["version"] == 1
    board = world.launch((SAMPLES / "version_1.xml").read_text()).tree.blackboard
    assert board["note"] == {"bytes": b"\x00\xff", "pair": (1, float("inf"))}
    world.command("resume")
    world.reach(31)
    world.job.succeed()
    world.until_status("SUCCESS")
    assert world.orders == [21, 30, 31] and board["picked"] == 3


def test_a_mission_outlasts_100_kills(world):
    rng, steps, ledger = random.Random(1), 300, delivery.Ledger(world.file)
    dock, battery = world.server("dock"), world.publisher("std_msgs/msg/Float64", "battery")
    seen = 0

    def step(last):
        """Let the executor, the disk, the servers and the battery each do something, or not."""
        nonlocal seen
        world.disk.is_free.set() if rng.random() < 0.5 else world.disk.is_free.clear()
        world.advance(0.01)
        for order in world.orders[seen:]:
            ledger.goal_came(order)
        seen = len(world.orders)
        if world.job.running and world.job.running[-1].order < last and rng.random() < 0.4:
            ledger.goal_succeeded(world.job.running[-1].order)
            world.job.succeed()
        world.job.ignore_cancels() if rng.random() < 0.7 else world.job.obey_cancels()
        if dock.running and rng.random() < 0.4:
            dock.succeed()
        if rng.random() < 0.3:
            battery.publish({"data": 0.1 if rng.random() < 0.1 else 1.0})

    world.launch(delivery.mission(steps), delivery.SERVED)
    world.send_goal(delivery.TYPE, "deliver", {"order": 1})
    battery.publish({"data": 1.0})
    world.reach(0)
    for _ in range(100):
        for _ in range(rng.randrange(50)):
            step(last=steps - 1)
        world.kill()
        ledger.executor_killed()
        while dock.running:
            dock.cancel()
        assert world.launch(None, delivery.SERVED).reporter.status == "PAUSED"
        assert world.command("resume").success
    assert ledger.succeeded > 50 and len(dock.goals) > 10
    for _ in range(100_000):
        if world.robot.run.under_way:
            step(last=steps)
    assert world.robot.reporter.status == "SUCCESS"
    assert ledger.succeeded == world.robot.tree.blackboard["done"] == steps
