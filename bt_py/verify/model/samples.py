"""The values that a story tries for keys that come from outside. They prove nothing.

Keys and fields that meet in a script share a Shape, as types do in type inference. Its values lie
around the constants that those meet.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import pairwise
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.values import Enums, parse_number
from bt_py.core.errors import TreeError
from bt_py.core.model import Constant, Key
from bt_py.core.resolved import Use
from bt_py.nodes.leaves import SetBlackboard, WaitForMessage
from bt_py.nodes.loops import Loop
from bt_py.script import Program, rules, syntax
from bt_py.script.closures import Scope
from bt_py.script.fields import PathEntry
from bt_py.script.paths import read_path
from bt_py.script.program import SPELLINGS
from bt_py.verify.model.outline import CodeKind, Outline, Place
from bt_py.verify.symbolic.operations import spelled_number
from bt_py.verify.symbolic.scripts import PathScope

Choose = Callable[[tuple[str, ...], Sequence[Any]], Any]
"""Picks one of some values for the field at the end of a path."""
KINDS = {kind.__name__: kind for kind in (bool, int, float, str)}
_USUAL = (1, 0, 2, 100, -100)
_ORDER = ("<", "==", ">")
_DEEPEST, _LONGEST, _MOST_ENTRIES = 8, 100, 20


class Shape:
    """What is done with some values."""

    def __init__(self, *constants: Any) -> None:
        self.merged_into: Shape | None = None
        self.constants = dict.fromkeys((type(each), each) for each in constants)
        self.is_literal = bool(constants)
        self.symbols: set[str] = set()
        """The comparisons that they are in."""
        self.tested: set[Any] = set()
        """The texts that the tree looks for. Another may equal a key's only by chance."""
        self.kinds: set[type] = set()
        """What their uses take them for."""
        self.parts: dict[str, Shape] = {}
        """Their fields. `[]` is any item, and `#` the length."""

    def find(self) -> Shape:
        """Return the shape that stands for this one."""
        shape = self
        while shape.merged_into is not None:
            shape = shape.merged_into
        return shape

    def part(self, name: str) -> Shape:
        """Return the shape of a field."""
        name = "[]" if name.lstrip("-").isdecimal() else name
        return self.find().parts.setdefault(name, Shape()).find()

    def merge(self, *others: Shape) -> Shape:
        """Note that these meet, and return their shape."""
        for other in map(Shape.find, others):
            if other is not (own := self.find()):
                other.merged_into, own.is_literal = own, own.is_literal and other.is_literal
                own.constants |= other.constants
                own.symbols |= other.symbols
                own.tested |= other.tested
                own.kinds |= other.kinds
                for name, part in other.parts.items():
                    own.part(name).merge(part)
        return self.find()

    def used_as(self, kind: type, *symbols: str) -> Shape:
        """Note a use."""
        self.find().kinds.add(kind)
        self.find().symbols.update(symbols)
        return self.find()


class Samples:
    """The shapes of one tree's keys."""

    def __init__(self, outline: Outline, scripts: Iterable[Program]) -> None:
        self._enums, self._first_values = outline.setting.enums, outline.first_values
        self._shapes: dict[Entry, Shape] = {}
        self._values: dict[tuple[Shape, type | None], Sequence[Any]] = {}
        self._guessed: set[Shape] = set()
        for script in scripts:
            self._read_script(script, outline.board, is_condition=True)
        for shape in self._shapes.values():
            shape.find().tested.clear()
        for place in outline.places:
            for use in place.uses:
                self._read_use(place, use)

    def draw(self, entry: Entry, kind: type | None, choose: Choose) -> Any:
        """Make a value, a list or a message of nested dicts for a key."""
        return self._draw(self._of(entry), kind, (), choose)

    def is_guessed(self, entry: Entry) -> bool:
        """Tell whether a key may have been given a value of a type that it never really has."""
        return self._of(entry) in self._guessed

    def _draw(self, shape: Shape, kind: type | None, path: tuple[str, ...], choose: Choose) -> Any:
        shape = shape.find()
        if kind is None:
            self._guessed.add(shape)
        if kind is not None or not shape.parts or len(path) > _DEEPEST:
            if (shape, kind) not in self._values:
                self._values[shape, kind] = _plain_values(shape, kind, self._enums)
            return choose(path, self._values[shape, kind])
        if not shape.parts.keys() & {"[]", "#"}:
            parts = shape.parts.items()
            return {name: self._draw(part, None, (*path, name), choose) for name, part in parts}
        lengths = _plain_values(shape.part("#").merge(Shape(1, 0)).used_as(int, *_ORDER), int, {})
        length = choose(
            (*path, "#"), sorted(filter(range(_LONGEST).__contains__, lengths), key=_odd)
        )
        item = shape.part("[]")
        items = [self._draw(item, None, (*path, str(n)), choose) for n in range(min(length, 2))]
        return items + items[-1:] * (length - 2)

    def _of(self, entry: Entry) -> Shape:
        if entry not in self._shapes:
            if isinstance(entry, PathEntry) and (path := read_path(entry.key)):
                self._shapes[entry] = self._read(path.expression, PathScope(path, entry))
            else:
                self._shapes[entry] = _of_value(self._first_values.get(entry, entry.value))
                self._shapes[entry].is_literal = entry.value is not MISSING and not entry.has_writer
        return self._shapes[entry].find()

    def _read_use(self, place: Place, use: Use) -> None:
        port, argument = use.port, use.argument
        if isinstance(argument, Program):
            if use in place.deciding_uses():
                is_test = getattr(port, "condition", use.attribute.endswith(("If", "_while")))
                self._read_script(argument, place.board, is_test)
        elif isinstance(argument, Key) and port is not None and use.reads:
            shape = self._of(place.board.entry(argument.name))
            constants = [
                it.argument.text for it in place.ports if isinstance(it.argument, Constant)
            ]
            targets = [self._of(entry) for it in place.ports for entry in it.writes.values()]
            if place.cls in (SetBlackboard, WaitForMessage):
                shape.merge(*targets)
            elif port.type.name.startswith("list"):
                item = place.spec.ports.get("value") if issubclass(place.cls, Loop) else None
                shape.part("[]").merge(
                    *[self._of(place.board.entry(it.name)) for it in [item] if isinstance(it, Key)]
                )
            elif place.cls.node_facts.case_ports:
                cases = (
                    each if parse_number(each) is None else parse_number(each) for each in constants
                )
                shape.merge(Shape(*cases)).used_as(object, "==").tested.update(constants)
            elif port.type.name in KINDS and place.code is not CodeKind.ROBOT:
                kind = KINDS[port.type.name]
                numbers = [it for it in map(parse_number, constants) if it is not None]
                usual = {int: (1, 0, *numbers), float: (*_USUAL, 0.5, *numbers)}.get(kind, ())
                shape.merge(Shape(*usual)).used_as(kind, *_ORDER * bool(usual))

    def _read_script(self, script: Program, scope: Scope, is_condition: bool) -> None:
        shapes = [self._read(statement, scope) for statement in script.statements]
        if is_condition:
            shapes[-1].used_as(bool)

    def _read(self, expression: syntax.Expression, scope: Scope) -> Shape:
        shape: Shape = syntax.fold(expression, partial(self._read_node, scope))
        return shape

    def _read_node(self, scope: Scope, node: syntax.Expression, parts: list[Shape]) -> Shape:
        match node:
            case syntax.Truth(value):
                return Shape(bool(value))
            case syntax.Number(value) | syntax.Text(value):
                return Shape(value)
            case syntax.Name(key) if key in self._enums or key in SPELLINGS:
                return Shape(self._enums.get(key, bool(SPELLINGS.get(key))))
            case syntax.Name(key, fields):
                return reduce(Shape.part, fields, self._of(scope.entry(key)))
            case syntax.Index(_, steps):
                shape = parts[0]
                for step, own in zip(steps, parts[1:], strict=True):
                    shape = (
                        shape.part(step.value)
                        if isinstance(step, syntax.Text)
                        else _any_part(shape, own)
                    )
                return shape
            case syntax.Unary("!") | syntax.Binary(_, ("&&" | "||", *_)):
                for part in parts:
                    part.used_as(bool)
            case syntax.Comparison(_, symbols):
                are_keys = sum(not part.find().is_literal for part in parts) > 1
                shape = Shape().merge(*parts).used_as(object, *symbols, *_ORDER * are_keys)
                shape.tested.update(it.value for it in node.operands if isinstance(it, syntax.Text))
            case syntax.Choice():
                parts[0].used_as(bool)
                return parts[1].merge(parts[2])
            case syntax.Assignment(key):
                return self._of(scope.entry(key)).merge(parts[0])
            case _:
                return _result_of(node, parts)
        return Shape(True)


def _result_of(node: syntax.Expression, parts: list[Shape]) -> Shape:
    """Return the shape of a calculation's result."""
    match node:
        case syntax.Call("in"):
            items = parts[1].find().parts.get("[]", Shape())
            listed = [value for _, value in items.find().constants]
            _any_part(parts[1], parts[0], of_list=True).used_as(object, "==").tested.update(listed)
            return Shape(True)
        case syntax.Call("[]"):
            (shape := Shape()).part("[]").merge(*parts)
            return shape
        case syntax.Call("len"):
            return parts[0].part("#")
        case syntax.Call("min" | "max", (_,)):
            return parts[0].part("[]").used_as(float)
        case syntax.Binary(_, symbols) if ".." in symbols or str in _kinds_in(parts):
            return Shape().used_as(str)
    is_shift = isinstance(node, syntax.Binary) and set(node.symbols) <= {"+", "-"}
    return Shape(*_USUAL * (not is_shift)).merge(*parts).used_as(float, *_ORDER)


def _odd(length: int) -> int:
    return abs(length - 1)


def _kinds_in(shapes: Iterable[Shape]) -> set[type]:
    return {kind for shape in shapes for kind, _ in shape.find().constants}


def _any_part(whole: Shape, step: Shape, of_list: bool = False) -> Shape:
    """Return the shape of the part that a step leads to, and note the steps that lead to one."""
    names = [name for name in whole.find().parts if name not in ("[]", "#")]
    if not names and of_list:
        return whole.part("[]").merge(step)
    step.merge(Shape(*names or (0,))).used_as(object, "==").tested.update(names)
    return Shape().merge(*map(whole.part, names or ["[]"]))


def _of_value(value: Any) -> Shape:
    shape = Shape(value) if isinstance(value, int | float | str) else Shape()
    if isinstance(value, Mapping | list | tuple):
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        for _, (name, item) in zip(range(_MOST_ENTRIES), items, strict=False):
            shape.part(str(name)).merge(_of_value(item))
    return shape


def _plain_values(shape: Shape, known_kind: type | None, enums: Enums) -> Sequence[Any]:
    """Return one value for each way in which the shape's tests can come out."""
    constants = [value for _, value in shape.constants if value == value]
    texts = [each for each in constants if isinstance(each, str)]
    numbers = [spelled_number(it, enums) if isinstance(it, str) else it for it in constants]
    kind = known_kind or _likely_kind(shape, constants, numbers)
    if kind is bool:
        return (True, False) if shape.kinds else (False,)
    points = [each for each in numbers if each is not None and math.isfinite(each)]
    around = _around(points + [0, 1] * (not points or bool in shape.kinds))
    candidates: list[Any] = [int(each) for each in around if each % 1 == 0]
    if kind is str:
        spelled = [f"{zeros}{each}" for each in candidates for zeros in ("", "0")] * bool(points)
        tested = [text for text in texts if text and text in shape.tested]
        candidates = [*tested, "other", *filter(None, texts), *spelled, "~", ""]
    elif kind is float:
        candidates = [*around, *[math.nan] * (known_kind is float)]

    def outcome(value: Any, symbol: str, constant: Any) -> Any:
        with suppress(TreeError):
            if symbol == "truth":
                return rules.truth(value)
            return rules.compare(value, symbol, constant, enums)
        return None

    tests = [(it, constant) for it in sorted(shape.symbols) for constant in constants or [0, 1]]
    tests += [("truth", None), ("==", 0)] * (bool in shape.kinds)
    classes: dict[tuple[Any, ...], Any] = {}
    for value in candidates:
        classes.setdefault(tuple(outcome(value, *test) for test in tests), value)
    return tuple(classes.values())


def _likely_kind(shape: Shape, constants: Sequence[Any], numbers: Sequence[Any]) -> type:
    """Where the type is not known, take one whose values any type that fits the uses has too."""
    kinds = {type(each) for each in constants}
    if None in numbers or kinds == {str} or (str in shape.kinds and not kinds):
        return str
    if kinds <= {bool} and (kinds or shape.kinds - {object} == {bool}):
        return bool
    has_fraction = any(issubclass(kind, float) for kind in kinds)
    return float if has_fraction and int not in shape.kinds else int


def _around(constants: Iterable[float]) -> list[float]:
    """Return a number from each stretch between the constants. Those easy to read come first."""
    points = sorted(set(map(float, constants)))
    wholes = {float(math.floor(point) + step) for point in points for step in (1, 0, -1)}
    middles = [float(f"{low / 2 + high / 2:.3g}") for low, high in pairwise(points)]
    beside = [point + step for step in (0.5, -0.5, 2**-24, -(2**-24)) for point in points]
    return [*sorted(wholes, key=lambda it: (it < 0, abs(it - 0.9))), *middles, *points, *beside]
