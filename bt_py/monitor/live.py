"""A run while it goes on: its tree, and the state that its records add up to."""

from __future__ import annotations

import time
import uuid
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bt_py.core.engine.node import Node
from bt_py.core.record import Transition
from bt_py.monitor.description import Description
from bt_py.monitor.encoding import TickEncoder
from bt_py.monitor.state import Record, State

LOG_LINES = 8
"""How many of the latest lines of the log the page shows."""


@dataclass
class Subject:
    """A tree as the monitors know it. Its `id` tells a client when to fetch it again."""

    description: Description
    classes: Mapping[str, type[Node]]
    id: uuid.UUID = field(default_factory=uuid.uuid4, compare=False)


class Run:
    """One run of a tree, or the lack of one. Only one thread at a time may use its state."""

    def __init__(
        self,
        subject: Subject | None,
        busy_node: Callable[[], Node | None] = lambda: None,
        tick_so_far: Callable[[], Record] = dict,
    ) -> None:
        self.subject, self.busy_node, self.tick_so_far = subject, busy_node, tick_so_far
        self.started = time.time()
        self.state = State.initial(subject.description if subject else None)
        self.transitions: Sequence[Transition] = ()
        """Those of the latest tick."""
        self.log: deque[Any] = deque(maxlen=LOG_LINES)
        self._encoder = TickEncoder()

    def encode(self, record: Record) -> Record:
        """Return the next record as plain data. Its `tick` still has Transitions."""
        record["t"] = round(record["t"], 6)
        self.log += record.get("log", ())
        if "tick" in record:
            self.transitions = record["tick"]
            record |= self._encoder.encode(self.transitions)
        return record
