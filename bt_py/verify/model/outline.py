"""A tree's nodes with the keys that each reads and writes, and which of them a proof can run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import cast

from bt_py.core.data.blackboard import MISSING, Blackboard, Computed, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import KeyInput, Port
from bt_py.core.engine.node import Node
from bt_py.core.model import Key, NodeDef
from bt_py.core.resolved import ResolvedNode, ResolvedTree, Use, port_value
from bt_py.core.selection import Selector
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES
from bt_py.nodes import BUILT_IN
from bt_py.nodes.branches import TryCatch
from bt_py.nodes.leaves import WaitForMessage
from bt_py.nodes.log import Log
from bt_py.nodes.resumable import WayBack, names_in
from bt_py.script import ScriptInput
from bt_py.verify.model.setting import Inputs, Setting
from bt_py.verify.rules import Names

_OUR_CLASSES = {*BUILT_IN.values(), *FORMAT3_NODES.values()}


class CodeKind(Enum):
    """How much is known of a node's code."""

    BUILT_IN = auto()
    """Its real code is explored."""
    SENSING = auto()
    """So is this one's, but for the methods that ask the robot."""
    ROBOT = auto()
    """Its answers come from ROS."""
    PYTHON = auto()
    """A user has written it."""


def last_event(feed: Feed, board: Blackboard) -> Entry:
    """Return the entry in which a proof keeps the event that was last taken from a feed."""
    return board.root.entries.setdefault(f"@{feed.key}", Entry(feed.key))


def inputs_of(use: Use, board: Blackboard) -> set[Entry]:
    """Return the entries that a port or a condition reads, and those behind its feeds."""
    return {each for entry in use.sources for each in behind(entry, board)}


def behind(entry: Entry, board: Blackboard) -> list[Entry]:
    """Return an entry, and for a feed those that decide its value."""
    if not isinstance(entry, Feed):
        return [entry]
    choosers = map(board.root.entry, entry.chosen_by)
    return [entry, *choosers, *([last_event(entry, board)] if entry.events else [])]


class Place:
    """One node of the tree. Its uid is the same as in any tree built from this description."""

    def __init__(self, node: ResolvedNode, parent: Place | None, setting: Setting) -> None:
        self.uid, self.spec, self.board = node.uid, node.spec, node.board
        self.name_in_path, self.parent = node.name_in_path, parent
        self.path: str = f"{parent.path}/{node.name_in_path}" if parent else node.name_in_path
        self.children: list[Place] = []
        self.last_uid = node.uid
        """That of the last node in its branch."""
        self.cls = cls = cast("type[Node]", node.spec.cls)
        self.code = _kind_of_code(cls, setting)
        self.is_users = self.code is not CodeKind.BUILT_IN and cls not in setting.robot_classes
        """Whether its class has a user's code, be that only in a subclass of a ROS node."""
        # What a Log shows changes nothing.
        self.uses = [each for each in node.uses if cls is not Log or each.attribute != "message"]
        self.uses += [self._use_of(key) for key in self._unnamed_writes()]
        self.ports = [use for use in self.uses if use.port is not None]
        self.reads = {entry for use in self.uses for entry in inputs_of(use, self.board)}
        self.writes = {entry for use in self.uses for entry in use.writes.values()}
        if cls is WaitForMessage or self.code is CodeKind.PYTHON:
            takers = (it for it in self.handed_entries() if isinstance(it, Feed) and it.events)
            self.writes.update(last_event(feed, self.board) for feed in takers)

    def _unnamed_writes(self) -> list[str]:
        if self.code is CodeKind.BUILT_IN:
            return []
        bases = (base for base in self.cls.__mro__ if issubclass(base, Node))
        keys = {key for base in bases for key in base.declared_writes() or ()}
        for use in self.uses if self.code is CodeKind.PYTHON else ():
            if isinstance(use.port, KeyInput):
                keys.update(key for key in use.reads if key not in self.board.feeds)
        return sorted(keys)

    def _use_of(self, key: str) -> Use:
        self.board.entry(key).has_writer = True
        return Use("", Port(), Key(key), {}, {key: self.board.entry(key)})

    def handed_entries(self) -> list[Entry]:
        """Return the entries that its code gets themselves, and not only their values."""
        uses = (use for use in self.ports if isinstance(use.port, KeyInput))
        return [entry for use in uses for entry in use.reads.values()]

    @property
    def is_explored(self) -> bool:
        """Whether a proof runs its real code."""
        return self.code in (CodeKind.BUILT_IN, CodeKind.SENSING)

    @property
    def may_finish(self) -> bool:
        """Whether it is a goal that a halt may leave to finish."""
        return self.code is CodeKind.ROBOT and "finish_if" in self.spec.ports

    def deciding_uses(self) -> list[Use]:
        """Return the ports and conditions whose values a proof looks at."""
        named = ("finish_if", self.cls.node_facts.needs_port)
        is_built_in = self.code is CodeKind.BUILT_IN
        return [it for it in self.uses if is_built_in or it.port is None or it.attribute in named]

    def is_in(self, branch: Place) -> bool:
        """Tell whether this is that place, or one below it."""
        return branch.uid <= self.uid <= branch.last_uid

    def upwards(self) -> Iterator[Place]:
        """Yield this place and those above it."""
        place: Place | None = self
        while place is not None:
            yield place
            place = place.parent

    def downwards(self) -> Iterator[Place]:
        """Yield this place and those below it, parents first."""
        yield self
        for child in self.children:
            yield from child.downwards()


def with_those_above(places: Iterable[Place]) -> set[Place]:
    """Return these places, and all on their ways to the root."""
    return {each for place in places for each in place.upwards()}


def _kind_of_code(cls: type[Node], setting: Setting) -> CodeKind:
    if vars(cls).get("variant_of", cls) in _OUR_CLASSES:
        return CodeKind.BUILT_IN
    if cls in setting.robot_classes:
        return CodeKind.SENSING if cls.node_facts.senses else CodeKind.ROBOT
    is_leaf = cls.child_count[1] == 0
    return CodeKind.ROBOT if is_leaf and issubclass(cls, setting.robot_classes) else CodeKind.PYTHON


class Outline:
    """The places of a tree, parents first, on a blackboard that the caller has made."""

    def __init__(self, root: NodeDef, setting: Setting, board: Blackboard) -> None:
        self.setting, self.board = setting, board
        nodes = ResolvedTree(root, board, setting.enums).nodes
        self.places: list[Place] = []
        self.writers: dict[Entry, list[Place]] = {}
        for node in nodes:
            parent = self.places[node.parent.uid - 1] if node.parent else None
            self.places.append(place := Place(node, parent, setting))
            if parent is not None:
                parent.children.append(place)
            for entry in place.writes:
                self.writers.setdefault(entry, []).append(place)
        for place in reversed(self.places):
            place.last_uid = place.children[-1].last_uid if place.children else place.uid
        self.root = self.places[0]

        self.inputs = {key: board.entry(key) for key in setting.inputs}
        """The keys that a goal writes, or may write if they are in `possible_inputs` too."""
        self.kept = {key: board.entry(key) for key in setting.kept if key not in self.inputs}
        """The keys that start as an earlier run has left them."""
        others = {
            key: entry
            for key, entry in board.entries.items()
            if type(entry) is Entry and key == entry.key
            if key not in self.inputs and key not in setting.data
        }
        self.kept |= others if setting.is_clean_up else {}
        self.possible_inputs = {
            key: entry
            for key, entry in others.items()
            if setting.other_inputs is Inputs.ANY
            or (setting.other_inputs is Inputs.UNSET and entry.value is MISSING)
        }
        self.inputs |= self.possible_inputs
        self.data = {key: board.entry(key) for key in setting.data}
        changing = (*self.writers, *self.inputs.values(), *self.kept.values(), *self.data.values())
        self.first_values = {entry: entry.value for entry in changing}
        """Of the entries that can hold anything else. All explored trees share them."""
        keys = {*board.feeds, *setting.values}
        keys.update(key for key, entry in board.entries.items() if entry in self.first_values)
        self.names = Names(Selector(nodes), keys, setting.enums)

    def at(self, uids: Iterable[int]) -> list[Place]:
        """Return the places with these uids."""
        return [self.places[uid - 1] for uid in uids]

    def departures(self, place: Place) -> list[Place]:
        """Return the branches whose actions make a WayBack due."""
        after = port_value(place.spec, "after") if place.cls is WayBack else ""
        names = names_in(after) if isinstance(after, str) else []
        return [each for each in self.places if each.spec.own_name in names] if names else []

    def obstacle(self) -> str:
        """Say why nothing can be proved about this tree, if that is so."""
        for place in self.places:
            facts = place.cls.node_facts
            if not place.is_explored and (facts.pauses_child or issubclass(place.cls, TryCatch)):
                return f"what a halt of {place.path} does is not known; use a plain one"
            for _, port, argument, _, _ in place.ports:
                if isinstance(argument, Key) and isinstance(port, ScriptInput):
                    return f"{place.path} takes its script from a key; write the script in the tree"
                if isinstance(argument, Key) and place.cls is WayBack:
                    return f"{place.path} takes its 'after' from a key; write the names in the tree"
                if isinstance(argument, Key) and port is not None and port.names_key_to_write:
                    return f"{place.path} takes the name of a key from another; drop the braces"
        return ""


def may_lack_input(place: Place) -> bool:
    """Tell whether a port or a condition of this node reads a feed or a path."""
    return any(isinstance(entry, Feed | Computed) for entry in place.reads)
