"""What is worth knowing about any tree: nodes that can never run, and ticks that can raise."""

from __future__ import annotations

import random
import time
from collections.abc import Sequence
from typing import NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.feed import Feed
from bt_py.verify.model.outline import CodeKind, Place
from bt_py.verify.prover import Limits, Prover, Status
from bt_py.verify.rules import Claim, Kind, Rule
from bt_py.verify.search.budget import Budget, OutOfBudget
from bt_py.verify.search.machine import Unexplorable
from bt_py.verify.search.runs import breaking_runs
from bt_py.verify.search.world import Visits

_TICKS = 3_000
"""What one question about one node may cost."""
_WALK = 8_000
"""The random ticks times the nodes in the tree."""
_SMALL_TREE = 50
_SHARE_OF_TIME = 0.05


class Finding(NamedTuple):
    """A node that can never run, or with a `story` one whose tick can end in an error."""

    place: Place
    story: Sequence[str] = ()

    def __str__(self) -> str:
        what = "a tick can end in an error" if self.story else "it can never run"
        spec = self.place.spec
        head = f"{spec.file}:{spec.line}: warning: {self.place.path}: {what}"
        return "\n  ".join([head, *self.story])


class Findings:
    """Asks about each node, for a share of the time that one rule gets, and more if it is large."""

    def __init__(self, prover: Prover, limits: Limits) -> None:
        self._prover, self._places = prover, prover.world.outline.places
        self._seconds = limits.seconds * _SHARE_OF_TIME * max(1, len(self._places) / 150)
        self.found: list[Finding] = []
        self.unsure: set[Place] = set()
        """The nodes about which a question was left open."""
        try:
            self._find_errors()
            self._find_idle_nodes()
        except Unexplorable:
            self.unsure.update(self._places)
        self.found.sort(key=lambda finding: finding.place.uid)

    def _find_errors(self) -> None:
        prover = self._prover
        prover.summaries.of(self._places[0])
        deadline = time.thread_time() + self._seconds
        for place in filter(self._may_raise, self._places):
            seconds = (deadline - time.thread_time()) / 2
            claim = Claim(Rule("", Kind.NEVER_RAISES), (place.uid,))
            verdict = prover.decide(claim, Limits(_TICKS, seconds)) if seconds > 0 else None
            if verdict is None or verdict.status is Status.UNDECIDED:
                self.unsure.add(place)
            elif verdict.story is not None:
                self.found.append(Finding(place, verdict.story.lines))

    def _may_raise(self, place: Place) -> bool:
        if place.nature is CodeKind.BUILT_IN or place.conditions:
            return place in self._prover.summaries.may_raise or bool(
                place.writes() and place.reads()
            )
        first_values = self._prover.world.first_values
        needed = (
            entry for given in place.ports if not given.port.optional for entry in given.reads
        )
        return any(
            first_values.get(entry, entry.value) is MISSING and not isinstance(entry, Feed)
            for entry in needed
        )

    def _find_idle_nodes(self) -> None:
        if self._prover.world.analysis.obstacle:
            self.unsure.update(self._places)
            return
        deadline = time.thread_time() + self._seconds
        settled = self._walk()
        for place in self._places:
            if place.uid in settled:
                continue
            try:
                if self._is_idle(place, deadline):
                    self.found.append(Finding(place))
                    settled.update(each.uid for each in place.downwards())
            except OutOfBudget:
                self.unsure.add(place)

    def _walk(self) -> set[int]:
        """Return the nodes that run in some random ticks. Most do, and need no search."""
        slicer, chance = self._prover.slicer, random.Random(0)
        machine = slicer.machine(slicer.cut(Claim(Rule("", Kind.NEVER_RUNS), ()), self._places))
        ran, state, length = set[int](), None, 0
        for _ in range(max(40, _WALK // len(self._places))):
            if len(ran) == len(self._places):
                break
            odds = chance.choice((0.0, 0.05, 0.3, 0.5))
            plan = [chance.choice((1, 2)) * (chance.random() < odds) for _ in range(length)]
            tick = machine.tick(state, plan, {}, Visits(state, {}))
            state, length = tick.state, max(length, len(tick.choices))
            # A node that has pre-conditions may answer without having run.
            ran.update(uid for uid, _, _ in tick.answers if not self._places[uid - 1].conditions)
        return ran

    def _is_idle(self, place: Place, deadline: float) -> bool:
        if time.thread_time() > deadline:
            raise OutOfBudget("time")
        prover = self._prover.wary or self._prover
        slicer, claim = prover.slicer, Claim(Rule("", Kind.NEVER_RUNS), (place.uid,))
        if prover.world.analysis.obstacle:
            return False
        seeds = slicer.seeds(claim)
        is_small = len(self._places) <= _SMALL_TREE
        for cut in dict.fromkeys(
            slicer.cut(claim, each) for each in seeds[: None if is_small else -1]
        ):
            machine = slicer.machine(cut)
            machine.judge(claim)
            budget = Budget(_TICKS, deadline, self._prover.pause)
            if next(breaking_runs(machine, budget), None) is None:
                return True
        return False
