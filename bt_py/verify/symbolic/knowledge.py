"""Values from outside, of which a run knows only what its tests have shown so far.

No value is guessed. A test of an Unknown chooses among all the outcomes that are still possible,
and the choice becomes a fact. The text of a value and the number that it spells are followed
apart, so neither can rule out a run because of the other.
"""

from __future__ import annotations

from ast import literal_eval
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Flag, auto
from itertools import count
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.verify.symbolic.zone import NO_LIMIT, ONE, ZERO, SavedZone, Zone, scaled

TOLERANCE = scaled(2**-23)
"""Numbers that differ by no more than this are equal, as in `rules.nearly_equal`."""
_DEEPEST = 6
"""How many steps of calculation a fact may be away from a key, and still outlast the tick."""
Range = tuple[int, int]


class Fact(Flag):
    """What may be known to be so of a value, or known not to be."""

    TEXT = auto()
    NUMBER = auto()
    """It is one, or is text that spells one."""
    WHOLE = auto()
    NAN = auto()
    AMOUNT = auto()
    """It is known to be, or has been used as, more than true or false."""
    TRUTH = auto()
    """A condition takes it, unless it is negative. An integer above 1 is refused."""
    MISSING = auto()
    """It is at the end of a path that leads nowhere."""
    YES = auto()
    """It stands for a question, and this is the answer."""


_Facts = tuple[int, int]
"""The bits of the facts that are settled, and of those that are so."""


def _facts(true: Fact, false: Fact) -> _Facts:
    return (true | false).value, true.value


_OF_KIND: dict[type | None, _Facts] = {
    None: (0, 0),
    str: _facts(Fact.TEXT, Fact.NAN),
    float: _facts(Fact.NUMBER | Fact.AMOUNT | Fact.TRUTH, Fact.TEXT),
    int: _facts(Fact.NUMBER | Fact.AMOUNT | Fact.WHOLE, Fact.TEXT | Fact.NAN),
    complex: _facts(Fact.NUMBER, Fact.TEXT),
}
ANY_NUMBER = complex
"""The kind of a number that may be an integer or a real."""


class Unknown(int):
    """One value, wherever it is copied to. The integer is its id, and no real code may see it."""

    __slots__ = ()


class SavedKnowledge(NamedTuple):
    """What is known of some values, whose ids are in a row from `first_id` on."""

    first_id: int
    facts: tuple[_Facts, ...]
    derived: tuple[tuple[tuple[Any, ...], Any], ...]
    differing: frozenset[frozenset[Any]]
    zone: SavedZone

    def links(self) -> Iterator[set[int]]:
        """Yield the ids that each fact is about."""
        for values in (*self.differing, *((*key, result) for key, result in self.derived)):
            yield {each for each in values if type(each) is Unknown}
        yield from ({one, other} for one, other, _ in self.zone if one and other)

    def knows_no_more(self, other: SavedKnowledge) -> bool:
        """Tell whether all values that fit the other fit this too."""
        if self.derived != other.derived or not self.differing <= other.differing:
            return False
        pairs = zip(self.facts, other.facts, strict=True)
        if any(settled & ~more or true != so & settled for (settled, true), (more, so) in pairs):
            return False
        limits = {(first, last): limit for first, last, limit in other.zone}
        return all(limits.get((first, last), NO_LIMIT) <= limit for first, last, limit in self.zone)


class Knowledge:
    """The facts of one run. `choose` picks one of some options, and `allows` may refuse a fact."""

    def __init__(
        self, choose: Callable[[Sequence[Any]], Any], allows: Callable[[Fact], bool]
    ) -> None:
        self._choose, self._allows = choose, allows
        self._derived: dict[tuple[Any, ...], Any]
        self._differing: frozenset[frozenset[Any]]
        """The pairs of texts that are not equal."""
        self.clear()

    def fresh(self, kind: type | None = None) -> Unknown:
        """Return a value that has nothing to do with any other."""
        value = Unknown(next(self._ids))
        self._facts[value] = _OF_KIND[kind]
        return value

    def derive(self, operation: Hashable, *operands: Any, kind: type | None = None) -> Any:
        """Return the result of a calculation. Of it, a proof knows only that it repeats itself."""
        key = (operation, *map(self._name_of, operands))
        if key not in self._derived:
            self._derived[key] = self.fresh(kind)
        return self.current(self._derived[key])

    @contextmanager
    def forgetting_results(self) -> Iterator[None]:
        """Run a calculation whose result is not followed, so that it adds nothing to the state."""
        first = next(self._ids)
        yield
        new = range(first, next(self._ids))
        self._derived = {key: it for key, it in self._derived.items() if it not in new}

    def _name_of(self, value: Any) -> Unknown | str:
        value = self.current(value)
        return value if type(value) is Unknown else repr(value)

    def current(self, value: Any) -> Any:
        """Return the text that a value has turned out to be, or else the value."""
        while type(value) is Unknown and value in self._same:
            value = self._same[value]
        return value

    def knows(self, value: Unknown, fact: Fact) -> bool | None:
        """Tell whether a fact is so, or return None if that is open."""
        settled, true = self._facts[value]
        return bool(true & fact._value_) if settled & fact._value_ else None

    def ask(self, value: Unknown, fact: Fact) -> bool:
        """Tell whether a fact is so. If that is open, choose."""
        if (answer := self.knows(value, fact)) is None:
            self.assume(value, fact, answer := self._choose((False, True)) and self._allows(fact))
        return bool(answer)

    def assume(self, value: Unknown, fact: Fact, is_so: bool = True) -> None:
        """Go on only with the runs in which a fact is so. In the others, a script has raised."""
        if self.knows(value, fact) is (not is_so):
            raise TreeError("a value does not fit its use")
        settled, true = self._facts[value]
        self._facts[value] = settled | fact._value_, true | fact._value_ * is_so

    # Numbers.

    def number(self, value: float, kind: type = ANY_NUMBER) -> Unknown:
        """Return a number, which must not be NaN, as one that the zone follows."""
        return self._at(self.fresh(kind), ZERO, scaled(value), is_whole=value % 1 == 0)

    def shifted(self, value: Unknown, step: float, kind: type = ANY_NUMBER) -> Unknown:
        """Return the number in a value, which must not be NaN, plus a whole `step`."""
        is_whole = bool(self.knows(value, Fact.WHOLE))
        return self._at(self.fresh(kind), value, scaled(step), is_whole)

    def _at(self, value: Unknown, base: int, offset: int, is_whole: bool) -> Unknown:
        self.assume(value, Fact.NAN, False)
        if is_whole:
            self.assume(value, Fact.WHOLE)
        self._zone.require(value, base, offset, offset)
        return value

    def make_whole(self, value: Unknown) -> None:
        """Go on only with the runs in which a value is an integer."""
        if not self.knows(value, Fact.WHOLE):
            self.assume(value, Fact.NAN, False)
            self.assume(value, Fact.WHOLE)
            self.choose_range(value, 0, [self._zone.difference(value)])

    def choose_range(self, left: Any, right: Any, ranges: Iterable[Range]) -> Range:
        """Choose which of some ranges `left - right` is in. It is an error to be in none."""
        one, offset = (left, 0) if type(left) is Unknown else (ZERO, -scaled(left))
        other = right if type(right) is Unknown else ZERO
        offset += 0 if other else scaled(right)
        are_whole = all(self.knows(Unknown(each), Fact.WHOLE) for each in (one, other) if each)
        least, most = self._zone.difference(one, other)
        possible = {}
        for span in ranges:
            low = max(least, span[0] + offset) if span[0] > -NO_LIMIT else least
            high = min(most, span[1] + offset) if span[1] < NO_LIMIT else most
            if are_whole:
                low, high = -(-low // ONE) * ONE, high // ONE * ONE
            if low <= high:
                possible[span] = low, high
        if not possible:
            raise TreeError("a number does not fit its use")
        chosen: Range = self._choose([*possible]) if len(possible) > 1 else next(iter(possible))
        self._zone.require(one, other, *possible[chosen])
        return chosen

    # Texts.

    def is_same_text(self, one: Any, other: Any) -> bool:
        """Choose whether two texts are equal."""
        one, other = self.current(one), self.current(other)
        if type(one) is not Unknown:
            one, other = other, one
        if one == other or type(one) is not Unknown:
            return bool(one == other)
        if type(other) is str and not other.startswith(self._prefix_of(one)):
            return False
        if frozenset((one, other)) in self._differing or self._choose((False, True)) is False:
            self._differing |= {frozenset((one, other))}
            return False
        self._same[one] = other
        pairs = (frozenset(map(self.current, it)) for it in self._differing)
        self._differing = frozenset(it for it in pairs if Unknown in map(type, it))
        self._derived = {
            tuple(self._name_of(each) if type(each) is Unknown else each for each in key): result
            for key, result in self._derived.items()
        }
        return True

    def _prefix_of(self, text: Unknown) -> str:
        """Return how a text is known to begin, as `'shelf_' .. n` does."""
        for (operation, first, *_), result in self._derived.items():
            is_joined = operation in ("..", "+") and type(result) is Unknown and result == text
            if is_joined and type(first) is str and first[0] in "'\"":
                return str(literal_eval(first))
        return ""

    # From tick to tick.

    def save(
        self, values: Iterable[int], first_id: int, marks: Sequence[int] | None
    ) -> SavedKnowledge:
        """Return what is known of some values, under new ids, and leave out the rest.

        With `marks`, what is known of whole numbers is widened, as in `Zone.save`.
        """
        new_ids = {each: first_id + number for number, each in enumerate(values)}

        def renamed(value: Any) -> Any:
            if type(value) is not Unknown:
                return value
            return Unknown(new_ids.setdefault(value, first_id + len(new_ids)))

        def is_kept(values: Iterable[Any]) -> bool:
            return {each in new_ids for each in values if type(each) is Unknown} == {True}

        derived: list[tuple[tuple[Any, ...], Any]] = []
        waiting = dict(self._derived)
        for _ in range(_DEEPEST):
            if not (ready := [(tuple(map(renamed, key)), key) for key in waiting if is_kept(key)]):
                break
            for new_key, key in sorted(ready, key=lambda pair: repr(pair[0])):
                derived.append((new_key, renamed(self.current(waiting.pop(key)))))
        differing = frozenset(frozenset(map(renamed, it)) for it in self._differing if is_kept(it))
        counters = [each for each in new_ids if marks and self.knows(Unknown(each), Fact.WHOLE)]
        zone = self._zone.save(new_ids, counters, marks or ())
        facts = tuple([self._facts[each] for each in new_ids])
        return SavedKnowledge(first_id, facts, tuple(derived), differing, zone)

    def clear(self) -> None:
        """Know of no value."""
        self._facts: dict[int, _Facts] = {}
        self._same: dict[Unknown, Any] = {}
        self._derived, self._differing = {}, frozenset()
        self._zone, self._ids = Zone(), count(1)

    def load(self, saved: SavedKnowledge) -> None:
        """Know of some more values. Their ids must be far above those of fresh ones."""
        self._facts.update(enumerate(saved.facts, saved.first_id))
        self._derived.update(saved.derived)
        self._differing |= saved.differing
        self._zone.load(saved.zone)
