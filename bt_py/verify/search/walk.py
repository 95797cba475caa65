"""Looks for runs that break rules in the whole tree, with real scripts on real values.

A mission has too many states to visit in order. But most mistakes need only the right moment and
one change in the world. So from each state it tries every single change, and it goes on first from
the states that have something new. After a change it lets the job run on, to see how that comes
back. Random ticks find what needs several changes at once.
"""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain, cycle
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.core.status import RUNNING
from bt_py.verify.model.choices import ANSWER, INPUT, KEPT, Label
from bt_py.verify.model.outcomes import Outcome
from bt_py.verify.model.stand_ins import is_python_action
from bt_py.verify.search.feeds import FEED
from bt_py.verify.search.machine import Machine
from bt_py.verify.search.states import NODES, Saved, nodes_in
from bt_py.verify.search.ticks import Run, Tick
from bt_py.verify.search.world import Choice

_NEW_PART, _NEW_POSITION, _NEW_PAIR, _NOTHING_NEW, _BY_CHANCE = range(5)
_TURNS = (*(_NEW_PART, _NEW_POSITION, _NEW_POSITION) * 3, _NEW_PAIR, _NOTHING_NEW, _BY_CHANCE)
_PATIENCE = 1500
"""How many ticks it goes on without finding anything new, at the least."""
_MOST_LEFT_OVERS = 100
_TRIES_TO_START = 60


class _Visit(NamedTuple):
    state: Saved | None
    habits: Mapping[Label, Any]
    """The world as it was in the tick before."""
    came_by: tuple[_Visit, Tick] | None = None
    is_doubtful: bool = False
    """Whether it needs a user's Python action to fail, which its code may never do."""
    usual: Outcome = Outcome.RUNNING
    """What goals answer, unless a plan says otherwise."""

    def prefers(self, label: Label) -> Any:
        return self.habits.get(label, self.usual)


class Walk:
    """One walk serves all the rules that its machine judges."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.ticks = machine, 0
        self.ran: set[int] = set()
        """The uids of the nodes whose own code has run."""
        self.last_reached = 0
        """How many ticks it had made when the latest of those first ran."""
        self.errors: dict[str, Run] = {}
        """The first run that has ended in an error, by the node's path."""
        self.left_overs: dict[str, Mapping[str, Any]] = {}
        """What the main blackboard has held after a tick, where the run could have been stopped."""
        self._outline, self._chance = machine.world.outline, random.Random(0)
        self._visits: list[_Visit] = []
        self._queues = [deque[_Visit]() for _ in range(_BY_CHANCE)]
        self._seen: set[Hashable] = set()
        self._last_news = 0
        self._news = _NOTHING_NEW
        """What the last tick has brought."""
        self._python_actions = {it.uid for it in self._outline.places if is_python_action(it)}
        self._calm = self._calm_world()
        self._steps = self._walk()

    @property
    def is_stale(self) -> bool:
        """Whether it has long found nothing new."""
        has_news = any(self._queues[:_NOTHING_NEW])
        return not has_news and self.ticks > _PATIENCE + 1.5 * self._last_news

    def step(self) -> Run | None:
        """Make one tick, and return its run if it breaks a rule."""
        self.ticks += 1
        return next(self._steps)

    def _walk(self) -> Iterator[Run | None]:
        self._visits.append(start := _Visit(None, self._calm))
        self._queues[_NEW_PART].append(start)
        yield from self._try(start, ())
        yield from self._let_all_go_well()
        usual_way = [_NEW_PART] * len(self._queues[_NEW_PART])
        for turn in chain(usual_way, cycle(_TURNS)):
            if turn == _BY_CHANCE:
                yield from self._by_chance(self._chance.choice(self._visits))
            elif queue := next((it for it in (self._queues[turn], *self._queues) if it), None):
                yield from self._single_changes(queue.popleft())
            else:
                yield from self._by_chance(
                    self._chance.choice(self._visits[-self._chance.choice((3, 30, 0)) :])
                )

    def _calm_world(self) -> Mapping[Label, Any]:
        """Return readings and inputs with which the first tick gets far, past the guards."""
        best, furthest, last = _Visit(None, {}), 0, None
        for _ in range(_TRIES_TO_START):
            last = self.machine.tick(
                None, self._random_plan(last, 0.5) if last else (), best.prefers
            )
            reached = max(self.machine.entered, default=0)
            if reached > furthest and last.state is not None:
                best, furthest = _Visit(None, {**best.habits, **_habits_in(last)}), reached
        return best.habits

    def _random_plan(self, like: Tick | None, odds: float) -> list[int]:
        """Change several things at once. Silence would end most ticks early, so it is rare."""
        choices = [*(like.choices if like else ()), *[None] * 8]
        chances = (odds / 8 if _is_age(each) else odds for each in choices)
        return [self._chance.randrange(60) * (self._chance.random() < each) for each in chances]

    def _single_changes(self, visit: _Visit) -> Iterator[Run | None]:
        """Try each change. If one brings a value, such as a goal's result, try all of those."""
        yield from self._try(visit, ())
        choices = self._tick.choices
        usual = {*visit.habits, *(each.label for each in choices)}
        for position, choice in sorted(enumerate(choices), key=lambda it: _is_age(it[1])):
            for index in range(1, choice.count):
                yield from self._try(visit, plan := [0] * position + [index])
                rest = self._tick.choices[len(plan) :]
                yield from self._let_all_go_well()
                for later, new in enumerate(rest):
                    if isinstance(new.label[-1], tuple) and new.label not in usual:
                        for other in range(1, new.count):
                            yield from self._try(visit, [*plan, *[0] * later, other])
                            yield from self._let_all_go_well()

    def _let_all_go_well(self) -> Iterator[Run | None]:
        """Go on from the last tick in a calm world, where all succeeds, while that brings news."""
        dullest = _NEW_PAIR if self._news == _NEW_PART else _NEW_POSITION
        while self._news <= dullest:
            visit = self._visits[-1]
            habits = {**visit.habits, **self._calm}
            yield from self._try(visit._replace(habits=habits, usual=Outcome.SUCCESS), ())

    def _by_chance(self, visit: _Visit) -> Iterator[Run | None]:
        yield from self._try(visit, ())
        for odds in (0.2, 0.4, 0.6, 0.9):
            yield from self._try(visit, self._random_plan(self._tick, odds))

    def _try(self, visit: _Visit, plan: Sequence[int]) -> Iterator[Run | None]:
        """Make a tick. If it breaks a rule, make it again, for the rules that are left then."""
        broken, self._news = None, _NOTHING_NEW
        while True:
            self._tick = tick = self.machine.tick(visit.state, plan, visit.prefers)
            if tick.broken is None or tick.broken is broken:
                break
            broken = tick.broken
            yield _run_to(visit, tick)
        self._note(visit, tick)
        yield None

    def _note(self, visit: _Visit, tick: Tick) -> None:
        if not self.machine.entered <= self.ran:
            self.ran |= self.machine.entered
            self.last_reached = self.ticks
        is_doubtful = visit.is_doubtful or any(
            label[0] == ANSWER and label[1] in self._python_actions and value not in _WORKING
            for label, value, _, _ in (tick.choices if self._python_actions else ())
        )
        if tick.error is not None:
            if not tick.broken and not is_doubtful:
                self.errors.setdefault(tick.error.node, _run_to(visit, tick))
            return
        if not is_doubtful:
            self._note_left_over()
        if tick.state is None or not self._is_new((tick.state, is_doubtful)):
            return
        after = _Visit(tick.state, {**visit.habits, **_habits_in(tick)}, (visit, tick), is_doubtful)
        self._news = news = self._news_in(tick.state, is_doubtful)
        self._visits.append(after)
        self._queues[max(news, _NEW_PAIR) if is_doubtful else news].append(after)
        self._last_news = self._last_news if news == _NOTHING_NEW else self.ticks

    def _is_new(self, *things: Hashable) -> bool:
        size = len(self._seen)
        self._seen.update(things)
        return len(self._seen) > size

    def _news_in(self, state: Saved, is_doubtful: bool) -> int:
        """Say what no earlier state has had. A position is the leaves that run or are paused."""
        places = self._outline.places
        nodes = nodes_in(state).parts
        leaves = (each for each in nodes if not places[each[0] - 1].children)
        running = ((uid, it[:2]) for uid, it in leaves if it[0] == RUNNING.value)
        position = hash((is_doubtful, nodes_in(state).more, *running))
        parts = [(is_doubtful, each) for each in (*nodes, *state[NODES + 1 :])]
        news = (
            self._is_new(*parts),
            self._is_new(position),
            self._is_new(*[(position, it) for it in parts]),
        )
        return news.index(True) if any(news) else _NOTHING_NEW

    def _note_left_over(self) -> None:
        entries = self._outline.board.entries.items()
        first = self._outline.first_values
        values = {key: it.value for key, it in entries if it in first and it.value is not MISSING}
        if len(self.left_overs) < _MOST_LEFT_OVERS:
            self.left_overs.setdefault(repr(values), values)
        if not self._outline.setting.is_clean_up:
            self.begin_also_with(values)

    def begin_also_with(self, values: Mapping[str, Any]) -> None:
        """Try runs that find these values in the keys that outlast runs."""
        known = self.machine.world.analysis.left_overs
        kept = {key: values[key] for key in self._outline.kept if key in values}
        if len(known) < _MOST_LEFT_OVERS and kept not in known:
            known.append(kept)
            self._visits.append(visit := _Visit(None, {**self._calm, (KEPT,): kept}))
            self._queues[_NEW_PAIR].append(visit)


_WORKING = (Outcome.SUCCESS, Outcome.RUNNING)


def _habits_in(tick: Tick) -> dict[Label, Any]:
    return {each.label: each.value for each in tick.choices if each.label[0] in (FEED, INPUT)}


def _is_age(choice: Choice | None) -> bool:
    return choice is not None and choice.label[0] == FEED and len(choice.label) == 2


def _run_to(visit: _Visit, last: Tick) -> Run:
    run, step = [last], visit.came_by
    while step is not None:
        run.append(step[1])
        step = step[0].came_by
    return run[::-1]
