"""Guarantee 3: no data is never "yes", through every node and into subtrees."""

import array
import math
import random

import numpy
import pytest

from bt_py import Condition, Control, Input, StatefulAction, Status, TreeError
from support.scripted import Scripted, document

GUARD = '<ScriptCondition code="level > 0"/>'
NO, ACT = "<AlwaysFailure/>", '<Act name="a"/>'
ALONE = "Sequence ReactiveSequence AsyncSequence SequenceWithMemory PipelineSequence Inverter"
ALONE += " NonblockingSequence ForceFailure KeepRunningUntilFailure SingleTrigger RateController"
BESIDE_A_NO = "Fallback ReactiveFallback AsyncFallback RoundRobin ParallelAll RecoveryNode"
PASSES_IT_UP = [
    *(f"<{name}>{{}}</{name}>" for name in ALONE.split()),
    *(f"<{name}>{two}</{name}>" for name in BESIDE_A_NO.split() for two in ("{}" + NO, NO + "{}")),
    f'<Parallel success_count="1" failure_count="2">{{}}{NO}</Parallel>',
    '<Fallback>{}<Delay delay_msec="0">' + NO + "</Delay></Fallback>",
    "<TryCatch>{}<AlwaysSuccess/></TryCatch>",
    '<RetryUntilSuccessful num_attempts="2">{}</RetryUntilSuccessful>',
    '<Repeat num_cycles="2">{}</Repeat>',
    '<RunOnce then_skip="false">{}</RunOnce>',
    '<Timeout msec="100">{}</Timeout>',
    '<LoopInt queue="1;2">{}</LoopInt>',
    '<Precondition if="true">{}</Precondition>',
    f"<IfThenElse>{{}}{ACT}{ACT}</IfThenElse>",
    f"<WhileDoElse>{{}}{ACT}{ACT}</WhileDoElse>",
]


class Above(Condition):
    value = Input(float)

    def check(self):
        return self.value > 0


class Tracks(StatefulAction):
    value = Input(float, optional=True)

    def on_start(self):
        self.halts = 0
        return Status.RUNNING

    def on_running(self):
        return Status.RUNNING if self.value else Status.SUCCESS

    def on_halted(self):
        self.halts += 1


def build(xml):
    return Scripted(xml, Above, Tracks, feeds=["level"], a="R")


def assert_fails_for_lack_of_data(run):
    outcome = next(line for line in (run.tick() for _ in range(500)) if line != "RUNNING")
    assert outcome == "FAILURE"
    assert run.tree.failure.no_data and "/level" in run.tree.failure.reason


@pytest.mark.parametrize("shape", PASSES_IT_UP)
def test_the_mark_survives_each_node_so_an_inverter_still_fails(shape):
    run = build(f"<Inverter>{shape.format(GUARD)}</Inverter>")
    assert_fails_for_lack_of_data(run)
    assert_fails_for_lack_of_data(run)


def test_the_mark_survives_random_stacks_of_them():
    rng = random.Random(3)
    for _ in range(300):
        xml = GUARD
        for shape in rng.sample(PASSES_IT_UP, 4):
            xml = shape.format(xml)
        assert_fails_for_lack_of_data(build(f"<Inverter>{xml}</Inverter>"))


@pytest.mark.parametrize(
    "reader",
    [
        '<Above value="{level}"/>',
        '<Script code="copy := level"/>',
        '<SetBlackboard output_key="copy" value="{level}"/>',
        '<WasEntryUpdated entry="level"/>',
        f'<SkipUnlessUpdated entry="level">{ACT}</SkipUnlessUpdated>',
        f'<Precondition if="level" else="SUCCESS">{ACT}</Precondition>',
        f'<Switch2 variable="{{level}}" case_1="1" case_2="2">{ACT * 3}</Switch2>',
        f'<Repeat num_cycles="{{level}}">{ACT}</Repeat>',
        '<AlwaysSuccess _post="copy := level"/>',
        *(f'<Act name="a" {name}="level"/>' for name in ("_while", "_skipIf", "_failureIf")),
        '<Act name="a" _successIf="!level"/>',
    ],
)
@pytest.mark.parametrize("trouble", ["never came", "old", math.nan, numpy.float32("nan")])
def test_every_way_of_reading_fails(reader, trouble):
    run = build(f"<Inverter>{reader}</Inverter>")
    if trouble != "never came":
        run.feeds["level"].push(*((1, 1.5) if trouble == "old" else (trouble,)))
    assert_fails_for_lack_of_data(run)


@pytest.mark.parametrize(
    ("call", "key"),
    [("", "level"), ('x="{level}"', "x"), ('_autoremap="true"', "level"), ("", "@level")],
)
def test_a_subtree_sees_the_feed_and_its_staleness(call, key):
    inner = f'<BehaviorTree ID="Inner"><Above value="{{{key}}}"/></BehaviorTree>'
    run = build(document(f'<Inverter><SubTree ID="Inner" {call}/></Inverter>', inner))
    run.feeds["level"].push(0.0)
    assert run.tick() == "SUCCESS"
    run.clock.advance(2)
    assert_fails_for_lack_of_data(run)


@pytest.mark.parametrize(
    "xml",
    [
        '<Act name="a" _while="level"/>',
        f'<Sequence _while="level">{ACT}</Sequence>',
        f"<WhileDoElse>{GUARD}{ACT}{ACT}</WhileDoElse>",
        f'<Switch2 variable="{{level}}" case_1="1" case_2="2">{ACT * 3}</Switch2>',
        f'<Parallel success_count="{{level}}">{ACT}</Parallel>',
    ],
)
def test_what_runs_is_halted_when_the_data_goes_stale(xml):
    run = build(xml)
    run.feeds["level"].push(1)
    assert (run.tick(), run.tick(2)) == ("RUNNING a:start=R", "FAILURE a:halt")


def test_an_optional_port_does_not_hide_a_stale_feed():
    run = build('<Tracks value="{level}"/>')
    run.feeds["level"].push(1)
    assert [run.tick(), run.tick(), run.tick(2)] == ["RUNNING", "RUNNING", "FAILURE"]
    assert run.tree.root.halts == 1


def test_a_fallback_goes_on_and_a_later_real_no_is_not_marked():
    run = build(
        f"<Inverter><Sequence><Fallback>{GUARD}<AlwaysSuccess/></Fallback>{NO}</Sequence></Inverter>"
    )
    assert run.tick() == "SUCCESS"


def test_a_reactive_fallback_forgets_the_mark_when_the_data_returns():
    act = '<Act name="a" _runWithoutData="true"/>'
    xml = f"<Inverter><ReactiveFallback>{GUARD}{act}</ReactiveFallback></Inverter>"
    run = Scripted(xml, feeds=["level"], a="RRF")
    run.tick(), run.tick()
    run.feeds["level"].push(0)
    assert run.tick() == "SUCCESS a:running=F"


def test_is_data_fresh_gives_a_real_answer_and_wait_for_message_waits():
    run = build(
        '<Sequence><Inverter><IsDataFresh key="level"/></Inverter><WaitForMessage key="level"/>'
        '<IsDataFresh key="level" max_age="0.5"/></Sequence>'
    )
    for age, status in [(0.4, "SUCCESS"), (0.6, "FAILURE")]:
        assert run.tick(5) == "RUNNING"
        run.feeds["level"].push(1, age)
        assert run.tick() == status
    assert not run.tree.failure.no_data


@pytest.mark.parametrize("key", ["level", "@level"])
def test_a_fed_key_is_read_only(key):
    with pytest.raises(TreeError, match="fed by /level"):
        build(GUARD).blackboard[key] = 1


class Clamps(Condition):
    value = Input(float)

    def check(self):
        self.value = min(self.value, 1)
        return self.value < 0


class Swallows(Above):
    def check(self):
        try:
            return self.value < 0
        except Exception:
            return False


class AnyOf(Control):
    def tick(self):
        statuses = [child.execute() for child in self.children]
        return Status.SUCCESS if Status.SUCCESS in statuses else self.fail("none of them")


@pytest.mark.parametrize(
    "xml",
    [
        '<Clamps value="{level}"/>',
        '<Swallows value="{level}"/>',
        f'<AnyOf><ScriptCondition code="!level"/>{NO}</AnyOf>',
    ],
)
def test_careless_user_code_cannot_turn_no_data_into_yes(xml):
    run = Scripted(f"<Inverter>{xml}</Inverter>", Clamps, Swallows, AnyOf, feeds=["level"])
    for _ in range(2):
        run.feeds["level"].push(1)
        assert run.tick() == "SUCCESS"
        run.clock.advance(2)
        assert_fails_for_lack_of_data(run)


def test_a_mark_from_an_earlier_run_is_forgotten():
    xml = f'<Inverter><AsyncSequence><Cond name="c"/>{GUARD}</AsyncSequence></Inverter>'
    run = Scripted(xml, feeds=["level"], c="SF")
    assert [run.tick() for _ in range(3)] == ["RUNNING c:tick=S", "FAILURE", "SUCCESS c:tick=F"]


@pytest.mark.parametrize("parent", ["WhileDoElse", "PipelineSequence", "NonblockingSequence"])
@pytest.mark.parametrize(
    "guard",
    [
        '<AlwaysSuccess _failureIf="!level"/>',
        '<AlwaysSuccess _while="level"/>',
        '<Sleep msec="0" _skipIf="!level"/>',
        '<LoopInt queue="1" _successIf="level"><AlwaysSuccess/></LoopInt>',
    ],
)
def test_a_finished_node_that_is_ticked_again_rechecks_fed_pre_conditions(parent, guard):
    run = build(f"<{parent}>{guard}{ACT}</{parent}>")
    run.feeds["level"].push(1)
    assert (run.tick(), run.tick()) == ("RUNNING a:start=R", "RUNNING a:running=R")
    assert run.tick(2) == "FAILURE a:halt"


def test_a_result_that_a_fed_pre_condition_forced_is_not_repeated():
    xml = f'<WhileDoElse><Act name="b" _successIf="level"/>{ACT}</WhileDoElse>'
    run = Scripted(xml, feeds=["level"], a="R", b="F")
    run.feeds["level"].push(1)
    assert run.tick() == "RUNNING a:start=R"
    run.feeds["level"].push(0)
    assert run.tick() == "FAILURE b:start=F a:halt"


def test_wait_for_message_does_not_repeat_an_old_yes():
    run = build(f'<WhileDoElse><WaitForMessage key="level"/>{ACT}</WhileDoElse>')
    run.feeds["level"].push(1)
    assert (run.tick(), run.tick(2)) == ("RUNNING a:start=R", "RUNNING a:halt")


WAITS_ON = [
    '<RetryUntilSuccessful num_attempts="-1">{}</RetryUntilSuccessful>',
    '<RetryUntilSuccessful num_attempts="9"><Delay delay_msec="0">{}</Delay>'
    "</RetryUntilSuccessful>",
    '<Fallback>{}<Sleep msec="9999"/></Fallback>',
    '<ReactiveFallback>{}<Sleep msec="9999"/></ReactiveFallback>',
    '<RecoveryNode>{}<Sleep msec="9999"/></RecoveryNode>',
    '<ParallelAll>{}<Sleep msec="9999"/></ParallelAll>',
]


@pytest.mark.parametrize("shape", WAITS_ON)
@pytest.mark.parametrize("between", ["{}", "<Sequence><ForceSuccess>{}</ForceSuccess></Sequence>"])
@pytest.mark.parametrize("ticks", [3, 4])
def test_running_out_of_time_while_data_is_missing_is_not_a_real_no(shape, between, ticks):
    inner = between.format(shape.format(GUARD))
    run = build(f'<Inverter><Timeout msec="{ticks * 100}">{inner}</Timeout></Inverter>')
    assert [run.tick(0.1) for _ in range(ticks + 1)] == ["RUNNING"] * ticks + ["FAILURE"]
    assert run.tree.failure.no_data and "/level" in run.tree.failure.reason


def test_running_out_of_time_after_a_real_no_is_one():
    run = build(f'<Inverter><Timeout msec="300">{WAITS_ON[0].format(GUARD)}</Timeout></Inverter>')
    run.tick()
    run.feeds["level"].push(0)
    assert (run.tick(0.1), run.tick(0.2)) == ("RUNNING", "SUCCESS")


@pytest.mark.parametrize(
    "once",
    [
        "<RunOnce>{}</RunOnce>",
        '<RunOnce then_skip="false">{}</RunOnce>',
        '<SkipUnlessUpdated entry="order">{}</SkipUnlessUpdated>',
    ],
)
def test_a_failure_for_lack_of_data_is_never_remembered_as_an_answer(once):
    steps = f"<Sequence>{once.format(GUARD)}{ACT}</Sequence>"
    run = build(f'<RetryUntilSuccessful num_attempts="-1">{steps}</RetryUntilSuccessful>')
    run.blackboard["order"] = 1
    assert [run.tick() for _ in range(3)] == ["RUNNING"] * 3
    run.feeds["level"].push(1)
    assert run.tick() == "RUNNING a:start=R"


class Measure(StatefulAction):
    value = Input(float, optional=True)

    def on_start(self):
        return Status.SUCCESS if self.value or self.blackboard["level"] else Status.FAILURE


@pytest.mark.parametrize("parent", ["WhileDoElse", "PipelineSequence", "NonblockingSequence"])
@pytest.mark.parametrize("ports", ['value="{level}"', ""])
def test_a_finished_action_repeats_its_result_only_while_its_feeds_have_data(parent, ports):
    xml = f"<{parent}><Measure {ports}/>{ACT}</{parent}>"
    run = Scripted(xml, Measure, feeds=["level", "unread"], a="R")
    run.feeds["level"].push(1)
    assert (run.tick(), run.tick(0.5)) == ("RUNNING a:start=R", "RUNNING a:running=R")
    assert run.tick(100) == "FAILURE a:halt" and run.tree.failure.no_data


class AllClear(Condition):
    ranges = Input(list[float])

    def check(self):
        return not any(each < 0.5 for each in self.ranges)


@pytest.mark.parametrize("kind", [list, numpy.array, lambda items: array.array("f", items)])
def test_an_array_of_nothing_but_nan_is_no_data_and_one_with_some_is_ordinary(kind):
    run = Scripted('<AllClear ranges="{level}"/>', AllClear, feeds=["level"])
    run.feeds["level"].push(kind([math.nan, 1.0]))
    assert run.tick() == "SUCCESS"
    run.feeds["level"].push(kind([math.nan, math.nan]))
    assert_fails_for_lack_of_data(run)


def test_a_nan_item_of_a_fed_list_stops_a_loop():
    run = build('<LoopDouble queue="{level}" value="{x}"><AlwaysSuccess/></LoopDouble>')
    run.feeds["level"].push([1.0, math.nan])
    assert_fails_for_lack_of_data(run)
    assert run.blackboard["x"] == 1.0


@pytest.mark.parametrize("wrapper", ["{}", "<Sequence>{}</Sequence>", "<Resumable>{}</Resumable>"])
@pytest.mark.parametrize(("is_heard", "status"), [(False, "FAILURE"), (True, "SUCCESS")])
def test_a_wait_that_times_out_without_data_is_not_inverted(wrapper, is_heard, status):
    wait = wrapper.format('<WaitUntil code="level > 0"/>')
    run = Scripted(f'<Inverter><Timeout msec="500">{wait}</Timeout></Inverter>', feeds=["level"])
    assert run.tick() == "RUNNING"
    if is_heard:
        run.feeds["level"].push(0.0)
    assert [run.tick(0.25), run.tick(0.25)] == ["RUNNING", status]
    assert run.tree.failure.no_data is not is_heard


@pytest.mark.parametrize("loop", ["LoopInt", "LoopBool", "LoopString"])
def test_a_loop_does_not_convert_a_nan_item(loop):
    run = Scripted(f'<{loop} queue="{{level}}">{ACT}</{loop}>', feeds=["level"], a="S")
    run.feeds["level"].push([1.0, math.nan])
    assert run.tick() == "FAILURE" and run.tree.failure.no_data
