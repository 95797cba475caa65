"""Our side of the bond with Nav2's lifecycle manager."""

from __future__ import annotations

import threading
import uuid
from typing import Any

from bt_py.core.clock import Clock
from bt_py.ros.topics.publisher import TopicPublisher

_TIMEOUT = 4.0


class BondHeartbeat:
    """Beats on a thread of its own, so that a slow load cannot bring the whole of Nav2 down.

    It does not listen: every managed node shares the topic, and nothing depends on what they say.
    """

    def __init__(self, publisher: TopicPublisher, name: str, period: float, steady: Clock) -> None:
        self._publisher, self._period, self._steady = publisher, period, steady
        self._message: Any = publisher.kind.make(id=name, instance_id=str(uuid.uuid4()))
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
        stamp.sec, stamp.nanosec = divmod(int(self._steady.now() * 1e9), 10**9)
        self._message.active = active
        self._publisher.publish(self._message)

    def stop(self) -> None:
        """Announce the end of the bond."""
        self._stopped.set()
        self._thread.join()
        self._beat(False)
