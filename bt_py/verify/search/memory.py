"""Remembers each tick by the slots that it has used, for all states that are alike in those.

So a pause is worked out once for all places in the work, and a step once for all values of the
keys that it does not look at.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bt_py.verify.search.machine import Machine
from bt_py.verify.search.states import NODES, Content, Saved
from bt_py.verify.search.ticks import Tick

Halves = tuple[Tick, ...]
"""A tick in one piece, or in several if it has passed junctions."""
Step = tuple[Saved | None, Halves]
"""A state that can follow, and a tick that does what leads there."""
_Changes = tuple[tuple[int, Content], ...]


class _Fork:
    """The ticks that have so far used the same slots, and found the same in them."""

    __slots__ = ("ends", "forks", "starts")

    def __init__(self) -> None:
        self.ends: dict[_Changes, Tick] = {}
        """Those that use no other slot, by what they change."""
        self.starts: dict[int, dict[tuple[int, ...], None]] = {}
        """By the slot that the others use next: the choices that they have made until then."""
        self.forks: dict[tuple[int, Content], _Fork] = {}
        """By that slot and its content: how they go on."""


class TickMemory:
    """Is good for one machine, as long as that judges the same claims and none is broken."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._root = machine, _Fork()
        self._root.starts[NODES] = {(): None}
        self._middles: set[Saved] = set()

    def steps_from(self, state: Saved | None, before: Halves = ()) -> Iterator[Sequence[Step]]:
        """Yield the step of each tick that has to be made, and then all that are remembered."""
        for found in self._ticks_from(state):
            yield [(after, (*before, tick)) for after, tick in found if not tick.is_half]
            for middle, tick in found:
                if tick.is_half and middle is not None and middle not in self._middles:
                    self._middles.add(middle)
                    yield from self.steps_from(middle, (*before, tick))

    def _ticks_from(self, state: Saved | None) -> Iterator[Sequence[tuple[Saved | None, Tick]]]:
        if state is None:
            yield from map(_as_found, self._machine.ticks(None))
            return
        found, waiting = [], [(self._root, 0)]
        while waiting:
            fork, depth = waiting.pop()
            for changes, tick in fork.ends.items():
                after = list(state)
                for slot, content in changes:
                    after[slot] = content
                found.append((tuple(after), tick))
            for slot, starts in fork.starts.items():
                if (known := fork.forks.get((slot, state[slot]))) is not None:
                    waiting.append((known, depth + 1))
                    continue
                fork.forks[slot, state[slot]] = new = _Fork()
                for tick in self._machine.ticks(state, starts=starts):
                    _remember(tick, state, new, depth)
                    yield _as_found(tick)
        if found:
            yield found


def _as_found(tick: Tick) -> Sequence[tuple[Saved | None, Tick]]:
    return () if tick.is_needless else [(tick.state, tick)]


def _remember(tick: Tick, state: Saved, fork: _Fork, depth: int) -> None:
    """File a tick under a fork that stands for its first `depth` uses."""
    way = tuple([choice.index for choice in tick.choices])
    for slot, choices in tick.uses[depth:]:
        fork.starts.setdefault(slot, {})[way[:choices]] = None
        fork = fork.forks.setdefault((slot, state[slot]), _Fork())
    if tick.state is not None and not tick.is_needless:
        changes = tuple([it for it in enumerate(tick.state) if it[1] is not state[it[0]]])
        fork.ends.setdefault(changes, tick)
