"""What no tick's record has: the host program's facts, and the feeds that no tick reads."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from bt_py.monitor.state import Record
from bt_py.monitor.summary import summarise
from bt_py.monitor.watching.feeds import PERIOD
from bt_py.monitor.watching.tap import Tap

_MEASUREMENTS = ("goals", "measured_rate", "overruns", "ros_time")
"""The facts that change all the time. Of a goal, that is its age."""


class Sampler:
    """Runs on the tick thread, seldom and briefly."""

    def __init__(self, facts: Callable[[], Mapping[str, Any]], warn: Callable[[str], None]) -> None:
        self._facts, self._warn = facts, warn
        self._warned = False
        self.restart()

    def restart(self) -> None:
        """Sample at the next chance."""
        self._due = -math.inf
        self._ticked = False
        self._gist: tuple[object, Mapping[str, Any]] = (None, {})
        self._plain: dict[str, Any] = {}
        """The facts of the last sample. A summary is made again only for one that has changed."""

    def sample(
        self, tap: Tap | None, ticked: bool, recording: bool, looked_at: bool, last: bool
    ) -> tuple[Record, bool]:
        """Return a sample, empty if none is due, and whether it belongs in a recording.

        It belongs there only if something has happened, or a tree that stands idle for days
        would push its own run out of the file. Facts that change are never left for later,
        since the next tick may be stuck.
        """
        self._ticked |= ticked
        facts = self._read_facts()
        goals = [(goal.get("id"), goal.get("state")) for goal in facts.get("goals", ())]
        gist = goals, {name: it for name, it in facts.items() if name not in _MEASUREMENTS}
        due = (last or time.monotonic() >= self._due) and (recording or looked_at)
        keep = gist != self._gist or (due and self._ticked)
        if not keep and not (due and looked_at):
            return {}, False
        same = {
            name for name in gist[1].keys() & self._plain if facts[name] == self._gist[1].get(name)
        }
        self._gist = gist
        now = 0.0 if tap is None else tap.now()
        plain = self._plain = {
            name: self._plain[name] if name in same else summarise(it, scale=20)
            for name, it in facts.items()
        }
        record = {"t": now, "wall": round(time.time(), 3), "facts": plain}
        if due and tap is not None:
            record |= tap.sample_feeds(is_ticking=self._ticked)
        if due:
            self._due, self._ticked = time.monotonic() + PERIOD, False
        return record, keep

    def _read_facts(self) -> Mapping[str, Any]:
        try:
            return self._facts()
        except Exception as error:
            if not self._warned:
                self._warned = True
                self._warn(f"the monitors cannot show the status: {error!r}")
            return {}
