"""Saves the events that wait in the feeds' queues, so that a restart loses none."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.events import Event, EventQueue
from bt_py.core.data.feed import EventFeed
from bt_py.core.data.lazy import decoded
from bt_py.executor.checkpoints.journal import Journal
from bt_py.executor.checkpoints.values import Encoder, decode, explain
from bt_py.ros.config.feeds import FeedSettings
from bt_py.transport.interface import LATCHED, NAMED_QOS, Transport

_ANY_AGE = 1e9
"""Seconds. Only a feed without `max_age` keeps an event that is so old."""


class SavedEvents:
    """Has a part `events/<key>/<number>` for each event.

    It is added as the event comes. Only `save` removes it, together with the run that has taken it.
    """

    def __init__(
        self,
        journal: Journal,
        transport: Transport,
        topics: Mapping[str, FeedSettings],
        warn: Callable[[str], None],
    ) -> None:
        self._journal, self._transport, self._warn = journal, transport, warn
        self._encoder = Encoder(transport)
        # A latched publisher sends its event again by itself.
        self._sources = {
            key: [each.topic, each.type, each.field]
            for key, each in topics.items()
            if each.events and NAMED_QOS.get(each.qos) != LATCHED
        }
        self._saved: dict[EventQueue, deque[tuple[int, str]]] = {}
        """The numbers and the parts of each queue's events, oldest first."""

    def follow(self, board: Blackboard) -> None:
        """Give the queues of a blackboard's feeds their events back, and save those that come."""
        if self._saved:
            return
        earlier = self._read_parts()
        for key, feed in board.feeds.items():
            if key in self._sources and isinstance(feed, EventFeed):
                queue = feed.queue()
                if queue.on_put is None:  # else it has outlasted a clean-up, with its events
                    queue.restore(earlier[key])
                self._saved[queue] = deque()
                queue.on_put = partial(self._add, key, queue)
                for event in queue.waiting():
                    queue.on_put(event)

    def have_been_taken(self) -> bool:
        """Tell whether an event that is saved waits no more."""
        return any(map(self._has_lost_first, self._saved))

    def save(self) -> None:
        """Remove the events that wait no more."""
        for queue, saved in self._saved.items():
            while self._has_lost_first(queue):
                self._journal.put(saved.popleft()[1], None)

    def close(self) -> None:
        """Save no further event."""
        while self._saved:
            self._saved.popitem()[0].on_put = lambda event: None

    def _has_lost_first(self, queue: EventQueue) -> bool:
        saved, waiting = self._saved[queue], queue.waiting()
        return bool(saved) and not (waiting and waiting[0].number <= saved[0][0])

    def _add(self, key: str, queue: EventQueue, event: Event) -> None:
        try:
            data = self._encoder.encode(decoded(event.value))
        except Exception as error:  # a test may give any object
            self._warn(f"a restart would lose an event of '{key}': {explain(error)}")
            return
        arrival = self._transport.wall_time() / 1e9 - (queue.clock.now() - event.arrival)
        part, saved = f"events/{key}/{event.number}", self._saved[queue]
        self._journal.put(part, {"source": self._sources[key], "arrival": arrival, "value": data})
        saved.append((event.number, part))
        if len(saved) > queue.LIMIT:
            self._journal.put(saved.popleft()[1], None)
        self._journal.commit_soon()

    def _read_parts(self) -> dict[str, list[tuple[int, Any, float]]]:
        """Take the events out of the journal: for each key, their numbers, values and ages."""
        found = defaultdict(list)
        for name, part in self._journal.section("events/").items():
            key, _, number = name.rpartition("/")
            try:
                if part["source"] != self._sources.get(key):
                    raise ValueError(f"topics.{key} has changed")
                age = self._transport.wall_time() / 1e9 - part["arrival"]
                value = decode(part["value"], self._transport)
                # If the system's clock has been set back, the event may have any age.
                found[key].append((int(number), value, age if age >= 0 else _ANY_AGE))
            except Exception as error:
                self._warn(f"the saved events of '{key}' are dropped: {explain(error)}")
        self._journal.remove_section("events/")
        return found
