"""The runs in a folder, each summed up from the first and the last lines of its file."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.status import Status
from bt_py.monitor.recording.files import MAX_RUNS
from bt_py.monitor.recording.reading import DAMAGE, MAX_LINE, decode, read_header
from bt_py.monitor.state import Record

_ENDINGS = ("SUCCESS", "FAILURE", "SKIPPED", "ERROR")
_TAIL = 500_000
"""How many bytes at the end of a file are searched for its outcome."""


class RunSummary(NamedTuple):
    """One file. If it cannot be read, it has only a name and a `problem`."""

    name: str
    problem: str = ""
    started: float = 0.0
    tree: str = ""
    mission: str = ""
    duration: float = 0.0
    outcome: str = ""
    """How the tree ended, such as `FAILURE` or `STOPPED`. `UNFINISHED` if the file does not say."""
    rounds: Mapping[str, int] = {}
    """How often the tree gave each result, since it may repeat."""
    broken: Sequence[str] = ()
    """The rules that it broke."""


def recordings_in(folder: Path) -> list[Path]:
    """Return the files that are named like recordings, compressed ones included."""
    found = folder.glob("*.btrec*")
    return [path for path in found if path.suffix != ".part" and not path.is_dir()]


def list_runs(folder: Path) -> list[RunSummary]:
    """Sum up a folder's recordings. The latest start comes first, and bad files come last."""
    runs = map(_summary_or_problem, recordings_in(folder))
    return sorted(runs, key=lambda run: (-run.started, run.name))


def _summary_or_problem(path: Path) -> RunSummary:
    try:
        status = path.stat()
        return _summary(path, (status.st_size, status.st_mtime_ns))
    except OSError as error:
        return RunSummary(path.name, error.strerror or str(error))
    except TreeError as error:
        return RunSummary(path.name, error.message)


@lru_cache(maxsize=4 * MAX_RUNS)
def _summary(path: Path, _version: object) -> RunSummary:
    with path.open("rb") as file:
        started, tree = read_header(file, str(path))
        first_line = file.tell()
        began = 0.0
        with suppress(*DAMAGE):
            snapshot = decode(file.readline(MAX_LINE))
            began = 0.0 if snapshot["after"] else _time_of(snapshot)
        file.seek(max(first_line, file.seek(0, os.SEEK_END) - _TAIL))
        news = _last_news(file.read().split(b"\n")[:-1])
    if not news:
        raise TreeError("the recording ends before its first tick")
    outcome, ended = _outcome(news)
    mission = next((each.mission for each in news if each.mission), "")
    rounds = next((each.rounds for each in news if each.rounds), {})
    broken = next((each.broken for each in news if each.broken), ())
    if broken:
        outcome = "ERROR"
    elif outcome == "STOPPED" and rounds.keys() == {"FAILURE"}:  # every round that it finished
        outcome = "FAILURE"
    start, duration = started + began, ended - began
    return RunSummary(
        path.name, "", start, tree["name"], mission, duration, outcome, rounds, broken
    )


class _News(NamedTuple):
    """What one record says of the run as a whole."""

    time: float
    status: str
    mission: str
    is_repeat: bool
    rounds: Mapping[str, int]
    broken: Sequence[str]


def _news_in(record: Record) -> _News:
    facts = record.get("facts", {})
    mission = str(facts.get("mission", {}).get("name", ""))
    rounds = {str(result): int(count) for result, count in record.get("rounds", {}).items()}
    disproved = [each["name"] for each in facts.get("rules", ()) if each.get("verdict") == "broken"]
    broken = list(map(str, record.get("broken") or disproved))
    return _News(_time_of(record), _status_in(record), mission, "repeat" in record, rounds, broken)


def _last_news(lines: list[bytes]) -> list[_News]:
    """Read backwards, up to the last record in which the tree ticked or was said to run."""
    news = []
    for line in reversed(lines):
        with suppress(*DAMAGE):
            record = decode(line)
            if "snapshot" not in record:
                news.append(_news_in(record))
                is_tick = any(new for _, _, new, *_ in record.get("tick", ()))  # and not a halt
                if is_tick or "errors" in record or news[-1].status == "RUNNING":
                    break
    return news


def _outcome(news: list[_News]) -> tuple[str, float]:
    """Return how and when a run ended. The wait for the next run, which follows, is left out."""
    for outcomes in (_ENDINGS, ("STOPPED",)):
        if ended := [each for each in news if each.status in outcomes]:
            ticks = [each.time for each in news if each.is_repeat]
            return ended[0].status, max([ended[-1].time, *ticks])
    return "UNFINISHED", news[0].time


def _time_of(record: Record) -> float:
    if not math.isfinite(time := float(record["t"])):
        raise ValueError("a time that is no time")
    return time


def _status_in(record: Record) -> str:
    """Return the status of the whole tree, if this record gives it."""
    if "errors" in record:
        return "ERROR"
    for uid, _, new, *_ in record.get("tick", [])[-1:]:
        if uid == 1:
            return Status(new).name if new else "STOPPED"
    status = str(record.get("facts", {}).get("status", ""))
    return "STOPPED" if status == "IDLE" or "end" in record else status
