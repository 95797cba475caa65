"""Two searches for runs that break a claim: all of them in order, or those like a given one."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any

from bt_py.core.result import status_of
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.verify.model.choices import Label
from bt_py.verify.model.outline import Place
from bt_py.verify.search.machine import Machine
from bt_py.verify.search.memory import Halves, TickMemory
from bt_py.verify.search.parts import Part
from bt_py.verify.search.states import Content, Saved
from bt_py.verify.search.ticks import Run, Tick

_MOST_COMPARED = 30
_RECALLED_PER_TICK = 16
"""So many steps from memory cost about as much as one tick that is made, and count as one."""


class Search:
    """Visits every state of a machine, the nearest first, until each of its claims is broken."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.ticks = machine, 0
        self.came_by: dict[Saved | None, tuple[Saved | None, Halves] | None] = {None: None}
        self.runs: dict[str, Run] = {}
        """By a rule's name, the run that breaks it. Once it is over, no run breaks the others."""
        self.is_over = False
        self.entered: set[int] = set()
        """The uids of the nodes whose own code has run."""
        self._seen: set[Saved] = set()
        self._alike: dict[Hashable, list[Saved]] = {}
        self._steps = self._visit()

    def go_on(self, ticks: int) -> Iterator[None]:
        """Make at most so many more ticks, and yield after each."""
        return islice(self._steps, max(ticks, 0))

    def _is_new(self, state: Saved) -> bool:
        """Tell whether no earlier state is the same, but for knowing less of its values."""
        self._seen.add(state)
        earlier = self._alike.setdefault(tuple([it.shape for it in state]), [])
        if any(all(map(_covers, each, state)) for each in earlier[-_MOST_COMPARED:]):
            return False
        earlier.append(state)
        return True

    def _visit(self) -> Iterator[None]:
        came_by, waiting, machine = self.came_by, deque[Saved | None]([None]), self.machine
        memory, recalled = TickMemory(machine), 0
        while waiting and (machine.claims or not self.runs):
            state = waiting.popleft()
            for steps in memory.steps_from(state):
                self.entered |= machine.entered
                for after, tick in steps:
                    if after is not None and after not in self._seen and self._is_new(after):
                        came_by[after] = (state, tick)
                        waiting.append(after)
                if steps and (rule := (last := steps[0][1])[-1].broken):
                    self.runs[rule.name] = self._run_to(state, last)
                    machine.judge(*(it for it in machine.claims if it.rule.name != rule.name))
                    waiting.appendleft(state)  # once more, for the other claims
                    memory = TickMemory(machine)
                    break
                recalled += 1
                while self.ticks < machine.ticks_made + recalled // _RECALLED_PER_TICK:
                    self.ticks += 1
                    yield
        self.is_over = True

    def _run_to(self, state: Saved | None, last: Halves) -> Run:
        run, step = [last], self.came_by[state]
        while step is not None:
            run.append(step[1])
            step = self.came_by[step[0]]
        return [reduce(Tick.joined_to, halves) for halves in run[::-1]]


def _covers(one: Content, other: Content) -> bool:
    if one is other or one.knowledge is None or other.knowledge is None:
        return one is other
    return one.knowledge.knows_no_more(other.knowledge)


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

    def runs(self, machine: Machine, most_ticks: int) -> Iterator[Run]:
        """Yield such runs that break the machine's claim."""
        run: Run = []
        ways = [self._ticks(machine, None, 0)]
        seen: set[tuple[int, Saved]] = set()
        while ways and (most_ticks := most_ticks - 1) >= 0:
            if (tick := next(ways[-1], None)) is None:
                ways.pop()
                del run[-1:]
            elif tick.is_needless:
                continue
            elif tick.broken:
                self._habits.update((choice.label, choice.value) for choice in tick.choices)
                yield [*run, tick]
            elif (
                tick.state and len(ways) < len(self._model) and (len(ways), tick.state) not in seen
            ):
                seen.add((len(ways), tick.state))
                run.append(tick)
                ways.append(self._ticks(machine, tick.state, len(ways)))

    def _ticks(self, machine: Machine, state: Saved | None, number: int) -> Iterator[Tick]:
        model = self._model[number]
        expected: dict[int, list[Status]] = {}
        for uid, result, _ in model.answers:
            expected.setdefault(uid, []).append(status_of(result))

        def goes_astray(tick: Tick) -> int | None:
            for position, (uid, result, choices) in enumerate(tick.answers):
                part = self._parts.get(uid)
                if part is None or tick.broken:
                    continue
                if not _fits(uid, status_of(result), part, expected.get(part.place.uid, [])):
                    if part.members and (number, position) > self._furthest:
                        self._furthest = (number, position)
                        self.culprits = [each for each in part.members if each.uid == uid]
                    return choices
            return None

        preferred = defaultdict(object, self._habits)
        preferred.update((choice.label, choice.value) for choice in model.choices[::-1])
        return machine.ticks(state, preferred.__getitem__, goes_astray)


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
