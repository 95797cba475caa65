"""Smaller trees that can do all that the whole can, as far as one rule can tell.

A slice keeps some nodes and those above them. It follows some keys, and keeps their writers too.
Summaries stand for the other nodes, and the other keys may hold anything at any moment. So a rule
that holds in a slice holds in the whole tree.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from bt_py.core.data.blackboard import Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import parse_number
from bt_py.core.model import NodeDef
from bt_py.script import Program, syntax
from bt_py.verify.model.outcomes import ANYTHING
from bt_py.verify.model.outline import Place, behind, inputs_of, with_those_above
from bt_py.verify.rules import Claim, Kind
from bt_py.verify.search.above import AnyAbove
from bt_py.verify.search.machine import Machine
from bt_py.verify.search.parts import Part
from bt_py.verify.search.runs import Search
from bt_py.verify.search.summaries import Summaries, can_regroup
from bt_py.verify.search.world import Counting, Mode, World
from bt_py.verify.symbolic.scripts import is_counting
from bt_py.verify.symbolic.zone import scaled

_FEW, _MANY = 8, 80
_MOST = 3 / 4
"""A slice with this share of the nodes saves little, and knows less of missing data."""


class Slice(NamedTuple):
    """What to prove, the nodes to keep for that, and the entries to follow."""

    claim: Claim
    kept: frozenset[Place]
    followed: frozenset[Entry]
    counting: Counting = Counting.ROUGH
    top: Place | None = None
    """The branch that is looked at alone, if it is not the whole tree."""


class _Shared(NamedTuple):
    claims: Collection[Claim]
    cut: Slice
    search: Search


class Slicer:
    """Cuts slices of one tree."""

    def __init__(self, world: World) -> None:
        self._world, self._places, self._at = world, world.outline.places, world.outline.at
        self._summaries = {False: Summaries(world), True: Summaries(world, only_likely=True)}
        self._readers: dict[Entry, list[Place]] = {}
        for place in self._places:
            for entry in _deciding(place):
                if not world.is_constant(entry):
                    self._readers.setdefault(entry, []).append(place)
        self._sharing = {
            place
            for entry, readers in self._readers.items()
            if len(readers) > 1 or entry in world.outline.writers
            for place in readers
        }
        self._departures = {it for each in self._places for it in world.outline.departures(each)}
        self.claims: list[Claim] = []
        """Those that are still open."""
        self._shared: dict[Hashable, _Shared] = {}
        self._entered: list[set[int]] = []
        self._feeds = frozenset(world.outline.board.feeds.values())
        self._finishing = {
            it for it in self._places if it.may_finish or it.cls.node_facts.may_finish
        }

    @cached_property
    def _state_keys(self) -> list[Entry]:
        """The keys in which scripts note how the job stands, other than counters."""
        written = [pair for place in self._places for pair in _assignments(place)]
        counted = {entry for entry, assignment in written if is_counting(assignment)}
        return [entry for entry, _ in written if entry in self._readers and entry not in counted]

    def growing(self, claim: Claim, more: Collection[Place]) -> Iterator[Slice]:
        """Yield ever larger slices. The later ones keep `more`, and the last the whole tree."""
        named = {*self._at(claim.nodes), *self._at(claim.others)}
        named |= {it for it in self._finishing if not named.isdisjoint(it.upwards())}
        readers = self.readers_of(self._keys(claim))
        for guards in self.near(readers, with_those_above(named)):
            yield self.cut(claim, (*named, *guards))
        cut = self.cut(claim, (*named, *readers))
        yield cut
        if len(cut.kept) > max(_MANY / 2, len(self._places) / 2):  # all the rules can share this
            yield self.cut(claim, self._places, self._state_keys)
        yield cut._replace(counting=Counting.RELATED)
        for _ in range(2):
            if len((cut := self.cut(claim, (*cut.kept, *more), follows_all=True)).kept) > _MANY:
                break  # then the next is hardly larger, and the rules share it
            readers = self.readers_of(it for it in cut.followed if not isinstance(it, Feed))
            yield (cut := self.cut(claim, (*cut.kept, *readers), follows_all=True))
        peers = [it for each in self.claims if each.rule.script for it in self._at(each.nodes)]
        cut = self.cut(claim, {*named, *self._sharing, *peers}, follows_all=True)
        if len(cut.kept) < len(self._places) * _MOST:
            yield from (cut, cut._replace(counting=Counting.RELATED))
        yield self.cut(claim, self._places, self._state_keys)
        yield (cut := self.cut(claim, self._places, follows_all=True))
        yield cut._replace(counting=Counting.RELATED)
        yield cut._replace(counting=Counting.EXACT)

    def _keys(self, claim: Claim) -> set[Entry]:
        return self._world.analysis.reads(claim.rule.script)

    def readers_of(self, entries: Iterable[Entry]) -> set[Place]:
        """Return the nodes whose answers may depend on these entries."""
        return {place for entry in entries for place in self._readers.get(entry, ())}

    def near(self, guards: set[Place], spine: set[Place]) -> list[set[Place]]:
        """Return some of the guards. Those that matter are usually close to the way to the node."""
        if len(guards) <= _FEW:
            return [guards]
        nearest = {each for each in guards if each in spine or each.parent in spine}
        return [nearest, nearest | {it for it in guards if it.parent and it.parent.parent in spine}]

    def cut(
        self,
        claim: Claim,
        seeds: Iterable[Place],
        keys: Iterable[Entry] = (),
        follows_all: bool = False,
        top: Place | None = None,
    ) -> Slice:
        """Return the smallest slice that has these nodes.

        It follows the claim's keys and their sources, or else all that it reads.
        """
        kept, followed = set[Place](), set[Entry]()
        root = top or self._places[0]
        places, entries = [root, *seeds], [*self._keys(claim), *keys]
        while places or entries:
            if entries and (entry := entries.pop()) not in followed:
                followed.add(entry)
                for writer in self._world.outline.writers.get(entry, ()):
                    places.append(writer)
                    entries += _sources_of(entry, writer) if writer.is_in(root) else ()
            elif places and (place := places.pop()) not in kept and place.is_in(root):
                kept.add(place)
                places += [*filter(None, [place.parent]), *self._companions(place)]
                entries += _deciding(place) if follows_all else self._needed(place)
        return Slice(claim, frozenset(kept), frozenset(followed), top=top)

    def _companions(self, place: Place) -> Iterator[Place]:
        """Yield a Resumable's ways back. For a branch that makes one due, yield its actions."""
        if place.cls.node_facts.pauses_child:
            yield from place.children[1:]
        if place in self._departures:
            yield from (each for each in place.downwards() if each.cls.node_acts())

    def _needed(self, place: Place) -> Iterator[Entry]:
        """Yield the entries that cost little to follow, or without which a node has no meaning."""
        yield from place.handed_entries() if place.is_explored else ()
        for feed in (it for it in place.reads if isinstance(it, Feed)):
            choosers = behind(feed, place.board)[1:]
            yield from (it for it in choosers if it not in self._world.outline.writers)

    def search(self, cut: Slice) -> Search:
        """Return a search of a slice. A large one is shared by all the `claims` that it suits."""
        is_shared = cut.claim in self.claims and len(cut.kept) > len(self._places) / 2
        if not is_shared or cut.claim.rule.kind is Kind.ONLY_AFTER or self._finishing:
            return self._new_search(cut)
        kinds = Kind.ONLY_WHILE, cut.claim.rule.kind  # the others make it try more failures
        claims = [
            each
            for each in self.claims
            if each.rule.kind in kinds and self._keys(each) <= cut.followed | self._feeds
            if each.rule.script is not None and cut.kept.issuperset(self._at(each.nodes))
        ]
        name = cut.kept, cut.followed - self._feeds, cut.counting
        if name not in self._shared or cut.claim not in self._shared[name].claims:
            self._shared[name] = _Shared(claims, cut, search := self._new_search(cut))
            search.machine.judge(*{it.rule.name: it for it in (cut.claim, *claims)}.values())
        return self._shared[name].search

    def _new_search(self, cut: Slice) -> Search:
        search = Search(self.machine(cut))
        if len(cut.kept) == len(self._places):
            self._entered.append(search.entered)
        return search

    def may_run(self, place: Place) -> bool:
        """Tell whether a search of the whole tree has reached a node."""
        return any(place.uid in entered for entered in self._entered)

    def shared_with(self, claim: Claim) -> Iterator[tuple[Slice, Search]]:
        """Yield the searches that were begun for any claim, and may yet prove this one."""
        for claims, cut, search in list(self._shared.values()):
            if claim.rule.name not in search.runs and claim in claims:
                yield cut._replace(claim=claim), search

    def machine(self, cut: Slice, is_wary: bool = False, only_likely: bool = False) -> Machine:
        """Build a slice. If it `is_wary`, it follows no key that is exposed."""
        world = self._world
        changing, doubted = world.outline.first_values, world.analysis.exposed if is_wary else ()

        def follows(entry: Entry) -> bool:
            return (entry in cut.followed or entry not in changing) and entry not in doubted

        mode = Mode(follows, cut.counting, False, only_likely, len(cut.kept) == len(self._places))
        marks = None if cut.counting is Counting.EXACT else self._marks(cut)
        root = self._part(cut.top or self._places[0], cut, mode)
        if (above := root.place.parent) is not None:
            root = Part(above, AnyAbove, NodeDef("", AnyAbove), [root])
        followed = sorted(filter(follows, cut.followed), key=lambda entry: entry.key)
        machine = Machine(world, root, mode, followed, marks)
        machine.judge(cut.claim)
        return machine

    def _marks(self, cut: Slice) -> list[int]:
        """Return the numbers that a counter may be compared with, and their neighbours."""
        uses = [use for place in cut.kept for use in place.deciding_uses()]
        arguments = [cut.claim.rule.script, *(use.argument for use in uses)]
        entries = (*cut.followed, *(entry for use in uses for entry in use.sources))
        numbers = [self._world.outline.first_values.get(it, it.value) for it in entries]
        for argument in filter(None, arguments):
            inside = syntax.walk(*argument.statements) if isinstance(argument, Program) else ()
            numbers += [each.value for each in inside if isinstance(each, syntax.Number)]
            numbers.append(parse_number(argument.text))
        numbers = [it for it in (0, *numbers) if isinstance(it, int | float) and math.isfinite(it)]
        return sorted({scaled(math.floor(it) + step) for it in numbers for step in (-1, 0, 1)})

    def _part(self, place: Place, cut: Slice, mode: Mode) -> Part:
        summaries, claim = self._summaries[mode.only_likely], cut.claim
        named = {*claim.nodes, *claim.others}
        children = []
        for is_own, group in groupby(place.children, lambda it: it in cut.kept or it.uid in named):
            members = list(group)
            if not is_own and can_regroup(place):
                children.append(Part.summary(members, summaries.of_siblings(place, members)))
                continue
            for child in members:
                if child in cut.kept:
                    children.append(self._part(child, cut, mode))
                else:
                    is_lifted = claim.is_lifted and child.uid in named
                    children.append(
                        Part.summary([child], ANYTHING if is_lifted else summaries.of(child))
                    )
        return Part.in_proof(place, self._world, mode, children)


def _deciding(place: Place) -> set[Entry]:
    return {entry for use in place.deciding_uses() for entry in inputs_of(use, place.board)}


def _assignments(place: Place) -> Iterator[tuple[Entry, syntax.Assignment]]:
    """Yield those in a node's scripts, each with the entry that it writes."""
    for use in place.deciding_uses():
        inside = syntax.walk(*use.argument.statements) if isinstance(use.argument, Program) else ()
        for each in inside:
            if isinstance(each, syntax.Assignment):
                yield use.writes[each.key], each


def _sources_of(entry: Entry, writer: Place) -> set[Entry]:
    """Return the entries from which a node makes what it writes to one."""
    uses = writer.deciding_uses()
    if values := [it.value for target, it in _assignments(writer) if target is entry]:
        keys = {it.key for it in syntax.walk(*values) if isinstance(it, syntax.Name)}
        reads = (pair for use in uses for pair in use.reads.items())
        sources = {it for key, read in reads if key in keys for it in read.sources()}
    else:
        sources = {it for use in uses if use.port is not None for it in use.sources}
    return {each for source in sources for each in behind(source, writer.board)}
