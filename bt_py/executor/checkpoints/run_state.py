"""Saves a run's nodes and keys. The work grows with what is running or has changed."""

from __future__ import annotations

from collections.abc import Callable, Sized
from functools import cached_property
from itertools import compress, starmap
from operator import attrgetter, is_, is_not
from typing import Any, NamedTuple

from bt_py.core.data.arguments import Constant
from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.core.engine.base_nodes import Condition
from bt_py.core.engine.no_data import SavedGaps
from bt_py.core.engine.node import Node
from bt_py.core.engine.serial import SerialControl
from bt_py.core.engine.state import AS_IT_IS, MOMENT, Until
from bt_py.core.observer import Observer
from bt_py.core.record import TickRecord, Transition
from bt_py.core.result import Failure
from bt_py.core.snapshot import (
    NodeNumber,
    NodeState,
    Saved,
    SavedFailure,
    SavedValue,
    blackboards_of,
    own_entries,
    read_node,
)
from bt_py.core.status import IDLE, Status
from bt_py.core.tree import Tree
from bt_py.executor.checkpoints.journal import Journal
from bt_py.executor.checkpoints.keys import UNCHANGING, KeySaver, ValueReader
from bt_py.executor.checkpoints.values import class_name
from bt_py.nodes.loops import Loop
from bt_py.ros.requests.run_requests import SavedRequest
from bt_py.ros.resources import resources_of
from bt_py.verify.watcher import watcher_of

_COMPARABLE = (*UNCHANGING, Status)
_AS_THEY_SEEM = (*_COMPARABLE, Node, Failure)
_SERIAL_NAMES = {"running": "current_child", "passed": "result_so_far"}


class _Glance(NamedTuple):
    """Shows cheaply that a node is still as it was saved."""

    read: Callable[[Node], tuple[Any, ...]]
    values: tuple[Any, ...]
    requests: list[tuple[Any, ...]]


class RunSaver:
    """Keeps the parts below `run/` up to date. `readings` gives the keys whose changes can wait."""

    def __init__(
        self,
        tree: Tree,
        journal: Journal,
        values: ValueReader,
        readings: Callable[[], list[tuple[int, str]]],
    ) -> None:
        self._tree, self._journal, self._values = tree, journal, values
        self._nodes = _NodeSaver(tree, journal, values)
        tree.observe(self._nodes)
        self._keys = KeySaver(journal, values)
        self._find_readings = readings
        self._boards = blackboards_of(tree.nodes)
        self._sizes = dict.fromkeys(self._boards, 0)
        self._gaps: SavedGaps = ()
        self._parts: dict[Entry, str] = {}
        self._written: dict[Entry, None] = {}
        """The entries that have been written since they were saved."""

    def close(self) -> None:
        """Stop listening to the blackboards, and to the tree."""
        self._tree.unobserve(self._nodes)
        for entry in self._parts:
            entry.listeners = tuple(each for each in entry.listeners if each != self._on_write)

    def has_moved_on(self) -> bool:
        """Tell whether the run has done something since it was saved, and has not only waited."""
        if self._nodes.have_moved():
            return True
        if self._tree.context.gaps.save(reasons=False) != self._gaps:
            return True
        self._find_new_entries()
        for entry in [each for each in self._written if each not in self._readings]:
            # Reading a large value on each tick, only to compare it, would hold the tree up.
            if not self._keys.is_large(self._parts[entry]):
                del self._written[entry]
                if self._keys.save(self._parts[entry], entry):
                    return True
        return False

    def save(self) -> None:
        """Put all that has changed into the journal."""
        self._nodes.save()
        self._find_new_entries()
        for entry in [*self._written, *self._keys.changeable.values()]:
            self._keys.save(self._parts[entry], entry)
        self._written.clear()
        gaps = self._tree.context.gaps
        self._gaps = gaps.save(reasons=False)
        self._journal.put("run/gaps", gaps.save() or None)
        watcher = watcher_of(self._tree)
        self._journal.put("run/succeeded", watcher and watcher.succeeded())
        self._journal.put("run/not_stored", self._values.not_stored or None)

    @cached_property
    def _readings(self) -> set[Entry]:
        nodes = self._tree.nodes
        return {nodes[uid - 1].blackboard.entry(key) for uid, key in self._find_readings()}

    def _on_write(self, entry: Entry) -> None:
        self._written[entry] = None

    def _find_new_entries(self) -> None:
        for uid, board in self._boards.items():
            if len(board.entries) != self._sizes[uid]:
                self._sizes[uid] = len(board.entries)
                self._listen_to(uid, board)

    def _listen_to(self, uid: int, board: Blackboard) -> None:
        call = self._tree.nodes[uid - 1].parent
        for key, entry in own_entries(board):
            if entry not in self._parts:
                self._parts[entry] = f"run/key/{uid}/{key}"
                entry.listeners += (self._on_write,)
                # A SubTree's constant comes from the tree file, which may be edited.
                is_constant = call is not None and isinstance(call.spec.ports.get(key), Constant)
                if entry.version > is_constant:
                    self._on_write(entry)


class _NodeSaver(Observer):
    """Has a part for each node that is not as it was built.

    It looks only at those, and at the nodes that have answered since the last save.
    """

    def __init__(self, tree: Tree, journal: Journal, values: ValueReader) -> None:
        self._context, self._journal, self._values = tree.context, journal, values
        self._requests = resources_of(tree.context).requests
        self._answered = dict.fromkeys(tree.nodes)
        self._latest: list[Transition] = []
        self._positions: dict[Node, list[Any]] = {}
        """As they were saved, for the nodes that had one."""
        self._saved: dict[Node, _Glance | None] = {}
        """The nodes that have a part, each with its `_glance` when that was made."""
        self._lasting = [
            (node, name)
            for node in tree.nodes
            for name, declared in node.declared_state.items()
            if declared.until is Until.NEVER
        ]
        """The State that may change although its node is not ticked, as a WayBack's does."""
        self._lasting_values = [node.declared_state[name].initial for node, name in self._lasting]
        self._loop_items: dict[Loop, tuple[list[Any], int | None]] = {}
        """The list that was saved for each loop, and the version of its key if it is LARGE."""

    def on_record(self, record: TickRecord) -> None:
        if record.transitions is not self._latest:
            self._latest = record.transitions
            self._answered.update((each.node, None) for each in record.transitions)

    def have_moved(self) -> bool:
        """Tell whether any node's position has changed. What a condition remembers is none."""
        return any(
            _position(node, _read(node), self._requests.saved(node))
            != self._positions.get(node, [])
            for node in {*self._changed(), *self._positions}
            if not isinstance(node, Condition) and not self._is_as_saved(node)
        )

    def save(self) -> None:
        changed = self._changed()
        failed = [node for node in self._answered if node._last_failure is not None]
        for node in dict.fromkeys([*changed, *self._saved, *failed]):
            if not self._is_as_saved(node):
                self._save(node, self._requests.saved(node))
        self._lasting_values = list(starmap(getattr, self._lasting))
        self._answered, self._latest = {}, []

    def _is_as_saved(self, node: Node) -> bool:
        saved = self._saved.get(node)
        if saved is None or not all(map(is_, saved.values, saved.read(node))):
            return False
        return saved.requests == [each.position for each in self._requests.saved(node)]

    def _changed(self) -> list[Node]:
        """Return the nodes that may need a part, or a new one, apart from those that have one."""
        self._answered.update((each.node, None) for each in self._context.record.transitions)
        differ = map(is_not, starmap(getattr, self._lasting), self._lasting_values)
        changed = [node for node, _ in compress(self._lasting, differ)]
        return [node for node in self._answered if _is_under_way(node)] + changed

    def _save(self, node: Node, requests: list[SavedRequest]) -> None:
        state, part = _read(node), f"run/node/{node.uid}"
        position = _position(node, state, requests)
        self._positions[node] = position
        if not position:
            del self._positions[node]
        self._values.not_stored.pop(part, None)
        data = self._data(node, state, requests, part)
        self._journal.put(part, data or None)
        if data:
            self._saved[node] = _glance(node, requests)
        else:
            self._saved.pop(node, None)

    def _data(
        self, node: Node, state: NodeState, requests: list[SavedRequest], part: str
    ) -> dict[str, Any]:
        data: dict[str, Any] = {}
        if state.status is not IDLE:
            data["status"] = state.status.name
        if state.awaits_resume:
            data["paused"] = True
        if isinstance(state.last_failure, SavedFailure):
            data["failure"] = self._state(state.last_failure, part, "a failure")
        for each in requests:
            reply, _ = self._values.read(each.reply, part, f"a reply to {node.name}")
            fields = {**each._asdict(), "goal_id": each.goal_id.hex(), "reply": reply}
            data.setdefault("requests", []).append(fields)
        for name, saved in _changed_state(node, state):
            if isinstance(node, Loop) and name == "items" and node.items:
                value = self._items_left(node, node.items)
            else:
                value = self._state(saved, part, f"'{name}' of {node.name}")
            data.setdefault("state", {})[stored_name(type(node), name)] = value
        if (
            isinstance(node, Loop)
            and not node.items
            and self._loop_items.pop(node, None) is not None
        ):
            self._journal.put(f"run/items/{node.uid}", None)
            self._values.not_stored.pop(f"run/items/{node.uid}", None)
        return data

    def _state(self, saved: Saved, part: str, place: str) -> Any:
        if isinstance(saved, NodeNumber):
            return {"node": saved.uid}
        if isinstance(saved, SavedFailure):
            kind = None if saved.kind is Failure else class_name(saved.kind)
            return {"failure": [saved.uid, saved.reason, saved.no_data, kind]}
        return self._values.read(saved.value, part, place)[0]

    def _items_left(self, loop: Loop, items: list[Any]) -> Any:
        """Read a LARGE list only once. A loop does nothing to it but take items off its end."""
        saved, saved_version = self._loop_items.get(loop, (None, None))
        version, part = loop.bindings["queue"].version, f"run/items/{loop.uid}"
        if saved is not items or saved_version != version:
            self._values.not_stored.pop(part, None)
            data, is_large = self._values.read(items, part, f"the items of {loop.name}")
            self._journal.put(part, data)
            self._loop_items[loop] = items, version if is_large else None
        return {"items_left": len(items)}


def stored_name(cls: type[Node], attribute: str) -> str:
    """Return what the file calls a State. A test lists these names, which must never change."""
    if issubclass(cls, SerialControl) and attribute in _SERIAL_NAMES:
        return _SERIAL_NAMES[attribute]
    plain = attribute.lstrip("_")
    return attribute if plain in cls.declared_state else plain


def _read(node: Node) -> NodeState:
    return read_node(node, lambda value: SavedValue(None, value, is_copy=False))


def _is_under_way(node: Node) -> bool:
    """Tell whether a node is not idle, or has State that only a halt would reset."""
    if node._last_status is not IDLE:
        return True
    for name, initial in node._initial_until[Until.HALTED]:
        if getattr(node, name) is not initial:
            return True
    return False


def _glance(node: Node, requests: list[SavedRequest]) -> _Glance | None:
    """Return all that a node's part is made of. None if that can change unseen.

    A timer does so as time passes, and a list when it is changed in place.
    """
    for name, declared in node.declared_state.items():
        value = getattr(node, name)
        is_relative = declared.codec is not AS_IT_IS and value is not declared.initial
        if is_relative or not (value is declared.initial or isinstance(value, _AS_THEY_SEEM)):
            return None
    read = attrgetter("_last_status", "awaits_resume", "_last_failure", *node.declared_state)
    return _Glance(read, read(node), [each.position for each in requests])


def _changed_state(node: Node, state: NodeState) -> list[tuple[str, Saved]]:
    """Return the State that differs from its initial value."""
    return [
        (name, saved)
        for (name, declared), saved in zip(node.declared_state.items(), state.declared, strict=True)
        if not isinstance(saved, SavedValue)
        or type(saved.value) is not type(declared.initial)
        or saved.value != declared.initial
    ]


def _position(node: Node, state: NodeState, requests: list[SavedRequest]) -> list[Any]:
    """Return what changes when a node moves on. Timers and the reasons of failures are left out."""
    position: list[Any] = [each.position for each in requests]
    if state.status is not IDLE or state.awaits_resume:
        position.append((state.status, state.awaits_resume, node.awaits_resume))
    for name, saved in _changed_state(node, state):
        if isinstance(saved, NodeNumber):
            position.append((name, saved))
        elif isinstance(saved, SavedFailure):
            position.append((name, saved.uid, saved.no_data))
        elif node.declared_state[name].codec is not MOMENT:
            position.append((name, _outline(saved.value)))
    return position


def _outline(value: Any) -> Any:
    if isinstance(value, _COMPARABLE):
        return value
    return type(value), len(value) if isinstance(value, Sized) else id(value)
