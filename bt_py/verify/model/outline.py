"""A tree's nodes with the keys that each reads and writes, and which of them a proof can run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, cast

from bt_py.core.context import Context
from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.ports import KeyInput, Port
from bt_py.core.engine.guards import PRE_CONDITIONS
from bt_py.core.engine.node import Node
from bt_py.core.model import Argument, Constant, Key, NodeDef
from bt_py.core.selection import Selector
from bt_py.core.tree import Tree
from bt_py.loader.building import build
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES
from bt_py.nodes import BUILT_IN
from bt_py.nodes.log import Log
from bt_py.script import Program, ScriptInput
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


class Given(NamedTuple):
    """What one port of a node is given, with the entries behind the keys in that."""

    attribute: str
    port: Port[Any]
    argument: Argument
    reads: tuple[Entry, ...]
    writes: dict[str, Entry]


class Effect(NamedTuple):
    """The entries of a pre- or post-condition."""

    reads: tuple[Entry, ...]
    writes: tuple[Entry, ...]


@dataclass(eq=False)
class Place:
    """One node of the tree. Its uid is the same as in any tree built from this description."""

    uid: int
    spec: NodeDef
    cls: type[Node]
    nature: CodeKind
    board: Blackboard
    name_in_path: str
    path: str
    parent: Place | None
    is_users: bool
    """Whether its class has a user's code, be that only in a subclass of a ROS node."""
    children: list[Place] = field(default_factory=list)
    ports: list[Given] = field(default_factory=list)
    conditions: dict[str, Effect] = field(default_factory=dict)

    @property
    def may_finish(self) -> bool:
        """Whether it is a goal that a halt may leave to finish."""
        return self.nature is CodeKind.ROBOT and "finish_if" in self.spec.ports

    @property
    def result_port(self) -> str:
        """The output that is empty unless it has succeeded, if its own class promises that."""
        return self.cls.node_facts.result_port if self.nature is CodeKind.ROBOT else ""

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

    def reads(self) -> set[Entry]:
        """Return every entry that its ports and conditions read."""
        uses: list[Given | Effect] = [*self.ports, *self.conditions.values()]
        return {entry for use in uses for entry in use.reads}

    def writes(self) -> set[Entry]:
        """Return every entry that its ports and conditions write."""
        by_ports = {entry for given in self.ports for entry in given.writes.values()}
        return by_ports.union(*(effect.writes for effect in self.conditions.values()))


class Bare(Node):
    """Has a node's place in a tree, and none of its code."""

    child_count = (0, None)


class Outline:
    """The places of a tree, parents first, on a blackboard that the caller has made."""

    def __init__(self, root: NodeDef, setting: Setting, board: Blackboard) -> None:
        self.setting, self.board = setting, board
        tree = Tree(build(root, Context(enums=setting.enums), board, lambda *_: Bare))
        self.places: list[Place] = []
        for node in tree.nodes:
            self.places.append(self._place(node))
        self.root = self.places[0]
        self.writers: dict[Entry, list[Place]] = {}
        for place in self.places:
            for entry in place.writes():
                self.writers.setdefault(entry, []).append(place)
        self.restless: set[Entry] = set()
        """The entries that a proof lets change at any moment."""
        self.inputs = {key: board.entry(key) for key in setting.inputs}
        self.possible_inputs = {
            key: entry
            for key, entry in board.entries.items()
            if setting.other_inputs is Inputs.ANY
            or (setting.other_inputs is Inputs.UNSET and entry.value is MISSING)
            if key not in board.feeds and key not in self.inputs
        }
        self.inputs |= self.possible_inputs
        given = {*board.feeds, *setting.values, *self.inputs}
        keys = given.union(key for key, entry in board.entries.items() if entry in self.writers)
        self.names = Names(Selector(tree.nodes), keys, setting.enums)

    def is_constant(self, entry: Entry) -> bool:
        """Tell whether an entry keeps the value that it has from the start."""
        is_input = self.inputs.get(entry.key) is entry
        changes = is_input or entry in self.writers or entry in self.restless
        return entry.value is not MISSING and not changes

    def _place(self, node: Node) -> Place:
        spec, board, enums = node.spec, node.blackboard, self.setting.enums
        cls = cast("type[Node]", spec.cls)
        parent = self.places[node.parent.uid - 1] if node.parent else None
        path = f"{parent.path}/{node.name_in_path}" if parent else node.name_in_path
        nature = self._nature(cls)
        is_users = nature is not CodeKind.BUILT_IN and cls not in self.setting.robot_classes
        place = Place(node.uid, spec, cls, nature, board, node.name_in_path, path, parent, is_users)
        if parent is not None:
            parent.children.append(place)

        def entries(keys: Iterable[str]) -> tuple[Entry, ...]:
            return tuple(map(board.entry, keys))

        for attribute, port, argument in _arguments(spec, cls):
            if cls is Log and attribute == "message":  # what it shows changes nothing
                continue
            written = list(port.writes(argument))
            if isinstance(port, KeyInput) and nature is CodeKind.PYTHON:  # it is handed the entry
                written += [key for key in port.reads(argument, enums) if key not in board.feeds]
            writes = dict(zip(written, entries(written), strict=True))
            reads = entries(port.reads(argument, enums))
            place.ports.append(Given(attribute, port, argument, reads, writes))
        bases = (base for base in cls.__mro__ if issubclass(base, Node))
        for key in sorted({key for base in bases for key in base.declared_writes() or ()}):
            place.ports.append(Given("", Port(), Key(key), (), {key: board.entry(key)}))
        for name, script in spec.conditions.items():
            place.conditions[name] = Effect(entries(script.reads(enums)), entries(script.writes()))
        return place

    def _nature(self, cls: type[Node]) -> CodeKind:
        if vars(cls).get("variant_of", cls) in _OUR_CLASSES:
            return CodeKind.BUILT_IN
        robot_classes = self.setting.robot_classes
        if cls in robot_classes:
            return CodeKind.SENSING if cls.node_facts.senses else CodeKind.ROBOT
        is_leaf = cls.child_count[1] == 0
        return CodeKind.ROBOT if is_leaf and issubclass(cls, robot_classes) else CodeKind.PYTHON


def _arguments(spec: NodeDef, cls: type[Node]) -> Iterator[tuple[str, Port[Any], Argument]]:
    for attribute in dict.fromkeys([*spec.ports, *cls.ports]):
        port = cls.find_port(attribute)
        if port is not None and (argument := spec.ports.get(attribute) or port.default_argument):
            yield attribute, port, argument


def hidden_keys(place: Place) -> str:
    """Say why nobody can tell which keys a node uses, if that is so."""
    for given in place.ports:
        is_key = isinstance(given.argument, Key)
        if is_key and isinstance(given.port, ScriptInput):
            return f"{place.path} takes its script from a key; write the script in the tree"
        if is_key and given.port.names_key_to_write:
            return f"{place.path} takes the name of a key from another; write it without braces"
    return ""


def scripts_of(place: Place) -> Iterator[tuple[str, Program, bool]]:
    """Yield each script that a proof runs for a node: its attribute, and whether it is a test."""
    for name, script in place.spec.conditions.items():
        yield name, cast(Program, script), name in PRE_CONDITIONS
    for attribute, port, argument, _, _ in place.ports:
        is_run = place.nature is CodeKind.BUILT_IN or (
            place.may_finish and attribute == "finish_if"
        )
        if is_run and isinstance(port, ScriptInput) and isinstance(argument, Program):
            yield attribute, argument, port.condition


def constant_of(place: Place, attribute: str) -> Any:
    """Return the constant that a tree gives a port, or MISSING."""
    argument = place.spec.ports.get(attribute)
    return argument.value if isinstance(argument, Constant) else MISSING
