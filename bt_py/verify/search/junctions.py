"""The place where a tick enters the work of a Resumable.

Many ways lead there: through each kind of guard, and from each way back. A proof cuts the tick in
two at that place, so that it tries what the work does only once for all of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from bt_py.core.selection import ancestors
from bt_py.nodes.controls import Parallel, ParallelAll
from bt_py.nodes.decorators import SubTree
from bt_py.nodes.resumable import Resumable
from bt_py.verify.model.outcomes import Outcome
from bt_py.verify.rules import Claim
from bt_py.verify.search.failures import CHAINS
from bt_py.verify.search.freezing import thaw
from bt_py.verify.search.observers import Answer
from bt_py.verify.search.states import NODES, Saved
from bt_py.verify.search.world import World
from bt_py.verify.symbolic.scripts import Later
from bt_py.verify.watcher import NodeObserver

_GO_BY_ANSWERS = (*CHAINS, Parallel, ParallelAll, SubTree, Resumable)
"""What these are in the middle of follows from their State and their children's answers."""


class Junction:
    """Describes the middle of a tick there."""

    def __init__(self, pauser: Resumable, world: World) -> None:
        self._world, self._uid = world, pauser.uid
        above = (it for it in ancestors(pauser) if type(it) is not Resumable)
        self._siblings = {child.uid for control in above for child in control.children}
        places = [*world.place_of(pauser).upwards(), *world.outline.places[pauser.uid :]]
        self._read_later = {entry.key for place in places for entry in place.reads}

    @staticmethod
    def suits(pauser: Resumable, world: World) -> bool:
        """Tell whether the state in the middle of a tick can say all about the controls above."""
        return all(
            type(node) in _GO_BY_ANSWERS and not any(it.reads for it in world.place_of(node).ports)
            for node in ancestors(pauser)
        )

    def forget_readings(self, claims: Iterable[Claim]) -> None:
        """Forget those of the feeds that only earlier nodes read."""
        world = self._world
        reads = (entry.key for it in claims for entry in world.analysis.reads(it.rule.script))
        wanted = self._read_later.union(reads)
        world.readings = {it: world.readings[it] for it in world.readings if it[0] in wanted}

    def describe(self, answers: Sequence[Answer], watching: Iterable[NodeObserver]) -> list[Any]:
        """Return all that the rest of the tick can depend on, besides nodes and keys."""
        world = self._world
        return [
            [[name, each.value, each.age, each.is_new] for name, each in world.readings.items()],
            self._uid,
            [(uid, Outcome.of(it).value) for uid, it, _ in answers if uid in self._siblings],
            [each.describe() for each in watching],
            world.gaps.stepping_over,
            world.context.retries_left == 0,
        ]

    def rename_readings(self, middle: Saved) -> None:
        """Give the Unknown values in the readings the ids that they have in a restored state."""
        nodes, ids = middle[NODES].slots[NODES]
        pairs = zip(self._world.readings.values(), thaw(nodes.more[0], ids), strict=True)
        self._world.readings = {
            name: reading if type(reading.value) is Later else reading._replace(value=value)
            for reading, (name, value, *_) in pairs
        }
