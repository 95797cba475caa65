"""A guard that is asked once while its action runs on."""

import pytest

from bt_py import Status
from bt_py.cli.common import robot_nodes
from support.loading import document, factory

GUARD = '<Above value="{v}"/>'
ASKS = '<ServiceCondition service_name="ok" type="std_srvs/srv/Trigger"/>'


def warnings(xml, **subtrees):
    problems = factory().check_text(document(xml, **subtrees), assumed=robot_nodes())
    assert not [each for each in problems if each.severity == "error"]
    return [each.node for each in problems if each.code == "guard-asked-once"]


def stops_when_the_answer_changes(xml):
    tree = factory().from_text(document(xml))
    tree.blackboard["v"] = 1.0
    assert tree.tick() is Status.RUNNING
    tree.blackboard["v"] = 0.0
    return tree.tick() is not Status.RUNNING


@pytest.mark.parametrize(
    ("xml", "node"),
    [
        (f"<Parallel>{GUARD}<Drive/></Parallel>", "Above"),
        (f"<ParallelAll><Drive/><Sequence>{GUARD}</Sequence></ParallelAll>", "Sequence"),
        (f"<ReactiveSequence><RunOnce>{GUARD}</RunOnce><Drive/></ReactiveSequence>", "RunOnce"),
        (
            f'<ReactiveFallback><Inverter><RunOnce then_skip="false">{GUARD}</RunOnce></Inverter>'
            "<Drive/></ReactiveFallback>",
            "RunOnce",
        ),
        ('<Drive _failureIf="v == 0"/>', "Drive"),
        ('<Sequence _failureIf="v == 0"><Drive/></Sequence>', "Sequence"),
    ],
)
def test_it_is_warned_of_and_the_action_does_run_on(xml, node):
    assert warnings(xml) == [node]
    assert not stops_when_the_answer_changes(xml)


@pytest.mark.parametrize(
    "xml",
    [
        f"<ReactiveSequence>{GUARD}<Drive/></ReactiveSequence>",
        f"<RunOnce><ReactiveSequence>{GUARD}<Drive/></ReactiveSequence></RunOnce>",
        f"<Parallel><KeepRunningUntilFailure>{GUARD}</KeepRunningUntilFailure><Drive/></Parallel>",
        '<Drive _failureIf="v == 0" _while="v != 0"/>',
    ],
)
def test_a_guard_that_works_gets_no_warning(xml):
    assert warnings(xml) == []
    assert stops_when_the_answer_changes(xml)


@pytest.mark.parametrize(
    "xml",
    [
        f"<Sequence>{GUARD}<Drive/></Sequence>",
        f"<Parallel>{GUARD}{GUARD}</Parallel>",
        f'<Parallel>{GUARD}<Sleep msec="5"/></Parallel>',
        '<ReactiveSequence><RunOnce><Script code="a := 1"/></RunOnce><Drive/></ReactiveSequence>',
        '<Copy source="1" _failureIf="v == 0"/>',
    ],
)
def test_what_guards_nothing_that_lasts_gets_no_warning(xml):
    assert warnings(xml) == []


def test_it_is_found_through_subtrees_and_for_a_service():
    xml = '<ReactiveSequence><SubTree ID="G" v="1"/><SubTree ID="D"/></ReactiveSequence>'
    assert warnings(xml, G=f"<RunOnce>{GUARD}</RunOnce>", D="<Drive/>") == ["RunOnce"]
    assert warnings(f"<Parallel>{ASKS}<Spin/></Parallel>") == ["ServiceCondition"]
