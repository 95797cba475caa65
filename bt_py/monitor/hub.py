"""The thread that takes records off the tick thread's hands, and the live state that it keeps."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping

from bt_py.monitor.live import Run
from bt_py.monitor.recording.recorder import Recorder
from bt_py.monitor.state import Record, to_json

_BACKLOG = 200_000
"""About how many transitions may wait here. Past that, the tap drops records and says so."""
_RECORD_WEIGHT = 4
_ATTENTION = 2.0
"""Seconds after a request for which somebody counts as looking."""
_STUCK = 1.0
"""Seconds that the tick thread may spend in one node before that counts as stuck."""
_SLICE = 0.0005
"""Seconds of work after which the thread offers the interpreter to the tick thread."""


class Hub:
    """Adds records up into `run.state` and passes them on. It never waits for a disk or a client.

    The state is read or changed, and `listeners` are called, only while `changed` is held.
    """

    def __init__(self, recorder: Recorder | None) -> None:
        self.recording = recorder is not None
        self.run = Run(None)
        self.changed = threading.Condition()
        self.listeners: list[Callable[[Record], None]] = []
        self._recorder = recorder
        self._queue: deque[Run | tuple[Record, int, bool] | None] = deque()
        self._sent = self._taken = 0  # each is written by one thread only
        self._samples = 0
        self._looked = -math.inf
        self._refreshed_at, self._run_time = time.monotonic(), 0.0
        self._busy: object = None
        """The node that the tick thread was last seen in, and how much it had sent by then."""
        self._busy_since = 0.0
        self._work = threading.Event()
        self._thread = threading.Thread(target=self._pump, name="bt_py monitors", daemon=True)
        self._thread.start()

    def begin(self, run: Run) -> None:
        """End the run that there is, and take the records that follow as this one's."""
        self._queue.append(run)

    def send(self, record: Record, keep: bool = True) -> None:
        """Take a record. It goes into the recording only if `keep`."""
        weight = _RECORD_WEIGHT + len(record.get("tick", ())) + 10 * len(record.get("set", ()))
        self._sent += weight
        self._queue.append((record, weight, keep))

    def full(self) -> bool:
        """Tell whether records are coming faster than they can be dealt with."""
        return self._sent - self._taken > _BACKLOG

    def wake(self, run_time: float) -> None:
        """Say that all has been sent. If somebody may be looking, that is dealt with now."""
        self._refreshed_at, self._run_time = time.monotonic(), run_time
        if self._queue and (self.listeners or self.looked_at()):
            self._work.set()

    def looked_at(self) -> bool:
        """Tell whether a client has lately asked for values."""
        return time.monotonic() - self._looked < _ATTENTION

    def look(self) -> None:
        """Note that a client wants values. If none did before, wait a little for fresh ones."""
        with self.changed:
            fresh, samples = self.looked_at(), self._samples
            self._looked = time.monotonic()
            if not fresh:
                self.changed.wait_for(lambda: self._samples > samples, timeout=0.5)

    def identity(self, _: Mapping[str, str]) -> str:
        """Return a text that changes when the tree does."""
        subject = self.run.subject
        return subject.id.hex if subject else "no tree"

    def tree_json(self, query: Mapping[str, str]) -> bytes:
        """Answer the page's request for the tree."""
        with self.changed:
            identity, subject = self.identity(query), self.run.subject
        return to_json({"mode": "live", "id": identity, "tree": subject and subject.description})

    def state_json(self, query: Mapping[str, str]) -> bytes:
        """Answer the page's request for the state, and say how many seconds old that is."""
        self.look()
        with self.changed:
            age = time.monotonic() - self._refreshed_at
            log = [{"time": t, "level": level, "text": text} for t, level, text in self.run.log]
            state = self.run.state.plain()
            return to_json({"id": self.identity(query), "age": age, "state": state, "log": log})

    def close(self, deadline: float) -> bool:
        """Stop, and tell whether everything was dealt with by `deadline`."""
        self._queue.append(None)
        self._work.set()
        self._thread.join(deadline - time.monotonic())
        written = self._recorder is None or self._recorder.close(deadline)
        return written and not self._thread.is_alive()

    def _pump(self) -> None:
        while True:
            self._work.wait(0.25)  # even a tick that hangs leaves the ones before it on the disk
            self._work.clear()
            pause = time.monotonic() + _SLICE
            for _ in range(len(self._queue)):
                item = self._queue.popleft()
                if isinstance(item, tuple):
                    self._take(*item)
                else:
                    with self.changed:
                        if self._recorder is not None:
                            self._recorder.end(self.run)
                        if item is None:
                            return
                        self.run = item
                if time.monotonic() > pause:
                    time.sleep(0)
                    pause = time.monotonic() + _SLICE
            self._note_stuck_node()
            if self._recorder is not None:
                self._recorder.flush()

    def _note_stuck_node(self) -> None:
        now = time.monotonic()
        node = self.run.busy_node() if now - self._refreshed_at > _STUCK / 2 else None
        if (node, self._sent) != self._busy:
            self._busy, self._busy_since = (node, self._sent), now
        elif node is not None and now - self._busy_since > _STUCK:
            with self.changed:
                if node.uid != self.run.state.stuck:
                    last_heard = max(self.run.state.t, self._run_time)
                    record = {"t": last_heard, **self.run.tick_so_far(), "stuck": node.uid}
                    self._take(record, 0, keep=True)

    def _take(self, record: Record, weight: int, keep: bool) -> None:
        with self.changed:
            record = self.run.encode(record)
            if self._recorder is not None and keep:
                self._recorder.add(self.run, record)
            else:
                self.run.state.apply(record)
            for listener in self.listeners:
                listener(record)
            if "facts" in record:
                self._samples += 1
                self.changed.notify_all()
        self._taken += weight
