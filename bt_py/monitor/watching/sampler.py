"""What no transition tells: the feeds, and the facts that the host program knows."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.errors import NoData
from bt_py.monitor.state import Record
from bt_py.monitor.summary import shorten, summarise

PERIOD = 0.25
"""Seconds between samples."""
_BUDGET = 0.002
"""CPU seconds for the feeds in one sample. Those that are left over come first in the next."""
_PATIENCE = 0.02
"""CPU seconds that a feed may take in reads over the budget, in a row, before it is left unread."""
_CHEAP = 0.0005
"""CPU seconds for the feeds that are read along with a failure."""


@dataclass
class _Turn:
    last: float = -math.inf
    cost: float = 0.0
    overrun: float = 0.0


class Sampler:
    """Reads facts and feeds on the tick thread, seldom and briefly."""

    def __init__(self, facts: Callable[[], Mapping[str, Any]], warn: Callable[[str], None]) -> None:
        self._facts, self._warn = facts, warn
        self._turns: dict[str, _Turn] = {}
        self._warned = False
        self.restart()

    def restart(self) -> None:
        """Sample at the next chance."""
        self._due = self._failure_due = -math.inf
        self._ticked = False
        self._gist: object = None

    def sample(
        self, feeds: Mapping[str, Entry], ticked: bool, looked_at: bool, last: bool
    ) -> tuple[Record, bool]:
        """Return a sample, empty if none is due, and whether it belongs in a recording.

        It belongs there only if something has happened, or a tree that stands idle for days
        would push its own run out of the file.
        """
        self._ticked |= ticked
        facts = self._read_facts()
        goals = [(goal.get("id"), goal.get("state")) for goal in facts.get("goals", ())]
        gist = (goals, *map(facts.get, ("status", "error", "rules")))
        previous = self._gist
        due = last or time.monotonic() >= self._due
        keep = gist != previous or (due and self._ticked)
        if not keep and not (due and looked_at):
            return {}, False
        self._gist = gist
        record: Record = {"wall": round(time.time(), 3), "facts": summarise(facts, scale=20)}
        if due:
            self._due, self._ticked = time.monotonic() + PERIOD, False
            record["feeds"] = self._read_feeds(feeds, _BUDGET)
        return record, keep

    def at_failure(self, feeds: Mapping[str, Entry]) -> dict[str, Any]:
        """Read the cheap feeds as a tick has just seen them, at most once in a period."""
        if time.monotonic() < self._failure_due:
            return {}
        self._failure_due = time.monotonic() + PERIOD
        cheap = {key for key, turn in self._turns.items() if turn.cost < _CHEAP}
        return self._read_feeds({key: feeds[key] for key in cheap & feeds.keys()}, _CHEAP)

    def _read_facts(self) -> Mapping[str, Any]:
        try:
            return self._facts()
        except Exception as error:
            if not self._warned:
                self._warned = True
                self._warn(f"the monitors cannot show the status: {error!r}")
            return {}

    def _read_feeds(self, feeds: Mapping[str, Entry], budget: float) -> dict[str, Any]:
        turns = [
            (self._turns.setdefault(key, _Turn()), key, feed)
            for key, feed in feeds.items()
            if isinstance(feed, Feed)
        ]
        readings = {}
        began = start = time.thread_time()
        for turn, key, feed in sorted(turns, key=lambda each: each[0].last):
            affordable = turn.overrun < _PATIENCE
            readings[key] = _read(feed, affordable)
            turn.last, end = time.monotonic(), time.thread_time()
            if affordable:
                turn.cost = end - start
                turn.overrun = turn.overrun + turn.cost if turn.cost > _BUDGET else 0.0
            if end - began > budget:
                break
            start = end
        return readings


def _read(feed: Feed, with_value: bool) -> dict[str, Any]:
    reading = {"topic": feed.topic, "max_age": feed.max_age if feed.max_age < math.inf else None}
    try:
        age = feed.age()
        reading["age"] = None if age is None else summarise(round(age, 3))
        feed.require_fresh()
        reading["value"] = summarise(feed.real()) if with_value else "<too large to show>"
    except NoData as error:
        reading["problem"] = shorten(str(error))
        if feed.if_stale is not MISSING:
            reading["value"] = summarise(feed.if_stale)
    except Exception as error:
        reading["problem"] = f"reading it raised {type(error).__name__}"
    return reading
