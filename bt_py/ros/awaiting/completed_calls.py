"""What an AsyncAction remembers over a pause, so that finished work is not done twice."""

from __future__ import annotations

from itertools import count
from typing import Any, NamedTuple

from bt_py.ros.requests.exchange import Exchange


class Place(NamedTuple):
    """Names a call in a way that holds when `run` starts again."""

    server: str
    once: bool
    number: int
    """How many such calls to that server come before it, apart from those that have failed."""


class CompletedCalls:
    """Keeps the calls marked `once`, and those that `run` makes before any other has ended.

    No other call may be left out: repeating the steps before it may have undone its work.
    """

    def __init__(self) -> None:
        self.replies: dict[Place, Any] = {}
        self.interrupted: dict[Place, Exchange[Any]] = {}
        self._taken: set[Place] = set()
        self._first_free: dict[tuple[str, bool], int] = {}
        """For each kind of call, a number below which every place is taken."""
        self._has_moved_on = False

    def start_run(self) -> None:
        """Count the calls from the beginning."""
        self._taken, self._first_free, self._has_moved_on = set(), {}, False

    def take_place(self, server: str, once: bool) -> Place | None:
        """Return the place of a call that begins, or None if it is not to be remembered."""
        if self._has_moved_on and not once:
            return None
        first = self._first_free.get((server, once), 0)
        places = (Place(server, once, number) for number in count(first))
        place = next(each for each in places if each not in self._taken)
        self._taken.add(place)
        self._first_free[server, once] = place.number + 1
        return place

    def note_success(self, place: Place | None, reply: Any) -> None:
        """Hear that a call has succeeded."""
        self.move_on()
        if place is not None and place.once:
            self.replies[place] = reply

    def note_failure(self, place: Place | None) -> None:
        """Hear that a call has failed or been cancelled. Another try gets its place."""
        self.move_on()
        if place is not None:
            self._taken.discard(place)
            self._first_free.pop((place.server, place.once), None)

    def move_on(self) -> None:
        """Forget all but the calls marked `once`."""
        self._has_moved_on = True
        self._forget([place for place in (*self.replies, *self.interrupted) if not place.once])

    def forget_all(self) -> None:
        """Forget every call."""
        self._forget([*self.replies, *self.interrupted])

    def saved(self) -> tuple[tuple[Any, ...], ...]:
        """Return the replies as plain values, for a snapshot."""
        if not self.replies and not self.interrupted:
            return ()
        late = {place: each.late_reply() for place, each in self.interrupted.items()}
        replies = self.replies | {place: each for place, each in late.items() if each is not None}
        return tuple((*place, reply) for place, reply in replies.items())

    def restore(self, saved: tuple[tuple[Any, ...], ...]) -> None:
        """Take what `saved` has returned."""
        self.replies = {Place(*place): reply for *place, reply in saved}

    def _forget(self, places: list[Place]) -> None:
        for place in places:
            self.replies.pop(place, None)
            if place in self.interrupted:
                self.interrupted.pop(place).forget_interrupted()
