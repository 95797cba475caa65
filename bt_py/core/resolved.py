"""A tree as it will run, without its code: every node, what its ports get, and the keys they use.

The checks, the prover and the watcher read this, so they cannot disagree about a default or a key.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.ports import Port
from bt_py.core.data.values import Enums
from bt_py.core.model import Argument, Constant, Key, NodeDef


class Use(NamedTuple):
    """One port of a node, or one pre- or post-condition, whose `port` is None."""

    attribute: str
    port: Port[Any] | None
    argument: Argument
    """What the tree gives it, or else the class's default."""
    reads: Mapping[str, Entry]
    """By the key as it is written there."""
    writes: Mapping[str, Entry]

    @property
    def sources(self) -> list[Entry]:
        """The entries in `reads`, and all those from which a path or a text among them is made."""
        return [each for entry in self.reads.values() for each in entry.sources()]

    @property
    def by_script(self) -> bool:
        """Whether its keys are in some text, and not handed to the port as `{key}`."""
        return not isinstance(self.argument, Key)


class ResolvedNode:
    """A node in one place of the tree. Its uid and path are those of the Node that is built."""

    __slots__ = ("board", "children", "name_in_path", "parent", "spec", "uid", "uses")

    def __init__(self, spec: NodeDef, board: Blackboard, uses: Sequence[Use] = ()) -> None:
        self.spec, self.board, self.uses = spec, board, uses
        self.uid, self.name_in_path = 1, spec.own_name
        self.parent: ResolvedNode | None = None
        self.children: list[ResolvedNode] = []

    @property
    def name(self) -> str:
        """Its name, else the tree that it calls, else its ID."""
        return self.spec.own_name

    @property
    def node_path(self) -> str:
        """The names from the root down to this node, joined by `/`."""
        return "/".join(reversed([each.name_in_path for each in self.upwards()]))

    def upwards(self) -> Iterator[ResolvedNode]:
        """Yield this node and those above it."""
        node: ResolvedNode | None = self
        while node is not None:
            yield node
            node = node.parent

    def downwards(self) -> Iterator[ResolvedNode]:
        """Yield this node and those below it, in the order of their uids."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)

    def reads(self) -> list[Entry]:
        """Return the entries that its ports and conditions read."""
        return [entry for use in self.uses for entry in use.sources]

    def writes(self) -> list[Entry]:
        """Return the entries that its ports and conditions write."""
        return [entry for use in self.uses for entry in use.writes.values()]

    def __repr__(self) -> str:
        return f"<{self.spec.id} {self.node_path}>"


class ResolvedTree:
    """Lays a tree out on a blackboard, in which it makes empty entries. Subtrees are expanded."""

    def __init__(self, root: NodeDef, board: Blackboard, enums: Enums) -> None:
        self.board, self._enums = board, enums
        self.nodes: list[ResolvedNode] = []
        """Parents first; a node's uid is its place here, counted from 1."""
        self.passed: list[tuple[ResolvedNode, Entry]] = []
        """The entries that SubTree nodes give constants."""
        self._keys: dict[int, list[_Keys]] = {}
        self.root = self._resolve(root, board)

    def _resolve(self, spec: NodeDef, board: Blackboard) -> ResolvedNode:
        if id(spec) not in self._keys:  # all calls of a subtree share its NodeDefs
            self._keys[id(spec)] = list(_keys_of(spec, self._enums))
        node = ResolvedNode(spec, board, _uses(self._keys[id(spec)], board))
        for entry in node.writes():
            entry.has_writer = True
        self.nodes.append(node)
        node.uid = len(self.nodes)
        if spec.call:
            board = spec.childrens_blackboard(board)
            self.passed += [(node, entry) for entry in board.entries.values()]
        if spec.children:
            names = numbered([child.own_name for child in spec.children])
            for child_spec, name in zip(spec.children, names, strict=True):
                child = self._resolve(child_spec, board)
                child.parent, child.name_in_path = node, name
                node.children.append(child)
        return node


_Keys = tuple[str, "Port[Any] | None", Argument, Iterable[str], Iterable[str]]


def _keys_of(spec: NodeDef, enums: Enums) -> Iterator[_Keys]:
    if spec.cls is not None:
        for name in {**spec.ports, **spec.cls.ports}:
            port = spec.cls.find_port(name)
            if port is not None and (argument := spec.ports.get(name) or port.default_argument):
                yield name, port, argument, port.reads(argument, enums), port.writes(argument)
    for name, script in spec.conditions.items():
        yield name, None, script, script.reads(enums), script.writes()


def uses_of(spec: NodeDef, board: Blackboard, enums: Enums) -> list[Use]:
    """Return the uses of one node, such as a built one."""
    return _uses(_keys_of(spec, enums), board)


def _uses(keys: Iterable[_Keys], board: Blackboard) -> list[Use]:
    return [
        Use(name, port, argument, _entries(reads, board), _entries(writes, board))
        for name, port, argument, reads, writes in keys
    ]


def _entries(keys: Iterable[str], board: Blackboard) -> dict[str, Entry]:
    return {key: board.entry(key) for key in keys}


def numbered(names: Sequence[str]) -> list[str]:
    """Make the names of siblings differ: the second `Dock` becomes `Dock[2]`."""
    counts: dict[str, int] = {}
    given, found = set(names), []
    for name in names:
        count = counts.get(name, 0) + 1
        while count > 1 and f"{name}[{count}]" in given:
            count += 1
        counts[name] = count
        found.append(name if count == 1 else f"{name}[{count}]")
    return found


def port_value(spec: NodeDef, name: str) -> Any:
    """Return what a port holds for the whole run: a valid constant, or its default. Or MISSING."""
    port = spec.cls.ports.get(name) if spec.cls else None
    if port is None:
        return MISSING
    argument = port.argument(spec.ports)
    if isinstance(argument, Constant):
        with suppress(Exception):  # the checks report it
            return port.type.convert(argument.value, {})
    return port.default if argument is None else MISSING
