"""What is known of some numbers: bounds on each, and on their differences.

This is the difference-bound matrix of timed automata. It proves `loaded <= count` for any count.
Numbers are multiples of the smallest float here, so sums are exact and `a < b` is `a - b <= -1`.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Final

ZERO: Final = 0
"""The id of the number 0, so that a bound is a difference too."""
ONE: Final[int] = 2**1074
NO_LIMIT: Final[int] = 2**1030 * ONE
_WIDEST = 2 * ONE
"""The largest difference between two counters that is kept from tick to tick."""

SavedZone = frozenset[tuple[int, int, int]]


@lru_cache(maxsize=4096)
def scaled(number: float) -> int:
    """Return a number, which must not be NaN, in the zone's unit."""
    if abs(number) == math.inf:
        return 2**1025 * ONE * (1 if number > 0 else -1)
    numerator, denominator = number.as_integer_ratio()
    return numerator * ONE // denominator


class Zone:
    """Upper limits on `one - other`, by the ids of the two."""

    def __init__(self) -> None:
        self._bounds: dict[tuple[int, int], int] = {}
        """Those in which one side is ZERO. What follows from two of them is not written down."""
        self._pairs: dict[tuple[int, int], int] = {}

    def load(self, saved: SavedZone) -> None:
        """Add the limits on some other numbers."""
        for one, other, limit in saved:
            (self._pairs if one and other else self._bounds)[one, other] = limit

    def difference(self, one: int, other: int = ZERO) -> tuple[int, int]:
        """Return the least and the most that `one - other` can be."""
        return -self._limit(other, one), self._limit(one, other)

    def require(self, one: int, other: int, least: int, most: int) -> None:
        """Note that `one - other` is in this range, which must overlap its `difference`."""
        self._require_at_most(one, other, most)
        self._require_at_most(other, one, -least)

    def _limit(self, one: int, other: int) -> int:
        if one == other:
            return 0
        if one == ZERO or other == ZERO:
            return self._bounds.get((one, other), NO_LIMIT)
        by_bounds = _sum(self._limit(one, ZERO), self._limit(ZERO, other))
        return min(by_bounds, self._pairs.get((one, other), NO_LIMIT))

    def _require_at_most(self, one: int, other: int, limit: int) -> None:
        if limit >= self._limit(one, other):
            return
        firsts = {one, ZERO, *(first for first, last in self._pairs if last == one)}
        lasts = {other, ZERO, *(last for first, last in self._pairs if first == other)}
        onwards = [(last, _sum(limit, self._limit(other, last))) for last in lasts]
        for first, before in [(first, self._limit(first, one)) for first in firsts]:
            for last, after in onwards:
                if (total := _sum(before, after)) < self._limit(first, last):
                    (self._pairs if first and last else self._bounds)[first, last] = total

    def save(
        self, new_ids: Mapping[int, int], counters: Collection[int], marks: Sequence[int]
    ) -> SavedZone:
        """Return the limits on some numbers, under their new ids.

        The `counters` get one of finitely many wider zones: each bound moves out to one of the
        sorted `marks`, and only small differences are kept.
        """
        ids = {ZERO: ZERO, **new_ids}
        limits = {
            (one, other): limit
            for (one, other), limit in (*self._bounds.items(), *self._pairs.items())
            if one in ids and other in ids
        }
        for one in counters:
            least, most = self.difference(one)
            limits[one, ZERO] = (*marks, NO_LIMIT)[bisect_left(marks, most)]
            limits[ZERO, one] = -(-NO_LIMIT, *marks)[bisect_right(marks, least)]
            for other in counters:
                limit = self._limit(one, other) if one != other else NO_LIMIT
                limits[one, other] = max(limit, -_WIDEST) if limit <= _WIDEST else NO_LIMIT
        kept = ((ids[one], ids[other], limit) for (one, other), limit in limits.items())
        return frozenset(each for each in kept if each[2] < NO_LIMIT)


def _sum(one: int, other: int) -> int:
    return NO_LIMIT if one >= NO_LIMIT or other >= NO_LIMIT else one + other
