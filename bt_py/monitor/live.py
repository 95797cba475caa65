"""A run while it goes on: its tree, and the state that its records add up to."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bt_py.core.engine.node import Node
from bt_py.monitor.description import Description
from bt_py.monitor.encoding import TickText, plain_tick
from bt_py.monitor.state import Record, State

_BATCH = 200
"""The most records that wait to be added to the state."""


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
        self.text = TickText(subject.description if subject else {"nodes": []})
        self._state = State.initial(subject.description if subject else None)
        self._waiting: list[Record] = []
        self._changed: set[Node] = set()
        """The nodes that differ between the state's last tick and those that wait."""

    def add(self, record: Record) -> None:
        """Take a record, whose `tick` is still a tuple of Transitions."""
        if "tick" in record:
            self._changed.update(self.text.update(record["tick"]))
        self._waiting.append(record)
        if len(self._waiting) >= _BATCH:
            self._catch_up()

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
