"""The world outside a tree, as choices: feeds, timers, and the answers of unknown nodes.

Each choice is made only when a node first needs it in a tick.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, Final, NamedTuple, TypeVar

from bt_py.core.clock import Clock, PausableClock
from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import UNKNOWN, Feed, current_clean_up
from bt_py.core.engine.node import Node
from bt_py.core.errors import NoData
from bt_py.core.model import NodeDef
from bt_py.script.rules import NO, UNDECIDED, YES
from bt_py.verify.model.analysis import Analysis
from bt_py.verify.model.choices import ChoiceSource, Label
from bt_py.verify.model.exposure import exposed_keys
from bt_py.verify.model.outline import Outline
from bt_py.verify.model.scripts import Guess
from bt_py.verify.model.setting import Setting, Topic
from bt_py.verify.rules import Rule

T = TypeVar("T")
FEED: Final = "feed"
GUESS: Final = "guess"
_JUST_OVER = 0.001


class Choice(NamedTuple):
    """A choice that was made: the option at `index`, of `count`."""

    label: Label
    value: Any
    index: int  # type: ignore[assignment]
    count: int  # type: ignore[assignment]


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


class Visits(NamedTuple):
    """The states in the middle of ticks that a search has reached, each with the way to it."""

    start: Hashable
    """The state from which this tick has begun."""
    ways: dict[Hashable, Hashable]


class World(ChoiceSource):
    """Follows a plan for the first choices of a tick, and takes the first option after that.

    If it `is_wary`, the exposed keys may change at any moment. Otherwise only the tree writes them.
    """

    def __init__(
        self, root: NodeDef, setting: Setting, rules: Collection[Rule], is_wary: bool = False
    ) -> None:
        super().__init__()
        feeds = {key: _FreeFeed(self, key, topic) for key, topic in setting.topics.items()}
        self.outline = Outline(root, setting, setting.make_blackboard(feeds))
        self.exposed = exposed_keys(self.outline, rules)
        if is_wary:
            self.outline.restless.update(self.exposed)
        self.analysis = Analysis(self.outline, rules)
        self.first_values = {entry: entry.value for entry in (*self.outline.writers, *self.exposed)}
        """Of the entries that change. All the trees that are explored share the entries."""
        self.first_values |= {entry: entry.value for entry in self.outline.inputs.values()}
        for key, guess in self.analysis.guesses.items():
            self.outline.board.entries[key] = _Guessed(self, key, guess)
        self.describe_state: Callable[[], Hashable] = tuple
        self.begin_tick((), {}, Visits(None, {}))

    def begin_tick(
        self,
        plan: Sequence[int],
        preferred: Mapping[Label, Any],
        visits: Visits,
    ) -> None:
        """Forget the last tick."""
        self.made: list[Choice] = []
        self.readings: dict[str, Reading] = {}
        self.timers: list[TimerEvent] = []
        self.guessed: dict[Hashable, Any] = {}
        self.repeats_after: int | None = None
        """After how many choices this tick became a mere repeat of another, if it did."""
        self._plan, self._preferred, self._visits = plan, preferred, visits

    def choose(self, label: Label, options: Sequence[T]) -> T:
        if self._preferred and (first := self._preferred.get(label, MISSING)) in options[1:]:
            at = options.index(first)
            options = [options[at], *options[:at], *options[at + 1 :]]
        position = len(self.made)
        index = self._plan[position] if position < len(self._plan) else 0
        index = min(index, len(options) - 1)  # a user's own code may not repeat itself
        self.made.append(Choice(label, options[index], index, len(options)))
        return options[index]

    def choices_made(self) -> int:
        return len(self.made)

    def has_been_here(self, node: Node, since: int) -> bool:
        if self.repeats_after is None and len(self.made) >= len(self._plan):
            path = tuple([choice.index for choice in self.made])
            # What the nodes above it are in the middle of follows from the way that led to it.
            above = (node.parent and self._visits.start, path[:since])
            settled = frozenset(map(repr, (*self.readings.items(), *self.guessed.items())))
            state = (node, above, settled, self.describe_state())
            way = (self._visits.start, path)
            if self._visits.ways.setdefault(state, way) != way:
                self.repeats_after = len(path)
        return self.repeats_after is not None


class _FreeFeed(Feed):
    def __init__(self, world: World, key: str, topic: Topic) -> None:
        super().__init__(key, topic.name, topic.max_age, Clock(), topic.if_stale)
        self._world, self._kind, self.version = world, topic.kind, 1

    def _reading(self) -> Reading:
        readings = self._world.readings
        if self.key not in readings:
            readings[self.key] = self._choose()
        return readings[self.key]

    def _choose(self) -> Reading:
        world, label = self._world, (FEED, self.key)
        limits = sorted(world.analysis.ages.get(self, ()))
        age = world.choose(label, (0.0, *(min(x + _JUST_OVER, self.max_age) for x in limits), None))
        is_new = self not in world.analysis.stamped or world.choose((*label, "new"), (True, False))
        self.version += is_new
        if age is None:
            return Reading(None)
        return Reading(age, world.draw(label, self, self._kind), is_new)

    def age(self) -> float | None:
        return self._reading().age

    def sample(self) -> Any:
        return self._reading().value

    def _last_value(self) -> Any:
        world, label = self._world, (FEED, self.key, "last")
        is_known = not world.in_story and world.choose(label, (False, True))
        return world.draw(label, self, self._kind) if is_known else UNKNOWN


class _Guessed(Entry):
    """The entry that a rewritten script reads in the place of what cannot be followed."""

    def __init__(self, world: World, key: str, guess: Guess) -> None:
        super().__init__(key)
        self._world, self._guess = world, guess
        self._feeds = [entry for entry in guess.reads if isinstance(entry, Feed)]
        is_constant = world.outline.is_constant
        self._is_steady = all(each in self._feeds or is_constant(each) for each in guess.reads)

    def get(self) -> Any:
        world, guess, label = self._world, self._guess, (GUESS, self.key)
        for feed in self._feeds:
            try:
                feed.get()
            except NoData:
                if guess.reads_all or world.choose((*label, "reads"), (True, False)):
                    raise
        options: tuple[Any, ...] = (YES,) if guess.target else (YES, NO, UNDECIDED)
        if guess.result is not None:
            options = world.analysis.values.domain(guess.result, float, with_samples=False)[()]
        outcomes = (*options, None) if self._feeds else options  # a field may be NaN
        if self._is_steady and not guess.target and current_clean_up.get() is None:
            if guess.identity not in world.guessed:
                world.guessed[guess.identity] = world.choose(label, outcomes)
            outcome = world.guessed[guess.identity]
        else:
            outcome = world.choose(label, outcomes)
        if outcome is None:
            raise NoData("a field has no data")
        if guess.target is not None:
            guess.target.set(world.draw(label, guess.target))
        return outcome


class Moment(float):
    """When a timer began. A proof knows only whether it is over, and whether that is this tick."""

    is_over = False
    tick: object = None


class FreeClock(PausableClock):
    """One node's clock. A timer may be over in any tick but its first, and then stays so."""

    def __init__(self, world: World, uid: int) -> None:
        super().__init__(Clock())
        self._world, self._uid = world, uid

    def now(self) -> float:
        moment = Moment()
        moment.tick = self._world.timers
        self._world.timers.append(TimerEvent(self._uid))
        return moment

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
