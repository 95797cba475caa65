"""Lets the real code of built-in nodes run on Unknown values, and without counting its rounds."""

from __future__ import annotations

from functools import cache
from typing import Any, cast

from bt_py.core.data.blackboard import MISSING, Computed, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import KeyInput, Port
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import Key
from bt_py.core.resolved import port_value
from bt_py.core.result import Result
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS
from bt_py.nodes.branches import same_value
from bt_py.nodes.loops import Loop
from bt_py.nodes.navigation import RecoveryNode
from bt_py.script import ScriptInput
from bt_py.script.rules import YES
from bt_py.verify.model.choices import Doubt
from bt_py.verify.model.outcomes import Outcome
from bt_py.verify.model.outline import CodeKind, Place, inputs_of
from bt_py.verify.model.stand_ins import AnyLoop, stand_in_for
from bt_py.verify.search.freezing import Wrapped
from bt_py.verify.search.world import Counting, Mode, World
from bt_py.verify.symbolic.knowledge import Fact, Unknown
from bt_py.verify.symbolic.operations import spelled_number
from bt_py.verify.symbolic.scripts import now
from bt_py.verify.symbolic.zone import NO_LIMIT, ONE

_ANY_OF = {"bool": (True, False), "Status": (SUCCESS, FAILURE, RUNNING, SKIPPED)}
_DURATIONS = ("msec", "delay_msec", "hz")
_ROUNDS = {(ONE, NO_LIMIT): 2, (0, 0): 0, (-ONE, -ONE): -1, (-NO_LIMIT, -2 * ONE): 0}
"""What stands for each range of a loop's limit."""
_FEW_ROUNDS = 3


def limit_port(cls: type[Node]) -> str:
    """Return the port that limits a built-in loop's rounds, if the class has one."""
    return "number_of_retries" if issubclass(cls, RecoveryNode) else cls.node_facts.count_port


def class_in_proof(place: Place, world: World, mode: Mode) -> type[Node]:
    """Return the class that a proof builds a node from. For most, that is the real one."""
    cls: Any = place.cls
    if place.code is not CodeKind.BUILT_IN:
        return stand_in_for(place)
    for entry in place.handed_entries():
        if isinstance(entry, Computed) or not (isinstance(entry, Feed) or mode.follows(entry)):
            return stand_in_for(place)
    free = {
        use.attribute
        for use in place.ports
        if not all(map(world.is_constant, inputs_of(use, place.board)))
    }
    if free & {"value_A", "value_B", "max_age", "only_new"}:
        return stand_in_for(place)
    if issubclass(cls, Loop) and "queue" in free:
        return AnyLoop
    if cls.node_facts.case_ports and free:
        return _with_any_variable(cls)
    if not (port := limit_port(cls)):
        return place.cls
    limit, is_seen = port_value(place.spec, port), any(map(mode.follows, place.writes))
    if mode.counting is Counting.ROUGH or (limit == -1 and not is_seen):
        return _with_any_count(cls)
    if limit is not MISSING and (mode.counting is Counting.EXACT or 0 <= limit <= _FEW_ROUNDS):
        return place.cls
    return _with_related_count(cls) if cls.node_facts.count_port else _with_any_count(cls)


def connect_ports(node: Node, place: Place) -> None:
    """Have a node read its keys as a proof does."""
    for _, port, argument, reads, _ in place.ports if place.is_explored else ():
        if port is None or isinstance(port, KeyInput | ScriptInput):
            continue
        if reads and isinstance(argument, Key) and port.attribute in node.bindings:
            node.bindings[port.attribute] = _PortEntry(node, port, reads[argument.name])


def _world(node: Node) -> World:
    return cast(World, node.context.host)


class _PortEntry(Entry):
    """Gives a port one of a few values that stand for all, if its key's value is Unknown."""

    def __init__(self, node: Node, port: Port[Any], entry: Entry) -> None:
        super().__init__(entry.key)
        self._node, self._port, self._entry = node, port, entry
        self._label = ("port", node.spec.line, port.name)

    def set(self, value: Any) -> None:
        self._entry.set(value)

    def as_it_is(self) -> Any:
        """Return the value, although it may be Unknown."""
        world = _world(self._node)
        value = world.known.current(now(world.evaluator.read(self._entry)))
        may_be_unset = self._port.type.name == "any" and not all(
            isinstance(each, Feed) or world.follows(each) for each in self._entry.sources()
        )
        return MISSING if may_be_unset and world.choose(self._label, (False, True)) else value

    def get(self) -> Any:
        node, port, world = self._node, self._port, _world(self._node)
        value, sources = self.as_it_is(), self._entry.sources()
        if is_limit := port.name == limit_port(type(node)):
            may_change = any(map(world.may_change_in_run, sources))
            if may_change or not all(map(world.follows, sources)):
                world.doubt(Doubt.COUNT, world.place_of(node))
                may_be_over = may_change or node.node_status is not RUNNING
                return world.choose(self._label, (2, 0)) if may_be_over else 2
        if type(value) is not Unknown or port.type.name == "any":
            return value
        if is_limit:
            if not world.known.knows(value, Fact.AMOUNT):  # no script has tested it
                return 2 * world.known.ask(world.known.derive("has rounds", value), Fact.YES)
            world.known.make_whole(value)
            return _ROUNDS[world.known.choose_range(value, 0, _ROUNDS)]
        if port.name in _DURATIONS:
            is_timed = world.known.choose_range(value, 0, ((1, NO_LIMIT), (0, 0))) != (0, 0)
            return 1000 * is_timed
        places = range(-len(node.children) - 1, len(node.children) + 1)  # as of a Parallel
        return world.choose(self._label, {**_ANY_OF, "int": places}[port.type.name])


class _AnyCount(Wrapped, int):
    """A loop's count that is below its limit. It is 0 to the loop, until it reaches that."""

    node: Node

    def __ge__(self, limit: int) -> bool:
        """A RecoveryNode asks so whether this attempt is its last."""
        node, world = self.node, _world(self.node)
        if limit <= 0 or node.children[0].node_failure is None:
            return limit == 0
        world.doubt(Doubt.COUNT, world.place_of(node))
        return world.choose(("rounds", node.uid), (False, True))

    def __add__(self, _: int) -> int:
        node, world = self.node, _world(self.node)
        if isinstance(node, RecoveryNode):
            return self
        limit: int = getattr(node, limit_port(type(node)))
        if limit in (-1, 1) and "index" not in node.spec.ports:
            return self if limit == -1 else 1
        world.doubt(Doubt.COUNT, world.place_of(node))
        return world.choose(("rounds", node.uid), (limit, self)) if limit > 0 else self


@cache
def _with_any_count(cls: Any) -> type[Node]:
    """Return the real loop, for which any round may be the last."""
    counter = "count" if cls.node_facts.count_port else "retries"

    def tick(node: Node) -> Any:
        if getattr(node, counter) == 0:
            setattr(node, counter, count := _AnyCount())
            count.node = node
        try:
            return cls.tick(node)
        finally:
            setattr(node, counter, int(getattr(node, counter)))

    def write_index(node: Node, _: int) -> None:
        _world(node).doubt(Doubt.COUNT, _world(node).place_of(node))
        _world(node).write_outputs(node, Outcome.SUCCESS)

    return type(cls.__name__, (cls,), {"tick": tick, "index": property(fset=write_index)})


class _Whole(Wrapped):
    """A count or a limit, which may be Unknown, with the operators that a loop applies to those."""

    def __init__(self, node: Node, value: Any) -> None:
        self._node, self._world, self.value = node, _world(node), value

    def __eq__(self, other: object) -> bool:
        return self._world.evaluator.operations.compare(self.value, "==", other) is YES

    def __lt__(self, other: _Whole) -> bool:
        return self._world.evaluator.operations.compare(self.value, "<", other.value) is YES

    def __add__(self, step: int) -> _Whole:
        known, value = self._world.known, self.value
        if type(value) is Unknown:
            return _Whole(self._node, known.shifted(value, step, int))
        is_related = self._world.on_count(self._world.place_of(self._node))
        return _Whole(self._node, known.number(value + step, int) if is_related else value + step)


@cache
def _with_related_count(cls: Any) -> type[Node]:
    """Return the real Repeat or Retry, whose count and limit may be Unknown."""
    port = cls.ports[cls.node_facts.count_port]

    def tick(node: Any) -> Result:
        entry = node.bindings[port.attribute]
        limit = entry.as_it_is() if isinstance(entry, _PortEntry) else entry.value
        if type(limit) is Unknown:
            _world(node).known.make_whole(limit)
        else:
            try:
                limit = port.type.convert(limit, node.context.enums)
            except ValueError as error:
                raise TreeError(str(error)) from None
        node.count = _Whole(node, node.count)
        try:
            return cast(Result, node.again(cls.node_facts.repeats_after, _Whole(node, limit)))
        finally:
            node.count = getattr(node.count, "value", 0)

    def write_index(node: Node, count: _Whole) -> None:
        for entry in _world(node).place_of(node).ports:
            for target in entry.writes.values():
                target.set(count.value)

    return type(cls.__name__, (cls,), {"tick": tick, "index": property(fset=write_index)})


@cache
def _with_any_variable(cls: Any) -> type[Node]:
    """Return the real Switch, whose variable and cases may be Unknown."""

    def is_match(node: Node, variable: Any, case: Any) -> bool:
        world, enums = _world(node), node.context.enums
        if type(case) is Unknown:
            return world.choose(("case", node.uid), (True, False))
        if type(variable := world.known.current(variable)) is not Unknown:
            return same_value(variable, case, enums)
        number = spelled_number(case, enums) if isinstance(case, str) else None
        return world.evaluator.operations.is_same(variable, case if number is None else number)

    def match(node: Any) -> Node:
        variable, ports = node.variable, cls.node_facts.case_ports
        found = (n for n, it in enumerate(ports) if is_match(node, variable, getattr(node, it)))
        return cast(Node, node.children[next(found, -1)])

    return type(cls.__name__, (cls,), {"_match": match})
