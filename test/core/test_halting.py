"""Every step of a halt runs to its end, and every error in one is raised or reported."""

import asyncio
import json
import math
import threading

import pytest

from bt_py import (
    Condition,
    Decorator,
    GeneratorAction,
    Input,
    NoData,
    Output,
    StatefulAction,
    Status,
    SyncAction,
    ThreadedAction,
    TreeError,
)
from bt_py.core.errors import with_traceback
from support.scripted import Scripted

GUARDED = '<ReactiveSequence><Cond name="c"/>{}</ReactiveSequence>'


class Fill(StatefulAction):
    level = Input(float)
    valve = Output(bool)

    def on_start(self):
        self.valve = True
        return self.on_running()

    def on_running(self):
        return Status.RUNNING if self.level < 1 else Status.SUCCESS

    def on_halted(self):
        self.blackboard["seen"] = self.level
        self.valve = False


class Pour(GeneratorAction):
    level = Input(float)
    valve = Output(bool)

    def run(self):
        self.valve = True
        try:
            while self.level < 1:
                yield
        finally:
            self.blackboard["seen"] = self.level
            self.valve = False


FILLERS = [
    '<Fill level="{level}" valve="{valve}"/>',
    '<Pour level="{level}" valve="{valve}"/>',
    '<Act name="a" _while="level &lt; 1" _onHalted="seen := level; valve := false"/>',
]


@pytest.mark.parametrize("filler", FILLERS)
@pytest.mark.parametrize("cause", ["its own read", "a guard", "a halt", "a pause"])
@pytest.mark.parametrize("trouble", ["silence", "nan"])
def test_during_a_halt_a_fed_port_gives_its_last_value(filler, cause, trouble):
    answers = "SF" if cause == "a guard" else "S"
    run = Scripted(GUARDED.format(filler), Fill, Pour, feeds=["level"], a="R", c=answers)
    run.feeds["level"].push(0.5)
    run.tick()
    run.feeds["level"].push(*((0.5, 2.0) if trouble == "silence" else (math.nan,)))
    {"a halt": run.halt, "a pause": run.tree.pause}.get(cause, run.tick)()
    assert (run.blackboard["seen"], run.blackboard["valve"]) == (0.5, False)
    assert cause != "its own read" or run.tree.failure.no_data
    with pytest.raises(NoData):
        run.blackboard["level"]


@pytest.mark.parametrize("filler", FILLERS[:2])
def test_the_valve_closes_even_if_the_level_was_never_heard(filler):
    run = Scripted(filler, Fill, Pour, feeds=["level"])
    assert run.tick() == "FAILURE" and run.tree.failure.no_data
    assert math.isnan(run.blackboard["seen"]) and run.blackboard["valve"] is False


def test_a_generator_that_catches_no_data_cannot_succeed_on_an_old_value():
    class Insists(GeneratorAction):
        level = Input(float)

        def run(self):
            yield
            try:
                return Status.SUCCESS if self.level else Status.FAILURE
            except NoData:
                return Status.SUCCESS if self.level else Status.FAILURE

    run = Scripted('<Insists level="{level}"/>', Insists, feeds=["level"])
    run.feeds["level"].push(1)
    assert (run.tick(), run.tick(2), run.tree.failure.no_data) == ("RUNNING", "FAILURE", True)


def test_a_guard_that_a_halt_hook_ticks_gets_no_old_value():
    catch = '<Sequence><ScriptCondition code="clear"/><Act name="b"/></Sequence>'
    xml = f'<TryCatch catch_on_halt="true"><Act name="a"/>{catch}</TryCatch>'
    run = Scripted(xml, feeds=["clear"], a="R", b="S")
    run.feeds["clear"].push(True)
    run.tick(), run.clock.advance(2)
    assert run.halt() == "a:halt"


class Breaks(StatefulAction):
    def on_start(self):
        return Status.RUNNING

    def on_running(self):
        return Status.RUNNING

    def on_halted(self):
        raise OSError(f"{self.name} broke")


class Lamp(Decorator):
    def tick(self):
        return self.child.execute()

    def on_halted(self):
        self.blackboard["steps"] += ["on_halted"]

    def rewind(self):
        self.blackboard["steps"] += ["rewind"]


def test_hooks_above_and_beside_one_that_raises_still_run_and_no_error_is_lost():
    inner = '<Parallel><Breaks name="one"/><Breaks name="two"/><Act name="a"/></Parallel>'
    xml = GUARDED.format(f'<Lamp _onHalted="off := true">{inner}</Lamp>')
    run, reported = Scripted(xml, Breaks, Lamp, a="R", c="SF"), []
    run.tree.context.report = reported.append
    run.blackboard["steps"] = []
    run.tick()
    with pytest.raises(TreeError, match="one broke"):
        run.tick()
    assert run.blackboard["steps"][:2] == ["on_halted", "rewind"] and run.blackboard["off"]
    assert run.events.count("a:halt") == 1
    assert [error.node.rpartition("/")[2] for error in reported] == ["two"]


def test_a_listener_that_raises_leaves_nothing_running_and_starves_no_other():
    run, heard = Scripted('<Sequence><Act name="a"/></Sequence>', a="R"), []
    run.tree.context.report = lambda error: None
    run.tree.subscribe(lambda *_: 1 / 0)
    run.tree.subscribe(lambda _, transitions: heard.extend(each.new.name for each in transitions))
    with pytest.raises(TreeError, match="ZeroDivisionError"):
        run.tick()
    assert run.events == ["a:start=R", "a:halt"]
    assert heard == ["RUNNING", "RUNNING", "IDLE", "IDLE"]


def test_a_reason_that_is_not_returned_is_forgotten():
    class Moody(Condition):
        def check(self):
            self.no("a")
            return self.blackboard["fine"]

    run = Scripted("<Sequence><Moody/></Sequence>", Moody)
    for fine, status in [(True, "SUCCESS"), (False, "FAILURE")]:
        run.blackboard["fine"] = fine
        assert run.tick() == status
    assert run.tree.failure.reason == "Moody is false"


def parse_nothing():
    return json.loads("{")


PARSE_LINE = parse_nothing.__code__.co_firstlineno + 1


def test_an_error_in_a_library_names_the_users_own_line():
    class Parse(SyncAction):
        def tick(self):
            parse_nothing()

    with pytest.raises(TreeError, match=rf"test_halting.py:{PARSE_LINE}\)$") as raised:
        Scripted("<Parse/>", Parse).tick()
    assert "json/decoder.py" in with_traceback(raised.value)


@pytest.mark.parametrize("kind", [asyncio.CancelledError, GeneratorExit, BaseException])
def test_an_exception_that_is_no_exception_is_an_error_too(kind):
    class Odd(SyncAction):
        def tick(self):
            raise kind

    run = Scripted('<Parallel><Act name="a"/><Sequence><Odd/></Sequence></Parallel>', Odd, a="R")
    with pytest.raises(TreeError, match=f"Sequence/Odd: {kind.__name__}"):
        run.tick()
    assert run.events == ["a:start=R", "a:halt"]


@pytest.mark.parametrize("raises_after_the_halt", [False, True])
def test_an_exception_in_a_halted_thread_is_reported_once(raises_after_the_halt):
    class Upload(ThreadedAction):
        def run(self):
            if raises_after_the_halt:
                self.halt_requested.wait()
            parse_nothing()

    run, reported = Scripted("<Upload/>", Upload), []
    run.tree.context.report = reported.append
    run.tick()
    (thread,) = run.tree.context.threads.values()
    thread.join(0 if raises_after_the_halt else 60)
    run.halt()
    thread.join(60)
    assert [f"test_halting.py:{PARSE_LINE}" in str(error) for error in reported] == [True]


def test_twins_have_their_own_paths_and_a_hung_one_does_not_hold_up_the_other():
    started, let_go = threading.Semaphore(0), threading.Event()

    class Hang(ThreadedAction):
        def run(self):
            started.release()
            let_go.wait()

    one = '<Timeout msec="1"><Hang/></Timeout>'
    run = Scripted(f"<Fallback>{one}{one}</Fallback>", Hang)
    assert [node.node_path for node in run.tree.nodes[2::2]] == [
        "Fallback/Timeout/Hang",
        "Fallback/Timeout[2]/Hang",
    ]
    run.tick(), run.tick(1)
    assert started.acquire(timeout=60) and started.acquire(timeout=60)
    let_go.set()


def test_a_port_called_status_or_failure_does_not_confuse_its_parent():
    class Report(SyncAction):
        status = Output(str)
        failure = Output(str)

        def tick(self):
            return Status.FAILURE

    run = Scripted(
        "<RecoveryNode><Report/><AsyncSequence><Report/></AsyncSequence></RecoveryNode>", Report
    )
    assert run.tick() == "FAILURE"


@pytest.mark.parametrize("wrapper", ["{}", "<Sequence>{}</Sequence>", "<Inverter>{}</Inverter>"])
def test_a_decorator_that_catches_an_error_leaves_nothing_running(wrapper):
    class Catch(Decorator):
        def tick(self):
            try:
                return self.child.execute()
            except TreeError as error:
                return self.fail(error.message)

    body = wrapper.format('<Parallel><Act name="a"/><Script code="x := unset"/></Parallel>')
    run = Scripted(
        f'<Fallback><Catch>{body}</Catch><Act name="b"/></Fallback>', Catch, a="R", b="R"
    )
    assert run.tick() == "RUNNING a:start=R a:halt b:start=R"
