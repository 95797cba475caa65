"""GeneratorAction and ThreadedAction."""

import queue
import threading

import pytest

from bt_py import GeneratorAction, Input, Output, Status, ThreadedAction, TreeError
from support.scripted import Scripted


class Steps(GeneratorAction):
    count = Input(int)
    cleaned = 0

    def run(self):
        try:
            step = 0
            while step < self.count:
                step += 1
                yield
            return None if step else self.fail("nothing to do")
        finally:
            self.cleaned += 1

    def on_halted(self):
        """Overriding this takes nothing away."""


def test_each_yield_is_running_and_a_halt_runs_finally():
    run = Scripted('<Steps count="2"/>', Steps)
    assert [run.tick() for _ in range(4)] == ["RUNNING", "RUNNING", "SUCCESS", "RUNNING"]
    run.halt()
    assert run.tree.root.cleaned == 2


def test_a_generator_fails_by_returning_and_on_stale_data():
    run = Scripted('<Steps count="{n}"/>', Steps, feeds=["n"])
    run.feeds["n"].push(0)
    assert (run.tick(), run.tree.failure.reason) == ("FAILURE", "nothing to do")
    run.feeds["n"].push(5)
    assert (run.tick(), run.tick(2)) == ("RUNNING", "FAILURE")
    assert run.tree.failure.no_data and run.tree.root.cleaned == 2


def test_yielding_a_result_is_an_error():
    class Confused(GeneratorAction):
        def run(self):
            yield Status.FAILURE

    with pytest.raises(TreeError, match="return finishes"):
        Scripted("<Confused/>", Confused).tick()


class Divide(ThreadedAction):
    by = Input(float)
    quotient = Output(float)

    def __init__(self):
        self.started, self.go = queue.Queue(), threading.Semaphore(0)

    def run(self):
        self.started.put(self.halt_requested)
        self.go.acquire()
        self.quotient = 1 / self.by

    def on_halted(self):
        """Overriding this takes nothing away."""


@pytest.fixture
def divide():
    run = Scripted('<Divide by="{by}" quotient="{q}"/>', Divide)
    run.blackboard["by"] = 2
    woken = threading.Semaphore(0)
    run.tree.context.wake = woken.release

    def let_finish():
        run.tree.root.go.release()
        assert woken.acquire(timeout=60)

    return run, let_finish


def test_a_thread_sees_its_inputs_as_they_were_and_its_outputs_appear_at_the_end(divide):
    run, let_finish = divide
    assert run.tick() == "RUNNING"
    run.blackboard["by"] = 4
    let_finish()
    assert "q" not in run.blackboard
    assert (run.tick(), run.blackboard["q"]) == ("SUCCESS", 0.5)
    run.tick(), let_finish(), run.tick()
    assert run.blackboard["q"] == 0.25


def test_a_halt_sets_the_flag_without_waiting_and_runs_never_overlap(divide):
    run, let_finish = divide
    run.tick()
    flag = run.tree.root.started.get(timeout=60)
    run.halt()
    assert flag.is_set()
    assert run.tick() == "RUNNING" and run.tree.root.started.empty()
    let_finish()
    assert run.tick() == "RUNNING" and "q" not in run.blackboard
    assert not run.tree.root.started.get(timeout=60).is_set()
    let_finish()


def test_an_exception_on_the_thread_is_raised_by_the_tick(divide):
    run, let_finish = divide
    run.blackboard["by"] = 0
    run.tick(), let_finish()
    with pytest.raises(TreeError, match="Divide: ZeroDivisionError"):
        run.tick()


def test_no_thread_starts_on_stale_data():
    run = Scripted('<Divide by="{by}"/>', Divide, feeds=["by"])
    assert run.tick() == "FAILURE" and run.tree.root.started.empty()
