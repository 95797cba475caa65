"""A run of a tree: starting, pausing, resuming and stopping it, whatever program ticks it."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto

from bt_py.core.clock import Clock, PausableClock
from bt_py.core.errors import TreeError, describe
from bt_py.core.result import Failure
from bt_py.core.status import RUNNING, Status
from bt_py.core.tree import Tree


class RunState(Enum):
    """Where a run stands. The last four say how it ended."""

    IDLE = auto()
    STARTING = auto()
    """Its owner is waiting for something before the first tick."""
    RUNNING = auto()
    PAUSED = auto()
    SUCCESS = auto()
    FAILURE = auto()
    SKIPPED = auto()
    ERROR = auto()


class RunResources:
    """What a run holds outside its tree. Without ROS that is nothing, as here."""

    def drop_requests(self) -> None:
        """Forget the requests that nodes have made and that have not gone out."""

    def send_requests(self) -> None:
        """Save a checkpoint if the run has moved on, and send the requests of the last tick."""

    def halt_goals(self) -> None:
        """Cancel the goals of this run, except those that may be left to finish."""
        self.cancel_goals()

    def cancel_goals(self) -> None:
        """Cancel the goals of this run, and of no other."""

    def release(self) -> None:
        """Let go of everything. Cancelled goals are still followed to their end."""


class RunOwner:
    """The program that ticks a run, such as the executor. It has a say in two things."""

    def verdict(self, run: TreeRun, status: Status) -> Status:
        """Return what a tick's status means for the run. With RUNNING it goes on."""
        return status

    def has_newer_data(self) -> bool:
        """Tell whether another tick follows at once, so that this one's requests must not go."""
        return False


class TreeRun:
    """Owns a tree and its resources. The owner calls `tick` while the state is RUNNING.

    What the tree raises ends the run with ERROR. Only KeyboardInterrupt reaches the caller.
    The tree's time stands still in a pause if its clock is a PausableClock.
    """

    def __init__(
        self, tree: Tree, resources: RunResources | None = None, steady: Clock | None = None
    ) -> None:
        self.tree = tree
        self.resources = resources or RunResources()
        self.state = RunState.IDLE
        self.error: TreeError | None = None
        """The first error, while the state is ERROR."""
        self.first_cause: Failure | None = None
        """The first failure behind the tree's last result, if somebody keeps track of that."""
        self.busy_since: float | None = None
        """When the tree's own code was entered, on the steady clock, while it is in there."""
        self.on_error: Callable[[TreeError], None] = lambda error: None
        """Hears every error, also one from a halt that follows another."""
        self._steady = steady or Clock()
        self._listeners: list[Callable[[TreeRun], None]] = []
        self._before_pause = RunState.RUNNING

    @property
    def under_way(self) -> bool:
        """Whether it has been started and has not ended."""
        return self.state in (RunState.STARTING, RunState.RUNNING, RunState.PAUSED)

    def subscribe(self, listener: Callable[[TreeRun], None]) -> None:
        """Call `listener` after each change of state. Subscribing twice changes nothing."""
        if listener not in self._listeners:
            self._listeners.append(listener)

    def prepare(self) -> None:
        """Become STARTING: it can be paused and stopped, but is not ticked before `start`."""
        self._enter(RunState.STARTING)

    def start(self) -> None:
        """Become RUNNING. A run that has ended starts again, with the blackboard as it is."""
        self._enter(RunState.RUNNING)

    def tick(self, owner: RunOwner = RunOwner()) -> Status | None:  # noqa: B008 - it has no state
        """Hold the feeds still, tick, judge the rules, save, send, and report.

        The run ends if that is the owner's verdict. Return None if the tree raised.
        """
        tree, resources = self.tree, self.resources
        resources.drop_requests()
        self.busy_since = self._steady.now()
        try:
            status = tree.evaluate()
            self.busy_since = None
            if status is not RUNNING:
                tree.report("tick")  # nothing is urgent, and the verdict may name the first cause
            verdict = owner.verdict(self, status)
            if verdict is RUNNING and self.state is RunState.RUNNING and not owner.has_newer_data():
                resources.send_requests()
            if status is RUNNING:
                tree.report("tick")
        except BaseException as error:
            self._give_up(error)
            return None
        if verdict is not RUNNING and self.under_way:
            self._end(RunState[verdict.name])
        return status

    def _give_up(self, error: BaseException) -> None:
        try:
            self.tree.give_up(error, self.resources.cancel_goals)
        finally:
            self.busy_since = None
        if isinstance(error, KeyboardInterrupt):
            raise error
        self.abort(as_tree_error(error))

    def pause(self) -> None:
        """Halt the running leaves, keep every position, and freeze the tree's time."""
        if not self.under_way:
            raise TreeError(f"nothing to pause: the tree is {self.state.name}")
        if self.state is not RunState.PAUSED:
            self._before_pause = self.state
            self._halt_or_abort(self.tree.pause, then=RunState.PAUSED)

    def resume(self) -> None:
        """Go on after a pause."""
        if self.state is not RunState.PAUSED:
            raise TreeError(f"nothing to resume: the tree is {self.state.name}")
        self._enter(self._before_pause)

    def rewind(self) -> None:
        """Halt the tree, and go on from its beginning."""
        self._halt_or_abort(self.tree.halt, then=self.state)

    def stop(self) -> None:
        """Halt the tree, and become IDLE."""
        self._end(RunState.IDLE)

    def abort(self, error: TreeError) -> None:
        """Halt the tree, and end with an error."""
        self._end(RunState.ERROR, error)

    def close(self) -> None:
        """Stop, if need be, and let go of the resources."""
        if self.under_way:
            self.stop()
        else:
            self.resources.cancel_goals()  # one may have been left to finish
        self.resources.release()

    def _halt_or_abort(self, halt: Callable[[], None], then: RunState) -> None:
        error = self._halt(halt)
        if error is None:
            self._enter(then)
        else:
            self.abort(error)

    def _end(self, state: RunState, error: TreeError | None = None) -> None:
        halt_error = None
        try:
            halt_error = self._halt(self.tree.halt, state in (RunState.IDLE, RunState.ERROR))
        finally:
            if halt_error is not None:
                self.resources.cancel_goals()
            for each in (error, halt_error):
                if each is not None:
                    self.on_error(each)
            self._enter(RunState.ERROR if halt_error else state, error or halt_error)

    def _halt(self, halt: Callable[[], None], cancel_all: bool = False) -> TreeError | None:
        self.resources.drop_requests()
        if cancel_all:  # the goals come first, since a halt hook may be slow or raise
            self.resources.cancel_goals()
        else:
            self.resources.halt_goals()
        self.busy_since = self._steady.now()
        try:
            halt()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return as_tree_error(error)
        finally:
            self.busy_since = None
        return None

    def _enter(self, state: RunState, error: TreeError | None = None) -> None:
        if (state, error) == (self.state, self.error):
            return
        clock = self.tree.context.clock
        if isinstance(clock, PausableClock):
            if state is RunState.PAUSED:
                clock.pause()
            elif self.state is RunState.PAUSED:
                clock.resume()
        self.state, self.error = state, error
        for listener in self._listeners:
            listener(self)


def as_tree_error(cause: BaseException, prefix: str = "") -> TreeError:
    """Return a TreeError for any exception, with that as its cause."""
    if isinstance(cause, TreeError):
        return cause
    error = TreeError(prefix + describe(cause))
    error.__cause__ = cause
    return error
