"""Which keys of a tree are free, which values stand for them, and what cannot be followed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import KeyInput
from bt_py.core.data.values import parse_number
from bt_py.core.model import Constant, NodeDef
from bt_py.nodes.leaves import IsDataFresh, SetBlackboard, WaitForMessage
from bt_py.nodes.timing import Delay, Sleep, Timeout
from bt_py.script import ScriptInput, syntax
from bt_py.verify.model.outline import (
    CodeKind,
    Given,
    Outline,
    Place,
    constant_of,
    hidden_keys,
    scripts_of,
)
from bt_py.verify.model.scripts import ScriptReader
from bt_py.verify.model.values import CASE, WHOLE, Test
from bt_py.verify.rules import Rule

_SAMPLES: dict[str, tuple[Any, ...]] = {
    "float": (1.0, 0.0, 0.5, 100.0, -1.0),
    "int": (1, 0, 2, 100),
    "bool": (True, False),
    "str": ("text",),
}


class Analysis:
    """What a proof needs to know of a tree's data, given the rules that it will be asked about."""

    def __init__(self, outline: Outline, rules: Iterable[Rule]) -> None:
        self.outline = outline
        self.unknown = {place for place in outline.places if _is_unknown(place)}
        """The nodes that a proof lets give any answer, and write anything to their outputs."""
        self.free: set[Entry] = {*outline.board.feeds.values(), *outline.inputs.values()}
        self.free |= outline.restless
        self.stamped: set[Entry] = set()
        """The entries for which it matters whether they were written again."""
        self.ages: dict[Entry, set[float]] = {}
        """For a feed, the shorter limits on its age that nodes have."""
        self.specs: dict[Place, NodeDef] = {}
        """The descriptions of the nodes whose scripts have guesses."""
        self.rules = {rule.name: rule for rule in rules}
        """The rules, with guesses in their scripts where they need them."""
        self._given_rules = list(self.rules.values())

        size = -1
        while size != len(self.free) + len(self.unknown):  # until nothing more becomes free
            size = len(self.free) + len(self.unknown)
            reader = self._read_tree(untested=())
        is_finite = reader.values.follow_copies()
        if untested := {entry for entry in reader.freed if not reader.values.is_tested(entry)}:
            reader = self._read_tree(untested)
            reader.values.follow_copies()
        self.values, self.guesses = reader.values, reader.guesses
        topics = outline.setting.topics
        self.values.unsigned = {outline.board.feeds[k] for k in topics if topics[k].is_unsigned}
        self.obstacle = next(filter(None, map(hidden_keys, outline.places)), "")
        """Why nothing can be proved about this tree, if that is so."""
        for place in self.unknown:
            if place.cls.node_facts.pauses_child or place.cls.node_facts.clean_up_port:
                self.obstacle = f"what a halt of {place.path} does is not known; use a plain one"
        if reader.hides_assignment:
            self.obstacle = "a script assigns inside a calculation; give that its own statement"
        elif not is_finite or not self.values.is_consistent():
            self.obstacle = (
                "a key is a message, but also a plain value or has if_stale; use two keys"
            )

    def _read_tree(self, untested: Iterable[Entry]) -> ScriptReader:
        outline = self.outline
        reader = ScriptReader(self.free, self._listed(), outline.setting.enums)
        reader.untested, reader.restless = set(untested), outline.restless
        for place in outline.places:
            for given in place.ports:
                self._read_port(place, given, reader)
            self._read_scripts(place, reader)
        for rule in self._given_rules:
            if rule.script is not None:
                script = reader.read(rule.script, outline.board, is_condition=True)
                self.rules[rule.name] = rule._replace(script=script)
        self.free |= reader.freed
        return reader

    def _read_scripts(self, place: Place, reader: ScriptReader) -> None:
        spec = place.spec
        for name, script, is_condition in scripts_of(place):
            new = reader.read(script, place.board, is_condition)
            if new is not script and name in spec.conditions:
                spec = spec._replace(conditions={**spec.conditions, name: new})
            elif new is not script:
                spec = spec._replace(ports={**spec.ports, name: new})
        self.specs.pop(place, None)
        if spec is not place.spec:
            self.specs[place] = spec

    def _read_port(self, place: Place, given: Given, reader: ScriptReader) -> None:
        if place in self.unknown or place.nature is CodeKind.SENSING:
            self.free.update(given.writes.values())
        if not self.outline.restless.isdisjoint(given.reads):
            if place.nature is CodeKind.BUILT_IN and not isinstance(given.port, ScriptInput):
                self.unknown.add(place)
        elif isinstance(given.port, KeyInput):
            self._read_key_port(place, given.reads)
        elif not isinstance(given.port, ScriptInput):
            for entry in self.free.intersection(given.reads):
                if not _follow_exactly(place, given, entry, reader):
                    if place.nature is CodeKind.BUILT_IN:
                        self.unknown.add(place)
                    if place.nature is not CodeKind.ROBOT:
                        _note_samples(place, given, entry, reader)

    def _read_key_port(self, place: Place, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if place.cls is not IsDataFresh:
                if place.cls is not WaitForMessage or place in self.unknown:
                    self.stamped.add(entry)
            elif "max_age" in place.spec.ports and isinstance(entry, Feed):
                limit = parse_number(place.spec.ports["max_age"].text)
                if limit is None:
                    self.unknown.add(place)
                elif limit < entry.max_age:
                    self.ages.setdefault(entry, set()).add(limit)

    def _listed(self) -> dict[Entry, list[Any]]:
        """Return all the values of each entry that is only ever given constants."""
        listed = {}
        places = self.outline.places
        used = {entry for place in places for entry in place.reads()}
        for entry in used.union(self.outline.board.entries.values()) - self.free:
            values = [] if entry.value is MISSING else [entry.value]
            for place in self.outline.writers.get(entry, ()):
                values += _assigned_constants(place, entry)
            if all(isinstance(value, int | float | str) for value in values):
                listed[entry] = values
        return listed


def _is_unknown(place: Place) -> bool:
    if place.cls is WaitForMessage:  # when a message was sent is not part of a proof
        return "only_new" in place.spec.ports
    return place.nature in (CodeKind.ROBOT, CodeKind.PYTHON)


def _assigned_constants(place: Place, entry: Entry) -> list[Any]:
    """Return what a node writes to an entry, with MISSING for anything but a constant."""
    values = []
    by_script = set()
    for name, script, _ in scripts_of(place):
        by_script.add(name)
        for node in syntax.walk(*script.statements):
            if isinstance(node, syntax.Assignment) and place.board.entry(node.key) is entry:
                source = node.value
                is_literal = isinstance(source, syntax.Number | syntax.Text) and not node.operator
                values.append(source[0] if is_literal else MISSING)
    for given in place.ports:
        if entry in given.writes.values() and given.attribute not in by_script:
            values.append(constant_of(place, "value") if place.cls is SetBlackboard else MISSING)
    return values


def _follow_exactly(place: Place, given: Given, entry: Entry, reader: ScriptReader) -> bool:
    """Note what a built-in node does with a free value, if that is only to copy or to match it."""
    if place.cls is SetBlackboard and given.attribute == "value":
        for target in (each for port in place.ports for each in port.writes.values()):
            reader.values.copy(entry, (), target)
            reader.freed.add(target)
        return True
    if place.cls in (Sleep, Delay, Timeout):  # any timer may expire, unless it is for no time
        for test in (Test("==", 0), Test(">", 0), Test(WHOLE)):
            reader.values.test(entry, (), test)
        return True
    cases = [place.spec.ports.get(name) for name in place.cls.node_facts.case_ports]
    if cases and place.nature is CodeKind.BUILT_IN and given.attribute == "variable":
        for case in filter(None, cases):
            reader.values.test(entry, (), Test(CASE, case.text))
        return all(isinstance(case, Constant | None) for case in cases)
    return False


def _note_samples(place: Place, given: Given, entry: Entry, reader: ScriptReader) -> None:
    """Note some values for a key that a port reads, so that stories can be found."""
    kind = given.port.type.name
    if kind.startswith("list"):
        items = (each for port in place.ports if port.attribute == "value" for each in port.writes)
        reader.values.sample_lists(entry, next(map(place.board.entry, items), None))
    else:
        numbers = (parse_number(port.argument.text) for port in place.ports if kind == "float")
        near = [float(each + step) for each in numbers if each is not None for step in (0, 1, -1)]
        reader.values.sample(entry, (), (*_SAMPLES.get(kind, _SAMPLES["float"]), *near))
