"""Long work in Python beside a running tree."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from bt_py.ros.loop import EventLoop

_PERIOD = 0.004
_TURN = 0.002


class _Abandoned(BaseException):
    """Ends the work's thread."""


class Background:
    """Runs `work` on a thread, but only in short turns that the loop gives it.

    A thread that ran freely would take the interpreter from the loop for 5 ms at each ROS call.
    `work` is given a function to call often. `done` gets its result, on the loop's thread.
    """

    def __init__(
        self,
        loop: EventLoop,
        work: Callable[[Callable[[], None]], Any],
        done: Callable[[Any], None],
    ) -> None:
        self._work, self._done = work, done
        self._result: Any = None
        self._its_turn, self._is_abandoned = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="bt_py verify", daemon=True)
        self._timer = loop.timer(_PERIOD, self._give_turn)
        self._thread.start()
        self._timer.start(0.0)

    def abandon(self) -> None:
        """End the work, and give `done` None."""
        self._is_abandoned = True
        self._its_turn.set()
        self._finish(None)

    def _run(self) -> None:
        try:
            self._wait_for_turn()
            self._result = self._work(self._wait_for_turn)
        except _Abandoned:
            pass

    def _wait_for_turn(self) -> None:
        self._its_turn.wait()
        if self._is_abandoned:
            raise _Abandoned

    def _give_turn(self) -> None:
        self._its_turn.set()
        self._thread.join(_TURN)
        self._its_turn.clear()
        if not self._thread.is_alive():
            self._finish(self._result)

    def _finish(self, result: Any) -> None:
        self._timer.stop()
        self._done(result)
