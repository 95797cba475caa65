"""The life of a process that runs trees: start, spin, and leave no goal behind."""

from __future__ import annotations

import atexit
import gc
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from bt_py.core.engine.long_actions import wait_for_halted_threads
from bt_py.core.errors import NoData, TreeError, describe
from bt_py.ros.goals.ledger import why_still_live

if TYPE_CHECKING:
    from bt_py.ros.managed import TreeNode

EXIT_GRACE = 4.0
"""Seconds that goals get to end at exit. `ros2 launch` escalates at 5."""
_UNLOAD_GRACE = 10
"""Seconds for libraries to unload. Fast DDS can spin for ever there, where only SIGALRM reaches."""
_STUCK = 0.5
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Signals:
    """Turns SIGINT, SIGTERM and SIGHUP into a request to stop. Further ones change nothing."""

    def __init__(self) -> None:
        self.received_at: float | None = None
        self._node: TreeNode[Any] | None = None
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # respect nohup
            signal.signal(signal.SIGHUP, self._on_signal)

    def serve(self, node: TreeNode[Any]) -> None:
        """End the loop's wait on a signal, since Python runs no handler during it."""
        self._node = node
        main_thread = threading.get_ident()
        source, sink = os.pipe()
        os.set_blocking(sink, False)
        signal.set_wakeup_fd(sink, warn_on_full_buffer=False)

        def relay() -> None:
            while (number := os.read(source, 1)[0]) not in _STOP_SIGNALS:
                pass
            if self._node is not None:
                node.ros.loop.call_from_thread(lambda: None)
            # Only a signal to the main thread itself ends a blocking call in a node that is stuck.
            while self._node is not None:
                signal.pthread_kill(main_thread, number)
                time.sleep(_STUCK / 2)

        threading.Thread(target=relay, name="signals", daemon=True).start()

    def retire(self) -> None:
        """Let the process end undisturbed."""
        self._node = None
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def _on_signal(self, *_: object) -> None:
        if self.received_at is None:
            self.received_at = time.monotonic()
        elif time.monotonic() - self.received_at > _STUCK:
            self._interrupt()

    def _interrupt(self) -> None:
        """Break into a node that is stuck, so that it cannot keep the cancels from going out."""
        since = self._node and self._node.runner.busy_since
        if self._node and since and time.monotonic() - since > _STUCK:
            self._node.runner.busy_since = time.monotonic()
            raise KeyboardInterrupt


def run(name: str, make_node: Callable[[], TreeNode[Any]], arguments: list[str] | None) -> int:
    """Run a node until it is finished or told to stop, and return the exit code."""
    signals = _Signals()
    atexit.register(signal.alarm, _UNLOAD_GRACE)  # registered before any plugin's, so it runs after
    try:
        node = _start(make_node, arguments)
    except TreeError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    signals.serve(node)
    try:
        node.begin()
        gc.freeze()  # a full collection of all that is loaded by now would make a tick late
        while node.exit_code is None and signals.received_at is None:
            _spin(node, 1.0)
    except TreeError as error:
        node.log.error(str(error))
        node.exit_code = 2
    finally:
        drained = _drain(node, (signals.received_at or time.monotonic()) + EXIT_GRACE)
        signals.retire()
        node.ros.close()
        node.destroy_node()
        node.context.try_shutdown()
    return (node.exit_code or 0) if drained else 2


def _start(make_node: Callable[[], TreeNode[Any]], arguments: list[str] | None) -> TreeNode[Any]:
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
        from rclpy.utilities import remove_ros_args
    except ImportError as error:
        raise TreeError(f"ROS 2 is needed, but {error}; source its setup.bash") from None
    try:
        # rclpy's own handlers would shut the context down before any cancel could go out.
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        if len(stray := remove_ros_args(arguments)) > 1:
            raise TreeError(
                f"unexpected argument '{stray[1]}'; parameters are given as "
                "--ros-args -p NAME:=VALUE or --ros-args --params-file FILE"
            )
        return make_node()
    except Exception as error:  # rclpy has many kinds for a bad argument or parameter
        raise TreeError(re.sub(r", at \S+:\d+", "", str(error)).strip()) from None


def _spin(node: TreeNode[Any], timeout: float) -> None:
    try:
        node.ros.loop.run_once(timeout)
    except KeyboardInterrupt:
        node.log.error("a node did not return, and was interrupted")
        node.exit_code = 2
    except (Exception, NoData, SystemExit) as error:
        node.after_error(TreeError(f"a callback raised {describe(error)}"))


def _drain(node: TreeNode[Any], deadline: float) -> bool:
    """Stop the tree and keep spinning until its goals have ended; tell whether they did."""
    goals = node.ros.goals
    goals.cancel_all()
    with suppress(KeyboardInterrupt, RuntimeError):  # a halt hook hung, or it has been shut down
        node.trigger_shutdown()
    for goal in goals.live():
        node.log.info(f"cancelling {goal}")
    while goals.live() and time.monotonic() < deadline:
        _spin(node, min(deadline - time.monotonic(), 0.05))
    for goal in goals.live():
        node.log.error(why_still_live(goal))
    for goal in goals.cut_off():
        node.log.warning(f"{goal} lost its server; if that is only cut off, the goal may still run")
    threads = wait_for_halted_threads(deadline - time.monotonic())
    for each in threads:
        node.log.error(f"{each.node_path} was halted, but its thread has not returned")
    return not goals.live() and not threads
