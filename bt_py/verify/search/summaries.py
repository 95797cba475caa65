"""What each branch can answer, whatever the rest of the tree does.

It is found by running the branch's real root, with the summaries of its children below it.
"""

from __future__ import annotations

import time
from collections.abc import Sequence

from bt_py.core.data.blackboard import Entry
from bt_py.core.engine.pausing import steps_to_pause
from bt_py.core.model import NOTHING
from bt_py.core.status import IDLE, RUNNING
from bt_py.nodes.controls import Parallel, ParallelAll
from bt_py.verify.model.outcomes import ANYTHING, Answers, Outcome
from bt_py.verify.model.outline import CodeKind, Place
from bt_py.verify.model.stand_ins import AnyControl
from bt_py.verify.search.failures import CHAINS, TAKE_ANY_FAILURE
from bt_py.verify.search.feeds import FreeFeed
from bt_py.verify.search.machine import Machine, Unexplorable
from bt_py.verify.search.parts import Part
from bt_py.verify.search.runs import Search
from bt_py.verify.search.world import Counting, Mode, World

_MAX_TICKS = 600


class OutOfTime(Exception):
    """The world's deadline has passed."""


def can_regroup(place: Place) -> bool:
    """Tell whether a control does the same if some children move into a control like it."""
    if place.cls in (Parallel, ParallelAll):  # while all must succeed
        given = place.spec.ports.items()
        return all(each.text.strip() == str(place.cls.ports[name].default) for name, each in given)
    return place.cls in CHAINS


def _may_be_paused(place: Place) -> bool:
    return any(each.cls.node_facts.pauses_child for each in place.upwards())


def _alike_above(place: Place) -> dict[Outcome, Outcome]:
    """Return the outcomes that no control above a node can tell from a plain one."""
    above = {each.cls for each in place.parent.upwards()} if place.parent else set()
    if not above <= TAKE_ANY_FAILURE | {Parallel, ParallelAll}:
        return {}
    return {Outcome.NO_DATA: Outcome.FAILURE, Outcome.RUNNING_BLIND: Outcome.RUNNING}


class _AnyParent(Machine):
    """Ticks, keeps, pauses and halts its root in any order, and notes the answers."""

    found: tuple[set[Outcome], set[Outcome], set[Outcome]]
    may_pause: bool

    def _step(self) -> bool:
        root, before = self.root, self.root.node_status
        moves = ["tick", "keep", *["halt"] * (before is not IDLE)]
        moves += ["pause"] * (self.may_pause and before is RUNNING and not root.children)
        move = self.world.choose(("move",), moves)
        if move == "pause":
            root._run_every(steps_to_pause(root))
            return True
        if move == "halt":
            root.halt()
            return True
        outcome = Outcome.of(root._tick_node(keep=move == "keep"))
        if outcome is Outcome.RUNNING and root._unanswered():
            outcome = Outcome.RUNNING_BLIND
        self.found[0 if before is IDLE else 1 if before is RUNNING else 2].add(outcome)
        return True


class Summaries:
    """A summary has every answer that the branch can give, and may have more."""

    def __init__(self, world: World, only_likely: bool = False) -> None:
        self._world = world
        self._mode = Mode(world.is_constant, Counting.ROUGH, only_likely=only_likely)
        self._of_place: dict[Place, Answers] = {}
        self._of_shape: dict[tuple[object, ...], Answers] = {}

    def of(self, place: Place) -> Answers:
        """Return the summary of the branch that starts here."""
        if place not in self._of_place:
            entered, running, finished = self._find(place)
            alike = _alike_above(place)
            sets = (entered, running, (*finished, *entered))
            self._of_place[place] = Answers.of(
                *([alike.get(it, it) for it in each] for each in sets)
            )
        return self._of_place[place]

    def of_siblings(self, parent: Place, members: Sequence[Place]) -> Answers:
        """Return the summary of some children in a row, of a control that `can_regroup`."""
        answers, *rest = map(self.of, members)
        is_chain = parent.cls in CHAINS
        if rest and not is_chain and any(each.may(Outcome.SKIPPED) for each in {answers, *rest}):
            return ANYTHING  # a Parallel ticks a skipped child again, but not a finished group
        for each in rest:
            shape = (parent.cls, answers, each)
            if shape not in self._of_shape:
                bare = parent.spec._replace(conditions=NOTHING)
                pair = [Part.summary([members[0]], answers), Part.summary([members[1]], each)]
                self._of_shape[shape] = self._explore(Part(parent, parent.cls, bare, pair))
            answers = self._of_shape[shape]
        return answers

    def _find(self, place: Place) -> Answers:
        if place.cls.node_facts.pauses_child and len(place.children) > 1:
            return ANYTHING  # nodes outside it make its ways back due
        if can_regroup(place) and place.children:
            inner = self.of_siblings(place, place.children)
            children = [Part.summary(place.children, inner)]
        else:
            children = [Part.summary([child], self.of(child)) for child in place.children]
        part = Part.in_proof(place, self._world, self._mode, children)
        if part.cls is AnyControl:
            return ANYTHING
        # Only these can matter: the texts, and which of the keys in them are alike.
        texts = tuple((use.attribute, use.argument.text) for use in place.deciding_uses())
        reads = [entry for use in place.uses for entry in use.sources]
        keys = tuple(self._describe(entry, reads.index(entry)) for entry in reads)
        traits = (
            place.spec.on_resume,
            place.spec.runs_without_data,
            _may_be_paused(place),
            self._world.analysis.answers(place, self._mode.only_likely),
        )
        shape = (place.cls, traits, texts, keys, *(it.answers for it in children))
        if shape not in self._of_shape:
            self._of_shape[shape] = self._explore(part)
        return self._of_shape[shape]

    def _describe(self, entry: Entry, number: int) -> tuple[object, ...]:
        world = self._world
        if isinstance(entry, FreeFeed):
            topic = world.outline.setting.topics[entry.key]._replace(name="", if_stale=None)
            return number, topic, repr(entry.if_stale), entry.is_stamped, frozenset(entry.limits)
        value = repr(entry.value) if world.is_constant(entry) else entry in world.outline.writers
        return number, type(entry), value

    def _explore(self, root: Part) -> Answers:
        machine = _AnyParent(self._world, root, self._mode, ())
        machine.found, machine.may_pause = (set(), set(), set()), _may_be_paused(root.place)
        search = Search(machine)
        try:
            for _ in search.go_on(_MAX_TICKS):
                if time.thread_time() > self._world.deadline:
                    raise OutOfTime
        except Unexplorable:
            return ANYTHING
        if search.is_over:
            return Answers.of(*machine.found)
        may_skip = root.children or root.spec.conditions or root.place.code is not CodeKind.BUILT_IN
        possible = set(Outcome) - (set() if may_skip else {Outcome.SKIPPED})
        return Answers.of(possible, possible, possible)
