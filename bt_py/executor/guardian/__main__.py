"""The guardian's program. Only a GuardianLink starts it."""

from __future__ import annotations

import os
import signal
import socket
import sys
from functools import partial
from pathlib import Path

from bt_py.core.clock import Clock
from bt_py.executor.guardian import shared_memory
from bt_py.executor.guardian.goal_list import ListFile
from bt_py.executor.guardian.goal_table import SharedGoalTable
from bt_py.executor.guardian.orphans import Orphans
from bt_py.executor.guardian.stops import Stops
from bt_py.executor.guardian.watch import Watch
from bt_py.executor.signals import UNLOAD_GRACE
from bt_py.transport.rclpy_backend.cancelling import BarePublisher, RclpyCancelLine, bare_node
from bt_py.transport.rclpy_backend.log import NodeLog
from bt_py.transport.rclpy_backend.types import message_type


def main(
    name: str, enclave: str, path: str, pid: str, table: str, stop_signals: str, *lock_files: str
) -> None:
    """Guard the process that has started this one."""
    namespace, _, last = name.rpartition("/")
    log = NodeLog(f"{name[1:].replace('/', '.')}.guardian")
    signals = socket.socket(fileno=int(stop_signals))
    watch = Watch(name, int(pid), SharedGoalTable(int(table)), signals, log)
    with bare_node(f"_{last}_guardian_{os.getpid()}", namespace, enclave) as node:
        stops = Stops(message_type, partial(BarePublisher, node), Clock(), log)
        orphans = Orphans(partial(RclpyCancelLine, node), Clock(), log)
        watch.run(orphans, stops, ListFile(Path(path)))
        shared_memory.remove_unused([*lock_files])
        signal.alarm(UNLOAD_GRACE)  # Fast DDS can hang as soon as an endpoint is destroyed
        stops.close()
        orphans.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
