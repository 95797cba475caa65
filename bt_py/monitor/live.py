"""A run while it goes on: its tree, and the state that its records add up to."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from bt_py.core.engine.node import Node
from bt_py.core.transitions import Transition
from bt_py.monitor.description import Description
from bt_py.monitor.encoding import TickText, plain_tick, whole_tick
from bt_py.monitor.state import Record, State

_BATCH = 200
"""The most records that wait to be added to the state."""
_MEND_COST = 8
"""Mending one transition takes about as long as encoding so many in a whole tick."""
_PATIENCE = 30
"""Mending is given up when it has cost as much as so many ticks of every node, beyond its gains."""
_WHOLE_TICKS = 200
"""After so many ticks, it is tried again."""
_KEPT_TICKS = 32


@dataclass
class Subject:
    """A tree as the monitors know it. Its `id` tells a client when to fetch it again."""

    description: Description
    classes: Mapping[str, type[Node]]
    id: uuid.UUID = field(default_factory=uuid.uuid4, compare=False)


class Run:
    """One run of a tree, or the lack of one. Only one thread at a time may use its state."""

    def __init__(
        self, subject: Subject | None, busy_node: Callable[[], Node | None] = lambda: None
    ) -> None:
        self.subject, self.busy_node = subject, busy_node
        self.started = time.time()
        self._text = TickText(subject.description if subject else {"nodes": []})
        self._loss = self._whole_ticks_left = 0
        self._whole_tick = lru_cache(maxsize=_KEPT_TICKS)(whole_tick)
        self._whole_json = b""
        """The latest tick, unless that was mended."""
        self._state = State.initial(subject.description if subject else None)
        self._size = len(self._state.status)
        self._waiting: list[Record] = []
        self._changed: set[Node] = set()
        """The nodes that differ between the state's last tick and those that wait."""

    def add(self, record: Record) -> None:
        """Take a record, whose `tick` is still a tuple of Transitions."""
        if "tick" in record and self._whole_ticks_left:
            self._whole_ticks_left -= 1
            fields, self._whole_json = self._whole_tick(record["tick"])
            self.state.apply(record | fields)
            return
        if "tick" in record:
            self._mend(record["tick"])
        self._waiting.append(record)
        if len(self._waiting) >= _BATCH:
            self._catch_up()

    def tick_json(self) -> bytes:
        """Return the latest tick's fields as JSON."""
        return self._whole_json or self._text.json()

    def _mend(self, tick: tuple[Transition, ...]) -> None:
        """Mend the last tick's text. If ticks keep differing much, the next are encoded whole."""
        if self._whole_json:
            self._text.clear()  # it is from before those
            self._whole_json = b""
        changed = self._text.update(tick)
        self._changed.update(changed)
        self._loss = max(0, self._loss + _MEND_COST * len(changed) - len(tick))
        if self._loss > _PATIENCE * self._size:
            self._loss, self._whole_ticks_left = 0, _WHOLE_TICKS

    @property
    def state(self) -> State:
        """How the run stands after the records so far."""
        self._catch_up()
        return self._state

    def _catch_up(self) -> None:
        """Apply the records that wait.

        What a node has done alike in all their ticks, the last tick says too. So the others are
        applied only for the nodes that have changed.
        """
        records, self._waiting = self._waiting, []
        changed, self._changed = self._changed, set()
        ticks = [record for record in records if "tick" in record]
        for record in records:
            if "tick" not in record:
                fields = {}
            elif record is not ticks[-1]:
                fields = plain_tick([each for each in record["tick"] if each[0] in changed])
            else:
                if len(ticks) > 1:  # or the unchanged failures would count as new
                    self._state.set_last_tick(plain_tick(ticks[-2]["tick"]))
                fields = plain_tick(record["tick"])
            self._state.apply(record | fields)
