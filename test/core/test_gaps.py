"""At run time, silence starts no node that acts, whatever the tree and its nodes."""

import random

import pytest

from bt_py import Condition, Input, ManualClock, Status, SyncAction, TreeError
from bt_py.core.data.blackboard import MISSING
from bt_py.core.engine.gap_rules import below
from bt_py.loader.checks import tree_checks
from bt_py.testing import load
from support.loading import document, factory, fed
from support.silence import (
    CLEAR,
    COPY,
    DANGEROUS,
    DRIVE,
    ESTOP,
    FRESH,
    HALT,
    HARMLESS,
    OTHER,
    PRESSED,
    RELEASE,
    STOP,
    UNLESS_PRESSED,
    UNTIL_PRESSED,
    USERS_NODES,
    WAIT,
    WORK,
    fallback,
    forced,
    guarded,
    inverted,
    node,
    preferring,
    random_tree,
    sequence,
    until,
)

GOAL = '<RosAction name="cruise" action_name="go" type="pkg/action/Job"/>'
MADE = factory()
for each in USERS_NODES:
    MADE.register(each)


@pytest.fixture(autouse=True)
def no_early_warning(monkeypatch):
    monkeypatch.setattr(tree_checks, "check_silence", lambda *_: None)


def build(body, fall_back=False, clock=None):
    board = fed("estop", "scan")
    board.feeds["estop"].fall_back = fall_back
    board.update(pressed=False, fast=False, started=set())
    return MADE.from_text(document(body, **HALT), blackboard=board, clock=clock or ManualClock())


def at_work(tree, estop=MISSING, ticks=1):
    """Tick, and return the names of the Drives that are then running."""
    for _ in range(ticks):
        tree.blackboard.feeds["estop"].push(estop)
        status = tree.tick()
        tree.context.clock.advance(0.1)
        if status is not Status.RUNNING:
            break
    return {leaf.name for leaf in tree.running_leaves() if leaf.spec.id == "Drive"}


def history(tree, estop=MISSING):
    """Return that for each tick of one run."""
    found = [at_work(tree, estop)]
    while len(found) < 12 and tree.root.node_status is Status.RUNNING:
        found.append(at_work(tree, estop))
    return found


# In the others, the action comes first and starts whatever the value is.
STARTED_BY_SILENCE = [body for body in DANGEROUS if body.find(DRIVE) > max(body.find("estop"), 0)]


@pytest.mark.parametrize("body", STARTED_BY_SILENCE)
def test_silence_does_not_start_the_robot(body):
    assert not any("cruise" in names for names in history(build(body)))


@pytest.mark.parametrize("body", HARMLESS)
def test_a_harmless_tree_runs_as_if_there_were_no_rule(body):
    assert history(build(body)) == history(build(body, fall_back=True))


def test_the_reason_names_the_topic_and_says_how_to_allow_it():
    tree = build(fallback(ESTOP, DRIVE))
    reasons = {}
    tree.subscribe(lambda _, changes: reasons.update({it.node.name: it.failure for it in changes}))
    assert tree.tick() is Status.FAILURE and reasons["cruise"].no_data
    for part in (
        "no data on /estop",
        'give cruise the attribute _runWithoutData="true"',
        "fall_back",
    ):
        assert part in reasons["cruise"].reason


def test_one_node_or_one_branch_can_be_allowed():
    brake = '<Drive name="brake" _runWithoutData="true"/>'
    both = node('ParallelAll max_failures="2"')(brake, DRIVE)
    assert at_work(build(fallback(ESTOP, both))) == {"brake"}
    allowed = node('Sequence _runWithoutData="true"')
    assert at_work(build(fallback(ESTOP, allowed(DRIVE)))) == {"cruise"}
    assert not at_work(build(allowed(fallback(ESTOP, DRIVE))))


@pytest.mark.parametrize(
    "body",
    [
        fallback(ESTOP, DRIVE),
        guarded(forced(COPY), UNLESS_PRESSED),
        fallback(node('Timeout msec="9"')(UNTIL_PRESSED), DRIVE),
    ],
)
def test_fall_back_allows_a_whole_feed(body):
    assert at_work(build(body, fall_back=True), ticks=3) == {"cruise"}


@pytest.mark.parametrize(
    "body",
    [
        preferring(ESTOP, DRIVE),
        guarded(forced(COPY), '<WaitUntil code="!pressed"/>', DRIVE),
        guarded(forced("<Remember/>"), '<WaitUntil code="!pressed"/>', DRIVE),
        node('Parallel success_count="1"')(UNTIL_PRESSED, DRIVE),
    ],
)
def test_the_robot_stops_in_a_silence_and_goes_on_after_it(body):
    tree = build(until(body))
    assert at_work(tree, False, ticks=3) == {"cruise"}
    assert not at_work(tree) and not at_work(tree, ticks=3)
    assert at_work(tree, False, ticks=3) == {"cruise"}
    assert not tree.context.gaps.exist


def test_a_recovery_goes_on_once_it_has_waited_for_the_silent_topic():
    recovery = sequence('<WaitUntil code="!estop"/>', WORK)
    tree = build(node("RecoveryNode")(guarded(CLEAR, DRIVE), recovery))
    assert not at_work(tree, ticks=3) and at_work(tree, False) == {"work"}


GRASP = '<Act name="grasp" ticks="1" result="SUCCESS"/>'


def grasps(tree, estop=MISSING):
    tree.blackboard["started"].clear()
    at_work(tree, estop, ticks=6)
    return any(path.endswith("grasp") for path in tree.blackboard["started"])


@pytest.mark.parametrize(
    "attempt",
    [
        sequence(GRASP, CLEAR),
        sequence(GRASP, "<Pressed/>", WAIT),
        sequence(GRASP, inverted(ESTOP)),
        sequence(GRASP, FRESH, CLEAR),
        sequence(GRASP, guarded(CLEAR, WAIT)),
        sequence(GRASP, node('Timeout msec="50"')('<WaitUntil code="!estop"/>')),
        sequence(GRASP, '<Act ticks="0" result="SUCCESS" speed="{estop}"/>'),
        fallback(OTHER.replace("1", "0"), sequence(GRASP, CLEAR)),
        fallback(sequence(GRASP, CLEAR), '<Act ticks="0" result="FAILURE"/>'),
    ],
)
def test_a_retry_waits_out_a_silence_and_then_tries_again(attempt):
    tree = build(until(attempt))
    assert grasps(tree) and not grasps(tree)
    tree.restore(tree.snapshot())
    assert not grasps(tree) and not grasps(tree, float("nan"))
    assert grasps(tree, "Pressed" in attempt)
    at_work(tree, "Pressed" in attempt, ticks=9)
    assert tree.root.node_status is Status.IDLE and not tree.context.gaps.exist


@pytest.mark.parametrize(
    "body",
    [
        until(sequence(GRASP, node("IfThenElse")(ESTOP, WAIT, OTHER), "<AlwaysFailure/>")),
        until(sequence(GRASP, forced(sequence(ESTOP, WAIT)), "<AlwaysFailure/>")),
        until(sequence(GRASP, '<Sleep msec="500" _skipIf="!estop"/>', "<AlwaysFailure/>")),
        node("KeepRunningUntilFailure")(forced(sequence(GRASP, forced(sequence(ESTOP, WAIT))))),
    ],
)
def test_a_step_is_not_repeated_where_the_data_might_have_made_the_robot_wait(body):
    tree = build(body)
    assert grasps(tree) and not grasps(tree) and not grasps(tree, True)


def test_a_retry_waits_for_data_as_fresh_as_its_test_needs():
    tree = build(until(sequence(GRASP, '<IsDataFresh key="estop" max_age="0.1"/>', CLEAR)))
    assert grasps(tree)
    tree.blackboard["started"].clear()
    for _ in range(3):
        tree.blackboard.feeds["estop"].push(False, age=0.5)
        tree.tick()
    assert not tree.blackboard["started"] and grasps(tree, False)


def test_a_retry_tries_again_once_a_topic_condition_has_data():
    test = '<TopicCondition topic_name="/held" type="std_msgs/msg/Bool" max_age="1" code="data"/>'
    tree = load(document(until(sequence(GOAL, test))))
    tree.script("cruise", Status.SUCCESS)
    assert tree.run(seconds=2) is Status.RUNNING and tree.started("cruise") == 1
    tree.publish("/held", {"data": False})
    assert tree.run(seconds=0.3) is Status.RUNNING and tree.started("cruise") > 1


def test_a_test_of_one_topic_does_not_answer_for_another():
    test = '<TopicCondition topic_name="{}" type="std_msgs/msg/Bool" max_age="1" code="data"/>'
    tree = load(document(fallback(test.format("/estop"), sequence(test.format("/go"), GOAL))))
    tree.publish("/go", {"data": True})
    assert tree.tick() is Status.FAILURE and not tree.started("cruise")


def test_a_branch_that_waits_for_data_keeps_no_earlier_one_from_starting():
    """That one has the higher priority and reasons of its own. It may be a brake."""
    tree = build(preferring(sequence(PRESSED, WORK), UNTIL_PRESSED))
    assert not at_work(tree, ticks=3)
    tree.blackboard["pressed"] = True
    assert at_work(tree) == {"work"}


def test_data_that_comes_too_late_for_the_decision_starts_nothing():
    tree = build(fallback(ESTOP, sequence(WAIT, DRIVE)))
    assert not at_work(tree) and not at_work(tree, True, ticks=9)


def test_a_key_has_data_again_once_it_is_written():
    assert at_work(build(sequence(forced(COPY), RELEASE, UNLESS_PRESSED))) == {"cruise"}
    tree = build(sequence(forced(COPY), WAIT, UNLESS_PRESSED))
    at_work(tree)
    assert tree.blackboard["pressed"] is False
    tree.blackboard["pressed"] = False
    assert at_work(tree, ticks=9) == {"cruise"}


class Absent(Condition):
    key = Input(str)

    def check(self):
        return self.key not in self.blackboard


class Count(SyncAction):
    def tick(self):
        self.blackboard["@pressed"] += self.blackboard["estop"]
        return Status.SUCCESS


class RememberInHelper(SyncAction):
    def tick(self):
        self.note(self.blackboard["estop"])
        return Status.SUCCESS

    def note(self, value):
        board = self.blackboard
        board["pressed"] = value


class RememberLikeBase(RememberInHelper):
    pass


class OnlyRead(SyncAction):
    def tick(self):
        is_same = self.blackboard["pressed"] == self.blackboard["estop"]
        return Status.SUCCESS if is_same else Status.FAILURE


for each in (Absent, Count, RememberInHelper, RememberLikeBase, OnlyRead):
    MADE.register(each)


@pytest.mark.parametrize("writer", ["Remember", "Count", "RememberInHelper", "RememberLikeBase"])
def test_a_key_that_code_would_write_has_no_data_before_its_first_write(writer):
    body = sequence(forced(f"<{writer}/>"), UNLESS_PRESSED)
    assert not at_work(build(body)) and at_work(build(body), False) == {"cruise"}


def test_a_key_that_code_only_reads_keeps_its_data():
    assert at_work(build(sequence(forced("<OnlyRead/>"), UNLESS_PRESSED))) == {"cruise"}


@pytest.mark.parametrize("key", ["estop", "pressed"])
def test_a_key_without_data_does_not_pass_for_one_that_is_unset(key):
    tree = build(sequence(forced(COPY), f'<Absent key="{key}"/>', DRIVE))
    assert not at_work(tree) and tree.failure.no_data and "/estop" in tree.failure.reason
    assert "estop" not in tree.blackboard, "outside a tick, that is only a question"
    assert at_work(build(sequence('<Absent key="unset"/>', DRIVE))) == {"cruise"}


def test_a_counter_does_not_keep_a_retry_from_asking_again():
    count = '<Script code="pressed := true"/>'
    tree = build(until(sequence('<ScriptCondition code="!pressed"/>', CLEAR, DRIVE, count)))
    assert not at_work(tree, ticks=3) and at_work(tree, False) == {"cruise"}


def test_a_halt_hook_runs_to_its_end():
    catch = '<Act name="brake" ticks="0" result="SUCCESS"/>'
    tree = build(preferring(ESTOP, node('TryCatch catch_on_halt="true"')(WAIT, catch)))
    at_work(tree)
    tree.halt()
    assert len(tree.blackboard["started"]) == 1


def test_a_resumable_keeps_its_place_in_a_silence():
    first = '<Act ticks="0" result="SUCCESS"/>'
    tree = build(until(preferring(STOP, node("Resumable")(sequence(first, DRIVE)))))
    assert at_work(tree, False) == {"cruise"} and not at_work(tree, ticks=2)
    tree.blackboard["started"].clear()
    assert at_work(tree, False) == {"cruise"} and not tree.blackboard["started"]


@pytest.mark.parametrize(
    "body", [fallback(ESTOP, sequence(WAIT, DRIVE)), sequence(forced(COPY), WAIT, UNLESS_PRESSED)]
)
def test_it_holds_across_a_pause_and_a_snapshot(body):
    tree, other = build(body), build(body)
    at_work(tree)
    tree.pause()
    other.restore(tree.snapshot())
    assert other.snapshot() == tree.snapshot()
    assert not at_work(tree, True, ticks=9) and not at_work(other, True, ticks=9)


def outranking(tree):
    """Yield the nodes that a reactive control prefers to the branch which it is running."""
    for each in tree.nodes:
        is_reactive = each.parent is not None and each.parent.node_facts.asks_again_each_tick
        if is_reactive and each.node_status is Status.RUNNING:
            yield from below(it for it in each.parent.children if it.uid < each.uid)


def started_after(body, earlier, value, ticks, restores=False):
    """Feed the earlier values, then one. Return the actions that have first started since.

    Left out are those that take over from a lower branch, which a silence may have kept RUNNING.
    """
    tree = build(body)
    for number, sample in enumerate([*earlier, *[value] * ticks]):
        if number == len(earlier):
            before = set(tree.blackboard["started"])
        if restores:
            tree.context.gaps.restore(tree.context.gaps.save(), tree.nodes)
        tree.blackboard.feeds["estop"].push(sample)
        earlier_branches = {leaf.node_path for leaf in outranking(tree)}
        known = set(tree.blackboard["started"])
        status = tree.tick()
        if value is MISSING and number > len(earlier):
            before |= (tree.blackboard["started"] - known) & earlier_branches
        if status is not Status.RUNNING:
            break
        tree.context.clock.advance(0.1)
    return tree.blackboard["started"] - before if number >= len(earlier) else set()


def check_random_tree(rng):
    body = random_tree(rng, 3)
    for length in (0, 1, 3):
        earlier = rng.choices([True, False], k=length)
        try:
            blind = started_after(body, earlier, MISSING, 8)
            assert blind == started_after(body, earlier, MISSING, 8, restores=True), body
            for value in (True, False) if blind else ():
                assert blind <= started_after(body, earlier, value, 30), (body, earlier, value)
        except TreeError:  # such as IfThenElse on a skipped child
            continue


@pytest.mark.parametrize("seed", range(4))
def test_in_random_trees_silence_starts_only_what_every_value_would(seed):
    rng = random.Random(seed)
    for _ in range(100):
        check_random_tree(rng)


class HurryingClock(ManualClock):
    """Moves on whenever it is read."""

    step = 0.0

    def now(self):
        self.advance(self.step)
        return super().now()


@pytest.mark.parametrize("seed", range(2))
def test_a_feed_that_expires_within_a_tick_starts_only_what_it_would_before_or_after(seed):
    rng = random.Random(seed)

    def started(body, value, age, step):
        tree = build(body)
        feed = tree.blackboard.feeds["estop"]
        feed.clock = HurryingClock()
        feed.push(value, age)
        feed.clock.step = step
        tree.tick()
        return tree.blackboard["started"]

    for _ in range(150):
        body, value = guarded('<IsDataFresh key="estop"/>', random_tree(rng, 3)), rng.random() < 0.5
        try:
            whole = started(body, value, 0, 0), started(body, value, 2, 0)
            assert started(body, value, rng.uniform(0.95, 1), 0.01) in whole, body
        except TreeError:
            continue


@pytest.mark.parametrize(
    "body",
    [
        fallback(node('Timeout msec="9"')(UNTIL_PRESSED), sequence(WAIT, GOAL)),
        sequence(RELEASE, forced(COPY), WAIT, fallback(PRESSED, GOAL)),
    ],
)
def test_it_holds_across_a_restart(body):
    tree = load(document(body), feeds={"estop": 1})
    assert tree.run(seconds=0.3) is Status.RUNNING
    tree.restart()
    tree.feed("estop", True)
    tree.resume()
    assert tree.run(seconds=1) is Status.FAILURE and not tree.started("cruise")


OWN_TOPIC = '<TopicCondition topic_name="estop" type="pkg/msg/Stop" max_age="1" code="!data"/>'
PLAN = '<RosAction name="plan" action_name="plan" type="pkg/action/Job"/>'


@pytest.mark.parametrize("guard", [CLEAR, OWN_TOPIC])
@pytest.mark.parametrize("loop", ["KeepRunningUntilFailure", 'Repeat num_cycles="-1"'])
def test_a_loop_stands_still_in_a_silence_and_goes_on_when_the_topic_is_back(loop, guard):
    count = '<Script code="laps += 1"/>'
    body = node(loop)(forced(sequence(PLAN, guarded(guard, GOAL), count)))
    feeds = {"estop": {"max_age": 1, "field": "data"}}
    tree = load(document(body), feeds=feeds, blackboard={"laps": 0})
    tree.script("plan", Status.SUCCESS)
    tree.run(seconds=2)
    assert tree.started("plan") == 1 and not tree.started("cruise")
    tree.restart()
    tree.resume()
    tree.publish("estop", {"data": False})
    tree.run(seconds=2)
    assert tree.started("plan") == 2 and tree.running("cruise")


def test_a_loop_does_not_go_on_by_a_key_that_the_silence_has_left_old():
    body = node("KeepRunningUntilFailure")(forced(sequence(UNLESS_PRESSED, COPY, WAIT)))
    tree = build(body.replace(DRIVE, '<Act ticks="0" result="SUCCESS"/>'))
    at_work(tree, ticks=3)
    tree.blackboard["started"].clear()
    at_work(tree, True, ticks=3)
    assert not tree.blackboard["started"]
