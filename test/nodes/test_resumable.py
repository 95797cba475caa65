"""Resumable, the nodes that wait, and the loops' index."""

import random

import pytest

from bt_py import Blackboard, Factory, Feed, ManualClock, StatefulAction, Status
from support.scripted import Scripted, document

STEPS = '<Sequence><Act name="a"/><Act name="b"/></Sequence>'


def guarded(body, guard='<ScriptCondition code="@go"/>', attributes=""):
    return f"<ReactiveSequence>{guard}<Resumable {attributes}>{body}</Resumable></ReactiveSequence>"


def started(xml, *classes, **leaves):
    run = Scripted(xml, *classes, **leaves)
    run.blackboard.update(go=True, inner=True)
    return run


def interrupt(run, seconds=0.0, key="go"):
    """Let the guard fail for one tick, and for some time after that."""
    run.blackboard[key] = False
    line = run.tick()
    run.clock.advance(seconds)
    run.blackboard[key] = True
    return line


@pytest.mark.parametrize("body", [STEPS, '<SubTree ID="Steps"/>'])
def test_it_goes_on_where_it_was_halted_and_forgets_when_the_child_ends(body):
    xml = document(guarded(body), f'<BehaviorTree ID="Steps">{STEPS}</BehaviorTree>')
    run = started(xml, a="S", b="RS")
    assert run.tick() == "RUNNING a:start=S b:start=R"
    assert interrupt(run) == "FAILURE b:halt"
    assert interrupt(run) == "FAILURE"
    assert run.tick() == "SUCCESS b:start=S"
    assert run.tick() == "RUNNING a:start=S b:start=R"


@pytest.mark.parametrize("interrupted", [False, True])
def test_halting_the_tree_makes_it_forget(interrupted):
    run = started(guarded(STEPS), a="S", b="R")
    run.tick()
    halts = interrupt(run) if interrupted else ""
    assert (halts + run.halt()).count("b:halt") == 1
    assert run.tick() == "RUNNING a:start=S b:start=R"


def test_missing_data_above_it_pauses_it():
    run = Scripted(guarded(STEPS, '<ScriptCondition code="ok"/>'), feeds=["ok"], a="S", b="R")
    run.feeds["ok"].push(True)
    run.tick()
    assert run.tick(2) == "FAILURE b:halt" and run.tree.failure.no_data
    run.feeds["ok"].push(True)
    assert run.tick() == "RUNNING b:start=R"


def test_its_own_while_pauses_it_when_false_and_when_silent():
    run = Scripted(f'<Resumable _while="ok">{STEPS}</Resumable>', feeds=["ok"], a="S", b="R")
    run.feeds["ok"].push(True)
    run.tick()
    run.feeds["ok"].push(False)
    assert [run.tick(), run.tick(), run.tick(2)] == ["SKIPPED b:halt", "SKIPPED", "FAILURE"]
    run.feeds["ok"].push(True)
    assert run.tick() == "RUNNING b:start=R"


def test_only_it_and_the_leaves_hear_of_the_halt():
    body = """<TryCatch catch_on_halt="true" _onHalted="control := 1">
        <Act name="a" _onHalted="leaf := 1"/><Act name="b"/></TryCatch>"""
    run = started(guarded(body, attributes='_onHalted="own := 1"'), a="R", b="S")
    run.tick()
    assert interrupt(run) == "FAILURE a:halt"
    assert {"control", "leaf", "own"} & set(run.blackboard) == {"leaf", "own"}
    assert run.halt() == "b:start=S" and "control" in run.blackboard


def test_on_resume_is_honoured():
    run = started(guarded('<Act name="a" on_resume="fail"/>'), a="R")
    run.tick()
    interrupt(run)
    assert run.tick() == "FAILURE" and "on_resume" in run.tree.failure.reason


def test_a_parallel_below_it_keeps_its_finished_children():
    run = started(guarded('<Parallel><Act name="a"/><Act name="b"/></Parallel>'), a="S", b="RS")
    run.tick()
    interrupt(run)
    assert run.tick() == "SUCCESS b:start=S"


def test_a_parallel_above_it_pauses_it():
    xml = f'<Parallel><Resumable>{STEPS}</Resumable><Act name="c"/></Parallel>'
    run = started(xml, a="S", b="R", c="FR")
    assert run.tick() == "FAILURE a:start=S b:start=R c:start=F b:halt"
    assert run.tick() == "RUNNING b:start=R c:start=R"


class Stopwatch(StatefulAction):
    """Succeeds after one second on the clock that it was given at load."""

    resumes_in_place = True

    def __init__(self):
        self.clock = self.context.clock

    def on_start(self):
        self.since = self.clock.now()
        return Status.RUNNING

    def on_running(self):
        return Status.SUCCESS if self.clock.passed(1.0, self.since) else Status.RUNNING


@pytest.mark.parametrize(
    "body",
    [
        '<Sleep msec="1000"/>',
        "<Stopwatch/>",
        '<Delay delay_msec="1000"><AlwaysSuccess/></Delay>',
        '<Inverter><Timeout msec="1000"><Act name="a"/></Timeout></Inverter>',
        """<Inverter><PipelineSequence><RateController hz="1"><Cond name="c"/></RateController>
            <Act name="a"/></PipelineSequence></Inverter>""",
    ],
)
@pytest.mark.parametrize("key", ["go", "inner"])
def test_time_stands_still_while_either_of_two_nested_ones_is_halted(body, key):
    inner = guarded(body, '<WaitUntil code="inner"/>')
    run = started(guarded(inner), Stopwatch, a="R", c="SF")
    run.tick()
    run.tick(0.6)
    interrupt(run, 100, key)
    assert run.tick().startswith("RUNNING")
    assert run.tick(0.3).startswith("RUNNING")
    assert run.tick(0.1).startswith("SUCCESS")


def test_a_pause_leaves_an_interrupted_branch_alone():
    body = '<Parallel><Sleep msec="1000"/><Act name="a"/></Parallel>'
    guard = '<Fallback><ScriptCondition code="go"/><Act name="dock"/></Fallback>'
    run = started(guarded(body, guard), a="R", dock="RS")
    run.tick()
    assert interrupt(run) == "RUNNING dock:start=R a:halt"
    assert [leaf.name for leaf in run.tree.running_leaves()] == ["dock"]
    run.tree.pause()
    assert run.tick() == "RUNNING dock:halt dock:start=S a:start=R"


@pytest.mark.parametrize("seed", range(10))
def test_however_often_it_is_interrupted_each_item_is_done_once(seed):
    rng = random.Random(seed)
    body = """<LoopString queue="x;y;z" value="{item}" index="{i}">
        <Repeat num_cycles="2" index="{k}">
        <Sequence><Script code="done = done .. item .. i .. k"/><Sleep msec="300"/></Sequence>
        </Repeat></LoopString>"""
    run = started(guarded(body))
    run.blackboard["done"] = ""
    while run.tick(0.1) != "SUCCESS":
        if rng.random() < 0.4:
            interrupt(run, rng.random())
    assert run.blackboard["done"] == "x00x01y10y11z20z21"


def test_a_retry_counts_its_attempts():
    body = '<Script code="seen = seen .. n"/>'
    run = Scripted(
        f'<RetryUntilSuccessful num_attempts="3" index="{{n}}"><ForceFailure>{body}'
        "</ForceFailure></RetryUntilSuccessful>"
    )
    run.blackboard["seen"] = ""
    assert [run.tick() for _ in range(3)][-1] == "FAILURE" and run.blackboard["seen"] == "012"


@pytest.mark.parametrize("code", ["level > 0.8", "!(level < 0.8)"])
def test_wait_until_never_ends_on_missing_data(code):
    run = Scripted(f'<WaitUntil code="{code}"/>', feeds=["level"])
    level = run.feeds["level"]
    level.if_stale = 1.0
    assert run.tick() == "RUNNING"
    for sample in [(0.5,), (0.9, 5.0), (float("nan"),)]:
        level.push(*sample)
        assert run.tick() == "RUNNING"
    level.push(0.9)
    assert run.tick() == "SUCCESS"


def test_wait_for_message_can_wait_for_a_new_one():
    run = Scripted('<WaitForMessage key="scan" only_new="true"/>', feeds=["scan"])
    scan = run.feeds["scan"]
    for _ in range(2):
        scan.push(1)
        assert [run.tick(), run.tick(0.1)] == ["RUNNING"] * 2
        scan.push(1, age=0.5)  # sent before the start
        assert run.tick() == "RUNNING"
        scan.push(1)
        assert run.tick() == "SUCCESS"


def test_a_mission_that_stops_to_charge_has_no_warning():
    class Work(StatefulAction):
        """Stands for any action."""

    factory = Factory()
    factory.register(Work)
    charge = """<Fallback><ScriptCondition code="battery > 0.2"/>
        <Sequence><Work/><WaitUntil code="battery > 0.8"/></Sequence></Fallback>"""
    deliver = '<BehaviorTree ID="Deliver"><Sequence><Work/><Work/></Sequence></BehaviorTree>'
    xml = document(guarded('<SubTree ID="Deliver"/>', charge), deliver)
    feeds = {"battery": Feed("battery", "/battery", 1.0, ManualClock(), if_stale=0.0)}
    assert factory.check_text(xml, blackboard=Blackboard(feeds)) == []
