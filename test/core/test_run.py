"""A run's states, and the order in which it stops things."""

import asyncio

import pytest

from bt_py import Factory, ManualClock, StatefulAction, Status, TreeError
from bt_py.core.clock import PausableClock
from bt_py.core.errors import with_traceback
from bt_py.core.run import RunOwner, RunResources, RunState, TreeRun
from support.scripted import document


class Watched(RunResources):
    """A run of `<Work/>` leaves. `events` has its cancels, halts, errors and states, in order."""

    def __init__(self, xml="<Work/>"):
        self.events, self.raises, self.clock = [], {}, ManualClock()
        watched = self

        class Work(StatefulAction):
            def on_start(self):
                return self.on_running()

            def on_running(self):
                if "tick" in watched.raises:
                    raise watched.raises["tick"]
                return Status.RUNNING

            def on_halted(self):
                watched.events.append("halt")
                if "halt" in watched.raises:
                    raise watched.raises["halt"]

        factory = Factory()
        factory.register(Work)
        self.run = TreeRun(factory.from_text(document(xml), clock=PausableClock(self.clock)), self)
        self.run.on_error = lambda _: self.events.append("error")
        self.run.start()
        self.run.tick()
        self.run.subscribe(lambda run: self.events.append(run.state.name))
        self.events.clear()

    def cancel_goals(self):
        self.events.append("cancel")

    def release(self):
        self.events.append("release")


@pytest.mark.parametrize(
    ("command", "ending"),
    [("stop", ["IDLE"]), ("pause", ["PAUSED"]), ("rewind", []), ("close", ["IDLE", "release"])],
)
def test_goals_are_cancelled_before_any_halt_hook(command, ending):
    watched = Watched()
    getattr(watched.run, command)()
    assert watched.events == ["cancel", "halt", *ending]


def test_goals_are_cancelled_before_any_halt_hook_when_a_tick_raises():
    watched = Watched("<Parallel><Work/><Work/></Parallel>")
    watched.raises["tick"] = ValueError()
    watched.run.tick()
    assert watched.events[:2] == ["cancel", "halt"]


@pytest.mark.parametrize("command", ["stop", "pause", "rewind"])
def test_a_halt_hook_that_raises_ends_the_run_with_that_error(command):
    watched = Watched()
    watched.raises["halt"] = OSError("stuck valve")
    getattr(watched.run, command)()
    assert watched.events[-2:] == ["error", "ERROR"] and watched.events.count("halt") == 1
    assert "stuck valve" in str(watched.run.error)


@pytest.mark.parametrize("error", [ValueError("x"), asyncio.CancelledError(), SystemExit(3)])
def test_whatever_a_node_raises_becomes_the_runs_error_with_a_traceback(error):
    watched = Watched()
    watched.raises["tick"] = error
    assert watched.run.tick() is None
    assert watched.run.state is RunState.ERROR
    assert type(error).__name__ in str(watched.run.error)
    assert "in on_running" in with_traceback(watched.run.error)
    watched.run.stop()
    assert (watched.run.state, watched.run.error) == (RunState.IDLE, None)


def test_the_trees_time_stands_still_in_a_pause_and_moves_again_after_a_stop():
    watched = Watched('<Sleep msec="1000"/>')
    run = watched.run
    run.pause()
    watched.clock.advance(5)
    run.resume()
    assert run.tick() is Status.RUNNING
    run.pause()
    run.stop()
    run.start()
    run.tick()
    watched.clock.advance(1)
    assert (run.tick(), run.state) == (Status.SUCCESS, RunState.SUCCESS)


def test_a_run_that_was_paused_before_its_first_tick_resumes_its_wait():
    run = Watched("<AlwaysFailure/>").run
    with pytest.raises(TreeError, match="nothing to pause: the tree is FAILURE"):
        run.pause()
    run.prepare()
    run.pause()
    run.pause()
    run.resume()
    assert run.state is RunState.STARTING


class Owner(RunOwner):
    def __init__(self, verdict):
        self.verdict = lambda run, status: verdict


def test_the_owners_verdict_can_keep_a_run_going_or_end_it():
    run = Watched("<AlwaysSuccess/>").run
    run.start()
    assert (run.tick(Owner(Status.RUNNING)), run.state) == (Status.SUCCESS, RunState.RUNNING)
    assert (run.tick(Owner(Status.FAILURE)), run.state) == (Status.SUCCESS, RunState.FAILURE)
