"""A topic's publisher, which trees share."""

from __future__ import annotations

from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.interface import NAMED_QOS, RELIABLE
from bt_py.transport.messages import MessageKind

_SUBSCRIBER_GRACE = 2.0


class TopicPublisher(Resource):
    """A publisher whose last messages are not lost when it closes."""

    def __init__(
        self, ros: RosRuntime, kind: MessageKind, topic: str, qos: str, depth: int
    ) -> None:
        self.qos = NAMED_QOS.get(qos, RELIABLE)
        self._raw = ros.transport.publisher(kind, topic, self.qos, depth)
        self._steady = ros.steady
        self.kind, self.name, self.opened_at = kind, self._raw.name, ros.steady.now()
        self.publish, self.heard = self._raw.publish, self._raw.matched

    def ready(self) -> bool:
        """Tell whether a subscriber has been found, or there has been time to find one."""
        return self.heard() or self._steady.passed(_SUBSCRIBER_GRACE, self.opened_at)

    def awaited(self) -> str:
        return f"a subscriber on {self.name}"

    def busy(self) -> bool:
        return not self._raw.delivered()  # closing it now would hold up the tick

    def close(self) -> None:
        self._raw.delivered(timeout=0.2)
        self._raw.close()
