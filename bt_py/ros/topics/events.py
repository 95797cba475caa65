"""Fills a queue of events from a topic."""

from __future__ import annotations

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.events import EventQueue
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.feeds import RosFeed
from bt_py.ros.topics.freshness import Heard
from bt_py.ros.topics.messages import Messages


class EventSource(RosFeed):
    """Owns the queue, which so outlives a run. As a Feed it only shows the newest event."""

    events = True

    def __init__(self, ros: RosRuntime, key: str, settings: FeedSettings) -> None:
        super().__init__(ros, key, settings)
        self._wakes = settings.wake
        self._queue = EventQueue(
            ros.clock,
            settings.max_age,
            lambda: ros.log.warning(f"{key} has {self.trouble()}"),
            first_number=ros.transport.wall_time(),
        )
        details = (self.part.message_kind, settings.topic, settings.qos)
        self._shared_as = (Messages, repr(details))
        self._messages = ros.pool.acquire(self._shared_as, lambda: Messages(ros, *details))
        self._messages.listeners.append(self._on_message)
        for heard in self._messages.latched():
            self._on_message(heard)

    def queue(self) -> EventQueue:
        return self._queue

    def ready(self) -> bool:
        return self._messages.ready()

    def trouble(self) -> str:
        """Say whether events are being lost. Silence is no fault."""
        is_full = self._queue.waiting() and self._queue.dropped
        return full_queue(self.topic) if is_full else ""

    def _on_message(self, heard: Heard) -> None:
        try:
            picked = self.part.pick(heard.sample.message())
            if picked is MISSING:
                return
            value = self.part.path.peek(picked)
        except ValueError as error:
            self._ros.log.warning(f"a message on {self.topic} cannot be read: {error}")
            return
        is_history = heard.appeared_at is not None
        age = self.clock.now() - (heard.sent_at if is_history else heard.heard_at)
        self._queue.put(value, age)
        self.push(value, age)
        if self._wakes:
            self._ros.wake()

    def stop_listening(self) -> None:
        """Queue nothing more."""
        self.is_reported = False
        if self._on_message in self._messages.listeners:
            self._messages.listeners.remove(self._on_message)

    def close(self) -> None:
        self.stop_listening()
        self._ros.pool.release([self._shared_as])


def full_queue(topic: str) -> str:
    """Describe a queue that is losing events."""
    return f"a full queue: {EventQueue.LIMIT} events of {topic} wait, and the oldest are dropped"
