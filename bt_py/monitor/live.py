"""A run while it goes on: its tree, and the state that its records add up to."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bt_py.core.engine.node import Node
from bt_py.monitor.description import Description
from bt_py.monitor.state import State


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
        self.state = State.initial(subject.description if subject else None)
