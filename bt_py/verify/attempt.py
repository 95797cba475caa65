"""The work on one claim: ever larger slices, until no run of one breaks the claim."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator

from bt_py.verify import causes
from bt_py.verify.model.choices import Doubt
from bt_py.verify.model.outline import Place
from bt_py.verify.rules import Claim
from bt_py.verify.search.gaps import can_follow_gaps
from bt_py.verify.search.runs import Search
from bt_py.verify.search.slices import Slice, Slicer
from bt_py.verify.search.structure import Structure, joined
from bt_py.verify.search.ticks import Run
from bt_py.verify.search.world import Counting, World

_FIRST_TRY = 4_000
"""The ticks that a stronger claim gets. A slice gets `_SECOND_TRY` before the next one begins."""
_SECOND_TRY, _TURN = 20_000, 200
_UNLIKELY = (Doubt.ANSWER, Doubt.NAN, Doubt.EARLIER_VALUE)
Imitate = Callable[[Claim, Search], list[Place]]
"""Looks for a story like a slice's run. Returns the branches whose summaries were too rough."""


class Attempt:
    """`steps` makes one tick at a time, so that several rules can take turns."""

    def __init__(
        self, claim: Claim, world: World, slicer: Slicer, most_ticks: int, imitate: Imitate
    ) -> None:
        self.claim, self._world, self._slicer = claim, world, slicer
        self._most_ticks, self._imitate = most_ticks, imitate
        self.is_proved = False
        self.is_suspect = False
        """Whether it is worth looking for a story."""
        self.cause = ""
        """Why there is no proof, once the steps have ended without one."""
        self.is_cause_certain = False
        """Whether a run that the real tree has refused would explain it less well."""
        self.unfinished: list[tuple[Slice, Search]] = []
        self._refuted: tuple[Slice, Run] | None = None
        """The latest slice that has a run which breaks the claim."""
        self.steps = self._prove()

    def _prove(self) -> Iterator[None]:
        if (yield from self._follows_from_structure()):
            self.is_proved = True
            return
        claim, suspects, tried = self.claim, set[Place](), set[Slice]()
        for cut in self._slicer.growing(claim, suspects):
            if cut in tried or not self._could_help(cut):
                continue
            tried.add(cut)
            self.unfinished.append((cut, search := self._slicer.search(cut)))
            for ticks, _ in enumerate(search.go_on(min(_SECOND_TRY, self._most_ticks))):
                self.is_suspect = self.is_suspect or ticks > _FIRST_TRY
                yield
                if claim.rule.name in search.runs:
                    break
                if ticks % _TURN == _TURN - 1 and (yield from self._join_others(search)):
                    return
            if (yield from self._conclude(suspects)):
                return
            self.is_suspect = True
        while any(search.ticks < self._most_ticks for _, search in self.unfinished):
            for _, search in self.unfinished:
                yield from search.go_on(min(_TURN, self._most_ticks - search.ticks))
            if (yield from self._conclude(suspects)):
                return
        yield from self._explain()

    def _follows_from_structure(self) -> Generator[None, None, bool]:
        """If that proves only some parts of the claim, the others are left as the `claim`."""
        structure = Structure(self.claim, self._world, self._slicer)
        if structure.are_apart():
            return True
        parts, unproved = structure.parts(), []
        for part in parts:
            if not (yield from self._is_guarded(structure, part)):
                unproved.append(part)
        if unproved:
            self.claim = joined(unproved)
        return bool(parts) and not unproved

    def _is_guarded(self, structure: Structure, part: Claim) -> Generator[None, None, bool]:
        left = self._world.outline.at(part.nodes)
        while left:
            for cut in structure.slices(part, left):
                search = Search(self._slicer.machine(cut, is_wary=True))
                yield from search.go_on(min(_FIRST_TRY, self._most_ticks))
                if search.is_over and not search.runs:
                    proved = set(self._world.outline.at(cut.claim.nodes))
                    left = [it for it in left if proved.isdisjoint(it.upwards())]
                    break
            else:
                return False
        return True

    def _join_others(self, own: Search) -> Generator[None, None, bool]:
        """Work on the searches that other rules need anyway, and tell whether one settles it."""
        most = min(_SECOND_TRY, self._most_ticks)
        for cut, search in (it for it in self._slicer.shared_with(self.claim) if it[1] is not own):
            for _ in search.go_on(most - search.ticks):
                yield
                if self.claim.rule.name in search.runs or search.ticks >= most:
                    break
            if search.is_over and self.claim.rule.name not in search.runs:
                yield from self._distrust_exposed_keys(cut)
                return True
        return False

    def _could_help(self, cut: Slice) -> bool:
        """Counting more closely cannot rule out a run in which nothing was counted.

        But in the whole tree it comes with the real rule for missing data.
        """
        if cut.counting is Counting.ROUGH:
            return True
        if self._refuted is None or self._refuted[0].kept != cut.kept:
            return not self.unfinished or cut.counting is Counting.EXACT
        run = self._refuted[1]
        outline = self._world.outline
        if len(cut.kept) == len(outline.places) and can_follow_gaps(outline):
            if self._refuted[0].counting is Counting.ROUGH:
                return True
        elif causes.subjects_of(run, Doubt.BLOCKED) and can_follow_gaps(outline):
            return False
        return bool(causes.subjects_of(run, Doubt.COUNT))

    def _conclude(self, suspects: set[Place]) -> Generator[None, None, bool]:
        """Take the results of the searches that are over, and tell whether one settles it."""
        name = self.claim.rule.name
        for cut, search in [it for it in self.unfinished if it[1].is_over or name in it[1].runs]:
            if name not in search.runs:
                yield from self._distrust_exposed_keys(cut)
                return True
            # A smaller slice can do all that this one can.
            del self.unfinished[: self.unfinished.index((cut, search)) + 1]
            self._refuted = cut, search.runs[name]
            suspects.update(
                it for top in self._imitate(self.claim, search) for it in top.downwards()
            )
            yield
        return False

    def _distrust_exposed_keys(self, cut: Slice) -> Iterator[None]:
        """Prove it once more, and let the keys that Python code could write hold anything."""
        exposed = self._world.analysis.exposed
        read = cut.followed.union(*(place.reads for place in cut.kept))
        self.unfinished.clear()
        if not read.isdisjoint(exposed):
            first = min(read.intersection(exposed), key=lambda it: (it not in cut.followed, it.key))
            self.cause, self.is_cause_certain = (
                f"it rests on the key '{first.key}', {exposed[first]}",
                True,
            )
            search = Search(self._slicer.machine(cut, is_wary=True))
            yield from search.go_on(self._most_ticks)
            if not search.is_over or search.runs:
                for entry in causes.subjects_of(
                    search.runs.get(self.claim.rule.name, []), Doubt.EXPOSED
                )[:1]:
                    self.cause = f"it rests on the key '{entry.key}', {exposed[entry]}"
                return
        self.is_proved = True

    def _explain(self) -> Iterator[None]:
        if self.unfinished:
            limit = f"{self._most_ticks} ticks"
            self.cause = causes.too_many_states(self.unfinished[0][1], limit, "--max-ticks")
            return
        assert self._refuted is not None
        (cut, run), outline = self._refuted, self._world.outline
        is_unlikely = any(causes.subjects_of(run, it) for it in _UNLIKELY)
        of_rule = self._world.analysis.reads(self.claim.rule.script)
        unlikely = causes.unlikely_event(run, outline, of_rule)
        self.cause = unlikely if is_unlikely else causes.unknown_step(run, outline)
        self.cause = f"the search for the cause was not finished, but probably {self.cause}"
        likely = Search(self._slicer.machine(cut, only_likely=True))
        yield from likely.go_on(self._most_ticks)
        if likely.runs:
            self.cause = causes.unknown_step(likely.runs[self.claim.rule.name], outline)
        elif likely.is_over:
            self.cause, self.is_cause_certain = unlikely, True
