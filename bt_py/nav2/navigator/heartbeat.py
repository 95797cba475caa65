"""Our side of the bond with Nav2's lifecycle manager."""

from __future__ import annotations

import threading
import time
import uuid
from typing import Any

from bond.msg import Status

from bt_py.ros.host import Publisher

_TIMEOUT = 4.0


class Heartbeat:
    """Beats on a thread of its own, so that a slow load cannot bring the whole of Nav2 down.

    It does not listen: every managed node shares the topic, and nothing depends on what they say.
    """

    def __init__(self, publisher: Publisher, name: str, period: float) -> None:
        self._publisher, self._period = publisher, period
        self._message: Any = Status(id=name, instance_id=str(uuid.uuid4()))
        self._message.heartbeat_timeout, self._message.heartbeat_period = _TIMEOUT, period
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="bond", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        self._beat(True)
        while not self._stopped.wait(self._period):
            self._beat(True)

    def _beat(self, active: bool) -> None:
        stamp = self._message.header.stamp
        stamp.sec, stamp.nanosec = divmod(time.monotonic_ns(), 10**9)
        self._message.active = active
        self._publisher.publish(self._message)

    def stop(self) -> None:
        """Announce the end of the bond."""
        self._stopped.set()
        self._thread.join()
        self._beat(False)
