"""What is worth knowing about any tree: nodes that can never run, and ticks that can raise."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.errors import TreeError
from bt_py.verify.attempt import Attempt
from bt_py.verify.model.outline import Place
from bt_py.verify.prover import Limits, Prover
from bt_py.verify.rules import Claim, Kind, Rule
from bt_py.verify.search.machine import Unexplorable
from bt_py.verify.search.summaries import OutOfTime
from bt_py.verify.search.ticks import Run
from bt_py.verify.search.walk import Walk
from bt_py.verify.stories.finder import Contradicted

_TICKS = 1_000
"""What one search about one node may cost."""
_WALK = 150
"""The ticks that the walk goes on after it has reached a new node, and three for each node."""
_SMALL = 40
"""In a tree of more nodes, one that a proof has reached is not looked at more closely."""
_SHARE_OF_TIME = 1 / 60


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
    """Looks for a share of the time that one rule gets, and for more if the tree is large."""

    def __init__(self, prover: Prover, limits: Limits) -> None:
        self._prover, self._places = prover, prover.world.outline.places
        seconds, size = limits.seconds * _SHARE_OF_TIME, max(1, len(self._places) / 150)
        self.found: list[Finding] = []
        self.unsure = {place for place in self._places if place.uid not in prover.ran}
        """The nodes that were not seen to run, and not proved never to."""
        with suppress(Unexplorable, TreeError, OutOfTime):
            walk = self._walk(time.thread_time() + seconds * math.sqrt(size))
            for place in self._places:
                if place.path in walk.errors:
                    self._report_error(place, walk.errors[place.path])
            prover.world.deadline = time.thread_time() + seconds * size
            self._find_idle_nodes()
        prover.world.deadline = math.inf
        self.found.sort(key=lambda finding: finding.place.uid)

    def _walk(self, deadline: float) -> Walk:
        walk = self._prover.walk(deadline)
        walk.machine.judge()
        patience = _WALK + 3 * min(len(self._places), 200)
        while walk.ticks < walk.last_reached + patience and time.thread_time() < deadline:
            if walk.is_stale:
                break
            walk.step()
        self.unsure.difference_update(self._places[uid - 1] for uid in walk.ran)
        return walk

    def _report_error(self, place: Place, run: Run) -> None:
        """Tell an error, unless it may come of a sample whose type is wrong."""
        world = self._prover.world
        plain = (each for each in place.reads if type(each) is Entry)
        if any(it.value is MISSING and it not in world.outline.first_values for it in plain):
            return  # nothing writes that key, which `bt_py check` reports
        is_unset = run[-1].error is not None and "has no value" in run[-1].error.message
        if is_unset or not any(map(world.analysis.samples.is_guessed, place.reads)):
            with suppress(Contradicted):
                claim = Claim(Rule("", Kind.NEVER_RAISES), (place.uid,))
                self.found.append(
                    Finding(place, self._prover.story_finder.confirm(claim, run).lines)
                )

    def _find_idle_nodes(self) -> None:
        prover = self._prover
        for place in () if prover.obstacle else self._places:
            if len(self._places) > _SMALL and prover.slicer.may_run(place):
                self.unsure.discard(place)
            elif place in self.unsure:
                claim = Claim(Rule("", Kind.NEVER_RUNS), (place.uid,))
                attempt = Attempt(claim, prover.world, prover.slicer, _TICKS, lambda *_: [])
                for _ in attempt.steps:
                    if time.thread_time() > prover.world.deadline:
                        return
                    if attempt.is_suspect and len(self._places) > _WALK:
                        break
                if attempt.is_proved:
                    self.found.append(Finding(place))
                    self.unsure.difference_update(place.downwards())
                elif not attempt.unfinished:
                    self.unsure.discard(place)
