"""The behaviours that docs/safety.md promises first: RUNNING is honest, conditions answer."""

import itertools

import pytest

from bt_py import Condition, Status, TreeError
from bt_py.core.tree import MAX_RETRIES
from support.scripted import Scripted

THREE = '<{0}><Act name="a"/><Act name="b"/><Act name="c"/></{0}>'
CHAINS = [
    ("Fallback", "F"),
    ("ReactiveFallback", "F"),
    ("Sequence", "S"),
    ("ReactiveSequence", "S"),
]


@pytest.mark.parametrize(("control", "goes_on"), CHAINS)
@pytest.mark.parametrize("letters", ["".join(each) for each in itertools.product("SFR", repeat=3)])
def test_the_first_child_that_does_not_go_on_decides_and_ends_the_tick(control, goes_on, letters):
    status, *events = (
        Scripted(THREE.format(control), **dict(zip("abc", letters, strict=True))).tick().split()
    )
    ticked = min(len(letters) - len(letters.lstrip(goes_on)) + 1, 3)
    assert status[0] == letters[ticked - 1]
    assert [event[0] for event in events] == list("abc"[:ticked])


def test_fallback_resumes_at_the_running_child_and_moves_on_in_the_same_tick():
    run = Scripted(THREE.format("Fallback"), a="F", b="RRF", c="S")
    assert run.tick() == "RUNNING a:start=F b:start=R"
    assert run.tick() == "RUNNING b:running=R"
    assert run.tick() == "SUCCESS b:running=F c:start=S"


def test_sequence_resumes_at_the_running_child_and_moves_on_in_the_same_tick():
    run = Scripted(THREE.format("Sequence"), a="S", b="RRS", c="F")
    assert run.tick() == "RUNNING a:start=S b:start=R"
    assert run.tick() == "RUNNING b:running=R"
    assert run.tick() == "FAILURE b:running=S c:start=F"


def test_reactive_fallback_rechecks_and_halts_the_running_child():
    run = Scripted(THREE.format("ReactiveFallback"), a="FFS", b="R", c="S")
    assert run.tick() == "RUNNING a:start=F b:start=R"
    assert run.tick() == "RUNNING a:start=F b:running=R"
    assert run.tick() == "SUCCESS a:start=S b:halt"


def test_reactive_sequence_rechecks_and_halts_the_running_child():
    run = Scripted(THREE.format("ReactiveSequence"), a="SSF", b="R", c="S")
    assert run.tick() == "RUNNING a:start=S b:start=R"
    assert run.tick() == "RUNNING a:start=S b:running=R"
    assert run.tick() == "FAILURE a:start=F b:halt"


@pytest.mark.parametrize("answer", [Status.RUNNING, Status.SUCCESS, Status.SKIPPED, None, 1])
@pytest.mark.parametrize("shape", ["<Sequence>{}</Sequence>", "<Inverter>{}</Inverter>", "{}"])
@pytest.mark.parametrize("attributes", ["", '_while="true"'])
def test_a_condition_that_does_not_say_yes_or_no_is_an_error_naming_it(answer, shape, attributes):
    class Unsure(Condition):
        def check(self):
            return answer

    run = Scripted(shape.format(f'<Unsure name="door open" {attributes}/>'), Unsure)
    with pytest.raises(TreeError, match=":1: .*door open: check.. must return True or False"):
        run.tick()


def test_a_condition_cannot_have_a_halt_hook():
    class Busy(Condition):
        def check(self):
            return True

        def on_halted(self):
            pass

    with pytest.raises(TreeError, match="never halted"):
        Scripted("<Busy/>", Busy)


def test_a_condition_with_no_data_or_old_data_fails():
    run = Scripted('<ScriptCondition code="battery > 0.2"/>', feeds=["battery"])
    assert run.tick() == "FAILURE"
    run.feeds["battery"].push(0.9)
    assert run.tick(advance=1.0) == "SUCCESS"
    assert run.tick(advance=0.001) == "FAILURE"
    assert "/battery" in run.tree.failure.reason


def test_force_success_passes_running_through_so_the_next_step_waits():
    xml = '<Sequence><ForceSuccess><Act name="a"/></ForceSuccess><Act name="b"/></Sequence>'
    run = Scripted(xml, a="RRFR", b="S")
    assert run.tick() == "RUNNING a:start=R"
    assert run.tick() == "RUNNING a:running=R"
    assert run.tick() == "SUCCESS a:running=F b:start=S"
    assert run.tick() == "RUNNING a:start=R"
    assert run.halt() == "a:halt"


def test_force_success_over_timeout_halts_an_endless_action_and_succeeds():
    run = Scripted(
        '<ForceSuccess><Timeout msec="300"><Act name="a"/></Timeout></ForceSuccess>', a="R"
    )
    assert run.tick() == "RUNNING a:start=R"
    assert run.tick(advance=0.2) == "RUNNING a:running=R"
    assert run.tick(advance=0.1) == "SUCCESS a:halt"


@pytest.mark.parametrize("depth", [1, 3])
def test_instant_retries_are_spread_over_ticks_however_they_nest(depth):
    opening, closing = (
        '<RecoveryNode number_of_retries="200000">',
        "<AlwaysSuccess/></RecoveryNode>",
    )
    run = Scripted(f'{opening * depth}<Cond name="c"/>{closing * depth}', c="F")
    for _ in range(2):
        assert run.tree.tick() is Status.RUNNING
        assert 100 < len(run.take_events()) <= MAX_RETRIES + 1


def test_retries_that_are_spread_over_ticks_are_all_made():
    xml = '<RecoveryNode number_of_retries="2500"><Cond name="c"/><AlwaysSuccess/></RecoveryNode>'
    run = Scripted(xml, c="F")
    assert [run.tree.tick().name for _ in range(3)] == ["RUNNING", "RUNNING", "FAILURE"]
    assert len(run.events) == 2501


def test_a_recovery_node_with_minus_one_tries_for_ever():
    xml = '<RecoveryNode number_of_retries="-1"><Cond name="c"/><AlwaysSuccess/></RecoveryNode>'
    tree = Scripted(xml, c="F" * 2500 + "S").tree
    assert [tree.tick().name for _ in range(3)] == ["RUNNING", "RUNNING", "SUCCESS"]
