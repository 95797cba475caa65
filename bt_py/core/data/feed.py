"""Blackboard entries that a topic fills, and that go empty when it falls silent."""

from __future__ import annotations

import math
import re
import sys
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from numbers import Real
from typing import Any, Final

from bt_py.core.clock import Clock
from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.events import EventQueue
from bt_py.core.data.lazy import Lazy, private_copy
from bt_py.core.errors import NoData, TreeError
from bt_py.core.record import Reading, current_tick

DISPUTED: Final = "its publishers disagree"
UNKNOWN: Final = float("nan")
"""What a clean-up reads from a feed that has never had a value."""


@dataclass
class CleanUp:
    """Code that must run to its end, and so may read a feed's last value however old that is."""

    only_after_no_data: bool = False
    """Whether that holds only while a NoData is on its way out, as in a generator's `finally`."""
    excused: NoData | None = None
    """The last NoData that was not raised because of this."""


current_clean_up: Final[ContextVar[CleanUp | None]] = ContextVar("clean_up", default=None)


@contextmanager
def cleaning_up(clean_up: CleanUp | None) -> Iterator[None]:
    """Run a block as this clean-up. With None, feeds give only fresh data."""
    token = current_clean_up.set(clean_up)
    try:
        yield
    finally:
        current_clean_up.reset(token)


_real_data_only: Final[ContextVar[bool]] = ContextVar("real_data_only", default=False)


def holds_on_fresh_data(test: Callable[[], object]) -> bool:
    """Run a test. It is false if it reads a feed that has no data, whatever stands in for that."""
    if current_clean_up.get() is not None:
        with cleaning_up(None):
            return holds_on_fresh_data(test)
    token = _real_data_only.set(True)
    try:
        return bool(test())
    except NoData:
        return False
    finally:
        _real_data_only.reset(token)


def _is_excused(error: NoData) -> bool:
    clean_up = current_clean_up.get()
    if clean_up is None:
        return False
    if clean_up.only_after_no_data and not isinstance(sys.exc_info()[1], NoData):
        return False
    clean_up.excused = error
    return True


_NEVER_NAN = (Lazy, int, str)  # a Lazy holds no plain numbers


def _is_nan(value: Any) -> bool:
    """Tell whether this is NaN, or a list of nothing but NaN."""
    if isinstance(value, _NEVER_NAN):
        return False
    if type(value) is float or isinstance(value, Real):
        return bool(value != value)
    is_list = isinstance(value, list | tuple | array) or getattr(value, "ndim", 0) > 0
    return bool(is_list and len(value) and all(map(_is_nan, value)))


_UNCHANGING = (bool, int, float, str, bytes, type(None))


class Feed(Entry):
    """A read-only entry holding a topic's latest sample for `max_age` seconds after its arrival.

    `value` stays MISSING, so that every read comes through `get` and no copy can outlive the data.
    `get` and `real` give a copy that is the caller's own. What `peek` gives must not be changed.
    """

    events = False
    """Whether its messages wait in a queue, and each becomes its value only by a `take`."""
    chosen_by: tuple[str, ...] = ()
    """The keys of the root blackboard that choose its topic, or its frames."""

    __slots__ = (
        "_arrival",
        "_held_age",
        "_held_in",
        "_last_read",
        "_sample",
        "clock",
        "fall_back",
        "if_stale",
        "max_age",
        "times_read",
        "topic",
    )

    def __init__(
        self,
        key: str,
        topic: str,
        max_age: float,
        clock: Clock,
        if_stale: Any = MISSING,
        fall_back: bool = False,
    ) -> None:
        super().__init__(key)
        self.topic = topic
        self.max_age = max_age
        self.clock = clock
        self.if_stale = if_stale
        self.fall_back = fall_back
        """Whether the user wants its silence to start the next branch."""
        self._sample: Any = MISSING
        self._arrival = 0.0
        self._held_in: object = None
        self._held_age: float | None = None
        self._last_read: Any = UNKNOWN
        self.times_read = 0
        """How often its real value has been read."""

    def push(self, sample: Any, age: float = 0.0) -> None:
        """Take a sample that arrived `age` seconds ago; MISSING withdraws the last one."""
        self._sample = sample
        self._arrival, self._held_in = self.clock.now() - age, None
        self.version += 1

    def age(self) -> float | None:
        """Return the seconds since the latest sample arrived, or None if there is none."""
        tick = current_tick.get()
        if tick is None:
            return self._age_now()
        if tick is not self._held_in:
            self._held_in, self._held_age = tick, self._age_now()
        return self._held_age

    def _age_now(self) -> float | None:
        return None if self._sample is MISSING else self.clock.now() - self._arrival

    def has_news(self, version: int, clock: Clock, since: float) -> bool:
        """Tell whether it has had a sample after this `version`, sent after a time on `clock`."""
        age = self.age()
        # A message may be older than its delivery, as a latched one is.
        return self.version != version and age is not None and clock.passed(age, since)

    def sample(self) -> Any:
        """Return the latest sample, however old and perhaps Lazy, once `age` has found one."""
        return self._sample

    def queue(self) -> EventQueue | None:
        """Return the queue that its events wait in, if it has one."""
        return None

    def take(self, first: float = -math.inf) -> bool:
        """Make the next event, from the number `first` on, its value, if there is one."""
        return False

    def require_fresh(self, max_age: float | None = None) -> None:
        """Raise NoData unless a sample arrived within the feed's `max_age`, and this one."""
        age = self.age()
        limit = self.max_age if max_age is None else min(max_age, self.max_age)
        if age is None or age > limit + 1e-9:
            problem = "" if age is None else f": its last message is older than {limit:g} s"
            cause = self.why_missing()
            raise NoData(f"no data on {self.topic}{problem}{f' ({cause})' if cause else ''}")

    def has_data(self, max_age: float | None = None) -> bool:
        """Tell whether `real` would give a value. This does not count as a read."""
        try:
            self.require_fresh(max_age)
            return not _is_nan(self.sample())
        except NoData:
            return False

    def no_data(self, why: str) -> NoData:
        """Make the error for a read that finds no data. It names the topic."""
        return NoData(f"no data on {self.topic}: {why}")

    def is_named_in(self, reason: str) -> bool:
        """Tell whether a failure with this reason was for lack of this topic's data."""
        return bool(re.search(rf"no data on {re.escape(self.topic)}(?![\w/])", reason))

    @property
    def needs_decision(self) -> bool:
        """Whether the user has not said what its silence means."""
        return self.if_stale is MISSING and not self.fall_back

    def why_missing(self) -> str:
        """Say why there is no fresh sample, if there is more to it than silence."""
        return ""

    def is_disputed(self, fields: tuple[str, ...]) -> bool:
        """Tell whether another publisher gives this field of the sample another value."""
        return False

    def refuse_dispute(self, fields: tuple[str, ...]) -> None:
        """Raise NoData if publishers disagree on this field, which is true or false."""
        if self.is_disputed(fields):
            error = self.no_data(DISPUTED)
            if not _is_excused(error):
                raise error

    def real(self, max_age: float | None = None, lazily: bool = False) -> Any:
        """Return the topic's own value, never `if_stale`; raise NoData if it has none."""
        try:
            self.require_fresh(max_age)
            value = self.sample()
            if _is_nan(value):
                raise self._nan()
        except NoData as error:
            self._note_read(MISSING, str(error))
            raise
        self._note_read(value)
        self._last_read = value
        self.times_read += 1
        return value if lazily else self.copy_of(value)

    def _note_read(self, value: Any, missing: str = "") -> None:
        if (tick := current_tick.get()) is not None:
            tick.note_read(Reading(self.key, value, self.age(), missing, self.topic))

    def copy_of(self, value: Any) -> Any:
        """Return a copy of its value, or of a part of that, which the caller may change."""
        try:
            return value if type(value) in _UNCHANGING else private_copy(value)
        except ValueError as error:
            raise self.no_data(str(error)) from None

    def refuse_nan(self, value: Any) -> Any:
        if _is_nan(value) and not _is_excused(self._nan()):
            raise self._nan()
        return value

    def get(self) -> Any:
        return self._read(lazily=False)

    def peek(self) -> Any:
        return self._read(lazily=True)

    def has_stand_in(self) -> bool:
        """Tell whether a read here and now gives `if_stale` if there is no data."""
        return self.if_stale is not MISSING and not _real_data_only.get()

    def _read(self, lazily: bool) -> Any:
        try:
            return self.real(None, lazily)
        except NoData as error:
            trouble = error
        if self.has_stand_in():
            value = self.if_stale
        elif _is_excused(trouble):
            value = self._last_value()
        else:
            raise trouble
        self._note_read(value, str(trouble))
        return value if lazily else self.copy_of(value)

    def set(self, value: Any) -> None:
        raise TreeError(f"'{self.key}' is fed by {self.topic} and cannot be written")

    def stamp(self) -> int:
        """Return a number that changes with each sample, or -1 while `if_stale` stands in."""
        try:
            self.real(lazily=True)
        except NoData:
            pass
        else:
            return self.version
        self.get()  # raises, unless something stands in for the data
        return -1

    def _nan(self) -> NoData:
        return self.no_data("its value is NaN")

    def _last_value(self) -> Any:
        try:
            value = UNKNOWN if self.age() is None else self.sample()
        except NoData:
            value = UNKNOWN
        return self._last_read if _is_nan(value) else value


class EventFeed(Feed):
    """One tree's end of a queue. Its value is the event that this tree has taken last."""

    __slots__ = ("_queue",)
    events = True

    def __init__(self, key: str, topic: str, queue: EventQueue, fall_back: bool = False) -> None:
        super().__init__(key, topic, queue.max_age, queue.clock, fall_back=fall_back)
        self._queue = queue

    def queue(self) -> EventQueue:
        return self._queue

    def take(self, first: float = -math.inf) -> bool:
        event = self._queue.take(first)
        if event is not None:
            self.push(event.value)
            self._note_read(event.value)
        return event is not None

    def why_missing(self) -> str:
        return "" if self.age() is not None else "no WaitForMessage has taken one of its events"


def read_for(node: object, board: Blackboard, entry: Entry) -> Any:
    """Return an entry's value. A node keeps its copy of a feed's value until the next message."""
    kept = board.feed_copies.get(node, {}).get(entry) if board.feed_copies else None
    if kept is not None and kept[0] == entry.stamp():
        return kept[1]
    value = entry.get()
    is_copy = type(value) not in _UNCHANGING and any(isinstance(it, Feed) for it in entry.sources())
    if is_copy and (stamp := entry.stamp()) > 0:
        board.feed_copies.setdefault(node, {})[entry] = stamp, value
    return value
