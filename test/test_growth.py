"""Below the limits, cost grows no faster than the job. It is counted in lines of Python."""

import sys
import time

import pytest

from benchmarks.wide import command, executor, kit

CASES = {case.name: case for each in (command, kit, executor) for case in each.cases}
GUARDED = [
    "Command: `check --params`, with feeds",
    "Command: `check --params`, with missions",
    "Command: `verify`",
    "Command: `verify`, with missions",
    "Command: `check --params`, with a data file",
    "Command: `port`",
    "Kit: Load and run a flat tree",
    "Kit: Restart",
    "Kit: Take events",
    "Kit: Script each step, and ask about it",
    "Kit: A long loop of goals",
    "Kit: Await many goals at once",
    "Executor: Start with feeds, and run for a second",
    "Executor: Start, and prove a rule for each goal",
    "Executor: Start with missions",
    "Executor: Goals in parallel",
    "Executor: Ten missions after an edit of a data file, with checkpoints",
    "Executor: A loop of goals over a list, with checkpoints",
]
FACTOR = 4


class LineCounter:
    """Counts the lines that its `with` block runs on this thread."""

    lines = 0

    def __enter__(self):
        self._other = sys.gettrace()
        sys.settrace(self._count)

    def __exit__(self, *error):
        sys.settrace(self._other)

    def _count(self, frame, event, argument):
        self.lines += 1
        return self._count


@pytest.mark.parametrize("name", GUARDED)
def test_cost_grows_no_faster_than_the_input(name, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(time, "thread_time", lambda: 0.0)  # or a proof's budget would cut it short
    case = CASES[name]

    def lines(size):
        case.job(size, tmp_path_factory.mktemp("case"), counter := LineCounter())
        return counter.lines

    lines(10)  # for the imports and the caches
    assert lines(case.size * FACTOR) / lines(case.size) < FACTOR * 1.1
