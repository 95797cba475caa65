"""A proof leaves out the failures that show nothing new. It must try each of these."""

import pytest

from bt_py.verify.prover import Limits
from bt_py.verify.search.states import nodes_in
from support.proving import check, goal, prove, prover_for

UP, DOWN = '<Script code="up := true"/>', '<Script code="up := false"/>'
ALWAYS_DOWN = {"always": "!up"}
WHILE_DOWN = {"node": "g", "only_while": "!up"}
NEEDS_BATTERY = f"<Fallback>{check('battery > 0.5')}{goal('charge')}</Fallback>"


def sequence(*children, attributes=""):
    return f"<Sequence {attributes}>{''.join(children)}</Sequence>"


def holds(body, rule, **options):
    return prove(body, rule, blackboard={"up": False}, **options).holds


@pytest.mark.parametrize(
    "body",
    [
        sequence(goal("a", '_onFailure="up := true"'), goal("g")),
        sequence(goal("a"), goal("g"), attributes='_onFailure="up := true"'),
        sequence(goal("a"), goal("g"), attributes='_post="up := true"'),
        f"<Fallback>{goal('a')}{UP}</Fallback>",
        f"<RecoveryNode>{goal('a')}{UP}</RecoveryNode>",
        sequence(f"<Inverter>{goal('a')}</Inverter>", UP),
        sequence(NEEDS_BATTERY, UP, check("!estop"), DOWN),
    ],
)
def test_a_failure_that_changes_a_key_is_tried(body):
    assert not holds(body, ALWAYS_DOWN)


def test_a_failure_ends_nothing_if_the_tree_repeats():
    body = sequence(goal("g"), UP, goal("a"), DOWN)
    assert holds(body, WHILE_DOWN)
    assert not holds(body, WHILE_DOWN, on_finish="repeat")


def test_an_instant_node_counts_in_the_last_tick():
    body = sequence('<AlwaysSuccess name="g"/>', UP, check("!estop"), DOWN)
    assert not holds(body, WHILE_DOWN)


def test_a_node_that_is_held_back_makes_no_way_back_due():
    leave = goal("leave", 'goal.value="{up}"')
    retry = f'<RetryUntilSuccessful num_attempts="3">{leave}</RetryUntilSuccessful>'
    away = sequence(UP, retry, attributes='name="away"')
    work = f'<Resumable>{goal("g")}<WayBack after="away">{DOWN}</WayBack></Resumable>'
    first = f"<ReactiveFallback>{check('battery > 0.5')}{away}</ReactiveFallback>"
    prover, (rule,) = prover_for(
        f"<ReactiveSequence>{first}{work}</ReactiveSequence>",
        [WHILE_DOWN],
        blackboard={"up": False},
    )
    places = {place.name_in_path: place for place in prover.world.outline.places}
    assert prover.world.failures.is_plain([places["g"]])
    assert not prover.world.failures.is_plain([places["leave"]])
    assert not prover.judge(rule).holds


def test_no_node_is_held_back_while_no_data_has_been_missing():
    """The guard waits for the battery, so `leave` always starts, and the way back is due."""
    retry = f'<RetryUntilSuccessful num_attempts="3">{goal("leave")}</RetryUntilSuccessful>'
    away = sequence(UP, retry, attributes='name="away"')
    body = (
        '<ReactiveSequence><WaitUntil code="battery >= 0"/>'
        f"<Fallback>{check('battery > 0.5')}{away}</Fallback>"
        f'<Resumable>{sequence(DOWN, goal("g"))}<WayBack after="away">{DOWN}</WayBack></Resumable>'
        "</ReactiveSequence>"
    )
    assert holds(body, WHILE_DOWN, limits=Limits(ticks=300))


def test_a_lack_of_data_is_remembered_from_tick_to_tick():
    tests = f"<Fallback>{check('battery > 0.5')}<AlwaysSuccess/></Fallback>"
    lower = goal("a", '_onSuccess="up := false"')
    body = sequence(UP, tests, '<Sleep msec="10"/>', lower)
    prover, (rule,) = prover_for(body, [ALWAYS_DOWN], blackboard={"up": False})
    whole = prover.slicer.cut(prover.names.claim(rule), prover.world.outline.places)
    machine = prover.slicer.machine(whole)
    machine.judge()
    waiting = [tick.state for tick in machine.ticks(None) if tick.state]
    assert {bool(nodes_in(state).gaps) for state in waiting} == {True, False}
