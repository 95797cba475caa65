"""Decides whether rules hold for every run of a tree.

Two searches take turns. For each rule, an Attempt looks for a proof. For all those that may be
broken, one Walk looks for a run of the real tree that breaks one.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.verify import causes
from bt_py.verify.attempt import Attempt
from bt_py.verify.model.choices import Label
from bt_py.verify.model.exposure import may_write_after_run
from bt_py.verify.model.outline import Place
from bt_py.verify.model.setting import Setting
from bt_py.verify.rules import Claim, Kind, Rule
from bt_py.verify.search.machine import Machine, Unexplorable
from bt_py.verify.search.runs import Imitation, Search
from bt_py.verify.search.slices import Slicer
from bt_py.verify.search.summaries import OutOfTime
from bt_py.verify.search.ticks import Run
from bt_py.verify.search.walk import Walk
from bt_py.verify.search.world import World
from bt_py.verify.stories.finder import Contradicted, Story, StoryFinder

_TURN = 300
"""The ticks that a rule gets before the next one has its turn."""
OUT_OF_TIME = "the time for proofs at load is used up; run `bt_py verify`"
_LONG_WALK = 3_000
"""Each time that the walk has made so many ticks in vain, its turns get shorter."""
_REPLAYS = 20
_TICKS_FOR_LEFT_OVERS = 2000


class Limits(NamedTuple):
    """What one rule may cost: the ticks of each search, and CPU seconds for them all."""

    ticks: int = 200_000
    seconds: float = 30.0
    deadline: float = math.inf
    """When all work ends, on the thread's CPU clock."""
    on_turn: Callable[[], None] = lambda: None
    """Is called several times a second, as for a report of progress."""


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
    tree: str = ""
    """The ID of the tree that it is about."""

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


class _Case:
    """How one claim stands."""

    def __init__(self, claim: Claim, seconds: float) -> None:
        self.claim, self.seconds_left = claim, seconds
        self.attempt: Attempt | None = None
        self.is_proving = True
        self.story: Story | None = None
        self.obstacle = self.contradiction = ""
        self.replays_left = _REPLAYS

    @property
    def wants_story(self) -> bool:
        is_suspect = not self.is_proving or (self.attempt is not None and self.attempt.is_suspect)
        return is_suspect and self.replays_left > 0


class Prover:
    """Answers questions about one tree, for the rules that it is made with."""

    def __init__(
        self,
        name: str,
        root: NodeDef,
        setting: Setting,
        rules: Iterable[Rule],
        may_run_actions: bool = False,
    ) -> None:
        self.name = name
        self.world = World(root, setting, [rule.script for rule in rules if rule.script])
        self.names = self.world.outline.names
        self.story_finder = StoryFinder(self.world, may_run_actions)
        self.comes_after: list[Prover] = []
        """For a clean-up: the missions whose keys it finds."""
        self.ran: set[int] = set()
        """The uids of some nodes that were seen to run in the search for stories."""
        self._walk: Walk | None = None
        self._habits: dict[Label, Any] = {}
        self._cases: dict[str, _Case] = {}

    @cached_property
    def slicer(self) -> Slicer:
        """Cuts the slices of all rules, which so share their summaries."""
        return Slicer(self.world)

    @cached_property
    def obstacle(self) -> str:
        """Why nothing can be proved about this tree, if that is so."""
        return self.world.outline.obstacle()

    @cached_property
    def _whole_tree(self) -> Machine:
        return self.story_finder.new_machine()

    def walk(self, deadline: float) -> Walk:
        """Return the walk through the real tree, and begin it if nothing has needed it so far."""
        if self._walk is None:
            self._walk = Walk(self.story_finder.new_machine())
        for mission in self.comes_after:
            for values in mission._left_overs(deadline):
                self._walk.begin_also_with(values)
        return self._walk

    @cached_property
    def _walk_for_left_overs(self) -> Walk:
        return Walk(self.story_finder.new_machine())

    def _left_overs(self, deadline: float) -> Iterable[Mapping[str, Any]]:
        """Return some values that a run of this mission can leave. Each call looks for more."""
        walk = self._walk_for_left_overs
        enough = min(4 * walk.ticks + _TURN // 4, _TICKS_FOR_LEFT_OVERS)
        while walk.ticks < enough and time.thread_time() < deadline:
            walk.step()
        return walk.left_overs.values()

    def judge(self, rule: Rule, limits: Limits = Limits()) -> Verdict:  # noqa: B008
        """Return the verdict on one rule."""
        return next(self.judge_all([rule], limits))

    def judge_all(self, rules: Iterable[Rule], limits: Limits) -> Iterator[Verdict]:
        """Yield the verdict on each rule as soon as it is known."""
        self._cases = cases = {}
        for rule in sorted(rules, key=self._likely_cost):
            if (claim := self.names.claim(rule)) and not self._is_inherited(rule):
                cases[rule.name] = _Case(claim, limits.seconds)
            else:
                yield self._holds(rule)
        self._walk = None
        while cases:
            if time.thread_time() < limits.deadline:
                self.slicer.claims = [case.claim for case in cases.values()]
            for name, case in list(cases.items()):
                limits.on_turn()
                self._work_on(case, limits)
                walk = self._walk
                is_walked = walk is not None and (walk.is_stale or walk.ticks >= limits.ticks)
                if verdict := self._verdict(case, limits, is_walked):
                    del cases[name]
                    yield verdict
            is_first_look = self._walk is None  # many mistakes show on the job's usual way
            replayable = (case for case in cases.values() if case.replays_left)
            if suspects := [case for case in replayable if case.wants_story or is_first_look]:
                self._look_for_stories(suspects, limits)

    def _likely_cost(self, rule: Rule) -> float:
        """A rule that a guard on feeds can prove is quickest, and should not wait for others."""
        if rule.kind in (Kind.ONLY_AFTER, Kind.WHENEVER):
            return math.inf
        writers = self.world.outline.writers
        return sum(len(writers.get(it, ())) for it in self.world.analysis.reads(rule.script))

    def _work_on(self, case: _Case, limits: Limits) -> None:
        """Give the proof of one claim its turn."""
        began = time.thread_time()
        if not case.is_proving or case.story or began > limits.deadline:
            return
        self.world.deadline = min(began + case.seconds_left, limits.deadline)
        try:
            if case.attempt is None and not self.obstacle:
                case.attempt = Attempt(
                    case.claim, self.world, self.slicer, limits.ticks, self._imitate
                )
            case.is_proving = False
            for ticks, _ in enumerate(case.attempt.steps if case.attempt else ()):
                if ticks >= _TURN or case.story or time.thread_time() > self.world.deadline:
                    case.is_proving = True
                    break
        except (Unexplorable, TreeError) as error:
            case.is_proving = False
            case.obstacle = f"the tree cannot be explored: {error}; see what `bt_py check` says"
        except OutOfTime:
            case.is_proving, case.seconds_left = True, 0
        finally:
            self.world.deadline = math.inf
            case.seconds_left -= time.thread_time() - began

    def _imitate(self, claim: Claim, search: Search) -> list[Place]:
        """Look for a story that is like a run of a slice."""
        model = search.runs[claim.rule.name]
        imitation = Imitation(model, search.machine, self._habits)
        case, enough = self._cases[claim.rule.name], 100 + 4 * len(model)
        with suppress(TreeError):  # the walk says why
            self._whole_tree.judge(claim)
            runs = imitation.runs(self._whole_tree, enough + len(self.world.outline.places))
            for run in islice(runs, 2):
                self.ran |= self._whole_tree.entered
                if self._confirm(case, run):
                    break
        return list(imitation.culprits)

    def _confirm(self, case: _Case, run: Run) -> bool:
        try:
            case.story = self.story_finder.confirm(case.claim, run)
        except Contradicted as error:
            case.contradiction = str(error)
        return case.story is not None

    def _look_for_stories(self, suspects: Sequence[_Case], limits: Limits) -> None:
        """Give the walk its turn, at the cost of the rules that may be broken."""
        began, cases = time.thread_time(), self._cases
        least = min(case.seconds_left for case in suspects)
        deadline = min(began + least * len(suspects), limits.deadline)

        def watch(walk: Walk) -> None:
            walk.machine.judge(
                *(it.claim for it in cases.values() if it.replays_left and not it.story)
            )

        try:
            watch(walk := self.walk(deadline))
            is_alone = not any(case.is_proving for case in cases.values())
            turn = _TURN if is_alone else _TURN // (1 + walk.ticks // _LONG_WALK)
            for _ in range(0 if walk.is_stale else turn):
                if time.thread_time() > deadline or all(case.story for case in suspects):
                    break
                if (run := walk.step()) and (rule := run[-1].broken):
                    case = cases[rule.name]
                    case.replays_left -= 1
                    if self._confirm(case, run) or not case.replays_left:
                        watch(walk)
        except TreeError as error:
            self._walk = None
            for case in cases.values():
                case.replays_left = 0
                case.contradiction = (
                    f"a run may break it, but that cannot be replayed here: {error}"
                )
        for case in suspects:
            case.seconds_left -= (time.thread_time() - began) / len(suspects)

    def _is_inherited(self, rule: Rule) -> bool:
        """Tell whether an `always` is true throughout a clean-up if it is so in its missions."""
        if rule.kind is not Kind.ALWAYS or not self.comes_after:
            return False
        if any(map(self.world.may_change_in_run, self.world.analysis.reads(rule.script))):
            return False
        for mission in self.comes_after:
            outline, keys = mission.world.outline, mission.world.analysis.reads(rule.script)
            writers = (place for entry in keys for place in outline.writers.get(entry, ()))
            if not mission.names.claim(rule) or any(map(may_write_after_run, writers)):
                return False
        return not self.obstacle

    def _holds(self, rule: Rule) -> Verdict:
        """Return the verdict on a rule that holds for the nodes which its names surely mean."""
        names = (rule.node, rule.other) if rule.kind is Kind.NEVER_WITH else (rule.node,)
        for name in filter(None, names):
            if cause := causes.keyed_namesake(name, self.world):
                return Verdict(rule, Status.UNDECIDED, cause=cause)
        return Verdict(rule, Status.HOLDS)

    def _verdict(self, case: _Case, limits: Limits, is_walked: bool) -> Verdict | None:
        """Return the verdict on a claim, unless more work may change it."""
        rule, attempt = case.claim.rule, case.attempt
        if case.story:
            return Verdict(rule, Status.BROKEN, case.story)
        if attempt and attempt.is_proved:
            return self._holds(rule)
        is_late = time.thread_time() > limits.deadline
        is_done = not case.is_proving and (is_walked or not case.replays_left)
        if not (is_done or is_late or case.seconds_left <= 0):
            return None
        cause = self.obstacle or case.obstacle
        if not cause and is_late and not is_done:
            return Verdict(rule, Status.UNDECIDED, cause=OUT_OF_TIME)
        if attempt and (attempt.is_cause_certain or not case.contradiction):
            cause = cause or attempt.cause
        if not (cause := cause or case.contradiction):
            search = attempt.unfinished[0][1] if attempt and attempt.unfinished else None
            cause = causes.too_many_states(search, f"{limits.seconds:g} s", "--max-seconds")
        elif not is_done:
            cause += "; or it is broken, which a search with more --max-seconds may show"
        return Verdict(rule, Status.UNDECIDED, cause=cause)
