"""Where BehaviorTree.CPP 4.10 goes wrong and bt_py does not, by their conformance numbers."""

import pytest

from bt_py import TreeError
from support.scripted import Scripted


def test_1_precondition_rechecks_after_a_halt():
    run = Scripted('<Precondition if="t == 1"><Act name="a"/></Precondition>', a="R")
    run.blackboard["t"] = 1
    assert (run.tick(), run.halt()) == ("RUNNING a:start=R", "a:halt")
    run.blackboard["t"] = 2
    assert run.tick() == "FAILURE"


def test_2_a_skipped_node_is_idle():
    run = Scripted(
        '<Parallel><Sequence _skipIf="t > 1" _onHalted="halted := 1">'
        '<Act name="a" _skipIf="t == 1"/></Sequence><Act name="b"/></Parallel>',
        a="R",
        b="R",
    )
    run.blackboard["t"] = 1
    assert run.tick() == "RUNNING b:start=R"
    run.blackboard["t"] = 2
    assert (run.tick(), run.halt()) == ("RUNNING b:running=R", "b:halt")
    assert "halted" not in run.blackboard


def test_2_a_timeout_whose_child_was_skipped_still_expires():
    run = Scripted('<Timeout msec="100"><Act name="a" _skipIf="skip"/></Timeout>', a="R")
    run.blackboard["skip"] = True
    assert run.tick() == "SKIPPED"
    run.blackboard["skip"] = False
    assert (run.tick(1), run.tick(1)) == ("RUNNING a:start=R", "FAILURE a:halt")


def test_3_on_halted_runs_once_and_only_for_running_nodes():
    run = Scripted(
        '<Sequence><Act name="a" _onHalted="a += 1"/><Act name="b" _onHalted="b += 1"/></Sequence>',
        a="R",
    )
    run.blackboard.update(a=0, b=0)
    run.tick(), run.halt(), run.halt()
    assert dict(run.blackboard) == {"a": 1, "b": 0}


def test_4_if_then_else_asks_its_condition_again():
    run = Scripted('<IfThenElse><Act name="a"/><Act name="b"/></IfThenElse>', a="FS", b="S")
    assert (run.tick(), run.tick()) == ("FAILURE a:start=F", "SUCCESS a:start=S b:start=S")


def test_5_while_do_else_halts_its_branch_while_the_condition_runs():
    xml = '<WhileDoElse><Sequence><Act name="a"/></Sequence><Act name="b"/></WhileDoElse>'
    run = Scripted(xml, a="SRRR", b="R")
    assert (run.tick(), run.tick()) == ("RUNNING a:start=S b:start=R", "RUNNING a:start=R b:halt")


def test_6_an_exception_halts_running_actions():
    run = Scripted('<Parallel><Act name="a"/><Script code="missing = 1"/></Parallel>', a="R")
    with pytest.raises(TreeError, match="missing"):
        run.tick()
    assert run.events == ["a:start=R", "a:halt"]


def test_7_a_restarted_sleep_takes_its_full_time():
    run = Scripted('<Sleep msec="5000"/>')
    run.tick(), run.tick(4.9), run.halt()
    assert [run.tick(), run.tick(4.9), run.tick(0.1)] == ["RUNNING", "RUNNING", "SUCCESS"]


def test_7_nested_timeouts_halt_once():
    xml = '<Timeout msec="100"><Timeout msec="100"><Act name="a"/></Timeout></Timeout>'
    run = Scripted(xml, a="R")
    assert (run.tick(), run.tick(0.1), run.halt()) == ("RUNNING a:start=R", "FAILURE a:halt", "")


def test_8_set_blackboard_never_erases():
    run = Scripted(
        """<Sequence><Script code="m := 'a'"/>"""
        '<SetBlackboard output_key="m" value="b"/></Sequence>'
    )
    assert (run.tick(), run.blackboard["m"]) == ("SUCCESS", "b")


def test_9_a_write_after_an_unset_is_seen():
    run = Scripted(
        '<Sequence><UnsetBlackboard key="u"/><Script code="u := 1"/><WasEntryUpdated entry="u"/>'
        "</Sequence>"
    )
    assert [run.tick() for _ in range(3)] == ["SUCCESS"] * 3


@pytest.mark.parametrize("code", ["0/0 &lt; 1", "0/0 > 1", "0/0 >= 1"])
def test_10_nan_passes_no_ordering_test(code):
    assert Scripted(f'<ScriptCondition code="{code}"/>').tick() == "FAILURE"


@pytest.mark.parametrize(
    "xml",
    [
        '<Repeat num_cycles="2.9x"><AlwaysSuccess/></Repeat>',
        '<Repeat num_cycles="2.9"><AlwaysSuccess/></Repeat>',
        '<Repeat num_cycles="99999999999999999999"><AlwaysSuccess/></Repeat>',
        """<ScriptCondition code="'5abc' == 5"/>""",
        '<Script code="x := 99999999999999999999"/>',
        '<Script code="x := 1 .. 2"/>',
    ],
)
def test_11_bad_numbers_are_errors(xml):
    with pytest.raises(TreeError):
        Scripted(xml).tick()
