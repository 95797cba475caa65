"""Decides whether a rule holds for every run of a tree.

It tries ever larger slices. If no run of a slice breaks the rule, it holds. If one does, the real
tree may have a run like it: then the rule is broken. Otherwise the next slice keeps more.

A rule that holds is proved once more if some keys are exposed, with any values in those.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.core.status import SKIPPED
from bt_py.verify.model.choices import Label
from bt_py.verify.model.outline import CodeKind, Place
from bt_py.verify.model.setting import Setting
from bt_py.verify.rules import Claim, Kind, Rule
from bt_py.verify.search.budget import Budget, OutOfBudget
from bt_py.verify.search.machine import Machine, Unexplorable
from bt_py.verify.search.runs import Imitation, Run, breaking_runs
from bt_py.verify.search.slices import Slice, Slicer
from bt_py.verify.search.summaries import Summaries
from bt_py.verify.search.world import GUESS, World
from bt_py.verify.stories.finder import Contradicted, Story, Storyteller

_FIRST_TRY = 5_000
"""The ticks that each slice gets before any gets all that the limits allow."""
_REPLAYS = 20


class Limits(NamedTuple):
    """What one rule may cost: the ticks of each search, and CPU seconds for them all."""

    ticks: int = 200_000
    seconds: float = 10.0


class Status(Enum):
    """What is known of a rule."""

    HOLDS = "holds"
    BROKEN = "broken"
    UNDECIDED = "undecided"


class Verdict(NamedTuple):
    """A broken rule has a `story`, and an undecided one a `cause` that ends with a hint."""

    rule: Rule
    status: Status
    story: Story | None = None
    cause: str = ""

    @property
    def holds(self) -> bool:
        """Whether the rule is proved."""
        return self.status is Status.HOLDS

    @property
    def details(self) -> Sequence[str]:
        """The lines of the story, or the cause."""
        return self.story.lines if self.story else [self.cause] * bool(self.cause)

    def describe(self, tree: str = "") -> str:
        """Return the verdict on one line, and its details below. `tree` is where they are from."""
        where = [f"in the tree {tree}:"] if tree and self.details else []
        return "\n  ".join([f"rule {self.rule.name}: {self.status.value}", *where, *self.details])

    def __str__(self) -> str:
        return self.describe()


class Prover:
    """Answers questions about one tree. `pause` is called often, to let other threads run."""

    def __init__(
        self,
        root: NodeDef,
        setting: Setting,
        rules: Iterable[Rule],
        *,
        may_run_actions: bool = False,
        pause: Callable[[], None] = lambda: None,
        is_wary: bool = False,
    ) -> None:
        self._rules = list(rules)
        self.world, self.pause = World(root, setting, self._rules, is_wary), pause
        self.names = self.world.outline.names
        self.summaries = Summaries(self.world, pause)
        self.slicer = Slicer(self.world, self.summaries)
        self.storyteller = Storyteller(self.world, may_run_actions)
        self.habits: dict[Label, Any] = {}

    @cached_property
    def wary(self) -> Prover | None:
        """The same with exposed keys that may change at any moment, if the tree has such keys."""
        if not self.world.exposed:
            return None
        root, setting = self.world.outline.root.spec, self.world.outline.setting
        return Prover(root, setting, self._rules, pause=self.pause, is_wary=True)

    def judge(self, rule: Rule, limits: Limits = Limits()) -> Verdict:  # noqa: B008
        """Return the verdict on one of the rules that it was made with."""
        claim = self.names.claim(rule)
        return Verdict(rule, Status.HOLDS) if claim is None else self.decide(claim, limits)

    def decide(self, claim: Claim, limits: Limits) -> Verdict:
        """Return the verdict on a claim."""
        try:
            attempt = _Attempt(self, claim, limits)
            verdict = attempt.verdict()
            if verdict.holds and claim.rule.kind is not Kind.NEVER_RAISES and self.wary:
                return _WaryAttempt(self.wary, attempt).verdict()
            return verdict
        except (Unexplorable, TreeError) as error:
            cause = f"the tree cannot be explored: {error}; see what `bt_py check` says"
            return Verdict(claim.rule, Status.UNDECIDED, cause=cause)


class _Attempt:
    """The work on one claim."""

    def __init__(self, prover: Prover, claim: Claim, limits: Limits) -> None:
        self._prover, self._claim, self._limits = prover, claim, limits
        self._deadline = time.thread_time() + limits.seconds
        self._suspects: set[Place] = set()
        """Nodes whose summaries have proved too rough."""
        self._cause = ""

    def verdict(self) -> Verdict:
        obstacle = self._prover.world.analysis.obstacle
        first_try = min(_FIRST_TRY, self._limits.ticks)
        if not obstacle and self._are_kept_apart(first_try):
            return Verdict(self._claim.rule, Status.HOLDS)
        unfinished: list[Slice] = []
        for cut in () if obstacle else self._slices():
            try:
                if verdict := self._try(cut, first_try):
                    return verdict
            except OutOfBudget:
                unfinished.append(cut)
        # The real tree may have a story that no slice has suggested.
        if verdict := self._first_story(self._search_real_tree(first_try)):
            return verdict
        for number, cut in enumerate(unfinished):
            try:
                share = 1 / (len(unfinished) - number)
                if verdict := self._try(cut, self._limits.ticks, share):
                    return verdict
            except OutOfBudget as error:
                self._cause = self._cause or self._describe_limit(str(error))
        verdict = self._first_story(self._search_real_tree(self._limits.ticks))
        return verdict or Verdict(self._claim.rule, Status.UNDECIDED, cause=obstacle or self._cause)

    def _budget(self, ticks: int, share_of_time: float = 1.0) -> Budget:
        now = time.thread_time()
        return Budget(ticks, now + (self._deadline - now) * share_of_time, self._prover.pause)

    def _are_kept_apart(self, ticks: int) -> bool:
        slicer = self._prover.slicer
        apart = slicer.apart(self._claim) if self._claim.rule.kind is Kind.NEVER_WITH else None
        if apart is None:
            return False
        machine = slicer.machine(apart[1])
        machine.judge(apart[0])
        try:
            return next(breaking_runs(machine, self._budget(ticks)), None) is None
        except OutOfBudget:
            return False

    def _slices(self) -> Iterator[Slice]:
        slicer, tried = self._prover.slicer, set[Slice]()
        for seeds in slicer.seeds(self._claim):
            for _ in range(3):
                cut = slicer.cut(self._claim, (*seeds, *self._suspects))
                if cut not in tried:
                    tried.add(cut)
                    yield cut

    def _try(self, cut: Slice, ticks: int, share_of_time: float = 1.0) -> Verdict | None:
        prover, claim = self._prover, self._claim
        machine = prover.slicer.machine(cut)
        machine.judge(
            claim._replace(rule=prover.world.analysis.rules.get(claim.rule.name, claim.rule))
        )
        model = next(breaking_runs(machine, self._budget(ticks, share_of_time)), None)
        if model is None:
            return Verdict(claim.rule, Status.HOLDS)
        return self._look_into(model, machine)

    def _look_into(self, model: Run, machine: Machine) -> Verdict | None:
        """Return the story, if the real tree has a run like this one of a slice."""
        prover = self._prover
        self._cause = self._describe_doubt(model, machine)
        imitation = Imitation(model, machine, prover.habits)
        enough = 200 + 4 * len(model) + len(prover.world.outline.places)
        verdict = self._first_story(lambda real: imitation.runs(real, self._budget(enough)))
        self._suspects.update(each for top in imitation.culprits for each in top.downwards())
        return verdict

    def _search_real_tree(self, ticks: int) -> Callable[[Machine], Iterator[Run]]:
        return lambda real: breaking_runs(real, self._budget(ticks))

    def _first_story(self, search: Callable[[Machine], Iterator[Run]]) -> Verdict | None:
        storyteller = self._prover.storyteller
        try:
            storyteller.machine.judge(self._claim)
            for run in islice(search(storyteller.machine), _REPLAYS):
                try:
                    story = storyteller.confirm(self._claim, run)
                except Contradicted as error:
                    self._cause = str(error)
                else:
                    return Verdict(self._claim.rule, Status.BROKEN, story)
        except OutOfBudget:
            pass
        except TreeError as error:
            self._cause = f"a run may break it, but that cannot be replayed here: {error}"
        return None

    def _describe_limit(self, limit: str) -> str:
        ticks, seconds = self._limits
        what = f"{ticks} ticks" if limit == "ticks" else f"{seconds:g} s"
        return (
            f"there are too many states to visit in {what}; give each counter an upper bound, or"
            " raise --max-ticks and --max-seconds"
        )

    def _describe_doubt(self, model: Run, machine: Machine) -> str:
        """Say what a slice has allowed in this run that the real tree may not do."""
        analysis = self._prover.world.analysis
        for label in (choice.label for tick in model for choice in tick.choices):
            if label[0] == GUESS:
                return (
                    f"'{analysis.guesses[str(label[1])].text}' calculates with values from outside,"
                    " which a proof cannot follow; compare each key with a constant"
                )
        answers = [(machine.parts[each[0]].place, each[1]) for t in model for each in t.answers]
        for place, result in answers:
            if place.nature is CodeKind.PYTHON and result is SKIPPED and not place.children:
                return (
                    f"it breaks if the Python node {place.name_in_path} returns SKIPPED; if that"
                    " never does, say so in its class: node_facts = Facts(may_skip=False)"
                )
            if place.cls.node_facts.may_finish:
                return (
                    f"it may break if {place.name_in_path} leaves a goal to finish; if its code has"
                    " no finish_if, say so in its class: node_facts = Facts(may_finish=False)"
                )
        unknown = [place for place, _ in answers if place in analysis.unknown]
        if names := [each.name_in_path for each in unknown if each.nature is not CodeKind.ROBOT]:
            return (
                f"it breaks if {', '.join(dict.fromkeys(names))} can give any answer, but no such"
                " run of the real code was found; use guarded_by, or write the guard as a script"
            )
        return "a run may break it, but none was found on the real tree; simplify the guards"


class _WaryAttempt(_Attempt):
    """Repeats a proof without trusting the exposed keys. What they really hold is not known."""

    def __init__(self, prover: Prover, first: _Attempt) -> None:
        super().__init__(prover, first._claim, first._limits)
        self._deadline = first._deadline
        self._suspects = {prover.world.outline.places[each.uid - 1] for each in first._suspects}

    def _look_into(self, model: Run, machine: Machine) -> None:
        world = self._prover.world
        read = [*map(world.outline.board.entry, world.outline.names.reads(self._claim.rule))]
        for part in machine.parts.values():
            if part.answers is None:
                read += sorted(part.place.reads(), key=lambda entry: entry.key)
        entry = next((each for each in read if each in world.exposed), next(iter(world.exposed)))
        self._cause = f"it rests on the key '{entry.key}', {world.exposed[entry]}"

    def _first_story(self, search: Callable[[Machine], Iterator[Run]]) -> None:
        """A story needs real values."""
