"""Two easier ways to write work that lasts: as a generator, or as blocking code on a thread."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator

from bt_py.core.data.blackboard import Entry
from bt_py.core.data.feed import CleanUp, cleaning_up
from bt_py.core.data.ports import Fixed
from bt_py.core.engine.base_nodes import StatefulAction
from bt_py.core.errors import TreeError
from bt_py.core.result import Result
from bt_py.core.status import RUNNING, SUCCESS


class GeneratorAction(StatefulAction, engine=True):
    """Write `run` as a generator: each `yield` is RUNNING, and a halt runs its `finally`."""

    _generator: Generator[object, None, Result | None] | None = None

    def run(self) -> Generator[object, None, Result | None]:
        """Do the work. Returning nothing is SUCCESS."""
        raise TreeError(f"{type(self).__name__} must define run()")

    def on_start(self) -> Result:
        generator = self.run()
        if not isinstance(generator, Generator):
            raise TreeError("run() never yields; use SyncAction for work that ends within a tick")
        self._generator = generator
        return self.on_running()

    def on_running(self) -> Result:
        # When a read raises NoData, the generator's `finally` runs at once, and may read too.
        clean_up = CleanUp(only_after_no_data=True)
        with cleaning_up(clean_up):
            result = self._advance_generator()
        if clean_up.excused is not None:  # it has caught the NoData, and then used an old value
            raise clean_up.excused
        return result

    def _advance_generator(self) -> Result:
        assert self._generator is not None
        try:
            yielded = next(self._generator)
        except StopIteration as end:
            return SUCCESS if end.value is None else end.value
        if yielded is not None and yielded is not RUNNING:
            raise TreeError(f"run() yielded {yielded!r}; a bare yield waits, and return finishes")
        return RUNNING

    def _release_work(self) -> None:
        generator, self._generator = self._generator, None
        if generator is not None:
            generator.close()


class _Worker(threading.Thread):
    """One call of a ThreadedAction's `run`, with its own copies of the node's entries."""

    def __init__(self, node: ThreadedAction) -> None:
        super().__init__(name=node.name, daemon=True)
        self.node = node
        self.halted = node.halt_requested
        self.tick_thread = threading.get_ident()
        reading = {port.attribute for port in node.ports.values() if port.direction != "output"}
        self.bindings = {
            name: entry
            if isinstance(entry, Fixed)
            else Entry(entry.key, entry.get() if name in reading else entry.value)
            for name, entry in node.bindings.items()
        }
        self._versions = {name: entry.version for name, entry in self.bindings.items()}
        self.outcome: Result | BaseException | None = None
        self._unreported = threading.Semaphore()

    def run(self) -> None:
        try:
            result = self.node.run()
            self.outcome = SUCCESS if result is None else result
        except BaseException as error:
            self.outcome = error
        self.report_if_halted()
        self.node.context.wake()

    def report_if_halted(self) -> None:
        """Log the exception of a halted run, which no tick will raise. Either thread may ask."""
        failed = self.halted.is_set() and isinstance(self.outcome, BaseException)
        if failed and self._unreported.acquire(blocking=False):
            error = self.node.locate(self.outcome)  # type: ignore[arg-type]
            if isinstance(error, TreeError):
                self.node.context.report(error)

    def deliver(self) -> Result:
        """Write the outputs, and return the result or raise the exception."""
        for port in self.node.ports.values():
            entry = self.bindings.get(port.attribute)
            written = entry is not None and entry.version != self._versions[port.attribute]
            if entry is not None and written and port.direction != "input":
                self.node.bindings[port.attribute].set(entry.value)
        if isinstance(self.outcome, BaseException):
            raise self.outcome
        if self.outcome is RUNNING or self.outcome is None:
            raise TreeError("run() returned RUNNING; it must block until the work is done")
        return self.outcome


def wait_for_halted_threads(seconds: float) -> list[ThreadedAction]:
    """Let halted ThreadedActions finish before the process ends; return those that have not."""
    deadline = time.monotonic() + seconds
    workers = [each for each in threading.enumerate() if isinstance(each, _Worker)]
    halted = [worker for worker in workers if worker.halted.is_set()]
    for worker in halted:
        worker.join(max(0.0, deadline - time.monotonic()))
    return [worker.node for worker in halted if worker.outcome is None]


class ThreadedAction(StatefulAction, engine=True):
    """Write `run` as blocking code; it gets a thread, and the node is RUNNING meanwhile.

    It sees its inputs as they were at the start, and its outputs appear when it finishes. A halt
    sets `halt_requested`, drops the outputs and returns at once. Two runs of one node never
    overlap: a restart stays RUNNING until the halted run has returned.
    """

    __slots__ = ("halt_requested",)
    halt_requested: threading.Event
    _worker: _Worker | None = None
    """The latest run, which may have been halted."""
    _is_working = False

    @property
    def bindings(self) -> dict[str, Entry]:
        """The node's entries. Any thread but the tree's gets the latest run's copies."""
        worker = self._worker
        if worker is None or threading.get_ident() == worker.tick_thread:
            return self._tree_bindings
        return worker.bindings

    @bindings.setter
    def bindings(self, bindings: dict[str, Entry]) -> None:
        self._tree_bindings = bindings

    def run(self) -> Result | None:
        """Do the work, and return soon once `halt_requested` is set. None is SUCCESS."""
        raise TreeError(f"{type(self).__name__} must define run()")

    def on_start(self) -> Result:
        return self.on_running()

    def on_running(self) -> Result:
        if self._worker is not None and self._is_working:
            if self._worker.outcome is None:
                return RUNNING
            self._is_working = False
            return self._worker.deliver()
        earlier = self.context.threads.get(self.node_path)
        if not isinstance(earlier, _Worker) or earlier.outcome is not None:
            self.halt_requested, self._worker = threading.Event(), None
            self._worker = self.context.threads[self.node_path] = _Worker(self)
            self._is_working = True
            self._worker.start()
        return RUNNING

    def _release_work(self) -> None:
        if self._worker is not None and self._is_working:
            self._is_working = False
            self.halt_requested.set()
            self._worker.report_if_halted()
