"""Messages that are events, such as orders: each waits in a queue until a node takes it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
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
    A checkpoint may hold a number from the queue of an earlier process. So `first_number` must be
    far from any such, as the system's time in nanoseconds is.
    """

    LIMIT = 1000

    def __init__(
        self, clock: Clock, max_age: float, on_overflow: Callable[[], object], first_number: int = 0
    ) -> None:
        self.clock, self.max_age = clock, max_age
        self.next_number = first_number
        self.on_put: Callable[[Event], None] | None = None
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
        if self.on_put is not None:
            self.on_put(self._waiting[-1])

    def restore(self, events: Sequence[tuple[int, Any, float]]) -> None:
        """Go on from an earlier process's events, each with its number and its age.

        The events that have come to this one meanwhile follow those.
        """
        later = [(each.value, self.clock.now() - each.arrival) for each in self.waiting()]
        self._waiting.clear()
        for number, value, age in events:
            self.next_number = number
            self.put(value, age)
        for value, age in later:
            self.put(value, age)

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
        if first > self.next_number:  # it is of an earlier process, and all of these are newer
            first = -math.inf
        if not waiting or waiting[-1].number < first:
            return None
        while waiting[0].number < first:
            waiting.popleft()
        return waiting.popleft()
