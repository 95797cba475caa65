"""Errors, failures, halting, pausing and the stream of transitions."""

import random
import time

import numpy
import pytest

from bt_py import (
    Blackboard,
    Condition,
    Control,
    Factory,
    Feed,
    Input,
    ManualClock,
    StatefulAction,
    Status,
    SyncAction,
    TreeError,
)
from bt_py.core.tree import MAX_DEPTH
from bt_py.executor.reports.overruns import NodeTimer
from support.scripted import Scripted


class Faulty(StatefulAction):
    where = Input(str)
    halts = 0

    def on_start(self):
        return 1 / 0 if self.where == "start" else Status.RUNNING

    def on_running(self):
        return 1 / 0 if "running" in self.where else Status.RUNNING

    def on_halted(self):
        self.halts += 1
        if "halt" in self.where:
            raise OSError("halt broke")


@pytest.mark.parametrize("where", ["start", "running", "running and halt"])
def test_an_error_names_its_place_and_everything_is_halted_once(where):
    run = Scripted(
        f'<Parallel><Act name="a"/>\n<Faulty where="{where}"/><Faulty where="halt"/></Parallel>',
        Faulty,
        a="R",
    )
    with pytest.raises(TreeError, match=r"ZeroDivisionError.*test_tree.py:\d+") as raised:
        run.tick(), run.tick()
    assert (raised.value.line, raised.value.node) == (2, "Parallel/Faulty")
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert run.events.count("a:halt") == run.tree.nodes[2].halts == 1
    assert all(node.status is Status.IDLE for node in run.tree.nodes)


def test_a_halt_hook_that_raises_stops_no_other():
    run = Scripted('<Parallel><Faulty where="halt"/><Act name="a"/></Parallel>', Faulty, a="R")
    run.tick()
    with pytest.raises(TreeError, match="halt broke"):
        run.halt()
    assert run.tick() == "RUNNING a:halt a:start=R"


@pytest.mark.parametrize("result", [Status.RUNNING, Status.IDLE, True, None])
def test_a_sync_action_must_finish_with_a_status(result):
    class Odd(SyncAction):
        def tick(self):
            return result

    with pytest.raises(TreeError, match="Sequence/Odd"):
        Scripted("<Sequence><Odd/></Sequence>", Odd).tick()


def test_a_condition_may_answer_with_a_numpy_bool_or_a_reason():
    class Near(Condition):
        limit = Input(float)

        def check(self):
            return numpy.float32(1) < self.limit or self.no("too far")

    run = Scripted(
        '<Sequence name="go"><Near limit="2"/><Near name="b" limit="0"/></Sequence>', Near
    )
    assert run.tick() == "FAILURE"
    assert (run.tree.failure.path, run.tree.failure.reason) == ("go/b", "too far")


def test_a_custom_control_cannot_leave_a_child_running():
    class Race(Control):
        def tick(self):
            statuses = [child.execute() for child in self.children]
            return Status.SUCCESS if Status.SUCCESS in statuses else Status.RUNNING

    run = Scripted('<Race><Act name="a"/><Act name="b"/></Race>', Race, a="R", b="S")
    assert run.tick() == "SUCCESS a:start=R b:start=S a:halt"


def test_pause_restarts_leaves_in_place_and_rechecks_only_while():
    xml = '<Sequence><Act name="a"/><Act name="b" _while="good"/></Sequence>'
    run = Scripted(xml, a="S", b="R")
    run.blackboard["good"] = True
    run.tick(), run.tree.pause()
    assert (run.tick(), run.tick()) == ("RUNNING b:halt b:start=R", "RUNNING b:running=R")
    run.tree.pause()
    run.blackboard["good"] = False
    assert run.tick() == "SUCCESS b:halt"


@pytest.mark.parametrize(
    "xml",
    [
        '<Precondition if="!moving"><Act name="a"/></Precondition>',
        *(f'<Act name="a" {name}="moving"/>' for name in ("_successIf", "_failureIf", "_skipIf")),
        '<SkipUnlessUpdated entry="order"><Act name="a"/></SkipUnlessUpdated>',
        '<LoopInt queue="1"><Act name="a"/></LoopInt>',
        '<RateController hz="1"><Act name="a"/></RateController>',
    ],
)
def test_resuming_is_not_a_new_entry(xml):
    run = Scripted(xml, a="R")
    run.blackboard.update(moving=False, order=1)
    run.tick()
    run.blackboard["moving"] = True
    run.tree.pause(), run.tree.pause()
    assert run.tick() == "RUNNING a:halt a:start=R"


def test_on_resume_fail_applies_only_to_the_run_that_was_paused():
    xml = '<ReactiveSequence><Cond name="c"/><Act name="a" on_resume="fail"/></ReactiveSequence>'
    run = Scripted(xml, c="SFSS", a="R")
    run.tick(), run.tree.pause(), run.tick()
    assert run.tick() == "RUNNING c:tick=S a:start=R"
    run.tree.pause()
    assert run.tick() == "FAILURE a:halt c:tick=S"


def test_the_deepest_tree_fits_the_stack():
    depth = MAX_DEPTH - 1
    xml = (
        '<PipelineSequence _while="true">' * depth
        + '<Act name="a"/>'
        + "</PipelineSequence>" * depth
    )
    run = Scripted(xml, a="R")
    assert (run.tick(), run.halt()) == ("RUNNING a:start=R", "a:halt")


CONTROLS = "Sequence Fallback ReactiveSequence ReactiveFallback AsyncSequence SequenceWithMemory"
CONTROLS += " Parallel ParallelAll PipelineSequence RoundRobin RecoveryNode WhileDoElse IfThenElse"
CONTROLS += " TryCatch"
DECORATORS = [
    "Inverter",
    "ForceSuccess",
    'Timeout msec="2"',
    'Repeat num_cycles="2"',
    "RateController",
]


def random_tree(rng, leaves, depth):
    if depth == 0 or rng.random() < 0.2:
        name = f"n{len(leaves)}"
        kind, letters = rng.choice([("Act", "RRSF"), ("Cond", "SSF")])
        leaves[name] = "".join(rng.choices(letters, k=5))
        return f'<{kind} name="{name}"/>'
    tag, count = rng.choice([(rng.choice(CONTROLS.split()), 2), (rng.choice(DECORATORS), 1)])
    body = "".join(random_tree(rng, leaves, depth - 1) for _ in range(count))
    return f"<{tag}>{body}</{tag.split()[0]}>"


@pytest.mark.parametrize("seed", range(10))
def test_no_action_is_left_running_and_the_stream_agrees_with_the_nodes(seed):
    rng = random.Random(seed)
    for _ in range(40):
        leaves, running, streamed = {}, set(), set()
        run = Scripted(random_tree(rng, leaves, 5), **leaves)

        def listen(_, transitions, streamed=streamed):
            for node, _, new, failure in transitions:
                (streamed.add if new is Status.RUNNING else streamed.discard)(node)
                assert (failure is not None) == (new is Status.FAILURE)
                assert failure is None or failure.path.startswith(node.node_path)

        run.tree.subscribe(listen)
        for _ in range(25):
            step = rng.choice([run.tree.tick] * 6 + [run.tree.halt, run.tree.pause])
            status = step()
            run.clock.advance(0.001)
            for name, _, call in (event.partition(":") for event in run.take_events()):
                assert (name in running) == call.startswith(("running", "halt"))
                (running.add if call.endswith("R") else running.discard)(name)
            assert status is Status.RUNNING or not running
            at_work = [node for node in run.tree.nodes if not node.awaits_resume]
            assert streamed == {node for node in at_work if node.status is Status.RUNNING}


def test_a_repeated_tick_passes_the_same_tuple_and_unsubscribing_stops_the_stream():
    xml = '<ReactiveSequence><Cond name="c"/><Act name="a"/></ReactiveSequence>'
    run, heard = Scripted(xml, c="S", a="R"), []

    def listen(_, transitions):
        heard.append(transitions)

    run.tree.subscribe(listen)
    run.tick(), run.tick(), run.tick()
    run.tree.unsubscribe(listen)
    run.tick()
    first, second, third = heard
    assert [(each.node.name, each.new.name) for each in first] == [
        ("c", "SUCCESS"),
        ("a", "RUNNING"),
        ("ReactiveSequence", "RUNNING"),
    ]
    assert second is third and second == first[:1]


@pytest.mark.parametrize("slow", ["first", "inner", "guarded"])
def test_the_slowest_node_and_the_busy_one_are_found_although_answers_repeat(slow):
    busy = []

    class Slow(Condition):
        def check(self):
            if self.name == slow:
                busy.append(run.tree.busy_node())
                time.sleep(0.02)
            return True

    inner = '<Sequence><Slow name="inner"/><Slow name="guarded" _while="true"/></Sequence>'
    run = Scripted(f'<Sequence><Slow name="first"/>{inner}</Sequence>', Slow)
    run.tick(), run.tick(), run.tick()
    run.tree.observe(timer := NodeTimer(run.tree))
    run.tick()
    seconds, node = timer.slowest
    assert node.name == slow and seconds >= 0.02
    assert busy == [node] * 4 and run.tree.busy_node() is None


def test_a_tick_that_raises_still_streams_what_came_before():
    inner = '<Fallback><Cond name="b"/><Faulty where="start"/></Fallback>'
    run = Scripted(f'<Sequence><Cond name="a"/>{inner}</Sequence>', Faulty, a="S", b="F")
    heard = []
    run.tree.subscribe(lambda _, transitions: heard.extend(transitions))
    with pytest.raises(TreeError, match="ZeroDivisionError"):
        run.tree.tick()
    assert [(each.node.name, each.new.name) for each in heard] == [
        ("a", "SUCCESS"),
        ("b", "FAILURE"),
        ("Faulty", "IDLE"),
    ]


@pytest.mark.parametrize("name", ["halt", "on_halt", "onHalted"])
def test_a_misnamed_halt_hook_is_refused(name):
    with pytest.raises(TreeError, match="the hook to write is on_halted"):
        type("Move", (StatefulAction,), {name: lambda self: None})


def test_init_cannot_overwrite_the_engines_attributes_or_hide_a_port():
    class Linked(Faulty):
        def __init__(self):
            self.where = "nowhere"
            if self.name == "bad":
                self.parent = "base_link"

    with pytest.raises(TreeError, match="assigns self.parent"):
        Scripted('<Linked name="bad" where="x"/>', Linked)
    run = Scripted('<Linked where="{k}"/>', Linked)
    run.blackboard["k"] = "here"
    assert run.tree.root.where == "here"


@pytest.mark.parametrize(
    "child", ['<Timeout msec="9"><Act name="a"/></Timeout>', '<Act name="a"/>', '<Cond name="a"/>']
)
def test_a_custom_control_that_calls_tick_on_its_child_is_told_before_anything_starts(child):
    class Passes(Control):
        def tick(self):
            return self.children[0].tick()

    run = Scripted(f"<Passes>{child}</Passes>", Passes, a="R")
    with pytest.raises(TreeError, match=r"Passes/.*call execute\(\)"):
        run.tick()
    assert run.events == []


def test_a_twins_number_is_not_one_that_a_sibling_has_in_its_name():
    tree = Scripted('<Sequence><Act name="a"/><Act name="a"/><Act name="a[2]"/></Sequence>').tree
    assert [node.name_in_path for node in tree.root.children] == ["a", "a[3]", "a[2]"]


@pytest.mark.parametrize(
    ("given", "reason"), [(OSError("no port"), "no port"), (TimeoutError(), "Ask is false")]
)
def test_a_reason_is_always_text_and_never_empty(given, reason):
    class Ask(Condition):
        def check(self):
            return self.no(given)

    run = Scripted("<Ask/>", Ask)
    assert run.tick() == "FAILURE" and run.tree.failure.reason == reason


def test_a_blackboard_can_be_made_with_values_beside_its_feeds():
    battery = Feed("battery", "/battery", max_age=2.0, clock=ManualClock())
    battery.push(0.5)
    script = '<BehaviorTree ID="Main"><Script code="least += battery"/></BehaviorTree>'
    board = Blackboard({"battery": battery, "least": 0.25})
    tree = Factory().from_text(f'<root BTCPP_format="4">{script}</root>', blackboard=board)
    assert tree.tick() is Status.SUCCESS and tree.blackboard["least"] == 0.75
