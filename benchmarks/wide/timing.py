"""Times cases, and prints their table."""

import argparse
import gc
import logging
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.common import table
from benchmarks.wide.cases import Case
from bt_py.script import parse

ROUNDS = 3
Clock = Callable[[], float]


class Stopwatch:
    """Keeps the time of its `with` block."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def __enter__(self) -> None:
        gc.collect()
        self._began = self._clock()

    def __exit__(self, *error: object) -> None:
        self.seconds = self._clock() - self._began


def milliseconds(case: Case, size: int, clock: Clock = time.process_time) -> float:
    parse.cache_clear()  # a program meets each script for the first time
    with tempfile.TemporaryDirectory() as folder:
        case.job(size, Path(folder), stopwatch := Stopwatch(clock))
    return stopwatch.seconds * 1e3


def report(title: str, cases: Iterable[Case], clock: Clock = time.process_time) -> None:
    """Print a row for each case that the command line chooses."""
    parser = argparse.ArgumentParser(description=title)
    parser.add_argument("words", nargs="*", help="only the cases that have one of these")
    parser.add_argument("--factor", type=int, default=10, help="the large size; default: 10")
    options = parser.parse_args()
    logging.disable(logging.WARNING)

    def row(case: Case) -> list[object]:
        small, large = (
            min(milliseconds(case, size, clock) for _ in range(ROUNDS))
            for size in (case.size, case.size * options.factor)
        )
        growth = large / small / options.factor
        return [case.name, f"{case.size:,} {case.unit}", small, large, growth]

    chosen = [case for case in cases if any(word in case.name for word in options.words or [""])]
    larger = f"{options.factor} times as large, ms"
    header = ["Feature", "Usual size", "Usual, ms", larger, "Cost a unit, large to usual"]
    if chosen:
        table(title, header, map(row, chosen))
