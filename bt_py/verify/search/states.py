"""Saving and restoring the declared state of nodes, many thousand times a second.

Unlike a Snapshot, this suits only the tree that it came from, and it drops failures' reasons.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import AS_IT_IS, MOMENT, Codec
from bt_py.core.result import Failure, lacks_data
from bt_py.core.status import Status
from bt_py.nodes.leaves import WaitUntil
from bt_py.verify.search.feeds import Moment
from bt_py.verify.symbolic.knowledge import Knowledge, SavedKnowledge, Unknown
from bt_py.verify.symbolic.scripts import Later

NodePart = tuple[Any, ...]
"""A node's status, its flags, its failure and its State."""
_STATUSES = {status.value: status for status in Status}
_AS_THEY_ARE = frozenset((int, str, type(None), frozenset, type(MISSING)))


class Saved(NamedTuple):
    """The state of a tree between two ticks."""

    nodes: tuple[tuple[int, NodePart], ...]
    """By uid, for the nodes that are not as they were at first."""
    values: tuple[Hashable, ...]
    knowledge: SavedKnowledge
    more: Hashable
    gaps: Any = ()


class Wrapped:
    """Stands in a node's State for its `value`, during a tick."""

    value: Any = 0


class _Same:
    """Holds an object that is the same only as itself."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def _thaw(frozen: Any, node: Any) -> Any:
    if type(frozen) is not tuple:
        return frozen
    kind, contents = frozen
    if kind is bool or kind is Unknown:
        return kind(contents)
    if kind is Status:
        return _STATUSES[contents]
    if kind is float:
        return float.fromhex(contents)
    if kind is Moment:
        moment = Moment()
        moment.is_over = contents
        return moment
    if kind is list or kind is tuple:
        return kind([_thaw(each, node) for each in contents])
    if kind is dict:
        return {key: _thaw(each, node) for key, each in contents}
    return contents.value if kind is _Same else kind(node, "", contents)


class _Layout(NamedTuple):
    node: Node
    fields: list[tuple[str, Codec | None]]
    has_codec: bool
    """Whether its State may differ although it is saved as the same, as an Unknown count does."""


class StateCodec:
    """Keeps these nodes and entries. `ignored` names, by node, State that cannot matter.

    Of the nodes in `of_one_kind` it forgets whether they have failed or wait for lack of data.
    To save time it looks only at the nodes in `touched`, and at those that are not as at first.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        entries: Sequence[Entry],
        ignored: Mapping[Node, str],
        known: Knowledge,
        of_one_kind: Collection[int] = (),
    ) -> None:
        self._entries, self._known, self._of_one_kind = entries, known, of_one_kind
        self._layouts: dict[int, _Layout] = {}
        for node in nodes:
            codecs = {name: each.codec for name, each in node.declared_state.items()}
            fields = [
                (name, None if codec in (AS_IT_IS, MOMENT) else codec)
                for name, codec in codecs.items()
                if name != ignored.get(node)
            ]
            has_codec = "count" in codecs or any(it is not AS_IT_IS for it in codecs.values())
            self._layouts[node.uid] = _Layout(node, fields, has_codec)
        self._ids: dict[int, int] = {}
        self._first = {uid: self._part(uid) for uid in self._layouts}
        self._current: dict[int, NodePart] = {}
        self.touched: set[int] = set()
        """The uids of the nodes that have run since the last restore."""

    def _freeze(self, value: Any) -> Any:
        """Return a value itself, or a tuple of its type and its contents."""
        kind = type(value)
        if kind in _AS_THEY_ARE or isinstance(value, Node):
            return value
        if kind is bool:
            return kind, value
        if kind is Status:
            return kind, value._value_
        if kind is Unknown:
            if type(value := self._known.current(value)) is not Unknown:
                return value
            return kind, self._ids.setdefault(value, len(self._ids) + 1)
        if kind is float:
            return kind, value.hex()  # so that NaN equals itself
        if kind is Moment:
            return kind, value.is_over
        if isinstance(value, Failure):
            return kind, value.no_data
        if kind is Later or isinstance(value, Wrapped):
            return self._freeze(value.value)
        if kind is list or kind is tuple:
            return kind, tuple(map(self._freeze, value))
        if kind is dict:
            return kind, tuple((key, self._freeze(each)) for key, each in value.items())
        return frozenset(value) if kind is set else (_Same, _Same(value))

    def _part(self, uid: int) -> NodePart:
        node, fields, _ = self._layouts[uid]
        failure = node._last_failure and self._freeze(node._last_failure)
        if node._last_status is Status.RUNNING and not lacks_data(node._last_failure):
            failure = None  # of an earlier try, and nobody asks for it
        forgets = uid in self._of_one_kind and node._last_status in (Status.IDLE, Status.RUNNING)
        failure = None if forgets else failure
        part = [node._last_status._value_, node.awaits_resume, node._has_raised, failure]
        for name, codec in fields:
            value = getattr(node, name) if codec is None else codec.save(node, getattr(node, name))
            if forgets and name == "missing" and type(node) is WaitUntil:
                value = ""
            elif forgets and name == "passed" and isinstance(value, Failure):
                value = Failure(node, "")
            part.append(value if type(value) in _AS_THEY_ARE else self._freeze(value))
        return tuple(part)

    def save(self, marks: Sequence[int] | None, more: Iterable[Any] = ()) -> Saved:
        """Return the state as it is now, with some `more` values. Call this after every tick."""
        self._ids, first = {}, self._first
        self.touched.update(self._current)
        parts = ((uid, self._part(uid)) for uid in sorted(self.touched))
        self._current = {uid: part for uid, part in parts if part != first[uid]}
        values = tuple([self._freeze(entry.value) for entry in self._entries])
        more = tuple(map(self._freeze, more))
        return Saved(tuple(self._current.items()), values, self._known.save(self._ids, marks), more)

    def restore(self, saved: Saved) -> None:
        """Go back to a saved state."""
        self._known.restore(saved.knowledge)
        for entry, frozen in zip(self._entries, saved.values, strict=True):
            entry.value = _thaw(frozen, None)
            entry.version += 1
        wanted, current = dict(saved.nodes), self._current
        for uid in wanted.keys() | current.keys():
            node, fields, has_codec = self._layouts[uid]
            part = wanted.get(uid) or self._first[uid]
            if part == current.get(uid) and not has_codec:
                continue
            status, node.awaits_resume, node._has_raised, failure, *values = part
            node._last_status, node._last_failure = _STATUSES[status], _thaw(failure, node)
            for (name, codec), frozen in zip(fields, values, strict=True):
                value = _thaw(frozen, node)
                setattr(node, name, value if codec is None else codec.load(node, value))
            node._after_restore()
        self._current = wanted
        self.touched.clear()
