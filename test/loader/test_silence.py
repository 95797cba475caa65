"""A topic's silence alone never starts a node that acts, unless the user has said so."""

import random
import re

import pytest

from bt_py import Facts, Input, ManualClock, StatefulAction, Status, SyncAction, TreeError
from bt_py.core.data.blackboard import MISSING
from bt_py.loader.checks.silence import grouping
from bt_py.nodes import BUILT_IN
from bt_py.testing import load
from support.loading import Above, document, factory, fed, messages


def node(tag):
    return lambda *children: f"<{tag}>{''.join(children)}</{tag.split()[0]}>"


sequence, fallback = node("Sequence"), node("Fallback")
guarded, preferring = node("ReactiveSequence"), node("ReactiveFallback")
inverted, forced = node("Inverter"), node("ForceSuccess")
until = node('RetryUntilSuccessful num_attempts="-1"')
ESTOP, CLEAR = '<ScriptCondition code="estop"/>', '<ScriptCondition code="!estop"/>'
FRESH, OTHER = '<IsDataFresh key="estop"/>', '<Above value="1"/>'
DRIVE, WORK, WAIT = '<Drive name="cruise"/>', '<Drive name="work"/>', '<Sleep msec="500"/>'
STOP = sequence(ESTOP, '<Drive name="stop"/>')
HALT = {"Halt": '<ScriptCondition code="pressed"/>'}
COPY, PRESSED = '<Script code="pressed := estop"/>', '<ScriptCondition code="pressed"/>'
PRESS, RELEASE = '<Script code="pressed := true"/>', '<Script code="pressed := false"/>'
UNLESS_PRESSED = fallback(PRESSED, DRIVE)

REFUSED = [
    *(node(tag)(ESTOP, DRIVE) for tag in ("Fallback", "ReactiveFallback", "AsyncFallback")),
    *(node(tag)(CLEAR, DRIVE) for tag in ("RecoveryNode", "RoundRobin", "TryCatch")),
    node("RoundRobin")(DRIVE, ESTOP),
    node("RecoveryNode")(sequence(DRIVE, CLEAR), WAIT),
    until(sequence(DRIVE, CLEAR)),
    node('Parallel success_count="1" failure_count="2"')(ESTOP, DRIVE),
    node('Parallel success_count="1"')(DRIVE, until(ESTOP)),
    sequence(node('ParallelAll max_failures="2"')(STOP, OTHER), DRIVE),
    sequence(forced(sequence(ESTOP, WAIT)), DRIVE),
    sequence(fallback(STOP, "<AlwaysSuccess/>"), DRIVE),
    fallback(node('Timeout msec="9"')(until(ESTOP)), DRIVE),
    fallback(ESTOP, sequence(WAIT, DRIVE)),
    fallback(inverted(CLEAR), DRIVE),
    fallback('<Above value="{estop}"/>', DRIVE),
    fallback('<Copy source="{estop}"/>', DRIVE),
    fallback('<Drive _failureIf="!estop"/>', DRIVE),
    fallback('<Drive _onSuccess="seen := estop"/>', DRIVE),
    fallback(node('Precondition if="estop"')(WORK), DRIVE),
    fallback('<SubTree ID="Halt" pressed="{estop}"/>', DRIVE),
    fallback(ESTOP, '<Drive name="cruise" _while="fast ? !estop : true"/>'),
    # A flag that the silence sets, or leaves as it was:
    guarded(forced(COPY), UNLESS_PRESSED),
    guarded(forced(COPY), '<Drive name="cruise" _skipIf="pressed"/>'),
    guarded(forced(COPY), fallback('<SubTree ID="Halt" pressed="{pressed}"/>', DRIVE)),
    guarded(fallback(COPY, "<AlwaysSuccess/>"), UNLESS_PRESSED),
    guarded(forced('<Script code="a := estop"/>'), '<Script code="pressed := a"/>', UNLESS_PRESSED),
    sequence(RELEASE, forced(sequence(ESTOP, PRESS)), UNLESS_PRESSED),
    sequence(PRESS, fallback(ESTOP, RELEASE), UNLESS_PRESSED),
    sequence(forced('<ScriptCondition code="estop" _onFailure="pressed := 0"/>'), UNLESS_PRESSED),
    node("Parallel")(node("KeepRunningUntilFailure")(forced(COPY)), UNLESS_PRESSED),
    # An IsDataFresh that does not guard:
    preferring(sequence(FRESH, STOP), DRIVE),
    sequence(FRESH, preferring(STOP, DRIVE)),
    sequence(FRESH, WAIT, fallback(ESTOP, DRIVE)),
    guarded(inverted(FRESH), fallback(ESTOP, DRIVE)),
    guarded(forced(FRESH), fallback(ESTOP, DRIVE)),
    guarded(node("RunOnce")(FRESH), fallback(ESTOP, DRIVE)),
    guarded('<IsDataFresh key="scan"/>', fallback(ESTOP, DRIVE)),
    node("IfThenElse")(sequence(FRESH, ESTOP), WORK, DRIVE),
]
ACCEPTED = [
    guarded(COPY, UNLESS_PRESSED),
    guarded(FRESH, forced(COPY), UNLESS_PRESSED),
    sequence(COPY, WAIT, UNLESS_PRESSED),
    sequence(forced(COPY), DRIVE),
    sequence(RELEASE, forced(ESTOP), UNLESS_PRESSED),
    guarded(CLEAR, DRIVE),
    guarded(FRESH, preferring(STOP, DRIVE)),
    guarded('<WaitForMessage key="estop"/>', preferring(STOP, DRIVE)),
    sequence(FRESH, fallback(STOP, DRIVE)),
    preferring(inverted(FRESH), STOP, DRIVE),
    preferring(sequence(inverted(FRESH), WAIT), STOP, DRIVE),
    node("WhileDoElse")(FRESH, preferring(STOP, DRIVE), WORK),
    node("Parallel")(node("KeepRunningUntilFailure")(FRESH), preferring(STOP, DRIVE)),
    node("PipelineSequence")(FRESH, preferring(STOP, DRIVE)),
    fallback(FRESH, DRIVE),
    fallback(STOP, sequence(FRESH, DRIVE)),
    fallback(STOP, sequence(CLEAR, DRIVE)),
    fallback(STOP, '<Drive _while="!estop"/>'),
    fallback(STOP, '<Copy source="{estop}"/>'),
    fallback(STOP, OTHER),
    fallback(STOP, sequence('<Script code="n := 1"/>', WAIT)),
    fallback(DRIVE, STOP),
    guarded(until(CLEAR), DRIVE),
    until(guarded(CLEAR, DRIVE)),
    node('RetryUntilSuccessful num_attempts="1"')(sequence(DRIVE, CLEAR)),
    node('RecoveryNode number_of_retries="0"')(CLEAR, DRIVE),
    node("RecoveryNode")(guarded(CLEAR, DRIVE), WAIT),
    node("IfThenElse")(ESTOP, WORK, DRIVE),
    node("Parallel")(CLEAR, DRIVE),
    node("ParallelAll")(CLEAR, DRIVE),
    node("Parallel")(until(CLEAR), DRIVE),
    # It starts whatever the value is:
    sequence(forced(CLEAR), DRIVE),
    sequence(fallback(CLEAR, OTHER), DRIVE),
    sequence(forced(node('Timeout msec="9"')(until(CLEAR))), DRIVE),
]


def errors(body, **options):
    options.setdefault("blackboard", fed("estop", "scan"))
    return messages(document(body, **HALT), "error", **options)


@pytest.mark.parametrize("body", REFUSED)
def test_the_error_names_the_topic_the_node_and_the_three_mends(body):
    (found,) = errors(body)
    for part in ("/estop", "'cruise'", "estop.if_stale", "IsDataFresh", "estop.fall_back: true"):
        assert part in found


@pytest.mark.parametrize("body", REFUSED)
def test_each_mend_works(body):
    chosen = fed("estop", "scan")
    chosen.feeds["estop"].fall_back = True
    assert not errors(body, blackboard=chosen)
    assert not errors(body, blackboard=fed("scan", estop=True))
    assert not errors(guarded(FRESH, body))


@pytest.mark.parametrize("body", ACCEPTED)
def test_a_tree_that_silence_cannot_start_needs_no_mend(body):
    assert not errors(body)


def test_subclasses_under_other_names_are_judged_alike():
    made = factory()
    for name, cls in BUILT_IN.items():
        made.register(type("Mine", (cls,), {}), f"My{name}")
    for body in REFUSED + ACCEPTED:
        renamed = re.sub(r"(</?)(?!Drive|Above|Copy|SubTree)(?=\w)", r"\1My", body)
        problems = made.check_text(document(renamed, **HALT), blackboard=fed("estop", "scan"))
        assert any(each.severity == "error" for each in problems) is (body in REFUSED), body


def test_a_users_action_may_say_that_it_only_logs():
    assumed = {"Note": type("Note", (SyncAction,), {"node_facts": Facts(acts=False)})}
    assert not errors(fallback(ESTOP, "<Note/>"), assumed=assumed)


def test_a_subscription_that_offers_no_choice_gets_a_warning():
    assumed = {"Bumped": type("Bumped", (Above,), {"reads_topic": True})}
    xml = document(fallback('<Bumped value="1"/>', DRIVE))
    (found,) = factory().check_text(xml, assumed=assumed)
    assert found.severity == "warning" and "goes silent" in found.message


TOPIC = '<TopicCondition topic_name="/estop" type="std_msgs/msg/Bool" max_age="1" code="data" {}/>'
GOAL = '<RosAction name="cruise" action_name="go" type="test_msgs/action/Fibonacci"/>'


def test_the_kit_refuses_such_a_tree():
    xml = document(fallback(ESTOP, GOAL))
    with pytest.raises(TreeError, match="goes silent"):
        load(xml, feeds={"estop": 1})
    assert load(xml, feeds={"estop": {"max_age": 1, "fall_back": True}}).tick() is Status.RUNNING


def test_a_topic_condition_has_the_same_choices():
    for ports in ("", 'fall_back="false"', 'if_stale=""'):
        with pytest.raises(
            TreeError, match=r"/estop goes silent.*if_stale.*IsDataFresh.*fall_back"
        ):
            load(document(fallback(TOPIC.format(ports), GOAL)))
    for ports, status in [
        ('if_stale="true"', Status.SUCCESS),
        ('if_stale="false"', Status.RUNNING),
        ('fall_back="true"', Status.RUNNING),
    ]:
        assert load(document(fallback(TOPIC.format(ports), GOAL))).tick() is status
    xml = document(guarded(FRESH, fallback(TOPIC.format(""), GOAL)))
    assert load(xml, feeds={"estop": {"topic": "/estop", "max_age": 1}}).tick() is Status.FAILURE


def test_feeds_that_nothing_reads_are_found():
    made = factory()
    xml = document('<SubTree ID="Halt" pressed="{estop}"/>', **HALT)
    assert made.unread_feeds(made.from_text(xml, blackboard=fed("estop", "scan"))) == ["scan"]


class Act(StatefulAction):
    """Runs for some ticks, and notes in `started` that it has begun."""

    ticks = Input(int)
    result = Input(Status)
    speed = Input(object, default=0)

    def on_start(self):
        self.left = self.ticks + (self.speed is None)
        self.blackboard["@started"].add(self.node_path)
        return self.on_running()

    def on_running(self):
        self.left -= 1
        return self.result if self.left < 0 else Status.RUNNING


PARENTS = {
    1: [
        *("Inverter", "ForceSuccess", "ForceFailure", "KeepRunningUntilFailure", "RunOnce"),
        *('Timeout msec="250"', 'Delay delay_msec="100"', 'Precondition if="estop"'),
        *('Repeat num_cycles="2"', 'RetryUntilSuccessful num_attempts="2"', 'Loop queue="1;2"'),
        'RetryUntilSuccessful num_attempts="-1"',
    ],
    2: [
        *("Sequence", "ReactiveSequence", "Fallback", "ReactiveFallback") * 3,
        *("AsyncFallback", "SequenceWithMemory", "PipelineSequence", "RecoveryNode", "RoundRobin"),
        *("TryCatch", "Parallel", 'Parallel success_count="1" failure_count="2"'),
        *("ParallelAll", 'ParallelAll max_failures="2"'),
    ],
    3: ["IfThenElse", "WhileDoElse", "ReactiveSequence", "ReactiveFallback", "Fallback"],
}


def random_tree(rng, depth):
    if depth and rng.random() < 0.8:
        count = rng.choice([1, 2, 2, 2, 3])
        children = [random_tree(rng, depth - 1) for _ in range(count)]
        return node(rng.choice(PARENTS[count]))(*children)
    result = rng.choice(["SUCCESS", "SUCCESS", "FAILURE"])
    extra = rng.choice(["", "", "", 'speed="{estop}"', '_while="estop"', '_failureIf="estop"'])
    act = f'<Act ticks="{rng.choice([0, 2, 999])}" result="{result}" {extra}/>'
    fresh = '<IsDataFresh key="estop" max_age="0.5"/>'
    flag = rng.choice([COPY, PRESS, RELEASE, PRESSED, PRESSED])
    return rng.choice([act, act, act, ESTOP, CLEAR, fresh, flag, flag, '<Sleep msec="200"/>'])


def started_after(made, xml, history, value, age, ticks):
    """Feed the history, then one value of some age. Return the actions first started since."""
    board, clock = fed("estop"), ManualClock()
    board["started"] = started = set()
    board["pressed"] = False
    tree = made.from_text(xml, blackboard=board, clock=clock)
    for number, sample in enumerate([*((each, 0) for each in history), *[(value, age)] * ticks]):
        if number == len(history):
            earlier = set(started)
        board.feeds["estop"].push(*sample)
        if tree.tick() is not Status.RUNNING:
            return started - earlier if number >= len(history) else set()
        clock.advance(0.1)
    return started - earlier


@pytest.mark.parametrize("seed", range(4))
def test_in_a_tree_that_passes_silence_starts_only_what_every_value_would(seed):
    rng, made, passed = random.Random(seed), factory(), 0
    made.register(Act)
    for _ in range(150):
        xml = document(random_tree(rng, 3))
        if any(each.severity == "error" for each in made.check_text(xml, blackboard=fed("estop"))):
            continue
        passed += 1
        for length in (0, 1, 3):
            history = rng.choices([True, False], k=length)
            try:
                blind = started_after(made, xml, history, MISSING, 0, 8)
                # At 0.7 s, IsDataFresh says no and the value can still be read.
                for age in (0, 0.7) if blind else ():
                    runs = [started_after(made, xml, history, v, age, 30) for v in (True, False)]
                    blind -= runs[0] & runs[1]
            except TreeError:  # such as IfThenElse on a skipped child
                continue
            assert not blind, (xml, history)
    assert passed > 50


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_chain_gets_the_same_verdict_in_groups(seed, monkeypatch):
    rng, made, refused = random.Random(seed), factory(), 0
    made.register(Act)
    for _ in range(150):
        chain = rng.choice([sequence, fallback, guarded, preferring])
        wide = chain(*(random_tree(rng, rng.choice([0, 0, 1])) for _ in range(rng.randint(3, 7))))
        xml = document(node(rng.choice(PARENTS[2]))(wide, random_tree(rng, 1)))
        verdicts = set()
        for width in (2, 3, 100):
            monkeypatch.setattr(grouping, "WIDTH", width)
            problems = made.check_text(xml, blackboard=fed("estop"))
            verdicts.add(any(each.code == "silence-starts-action" for each in problems))
        assert len(verdicts) == 1, xml
        refused += verdicts.pop()
    assert 15 < refused < 135
