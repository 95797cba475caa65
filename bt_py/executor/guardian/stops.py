"""Publishes the stop messages of a process that cannot do that itself."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Protocol

from bt_py.core.clock import Clock
from bt_py.transport.interface import Log, Qos, Stop
from bt_py.transport.messages import MessageKind

_PERIOD = 0.1
"""Seconds between two copies. One may be lost, or be overtaken by the stream's last message."""
_SHORTEST, _LONGEST = 0.25, 5.0
"""Seconds for which a stop is repeated if there is a subscriber, and if there is none."""
_DISCOVERY = 2.0
"""Seconds in which a new publisher finds all its subscribers."""


class StopPublisher(Protocol):
    """The part of a RawPublisher that a guardian has too."""

    def publish(self, message: Any) -> None: ...
    def matched(self) -> bool: ...
    def close(self) -> None: ...


OpenPublisher = Callable[[MessageKind, str, Qos, int], StopPublisher]


class _Topic(NamedTuple):
    kind: MessageKind
    publisher: StopPublisher
    opened_at: float


class Stops:
    """The stop messages that are being sent. Call `poll` while any is `pending`."""

    def __init__(
        self,
        message_type: Callable[[str], MessageKind],
        open_publisher: OpenPublisher,
        steady: Clock,
        log: Log,
    ) -> None:
        self.pending: dict[bytes, Stop] = {}
        self._message_type, self._open_publisher = message_type, open_publisher
        self._steady, self._log = steady, log
        self._topics: dict[tuple[str, str, Qos], _Topic | None] = {}
        self._adopted_at: dict[bytes, float] = {}
        self._sent_at = steady.now()

    def connect(self, stop: Stop) -> _Topic | None:
        """Start to discover a topic's subscribers, so that a stop need not wait for that."""
        key = stop.topic, stop.type, stop.qos
        if key not in self._topics:
            self._topics[key] = None
            try:
                kind = self._message_type(stop.type)
                publisher = self._open_publisher(kind, stop.topic, stop.qos, 1)
                self._topics[key] = _Topic(kind, publisher, self._steady.now())
            except Exception as error:  # rclpy has many, and goals must still be cancelled
                self._log.error(f"cannot send a stop message on {stop.topic}: {error}")
        return self._topics[key]

    def adopt(self, stream_id: bytes, stop: Stop, why: str) -> None:
        """Stop a stream, unless it has been adopted before."""
        if stream_id not in self._adopted_at:
            self._adopted_at[stream_id], self.pending[stream_id] = self._steady.now(), stop
            self._send(stream_id)
            self._log.warning(f"{why}; sending the stop message of {stop.owner} on {stop.topic}")

    def keep_only(self, stream_ids: Collection[bytes]) -> None:
        """Drop the others. Their process has stopped them, and may be publishing anew."""
        self.pending = {key: stop for key, stop in self.pending.items() if key in stream_ids}

    def poll(self) -> None:
        """Repeat the messages, if that is due."""
        if self._steady.passed(_PERIOD, self._sent_at):
            for stream_id in list(self.pending):
                self._send(stream_id)

    def close(self) -> None:
        """Take the publishers off the graph."""
        while self._topics:
            if topic := self._topics.popitem()[1]:
                topic.publisher.close()

    def _send(self, stream_id: bytes) -> None:
        stop, steady = self.pending.pop(stream_id), self._steady
        if (topic := self.connect(stop)) is None:
            return
        try:
            topic.publisher.publish(topic.kind.convert(stop.fields, {}))
        except ValueError as error:
            self._log.error(f"cannot send a stop message on {stop.topic}: {error}")
            return
        self._sent_at = steady.now()
        is_heard = topic.publisher.matched() and steady.passed(_DISCOVERY, topic.opened_at)
        if not steady.passed(_SHORTEST if is_heard else _LONGEST, self._adopted_at[stream_id]):
            self.pending[stream_id] = stop
