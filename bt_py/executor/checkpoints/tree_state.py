"""A tree's state as JSON data, and back. Nodes that are as they were built are left out."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sized
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import MOMENT
from bt_py.core.errors import TreeError, describe
from bt_py.core.result import Failure
from bt_py.core.snapshot import (
    NodeNumber,
    NodeState,
    Saved,
    SavedFailure,
    SavedValue,
    blackboards_of,
    must_restart,
    own_entries,
    state_to_save,
)
from bt_py.core.status import IDLE, RUNNING, Status
from bt_py.core.tree import Tree
from bt_py.executor.checkpoints.file import Reused
from bt_py.executor.checkpoints.values import Encoder, class_name, decode, find_class
from bt_py.executor.checkpoints.version_1 import upgrade_node
from bt_py.nodes.loops import Loop
from bt_py.ros.requests.run_requests import RunRequests, SavedRequest
from bt_py.ros.resources import resources_of
from bt_py.transport.interface import Types
from bt_py.verify.watcher import watcher_of

LARGE = 1000
"""A value of more parts than this, such as a long path, is read again only after a write."""
_COMPARABLE = (int, float, str, Status, Node, Failure, type(None))


def content_hash(tree: Tree) -> str:
    """Identify a tree by its nodes and their attributes, not by its files or their layout."""
    nodes = []
    for spec in (node.spec for node in tree.nodes):
        attributes = spec._replace(notes={}).as_attributes()
        nodes.append([spec.id, len(spec.children), sorted(attributes.items())])
    return hashlib.sha256(json.dumps(nodes).encode()).hexdigest()


def position_of(tree: Tree) -> list[Any]:
    """Return a value that changes when the run moves on, but not while it only waits."""
    position: list[Any] = []
    for node in tree.nodes:
        if node._last_status is RUNNING:
            position.append((node, node.awaits_resume))
            for name, value in state_to_save(node).items():
                if node.declared_state[name].codec is not MOMENT:
                    position.append(value if isinstance(value, _COMPARABLE) else _outline(value))
    for node, saved in _requests_of(tree).saved().items():
        position += [(node, each.position) for each in saved]
    return position


def _requests_of(tree: Tree) -> RunRequests:
    return resources_of(tree.context).requests


def _outline(value: Any) -> tuple[type, int]:
    return type(value), len(value) if isinstance(value, Sized) else id(value)


class _Queue(NamedTuple):
    """A loop's list, the version of the key that it came from, and its data."""

    items: list[Any]
    version: int
    data: list[Reused]


class StateReader:
    """Reads one tree's state, again and again."""

    def __init__(self, tree: Tree, types: Types) -> None:
        self._tree, self._encoder = tree, Encoder(types)
        self._large: dict[Entry, tuple[int, Reused]] = {}
        self._queues: dict[Loop, _Queue] = {}
        self._not_stored: dict[str, str] = {}

    def read(self, about: Any) -> dict[str, Any]:
        """Return the state as it is now. `not_stored` says what is missing from it, and why."""
        self._not_stored, watcher = {}, watcher_of(self._tree)
        requests = _requests_of(self._tree).saved()
        nodes = [data for node in self._tree.nodes if (data := self._node(node, requests))]
        boards = [
            {
                key: self._entry(entry)
                for key, entry in own_entries(board)
                if entry.value is not MISSING
            }
            for board in blackboards_of(self._tree.nodes)
        ]
        return {
            "about": self._value(about, "the run's description"),
            "nodes": nodes,
            "blackboards": boards,
            **({"succeeded": watcher.succeeded()} if watcher else {}),
            "not_stored": self._not_stored,
        }

    def _node(self, node: Node, requests: dict[Node, list[SavedRequest]]) -> dict[str, Any]:
        data: dict[str, Any] = {}
        if node.node_status is not IDLE:
            data["status"] = node.node_status.name
        if node.awaits_resume or must_restart(node):
            data["paused"] = True
        for each in requests.get(node, ()):
            reply = self._value(each.reply, f"a reply to {node.name}")
            fields = {**each._asdict(), "goal_id": each.goal_id.hex(), "reply": reply}
            data.setdefault("requests", []).append(fields)
        if node._last_failure is not None:
            data["failure"] = self._state(node._last_failure, node, "failure")
        for name, value in state_to_save(node).items():
            initial = node.declared_state[name].initial
            if type(value) is not type(initial) or value != initial:
                data.setdefault("state", {})[name] = self._state(value, node, name)
        return data and {"uid": node.uid, "name": node.name, **data}

    def _state(self, value: Any, node: Node, name: str) -> Any:
        if isinstance(value, Node):
            return {"node": value.uid}
        if isinstance(value, Failure):
            kind = None if type(value) is Failure else class_name(type(value))
            return {"failure": [value.node.uid, value.reason, value.no_data, kind]}
        place = f"'{name}' of {node.name}"
        if isinstance(node, Loop) and value is node.items and isinstance(value, list):
            return self._waiting_items(node, value, place)
        return self._value(value, place)

    def _waiting_items(self, loop: Loop, items: list[Any], place: str) -> Any:
        """Read a large list only once. A loop does nothing to it but take items off its end."""
        known, version = self._queues.pop(loop, None), loop.bindings["queue"].version
        if known is None or known.items is not items or known.version != version:
            data, is_large = self._sized_value(items, place)
            if not is_large:
                return data
            known = _Queue(items, version, [Reused(each) for each in data])
        self._queues[loop] = known
        return known.data[: len(items)]

    def _entry(self, entry: Entry) -> Any:
        version, reused = self._large.pop(entry, (None, None))
        if reused is None or version != entry.version:
            data, is_large = self._sized_value(entry.value, f"the key '{entry.key}'")
            if not is_large:
                return data
            reused = Reused(data)
        self._large[entry] = entry.version, reused
        return reused

    def _sized_value(self, value: Any, place: str) -> tuple[Any, bool]:
        """Return a value's data, and whether it is LARGE."""
        before, data = self._encoder.parts, self._value(value, place)
        return data, data is not None and self._encoder.parts - before > LARGE

    def _value(self, value: Any, place: str) -> Any:
        try:
            return self._encoder.encode(value)
        except Exception as error:  # reading a user's object may raise anything
            self._not_stored[place] = explain(error)
            return None


def explain(error: Exception) -> str:
    """Say what went wrong. These two kinds have a whole sentence of their own."""
    return str(error) if type(error) in (ValueError, TreeError) else describe(error)


def apply(content: dict[str, Any], tree: Tree, types: Types) -> None:
    """Give a new tree a StateReader's state. If that raises, the tree is as it was."""
    stored = {data["uid"]: data for data in content["nodes"]}
    for node in tree.nodes:
        if node.uid in stored:
            stored[node.uid] = upgrade_node(node, stored[node.uid])
    nodes = tuple(_node_state(node, stored.get(node.uid, {}), types) for node in tree.nodes)
    boards = tuple(
        tuple((key, SavedValue(None, decode(data, types))) for key, data in board.items())
        for board in content["blackboards"]
    )
    as_it_was = tree.snapshot()
    try:
        tree.restore(as_it_was._replace(nodes=nodes, blackboards=boards))
        if watcher := watcher_of(tree):
            watcher.recall(content.get("succeeded", ()))
        for node in tree.nodes:
            if saved := stored.get(node.uid, {}).get("requests"):
                _requests_of(tree).restore(node, [_request(each, types) for each in saved])
    except Exception:
        tree.restore(as_it_was)
        raise


def _request(data: dict[str, Any], types: Types) -> SavedRequest:
    goal_id, reply = bytes.fromhex(data.get("goal_id", "")), decode(data.get("reply"), types)
    return SavedRequest(**{**data, "goal_id": goal_id, "reply": reply})


def _node_state(node: Node, data: dict[str, Any], types: Types) -> NodeState:
    state = data.get("state", {})
    for name in state.keys() - node.declared_state.keys():
        raise ValueError(f"{node.node_path} has no State '{name}' any more")
    declared = tuple(
        _saved(state[name], types) if name in state else SavedValue(None, declaration.initial)
        for name, declaration in node.declared_state.items()
    )
    status, failure = Status[data.get("status", "IDLE")], _saved(data.get("failure"), types)
    return NodeState(status, data.get("paused", False), failure, declared)


def _saved(data: Any, types: Types) -> Saved:
    match data:
        case {"node": uid}:
            return NodeNumber(uid)
        case {"failure": [uid, reason, no_data, kind]}:
            return SavedFailure(
                uid, reason, no_data, find_class(kind, Failure) if kind else Failure
            )
    return SavedValue(None, decode(data, types))
