"""A guard is proved in its own branch. What the rest of the tree can do to that must count."""

import os
import random

import pytest

from bt_py.verify.prover import Limits
from bt_py.verify.search.runs import Search
from bt_py.verify.search.structure import Structure
from support.proving import BOOL, FEEDS, check, document, goal, prove, prover_for
from support.random_trees import RandomTree

SEEDS = int(os.environ.get("BT_PY_TEST_SEEDS", "30"))
DRIVE, OTHER = goal("drive"), goal("other")
LOWER = '<Script code="up := false"/>'
UP = {"node": "drive", "only_while": "up"}


def wrap(tag, *children):
    return f"<{tag}>{''.join(children)}</{tag.split()[0]}>"


GUARDED = wrap("ReactiveSequence", check("up"), DRIVE)
TESTED_ONCE = wrap("Sequence", check("up"), DRIVE)
INTERRUPTION = wrap("Fallback", check("!estop"), wrap("Sequence", LOWER, OTHER))


@pytest.mark.parametrize(
    "body",
    [
        wrap("Parallel", GUARDED, wrap("Sequence", OTHER, LOWER)),
        wrap("ReactiveSequence", wrap("Fallback", check("!estop"), LOWER), TESTED_ONCE),
        wrap("ReactiveSequence", INTERRUPTION, wrap("Resumable", TESTED_ONCE)),
        wrap(
            "ReactiveFallback",
            wrap("Sequence", check("estop"), GUARDED),
            goal("other", '_onHalted="up := false"'),
        ),
        wrap("Sequence", GUARDED.replace(DRIVE, '<AlwaysSuccess name="drive"/>'), LOWER),
        wrap("Sequence", GUARDED, LOWER, DRIVE),
        wrap("ReactiveSequence", check("up"), wrap("Sequence", LOWER, DRIVE)),
    ],
)
def test_a_write_from_elsewhere_breaks_the_rule(body):
    assert prove(body, UP, blackboard={"up": True}).story


def test_a_node_that_may_run_without_data_is_not_taken_to_be_held_back():
    branch = wrap("Fallback", check("estop"), DRIVE)
    rule = {"node": "drive", "only_while": "estop || !estop"}
    assert prove(wrap('Sequence _runWithoutData="true"', branch), rule).story


def test_each_part_of_a_rule_may_have_its_own_guard_however_deep():
    go = wrap("ReactiveSequence", '<WaitUntil code="!person"/>', DRIVE)
    job = wrap("Sequence", *[wrap("RecoveryNode", go, OTHER)] * 3)
    for _ in range(6):
        job = wrap("ReactiveSequence", wrap("Fallback", check("battery > 0.2"), go), job)
        job = wrap("Resumable", job)
    body = wrap("ReactiveSequence", '<WaitUntil code="!estop"/>', job)
    rule = {"node": "drive", "only_while": "!estop && !person"}
    assert prove(body, rule, Limits(ticks=300), feeds=FEEDS | {"person": BOOL}).holds


def test_a_test_before_the_node_is_enough_if_no_writer_can_run_meanwhile():
    steps = [TESTED_ONCE, OTHER, LOWER, OTHER, '<Script code="up := true"/>'] * 30
    assert prove(wrap("Sequence", *steps), UP, Limits(ticks=100), blackboard={"up": True}).holds


class GuardedTree(RandomTree):
    """Its first goal has a guard, and random nodes around that write the guard's keys."""

    def __init__(self, seed):
        chance = random.Random(-seed)
        self.test = chance.choice(["n == 0", "n == 0", "n != 2", "!estop && n == 0", "!estop"])
        self.guard = chance.choice([check(self.test), f'<WaitUntil code="{self.test}"/>'])
        self.fork = chance.choice(["Sequence", "ReactiveSequence"])
        super().__init__(seed)

    def branch(self, depth, needed=""):
        if needed == goal("g0"):
            needed = wrap(self.fork, self.guard, super().branch(1, needed))
        return super().branch(depth, needed)

    def leaf(self):
        if self.random.random() < 0.5:
            return super().leaf()
        when = self.random.choice(["_onSuccess", "_onHalted", "_onFailure"])
        writer = goal(self.name(self.goals, "g"), f'{when}="n = 2"')
        return self.random.choice([writer, wrap("Sequence", OTHER, '<Script code="n = 2"/>')])


def test_no_run_of_the_whole_tree_breaks_what_a_branch_alone_has_proved():
    proved = 0
    for seed in range(SEEDS):
        tree = GuardedTree(seed)
        xml = document(tree.body, "".join(tree.subtrees))
        rules = [{"node": "g0", "only_while": tree.test}]
        prover, (rule,) = prover_for(xml, rules, blackboard={"n": 0, "x": 0.0})
        claim, slicer = prover.names.claim(rule), prover.slicer
        structure, nodes = (
            Structure(claim, prover.world, slicer),
            prover.world.outline.at(claim.nodes),
        )
        if all(
            any(holds(slicer.machine(cut)) for cut in structure.slices(part, nodes))
            for part in structure.parts()
        ):
            proved += 1
            whole = prover.story_finder.new_machine()
            whole.judge(claim)
            assert not searched(whole).runs, xml
    assert proved > SEEDS / 5


def searched(machine):
    search = Search(machine)
    for _ in search.go_on(1500):
        pass
    return search


def holds(machine):
    search = searched(machine)
    return search.is_over and not search.runs
