"""The feeds' values: as the ticks have read them, or else as samples taken between ticks."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.engine.node import Node
from bt_py.core.errors import NoData
from bt_py.core.record import Reading, TickRecord
from bt_py.monitor.state import Record
from bt_py.monitor.summary import shorten, summarise

PERIOD = 0.25
"""Seconds between samples, and between records of the readings that change no result."""
_BUDGET = 0.002
"""CPU seconds for one round of samples. The feeds that are left over come first in the next."""
_MOST_OVERRUN = 0.02
"""CPU seconds that a feed may take in samples over the budget, in a row, before it is left out."""


def readings_of(tick: TickRecord, nodes: Iterable[Node], feeds: Mapping[str, Entry]) -> Record:
    """Return the `readings` field for what these nodes have read in a tick."""
    rows: dict[tuple[str, int, str, str], list[Any]] = {}
    for node in nodes:
        for key, reading in list(tick.reads[node].items()):
            if reading.topic:  # a chosen feed, or one of events, can move on within a tick
                same = key, id(reading.value), reading.missing, reading.topic
                if same not in rows:
                    rows[same] = [key, _describe(reading, feeds.get(key)), []]
                rows[same][2].append(node.uid)
    return {"readings": list(rows.values())} if rows else {}


def _describe(reading: Reading, feed: Entry | None) -> dict[str, Any]:
    """`feed` is None for a node's own subscription."""
    value, age = reading.value, reading.age and summarise(round(reading.age, 3))
    plain: dict[str, Any] = {"topic": reading.topic, "age": age}
    if isinstance(feed, Feed):
        plain["max_age"] = feed.max_age if feed.max_age < math.inf else None
        if feed.events and (queue := feed.queue()) is not None:
            plain["waiting"] = len(queue.waiting())
    if reading.missing:
        plain["problem"] = shorten(reading.missing)
    if value is not MISSING:
        plain["value"] = summarise(value)
    return plain


@dataclass
class _Cost:
    sampled_at: float = -math.inf
    overrun: float = 0.0


class FeedSampler:
    """Reads feeds on the tick thread, within a budget."""

    def __init__(self) -> None:
        self._costs: dict[str, _Cost] = {}

    def sample(self, feeds: Iterable[Feed]) -> dict[str, Any]:
        """Return a sample of each feed that there is time for, by key."""
        turns = [(self._costs.setdefault(feed.key, _Cost()), feed) for feed in feeds]
        samples = {}
        began = start = time.thread_time()
        for cost, feed in sorted(turns, key=lambda each: each[0].sampled_at):
            affordable = cost.overrun < _MOST_OVERRUN
            samples[feed.key] = _sample(feed, affordable)
            cost.sampled_at, end = time.monotonic(), time.thread_time()
            if affordable:
                cost.overrun = cost.overrun + end - start if end - start > _BUDGET else 0.0
            if end - began > _BUDGET:
                break
            start = end
        return samples


def _sample(feed: Feed, with_value: bool) -> dict[str, Any]:
    age, value, problem = None, MISSING, ""
    try:
        age = feed.age()
        if age is not None or feed.queue() is None:  # events that do not come are no fault
            feed.require_fresh()
            value = feed.real(lazily=True) if with_value else "<too large to show>"
    except NoData as error:
        value, problem = feed.if_stale, str(error)
    except Exception as error:
        problem = f"reading it raised {type(error).__name__}"
    return _describe(Reading(feed.key, value, age, problem, feed.topic), feed)
