"""A few values that stand for all: one for each way in which a tree's tests can come out."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import Enums, parse_number
from bt_py.core.errors import TreeError
from bt_py.nodes.branches import same_value
from bt_py.script import rules

Fields = tuple[str, ...]
Domain = dict[Fields, tuple[Any, ...]]
"""The values to try for each field of a message. A plain value has the one field `()`."""

TRUTH, CASE, WHOLE = "truth", "case", "whole"
_TOLERANCE = 2**-23
_NAN = math.nan


class Test(NamedTuple):
    """`value <symbol> constant`. The symbol can also be TRUTH, CASE (of a Switch) or WHOLE."""

    symbol: str
    constant: Any = None

    def outcome(self, value: Any, enums: Enums) -> Any:
        """Return what the real operator makes of a value, or None for an error."""
        try:
            if self.symbol == TRUTH:
                return rules.nonzero(value, "!"), value < 0, value > 1
            if self.symbol == CASE:
                return same_value(value, self.constant, enums)
            if self.symbol == WHOLE:
                return not isinstance(value, str) and value % 1 == 0
            return rules.compare(value, self.symbol, self.constant, enums)
        except TreeError:
            return None


class Values:
    """Collects the tests on keys that may hold anything, and then gives their domains."""

    def __init__(self, enums: Enums) -> None:
        self._enums = enums
        self.unsigned: Collection[Entry] = ()
        """The entries that hold an integer which is never negative."""
        self._tests: dict[Entry, dict[Fields, list[Test]]] = {}
        self._samples: dict[Entry, dict[Fields, list[Any]]] = {}
        self._copies: list[tuple[Entry, Fields, Entry]] = []
        self._lists: dict[Entry, Entry | None] = {}
        self._domains: dict[tuple[Entry, type | None, bool], Domain] = {}

    def test(self, entry: Entry, fields: Fields, test: Test) -> None:
        """Note a test whose outcome a proof must follow exactly."""
        self._tests.setdefault(entry, {}).setdefault(fields, []).append(test)

    def sample(self, entry: Entry, fields: Fields, values: Iterable[Any]) -> None:
        """Note values that are worth trying in a story, though they prove nothing."""
        self._samples.setdefault(entry, {}).setdefault(fields, []).extend(values)

    def sample_lists(self, entry: Entry, item: Entry | None) -> None:
        """Note that a key holds a list, whose items go to the key `item`."""
        self._lists[entry] = item

    def copy(self, source: Entry, fields: Fields, target: Entry) -> None:
        """Note that a value goes on to another key, and so meets that key's tests too."""
        self._copies.append((source, fields, target))

    def follow_copies(self) -> bool:
        """Give each source its targets' tests. Return False if that has no end: `a := a.b`."""
        tables: list[dict[Entry, dict[Fields, list[Any]]]] = [self._tests, self._samples]
        for _ in range(len(self._copies) + 1):
            has_grown = False
            for source, prefix, target in self._copies:
                for table in tables:
                    for fields, found in list(table.get(target, {}).items()):
                        own = table.setdefault(source, {}).setdefault(prefix + fields, [])
                        new = [each for each in found if each not in own]
                        own += new
                        has_grown = has_grown or bool(new)
            if not has_grown:
                return True
        return False

    def is_tested(self, entry: Entry) -> bool:
        """Tell whether it matters which value a key holds."""
        return entry in self._tests

    def is_consistent(self) -> bool:
        """Tell whether no key is both a plain value and a message with fields."""
        return not any(
            fields[:length] in tests or (isinstance(entry, Feed) and entry.if_stale is not MISSING)
            for entry, tests in self._tests.items()
            for fields in tests
            for length in range(len(fields))
        )

    def domain(self, entry: Entry, kind: type | None, with_samples: bool) -> Domain:
        """Return the values for a key that is given a `kind` of value, if that is known."""
        key = (entry, kind, with_samples)
        if key not in self._domains:
            self._domains[key] = {(): (None,)}  # for a list that holds itself
            self._domains[key] = self._make_domain(entry, kind, with_samples)
        return self._domains[key]

    def _make_domain(self, entry: Entry, kind: type | None, with_samples: bool) -> Domain:
        is_feed = isinstance(entry, Feed)  # one that is NaN counts as silent, which is tried anyway
        domain = {
            fields: self._split(tests, None if fields else kind, may_be_nan=not is_feed)
            + (_NAN,) * (is_feed and bool(fields))  # any field of a topic may have no data
            for fields, tests in self._tests.get(entry, {}).items()
        }
        if entry in self.unsigned and () in domain:
            split = self._split([*self._tests[entry][()], Test("<", 0)], int, may_be_nan=False)
            domain[()] = tuple(each for each in split if each >= 0)
        if with_samples:
            for fields, samples in self._samples.get(entry, {}).items():
                fitting = [each for each in samples if fields or _fits(each, kind)]
                domain[fields] = tuple(dict.fromkeys((*fitting, *domain.get(fields, ()))))
            if entry in self._lists:
                domain = {(): self._some_lists(self._lists[entry])}
        domain = {fields: values for fields, values in domain.items() if values}
        if any(domain):
            domain.pop((), None)
        # None can be overwritten with anything, so it hides no run from a proof.
        return domain or {(): ((kind or float)() if with_samples else None,)}

    def _some_lists(self, item: Entry | None) -> tuple[Any, ...]:
        domain: Domain = {(): (1,)} if item is None else self.domain(item, None, with_samples=True)
        items = domain.get(()) or [build_value(domain, lambda _, values: values[0])]
        return (*([each] for each in items), [], [items[0], items[-1]], [items[-1], items[0]])

    def _split(self, tests: list[Test], kind: type | None, may_be_nan: bool) -> tuple[Any, ...]:
        constants = [test.constant for test in tests if test.constant is not None]
        truths = [_as_truth(each) for each in constants]
        if kind is bool or (kind is None and None not in truths):
            return (True, False)
        numbers = [number for each in constants if (number := self._number(each)) is not None]
        texts = [each for each in constants if isinstance(each, str)]
        candidates: list[Any] = []
        if kind is str or (kind is None and len(numbers) < len(constants)):
            candidates += [*texts, "other", "", *(text + "\0" for text in texts)]
            candidates += map(str, _around(numbers) if kind is str and numbers else ())
        if kind is not str and (kind is not None or numbers):
            if any(test.symbol == TRUTH for test in tests):
                numbers += [0, 1]
            around = _around(numbers)
            candidates += [int(x) for x in around if x % 1 == 0] if kind is int else around
            candidates += [_NAN] if kind is not int and may_be_nan else []
        tests = list(dict.fromkeys(tests))
        classes: dict[tuple[Any, ...], Any] = {}
        for value in candidates:
            classes.setdefault(tuple(test.outcome(value, self._enums) for test in tests), value)
        return tuple(classes.values())

    def _number(self, constant: Any) -> float | None:
        if isinstance(constant, str):
            truth = _as_truth(constant)
            return self._enums.get(constant, parse_number(constant) if truth is None else truth)
        number = rules.plain(constant)
        return number if isinstance(number, int | float) and number == number else None


def _as_truth(constant: Any) -> bool | None:
    if isinstance(constant, str):
        return {"true": True, "false": False}.get(constant.lower())
    return constant if isinstance(constant, bool) else None


def _fits(value: Any, kind: type | None) -> bool:
    return kind is None or type(value) is kind or (kind is int and value in (0, 1))


def _around(constants: Iterable[float]) -> list[float]:
    """Return a number from each stretch between the constants. Those easy to read come first."""
    points = sorted({float(each) for each in constants if math.isfinite(each)}) or [0.0]
    middles = [float(f"{low / 2 + high / 2:.3g}") for low, high in pairwise(points)]
    wholes = [float(math.floor(point) + step) for point in points for step in (1, 0, -1)]
    edges = [point + step for point in points for step in (0, -_TOLERANCE, _TOLERANCE)]
    beside = [math.nextafter(edge, far) for edge in edges for far in (-math.inf, math.inf)]
    halves = [point + step for point in points for step in (0.5, -0.5)]
    return [*wholes, *middles, *points, *halves, *edges, *beside, math.inf, -math.inf]


def build_value(domain: Domain, choose: Callable[[Fields, tuple[Any, ...]], Any]) -> Any:
    """Make one value, or a message of nested dicts, by choosing for each field."""
    if () in domain:
        return choose((), domain[()])
    message: dict[str, Any] = {}
    for fields, values in domain.items():
        part = message
        for field in fields[:-1]:
            if not isinstance(part.get(field), dict):
                part[field] = {}
            part = part[field]
        part.setdefault(fields[-1], choose(fields, values))
    return message
