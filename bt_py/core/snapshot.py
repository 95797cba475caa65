"""A tree's whole state as one value, which can be compared, hashed and restored."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.engine.no_data import SavedGaps
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import Until
from bt_py.core.errors import TreeError
from bt_py.core.result import Failure
from bt_py.core.status import RUNNING, Status

_UNCHANGING = (bool, int, str, bytes, type(None), Enum, type)


@dataclass(frozen=True)
class SavedValue:
    """A copy of a value. Two are equal if their types and contents are."""

    fingerprint: Hashable
    value: Any = field(compare=False)
    is_copy: bool = True
    """False for what cannot be copied, such as a lock. That is the same only as itself."""

    def load(self) -> Any:
        """Return the value for a tree to use, which leaves the saved one unchanged."""
        return copy.deepcopy(self.value) if self.is_copy else self.value


class NodeNumber(NamedTuple):
    """Stands for a node in saved state, so that the state suits any tree from the same file."""

    uid: int


class SavedFailure(NamedTuple):
    """Stands for a Failure."""

    uid: int
    reason: str
    no_data: bool
    kind: type[Failure]


Saved = SavedValue | NodeNumber | SavedFailure


class NodeState(NamedTuple):
    """One node's part. `declared` has its State, in the order of `declared_state`."""

    status: Status
    awaits_resume: bool
    last_failure: Saved
    declared: tuple[Saved, ...]


class Snapshot(NamedTuple):
    """The nodes, parents first, and each blackboard's values. Feeds are not the tree's own."""

    ids: tuple[str, ...]
    nodes: tuple[NodeState, ...]
    blackboards: tuple[tuple[tuple[str, SavedValue], ...], ...]
    gaps: SavedGaps = ()


def take_snapshot(nodes: Sequence[Node]) -> Snapshot:
    """Save the state of a tree with these nodes."""
    boards = tuple(
        tuple(
            (key, _save_value(entry.value))
            for key, entry in sorted(own_entries(board))
            if entry.value is not MISSING
        )
        for board in blackboards_of(nodes).values()
    )
    states = tuple(read_node(node, _save_value) for node in nodes)
    return Snapshot(_ids(nodes), states, boards, nodes[0].context.gaps.save())


def check_fit(nodes: Sequence[Node], snapshot: Snapshot) -> None:
    """Raise unless the snapshot is of a tree with these nodes."""
    if snapshot.ids != _ids(nodes):
        raise TreeError("this snapshot is of another tree")


def restore_snapshot(nodes: Sequence[Node], snapshot: Snapshot) -> None:
    """Give a halted tree with these nodes the saved state."""
    for board, saved in zip(blackboards_of(nodes).values(), snapshot.blackboards, strict=True):
        for _, entry in own_entries(board):
            if entry.key not in board.data:  # which an older snapshot may lack
                entry.set(MISSING)
        for key, value in saved:
            board.entries.setdefault(key, Entry(key)).load(value.load())
    restore_nodes(nodes, snapshot.nodes)
    nodes[0].context.gaps.restore(snapshot.gaps, nodes)


def restore_nodes(nodes: Sequence[Node], states: Sequence[NodeState]) -> None:
    """Do that for the nodes alone. Their blackboards must have been restored first."""
    for node, state in zip(nodes, states, strict=True):
        node._last_status, node.awaits_resume = state.status, state.awaits_resume
        node._last_failure = _load(state.last_failure, nodes)
        for (name, declared), each in zip(node.declared_state.items(), state.declared, strict=True):
            setattr(node, name, declared.codec.load(node, _load(each, nodes)))
        node._after_restore()


def _ids(nodes: Sequence[Node]) -> tuple[str, ...]:
    return tuple(f"{node.spec.id}/{len(node.children)}" for node in nodes)


def blackboards_of(nodes: Sequence[Node]) -> dict[int, Blackboard]:
    """Return a tree's blackboards, the root's first, each by the uid of its topmost node."""
    return {
        node.uid: node.blackboard
        for node in nodes
        if node.parent is None or node.blackboard is not node.parent.blackboard
    }


def own_entries(board: Blackboard) -> Iterator[tuple[str, Entry]]:
    """Return a blackboard's entries, apart from its feeds."""
    return ((key, entry) for key, entry in board.entries.items() if key not in board.feeds)


def read_node(node: Node, save_value: Callable[[Any], SavedValue]) -> NodeState:
    """Return a node's part of a snapshot or a checkpoint.

    A leaf at work is saved as if paused, since a goal, a thread or a generator cannot be saved.
    """

    def save(value: Any) -> Saved:
        if isinstance(value, Node):
            return NodeNumber(value.uid)
        if isinstance(value, Failure):
            return SavedFailure(value.node.uid, value.reason, value.no_data, type(value))
        return save_value(value)

    restarts = node.node_status is RUNNING and not node.children and not node.resumes_in_place
    declared = tuple(
        save(
            codec.save(node, initial if restarts and until <= Until.HALTED else getattr(node, name))
        )
        for name, (initial, until, codec) in node.declared_state.items()
    )
    return NodeState(
        node.node_status, node.awaits_resume or restarts, save(node._last_failure), declared
    )


def _load(saved: Saved, nodes: Sequence[Node]) -> Any:
    if isinstance(saved, SavedValue):
        return saved.load()
    node = nodes[saved.uid - 1]
    return node if isinstance(saved, NodeNumber) else saved.kind(node, saved.reason, saved.no_data)


def _save_value(value: Any) -> SavedValue:
    try:
        return SavedValue(_fingerprint(value), copy.deepcopy(value))
    except Exception:  # each class refuses a copy in its own way
        return SavedValue(id(value), value, is_copy=False)


def _fingerprint(value: Any) -> Hashable:
    """Take a value apart as `copy` does, down to parts that can be hashed."""
    kind: Any = type(value)
    if isinstance(value, float):
        return kind, repr(value)  # so that NaN equals itself
    if isinstance(value, _UNCHANGING) or callable(value):
        return kind, value
    if kind is tuple or kind is list:
        return kind, tuple(map(_fingerprint, value))
    if kind is dict or kind is set or kind is frozenset:
        return kind, frozenset(map(_fingerprint, value.items() if kind is dict else value))
    parts = value.__reduce_ex__(4)
    return _fingerprint([list(part) if isinstance(part, Iterator) else part for part in parts])
