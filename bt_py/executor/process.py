"""The life of a process that runs trees: start, spin, and leave no goal behind."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from logging import ERROR, INFO, WARNING

from bt_py.core.clock import Clock
from bt_py.core.engine.long_actions import wait_for_halted_threads
from bt_py.core.errors import TreeError
from bt_py.core.run import as_tree_error
from bt_py.executor.application import Application
from bt_py.executor.console.diversion import divert_output
from bt_py.executor.guardian.link import GuardianLink
from bt_py.executor.guardian.orphans import OpenLine
from bt_py.executor.signals import (
    EXIT_GRACE,
    STOP_WITH_LAUNCH,
    UNLOAD_GRACE,
    Signals,
    signal_when_closed,
)
from bt_py.executor.supervisor import fork_supervisor, is_container_command
from bt_py.ros.config.params_file import refuse_passed_over
from bt_py.ros.requests.tracker import why_still_live
from bt_py.transport.interface import Transport

_STUCK_IN_TREE = 0.5
"""Seconds after a signal at which a tick or a halt hook is interrupted."""
_STUCK_ELSEWHERE = 2.0
"""The same for a callback, or for loading a tree."""


def run(name: str, make: Callable[[Transport], Application], arguments: list[str] | None) -> int:
    """Run an application until it is finished or told to stop, and return the exit code."""
    supervisor = [fork_supervisor()] if is_container_command() else []
    signals = Signals(Clock())
    for pipe in supervisor:
        signal_when_closed(pipe, signal.SIGKILL)  # whoever kills the supervisor means this process
    arguments = [*(sys.argv if arguments is None else arguments)]
    if STOP_WITH_LAUNCH in arguments:
        arguments.remove(STOP_WITH_LAUNCH)
        signal_when_closed(0, signal.SIGTERM)  # launch holds the other end of stdin
    if os.isatty(2):  # ROS will see only the relay's pipe
        os.environ.setdefault("RCUTILS_COLORIZED_OUTPUT", "1")
    atexit.register(signal.alarm, UNLOAD_GRACE)  # registered before any plugin's, so it runs after
    try:
        from bt_py.transport.rclpy_backend.node import open_node

        node = open_node(name, make, arguments, divert_output)
        refuse_passed_over(arguments, node.get_fully_qualified_name())
    except ImportError as error:
        print(f"{name}: ROS 2 is needed, but {error}; source its setup.bash", file=sys.stderr)
        return 2
    except TreeError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    life = _Process(node.application, signals)
    try:
        if node.application.ros.settings.guardian:
            domain = node.context.get_domain_id()
            life.start_guardian(node.open_cancel_line, domain, node.enclave(), supervisor)
        life.spin(node.begin)
    finally:
        code = life.end(node.shut_down)
        node.close()
        node.context.try_shutdown()
    return code


class _Process:
    """Spins an application. After a stop signal it breaks into code that does not return."""

    def __init__(self, application: Application, signals: Signals) -> None:
        self._application, self._ros = application, application.ros
        self._signals = signals
        self._guardian: GuardianLink | None = None
        self._step_began: float | None = None
        """When the current step began, if it is one that may run a user's code."""
        self._interrupted_at = 0.0
        signals.serve(self._ros.transport.interrupt, self._interrupt_if_stuck, self._exit_if_stuck)

    def start_guardian(
        self, open_line: OpenLine, domain: int, enclave: str, supervisor: list[int]
    ) -> None:
        descriptors = [self._signals.received.fileno(), *supervisor]
        try:
            self._guardian = GuardianLink(self._ros, open_line, domain, enclave, descriptors)
        except OSError as error:
            self._fail(f"cannot start the guardian: {error}; 'guardian: false' runs without one")
        else:
            self._ros.goals.guardian = self._guardian

    def spin(self, begin: Callable[[], None]) -> None:
        """Begin, and run the loop until the process is to end."""
        try:
            if self._application.exit_code is None:
                self._step(begin)
        except TreeError as error:
            self._fail(str(error))
        gc.freeze()  # a full collection of all that is loaded by now would make a tick late
        while self._application.exit_code is None and self._signals.received_at is None:
            self._step(self._spin_once, 1.0)

    def end(self, shut_down: Callable[[], None]) -> int:
        """Cancel the goals, wait for them for a while, and return the exit code."""
        deadline = (self._signals.received_at or self._ros.steady.now()) + EXIT_GRACE
        self._cancel_goals()
        self._step(shut_down)
        drained = self._drain(deadline)
        self._signals.retire()
        if self._guardian is not None:
            self._guardian.close()
        return (self._application.exit_code or 0) if drained else 2

    def _fail(self, text: str) -> None:
        self._ros.log.error(text)
        self._application.exit_code = 2

    def _cancel_goals(self) -> None:
        for goal in self._ros.goals.live():
            goal.cancel_now()

    def _step(self, step: Callable[..., None], *arguments: float) -> None:
        try:
            self._step_began = self._ros.steady.now()
            step(*arguments)
        except KeyboardInterrupt:
            self._step_began = None
            self._fail("a node did not return, and was interrupted")
        finally:
            self._step_began = None

    def _spin_once(self, timeout: float) -> None:
        try:
            self._ros.loop.run_once(timeout)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self._application.on_error(as_tree_error(error, "a callback raised "))

    def _is_stuck(self, since: float) -> bool:
        run, began = self._application.runner.run, self._step_began
        in_tree_since = run.busy_since if run else None
        if in_tree_since is not None:
            return self._ros.steady.passed(_STUCK_IN_TREE, max(in_tree_since, since))
        return began is not None and self._ros.steady.passed(_STUCK_ELSEWHERE, max(began, since))

    def _interrupt_if_stuck(self) -> None:
        if self._is_stuck(max(self._signals.received_at or 0.0, self._interrupted_at)):
            self._interrupted_at = self._ros.steady.now()
            raise KeyboardInterrupt

    def _exit_if_stuck(self) -> None:
        """End the process from another thread, since the main one swallows every interruption."""
        if self._is_stuck(0.0):
            self._ros.log.error("a node did not return, and cannot be interrupted")
            with suppress(Exception):  # the main thread may be halfway through anything
                self._cancel_goals()
            os._exit(2)

    def _drain(self, deadline: float) -> bool:
        """Keep spinning until the cancelled goals have ended, and tell whether they did."""
        goals, log, steady = self._ros.goals, self._ros.log_line, self._ros.steady
        for goal in goals.live():
            log(INFO, f"cancelling {goal}")
        while steady.now() < deadline and (
            goals.live() or goals.cleanup_calls or self._application.owes_answers()
        ):
            self._step(self._spin_once, min(deadline - steady.now(), 0.05))
        for goal in goals.live():
            log(ERROR, why_still_live(goal))
        for goal in goals.cut_off():
            log(WARNING, f"{goal} lost its server; if that is only cut off, the goal may still run")
        threads = wait_for_halted_threads(deadline - steady.now())
        for each in threads:
            log(ERROR, f"{each.node_path} was halted, but its thread has not returned")
        return not goals.live() and not threads
