"""Feeds and clocks whose readings are choices. Each is made when a tick first needs it."""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import partial
from types import SimpleNamespace
from typing import Any, Final, NamedTuple

from bt_py.core.clock import Clock, PausableClock
from bt_py.core.data.blackboard import MISSING, Blackboard
from bt_py.core.data.feed import UNKNOWN, Feed
from bt_py.verify.model.choices import ChoiceSource
from bt_py.verify.model.outline import last_event
from bt_py.verify.model.setting import Topic
from bt_py.verify.symbolic.knowledge import Fact, Knowledge, Unknown
from bt_py.verify.symbolic.scripts import Later, now
from bt_py.verify.symbolic.zone import scaled

FEED: Final = "feed"
EVENT: Final = "event"
_JUST_OVER = 0.001


class Reading(NamedTuple):
    """What a feed has in one tick. An `age` of None is silence."""

    age: float | None
    value: Any = MISSING
    is_new: bool = True


class TimerEvent(NamedTuple):
    """A node has started its timer, or has asked whether `seconds` are over."""

    uid: int
    seconds: float | None = None
    is_over: bool = False


class Sensing(ChoiceSource):
    """What feeds and clocks have given in this tick."""

    known: Knowledge
    readings: dict[tuple[str, Hashable], Reading]
    """By the feed's key, and by what its topic is `chosen_as`."""
    events: list[tuple[str, Any]]
    timers: list[TimerEvent]


def chosen_as(feed: Feed, board: Blackboard) -> tuple[Any, ...]:
    """Return the values of the keys that choose a feed's topic."""
    values = (board.entry(key).value for key in feed.chosen_by)
    return tuple(
        [it if it is MISSING or type(it) is Unknown else (type(it), repr(it)) for it in values]
    )


class FreeFeed(Feed):
    """May have any value in each tick, or none."""

    def __init__(self, world: Sensing, key: str, topic: Topic) -> None:
        super().__init__(key, topic.name, topic.max_age, Clock(), topic.if_stale, topic.fall_back)
        self.events, self.chosen_by, self.version = topic.events, topic.chosen_by, 1
        self.limits: set[float] = set()
        """The shorter limits on its age that nodes have."""
        self.is_stamped = False
        """Whether a node asks if it has had a new message."""
        self._world, self._topic, self._reading = world, topic, Reading(None)

    def age(self) -> float | None:
        world, board = self._world, self._world.analysis.outline.board
        if self.chosen_by and not all(world.follows(board.entry(it)) for it in self.chosen_by):
            self._reading = self._choose()  # it may be another topic at each read
            return self._reading.age
        name = self.key, chosen_as(self, board) if self.chosen_by else ()
        if name not in world.readings:
            has_topic = MISSING not in name[1] or not world.in_story
            world.readings[name] = self._choose() if has_topic else Reading(None)
        self._reading = world.readings[name]
        return self._reading.age

    def _choose(self) -> Reading:
        world, label = self._world, (FEED, self.key)
        ages = (0.0, *(min(it + _JUST_OVER, self.max_age) for it in sorted(self.limits)), None)
        age = world.choose(label, ages)
        is_new = not self.is_stamped or world.choose((*label, "new"), (True, False))
        self.version += is_new
        if age is None:
            return Reading(None)
        is_put_off = self._topic.kind is bool and not world.in_story
        value = Later(partial(self._draw, label)) if is_put_off else self._draw(label)
        if type(value) is Unknown:  # a NaN counts as silence
            world.known.assume(value, Fact.NAN, False)
        return Reading(age, value, is_new)

    def _draw(self, label: tuple[str, str]) -> Any:
        value = self._world.draw(label, self, self._topic.kind)
        if self._topic.bounds is None:
            return value
        least, most = self._topic.bounds
        if type(value) is not Unknown:
            return min(max(value, least), most)
        self._world.known.choose_range(value, 0, [(scaled(least), scaled(most))])
        return value

    def sample(self) -> Any:
        return self._reading.value

    def copy_of(self, value: Any) -> Any:
        return super().copy_of(value) if self._world.in_story else now(value)

    def has_news(self, version: int, clock: Clock, since: float) -> bool:
        is_late = isinstance(since, Moment) and since.tick is not self._world.timers
        return is_late and self.age() is not None and self._reading.is_new

    def _last_value(self) -> Any:
        return UNKNOWN if self._world.in_story else self._world.known.fresh()


class FreeEvents(FreeFeed):
    """May have an event waiting at any time. It holds the one that was taken last."""

    def queue(self) -> Any:
        return SimpleNamespace(next_number=Moment.of(self._world))

    def take(self, first: float = -math.inf) -> bool:
        world, label = self._world, (EVENT, self.key)
        has_just_asked = isinstance(first, Moment) and first.tick is world.timers
        if has_just_asked or not world.choose(label, (False, True)):
            return False
        last_event(self, world.analysis.outline.board).set(value := self._draw(label))
        world.events.append((self.key, value))
        for name in [name for name in world.readings if name[0] == self.key]:
            del world.readings[name]
        self.version += 1
        return True

    def _choose(self) -> Reading:
        world = self._world
        entry = last_event(self, world.analysis.outline.board)
        if not world.follows(entry):
            return super()._choose()
        value = world.known.current(entry.value)
        if value is MISSING or (type(value) is Unknown and world.known.ask(value, Fact.NAN)):
            return Reading(None)
        may_age = not world.in_story and (self.max_age < math.inf or bool(self.limits))
        ages = (0.0, *(it + _JUST_OVER for it in sorted(self.limits)), None)
        return Reading(world.choose((FEED, self.key), ages) if may_age else 0.0, value)


class Moment(float):
    """When a timer began. A proof knows only whether it is over, and whether that is this tick."""

    is_over = False
    tick: object = None

    @staticmethod
    def of(world: Sensing) -> Moment:
        """Return the present one."""
        moment = Moment()
        moment.tick = world.timers
        return moment


class FreeClock(PausableClock):
    """One node's clock. A timer may be over in any tick but its first, and then stays so."""

    def __init__(self, world: Sensing, uid: int) -> None:
        super().__init__(Clock())
        self._world, self._uid = world, uid

    def now(self) -> float:
        self._world.timers.append(TimerEvent(self._uid))
        return Moment.of(self._world)

    def passed(self, seconds: float, since: float) -> bool:
        if seconds <= 0 or seconds == math.inf or not isinstance(since, Moment):
            return seconds <= 0
        if not since.is_over and since.tick is not self._world.timers:
            since.is_over = self._world.choose(("timer", self._uid), (False, True))
            self._world.timers.append(TimerEvent(self._uid, seconds, since.is_over))
        return since.is_over

    def pause(self) -> None:
        """Do nothing: a node that is paused does not ask for the time."""

    def resume(self) -> None:
        """Do nothing."""
