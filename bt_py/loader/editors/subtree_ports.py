"""The ports of subtrees, for a palette: as declared, or else as their keys are used."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from bt_py.core.data.blackboard import Blackboard, Computed, Entry
from bt_py.core.model import Key, NodeDef, SubtreeCall
from bt_py.core.resolved import ResolvedNode, ResolvedTree
from bt_py.loader.catalog import Catalog
from bt_py.loader.codes import Code, LoadError
from bt_py.loader.limits import MAX_NODES
from bt_py.loader.pipeline import Source, read_model
from bt_py.loader.problems import Report
from bt_py.loader.reading.declared_nodes import declared_ports
from bt_py.loader.reading.elements import is_remapping
from bt_py.loader.reading.linking import Model
from bt_py.script import Program
from bt_py.script.syntax import Assignment, Name, walk

Ports = list[tuple[str, Mapping[str, str]]]
"""Each port's tag, such as `input_port`, and its attributes."""


def read_every_tree(source: Source, catalog: Catalog) -> Model:
    """Read all the trees in a source, or raise TreeError."""
    report = Report()
    with report.raising():
        model = read_model(source._replace(mains=()), catalog, report, needs_main=False)
    if sum(model.sizes.values()) > MAX_NODES:
        message = f"too large: the limit is {MAX_NODES:,} nodes in all trees together"
        raise LoadError(Code.TOO_LARGE, message, source.file)
    return model


def subtree_ports(model: Model, catalog: Catalog, fed: Collection[str]) -> dict[str, Ports]:
    """Return the ports of each tree, by its ID. A `fed` key is never a port."""
    passed: dict[str, set[str]] = defaultdict(set)
    for spec in model.used:
        if spec.call:
            passed[spec.call.tree].update(spec.ports)
    found: dict[str, Ports] = {}
    for name, root in model.roots.items():
        if declaration := model.declarations.get(name):
            found[name] = [(port.tag, port.attributes) for port in declared_ports(declaration)]
        else:
            used = _directions(root, passed[name], catalog)
            found[name] = [(tag, {"name": key}) for key, tag in used if key not in fed]
    return found


def _directions(
    root: NodeDef, passed: Collection[str], catalog: Catalog
) -> Iterator[tuple[str, str]]:
    """Yield keys with their kind of port. One that is written and then read is the tree's own."""
    call = NodeDef("SubTree", children=(root,), call=SubtreeCall(""))
    (inside,) = ResolvedTree(call, Blackboard(), catalog.enums).root.children
    uses: dict[Entry, list[bool]] = defaultdict(list)
    for entry, writes in _uses(inside):
        uses[entry].append(writes)
    for key, entry in inside.board.entries.items():
        is_formula = isinstance(entry, Computed) and not entry.has_writer
        if entry not in uses or is_formula or not is_remapping(key):
            continue
        if not uses[entry][0]:
            yield key, "inout_port" if any(uses[entry]) else "input_port"
        elif all(uses[entry]) or key in passed:
            yield key, "output_port"


def _uses(node: ResolvedNode) -> Iterator[tuple[Entry, bool]]:
    """Yield each entry that is used, with whether it is written, roughly in the order of a tick."""
    scripts = [each for each in node.spec.ports.values() if isinstance(each, Program)]
    for key in (key for script in scripts for key in _assigned_first(script)):
        yield node.board.entry(key), True
    yield from ((entry, False) for entry in node.reads())
    yield from ((entry, True) for entry in node.writes())
    for argument in node.spec.ports.values() if node.spec.cls is None else ():
        if isinstance(argument, Key):
            yield from ((entry, False) for entry in node.board.entry(argument.name).sources())
    for child in node.children:
        yield from _uses(child)


def _assigned_first(script: Program) -> Iterator[str]:
    """Yield the keys that a script gives a value before it reads them."""
    read: set[str] = set()
    for statement in script.statements:
        read.update(each.key for each in walk(statement) if isinstance(each, Name))
        if isinstance(statement, Assignment):
            if statement.operator:
                read.add(statement.key)
            elif statement.key not in read:
                yield statement.key
