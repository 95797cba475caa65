"""Messages that are events, such as orders: each waits in a queue until a node takes it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from bt_py.core.clock import Clock


class Event(NamedTuple):
    """A value, which may be Lazy. Later events have greater numbers."""

    number: int
    value: Any
    arrival: float


class EventQueue:
    """Events in the order of their arrival. One that has waited for `max_age` seconds is dropped.

    A full queue drops its oldest event. `on_overflow` is called when that begins.
    """

    LIMIT = 1000

    def __init__(self, clock: Clock, max_age: float, on_overflow: Callable[[], object]) -> None:
        self.clock, self.max_age = clock, max_age
        self.next_number = 0
        self.dropped = 0
        """How many events it has lost since it last had room."""
        self._waiting: deque[Event] = deque(maxlen=self.LIMIT)
        self._on_overflow = on_overflow

    def put(self, value: Any, age: float = 0.0) -> None:
        """Add an event that arrived `age` seconds ago."""
        if len(self.waiting()) == self.LIMIT:
            self.dropped += 1
            if self.dropped == 1:
                self._on_overflow()
        self._waiting.append(Event(self.next_number, value, self.clock.now() - age))
        self.next_number += 1

    def put_in_front(self, events: Iterable[tuple[Any, float]]) -> None:
        """Add values, each with its age, that are older than all that wait."""
        now = self.clock.now()
        for value, age in reversed(list(events)):
            if len(self._waiting) < self.LIMIT:
                first = self._waiting[0].number if self._waiting else self.next_number
                self._waiting.appendleft(Event(first - 1, value, now - age))

    def waiting(self) -> deque[Event]:
        """Return the events that wait, oldest first."""
        waiting = self._waiting
        while waiting and self.clock.now() - waiting[0].arrival > self.max_age:
            waiting.popleft()
        if len(waiting) < self.LIMIT:
            self.dropped = 0
        return waiting

    def take(self, first: float = -math.inf) -> Event | None:
        """Remove the next event whose number is at least `first`, and with it those before it."""
        waiting = self.waiting()
        if not waiting or waiting[-1].number < first:
            return None
        while waiting[0].number < first:
            waiting.popleft()
        return waiting.popleft()
