"""Starts an executor or a navigator so that it obeys its arguments, and ends with launch."""

from __future__ import annotations

import json
import os
import signal
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from launch.substitutions import TextSubstitution

from bt_py.executor.signals import STOP_WITH_LAUNCH

_nodes: list[Any] = []


def adopt(node: Any, parameters: Mapping[str, Any]) -> Any:
    """Give a Node action parameters that outrank every file, and tie its process to launch's."""
    words = [STOP_WITH_LAUNCH, "--ros-args"]
    for name, value in parameters.items():
        words += ["-p", f"from_launch.{name}:={json.dumps(value, ensure_ascii=False)}"]
    node.cmd[1:1] = [[TextSubstitution(text=word)] for word in (*words, "--")]
    _nodes.append(node)
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_main_thread and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _stop_nodes_and_exit)
    return node


def _stop_nodes_and_exit(number: int, _: object) -> None:
    """Die of SIGTERM, as launch does, but not before our nodes: a container would end with it."""
    signal.signal(number, signal.SIG_IGN)
    running = [node.process_details or {} for node in _nodes if node.return_code is None]
    pids = [details["pid"] for details in running if "pid" in details]
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
    for pid in pids:
        with suppress(ChildProcessError):  # asyncio has reaped it
            os.waitpid(pid, 0)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # PID 1 does not die of a signal
