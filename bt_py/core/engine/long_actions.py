"""Two easier ways to write work that lasts: as a generator, or as blocking code on a thread."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator

from bt_py.core.data.blackboard import Entry
from bt_py.core.engine.base_nodes import StatefulAction
from bt_py.core.errors import TreeError
from bt_py.core.status import RUNNING, SUCCESS, Status


class GeneratorAction(StatefulAction):
    """Write `run` as a generator: each `yield` is RUNNING, and a halt runs its `finally`."""

    _generator: Generator[object, None, Status | None] | None = None

    def run(self) -> Generator[object, None, Status | None]:
        """Do the work. Returning nothing is SUCCESS."""
        raise TreeError(f"{type(self).__name__} must define run()")

    def on_start(self) -> Status:
        self._generator = None
        generator = self.run()
        if not isinstance(generator, Generator):
            raise TreeError("run() never yields; use SyncAction for work that ends within a tick")
        self._generator = generator
        return self.on_running()

    def on_running(self) -> Status:
        assert self._generator is not None
        try:
            yielded = next(self._generator)
        except StopIteration as end:
            return SUCCESS if end.value is None else end.value
        if yielded is not None and yielded is not RUNNING:
            raise TreeError(f"run() yielded {yielded!r}; a bare yield waits, and return finishes")
        return RUNNING

    def _abandon(self) -> None:
        if self._generator is not None:
            self._generator.close()


class _Run(threading.Thread):
    """One call of a ThreadedAction's `run`, working on private copies of the node's entries."""

    def __init__(self, node: ThreadedAction) -> None:
        super().__init__(name=node.name, daemon=True)
        self.node = node
        self.halted = node.halt_requested
        self.shared = node.bindings
        reading = {port.attribute for port in node.ports.values() if port.direction != "output"}
        self.private = {
            name: Entry(entry.key, entry.get() if name in reading else entry.value)
            for name, entry in self.shared.items()
        }
        self.versions = {name: entry.version for name, entry in self.private.items()}
        self.outcome: Status | BaseException | None = None
        for port in node.ports.values():
            if port.attribute in self.shared:
                port.refresh(node)
        node.bindings = self.private

    def run(self) -> None:
        try:
            result = self.node.run()
            self.outcome = SUCCESS if result is None else result
        except BaseException as error:
            self.outcome = error
        self.node.context.wake()

    def end(self, keep_outputs: bool) -> None:
        self.node.bindings = self.shared
        for name, entry in self.private.items():
            entry.drop_copies()
            if keep_outputs and name in self.shared and entry.version != self.versions[name]:
                self.shared[name].set(entry.value)


def _halted_runs() -> list[_Run]:
    runs = (each for each in threading.enumerate() if isinstance(each, _Run))
    return [run for run in runs if run.halted.is_set() and run.outcome is None]


def wait_for_halted_threads(seconds: float) -> list[ThreadedAction]:
    """Let halted ThreadedActions finish before the process ends; return those that have not."""
    deadline = time.monotonic() + seconds
    for run in _halted_runs():
        run.join(max(0.0, deadline - time.monotonic()))
    return [run.node for run in _halted_runs()]


class ThreadedAction(StatefulAction):
    """Write `run` as blocking code; it gets a thread, and the node is RUNNING meanwhile.

    It sees its inputs as they were at the start, and its outputs appear when it finishes. A halt
    sets `halt_requested`, drops the outputs and returns at once. Two runs of one node never
    overlap: a restart stays RUNNING until the halted run has returned.
    """

    __slots__ = ("halt_requested",)
    halt_requested: threading.Event
    _thread_run: _Run | None = None

    def run(self) -> Status | None:
        """Do the work, and return soon once `halt_requested` is set. None is SUCCESS."""
        raise TreeError(f"{type(self).__name__} must define run()")

    def on_start(self) -> Status:
        return self.on_running()

    def on_running(self) -> Status:
        run = self._thread_run
        if run is not None:
            if run.outcome is None:
                return RUNNING
            self._thread_run = None
            run.end(keep_outputs=not self.halt_requested.is_set())
            if not self.halt_requested.is_set():
                if isinstance(run.outcome, BaseException):
                    raise run.outcome
                if run.outcome is RUNNING:
                    raise TreeError("run() returned RUNNING; it must block until the work is done")
                return run.outcome
        if any(self._succeeds(old.node) for old in _halted_runs()):
            return RUNNING
        self.halt_requested = threading.Event()
        self.fail_with(None)  # a halted run may have left a reason behind
        self._thread_run = _Run(self)
        self._thread_run.start()
        return RUNNING

    def _succeeds(self, other: ThreadedAction) -> bool:
        """Tell whether this is the same node in a tree that its program has since built anew."""
        return other.context.wake == self.context.wake and other.node_path == self.node_path

    def _abandon(self) -> None:
        if self._thread_run is not None:
            self.halt_requested.set()
