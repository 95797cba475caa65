"""A tree's state can be saved, compared, hashed and restored."""

import ctypes
import math
import random
import threading
from dataclasses import dataclass

import numpy
import pytest

from bt_py import Condition, State, StatefulAction, Status, TreeError, Until
from bt_py.core.observer import Observer
from support.scripted import STATUSES, Scripted, document


class Step(StatefulAction):
    """Plays the letters of its name. All that it knows is declared."""

    resumes_in_place = True
    played = State(0, until=Until.NEVER)

    def on_start(self):
        return self.on_running()

    def on_running(self):
        self.played = (self.played + 1) % len(self.name)
        return STATUSES[self.name[self.played]]


class Ask(Condition):
    played = State(0, until=Until.NEVER)

    def check(self):
        self.played = (self.played + 1) % len(self.name)
        return self.name[self.played] == "S" or self.no(f"letter {self.played}")


CONTROLS = [
    *"Sequence Fallback ReactiveSequence ReactiveFallback AsyncSequence AsyncFallback".split(),  # noqa: SIM905
    *"SequenceWithMemory Parallel ParallelAll PipelineSequence RoundRobin TryCatch".split(),  # noqa: SIM905
    'RecoveryNode number_of_retries="2"',
    'PersistentSequence current_child_idx="{@at}"',
    "IfThenElse",
    "WhileDoElse",
]
DECORATORS = [
    *"Inverter ForceSuccess ForceFailure RunOnce SingleTrigger KeepRunningUntilFailure".split(),  # noqa: SIM905
    *["Resumable"] * 3,
    'Resumable _while="level > 0"',
    'Timeout msec="350"',
    'Delay delay_msec="150"',
    'RateController hz="4"',
    'Repeat num_cycles="3"',
    'RetryUntilSuccessful num_attempts="3"',
    'LoopInt queue="1;2;3" value="{item}" index="{number}"',
    'WaitValueUpdate entry="@count"',
    'Precondition if="@count > 1"',
]
LEAVES = [
    '<Sleep msec="250"/>',
    '<Script code="@count += 1"/>',
    '<WasEntryUpdated entry="@count"/>',
    '<ScriptCondition code="level > 0"/>',
    '<WaitUntil code="level > 0"/>',
    '<SubTree ID="Inner" laps="0"/>',
]
INNER = '<BehaviorTree ID="Inner"><Step name="RSRF" _onSuccess="laps += 1"/></BehaviorTree>'


def random_branch(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        step, ask = ("".join(rng.choices(letters, k=5)) for letters in ("RRSSF", "SSF"))
        return rng.choice([f'<Step name="{step}"/>'] * 5 + [f'<Ask name="{ask}"/>'] * 2 + LEAVES)
    tag, count = rng.choice([(rng.choice(CONTROLS), 2), (rng.choice(DECORATORS), 1)])
    body = "".join(random_branch(rng, depth - 1) for _ in range(count))
    return f"<{tag}>{body}</{tag.split()[0]}>"


def build(xml):
    run = Scripted(document(xml, INNER), Step, Ask, feeds=["level"])
    run.blackboard.update(count=0, at=0)
    return run


def play(run, moves):
    """Return all that can be seen of the tree after each move."""
    seen, heard = [], []

    def listen(_, transitions):
        heard.extend((each.node.uid, each.old, each.new, str(each.failure)) for each in transitions)

    run.tree.subscribe(listen)
    for move, level in moves:
        run.clock.advance(0.1)
        run.feeds["level"].push(*level)
        try:
            result = getattr(run.tree, move)()
        except TreeError as error:
            result = str(error)
        seen.append((result, heard[:], dict(run.blackboard), run.tree.snapshot()))
    run.tree.unsubscribe(listen)
    return seen


class Everywhere(Observer):
    """An observed node takes no shortcut."""

    def __init__(self, tree):
        self.nodes = tree.nodes


def random_moves(rng, count):
    moves = rng.choices(["tick"] * 12 + ["halt", "pause"], k=count)
    return [(move, rng.choice([(1,), (1,), (0,), (1, 5.0)])) for move in moves]


@pytest.mark.parametrize("seed", range(8))
def test_a_restored_tree_goes_on_exactly_as_the_original(seed):
    rng = random.Random(seed)
    for _ in range(25):
        xml = random_branch(rng, 4)
        original, twin = build(xml), build(xml)
        play(original, random_moves(rng, rng.randrange(10)))
        play(twin, random_moves(rng, rng.randrange(10)))  # another state, at another time
        snapshot, moves = original.tree.snapshot(), random_moves(rng, 10)
        expected = play(original, moves)
        for run in (original, twin):
            run.tree.restore(snapshot)
            assert run.tree.snapshot() == snapshot, xml
            assert hash(run.tree.snapshot()) == hash(snapshot)
            assert play(run, moves) == expected, xml


@pytest.mark.parametrize("seed", range(4))
def test_an_observed_tree_and_a_plain_one_pass_through_the_same_states(seed):
    rng = random.Random(seed)
    for _ in range(40):
        xml = random_branch(rng, 4)
        plain, observed = build(xml), build(xml)
        for move, level in random_moves(rng, 12):
            ((expected, _, _, snapshot),) = play(observed, [(move, level)])
            if isinstance(expected, str):
                break
            plain.clock.advance(0.1)
            plain.feeds["level"].push(*level)
            assert getattr(plain.tree, move)() is expected, xml
            assert plain.tree.snapshot() == snapshot, xml
            if expected is Status.FAILURE:
                assert str(plain.tree.failure) == str(observed.tree.failure), xml


@pytest.mark.parametrize("seed", range(4))
def test_shortcuts_leave_the_same_transitions_as_the_full_way(seed):
    rng = random.Random(seed)
    for _ in range(60):
        xml, moves = random_branch(rng, 4), random_moves(rng, 12)
        direct, full = build(xml), build(xml)
        full.tree.observe(Everywhere(full.tree))
        assert play(direct, moves) == play(full, moves), xml


def test_a_tree_that_comes_back_to_where_it_was_has_the_same_snapshot():
    body = '<Script code="count := 1"/><WasEntryUpdated entry="count"/><Sleep msec="250"/>'
    run = build(f'<Repeat num_cycles="2"><Sequence>{body}</Sequence></Repeat>')
    seen = {step[-1] for step in play(run, [("tick", (1,))] * 100)}
    assert len(seen) == 7


def test_restoring_halts_what_runs_and_starts_an_ordinary_action_again():
    run = Scripted('<Sequence><Act name="a"/><Act name="b"/></Sequence>', a="S", b="R")
    run.tick()
    run.tree.restore(run.tree.snapshot())
    assert run.tick() == "RUNNING b:halt b:start=R"


@dataclass
class Spot:
    x: list


@pytest.mark.parametrize(
    "make", [lambda x: [x], lambda x: {"a": {x}}, lambda x: Spot([x]), lambda x: numpy.array([x])]
)
def test_values_are_copied_and_compared_by_content(make):
    run = build("<AlwaysSuccess/>")
    snapshots, lock = [], threading.Lock()
    for x in (1.0, 2.0, 1.0):
        run.blackboard.update(value=make(x), nan=math.nan * x, lock=lock)
        snapshots.append(run.tree.snapshot())
    assert len(set(snapshots)) == 2 and snapshots[0] == snapshots[2]
    held = run.blackboard["value"]
    run.tree.restore(snapshots[2])
    assert run.blackboard["value"] is not held and run.blackboard["value"] == held
    assert run.blackboard["lock"] is lock


def test_a_snapshot_of_another_tree_is_refused():
    with pytest.raises(TreeError, match="another tree"):
        build("<AlwaysSuccess/>").tree.restore(build("<AlwaysFailure/>").tree.snapshot())


def test_any_value_that_cannot_be_copied_is_kept_as_it_is():
    circle = []
    circle.append(circle)
    for value in (ctypes.pointer(ctypes.c_int()), circle):
        tree = Scripted("<AlwaysSuccess/>").tree
        tree.blackboard["handle"] = value
        saved = tree.snapshot()
        tree.restore(saved)
        assert tree.blackboard["handle"] is value and tree.snapshot() == saved


def test_a_state_that_can_change_is_refused_with_advice():
    with pytest.raises(TypeError, match=r"shared by all nodes.*tuple"):
        State([])
