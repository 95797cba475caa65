"""Gives a new tree the state of a saved run."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.engine.node import Node
from bt_py.core.result import Failure
from bt_py.core.snapshot import (
    NodeNumber,
    NodeState,
    Saved,
    SavedFailure,
    SavedValue,
    restore_nodes,
)
from bt_py.core.status import Status
from bt_py.core.tree import Tree
from bt_py.executor.checkpoints.edits import Edits, outline_of
from bt_py.executor.checkpoints.keys import UNCHANGING, value_of
from bt_py.executor.checkpoints.run_state import stored_name
from bt_py.executor.checkpoints.values import decode, find_class
from bt_py.executor.checkpoints.version_1 import parts_of_run
from bt_py.ros.requests.run_requests import SavedRequest
from bt_py.ros.resources import resources_of
from bt_py.transport.interface import Types
from bt_py.verify.watcher import watcher_of


def restore_run(
    parts: dict[str, Any], tree: Tree, types: Types, kept: Collection[str]
) -> list[str]:
    """Apply the parts below `run/`, and return the edits that the tree has had since.

    The `kept` keys stay as they are. If this raises, the tree must not be used.
    """
    if (name := parts["about"]["tree"]) != tree.name:
        raise ValueError(f"it is of the tree {name}")
    if "version_1" in parts:
        parts = {**parts_of_run(parts["version_1"], tree), "outline": outline_of(tree)}
    for lost in parts.get("not_stored", {}).values():
        raise ValueError(f"it lacks {lost}")
    states = {int(name[5:]): data for name, data in parts.items() if name.startswith("node/")}
    try:
        edits = Edits(parts["outline"], states, tree)
    except ValueError as error:
        raise ValueError(f"{tree.name} has changed since it was saved: {error}") from None
    _Restorer(parts, tree, types, edits.uids).restore(states, kept)
    edits.check_new_keys()
    resources_of(tree.context).follow_keys()
    return edits.changes


def restore_key(board: Blackboard, key: str, value: Any) -> None:
    """Write a key, unless it has that value. It then still counts as one that is not written."""
    entry = board.entry(key)
    if not (isinstance(value, UNCHANGING) and repr(value) == repr(entry.value)):
        entry.load(value)


class _Restorer:
    def __init__(self, parts: dict[str, Any], tree: Tree, types: Types, uids: dict[int, int]):
        self._parts, self._tree, self._types, self._uids = parts, tree, types, uids

    def restore(self, states: dict[int, Any], kept: Collection[str]) -> None:
        nodes, uids = self._tree.nodes, self._uids
        for name, data in self._parts.items():
            if name.startswith("key/"):
                _, owner, key = name.split("/", 2)
                if int(owner) in uids and not (owner == "1" and key in kept):
                    board = nodes[uids[int(owner)] - 1].blackboard
                    restore_key(board, key, value_of(data, self._types))
        old_uids = {new: old for old, new in uids.items()}
        saved = [(node, old_uids.get(node.uid, 0)) for node in nodes]
        restore_nodes(nodes, [self._node(node, uid, states.get(uid, {})) for node, uid in saved])
        self._tree.context.gaps.restore(self._parts.get("gaps") or (), nodes, uids)
        self._tree.note_interruption()
        if watcher := watcher_of(self._tree):
            watcher.recall(
                [uids[each] for each in self._parts.get("succeeded") or () if each in uids]
            )
        for node, uid in saved:
            if requests := states.get(uid, {}).get("requests"):
                resources_of(node.context).requests.restore(node, map(self._request, requests))

    def _request(self, data: dict[str, Any]) -> SavedRequest:
        goal_id = bytes.fromhex(data.get("goal_id", ""))
        reply = decode(data.get("reply"), self._types)
        return SavedRequest(**{**data, "goal_id": goal_id, "reply": reply})

    def _node(self, node: Node, old_uid: int, data: dict[str, Any]) -> NodeState:
        attributes = {stored_name(type(node), name): name for name in node.declared_state}
        # Version 1 has the attributes' own names.
        state = {attributes.get(name, name): it for name, it in data.get("state", {}).items()}
        for name in state.keys() - node.declared_state.keys():
            raise ValueError(f"{node.node_path} has no State '{name}' any more")
        declared = tuple(
            self._saved(state[name], node, old_uid) if name in state else SavedValue(None, initial)
            for name, (initial, _, _) in node.declared_state.items()
        )
        failure = self._saved(data.get("failure"), node, old_uid)
        return NodeState(
            Status[data.get("status", "IDLE")], data.get("paused", False), failure, declared
        )

    def _saved(self, data: Any, node: Node, old_uid: int) -> Saved:
        match data:
            case {"node": uid}:
                if uid not in self._uids:
                    raise ValueError(f"the child at which {node.node_path} stood is gone")
                return NodeNumber(self._uids[uid])
            case {"failure": [uid, reason, no_data, kind]}:
                cls = find_class(kind, Failure) if kind else Failure
                return SavedFailure(self._uids.get(uid, node.uid), reason, no_data, cls)
            case {"items_left": count}:
                data = self._parts[f"items/{old_uid}"][:count]
        return SavedValue(None, decode(data, self._types), is_copy=False)
