"""The relay's program. Its arguments are pairs of descriptors: from where, and to where.

It runs as a plain file and imports nothing of bt_py, which keeps it small.
"""

from __future__ import annotations

import os
import select
import sys
import threading
from contextlib import suppress

CAPACITY = 4_000_000
"""How many bytes may wait. Further lines are dropped, and counted."""
_CHUNK = 65536
_NOTE = b"\nthe output was blocked, and %d lines were dropped here\n"


class Route:
    """Reads one pipe without pause, and passes on as much as its destination takes."""

    def __init__(self, source: int, destination: int) -> None:
        self._source, self._destination = source, destination
        self._waiting = bytearray()
        self._dropped = 0
        self._ended = False
        self._changed = threading.Condition()

    def read_all(self) -> None:
        """Return once every writer has closed the pipe."""
        while not self._ended:
            data = os.read(self._source, _CHUNK)
            with self._changed:
                if len(self._waiting) < CAPACITY:
                    self._waiting += data
                else:
                    self._dropped += data.count(b"\n")
                self._ended = not data
                self._changed.notify()

    def write_all(self) -> None:
        """Return once all that was read has been written."""
        while data := self._take():
            with suppress(OSError):  # nobody reads any more
                self._write(memoryview(data))

    def _take(self) -> bytearray:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._ended)
            data, self._waiting = self._waiting, bytearray()
            if self._dropped:
                data += _NOTE % self._dropped
                self._dropped = 0
            return data

    def _write(self, data: memoryview) -> None:
        while data:
            select.select([], [self._destination], [])  # its owner may have made it non-blocking
            with suppress(BlockingIOError):
                data = data[os.write(self._destination, data) :]


def main(descriptors: list[int]) -> None:
    """Start the threads. The process ends with the last of them."""
    for source, destination in zip(descriptors[::2], descriptors[1::2], strict=True):
        route = Route(source, destination)
        threading.Thread(target=route.read_all).start()
        threading.Thread(target=route.write_all).start()


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]])
