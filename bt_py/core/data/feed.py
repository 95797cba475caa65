"""Blackboard entries that a topic fills, and that go empty when it falls silent."""

from numbers import Real
from typing import Any

from bt_py.core.clock import Clock
from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.errors import NoData, TreeError

_REALS = (float, Real)  # float is there for speed


class Feed(Entry):
    """A read-only entry holding a topic's latest sample for `max_age` seconds after its arrival.

    `value` stays MISSING, so that every read comes through `get` and no copy can outlive the data.
    """

    __slots__ = ("_arrival", "_sample", "clock", "if_stale", "max_age", "topic")

    def __init__(
        self, key: str, topic: str, max_age: float, clock: Clock, if_stale: Any = MISSING
    ) -> None:
        super().__init__(key)
        self.topic = topic
        self.max_age = max_age
        self.clock = clock
        self.if_stale = if_stale
        self._sample: Any = MISSING
        self._arrival = 0.0

    def push(self, sample: Any, age: float = 0.0) -> None:
        """Take a sample that arrived `age` seconds ago; MISSING withdraws the last one."""
        self._sample = sample
        self._arrival = self.clock.now() - age
        self.version += 1

    def age(self) -> float | None:
        """Return the seconds since the latest sample arrived, or None if there is none."""
        return None if self._sample is MISSING else self.clock.now() - self._arrival

    def sample(self) -> Any:
        """Return the latest sample, however old. Valid once `age` has said that there is one."""
        return self._sample

    def require_fresh(self, max_age: float | None = None) -> None:
        """Raise NoData unless a sample arrived within the feed's `max_age`, and this one."""
        age = self.age()
        if age is None:
            raise NoData(f"no data on {self.topic}")
        limit = self.max_age if max_age is None else min(max_age, self.max_age)
        if age > limit + 1e-9:
            raise NoData(f"no data on {self.topic}: its last message is older than {limit:g} s")

    def real(self, max_age: float | None = None) -> Any:
        """Return the topic's own value, never `if_stale`; raise NoData if it has none."""
        self.require_fresh(max_age)
        return self.refuse_nan(self.sample())

    def refuse_nan(self, value: Any) -> Any:
        """Return a value read from this feed, or a field of one; raise NoData if it is NaN."""
        if isinstance(value, _REALS) and value != value:
            raise NoData(f"no data on {self.topic}: its value is NaN")
        return value

    def get(self) -> Any:
        try:
            return self.real()
        except NoData:
            if self.if_stale is MISSING:
                raise
            return self.if_stale

    def set(self, value: Any) -> None:
        raise TreeError(f"'{self.key}' is fed by {self.topic} and cannot be written")

    def stamp(self) -> int:
        try:
            self.real()
        except NoData:
            if self.if_stale is MISSING:
                raise
            return -1
        return self.version
