"""The guardian's process, as the guarded one starts it and keeps it running."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from collections.abc import Callable

from bt_py.executor.signals import stop_signals_blocked
from bt_py.transport.interface import Log

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_EXIT_TIMEOUT = 3.0


class GuardianProcess:
    """Runs the guardian with the given arguments and descriptors, and again if it ends."""

    def __init__(self, arguments: list[str], descriptors: list[int], log: Log) -> None:
        self._command = [sys.executable, "-m", "bt_py.executor.guardian", *arguments]
        self._environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._environment |= {"PYTHONSAFEPATH": "1", "OPENBLAS_NUM_THREADS": "1"}
        self._descriptors, self._log = descriptors, log
        self._dismissed = threading.Event()
        self._child = self._start()
        self._thread = threading.Thread(target=self._keep_running, name="guardian", daemon=True)
        self._thread.start()

    def dismiss(self, tell_it: Callable[[], None]) -> None:
        """Wait for the guardian to exit in order. If killed, it would leak Fast DDS's memory."""
        self._dismissed.set()
        tell_it()
        self._thread.join(_EXIT_TIMEOUT)

    def _start(self) -> subprocess.Popen[bytes]:
        with stop_signals_blocked():
            return subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=self._environment,
                pass_fds=self._descriptors,
                start_new_session=True,  # so a signal to our process group does not reach it
            )

    def _keep_running(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            code = self._child.wait()
            if self._dismissed.wait(pause):
                return
            self._log.error(f"the guardian ended with code {code}; starting another")
            pause = min(pause * 2, _LONGEST_PAUSE)
            try:
                self._child = self._start()
            except OSError as error:
                self._log.error(f"cannot start the guardian: {error}")
