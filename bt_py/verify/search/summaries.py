"""What each branch can answer, whatever the rest of the tree does.

It is found by running the branch's real root, with the summaries of its children below it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence

from bt_py.core.data.blackboard import Entry
from bt_py.core.data.feed import Feed
from bt_py.core.engine.serial import Fallback, ReactiveFallback, ReactiveSequence
from bt_py.core.engine.serial import Sequence as SequenceNode
from bt_py.core.model import NOTHING
from bt_py.core.status import IDLE, RUNNING
from bt_py.nodes.controls import Parallel, ParallelAll
from bt_py.nodes.leaves import Script
from bt_py.verify.model.outcomes import ANYTHING, Answers, Outcome, needs_topic, unknown_answers
from bt_py.verify.model.outline import Place
from bt_py.verify.model.stand_ins import AnyControl, stand_in_for
from bt_py.verify.search.budget import Budget, OutOfBudget
from bt_py.verify.search.machine import Machine, Part, Unexplorable
from bt_py.verify.search.states import Saved
from bt_py.verify.search.world import World

_MAX_TICKS = 600
_CHAINS = (SequenceNode, Fallback, ReactiveSequence, ReactiveFallback)


def can_regroup(place: Place) -> bool:
    """Tell whether a control does the same if some children move into a control like it."""
    if place.cls in (Parallel, ParallelAll):  # while all must succeed
        given = place.spec.ports.items()
        return all(each.text.strip() == str(place.cls.ports[name].default) for name, each in given)
    return place.cls in _CHAINS


class _AnyParent(Machine):
    """Ticks, keeps and halts its root in any order, and notes the answers."""

    found: tuple[set[Outcome], set[Outcome], set[Outcome]]

    def _step(self) -> bool:
        root, before = self.root, self.root.node_status
        moves = ("tick", "keep") if before is IDLE else ("tick", "keep", "halt")
        move = self.world.choose(("move",), moves)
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

    def __init__(self, world: World, pause: Callable[[], None]) -> None:
        self._world, self._pause = world, pause
        self._of_place: dict[Place, Answers] = {}
        self._of_shape: dict[tuple[object, ...], Answers] = {}
        self.may_raise: set[Place] = set()
        """Of the nodes that have been summed up, those whose own code may end in an error."""

    def of(self, place: Place) -> Answers:
        """Return the summary of the branch that starts here."""
        if place not in self._of_place:
            entered, running, finished = self._find(place)
            above = place.parent.upwards() if place.parent else ()
            if any(each.cls.node_facts.pauses_child for each in above) and running:
                running = (*running, *entered, Outcome.FAILURE, Outcome.SUCCESS)  # it may restart
            self._of_place[place] = Answers.of(entered, running, (*finished, *entered))
        return self._of_place[place]

    def of_siblings(self, parent: Place, members: Sequence[Place]) -> Answers:
        """Return the summary of some children in a row, of a control that `can_regroup`."""
        answers, *rest = map(self.of, members)
        is_chain = parent.cls in _CHAINS
        if rest and not is_chain and any(each.may(Outcome.SKIPPED) for each in {answers, *rest}):
            return ANYTHING  # a Parallel ticks a skipped child again, but not a finished group
        for each in rest:
            shape = (parent.cls, answers, each)
            if shape not in self._of_shape:
                bare = parent.spec._replace(conditions=NOTHING)
                pair = [Part.summary([members[0]], answers), Part.summary([members[1]], each)]
                self._of_shape[shape] = self._explore(Part(parent, parent.cls, bare, pair), ())
            answers = self._of_shape[shape]
        return answers

    def _find(self, place: Place) -> Answers:
        world, reads = self._world, place.reads()
        cls = stand_in_for(place, world.analysis)
        is_unknown_leaf = place in world.analysis.unknown and not place.children
        steady = {
            each for each in reads if isinstance(each, Feed) or world.outline.is_constant(each)
        }
        if reads != steady:
            self.may_raise.add(place)
        if can_regroup(place) and place.children:
            inner = self.of_siblings(place, place.children)
            children = [Part.summary(place.children, inner)]
        else:
            children = [Part.summary([child], self.of(child)) for child in place.children]

        by_conditions = {entry for effect in place.conditions.values() for entry in effect.reads}
        if cls is AnyControl or not by_conditions <= steady:
            return ANYTHING
        if is_unknown_leaf and not place.conditions:
            entered, running, _ = unknown_answers(place, world.outline.setting, in_story=False)
            ended = [each for each in running if each is not Outcome.RUNNING]
            return Answers(entered, running if Outcome.RUNNING in entered else (), (*ended,))
        if reads != steady and not is_unknown_leaf:
            return ANYTHING if place.children or place.conditions else _by_kind(place)

        part = Part(place, cls, world.analysis.specs.get(place, place.spec), children)
        if reads or place.conditions or place.writes():
            return self._explore(part, steady)
        ports = tuple((name, each.text) for name, each in place.spec.ports.items())
        shape = (cls, ports, tuple(child.answers for child in children))
        if shape not in self._of_shape:
            self._of_shape[shape] = self._explore(part, ())
        return self._of_shape[shape]

    def _explore(self, root: Part, followed: Collection[Entry]) -> Answers:
        machine = _AnyParent(self._world, root, followed)
        machine.found = (set(), set(), set())
        budget = Budget(_MAX_TICKS, math.inf, self._pause)
        waiting: list[Saved | None] = [None]
        seen = set(waiting)
        try:
            while waiting:
                for tick in machine.ticks(waiting.pop(), budget):
                    if tick.error is not None:
                        self.may_raise.add(root.place)
                    elif tick.state not in seen:
                        seen.add(tick.state)
                        waiting.append(tick.state)
        except (OutOfBudget, Unexplorable):
            return ANYTHING
        return Answers.of(*machine.found)


def _by_kind(place: Place) -> Answers:
    """Return what a built-in leaf may answer if the keys that it reads may hold anything."""
    possible = {
        Outcome.SUCCESS: True,
        Outcome.RUNNING: place.cls.asynchronous,
        Outcome.FAILURE: place.cls is not Script,
        Outcome.NO_DATA: needs_topic(place),
        Outcome.RUNNING_BLIND: place.cls.asynchronous and needs_topic(place),
    }
    outcomes = [outcome for outcome, is_possible in possible.items() if is_possible]
    return Answers.of(outcomes, outcomes if place.cls.asynchronous else (), outcomes)
