"""AsyncAction, with played servers."""

import asyncio
import contextlib
import random
import subprocess
import sys

import pytest

from bt_py import AsyncAction, CallFailed, Input, TimedOut, TreeError
from bt_py.cli import main
from bt_py.ros import Outcome
from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from support.scripted import document

JOB, CALL = "pkg/action/Job", "pkg/srv/Call"


def kit(run, body="<Do/>", **options):
    cls = type("Do", (AsyncAction,), {"run": run, "level": Input(float, default=0.0)})
    return load(document(body), plugins=cls, **options)


def fed(run, body='<Do level="{level}"/>'):
    return kit(run, body, feeds={"level": 1.0})


async def one_goal(self):
    await self.call_action(JOB, "job")


async def one_call(self):
    await self.call_service(CALL, "call")


def test_importing_it_imports_no_ros():
    code = "import sys; from bt_py import AsyncAction; assert 'rclpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "play",
    [
        lambda server: server.abort(error_code=7, error_msg="jammed"),
        lambda server: server.cancel(),
        lambda server: server.reject(),
        lambda server: server.hold(),
        lambda server: server.leave(),
        lambda server: server.succeed(success=False, message="no"),
    ],
)
def test_a_goal_fails_when_and_as_a_ros_action_does(play):
    ends = []
    for body in ("<Do/>", f'<RosAction action_name="job" type="{JOB}"/>'):
        tree = kit(one_goal, body)
        server = tree.server("job")
        tree.tick()
        play(server)
        assert tree.run() is FAILURE
        ends.append((tree.failure.reason, tree._clock.now()))
    assert ends[0] == ends[1]


@pytest.mark.parametrize("play", [lambda s: s.reply(success=False), lambda s: s.leave()])
def test_a_call_fails_as_a_ros_service_does(play):
    reasons = set()
    for body in ("<Do/>", f'<RosService service_name="call" type="{CALL}"/>'):
        tree = kit(one_call, body)
        service = tree.service("call")
        tree.tick()
        play(service)
        assert tree.run() is FAILURE
        reasons.add(tree.failure.reason)
    assert len(reasons) == 1


def test_the_exception_has_the_outcome_and_the_result():
    async def run(self):
        with pytest.raises(CallFailed) as caught:
            await one_goal(self)
        assert (caught.value.outcome, caught.value.result.code) == (Outcome.ABORTED, 3)

    tree = kit(run)
    tree.tick()
    tree.server("job").abort(code=3)
    assert tree.tick() is SUCCESS


def test_the_next_goal_waits_for_one_that_has_timed_out_and_a_function_keeps_it_fresh():
    async def run(self):
        with contextlib.suppress(TimedOut):
            await self.within(1, one_goal(self))
        await self.call_action(JOB, "next", lambda: {"level": self.level})

    tree = fed(run)
    tree.feed("level", 1.0)
    job = tree.server("job").ignore_cancels()
    tree.run(2)
    assert job.cancels and not tree.server("next").goals
    tree.feed("level", 2.0)
    job.obey_cancels()
    tree.tick()
    assert tree.server("next").goals == [{"level": 2.0}]


@pytest.mark.parametrize("second", ["succeed", "abort"])
def test_all_of_gives_results_in_order_or_cancels_the_rest(second):
    async def run(self):
        results = await self.all_of(self.call_action(JOB, "a"), self.call_action(JOB, "b"))
        assert [each.n for each in results] == [1, 2]

    tree = kit(run)
    tree.tick()
    getattr(tree.server("b"), second)(n=2)
    if second == "abort":
        assert tree.tick() is FAILURE and tree.server("a").cancels
        assert tree.failure.reason == "the goal on /b was aborted"
    else:
        assert tree.tick() is RUNNING
        tree.server("a").succeed(n=1)
        assert tree.tick() is SUCCESS


def test_no_feedback_is_lost_while_the_loop_waits_and_a_goal_left_behind_is_cancelled():
    heard = []

    async def run(self):
        async for feedback in self.call_action(JOB, "job"):
            heard.append(feedback.n)
            await self.sleep(1)
            if feedback.n == 3:
                break

    tree = kit(run)
    tree.tick()
    job = tree.server("job").feedback(n=1).feedback(n=2)
    tree.tick()
    job.feedback(n=3)
    assert tree.run() is SUCCESS and heard == [1, 2, 3] and job.cancels


def test_a_loop_over_feedback_raises_if_the_goal_fails():
    async def run(self):
        async for _ in self.call_action(JOB, "job").options(feedback_timeout=2):
            pass

    tree = kit(run)
    assert tree.run() is FAILURE and tree.failure.reason == "no feedback from /job for 2 s"
    assert tree.server("job").cancels


def test_waiting_for_a_message_ignores_the_one_that_is_there():
    async def run(self):
        assert await self.wait_for_message("level") == 2.0

    tree = fed(run)
    tree.feed("level", 1.0)
    assert tree.tick() is RUNNING and tree.tick() is RUNNING
    tree.feed("level", 2.0)
    assert tree.tick() is SUCCESS


@pytest.mark.parametrize("is_silent", [False, True])
@pytest.mark.parametrize("limit", ["within", "Timeout"])
def test_running_out_of_time_on_a_silent_topic_is_no_data(limit, is_silent):
    async def run(self):
        await self.within(1 if limit == "within" else 9, self.wait_until(lambda: self.level > 5))

    tree = fed(run, '<Timeout msec="2000"><Do level="{level}"/></Timeout>')
    if not is_silent:
        tree.feed("level", 1.0)
    assert tree.run() is FAILURE and tree.failure.no_data == is_silent


@pytest.mark.parametrize("cause", ["halt", "silence"])
def test_a_finally_reads_last_values_and_its_calls_go_out_in_order(cause):
    async def run(self):
        try:
            while self.level:
                await self.sleep(0)
        finally:
            await self.call_service(CALL, "first", level=self.level)
            await self.sleep(9)
            await self.call_service(CALL, "second")

    tree = fed(run)
    tree.feed("level", 4.0)
    tree.tick()
    tree.silence("level", age=5)
    if cause == "halt":
        tree.halt()
    else:
        assert tree.tick() is FAILURE and tree.failure.no_data
    tree.advance(1)
    first, second = tree.service("first"), tree.service("second")
    assert first.requests == [{"level": 4.0}] and not second.requests
    first.reply()
    tree.advance(0.1)
    assert len(second.requests) == 1


def test_a_halted_finally_sends_a_brake_at_once_and_no_goal(caplog):
    @contextlib.asynccontextmanager
    async def braking(self):
        try:
            yield
        finally:
            await self.call_action(JOB, "home")
            await self.call_service(CALL, "brake").options(wait_for_cancels=False)

    async def run(self):
        async with braking(self):
            await one_goal(self)

    tree = kit(run)
    tree.server("job").ignore_cancels()
    tree.tick()
    tree.halt()
    assert len(tree.service("brake").requests) == 1
    tree.advance(10)
    assert not tree.server("home").goals and "no goal was sent to /home" in caplog.text
    assert "/brake after a halt got no reply" in caplog.text


def test_the_next_request_comes_after_a_halted_nodes_call():
    async def run(self):
        try:
            await self.call_service(CALL, "mode", on=True)
        finally:
            await self.call_service(CALL, "mode", on=False)

    tree = kit(run)
    tree.tick()
    tree.halt()
    tree.run(1)
    mode = tree.service("mode").reply()
    tree.tick()
    assert [each.on for each in mode.requests] == [True, False, True]


def test_no_loop_holds_up_a_tick_or_a_halt():
    async def run(self):
        try:
            while True:
                await self.wait_until(lambda: True)
        finally:
            while True:
                await self.sleep(1)

    tree = kit(run)
    assert tree.run(1) is RUNNING
    with pytest.raises(TreeError, match="goes on awaiting after a halt"):
        tree.halt()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda self: asyncio.sleep(1), "no asyncio loop; await self.call_action"),
        (lambda self: asyncio.sleep(0), "no asyncio loop"),
        (lambda self: self.within(1, asyncio.Event().wait()), "no asyncio loop"),
        (lambda self: self.all_of(3), "cannot wait for a int"),
        (lambda self: self.wait_until(True), "needs a function"),
        (lambda self: self.sleep(-1), "0 or more"),
        (lambda self: self.wait_for_message("levle"), "did you mean 'level'"),
        (lambda self: self.call_action(JOB, "a b"), "not a valid action name"),
        (lambda self: self.call_action(JOB, "a") and self.sleep(0), "lacks an `await`"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    async def run(self):
        await mistake(self)

    with pytest.raises(TreeError, match=message):
        fed(run).run()


def test_a_run_that_is_no_coroutine_is_refused_at_load():
    with pytest.raises(TreeError, match="must define `async def run`"):
        kit(lambda self: None)


@pytest.mark.parametrize("finishes", ["in the pause", "after it"])
@pytest.mark.parametrize("finish_if", [None, lambda: True])
def test_a_first_goal_that_succeeds_in_spite_of_a_pause_is_not_sent_again(finishes, finish_if):
    async def run(self):
        assert (await self.call_action(JOB, "job").options(finish_if=finish_if)).n == 7

    tree = kit(run)
    job = tree.server("job").ignore_cancels()
    tree.tick()
    tree.pause()
    tree.resume()
    if finishes == "after it":
        tree.run(1)
    job.succeed(n=7)
    assert tree.run() is SUCCESS and len(job.goals) == 1
    assert bool(job.cancels) == (finish_if is None)


def test_after_a_pause_only_calls_marked_once_are_left_out_until_a_real_halt():
    async def run(self):
        await self.call_action(JOB, "go")
        await self.call_action(JOB, "pick").options(once=True)
        await self.call_action(JOB, "go")

    tree = kit(run)
    go, pick = tree.server("go").ignore_cancels(), tree.server("pick")
    for server in (go, pick):
        tree.tick()
        server.succeed()
    tree.tick()
    tree.pause()
    go.succeed()
    tree.resume()
    for _ in range(2):
        assert tree.tick() is RUNNING
        go.succeed()
    assert tree.tick() is SUCCESS and (len(go.goals), len(pick.goals)) == (4, 1)
    tree.tick()
    go.succeed()
    tree.tick()
    assert len(pick.goals) == 2


@pytest.mark.parametrize("seed", range(40))
def test_whatever_is_awaited_no_goal_outlives_the_node_and_every_finally_runs(seed):
    dice, depth = random.Random(seed), []

    async def step(self, level):
        depth.append(level)
        try:
            parts = lambda: [step(self, level + 1) for _ in range(dice.randint(1, 3))]  # noqa: E731
            choices = [
                lambda: self.call_action(JOB, dice.choice("ab")),
                lambda: self.sleep(dice.random()),
                lambda: self.all_of(*parts()),
                lambda: self.first_of(*parts()),
                lambda: self.within(dice.random(), step(self, level + 1)),
            ]
            await dice.choice(choices[: 2 if level > 2 else None])()
        finally:
            depth.pop()

    async def run(self):
        await self.all_of(step(self, 0), step(self, 0))

    tree = kit(run)
    servers = [tree.server("a"), tree.server("b")]
    for _ in range(40):
        tree.advance(0.1)
        is_over = tree.tick() is not RUNNING
        if not is_over and dice.random() < 0.1:
            is_over = True
            if dice.random() < 0.5:
                tree.halt()
            else:
                tree.pause()
                tree.resume()
        if is_over:
            tree.advance(0)
            assert not depth and not any(server.running for server in servers)
        elif (server := dice.choice(servers)).running and dice.random() < 0.4:
            dice.choice([server.succeed, server.abort])()
    tree.halt()


@pytest.mark.parametrize(("control", "code"), [("ReactiveSequence", 0), ("Sequence", 1)])
def test_verify_sees_a_node_that_acts(control, code, tmp_path):
    (tmp_path / "drive.py").write_text(
        "from bt_py import AsyncAction, Facts\n"
        "class Drive(AsyncAction):\n"
        "    node_facts = Facts(may_finish=False)\n"
        "    async def run(self):\n"
        "        raise SystemExit('a proof must not run it')\n"
    )
    guard = '<ScriptCondition code="!estop"/>'
    (tmp_path / "tree.xml").write_text(document(f"<{control}>{guard}<Drive/></{control}>"))
    (tmp_path / "params.yaml").write_text(
        "bt_executor:\n  ros__parameters:\n"
        "    topics: {estop: {topic: estop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}}\n"
        "    rules: {stop: {node: Drive, only_while: '!estop'}}\n"
    )
    files = [str(tmp_path / name) for name in ("tree.xml", "params.yaml", "drive.py")]
    assert main(["verify", files[0], "--params", files[1], "--plugin", files[2]]) == code


def is_high(self):
    return self.wait_until(lambda: self.level > 1)


async def goes_on_after_a_timeout(self):
    with contextlib.suppress(TimedOut):
        await self.within(0.2, is_high(self))
    await one_goal(self)


async def goes_on_after_a_sleep(self):
    await self.first_of(is_high(self), self.sleep(0.2))
    await one_goal(self)


async def races_a_goal(self):
    async def watch():
        await is_high(self)

    await self.first_of(one_goal(self), watch())


@pytest.mark.parametrize("around", ["Sequence", "Inverter"])
@pytest.mark.parametrize("answer", [SUCCESS, FAILURE])
def test_a_caught_timeout_is_no_answer_while_the_wait_lacks_data(answer, around):
    async def run(self):
        with contextlib.suppress(TimedOut):
            await self.within(0.2, is_high(self))
        return answer

    tree = fed(run, f'<{around}><Do level="{{level}}"/></{around}>')
    assert tree.run(1) is FAILURE and tree.failure.no_data


@pytest.mark.parametrize("run", [goes_on_after_a_timeout, goes_on_after_a_sleep, races_a_goal])
def test_a_wait_that_lacks_data_lets_no_goal_go_out_unless_that_is_allowed(run):
    tree = fed(run)
    assert tree.run(1) is FAILURE and not tree.server("job").goals
    assert tree.failure.no_data and "_runWithoutData" in tree.failure.reason

    with_data = fed(run)
    with_data.feed("level", 0.0)
    allowed = fed(run, '<Do level="{level}" _runWithoutData="true"/>')
    falling_back = kit(
        run, '<Do level="{level}"/>', feeds={"level": {"max_age": 1, "fall_back": True}}
    )
    for tree in (with_data, allowed, falling_back):
        assert tree.run(1) is RUNNING and len(tree.server("job").running) == 1


def test_a_silence_in_a_race_cancels_the_goal_and_the_clean_up_call_goes_out():
    async def run(self):
        try:
            await races_a_goal(self)
        finally:
            await one_call(self)

    tree = fed(run)
    tree.feed("level", 0.0)
    tree.run(1)
    tree.silence("level", age=2)
    assert tree.tick() is FAILURE and tree.server("job").cancels
    tree.advance(0.5)
    assert len(tree.service("call").requests) == 1


def test_a_silent_wait_that_could_not_stop_a_goal_does_not_hold_it_back():
    async def run(self):
        await self.all_of(is_high(self), one_goal(self))

    tree = fed(run)
    assert tree.run(1) is RUNNING and tree.server("job").running
