"""Saving and restoring the declared state of nodes, many thousand times a second.

Unlike a Snapshot, this suits only the tree that it came from, and it drops failures' reasons.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import AS_IT_IS, MOMENT, Codec
from bt_py.core.result import Failure, lacks_data
from bt_py.core.status import IDLE, RUNNING, Status
from bt_py.nodes.leaves import WaitUntil
from bt_py.nodes.navigation import Overruled
from bt_py.verify.search.feeds import Moment
from bt_py.verify.symbolic.knowledge import Knowledge, Unknown
from bt_py.verify.symbolic.scripts import Later

NodePart = tuple[Any, ...]
"""A node's status, its flags, its failure and its State."""
NodeParts = tuple[tuple[int, NodePart], ...]
"""By uid, for the nodes that are not as they were at first."""
_STATUSES = {status.value: status for status in Status}
_AS_THEY_ARE = frozenset((int, str, type(None), frozenset, type(MISSING)))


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


class Freezer:
    """Makes values hashable. An Unknown becomes its position in `unknowns`."""

    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self.unknowns: dict[int, int] = {}

    def freeze(self, value: Any) -> Any:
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
            return kind, self.unknowns.setdefault(value, len(self.unknowns))
        if kind is float:
            return kind, value.hex()  # so that NaN equals itself
        if kind is Moment:
            return kind, value.is_over
        if isinstance(value, Failure):
            return kind, value.no_data
        if kind is Later or isinstance(value, Wrapped):
            return self.freeze(value.value)
        if kind is list or kind is tuple:
            return kind, tuple(map(self.freeze, value))
        if kind is dict:
            return kind, tuple((key, self.freeze(each)) for key, each in value.items())
        return frozenset(value) if kind is set else (_Same, _Same(value))


def thaw(frozen: Any, ids: Sequence[int], node: Any = None) -> Any:
    """Undo `freeze`. `ids` has the id for each position of an Unknown."""
    if type(frozen) is not tuple:
        return frozen
    kind, contents = frozen
    if kind is bool:
        return contents
    if kind is Unknown:
        return Unknown(ids[contents])
    if kind is Status:
        return _STATUSES[contents]
    if kind is float:
        return float.fromhex(contents)
    if kind is Moment:
        moment = Moment()
        moment.is_over = contents
        return moment
    if kind is list or kind is tuple:
        return kind([thaw(each, ids, node) for each in contents])
    if kind is dict:
        return {key: thaw(each, ids, node) for key, each in contents}
    return contents.value if kind is _Same else kind(node, "", contents)


class _Layout(NamedTuple):
    node: Node
    fields: list[tuple[str, Codec | None]]
    has_codec: bool
    """Whether its State may differ although it is saved as the same, as an Unknown count does."""


class NodeCodec:
    """Keeps these nodes. `ignored` names, by node, State that cannot matter.

    Of the nodes in `of_one_kind` it forgets whether they have failed or wait for lack of data.
    To save time it looks only at the nodes in `touched`, and at those that are not as at first.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        ignored: Mapping[Node, str],
        freezer: Freezer,
        of_one_kind: Collection[int] = (),
    ) -> None:
        self._freeze, self._of_one_kind = freezer.freeze, of_one_kind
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
        self._first = {uid: self._part(uid) for uid in self._layouts}
        self._current: dict[int, NodePart] = {}
        self.touched: set[int] = set()
        """The uids of the nodes that have run since the last restore."""

    def _part(self, uid: int) -> NodePart:
        node, fields, _ = self._layouts[uid]
        status, failure = node._last_status, node._last_failure
        forgets = uid in self._of_one_kind and (status is IDLE or status is RUNNING)
        if failure is not None:
            forgets_it = forgets and type(failure) is not Overruled
            is_earlier = status is RUNNING and not lacks_data(failure)  # nobody asks for that
            failure = None if forgets_it or is_earlier else self._freeze(failure)
        part = [status._value_, node.awaits_resume, node._has_raised, failure]
        for name, codec in fields:
            value = getattr(node, name) if codec is None else codec.save(node, getattr(node, name))
            if forgets and name == "missing" and type(node) is WaitUntil:
                value = ""
            elif forgets and name == "passed" and lacks_data(value):
                value = Failure(node, "")
            part.append(value if type(value) in _AS_THEY_ARE else self._freeze(value))
        return tuple(part)

    def save(self) -> NodeParts:
        """Return the nodes as they are now. Call this after every tick."""
        first = self._first
        self.touched.update(self._current)
        parts = ((uid, self._part(uid)) for uid in sorted(self.touched))
        self._current = {uid: part for uid, part in parts if part != first[uid]}
        return tuple(self._current.items())

    def forget(self) -> None:
        """Call this in the place of `save`, if nothing need be saved."""
        self._current = dict.fromkeys((*self._current, *self.touched), ())

    def restore(self, saved: NodeParts, ids: Sequence[int]) -> None:
        """Go back to what was saved."""
        wanted = dict(saved)
        reset = [(uid, self._first[uid]) for uid in self._current if uid not in wanted]
        self.load((*saved, *reset), ids)
        self._current = wanted
        self.touched.clear()

    def load(self, parts: NodeParts, ids: Sequence[int] = ()) -> None:
        """Restore some of the nodes."""
        for uid, part in parts:
            node, fields, has_codec = self._layouts[uid]
            if part == self._current.get(uid) and not has_codec:
                continue
            self._current[uid] = part
            status, node.awaits_resume, node._has_raised, failure, *values = part
            node._last_status, node._last_failure = _STATUSES[status], thaw(failure, ids, node)
            for (name, codec), frozen in zip(fields, values, strict=True):
                value = thaw(frozen, ids, node)
                setattr(node, name, value if codec is None else codec.load(node, value))
            node._after_restore()

    def shell_of(self, work: Node) -> NodePart:
        """Return a part that stands for a whole RUNNING branch, until that is ticked again.

        It has `awaits_resume`, so no halt and no rule looks below it.
        """
        is_blind = lacks_data(work._last_failure) or work._unanswered() is not None
        failure = (Failure, True) if is_blind and work.uid not in self._of_one_kind else None
        return RUNNING.value, True, False, failure, *self._first[work.uid][4:]
