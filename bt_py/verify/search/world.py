"""The world outside a tree, as choices: feeds, timers, and the answers of unknown nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed, current_clean_up
from bt_py.core.data.values import spell
from bt_py.core.engine.no_data import Gaps
from bt_py.core.engine.node import Node
from bt_py.core.errors import NoData
from bt_py.core.model import NodeDef
from bt_py.core.resolved import port_value
from bt_py.core.selection import ADDRESSES
from bt_py.nodes.leaves import IsDataFresh, WaitForMessage
from bt_py.script import Program, Template
from bt_py.verify.model.choices import KEPT, Analysis, Doubt, Label
from bt_py.verify.model.outline import Outline, Place
from bt_py.verify.model.samples import KINDS
from bt_py.verify.model.setting import Setting
from bt_py.verify.search.failures import Failures
from bt_py.verify.search.feeds import FreeEvents, FreeFeed, Sensing
from bt_py.verify.search.gaps import AnyGaps, FollowedGaps, LateGaps, can_follow_gaps, can_hold_back
from bt_py.verify.symbolic.knowledge import Fact, Knowledge, Unknown
from bt_py.verify.symbolic.scripts import Evaluator

T = TypeVar("T")
Preferred = Callable[[Label], Any]
"""Gives the option that a choice is to have first."""
Ways = dict[Hashable, Hashable]
"""The states in the middle of some ticks from one state, each with the first way to it."""


class Counting(Enum):
    """How closely a proof follows counts. Keys that count are at least RELATED."""

    ROUGH = auto()
    """Any round of a loop may be its last."""
    RELATED = auto()
    """Each count has bounds, and so has its difference from other counts."""
    EXACT = auto()
    """Each number is listed."""


class Mode(NamedTuple):
    """How one tree of nodes is explored."""

    follows: Callable[[Entry], bool]
    counting: Counting = Counting.EXACT
    in_story: bool = False
    only_likely: bool = False
    is_whole: bool = False
    """Whether it has no summaries."""


class Choice(NamedTuple):
    """A choice that was made: the option at `index`, of `count`."""

    label: Label
    value: Any
    index: int  # type: ignore[assignment]
    count: int  # type: ignore[assignment]


class World(Sensing):
    """Follows a plan for the first choices of a tick, and takes the first option after that."""

    def __init__(self, root: NodeDef, setting: Setting, scripts: Collection[Program]) -> None:
        feeds = {
            key: (FreeEvents if topic.events else FreeFeed)(self, key, topic)
            for key, topic in setting.topics.items()
        }
        self.outline = Outline(root, setting, setting.make_blackboard(feeds))
        self.analysis = Analysis(self.outline, scripts)
        self.known = Knowledge(partial(self.choose, ("value",)), self._on_fact)
        self.evaluator = Evaluator(self, self.known, setting.enums)
        self.deadline = math.inf
        """When the work on summaries raises OutOfTime, on the thread's CPU clock."""
        self.gaps: Any = None
        """Those of the tree that is ticking."""
        self.context: Any = None
        """The same tree's."""
        self.describe_state: Callable[[], Hashable] = tuple
        for place in self.outline.places:
            self._note_feeds(place)
        self.begin_tick(Mode(lambda _: True))
        self.begin_choices((), {})

    def _note_feeds(self, place: Place) -> None:
        for feed in (each for each in place.handed_entries() if isinstance(each, FreeFeed)):
            if place.cls is IsDataFresh:
                limit = port_value(place.spec, "max_age")
                feed.limits.update(
                    [limit] if isinstance(limit, float) and limit < feed.max_age else []
                )
            elif place.cls is not WaitForMessage or port_value(place.spec, "only_new") is not False:
                feed.is_stamped = True

    @cached_property
    def failures(self) -> Failures:
        """Those that a proof need not try."""
        return Failures(self.analysis)

    @cached_property
    def _can_hold_back(self) -> bool:
        return can_hold_back(self.outline)

    @cached_property
    def keyed_names(self) -> list[tuple[Place, str, str]]:
        """The ports whose ROS name comes from keys, each with a pattern for `fnmatch`."""

        def pattern(place: Place, text: str) -> str:
            def part(where: Any) -> str:
                entry = place.board.entry(where.path)
                is_known = entry.value is not MISSING and self.is_constant(entry)
                return spell(entry.value) if is_known else "*"

            return Template(text).fill(part)

        return [
            (place, use.attribute, pattern(place, use.argument.text))
            for place in self.outline.places
            for use in place.ports
            if use.attribute in ADDRESSES and use.reads
        ]

    def new_gaps(self, mode: Mode) -> Gaps:
        """Return what keeps a tree that is explored so from acting without data."""
        if self._can_hold_back and mode.in_story:
            return Gaps()
        if self._can_hold_back and mode.is_whole and can_follow_gaps(self.outline):
            return LateGaps(self) if mode.counting is Counting.ROUGH else FollowedGaps()
        return AnyGaps(self, self._can_hold_back)

    def begin_tick(self, mode: Mode, preferred: Preferred | None = None) -> None:
        """Forget the last tick."""
        self.follows, self._counting, self.in_story, self.only_likely, _ = mode  # type: ignore[method-assign, assignment]
        self.readings, self.events, self.timers = {}, [], []
        self._preferred = preferred

    def begin_choices(self, plan: Sequence[int], ways: Ways) -> None:
        """Count the choices from here on."""
        self.made: list[Choice] = []
        self.doubts: list[tuple[Doubt, Any]] = []
        self.uses: list[tuple[int, int]] = []
        self.repeats_after: int | None = None
        """After how many choices this tick became a mere repeat of another, if it did."""
        self._plan, self._ways = plan, ways

    def choose(self, label: Label, options: Sequence[T]) -> T:
        if len(options) > 1 and self._preferred and (first := self._preferred(label)) in options:
            at = options.index(first)
            options = [options[at], *options[:at], *options[at + 1 :]]
        position = len(self.made)
        index = self._plan[position] % len(options) if position < len(self._plan) else 0
        self.made.append(Choice(label, options[index], index, len(options)))
        return options[index]

    def choices_made(self) -> int:
        return len(self.made)

    def on_use(self, slot: int) -> None:
        """Note that the rest of the tick may depend on a slot of the state."""
        self.uses.append((slot, len(self.made)))

    def has_been_here(self, node: Node, since: int, more: Hashable = ()) -> bool:
        if self.repeats_after is None and len(self.made) >= len(self._plan):
            way = tuple([choice.index for choice in self.made])
            # What the nodes above it are in the middle of follows from the way that led to it.
            here = node, way[:since], more, self.describe_state()
            if self._ways.setdefault(here, way) != way:
                self.repeats_after = len(way)
        return self.repeats_after is not None

    def doubt(self, kind: Doubt, subject: Any) -> None:
        self.doubts.append((kind, subject))

    def draw(self, label: Label, entry: Entry, kind: type | None = None) -> Any:
        if self.in_story:
            return super().draw(label, entry, kind)
        return self.choose((*label, ()), (True, False)) if kind is bool else self.known.fresh(kind)

    def earlier_values(self) -> Mapping[str, Any]:
        if self.in_story:
            return super().earlier_values()
        values = {}
        for key, entry in (
            () if self.only_likely else (self.outline.kept | self.outline.data).items()
        ):
            if self.follows(entry):
                self.doubt(Doubt.EARLIER_VALUE, entry)
                values[key] = self.any_value_like(entry)
        return values

    def any_value_like(self, entry: Entry) -> Any:
        """Return what any node or run may have left in an entry."""
        key, outline = entry.key, self.outline
        is_main = entry is outline.board.entries.get(key)
        keeps_type = is_main and key not in self.analysis.of_any_type
        like = outline.first_values[entry] if keeps_type else MISSING
        if like is MISSING and not self.choose((KEPT, key), (True, False)):
            return MISSING
        kind = next((it for it in KINDS.values() if isinstance(like, it)), None)
        return self.draw((KEPT, key), entry, kind)

    def is_constant(self, entry: Entry) -> bool:
        """Tell whether an entry holds the same in every tick of every run."""
        return entry not in self.outline.first_values and not self.may_change_in_run(entry)

    def may_change_in_run(self, entry: Entry) -> bool:
        """Tell whether an entry may change from one tick of a run to the next."""
        is_written = entry in self.outline.writers or entry in self.analysis.exposed
        return is_written or isinstance(entry, Feed)

    def _on_fact(self, fact: Fact) -> bool:
        if fact is Fact.NAN and not self.only_likely:
            self.doubt(Doubt.NAN, self.evaluator.script)
        return fact is not Fact.NAN or not self.only_likely

    # What an Evaluator asks.

    def any_value(self, entry: Entry) -> Unknown:
        """Return what may be read from an entry that is not followed."""
        if entry in self.analysis.exposed:
            self.doubt(Doubt.EXPOSED, entry)
        return self.known.fresh()

    def on_read(self, entry: Entry) -> None:
        may_be_hidden = self.gaps.hides_keys and entry in self.outline.writers
        if not may_be_hidden or self.only_likely or current_clean_up.get() is not None:
            return
        if self.doomed and getattr(self.context.record.active, "uid", None) in self.doomed:
            return
        if self.choose(("hidden", entry.key), (False, True)):
            self.doubt(Doubt.BLOCKED, entry)
            raise NoData(f"no data in '{entry.key}'")

    def on_count(self, counter: Entry | Place) -> bool:
        """Tell whether to stop listing the values of a key or a loop that counts."""
        if self._counting is not Counting.EXACT:
            self.doubt(Doubt.COUNT, counter)
        return self._counting is not Counting.EXACT

    def on_calculation(self, script: str) -> None:
        """Note that a script's result is one of which nothing is known."""
        self.doubt(Doubt.CALCULATION, script)
