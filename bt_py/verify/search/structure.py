"""Small slices that prove a rule from the shape of the tree: by a guard, or by two branches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy

from bt_py.nodes.branches import IfThenElse, TryCatch, WhileDoElse
from bt_py.nodes.navigation import RecoveryNode
from bt_py.nodes.resumable import Resumable, WayBack
from bt_py.script import syntax
from bt_py.verify.model.outline import Place, with_those_above
from bt_py.verify.rules import Claim, Kind
from bt_py.verify.search.above import can_stand_alone
from bt_py.verify.search.failures import CHAINS
from bt_py.verify.search.slices import Slice, Slicer
from bt_py.verify.search.world import World
from bt_py.verify.watcher import may_finish, runs_only_if_running

_ONE_AT_A_TIME = (*CHAINS, IfThenElse, WhileDoElse, RecoveryNode)
_LARGE = 40
"""A slice with so many nodes, and most of the tree, is left to the searches that rules share."""


class Structure:
    """A node runs only while the branch around it does, and a guard decides about that branch."""

    def __init__(self, claim: Claim, world: World, slicer: Slicer) -> None:
        self._claim, self._world, self._slicer = claim, world, slicer
        self._nodes, self._others = map(world.outline.at, (claim.nodes, claim.others))

    def parts(self) -> list[Claim]:
        """Return claims that together say what the rule does, or none if no such proof suits it."""
        claim, script = self._claim, self._claim.rule.script
        named = [*self._nodes, *self._others] if claim.rule.kind is Kind.NEVER_WITH else self._nodes
        if claim.rule.kind not in (Kind.ONLY_WHILE, Kind.GUARDED_BY, Kind.NEVER_WITH):
            return []
        if any(map(_ticks_in_halt, with_those_above(named))):
            return []
        if any(may_finish(each.spec) for each in named):
            return []
        if script is None or len(script.statements) > 1:
            return [claim]
        return [_with_test(claim, test) for test in _conjuncts(script.statements[0])]

    def are_apart(self) -> bool:
        """Tell whether the nodes of a `never_with` meet only where one child runs at a time."""
        if self._claim.rule.kind is not Kind.NEVER_WITH or not self.parts():
            return False
        named = {*self._nodes, *self._others}
        forks = Counter(place.parent for place in with_those_above(named) if place.parent)
        one, other = with_those_above(self._nodes), with_those_above(self._others)
        return named.isdisjoint(forks) and all(
            count == 1 or _runs_one_child(fork) or fork not in one or fork not in other
            for fork, count in forks.items()
        )

    def slices(self, part: Claim, left: Collection[Place]) -> Iterator[Slice]:
        """Yield slices that may prove a part for the first of the nodes that are left, and more."""
        if part.rule.kind is Kind.NEVER_WITH:
            spines = with_those_above(self._nodes), with_those_above(self._others)
            shared = spines[0] & spines[1]
            if shared and shared.isdisjoint((*self._nodes, *self._others)):
                one, other = ([it for it in way - shared if it.parent in shared] for way in spines)
                yield self._slicer.cut(Claim(part.rule, _uids(one), _uids(other)), shared)
            return
        keys = self._world.analysis.reads(part.rule.script)
        writers = {it for entry in keys for it in self._world.outline.writers.get(entry, ())}
        guards = {*self._others, *self._slicer.readers_of(keys), *writers}
        most = max(_LARGE, len(self._world.outline.places) * 3 / 4)
        for branch in min(left, key=lambda it: it.uid).upwards():
            cuts = self._around(part, branch, left, guards, writers)
            yield from (cut for cut in cuts if len(cut.kept) < most)

    def _around(
        self,
        part: Claim,
        branch: Place,
        left: Collection[Place],
        guards: set[Place],
        writers: Collection[Place],
    ) -> Iterator[Slice]:
        """Yield those that rest on a branch's own conditions, its parent's, or earlier siblings."""
        fork = branch.parent or branch
        before = {it for it in guards if it.is_in(fork) and it.uid <= branch.uid}
        if not before:
            return
        nodes = [it for it in left if it.is_in(fork)]
        spine = with_those_above(nodes)
        tops = [it for it in fork.children if it in spine] if branch.parent else [branch]
        waits = all(runs_only_if_running(it.spec) for it in nodes)
        is_alone = can_stand_alone(fork, writers) and (waits or not writers)
        part = part._replace(others=_uids(others := before.intersection(self._others)))
        for near in self._slicer.near(before, {*fork.upwards()}):
            seeds = (fork, *near, *others)
            lifted = part._replace(nodes=_uids(tops), is_lifted=True)
            cut = self._slicer.cut(lifted, seeds, top=fork)
            if not is_alone or any(it.cls is WayBack for it in cut.kept):
                yield self._slicer.cut(lifted, seeds)
                continue
            yield cut
            if writers:  # the branch may change the keys after the node has ended
                own = part._replace(nodes=_uids(nodes))
                cut = self._slicer.cut(own, (*seeds, *nodes), top=fork)
                if not any(it.cls is WayBack for it in cut.kept):
                    yield cut


def joined(parts: Sequence[Claim]) -> Claim:
    """Return one claim for some of a rule's parts."""
    tests = tuple(part.rule.script.statements[0] for part in parts if part.rule.script)
    if len(parts) == 1:
        return parts[0]
    return _with_test(parts[0], syntax.Binary(tests, ("&&",) * (len(tests) - 1)))


def _with_test(claim: Claim, test: syntax.Expression) -> Claim:
    """Its script keeps the text of the whole rule, for messages."""
    script = copy(claim.rule.script)
    assert script is not None
    script.statements = (test,)
    return claim._replace(rule=claim.rule._replace(script=script))


def _conjuncts(test: syntax.Expression) -> list[syntax.Expression]:
    if isinstance(test, syntax.Binary) and set(test.symbols) == {"&&"}:
        return [each for operand in test.operands for each in _conjuncts(operand)]
    return [test]


def _ticks_in_halt(place: Place) -> bool:
    return issubclass(place.cls, TryCatch) and "catch_on_halt" in place.spec.ports


def _runs_one_child(place: Place) -> bool:
    return place.cls in _ONE_AT_A_TIME or (place.cls is Resumable and len(place.children) == 2)


def _uids(places: Iterable[Place]) -> tuple[int, ...]:
    return tuple(sorted(place.uid for place in places))
