"""The life of a process that runs trees: start, spin, and leave no goal behind."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from bt_py.core.clock import Clock
from bt_py.core.engine.long_actions import wait_for_halted_threads
from bt_py.core.errors import TreeError
from bt_py.core.run import as_tree_error
from bt_py.ros.application import Application
from bt_py.ros.goals.tracker import why_still_live
from bt_py.ros.transport.interface import Transport

EXIT_GRACE = 4.0
"""Seconds that goals get to end at exit. `ros2 launch` escalates at 5."""
_UNLOAD_GRACE = 10
"""Seconds for libraries to unload. Fast DDS can spin for ever there, where only SIGALRM reaches."""
_STUCK = 0.5
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Signals:
    """Turns SIGINT, SIGTERM and SIGHUP into a request to stop. Further ones change nothing."""

    def __init__(self, steady: Clock) -> None:
        self._steady = steady
        self.received_at: float | None = None
        self._application: Application | None = None
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # respect nohup
            signal.signal(signal.SIGHUP, self._on_signal)

    def serve(self, application: Application) -> None:
        """End the loop's wait on a signal, since Python runs no handler during it."""
        self._application = application
        main_thread = threading.get_ident()
        source, sink = os.pipe()
        os.set_blocking(sink, False)
        signal.set_wakeup_fd(sink, warn_on_full_buffer=False)

        def relay() -> None:
            while (number := os.read(source, 1)[0]) not in _STOP_SIGNALS:
                pass
            if self._application is not None:
                application.ros.transport.interrupt()
            # Only a signal to the main thread itself ends a blocking call in a node that is stuck.
            while self._application is not None:
                signal.pthread_kill(main_thread, number)
                time.sleep(_STUCK / 2)

        threading.Thread(target=relay, name="signals", daemon=True).start()

    def retire(self) -> None:
        """Let the process end undisturbed."""
        self._application = None
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def _on_signal(self, *_: object) -> None:
        if self.received_at is None:
            self.received_at = self._steady.now()
        elif self._steady.now() - self.received_at > _STUCK:
            self._interrupt()

    def _interrupt(self) -> None:
        """Break into a node that is stuck, so that it cannot keep the cancels from going out."""
        run = self._application.runner.run if self._application else None
        if run and run.busy_since is not None and self._steady.passed(_STUCK, run.busy_since):
            run.busy_since = self._steady.now()
            raise KeyboardInterrupt


def run(name: str, make: Callable[[Transport], Application], arguments: list[str] | None) -> int:
    """Run an application until it is finished or told to stop, and return the exit code."""
    steady = Clock()
    signals = _Signals(steady)
    atexit.register(signal.alarm, _UNLOAD_GRACE)  # registered before any plugin's, so it runs after
    try:
        from bt_py.ros.transport.rclpy_backend.node import open_node

        node = open_node(name, make, arguments)
    except ImportError as error:
        print(f"{name}: ROS 2 is needed, but {error}; source its setup.bash", file=sys.stderr)
        return 2
    except TreeError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    application = node.application
    signals.serve(application)
    try:
        node.begin()
        gc.freeze()  # a full collection of all that is loaded by now would make a tick late
        while application.exit_code is None and signals.received_at is None:
            _spin(application, 1.0)
    except TreeError as error:
        application.ros.log.error(str(error))
        application.exit_code = 2
    finally:
        deadline = (signals.received_at or steady.now()) + EXIT_GRACE
        for goal in application.ros.goals.live():
            goal.cancel_now()
        with suppress(KeyboardInterrupt):  # a halt hook hung
            node.shut_down()
        drained = _drain(application, deadline)
        signals.retire()
        node.close()
        node.context.try_shutdown()
    return (application.exit_code or 0) if drained else 2


def _spin(application: Application, timeout: float) -> None:
    try:
        application.ros.loop.run_once(timeout)
    except KeyboardInterrupt:
        application.ros.log.error("a node did not return, and was interrupted")
        application.exit_code = 2
    except BaseException as error:
        application.on_error(as_tree_error(error, "a callback raised "))


def _drain(application: Application, deadline: float) -> bool:
    """Keep spinning until the cancelled goals have ended, and tell whether they did."""
    goals, log, steady = application.ros.goals, application.ros.log, application.ros.steady
    for goal in goals.live():
        log.info(f"cancelling {goal}")
    while (goals.live() or application.owes_answers()) and steady.now() < deadline:
        _spin(application, min(deadline - steady.now(), 0.05))
    for goal in goals.live():
        log.error(why_still_live(goal))
    for goal in goals.cut_off():
        log.warning(f"{goal} lost its server; if that is only cut off, the goal may still run")
    threads = wait_for_halted_threads(deadline - steady.now())
    for each in threads:
        log.error(f"{each.node_path} was halted, but its thread has not returned")
    return not goals.live() and not threads
