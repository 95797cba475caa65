"""The load-time check tells of the common trees in which silence leads to a node that acts."""

import re

import pytest

from bt_py import Facts, Status, SyncAction, TreeError
from bt_py.nodes import BUILT_IN
from bt_py.testing import load
from support.loading import Above, document, factory, fed, messages
from support.silence import (
    CLEAR,
    DRIVE,
    ESTOP,
    FRESH,
    HALT,
    STOP,
    WAIT,
    fallback,
    guarded,
    inverted,
    node,
    preferring,
    sequence,
)
from support.silence import HARMLESS as ACCEPTED

REFUSED = [
    *(node(tag)(ESTOP, DRIVE) for tag in ("Fallback", "ReactiveFallback", "AsyncFallback")),
    *(node(tag)(CLEAR, DRIVE) for tag in ("RecoveryNode", "RoundRobin", "TryCatch")),
    preferring(STOP, sequence(WAIT, DRIVE)),
    fallback(inverted(CLEAR), DRIVE),
    fallback('<Above value="{estop}"/>', DRIVE),
    fallback('<Drive _failureIf="!estop"/>', DRIVE),
    fallback('<SubTree ID="Halt" pressed="{estop}"/>', DRIVE),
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
    assert not errors(body.replace('name="cruise"', '_runWithoutData="True"'))


def test_a_misspelt_permission_is_an_error():
    assert "did you mean '_runWithoutData'" in errors('<Drive _runwithoutdata="true"/>')[0]
    assert "expected true or false" in errors('<Drive _runWithoutData="sure"/>')[0]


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
