"""What a proof leaves out or merges must hide no run: larger trees, with every kind of node.

Each rule that holds is tried again on the whole tree with its own scripts, in random runs.
"""

import os
import random

import pytest

from bt_py import Condition
from bt_py.verify.prover import Limits
from support.proving import BOOL, NUMBER, check, document, goal, prover_for
from support.random_trees import CONTROLS, DECORATORS, TESTS, RandomJob, RandomTree

SEEDS = int(os.environ.get("BT_PY_TEST_SEEDS", "15"))
FEEDS = {"estop": BOOL | {"if_stale": True}, "battery": NUMBER}


class LargerTree(RandomTree):
    depth = 3
    tests = [*TESTS, "x + battery > 1", "out > 0.5", "out == n", "x > battery", "count > 1"]
    tests += ["abs(battery) > 0.5", "0.2 >= abs(battery)", "max(x, battery) > 0.2"]
    controls = [*CONTROLS, "TryCatch", 'TryCatch catch_on_halt="true"', "AsyncFallback"]
    controls += ["NonblockingSequence", "RecoveryNode", "Fallback", "Sequence"]
    decorators = [*DECORATORS, "ForceFailure", "SingleTrigger", 'Precondition if="n == 0"']
    decorators += ['SkipUnlessUpdated entry="out"', 'WaitValueUpdate entry="battery"']
    decorators += ['Repeat num_cycles="{count}" index="{n}"', 'Timeout msec="{count}"']
    decorators += ['LoopDouble queue="{items}" value="{x}"', 'LoopInt queue="1;2" value="{n}"']

    def leaf(self):
        if self.random.random() < 0.65:
            return super().leaf()
        ports = ['result.value="{out}"', 'feedback.value="{x}"', 'goal.value="{battery}"']
        ports += ['finish_if="!estop"', 'finish_if="n == 0"', 'on_resume="fail"']
        if self.random.random() < 0.5:
            return goal(self.name(self.goals, "g"), self.random.choice(ports))
        cases = "<AlwaysFailure/><AlwaysSuccess/>" + check("estop")
        others = [
            '<IsDataFresh key="battery" max_age="0.5"/>',
            '<WasEntryUpdated entry="x"/>',
            '<WaitForMessage key="estop"/>',
            '<SetBlackboard output_key="x" value="{out}"/>',
            '<UnsetBlackboard key="out"/>',
            '<Script code="x := battery * 2"/>',
            f'<Switch2 variable="{{out}}" case_1="1" case_2="2">{cases}</Switch2>',
        ]
        return self.random.choice(others)


def breaks_by_chance(machine, chance):
    state, length = None, 0
    for _ in range(400):
        odds = chance.choice((0.1, 0.3, 0.6))
        plan = [chance.randrange(1, 4) * (chance.random() < odds) for _ in range(length + 9)]
        tick = machine.tick(state, plan)
        if tick.broken:
            return tick
        state, length = tick.state if chance.random() < 0.95 else None, len(tick.choices)
    return None


@pytest.mark.parametrize("first", ["AlwaysSuccess", "Scramble"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_random_run_breaks_a_rule_that_holds(seed, first):
    tree, chance = LargerTree(seed), random.Random(seed)

    class Scramble(Condition):
        def check(self):
            key = chance.choice(["n", "x", "out", "count"])
            self.blackboard[key] = chance.randrange(3) * (1.0 if key in ("x", "out") else 1)
            return True

    body = tree.body
    if seed % 2:  # it is paused by a branch that changes keys, and has a way back
        leave = goal("leave", '_onSuccess="n := 1"')
        away = f'<Sequence name="away">{tree.leaf()}{leave}</Sequence>'
        back = f'<WayBack after="away"><Sequence>{tree.leaf()}{tree.leaf()}</Sequence></WayBack>'
        body = f"<Fallback>{check('!estop')}{away}</Fallback><Resumable>{body}{back}</Resumable>"
    body = f"<ReactiveSequence><{first}/>{body}</ReactiveSequence>"
    xml, values = document(body, "".join(tree.subtrees)), {"n": 0, "x": 0.0, "out": 0.0}
    prover, rules = prover_for(
        xml, tree.rules(), feeds=FEEDS, classes=[Scramble], blackboard=values,
        inputs=["count", "items"],
    )  # fmt: skip
    for rule in rules:
        verdict = prover.judge(rule, Limits(ticks=1500 if seed % 2 else 500))
        assert "the tree cannot be" not in verdict.cause, f"{xml}\n{verdict}"
        if verdict.holds:
            whole = prover.story_finder.new_machine()
            whole.judge(prover.names.claim(rule))
            assert breaks_by_chance(whole, random.Random(seed)) is None, f"{xml}\n{rule.text}"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_random_run_breaks_a_rule_of_a_job_that_holds(seed):
    """The rules are judged together, so they share their searches."""
    job = RandomJob(seed)
    xml = document(job.body, "".join(job.subtrees))
    prover, rules = prover_for(xml, job.rules(), **job.parameters)
    for verdict in list(prover.judge_all(rules, Limits(ticks=3000))):
        assert "the tree cannot be" not in verdict.cause, f"{xml}\n{verdict}"
        if verdict.holds:
            whole = prover.story_finder.new_machine()
            whole.judge(prover.names.claim(verdict.rule))
            tries = (breaks_by_chance(whole, random.Random(it)) for it in range(3))
            assert not any(tries), f"{xml}\n{verdict.rule.text}"
