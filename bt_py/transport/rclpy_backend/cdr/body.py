"""The bytes of one message: where its values end, and how they are copied to another."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from bt_py.transport.messages import BasicKind, Kind, ListKind, MessageKind
from bt_py.transport.rclpy_backend.cdr.routes import NUMBERS, Route, route_over

HEADER = b"\0\1\0\0" if sys.byteorder == "little" else b"\0\0\0\0"
"""That of plain CDR in this machine's byte order. Only its first half is always the same."""
_LONG_LIST = 8


class Body:
    """Positions count from the end of the header. A length past the end raises IndexError."""

    __slots__ = ("_item_ends", "data", "words")

    def __init__(self, raw: bytes) -> None:
        self.data = memoryview(raw)[len(HEADER) :]
        self.words = self.data[: len(self.data) & ~3].cast("I")
        self._item_ends: dict[tuple[int, int], Sequence[int]] = {}

    def skip(self, at: int, route: Route, times: int = 1) -> int:
        """Follow a route so many times, and return where that ends."""
        words = self.words
        for blocks, text, items in route * times:
            at += blocks[at & 7]
            if text:
                at += 4 + words[at >> 2]
            elif items is not None:
                count = words[at >> 2]
                if count < _LONG_LIST:
                    at = self.skip(at + 4, items, count)
                else:
                    at = self.item_ends(at + 4, items, count)[-1]
        return at

    def text(self, at: int) -> tuple[str, int]:
        """Return the text that starts here, and where it ends."""
        at = (at + 7) & ~3
        end = at + self.words[(at >> 2) - 1]
        return self.data[at:end].tobytes().partition(b"\0")[0].decode("utf-8", "replace"), end

    def item_ends(self, at: int, route: Route, count: int) -> Sequence[int]:
        """Return where each item of a list ends. It is worked out once for each list."""
        key = at, id(route)  # a list of fixed length may start where its first item's list does
        if key not in self._item_ends:
            first_end = self.skip(at, route)
            ends = self._even_ends(first_end, route, count) if count >= _LONG_LIST else None
            if ends is None:
                ends = walked = [first_end]
                for _ in range(count - 1):
                    walked.append(self.skip(walked[-1], route))
            self._item_ends[key] = ends
        return self._item_ends[key]

    def _even_ends(self, second: int, route: Route, count: int) -> Sequence[int] | None:
        """Return the same without a walk, if all items after the first have one size."""
        size = self.skip(second, route) - second
        at, ends = second, range(second, second + count * size, size)
        for blocks, text, items in route:
            at += blocks[at & 7]
            if items is not None or (text and size % 8):
                return None
            if text:
                lengths = self.words[at >> 2 :: size >> 2][: count - 1].tolist()
                if lengths.count(lengths[0]) != count - 1:
                    return None
                at += 4 + lengths[0]
        return ends

    def copy(self, kind: Kind, at: int, to: bytearray) -> int:
        """Append the value that starts here to another body, and return where it ends here."""
        if (len(to) - at) % 8 == 0:  # then all its padding stays the same
            return self._append(at, self.skip(at, route_over(kind)) - at, 1, to)
        if isinstance(kind, BasicKind):
            size = NUMBERS[kind.name].size
            return self._append(at, size, size, to)
        if isinstance(kind, MessageKind):
            for field in kind.fields.values():
                at = self.copy(field, at, to)
            return at if kind.fields else self._append(at, 1, 1, to)
        if isinstance(kind, ListKind) and kind.fewest:
            return self._copy_items(kind.item, at, kind.fewest, to)
        at = self._append(at, 4, 4, to)
        length = self.words[(at >> 2) - 1]
        if isinstance(kind, ListKind):
            return self._copy_items(kind.item, at, length, to)
        return self._append(at, length, 1, to)

    def _copy_items(self, item: Kind, first: int, count: int, to: bytearray) -> int:
        if count and isinstance(item, BasicKind):
            size = NUMBERS[item.name].size
            return self._append(first, size * count, size, to)
        at = first
        for _ in range(count):
            if (len(to) - at) % 8 == 0:
                return self._append(
                    at, self.item_ends(first, route_over(item), count)[-1] - at, 1, to
                )
            at = self.copy(item, at, to)
        return at

    def _append(self, at: int, size: int, alignment: int, to: bytearray) -> int:
        at += -at % alignment
        to += bytes(-len(to) % alignment)
        to += self.data[at : at + size]
        return at + size
