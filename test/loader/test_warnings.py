"""Each warning, and the sound trees that resemble what it looks for."""

import re

import pytest

from bt_py import Blackboard
from bt_py.nodes import BUILT_IN
from support.loading import document, factory, fed, messages

TEST = '<Above value="1"/>'
STOP = '<Sequence><ScriptCondition code="estop"/><Drive name="stop"/></Sequence>'


def under(*tags, body):
    for tag in reversed(tags):
        body = f"<{tag}>{body}</{tag.split()[0]}>"
    return body


DOUBTFUL = [
    (under("ForceSuccess", body=TEST), "discards the answer"),
    (under("ForceSuccess", "Inverter", body=TEST), "discards the answer"),
    (under("ForceSuccess", body="<Drive/>"), "<Timeout"),
    (under("ForceSuccess", 'Timeout msec="0"', body="<Drive/>"), "<Timeout"),
    (under("ForceSuccess", "Sequence", body=TEST + "<Drive/>"), "<Timeout"),
    (under("ReactiveSequence", body='<Sleep msec="5"/><Drive/>'), "starts it again"),
    (under("ReactiveFallback", body="<Drive/><Drive/>"), "starts it again"),
    (under("ReactiveSequence", body='<SubTree ID="Go"/><Drive/>'), "starts it again"),
    (
        under("ReactiveSequence", body=under("Sequence", body=TEST + "<Drive/>") + "<Drive/>"),
        "again",
    ),
    (
        under("ReactiveFallback", body=under("Sequence", body="<Drive/>" + TEST) + "<Drive/>"),
        "again",
    ),
    (under("ReactiveSequence", body="<Drive/>" + TEST), "put guards first"),
    (under("Sequence", body='<Drive _while="true"/><Drive/>'), "gives SKIPPED"),
    (
        under("Sequence", body=under('Timeout msec="5"', body='<Drive _while="true"/>') + TEST),
        "gives SKIPPED",
    ),
    (
        under("ReactiveSequence", body="<Drive/>" + TEST + "<Drive/>"),
        "of all the nodes after it, in a Sequence",
    ),
    (under("Parallel", body=TEST + "<Drive/>"), "in a ReactiveSequence"),
    (
        under('Parallel success_count="1" failure_count="2"', body=TEST + "<Drive/>"),
        "in a ReactiveFallback",
    ),
    (under("Fallback", body="<AlwaysSuccess/><Drive/>"), "never fails"),
    (under("Sequence", body="<AlwaysFailure/><Drive/>"), "never succeeds"),
    (under("Sequence", body=under('Repeat num_cycles="-1"', body=TEST) + TEST), "never run"),
    (under("Sequence", body=under("KeepRunningUntilFailure", body=TEST) + TEST), "never run"),
    (under('TryCatch catch_on_halt="true"', body="<Drive/><Drive/>"), "cannot finish"),
    (under('Repeat num_cycles="0"', body=TEST), "num_cycles is 0"),
    (under('Switch2 variable="{v}" case_1="a" case_2="a"', body=TEST * 3), "repeats case_1"),
]


@pytest.mark.parametrize(("body", "message"), DOUBTFUL)
def test_a_doubtful_shape_gets_one_warning(body, message):
    (found,) = factory().check_text(document(body, Go="<Drive/>"))
    assert found.severity == "warning" and message in found.message


@pytest.mark.parametrize("renaming", [lambda cls: cls, lambda cls: type("Mine", (cls,), {})])
def test_an_alias_or_a_subclass_gets_the_same_warnings(renaming):
    made = factory()
    for name, cls in BUILT_IN.items():
        made.register(renaming(cls), f"My{name}")
    silent = (under("Fallback", body=STOP + "<Drive/>"), "goes silent")
    for body, message in [*DOUBTFUL, silent]:
        renamed = re.sub(r"(</?)(?!Drive|Above|SubTree)(?=\w)", r"\1My", body)
        problems = made.check_text(document(renamed, Go="<Drive/>"), blackboard=fed("estop"))
        assert [message in each.message for each in problems] == [True], renamed


@pytest.mark.parametrize(
    "body",
    [
        under("ForceSuccess", 'Timeout msec="5"', body="<Drive/>"),
        under('Timeout msec="5"', "ForceSuccess", body="<Drive/>"),
        under("ForceSuccess", body='<Sleep msec="5"/>'),
        under("ForceSuccess", body='<Above value="1" _onSuccess="high := true"/>'),
        under("ForceSuccess", "Sequence", body=TEST + '<Script code="a := 1"/>'),
        under("ReactiveSequence", body=TEST + "<Drive/>"),
        under("ReactiveFallback", body=under("Sequence", body=TEST + "<Drive/>") + "<Drive/>"),
        under("ReactiveFallback", body=under("SequenceWithMemory", body=TEST + "<Drive/>") * 2),
        under("ReactiveFallback", body=under("ReactiveSequence", body=TEST + "<Drive/>") * 3),
        under(
            "ReactiveSequence",
            body=under("ForceSuccess", "Sequence", body=TEST + '<Sleep msec="5"/>') + "<Drive/>",
        ),
        under("ReactiveSequence", body=TEST + '<Drive/><Script code="done := true"/>'),
        under("ReactiveSequence", body=under("Fallback", body=TEST + "<Drive/>") + "<Drive/>"),
        under("ReactiveSequence", body=under("RunOnce", body="<Drive/>") + "<Drive/>"),
        under("ReactiveSequence", body='<Drive _skipIf="done"/><Drive/>'),
        under("ReactiveSequence", body='<WaitForMessage key="scan"/><Drive/>'),
        under("Sequence", body='<Drive/><Drive _while="true"/>'),
        under("Sequence", body='<Drive _while="mode == 1"/><Drive _while="mode == 2"/>'),
        under("Fallback", body='<AlwaysSuccess _skipIf="a"/><Drive/>'),
        under("Fallback", body=under("ForceSuccess", "RunOnce", body="<Copy source='1'/>") + TEST),
    ],
)
def test_a_sound_shape_gets_none(body):
    assert factory().check_text(document(body)) == []


class TestUnwrittenKeys:
    def test_the_root_is_judged_only_if_what_is_set_from_outside_is_known(self):
        xml, board = document('<Above value="{levle}"/>'), Blackboard()
        board["level"] = 1
        assert not messages(xml, "warning")
        (found,) = messages(xml, "warning", blackboard=board)
        assert "'levle', which nothing writes" in found and "did you mean 'level'" in found
        board["levle"] = 1
        assert not messages(xml, "warning", blackboard=board)

    def test_a_key_that_was_not_passed_to_a_subtree(self):
        main = '<Sequence><Script code="level := 1"/><SubTree ID="A" {}/></Sequence>'
        inner = '<Above value="{level}"/>'
        (found,) = messages(document(main.format(""), A=inner), "warning")
        assert 'level="{level}"' in found
        for passing in ('level="{=}"', 'level="3"', '_autoremap="true"'):
            xml = document(main.format(passing), A=inner)
            assert not messages(xml, "warning", blackboard=Blackboard())

    @pytest.mark.parametrize(
        "writer",
        ['<Mine out="{k}"/>', '<SetBlackboard output_key="{@name}" value="1"/>'],
    )
    def test_what_might_write_it_silences_the_warning(self, writer):
        xml = document(
            '<SubTree ID="A"/>', A=under("Sequence", body=writer + '<Above value="{k}"/>')
        )
        assert not messages(xml, "warning", allow_unknown=True)

    def test_an_optional_port_does_not_mind(self):
        xml = document(under('Switch2 variable="{v}" case_1="a" case_2="b"', body=TEST * 3))
        assert not messages(xml, "warning", blackboard=Blackboard())

    def test_a_feed_is_known_in_a_subtree_that_another_tree_calls_too(self):
        call = '<SubTree ID="Guard"/>'
        xml = document(call, Other=call, Guard='<ScriptCondition code="!estop"/>')
        assert factory().check_text(xml, blackboard=fed("estop")) == []


def test_a_while_at_the_top_of_a_subtree_skips_its_callers_step():
    body = under("Sequence", body='<SubTree ID="Go"/><Drive/>')
    (found,) = factory().check_text(document(body, Go='<Drive _while="true"/>'))
    assert found.code == "while-skips-step"


@pytest.mark.parametrize("number", ["9", ".5", "5.", "+3", "007", "1e30", "-2", "0x1F"])
def test_the_script_that_replaces_a_number_as_text_is_sound(number):
    setter = f'<SetBlackboard output_key="a" value="{number}"/>'
    body = under("Sequence", body=setter + '<Script code="b := a * 2"/>')
    (found,) = factory().check_text(document(body))
    script = re.search("<Script.*/>", found.message)[0]
    assert not factory().check_text(document(body.replace(setter, script)))
