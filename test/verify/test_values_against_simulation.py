"""Verdicts on random trees full of values, against runs of the real engine on real values.

The simulation shares no code with the prover, and judges the rules by itself. It tries values of
every type that a key can have, also those that no script was written for.
"""

import math
import os
import random

import pytest

from bt_py import Blackboard, Factory, Feed, Input, ManualClock, NoData, Status, TreeError, ros
from bt_py import StatefulAction as Action
from bt_py.core.data.blackboard import MISSING
from bt_py.core.observer import Observer
from bt_py.ros import RosService
from bt_py.script import parse
from bt_py.verify.prover import Limits
from support.proving import BOOL, NUMBER, document, goal, prover_for

SEEDS = int(os.environ.get("BT_PY_TEST_SEEDS", "20"))
TEXTS = ["a", "b", "101", "0101", "9", "10", "", "true"]
REALS = [0.0, 1.0, 0.5, 2.0, -1.0, 101.0, 1 + 2**-24, 3.0]
WHOLES = [0, 1, 2, 3, -1]
FEEDS = {
    "left": (BOOL | {"if_stale": False}, [True, False]),
    "right": (BOOL | {"fall_back": True}, [True, False]),
    "level": (NUMBER, [*REALS, math.nan]),
    "mode": (NUMBER | {"type": "std_msgs/msg/Int32", "fall_back": True}, WHOLES),
    "word": (NUMBER | {"type": "std_msgs/msg/String", "fall_back": True}, TEXTS),
    "door": (
        {"type": "a/msg/Door", "max_age": 1.0, "fall_back": True},
        [{"id": text, "x": real} for text in TEXTS for real in (*REALS, math.nan)],
    ),
}
FIRST = {"room": "a", "previous": "b", "n": 0, "x": 0.0, "flag": False, "out": 0}
ANYTHING = [*TEXTS, *REALS, *WHOLES, True, False, math.nan]
OUTSIDE = {"wanted": TEXTS, "count": WHOLES}
"""A mission's inputs. The prover does not know their types."""

TEXT_TERMS = ["room", "previous", "word", "door.id", "wanted"]
NUMBER_TERMS = ["n", "x", "level", "mode", "door.x", "count", "out"]
TRUTH_TERMS = ["left", "right", "flag", "mode", "n"]


class Hasty(RosService):
    also_writes = ()
    service_type, service_name = "a/srv/B", "hasty"
    wait_for_cancels = Input(bool, default=False)


class ValueTree:
    """A guard, and steps that copy, count and test."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.goals, self.tests = self.random.choice, [], []
        # Few keys in each tree, so that they meet.
        self.texts, self.numbers, self.truths = (
            self.random.sample(terms, 3) for terms in (TEXT_TERMS, NUMBER_TERMS, TRUTH_TERMS)
        )
        self.body = f"<ReactiveSequence>{self.check()}{self.branch(2)}</ReactiveSequence>"

    def atom(self):
        pick = self.pick
        text, number, truth = pick(self.texts), pick(self.numbers), pick(self.truths)
        symbol, equals = pick(["<", "<=", ">", ">=", "==", "!="]), pick(["==", "!="])
        return pick([
            f"{text} {equals} '{pick(TEXTS)}'",
            f"{text} {symbol} '{pick(TEXTS)}'",
            f"{text} {equals} {pick(self.texts)}",
            f"{text} {symbol} {pick([9, 10, 101])}",
            f"{text} in ['a', '101']",
            f"{number} {symbol} {pick([0, 1, 2, 0.5])}",
            f"{number} {symbol} {pick([0, 1, 2])}",
            f"{number} {symbol} {pick(self.numbers)}",
            f"{number} + 1 {symbol} {pick(self.numbers)}",
            f"abs({number}) {symbol} 1",
            truth,
            f"!{truth}",
            f"{truth} == (left != right)",
        ])  # fmt: skip

    def test(self):
        a, b = self.atom(), self.atom()
        text = self.pick([a, a, f"{a} && {b}", f"{a} || {b}", f"!({a})", f"({a}) ? {b} : left"])
        self.tests += [text, a, f"!({a})", f"{a} || {b}"]
        return text.replace("&", "&amp;").replace("<", "&lt;")

    def check(self):
        return f'<{self.pick(["ScriptCondition", "WaitUntil"])} code="{self.test()}"/>'

    def assignment(self):
        pick = self.pick
        return pick([
            f"previous := room; room := {pick(self.texts)}",
            f"room := {pick(self.texts)}",
            f"{pick(['x', 'n', 'out', 'flag'])} := {pick(self.numbers + self.truths + self.texts)}",
            f"out := {pick(['1', '2.0', 'true', 'word'])}",
            "n += 1", "n -= 1", "n := 0", "flag := !flag", f"flag := {self.test()}",
        ])  # fmt: skip

    def goal(self):
        self.goals.append(name := f"g{len(self.goals)}")
        if self.random.random() < 0.1:
            return f'<Hasty name="{name}"/>'
        ports = ["", 'result.value="{out}"', 'goal.value="{room}"', f'_skipIf="{self.test()}"']
        return goal(name, self.pick([*ports, f'_onSuccess="{self.assignment()}"']))

    def branch(self, depth):
        pick = self.pick
        if not depth:
            copy = f'<SetBlackboard output_key="out" value="{{{pick(["door.x", "word", "n"])}}}"/>'
            script = f'<Script code="{self.assignment()}"/>'
            return pick(
                [self.goal, self.goal, self.check, lambda: script, lambda: pick([script, copy])]
            )()
        children = [self.branch(depth - 1), self.branch(depth - 1), self.goal()]
        kind = pick(["Sequence"] * 3 + ["Fallback", "ReactiveSequence", "Parallel", "Switch2"])
        variable = pick([*self.texts, *self.numbers])
        ports = f'variable="{{{variable}}}" case_1="a" case_2="1"' * (kind == "Switch2")
        loops = ['Repeat num_cycles="{count}"', 'Repeat num_cycles="3" index="{n}"']
        around = pick(
            [*loops, "Resumable", "ForceSuccess", 'RetryUntilSuccessful num_attempts="2"']
        )
        body = f"<{kind} {ports}>{''.join(children)}</{kind}>"
        return pick([body, f"<{around}>{body}</{around.split()[0]}>"])

    def rules(self):
        # What a rule cannot use breaks it, but a proof assumes that it gets values that it can use.
        usable = [
            each
            for each in self.tests
            if not any(key in each for key in ("out", "wanted", "door.id"))
        ]
        first = self.tests[:4] if self.tests[0] in usable else []
        texts = [
            self.pick(first or usable or ["left"]),
            *self.random.choices([*usable, "false"], k=4),
        ]
        rules = [{"node": self.pick(self.goals), "only_while": text} for text in texts]
        return [
            *rules,
            {"node": self.pick(self.goals), "only_while": "false"},
            {"always": "n <= 3"},
        ]


class Simulation:
    """Random runs. `broken` has the numbers of the rules that one has broken."""

    def __init__(self, xml, rules, seed):
        self.xml, self.rules, self.random, self.broken = xml, rules, random.Random(seed), set()
        self.factory = Factory()
        ros.register(self.factory)
        self.factory.register(Hasty)
        simulation = self

        class Goal(Action):
            def on_start(self):
                if "goal.value" in self.spec.ports and simulation.random.random() < 0.1:
                    return Status.FAILURE
                simulation.sent |= {self.name} if self.spec.id == "Hasty" else set()
                return Status.RUNNING

            def on_running(self):
                status = simulation.random.choice(
                    [Status.SUCCESS] * 3 + [Status.RUNNING, Status.FAILURE]
                )
                if status is Status.SUCCESS and "result.value" in self.spec.ports:
                    self.blackboard["out"] = simulation.random.choice(ANYTHING)
                return status

        clock = ManualClock()
        self.feeds = {
            key: Feed(key, key, 1.0, clock, it.get("if_stale", MISSING), it.get("fall_back", False))
            for key, (it, _) in FEEDS.items()
        }
        board = Blackboard({**self.feeds, **FIRST, **dict.fromkeys(OUTSIDE, 0)})
        self.tree = self.factory.from_text(
            xml,
            clock=clock,
            blackboard=board,
            substitute=lambda spec, cls: Goal if spec.id in ("RosAction", "Hasty") else cls,
        )
        self.scripts = [
            parse(it.get("always") or it["only_while"]).bind_condition(board, {}) for it in rules
        ]
        judge = Observer()
        judge.judge = self.judge
        self.tree.observe(judge)

    def judge(self):
        running = self.sent | {node.name for node in self.tree.running_leaves()}
        for number, (rule, script) in enumerate(zip(self.rules, self.scripts, strict=True)):
            try:
                holds = ("node" in rule and rule["node"] not in running) or script()
            except (NoData, TreeError):
                holds = False
            self.broken |= set() if holds else {number}

    def run(self):
        pick, tree = self.random.choice, self.tree
        tree.halt()
        tree.context.gaps.restore((), tree.nodes)
        tree.blackboard.update(FIRST | {key: pick(values) for key, values in OUTSIDE.items()})
        for tick in range(12):
            for key, (_, values) in FEEDS.items():
                if tick == 0 or self.random.random() < 0.25:
                    self.feeds[key].push(pick(values) if self.random.random() < 0.93 else MISSING)
            self.sent = set()
            try:
                if tree.tick() is not Status.RUNNING:
                    return
            except TreeError:
                return


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_simulated_run_breaks_a_rule_that_holds(seed, record_property):
    tree = ValueTree(seed)
    xml, options = document(tree.body), tree.rules()
    feeds = {key: each for key, (each, _) in FEEDS.items()}
    prover, rules = prover_for(
        xml, options, feeds=feeds, blackboard=FIRST, inputs=OUTSIDE, classes=[Hasty]
    )
    simulation = Simulation(xml, options, seed)
    for _ in range(150):
        simulation.run()
    for verdict in prover.judge_all(rules, Limits(ticks=400)):
        about = f"{xml}\n{verdict.rule.text}\n{verdict}"
        record_property("verdict", verdict.status.value)
        assert not (verdict.holds and int(verdict.rule.name) in simulation.broken), about
        assert "the tree cannot be" not in verdict.cause, about
