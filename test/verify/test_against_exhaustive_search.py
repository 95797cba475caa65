"""Verdicts on small random trees, against a plain search that shares no code with the prover.

That search ticks the real tree with every combination of feeds, answers and real time steps.
"""

import itertools
import os
from collections import deque
from unittest import mock

import pytest

from bt_py import (
    Blackboard,
    Factory,
    Feed,
    ManualClock,
    NoData,
    StatefulAction,
    Status,
    TreeError,
    ros,
)
from bt_py.core.data.blackboard import MISSING
from bt_py.core.observer import Observer
from bt_py.script import parse
from support.proving import document, prover_for
from support.random_trees import RandomTree

SEEDS = int(os.environ.get("BT_PY_TEST_SEEDS", "60"))
RUNNING, SUCCESS, FAILURE = Status.RUNNING, Status.SUCCESS, Status.FAILURE
VALUES = {"estop": [True, False, MISSING], "battery": [0.1, 0.2, 0.3, 0.5, 0.9, MISSING]}


class Goal(StatefulAction):
    was_paused = False

    def _refuse_to_resume(self):
        self.was_paused = True


class PlainSearch:
    """`shortest` has, for each rule that can be broken, the fewest ticks that do it."""

    def __init__(self, xml, rules):
        self.rules, self.clock = rules, ManualClock()
        self.feeds = {key: Feed(key, key, 9.0, self.clock) for key in VALUES}
        board, factory = Blackboard(self.feeds), Factory()
        board.update(n=0, x=0.0)
        ros.register(factory)
        self.tree = factory.from_text(
            xml,
            clock=self.clock,
            blackboard=board,
            substitute=lambda spec, cls: Goal if spec.id == "RosAction" else cls,
        )
        self.nodes = {node.name: node for node in self.tree.nodes}
        for node in self.tree.nodes:
            if isinstance(node, Goal):
                node._own_code = lambda node=node: self.answer(node)
        observer = Observer()
        observer.nodes, observer.on_enter = self.tree.nodes, self.enter
        self.tree.observe(observer)
        self.timers = [node for node in self.tree.nodes if "began" in node.declared_state]
        used = xml + str(rules)
        self.values = [values if key in used else [MISSING] for key, values in VALUES.items()]
        self.shortest = {}

    def answer(self, node):
        was_paused, node.was_paused = node.was_paused, False
        if node.node_status is not RUNNING and not was_paused:
            return RUNNING
        options = [RUNNING, SUCCESS] + [node.fail("")] * (not was_paused)
        self.counts.append(len(options))
        self.plan += [0] * (len(self.counts) - len(self.plan))
        return options[self.plan[len(self.counts) - 1]]

    def note_successes(self):
        so_far = self.tree.context.record.transitions
        self.yes |= {each.node.name for each in so_far if each.new is SUCCESS}

    def enter(self, node):
        self.note_successes()
        self.ran.add(node.name)
        for number, rule in enumerate(self.rules):
            is_start = rule.get("node") == node.name and node.node_status is not RUNNING
            if is_start and rule.get("only_after") not in {None} | self.yes | self.before:
                self.broken.add(number)
        if node.node_status is not RUNNING:
            self.started.add(node.name)

    def holds(self, script):
        try:
            return parse(script).bind_condition(self.tree.blackboard, {})()
        except (NoData, TreeError):
            return False

    def judge(self):
        running = {node.name for node in self.tree.running_leaves()}
        instant = {name for name in self.ran if not self.nodes[name].asynchronous}
        active = running | instant  # a goal that ends as it starts has only taken a late result
        for number, rule in enumerate(self.rules):
            node = rule.get("node")
            if (
                ("only_while" in rule and node in active and not self.holds(rule["only_while"]))
                or ("guarded_by" in rule and node in active and rule["guarded_by"] not in self.yes)
                or ("whenever" in rule and node not in self.ran and self.holds(rule["whenever"]))
                or ("always" in rule and not self.holds(rule["always"]))
                or (rule.get("never_with", node) != node and {node, rule["never_with"]} <= running)
            ):
                self.broken.add(number)

    def tick(self, state, values, seconds):
        self.tree.restore(state[0])
        self.clock.advance(seconds)
        for feed, value in zip(self.feeds.values(), values, strict=True):
            feed.push(value)
        self.counts, self.before = [], state[1]
        self.ran, self.started, self.yes, self.broken = set(), set(), set(), set()
        self.tree.context.record.transitions.clear()
        self.tree.context.retries_left = 1000
        try:
            status = self.tree.root.execute()
        except TreeError:
            return None
        self.note_successes()
        self.judge()
        for node in self.timers:  # no timer is longer than a second
            if node.began is not None:
                node.began = max(node.began, node.context.clock.now() - 1)
        watched = {rule.get("only_after") for rule in self.rules}
        succeeded = frozenset(self.before | (self.yes & watched))
        return (self.snapshot(), succeeded) if status is RUNNING else None

    def snapshot(self):
        """Save the tree with its goals still at work, and not as if a restart had paused them."""
        with mock.patch.object(Goal, "resumes_in_place", True):
            return self.tree.snapshot()

    def run(self, most_ticks):
        """Tell whether every state was visited."""
        start = (self.tree.snapshot(), frozenset())
        seen, waiting = {start, None}, deque([(start, 1)])
        steps = (0, 0.5, 1) if self.timers else (0,)
        while waiting:
            state, depth = waiting.popleft()
            for *values, seconds in itertools.product(*self.values, steps):
                self.plan = []
                while True:
                    if (most_ticks := most_ticks - 1) < 0:
                        return False
                    after = self.tick(state, values, seconds)
                    for number in self.broken:
                        self.shortest.setdefault(number, depth)
                    if after not in seen:
                        seen.add(after)
                        waiting.append((after, depth + 1))
                    while self.plan and self.plan[-1] + 1 == self.counts[len(self.plan) - 1]:
                        self.plan.pop()
                    if not self.plan:
                        break
                    self.plan[-1] += 1
        return True


@pytest.mark.parametrize("seed", range(SEEDS))
def test_verdicts_agree_with_a_plain_search(seed):
    tree = RandomTree(seed)
    xml, options = document(tree.body, "".join(tree.subtrees)), tree.rules()
    search = PlainSearch(xml, options)
    is_complete = search.run(most_ticks=1500)
    prover, rules = prover_for(xml, options, blackboard={"n": 0, "x": 0.0})
    for number, rule in enumerate(rules):
        verdict, ticks = prover.judge(rule), search.shortest.get(number)
        about = f"{xml}\n{rule.text}\n{verdict}"
        if verdict.story is not None:
            if ticks is not None or is_complete:
                assert ticks is not None and len(verdict.story.run) >= ticks, about
        elif verdict.status.value == "undecided":  # a proof lets timers end in any order
            assert len(search.timers) > 1 and "timers" in verdict.cause, about
        else:
            assert ticks is None, about
