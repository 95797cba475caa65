"""Warnings about text that looks like something else: a key in braces, or a number."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from bt_py.core.data.blackboard import Entry
from bt_py.core.data.values import parse_number
from bt_py.core.model import Constant, Key
from bt_py.core.resolved import ResolvedNode, Use
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report
from bt_py.nodes.leaves import SetBlackboard
from bt_py.script import Program, Template, syntax

_ORDERS = ("<", "<=", ">", ">=")
_ARITHMETIC = ("+", "-", "*", "/")


def warn_of_literal_braces(
    nodes: Sequence[ResolvedNode], settled: Collection[Entry], report: Report
) -> None:
    """Warn where nothing fills in a key that has a value."""
    for node in nodes:
        for attribute, text in _literal_texts(node):
            places = Template(text).places if "{" in text else ()
            if place := next((it for it in places if node.board.entry(it.key) in settled), None):
                report.warn(
                    Code.LITERAL_BRACES,
                    node.spec,
                    f"in {attribute}, {place.written} stays as it is, since only Log and ROS nodes"
                    f" fill in text; join it in a Script, as in text := 'a' .. {place.path}"
                    ", with int() around a whole number that a script has calculated",
                )


def _literal_texts(node: ResolvedNode) -> Iterator[tuple[str, str]]:
    filled = {use.attribute for use in node.uses if use.reads}
    for name, given in {**node.spec.ports, **node.spec.conditions}.items():
        if isinstance(given, Constant) and isinstance(given.value, str) and name not in filled:
            yield name, given.value
        elif isinstance(given, Program) and "{" in given.text:
            parts = syntax.walk(*given.statements)
            yield from ((name, part.value) for part in parts if isinstance(part, syntax.Text))


class NumbersAsText:
    """SetBlackboard stores `9` as text, as in BehaviorTree.CPP, and `'9' < '10'` is false."""

    def __init__(self, nodes: Sequence[ResolvedNode], given: Mapping[Entry, Any]) -> None:
        self._nodes = nodes
        self._texts = {entry for entry, value in given.items() if isinstance(value, str)}
        self._setters: dict[Entry, ResolvedNode] = {}
        """The node that gives an entry a number as text."""
        for node in nodes:
            if node.spec.cls is not None and issubclass(node.spec.cls, SetBlackboard):
                self._note(node)

    def _note(self, node: ResolvedNode) -> None:
        value, setter = node.spec.ports.get("value"), None
        if isinstance(value, Key):
            setter = self._setters.get(node.board.entry(value.name))
        elif isinstance(value, Constant) and isinstance(value.value, str):
            setter = None if parse_number(value.value) is None else node
        for use in node.uses:
            if setter is not None and use.port is not None:
                self._setters |= dict.fromkeys(use.writes.values(), setter)

    def warn(self, report: Report) -> None:
        """Warn of each script that orders such text against other text, or calculates with it."""
        for node in self._nodes if self._setters else ():
            for use in node.uses:
                for key, effect in list(self._misuses(use))[:1]:
                    setter = self._setters[{**use.reads, **use.writes}[key]].spec
                    report.warn(
                        Code.NUMBER_AS_TEXT,
                        node.spec,
                        f"SetBlackboard (line {setter.line}) stores '{key}' as text, so {effect};"
                        f' use <Script code="{setter.ports["output_key"].text} :='
                        f' {parse_number(setter.ports["value"].text)}"/> there',
                    )

    def _misuses(self, use: Use) -> Iterator[tuple[str, str]]:
        for left, symbol, right in _operations(use):
            keys = [key for each in (left, right) if (key := self._key(each, use, self._setters))]
            are_text = all(
                isinstance(each, syntax.Text)
                or self._key(each, use, {*self._setters, *self._texts})
                for each in (left, right)
            )
            if keys and symbol in _ORDERS and are_text:
                yield keys[0], f"'{symbol}' goes by the alphabet, in which 10 comes before 9"
            elif keys and symbol in _ARITHMETIC and not (symbol == "+" and are_text):
                yield keys[0], f"'{symbol}' is an error"
            elif len(keys) == 2 and symbol == "+":
                yield keys[0], "'+' makes 910 of 9 and 10"

    def _key(self, operand: syntax.Expression, use: Use, among: Collection[Entry]) -> str:
        is_among = isinstance(operand, syntax.Name) and use.reads.get(operand.key) in among
        return str(operand[0]) if is_among else ""


def _operations(use: Use) -> Iterator[tuple[syntax.Expression, str, syntax.Expression]]:
    for part in syntax.walk(*use.argument.statements) if isinstance(use.argument, Program) else ():
        if isinstance(part, syntax.Binary | syntax.Comparison):
            for (left, right), symbol in zip(pairwise(part.operands), part.symbols, strict=True):
                yield left, symbol, right
        elif isinstance(part, syntax.Assignment):
            yield syntax.Name(part.key), part.operator, part.value
