"""What can be told of the nodes that a tree uses and no plugin has: from a model, or by a guess."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Blackboard, Computed, Data, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import port_type, read_untyped
from bt_py.core.engine.node import Node
from bt_py.core.errors import did_you_mean
from bt_py.core.model import Key, NodeDef
from bt_py.core.resolved import ResolvedNode, ResolvedTree, Use
from bt_py.loader.catalog import Catalog, Classes
from bt_py.loader.factory import Factory
from bt_py.loader.pipeline import FilePath, Source, read_model, read_palettes
from bt_py.loader.problems import Problem, Report
from bt_py.loader.reading.declared_nodes import declared_ports, describes, description_in, type_in
from bt_py.loader.reading.elements import Element
from bt_py.script.program import Program
from bt_py.script.syntax import Assignment, walk

_QUESTION = re.compile(
    r"^(is|are|was|has|have|can|should|needs?|check)\b"
    r"|\b(condition|ok|ready|reached|received|detected|pressed|low|valid|available)$"
)
_COMMAND = re.compile(
    r"\b(set|get|update|compute|calc|calculate|publish|pub|send|log|print|play|move|go|drive|track"
    r"|scan|chase|follow|turn|stop|decide|select|reset|save|load|start|wait)\b"
)
_RESULT = re.compile(r"\b(out|output|result)\b")


class UnknownPort(NamedTuple):
    """One port. `default` is MISSING if every use gives it, and None if none is known."""

    name: str
    direction: str
    type: Any
    """A Python type, or the name of a ROS message."""
    default: Any
    description: str = ""
    is_guessed: bool = False


class UnknownNode(NamedTuple):
    """One ID, or a tree that is called and missing."""

    id: str
    base: str
    """`Condition`, `SyncAction`, `StatefulAction`, `Decorator`, `Control` or `SubTree`."""
    ports: Sequence[UnknownPort]
    description: str
    guess: str
    """What no model says, and has been guessed. It is empty if nothing has."""
    first_use: NodeDef
    is_used: bool
    """Whether the main tree has it."""


class Survey(NamedTuple):
    """What a tree needs that bt_py does not have."""

    nodes: Sequence[UnknownNode]
    outside_keys: Mapping[str, NodeDef]
    """The main blackboard's keys that a known node needs and none creates, with their users."""
    changed_keys: Collection[str] = ()
    """Those of them that a script changes, as `mode = 3` does."""

    def guesses(self) -> list[str]:
        """Say what has been guessed about the main tree, a line for each node and key."""
        said = [
            (it.first_use, f"{it.id}: {it.guess}") for it in self.nodes if it.guess and it.is_used
        ]
        said += [
            (spec, f"nothing here creates the key '{key}', so your program is taken to")
            for key, spec in self.outside_keys.items()
        ]
        return [
            str(Problem(spec.file, spec.line, "warning", text)).replace(
                ": warning:", ": guessed:", 1
            )
            for spec, text in said
        ]


def survey(
    factory: Factory,
    source: Source,
    models: Iterable[FilePath],
    assumed: Classes,
    board: Blackboard,
) -> Survey:
    """Read a source, or raise TreeError. `board` is a scratch blackboard with what is given.

    An `assumed` class counts as known unless the tree plainly means another node by its ID.
    """
    report, catalog = Report(), factory.catalog(assumed, allow_unknown=True, own_models=True)
    with report.raising():
        palettes = read_palettes(map(str, models), catalog, report)
        model = read_model(source, catalog, report, needs_main=False)
    declared = {
        each.attributes.get("ID"): each for each in reversed([*palettes, *model.own_models])
    }
    tops = [*model.mains, *(it for it in model.roots if it not in {*model.called, *model.mains})]
    uses: dict[str, list[ResolvedNode]] = {}
    every: list[ResolvedNode] = []
    for name in filter(model.roots.__contains__, tops):
        its_board = board if name in model.mains else Blackboard({**board.feeds, **board.data})
        every += ResolvedTree(model.roots[name], its_board, catalog.enums).nodes
    for node in every:
        spec = node.spec
        if spec.call and not node.children:
            uses.setdefault(spec.call.tree, []).append(node)
        elif spec.cls is None or spec.id in catalog.declared:
            uses.setdefault(spec.id, []).append(node)
    known = {**assumed, **factory.node_classes}
    uses = {
        name: nodes
        for name, nodes in uses.items()
        if not (name in catalog.declared and _is_ours(known.get(name), declared[name], nodes))
    }
    unknown = {node for nodes in uses.values() for node in nodes}
    guesser = _Guesser(catalog, every, unknown, declared)
    in_use = {spec.call.tree if spec.call else spec.id for spec in model.used}
    found = [guesser.describe(name, nodes, name in in_use) for name, nodes in uses.items()]
    outside: dict[str, NodeDef] = {}
    created = {entry.key for node in every for use in node.uses for entry in created_by(use)}
    created |= {entry.key for entry in guesser.outputs}
    for node in (each for each in every if each not in unknown):
        for use in (each for each in node.uses if not (each.port and each.port.optional)):
            for entry in (*use.sources, *use.writes.values()):
                is_empty = type(entry) is Entry and entry.value is MISSING
                if is_empty and entry.key not in created and board.entries.get(entry.key) is entry:
                    outside.setdefault(entry.key, node.spec)
    changed = {entry.key for node in every for entry in node.writes()}
    return Survey(found, outside, sorted(changed & outside.keys()))


def created_by(use: Use) -> list[Entry]:
    """Return the entries that a port or a script writes, and that need no value before that."""
    if not isinstance(use.argument, Program):
        return list(use.writes.values())
    parts = (it for it in walk(*use.argument.statements) if isinstance(it, Assignment))
    keys = {it.key for it in parts if it.symbol == ":="}
    return [entry for key, entry in use.writes.items() if key in keys]


def _is_ours(cls: type[Node] | None, model: Element, nodes: Sequence[ResolvedNode]) -> bool:
    """Tell whether a model only describes one of bt_py's own nodes."""
    if cls is None or not describes(model, cls):
        return False
    return all(cls.find_port(name) for node in nodes for name in node.spec.ports)


class _Guesser:
    """`every` has the nodes in the order in which a first run would meet them."""

    def __init__(
        self,
        catalog: Catalog,
        every: Sequence[ResolvedNode],
        unknown: set[ResolvedNode],
        models: Mapping[str | None, Element],
    ) -> None:
        self._catalog, self._models = catalog, models
        self.outputs: set[Entry] = set()
        """What the ports that are guessed to be outputs write."""
        self._users: dict[Entry, list[ResolvedNode]] = {}
        for node in every:
            given = node.spec.ports.values() if node in unknown else ()
            keys = [node.board.entry(each.name) for each in given if isinstance(each, Key)]
            for entry in (*node.reads(), *(it for key in keys for it in key.sources())):
                self._users.setdefault(entry, []).append(node)
        self._has_source = {entry for node in every for entry in node.writes()}

    def describe(self, name: str, nodes: Sequence[ResolvedNode], is_used: bool) -> UnknownNode:
        """Say all that can be said about one ID."""
        model = self._models.get(name)
        declared = {it.attributes["name"]: it for it in declared_ports(model)} if model else {}
        given = [port for node in nodes for port in (*node.spec.ports, *node.spec.empty_ports)]
        ports = [
            self._port(it, declared.get(it), nodes) for it in dict.fromkeys([*declared, *given])
        ]
        base, why = self._base(name, model.tag if model else self._catalog.tags.get(name), nodes)
        said = [why] if why else []
        if guessed := [f"{it.name} ({it.direction})" for it in ports if it.is_guessed]:
            said.append(f"its model lacks {', '.join(guessed)}" if model else ", ".join(guessed))
        hint = "" if model else did_you_mean(name, self._catalog.classes.keys() - {name}, 0.85)
        about = description_in(model) if model else ""
        return UnknownNode(name, base, ports, about, "; ".join(said) + hint, nodes[0].spec, is_used)

    def _base(self, name: str, kind: str | None, nodes: Sequence[ResolvedNode]) -> tuple[str, str]:
        """Return the base class, and the reason for it if it is a guess."""
        most = max(len(node.children) for node in nodes)
        if nodes[0].spec.call:
            return "SubTree", "no file has this tree, so an action stands for it"
        if most > 1 or (most and kind == "Control"):
            return "Control", "a control, which a test runs as a Sequence"
        if most:
            return "Decorator", "a decorator, which in a test passes on its child's result"
        if kind in ("Condition", "Action"):
            return kind.replace("Action", "StatefulAction"), ""
        if _QUESTION.search(_words(name)):
            return "Condition", "a condition, by its name"
        if not all(map(_is_asked, nodes)):
            return "StatefulAction", "an action that takes time"
        if _COMMAND.search(_words(name)):
            return "SyncAction", "an action that ends at once, since it stands where a guard does"
        return "Condition", "a condition, since it stands where a guard does"

    def _port(self, name: str, model: Element | None, nodes: Sequence[ResolvedNode]) -> UnknownPort:
        given = [(node, node.spec.ports.get(name)) for node in nodes]
        keys = [(node, node.board.entry(it.name)) for node, it in given if isinstance(it, Key)]
        texts = [it.text for _, it in given if it and not isinstance(it, Key) and it.text.strip()]
        is_always_given = len(keys) + len(texts) == len(nodes)
        if model is None:
            direction = self._direction(name, keys) if keys and not texts else "input"
            if direction != "input":
                self.outputs.update(entry for _, entry in keys)
            kind = _type_of(texts, bool(keys))
            return UnknownPort(
                name, direction, kind, MISSING if is_always_given else None, "", True
            )
        direction = model.tag.removesuffix("_port").replace("bidirectional", "inout")
        if direction == "output" and texts:
            direction = "inout"
        default = model.attributes.get("default", "").strip()
        is_constant = default and not default.startswith("{")
        literals = [*texts, default] if is_constant else texts
        kind = type_in(model)
        if kind is object or not _takes(kind, literals):
            kind = _type_of(literals, bool(keys))
        if direction == "output":
            value = MISSING if is_constant else default or MISSING
            return UnknownPort(
                name, direction, kind, value, model.attributes.get("description", "")
            )
        value = default or (MISSING if is_always_given else None)
        if is_constant and kind in (bool, int, float):
            value = port_type(kind).convert(default, {})
        return UnknownPort(name, direction, kind, value, model.attributes.get("description", ""))

    def _direction(self, name: str, keys: Sequence[tuple[ResolvedNode, Entry]]) -> str:
        """Take a port for an output by its name, or as the first user of a key with no source."""
        if any(isinstance(entry, Feed | Data | Computed) for _, entry in keys):
            return "input"
        if _RESULT.search(_words(name)):
            return "output"
        for node, entry in keys:
            first, *later = self._users[entry]
            is_empty = entry.value is MISSING and entry not in self._has_source
            if is_empty and first is node and any(it.spec.id != node.spec.id for it in later):
                return "output"
        return "input"


def _words(name: str) -> str:
    """Turn `IsDoorOpen` or `is_door_open` into `is door open`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def _is_asked(node: ResolvedNode) -> bool:
    """Tell whether a node stands where an answer is wanted at once."""
    parent = node.parent
    if parent is None or parent.spec.cls is None:
        return False
    facts = parent.spec.cls.node_facts
    if facts.inverts or (facts.first_child_chooses and node is parent.children[0]):
        return True
    if facts.asks_again_each_tick and not facts.first_child_chooses:
        return node is not parent.children[-1]
    return False


def _takes(kind: Any, texts: Iterable[str]) -> bool:
    try:
        for text in texts:
            port_type(kind).convert(text, {})
    except ValueError:
        return False
    return True


def _type_of(texts: Sequence[str], has_keys: bool) -> type:
    """Return the narrowest type for these literals. A key may hold what they do not show."""
    values = [text if text.startswith("json:") else read_untyped(text.strip()) for text in texts]
    if not values:
        return object
    if all(isinstance(each, bool) for each in values):
        return bool
    if all(isinstance(each, int | float) and not isinstance(each, bool) for each in values):
        return float if has_keys or any(isinstance(each, float) for each in values) else int
    return object if has_keys else str
