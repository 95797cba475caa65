"""The guardian's program. Only a GuardianLink starts it."""

from __future__ import annotations

import os
import signal
import socket
import sys
from functools import partial
from pathlib import Path

from bt_py.executor.guardian.goal_list import ListFile
from bt_py.executor.guardian.goal_table import SharedGoalTable
from bt_py.executor.guardian.watch import Watch
from bt_py.executor.signals import STOP_SIGNALS, UNLOAD_GRACE
from bt_py.transport.rclpy_backend.cancelling import RclpyCancelLine, open_bare_node
from bt_py.transport.rclpy_backend.log import NodeLog, flush_log


def main(name: str, enclave: str, path: str, pid: str, board: str, stop_signals: str) -> None:
    """Guard the process that has started this one."""
    for number in STOP_SIGNALS:  # a service manager sends them to both
        signal.signal(number, signal.SIG_IGN)
    namespace, _, last = name.rpartition("/")
    node = open_bare_node(f"_{last}_guardian_{os.getpid()}", namespace, enclave)
    log = NodeLog(f"{name[1:].replace('/', '.')}.guardian")
    watch = Watch(
        name, int(pid), SharedGoalTable(int(board)), socket.socket(fileno=int(stop_signals)), log
    )
    watch.run(partial(RclpyCancelLine, node), ListFile(Path(path)))
    if not flush_log():
        os._exit(0)  # the node cannot be destroyed while the log is blocked
    signal.alarm(UNLOAD_GRACE)


if __name__ == "__main__":
    main(*sys.argv[1:])
