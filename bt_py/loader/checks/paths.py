"""The paths that a tree follows, and whether the maps and lists that it is given have them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.values import Enums, spell
from bt_py.core.engine import serial
from bt_py.core.engine.guards import PRE_CONDITIONS
from bt_py.core.errors import MissingEntry, TreeError
from bt_py.core.resolved import ResolvedNode, Use
from bt_py.loader.checks.node_checks import misfit
from bt_py.loader.codes import Code
from bt_py.nodes.decorators import SubTree
from bt_py.nodes.loops import Loop, RetryUntilSuccessful
from bt_py.nodes.resumable import Resumable
from bt_py.nodes.timing import Timeout
from bt_py.script import Program, syntax
from bt_py.script.fields import PathEntry, Step, as_step, read
from bt_py.script.paths import steps_of
from bt_py.script.text import TextEntry

Location = tuple[str, ...]
_RUN_ALL_OR_FAIL = (
    serial.Sequence,
    serial.ReactiveSequence,
    SubTree,
    Resumable,
    RetryUntilSuccessful,
    Timeout,
)


class PathRead(NamedTuple):
    """One path that a port or a script follows, from the entry that really has the value."""

    node: ResolvedNode
    use: Use
    entry: Entry
    steps: tuple[Step, ...]
    is_ports_value: bool = False
    """Whether a port gets what is at its end, as it is."""
    visits_all: bool = False
    """Whether a Loop takes it through every item of a list."""

    @property
    def text(self) -> str:
        """The path, for a message."""
        parts = (
            f".{it}" if isinstance(it, str) else f"[{it.key if it else '...'}]" for it in self.steps
        )
        return self.entry.key + "".join(parts)


def paths_read(node: ResolvedNode) -> Iterator[PathRead]:
    """Yield each key that a node reads, with the steps that follow it."""
    for use in node.uses:
        if isinstance(use.argument, Program):
            parts = list(syntax.walk(*use.argument.statements))
            bases = {id(part.base) for part in parts if isinstance(part, syntax.Index)}
            for part in parts:
                if isinstance(part, syntax.Name | syntax.Index) and id(part) not in bases:
                    key = part.key if isinstance(part, syntax.Name) else part.base.key
                    if key in use.reads:
                        steps = steps_of(part, use.reads)
                        yield from _traced(PathRead(node, use, use.reads[key], steps))
        else:
            for entry in use.reads.values():
                yield from _traced(PathRead(node, use, entry, (), not use.by_script))


def _traced(path: PathRead) -> Iterator[PathRead]:
    entry = path.entry
    if isinstance(entry, PathEntry) and entry.value is MISSING and not entry.has_writer:
        yield from _traced(path._replace(entry=entry.inputs[0], steps=entry.written + path.steps))
    elif isinstance(entry, TextEntry):
        for each in entry.inputs:
            yield from _traced(PathRead(path.node, path.use, each, ()))
    else:
        yield path


def _from_list(path: PathRead, writers: Counter[Entry]) -> PathRead:
    """If a port reads a Loop's item in every round, return the path from that Loop's list."""
    node = path.node
    while path.is_ports_value and node.parent is not None and writers[path.entry] == 1:
        if not node.spec.conditions.keys().isdisjoint(PRE_CONDITIONS):
            break
        node = node.parent
        cls = node.spec.cls
        uses = {use.attribute: use for use in node.uses}
        if cls is Loop and "value" in uses and path.entry in uses["value"].writes.values():
            for each in paths_read(node):
                if each.use.attribute == "queue" and each.is_ports_value:
                    steps = (*each.steps, None, *path.steps)
                    return path._replace(entry=each.entry, steps=steps, visits_all=True)
        if cls not in _RUN_ALL_OR_FAIL:
            break
    return path


class PathProblem(NamedTuple):
    """What is wrong with a part of a map or list. If it `is_certain`, no run gets past it."""

    path: PathRead
    location: Location
    code: Code
    problem: str
    is_certain: bool = True


class Contents:
    """Follows a tree's paths through `known`, the values of the entries that never change."""

    def __init__(
        self, nodes: Sequence[ResolvedNode], known: Mapping[Entry, Any], enums: Enums
    ) -> None:
        self._known, self._enums = known, enums
        nodes = nodes if known else ()
        writers = Counter(it for node in nodes for use in node.uses for it in use.writes.values())
        paths = (_from_list(path, writers) for node in nodes for path in paths_read(node))
        self.paths = [path for path in paths if isinstance(known.get(path.entry), dict | list)]
        self._optional = _names_asked_for(nodes) if self.paths else ()

    def findings(self) -> Iterator[PathProblem]:
        """Yield each entry that is missing, and each value that its port cannot take."""
        for path in self.paths:
            found, gaps = self.follow(path, self._known[path.entry])
            if gaps and (not found or path.visits_all or (len(gaps) == 1 and len(found) > 1)):
                yield gaps[0]._replace(is_certain=not found)
            if path.is_ports_value and path.steps and path.use.port is not None:
                spec, port = path.node.spec, path.use.port
                problems = {at: misfit(spec, port, it, self._enums) for at, it in found.items()}
                for location in self.blamed(path, problems):
                    problem = f"'{dotted(path, location)}' does not fit: {problems[location]}"
                    yield PathProblem(path, location, Code.BAD_VALUE, problem)

    def blamed(self, path: PathRead, problems: Mapping[Location, Any]) -> list[Location]:
        """Return the first value with a problem. A path that ends in `[key]` may never pick it."""
        bad = [location for location in problems if problems[location]]
        may_avoid = path.steps and self._name(path.steps[-1]) is None and len(bad) < len(problems)
        return [] if may_avoid else bad[:1]

    def follow(self, path: PathRead, whole: Any) -> tuple[dict[Location, Any], list[PathProblem]]:
        """Return all the values that a path may lead to, and the places at which it breaks off."""
        found: dict[Location, Any] = {(): whole}
        gaps = []
        for name in map(self._name, path.steps):
            owners, found = found, {}
            for location, owner in owners.items():
                for each in _names_in(owner) if name is None else [name]:
                    inner = (*location, each)
                    try:
                        found[inner] = read(Entry(dotted(path, location), owner), (each,))
                    except TreeError as error:
                        if not (isinstance(error, MissingEntry) and each in self._optional):
                            gaps.append(
                                PathProblem(path, location, Code.UNKNOWN_FIELD, error.message)
                            )
        return found, gaps

    def _name(self, step: Step) -> str | None:
        if step is None or isinstance(step, str):
            return step
        value = self._known.get(step)
        return as_step(value) if isinstance(value, str | int | float) else None


def dotted(path: PathRead, location: Location) -> str:
    """Name a part of the value that a path starts at."""
    return ".".join((path.entry.key, *location))


def _names_in(owner: Any) -> list[str]:
    names = range(len(owner)) if isinstance(owner, list) else owner
    return [*map(spell, names)] if isinstance(owner, dict | list) else []


def _names_asked_for(nodes: Sequence[ResolvedNode]) -> Collection[str]:
    """Return the names that a script tests with `in`, since it expects that they may be missing."""
    scripts = {
        it.argument for node in nodes for it in node.uses if isinstance(it.argument, Program)
    }
    return {
        part.arguments[0].value
        for script in scripts
        for part in syntax.walk(*script.statements)
        if isinstance(part, syntax.Call) and part.function == "in"
        if isinstance(part.arguments[0], syntax.Text)
    }
