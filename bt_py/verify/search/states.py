"""The state of a tree between two ticks, in slots, and which of them a tick has used.

One slot has the nodes. Each Resumable's work has another while it is paused, and so has each key.
Most ticks use few of them. What such a tick does is the same whatever the others hold.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

from bt_py.core.data.blackboard import Entry
from bt_py.core.engine.gap_rules import below
from bt_py.core.status import RUNNING
from bt_py.nodes.resumable import Resumable
from bt_py.verify.search.freezing import Freezer, NodeCodec, NodeParts, thaw
from bt_py.verify.symbolic.knowledge import Knowledge, SavedKnowledge

NODES: Final = 0
"""The slot that every tick uses."""
_IDS_PER_SLOT = 2**24


class Nodes(NamedTuple):
    """What the slot NODES holds."""

    parts: NodeParts
    more: tuple[Any, ...]
    gaps: Any
    departed: frozenset[int]


@dataclass(eq=False, frozen=True)
class Content:
    """What one slot holds, or several if something is known of their Unknown values together."""

    slots: Mapping[int, tuple[Any, tuple[int, ...]]]
    """Each one's frozen value, and the ids of the Unknowns in that."""
    knowledge: SavedKnowledge | None
    shape: int
    """Is the same for contents that differ only in their knowledge."""


Saved = tuple[Content, ...]
"""By slot. Equal contents are one object, so states are quick to compare."""


def nodes_in(state: Saved) -> Nodes:
    """Return what a state has in the slot NODES."""
    nodes: Nodes = state[NODES].slots[NODES][0]
    return nodes


class StateCodec:
    """Keeps some nodes and entries. `on_use` hears of a tick's first use of a slot's content."""

    def __init__(
        self,
        nodes: NodeCodec,
        pausers: Sequence[Resumable],
        entries: Sequence[Entry],
        freezer: Freezer,
        known: Knowledge,
        on_use: Callable[[int], None],
    ) -> None:
        self.nodes, self._freezer, self._known, self._on_use = nodes, freezer, known, on_use
        self._works = {
            pauser: (slot, {node.uid for node in below([pauser.child])})
            for slot, pauser in enumerate(sorted(pausers, key=lambda it: -it.uid), NODES + 1)
        }
        """The slot and the uids of each one's work. One within another comes first."""
        self.entries = dict(enumerate(entries, len(pausers) + 1))
        """By slot."""
        self._slot_of_entry = {entry: slot for slot, entry in self.entries.items()}
        members = {"__slots__": (), "codec": self}
        classes = {it: type(it.__name__, (_Unused, it), members) for it in set(map(type, entries))}
        self._unused_classes = [(it, classes[type(it)]) for it in entries]
        self._contents: dict[Hashable, Content] = {}
        self._shapes: dict[Hashable, int] = {}
        self._state: Sequence[Any] = [None] * (1 + len(pausers) + len(entries))
        self._used = {*range(NODES + 1, len(self._state))}

    def restore(self, state: Saved) -> None:
        """Go back to a saved state. The other slots are loaded when something asks for them."""
        self._state, self._used = state, set()
        self._known.clear()
        for entry, cls in self._unused_classes:
            entry.__class__ = cls
            entry.version += 1
        self._load(state[NODES])
        nodes, ids = state[NODES].slots[NODES]
        self.nodes.restore(nodes.parts, ids)

    def use_entry(self, entry: Entry) -> None:
        """Give an entry its value, unless it has it."""
        if isinstance(entry, _Unused):
            self._on_use(slot := self._slot_of_entry[entry])
            self._load(self._state[slot])

    def use_work(self, pauser: Resumable) -> None:
        """Restore the nodes of a Resumable's work, unless they are there."""
        if pauser.child.awaits_resume:
            self._on_use(slot := self._works[pauser][0])
            self.nodes.load(self._state[slot].slots[slot][0])
            self._used.add(slot)

    def _load(self, content: Content) -> None:
        if content.knowledge is not None:
            self._known.load(content.knowledge)
        for slot, (frozen, ids) in content.slots.items():
            if entry := self.entries.get(slot):
                entry.__class__ = type(entry).__bases__[-1]
                entry.value = thaw(frozen, ids)
                self._used.add(slot)

    def release_entries(self) -> None:
        """End a tick. Other machines share the entries."""
        for entry, cls in self._unused_classes:
            if type(entry) is cls:
                entry.__class__ = cls.__bases__[-1]

    def used(self) -> Hashable:
        """Return which slots this tick has used so far."""
        return frozenset(self._used)

    def save(
        self,
        marks: Sequence[int] | None,
        more: Iterable[Any] = (),
        gaps: Any = (),
        departed: frozenset[int] = frozenset(),
        entering: Resumable | None = None,
    ) -> Saved:
        """Return the state as it is now, with some `more` values. Call this after every tick.

        In the middle of a tick, the work of the Resumable that it is `entering` counts as paused.
        """
        freezer, frozen = self._freezer, dict[int, Any]()
        freezer.unknowns = {}
        parts = self.nodes.save()
        for pauser, (slot, uids) in self._works.items():
            work, frozen[slot] = pauser.child, ()
            is_there = work._last_status is RUNNING and not work.awaits_resume
            if is_there and (pauser.interrupted or pauser is entering) and not freezer.unknowns:
                frozen[slot] = tuple([it for it in parts if it[0] in uids])
                others = [it for it in parts if it[0] not in uids]
                parts = tuple(sorted([*others, (work.uid, self.nodes.shell_of(work))]))
            elif slot not in self._used:
                del frozen[slot]
        frozen[NODES] = Nodes(parts, tuple(map(freezer.freeze, more)), gaps, departed)
        unknowns = {NODES: freezer.unknowns} if freezer.unknowns else {}
        for slot in sorted(self._used.intersection(self.entries)):
            freezer.unknowns = {}
            frozen[slot] = freezer.freeze(self.entries[slot].value)
            if freezer.unknowns:
                unknowns[slot] = freezer.unknowns
        state = list(self._state)
        for slot, value in frozen.items():
            if slot not in unknowns:
                state[slot] = self._content(((slot, (value, ())),), None)
        for slots in self._related(unknowns, marks):
            ids = _numbered([unknowns[it] for it in slots], first := _IDS_PER_SLOT * (slots[0] + 1))
            held = tuple((it, (frozen[it], tuple(map(ids.get, unknowns[it])))) for it in slots)
            content = self._content(held, self._known.save(ids, first, marks))
            for slot in slots:
                state[slot] = content
        return tuple(state)

    def _related(
        self, unknowns: Mapping[int, Iterable[int]], marks: Sequence[int] | None
    ) -> list[list[int]]:
        """Return these slots in groups, so that no fact is about the values of two groups."""
        if len(unknowns) < 2:
            return [[slot] for slot in unknowns]
        ids = _numbered(unknowns.values(), 1)
        of_slot = {slot: {ids[it] for it in values} for slot, values in unknowns.items()}
        groups: list[set[int]] = []
        for link in (*of_slot.values(), *self._known.save(ids, 1, marks).links()):
            joined = link.union(*(it for it in groups if it & link))
            groups = [*(it for it in groups if not it & link), joined]
        return [[slot for slot, own in of_slot.items() if own <= group] for group in groups]

    def _content(self, held: tuple[Any, ...], knowledge: SavedKnowledge | None) -> Content:
        if (content := self._contents.get((held, knowledge))) is None:
            shape = self._shapes.setdefault(held, len(self._shapes))
            content = self._contents[held, knowledge] = Content(dict(held), knowledge, shape)
        return content


def _numbered(lists: Iterable[Iterable[int]], first: int) -> dict[int, int]:
    distinct = dict.fromkeys(each for values in lists for each in values)
    return {each: number for number, each in enumerate(distinct, first)}


class _Unused:
    """Is part of an entry's class until the tick first asks for its value, as all code must."""

    __slots__ = ()
    codec: StateCodec

    @property
    def value(self: Any) -> Any:
        self.codec.use_entry(self)
        return self.value

    @value.setter
    def value(self: Any, value: Any) -> None:
        self.codec.use_entry(self)
        self.value = value
