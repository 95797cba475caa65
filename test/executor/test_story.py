"""The executor's log tells what happened and why, on a manual clock."""

import logging
import random
from contextlib import closing

import pytest

from bt_py import Factory, SyncAction
from bt_py.cli import main
from bt_py.monitor.log.repeats import BURST, WINDOW, RepeatLimiter
from bt_py.monitor.replay import Replay, find_recording
from support.memory_world import MemoryWorld, job
from support.scripted import document

DRIVE = job(ports="").replace("<RosAction ", '<RosAction name="Drive" ')
SLEEP = '<Sleep msec="9000"/>'
_FEED = {"topic": "estop", "type": "std_msgs/msg/Bool", "field": "data", "max_age": 1e6}
ESTOP = {f"topics.estop.{name}": value for name, value in (_FEED | {"if_stale": False}).items()}


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


@pytest.fixture
def told(caplog):
    caplog.set_level(logging.INFO, "bt_py")
    return lambda *words: [line for line in caplog.messages if all(w in line for w in words)]


def branch(tag, *children, ports=""):
    return f'<{tag} name="Top" {ports}>{"".join(children)}</{tag}>'


def check(code):
    return f'<ScriptCondition name="Guard" code="{code}"/>'


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        (branch("ReactiveSequence", check("!estop"), DRIVE),
         "Guard: '!estop' is false (estop = true)"),
        (branch("ReactiveFallback", check("estop"), DRIVE), "Guard succeeded (estop = true)"),
        (
            branch("ReactiveSequence", f'<Fallback>{check("!estop")}<Sleep msec="900"/></Fallback>',
                   f"<Sequence>{DRIVE}</Sequence>"),
            "Guard: '!estop' is false (estop = true)",
        ),
        (
            branch("ReactiveSequence", f'<Fallback>{check("!estop")}<Sleep msec="900"/></Fallback>',
                   f"<Resumable><Sequence><Sequence>{DRIVE}</Sequence></Sequence></Resumable>"),
            "Guard: '!estop' is false (estop = true)",
        ),
        (branch("Sequence", DRIVE, ports='_while="!estop"'),
         "the _while of Top is false (estop = true)"),
        (
            branch("ReactiveSequence", check("1"), f'<Timeout msec="500">{DRIVE}</Timeout>'),
            "Timeout: ",
        ),
    ],
)  # fmt: skip
def test_a_cancel_names_its_cause(world, told, tree, cause):
    server, button = world.server(), world.publisher("std_msgs/msg/Bool", "estop")
    world.run(tree, ESTOP, startup_timeout=0)
    world.until(lambda: server.goals)
    button.publish({"data": True})
    world.until(lambda: told("has stopped"))
    sent, cancelled, stopped = told("the goal of Drive on /job")
    assert sent.endswith("was sent") and stopped.endswith("has stopped")
    assert f"is being cancelled: {cause}" in cancelled


@pytest.mark.parametrize(("command", "cause"), [("stop", "stopped"), ("pause", "paused")])
def test_so_does_one_by_the_operator(world, told, command, cause):
    server = world.server()
    world.run(branch("Sequence", DRIVE))
    world.until(lambda: server.goals)
    world.command(command)
    assert told("cancelled") == [
        f"the goal of Drive on /job is being cancelled: the run was {cause}"
    ]


def test_a_goal_that_was_held_back_is_told_after_the_end_that_it_waited_for(world, told):
    server = world.server().ignore_cancels()
    world.run(branch("Sequence", DRIVE))
    world.until(lambda: server.goals)
    world.command("start")
    world.advance(0.5)
    server.succeed()
    world.until(lambda: len(told("was sent")) == 2)
    ended, sent = told("the goal of")[-2:]
    assert ended.endswith("succeeded before the cancel took effect") and sent.endswith("was sent")


def test_each_of_several_ticks_in_a_row_has_its_own_lines(world, told):
    server, button = world.server(), world.publisher("std_msgs/msg/Bool", "estop")
    hasty = DRIVE.replace("/>", 'wait_for_cancels="false"/>')
    guarded = branch("ReactiveSequence", check("!estop"), hasty)
    tree = f'<RetryUntilSuccessful num_attempts="-1">{guarded}</RetryUntilSuccessful>'
    feed = {"topics.estop.wake": True, "topics.estop.if_stale": True}
    world.run(tree, ESTOP | feed, startup_timeout=0)
    button.publish({"data": True})
    world.advance(1)
    for pressed in (False, True, False):
        button.publish({"data": pressed})
    world.until(lambda: told("is being cancelled"))
    assert server.goals
    assert told("is being cancelled")[0].endswith("Guard: '!estop' is false (estop = true)")


def test_a_pause_and_a_goal_that_is_left_to_finish(world, told):
    server, button = world.server(), world.publisher("std_msgs/msg/Bool", "estop")
    mission = {"missions.work.type": "pkg/action/Work", "missions.work.tree": "Main"}
    world.run(branch("Sequence", DRIVE.replace("/>", 'finish_if="!estop"/>')), ESTOP | mission)
    button.publish({"data": False})
    goal = world.send_goal("pkg/action/Work", "work", {"bay": 3})
    world.until(lambda: server.goals)
    world.command("pause")
    button.publish({"data": True})
    world.until(lambda: told("has stopped"))
    world.command("resume")
    goal.cancel()
    world.until(lambda: goal.outcome)
    lines = [line.removeprefix("the goal of Drive on /job ") for line in told()]
    lines = [line for line in lines if not line.startswith(("waiting", "running"))]
    assert lines[:7] == [
        "the mission work begins with {bay: 3}",
        "was sent",
        "Main is paused",
        "is left to finish: the run was paused",
        "is being cancelled: its finish_if no longer holds",
        "has stopped",
        "Main goes on",
    ]
    assert "the mission work was stopped: its client cancelled it" in lines


def test_each_failed_drive_is_told_and_the_last_line_has_the_first_cause(world, told):
    server = world.server()
    back_off = '<ForceFailure><Log message="backing off" level="WARN"/></ForceFailure>'
    attempt = f"<Fallback>{check('0')}{DRIVE}{back_off}</Fallback>"
    made_good = "<ForceSuccess><AlwaysFailure/></ForceSuccess>"
    retry = f'<RetryUntilSuccessful name="Retry" num_attempts="4">{attempt}</RetryUntilSuccessful>'
    world.run(branch("Sequence", made_good, retry))
    for count in range(4):
        world.until(lambda count=count: len(server.goals) > count)
        server.abort(error_msg="blocked")
    world.until_status("FAILURE")
    drive = "Drive"
    once = [
        f"the goal of {drive} on /job was sent",
        f"the goal of {drive} on /job was aborted",
        f"{drive} failed: the goal on /job was aborted (blocked)",
        "Log: backing off",
    ]
    *story, last = [line for line in told() if "Drive" in line or "backing off" in line]
    assert story == once * 4
    assert "finished with FAILURE: ForceFailure: " in last
    assert last.endswith(f"the first cause was {drive}: the goal on /job was aborted (blocked)")
    assert len(told("Guard failed")) == 1


@pytest.mark.parametrize(
    ("tree", "end"),
    [
        ("<AlwaysFailure/>", "has failed: AlwaysFailure: AlwaysFailure returned FAILURE"),
        ('<AlwaysFailure _skipIf="true"/>', "was skipped"),
        ("<Script code=\"x := 1; x := x + 'a'\"/>", "has ended with an error: "),
        ("<AlwaysSuccess/>", "has succeeded"),
    ],
)
def test_a_missions_last_line_says_how_it_ended(world, told, tree, end):
    world.run(tree, {"missions.work.type": "pkg/action/Work", "missions.work.tree": "Main"})
    goal = world.send_goal("pkg/action/Work", "work", {})
    world.until(lambda: goal.outcome)
    assert told("the mission")[-1].startswith(f"the mission work {end}")


def test_a_cancel_and_a_request_go_out_before_their_tick_is_worded(world, told):
    server, button = world.server(), world.publisher("std_msgs/msg/Bool", "estop")
    guarded = f"<ReactiveSequence>{check('!estop')}{DRIVE}</ReactiveSequence>"
    tree = branch(
        "Sequence", '<Log message="off we go"/>', f"<Fallback>{guarded}{SLEEP}</Fallback>"
    )
    robot, goals_by_then = world.run(tree, ESTOP | {"topics.estop.wake": True}), {}
    robot.runner.run_logger.listeners.append(
        lambda _, text: goals_by_then.update({text: [g.blocking for g in robot.ros.goals.live()]})
    )
    button.publish({"data": False})
    world.until(lambda: server.running)
    button.publish({"data": True})
    world.until(lambda: told("Guard failed"))
    assert goals_by_then["Log: off we go"] == [False]
    assert goals_by_then[told("Guard failed")[0]] == [True]


def test_the_feeds_are_looked_at_once_for_all_the_lines_of_a_tick(world, told, monkeypatch):
    lines = (f'<Log message="line {number}"/>' for number in range(20))
    robot = world.run(branch("Sequence", '<WaitUntil code="go"/>', *lines, check("!estop"), SLEEP),
                      ESTOP | {"blackboard.go": False}, startup_timeout=0)  # fmt: skip
    world.until_status("RUNNING")
    looks = []
    monkeypatch.setattr(robot.tree.blackboard.feeds["estop"], "trouble", lambda: looks.append(1))
    robot.tree.blackboard["go"] = True
    robot.runner.tick()
    assert (len(told(": line ")), len(looks)) == (20, 1)


def test_a_loop_does_not_fill_the_log(world, told):
    world.run('<Sequence><Log message="hi"/><AlwaysFailure/></Sequence>', on_finish="repeat")
    world.advance(WINDOW + 2)
    assert len(told("Log: hi")) == len(told("finished with")) == BURST + 1
    assert told("Log: hi")[-1].endswith("more times]")


def test_a_feed_that_falls_silent_and_returns(world, told):
    button = world.publisher("std_msgs/msg/Bool", "estop")
    world.run('<WaitUntil code="estop"/>', ESTOP | {"topics.estop.max_age": 2.5})
    for pause in (5, 2):
        button.publish({"data": False})
        world.advance(pause)
    assert told("the feed") == [
        "the feed estop has no data on /estop: its last message is older than 2.5 s",
        "the feed estop has data again",
    ]


def test_a_silence_that_ends_the_run_is_told_although_if_stale_hides_it(world, told):
    button = world.publisher("std_msgs/msg/Bool", "estop")
    stale = {"topics.estop.max_age": 0.3, "topics.estop.if_stale": True}
    world.run(branch("ReactiveSequence", check("!estop"), '<Sleep msec="9000"/>'), ESTOP | stale)
    button.publish({"data": False})
    world.until_status("FAILURE")
    assert told("estop")[-3:-1] == [
        "the feed estop has no data on /estop: its last message is older than 0.3 s",
        "Guard failed: '!estop' is false (estop has no data, so counts as true)",
    ]


def test_a_feed_returns_before_the_goal_that_waited_for_it_is_sent(world, told):
    button, server = world.publisher("std_msgs/msg/Bool", "estop"), world.server("job")
    world.run(branch("Sequence", '<WaitUntil code="estop"/>', DRIVE), ESTOP)
    world.advance(10.2)
    button.publish({"data": True})
    world.until(lambda: server.running)
    assert told("the ")[-2:] == [
        "the feed estop has data again",
        "the goal of Drive on /job was sent",
    ]


def test_each_run_tells_of_a_feed_that_is_still_silent(world, told):
    world.run('<WaitUntil code="estop"/>', ESTOP)
    world.advance(10)
    world.command("stop")
    world.command("start")
    world.advance(10)
    assert len(told("the feed estop has no data")) == 2


def test_no_rate_is_recorded_for_a_second_in_which_the_tree_partly_stood_still(world, tmp_path):
    server = world.server("job")
    steps = '<Sleep msec="300"/>', f'<Fallback>{DRIVE}<Sleep msec="9000"/></Fallback>'
    world.run(branch("Sequence", *steps), record_dir=str(tmp_path / "runs"))
    world.until(lambda: server.running)  # the facts are recorded whenever a goal changes
    world.advance(3)
    server.abort()
    world.advance(0.2)
    world.robot.shut_down()
    with closing(Replay(find_recording(tmp_path / "runs"))) as replay:
        facts = [record["facts"] for record in replay.records() if "facts" in record]
    rates = [each["measured_rate"] for each in facts if "measured_rate" in each]
    assert rates and all(rate == pytest.approx(20, abs=1) for rate in rates)


def test_debug_level_has_every_transition(world, caplog):
    caplog.set_level(logging.DEBUG, "bt_py")
    world.run(branch("Sequence", check("1"), '<Sleep msec="100"/>'))
    world.until_status("SUCCESS")
    assert [each.message for each in caplog.records if each.levelname == "DEBUG"] == [
        "Guard: IDLE -> SUCCESS",
        "Sleep: IDLE -> RUNNING",
        "Top: IDLE -> RUNNING",
        "Sleep: RUNNING -> SUCCESS",
        "Top: RUNNING -> SUCCESS",
    ]


def test_success_if_shows_its_script_and_values(world):
    server = world.server()
    robot = world.run(job(ports='success_if="fit.score > @wanted"'), {"blackboard.wanted": 0.9})
    world.until(lambda: server.goals)
    server.succeed(fit={"score": 0.25})
    world.until_status("FAILURE")
    shown = "'fit.score > @wanted' with fit.score = 0.25, @wanted = 0.9"
    assert robot.tree.failure.reason == f"success_if is false for /job's reply: {shown}"


def test_the_wait_before_the_first_tick_says_what_is_missing(world, told):
    say = '<RosPublish topic_name="progress" type="std_msgs/msg/String"/>'
    world.run(branch("Sequence", say, DRIVE))
    assert world.until(lambda: told("waiting for")) == [
        "waiting for a subscriber on /progress, the action server /job"
    ]


def test_log_fills_in_values_and_never_fails(told):
    text = "{n} at {pose.x}, {gone} {pose.z} {not a key} %s {words}"
    tree = Factory().from_text(
        f'<root BTCPP_format="4"><BehaviorTree ID="T"><Log message="{text}"/></BehaviorTree></root>'
    )
    tree.blackboard.update(n=3, pose={"x": 1.5}, words="two\nlines {n}")
    assert tree.tick().name == "SUCCESS"
    assert told() == ["Log: 3 at 1.5, <no value> <no value> {not a key} %s two lines {n}"]


def test_a_plugin_may_have_its_own_log_node():
    class Log(SyncAction):
        def tick(self):
            return self.fail("mine")

    factory = Factory()
    factory.register(Log)
    tree = factory.from_text(
        '<root BTCPP_format="4"><BehaviorTree ID="T"><Log/></BehaviorTree></root>'
    )
    tree.tick()
    assert tree.failure.reason == "mine"


@pytest.mark.parametrize("seed", range(20))
def test_folding_accounts_for_every_line(seed):
    rng, lines, now = random.Random(seed), [], 0.0
    limiter = RepeatLimiter(lambda _, text: lines.append(text), lambda: now)
    for _ in range(500):
        now += rng.expovariate(1 + seed)
        limiter.write(logging.INFO, rng.choice("abc"))
    limiter.flush()
    assert sum(int(line[3:].split()[0]) if "[" in line else 1 for line in lines) == 500
    assert len(lines) <= 3 * (BURST + 1) * (now / WINDOW + 1)


def test_so_may_a_palette(tmp_path):
    tree, palette = tmp_path / "tree.xml", tmp_path / "nodes.xml"
    tree.write_text(document('<Log text="hi"/>'))
    model = '<Action ID="Log"><input_port name="text"/></Action>'
    palette.write_text(f'<root BTCPP_format="4"><TreeNodesModel>{model}</TreeNodesModel></root>')
    assert main(["check", str(tree), "--models", str(palette)]) == 0
