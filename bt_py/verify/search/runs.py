"""Two searches for runs that break a claim: all of them in order, or those like a given one."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from bt_py.core.result import status_of
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.verify.model.choices import Label
from bt_py.verify.model.outline import Place
from bt_py.verify.search.budget import Budget
from bt_py.verify.search.machine import Machine, Part, Tick
from bt_py.verify.search.states import Saved

Run = list[Tick]


def breaking_runs(machine: Machine, budget: Budget) -> Iterator[Run]:
    """Yield runs whose last tick breaks the machine's claim, the shortest first.

    If this ends without one, there is none: every state has been visited.
    """
    came_by: dict[Saved | None, tuple[Saved | None, Tick] | None] = {None: None}
    waiting: deque[Saved | None] = deque([None])
    ways: dict[Hashable, Hashable] = {}
    while waiting:
        state = waiting.popleft()
        for tick in machine.ticks(state, budget, ways=ways):
            if tick.breaks_claim:
                run, step = [tick], came_by[state]
                while step is not None:
                    run.append(step[1])
                    step = came_by[step[0]]
                yield run[::-1]
            elif tick.state not in came_by:
                came_by[tick.state] = (state, tick)
                waiting.append(tick.state)


class Imitation:
    """Looks in the whole tree for a run in which the nodes answer as they did in a slice.

    `habits` has the choices that worked last time. Trying those first saves most of the search.
    """

    def __init__(self, model: Run, sliced: Machine, habits: dict[Label, Any]) -> None:
        self._model, self._habits = model, habits
        self._parts = {
            member.uid: part
            for part in sliced.parts.values()
            for member in part.members or [part.place]
        }
        self._furthest = (-1, -1)
        self.culprits: Sequence[Place] = ()
        """The branches whose summary was the furthest that the real ones could not live up to."""

    def runs(self, machine: Machine, budget: Budget) -> Iterator[Run]:
        """Yield such runs that break the machine's claim."""
        run: Run = []
        ways = [self._ticks(machine, None, 0, budget)]
        seen: set[tuple[int, Saved]] = set()
        while ways:
            tick = next(ways[-1], None)
            if tick is None:
                ways.pop()
                del run[-1:]
            elif tick.breaks_claim:
                self._habits.update((choice.label, choice.value) for choice in tick.choices)
                yield [*run, tick]
            elif (
                tick.state and len(ways) < len(self._model) and (len(ways), tick.state) not in seen
            ):
                seen.add((len(ways), tick.state))
                run.append(tick)
                ways.append(self._ticks(machine, tick.state, len(ways), budget))

    def _ticks(
        self, machine: Machine, state: Saved | None, number: int, budget: Budget
    ) -> Iterator[Tick]:
        model = self._model[number]
        expected: dict[int, list[Status]] = {}
        for uid, result, _ in model.answers:
            expected.setdefault(uid, []).append(status_of(result))

        def goes_astray(tick: Tick) -> int | None:
            for position, (uid, result, choices) in enumerate(tick.answers):
                part = self._parts.get(uid)
                if part is None or tick.breaks_claim:
                    continue
                if not _fits(uid, status_of(result), part, expected.get(part.place.uid, [])):
                    if part.members and (number, position) > self._furthest:
                        self._furthest = (number, position)
                        self.culprits = [each for each in part.members if each.uid == uid]
                    return choices
            return None

        preferred = self._habits | {choice.label: choice.value for choice in model.choices[::-1]}
        return machine.ticks(state, budget, preferred, goes_astray)


def _fits(uid: int, status: Status, part: Part, expected: Sequence[Status]) -> bool:
    """Tell whether a node's answer can add up to one that its part has given."""
    if status in expected:
        return True
    parent = part.place.parent
    if len(part.members) < 2 or not expected or parent is None:
        return False
    goes_on_after = parent.cls.node_facts.goes_on_after
    if goes_on_after is None:  # a Parallel
        return status is not FAILURE and (status is not RUNNING or SUCCESS not in expected)
    return status is SKIPPED or (status is goes_on_after and uid != part.members[-1].uid)
