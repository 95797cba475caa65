"""Awaiting an event, so that neither a pause nor a restart loses one.

A coroutine starts again from its top after those. So it is given again the events that it had in
hand: the last that each `await` in its code has taken.
"""

from __future__ import annotations

import copy
import math
from typing import Any, Protocol

from bt_py.core.data.feed import Feed
from bt_py.ros.awaiting.tasks import Task, Wait, WaitScope

Taken = tuple[str, int, Any]
"""The name of a feed, the line of the `await`, and the event."""


class EventTaker(Protocol):
    """The node, which saves the first two with its State."""

    _events_in_hand: tuple[Taken, ...]
    _first_events: tuple[tuple[str, int], ...]
    """For each feed that it waits on with `only_new`, the number of the first event that counts."""
    _events_to_repeat: list[Taken]
    """Those in hand that it has not been given since it last started."""
    awaits_resume: bool


class NextEvent(Wait[Any]):
    """Is over when it has taken an event."""

    def __init__(
        self, scope: WaitScope, node: EventTaker, name: str, line: int, feed: Feed, only_new: bool
    ) -> None:
        super().__init__(scope)
        self._node, self._name, self._line, self._feed = node, name, line, feed
        self._only_new = only_new
        self._taken: Taken | None = None

    def finish_with_last(self) -> None:
        """Forget the event that this line took before, since the coroutine is done with that."""
        node, place = self._node, (self._name, self._line)
        unrepeated = set(map(id, node._events_to_repeat))
        node._events_in_hand = tuple(
            each for each in node._events_in_hand if each[:2] != place or id(each) in unrepeated
        )

    def begin(self, task: Task[Any]) -> None:
        super().begin(task)
        queue, node = self._feed.queue(), self._node
        if self._only_new and queue and self._name not in dict(node._first_events):
            node._first_events += ((self._name, queue.next_number),)

    def is_over(self) -> bool:
        node = self._node
        for index, each in enumerate(node._events_to_repeat if self._taken is None else ()):
            if each[0] == self._name:
                self._taken = node._events_to_repeat.pop(index)
                break
        first = dict(node._first_events).get(self._name, -math.inf) if self._only_new else -math.inf
        if self._taken is None and self._feed.take(first):
            self._taken = self._name, self._line, self._feed.real()
            node._events_in_hand += (self._taken,)
        if self._taken is not None:
            self._forget_first()
        return self._taken is not None

    def result(self) -> Any:
        assert self._taken is not None
        return copy.deepcopy(self._taken[2])

    def stop(self) -> None:
        if not self._node.awaits_resume:
            self._forget_first()

    def _forget_first(self) -> None:
        node = self._node
        if self._only_new:
            node._first_events = tuple(each for each in node._first_events if each[0] != self._name)
