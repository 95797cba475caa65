"""Smaller trees that can do all that the whole can, as far as one rule can tell.

A slice keeps some nodes, the nodes above them, and every node that writes what a kept node reads.
Summaries stand for the rest. So a rule that holds in a slice holds in the whole tree.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from bt_py.core.data.blackboard import Entry
from bt_py.core.data.feed import Feed
from bt_py.core.engine.guards import POST_CONDITIONS
from bt_py.verify.model.outline import CodeKind, Effect, Place
from bt_py.verify.model.stand_ins import stand_in_for
from bt_py.verify.rules import Claim, Kind
from bt_py.verify.search.machine import Machine, Part
from bt_py.verify.search.summaries import Summaries, can_regroup
from bt_py.verify.search.world import World
from bt_py.verify.watcher import may_finish

_FEW = 8


class Slice(NamedTuple):
    """The nodes to keep, and the entries whose values matter to them."""

    kept: frozenset[Place]
    followed: frozenset[Entry]
    follows_errors: bool
    alone: frozenset[Place] = frozenset()
    """Branches that get a summary of their own, because the claim names them."""


class Slicer:
    """Cuts slices of one tree."""

    def __init__(self, world: World, summaries: Summaries) -> None:
        self._world, self._summaries = world, summaries
        self._places = world.outline.places
        self._readers: dict[Entry, list[Place]] = {}
        for place in self._places:
            for entry in self._dependencies(place, (), follows_errors=False):
                if not world.outline.is_constant(entry):
                    self._readers.setdefault(entry, []).append(place)
        self._sharing = {
            place
            for entry, readers in self._readers.items()
            if len(readers) > 1 or entry in world.outline.writers
            for place in readers
        }

    def seeds(self, claim: Claim) -> list[Collection[Place]]:
        """Return ever larger sets of nodes to keep. The last is the whole tree."""
        named = {self._places[uid - 1] for uid in (*claim.nodes, *claim.others)}
        named |= {each for place in named for each in place.downwards() if may_finish(each.spec)}
        readers = {place for entry in self._keys(claim) for place in self._readers.get(entry, ())}
        seeds: list[Collection[Place]] = []
        if len(readers) > _FEW:  # the guards that matter are usually close to the node
            spine = {each for place in named for each in place.upwards()}
            seeds.append(named | {each for each in readers if each.parent in spine})
            beside = {each for each in readers if each.parent and each.parent.parent in spine}
            seeds.append({*seeds[0], *beside})
        return [*seeds, named | readers, named | readers | self._sharing, self._places]

    def cut(self, claim: Claim, seeds: Iterable[Place]) -> Slice:
        """Return the smallest slice that has these nodes."""
        follows_errors = claim.rule.kind is Kind.NEVER_RAISES
        kept = {each for place in (self._places[0], *seeds) for each in place.upwards()}
        followed, size = set(self._keys(claim)), 0
        while size != len(kept) + len(followed):
            size = len(kept) + len(followed)
            for place in kept:
                followed.update(self._dependencies(place, followed, follows_errors))
            followed -= self._world.outline.restless
            for entry in followed:
                for writer in self._world.outline.writers.get(entry, ()):
                    kept.update(writer.upwards())
        return Slice(frozenset(kept), frozenset(followed), follows_errors)

    def apart(self, claim: Claim) -> tuple[Claim, Slice] | None:
        """Restate `never_with` for the largest branches that have nodes of only one of its sides.

        A node is RUNNING only while the branch around it is, so summaries are often enough.
        """
        sides = [[self._places[uid - 1] for uid in uids] for uids in (claim.nodes, claim.others)]
        spines = [{each for place in side for each in place.upwards()} for side in sides]
        shared = spines[0] & spines[1]
        named = [*sides[0], *sides[1]]
        if not shared or any(place in shared or may_finish(place.spec) for place in named):
            return None
        tops = [{place for place in spine - shared if place.parent in shared} for spine in spines]
        nodes, others = (tuple(place.uid for place in side) for side in tops)
        cut = self.cut(claim, shared)._replace(alone=frozenset(tops[0] | tops[1]))
        return Claim(claim.rule, nodes, others), cut

    def machine(self, cut: Slice) -> Machine:
        """Build a slice."""
        root = self._part(self._places[0], cut)
        return Machine(self._world, root, cut.followed, checks_inputs=cut.follows_errors)

    def _keys(self, claim: Claim) -> list[Entry]:
        outline = self._world.outline
        return [outline.board.entry(key) for key in outline.names.reads(claim.rule)]

    def _dependencies(
        self, place: Place, followed: Collection[Entry], follows_errors: bool
    ) -> Iterator[Entry]:
        """Yield the entries that decide what a kept node does."""
        is_explored = place.nature is CodeKind.BUILT_IN and (
            bool(place.children) or place not in self._world.analysis.unknown
        )
        deciding = ("finish_if", place.cls.node_facts.needs_port)
        for given in place.ports:
            if follows_errors or is_explored or given.attribute in deciding:
                yield from given.reads
        for name, effect in place.conditions.items():
            if follows_errors or _matters(name, effect, followed):
                yield from effect.reads

    def _part(self, place: Place, cut: Slice) -> Part:
        analysis, summaries = self._world.analysis, self._summaries
        children = []
        named = cut.kept | cut.alone if cut.alone else cut.kept
        for is_named, group in groupby(place.children, named.__contains__):
            members = list(group)
            if not is_named and can_regroup(place):
                children.append(Part.summary(members, summaries.of_siblings(place, members)))
                continue
            for child in members:
                if child in cut.kept:
                    children.append(self._part(child, cut))
                else:
                    children.append(Part.summary([child], summaries.of(child)))
        spec = analysis.specs.get(place, place.spec)
        if spec.conditions and not cut.follows_errors:
            conditions = {
                name: script
                for name, script in spec.conditions.items()
                if _matters(name, place.conditions[name], cut.followed)
            }
            spec = spec._replace(conditions=conditions)
        return Part(place, stand_in_for(place, analysis), spec, children)


def _matters(name: str, effect: Effect, followed: Collection[Entry]) -> bool:
    """Tell whether a node's condition can change more than keys that nobody follows."""
    if name not in POST_CONDITIONS or any(isinstance(entry, Feed) for entry in effect.reads):
        return True
    return any(entry in followed for entry in effect.writes)
