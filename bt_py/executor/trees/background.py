"""Long work in Python beside a running tree."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from bt_py.ros.loop import EventLoop

T = TypeVar("T")
_POLL = 0.01
_WAIT = 0.001
_SWITCH_INTERVAL = 1e-4
"""By default, a busy thread keeps the interpreter from the loop for 5 ms at each ROS call."""


class BackgroundJob(Generic[T]):
    """Runs `work` on a thread, and then gives `done` its future on the loop's thread.

    The work must use nothing that the loop changes. It does not keep the process from ending.
    """

    def __init__(
        self, loop: EventLoop, work: Callable[[], T], done: Callable[[Future[T]], None]
    ) -> None:
        self._work, self._done = work, done
        self._future: Future[T] = Future()
        self._usual_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        self._thread = threading.Thread(target=self._run, name="bt_py background", daemon=True)
        self._thread.start()
        self._timer = loop.timer(_POLL, self._poll)
        self._timer.start(0.0)

    def _run(self) -> None:
        try:
            self._future.set_result(self._work())
        except BaseException as error:
            self._future.set_exception(error)

    def _poll(self) -> None:
        self._thread.join(_WAIT)
        if self._future.done():
            self._timer.stop()
            sys.setswitchinterval(self._usual_interval)
            self._done(self._future)
