"""The record of one tick or halt: what each node answered, what has changed, and what was read."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from bt_py.core.errors import TreeError
from bt_py.core.result import Failure
from bt_py.core.status import Status

AnyNode: TypeAlias = Any
"""A Node. That class writes the record, so it cannot be imported here."""
RecordKind = Literal["tick", "halt", "pause", "restore"]


class Transition(NamedTuple):
    """A node started (`new` is RUNNING), gave a result, or was halted (`new` is IDLE).

    A node is idle again after a result without a further transition. Staying RUNNING is none.
    """

    node: AnyNode
    old: Status
    new: Status
    failure: Failure | None


class Reading(NamedTuple):
    """A value as a node saw it. It may be Lazy, and may change later, so summarise it at once."""

    key: str
    value: Any
    """MISSING if there was none."""
    age: float | None = None
    """A feed's age in that tick. None for a plain key, and for a feed with no message."""
    missing: str = ""
    """Why a feed had no data."""
    topic: str = ""
    """Where a feed's value came from, which a key may choose. Empty for a plain key."""


class TickRecord:
    """Is filled while the nodes run, and then given to the tree's observers."""

    __slots__ = ("active", "changes", "errors", "kind", "number", "reads", "time", "transitions")

    kind: RecordKind
    number: int
    """How many ticks the tree has begun."""
    time: float
    """The tree's time at the end."""

    def __init__(self) -> None:
        self.transitions: list[Transition] = []
        """Every answer, children first. If they repeat the last record's, this is the same list."""
        self.changes: list[Transition] = []
        """Those transitions that differ from their node's previous one."""
        self.reads: dict[AnyNode, dict[str, Reading]] = {}
        """The feeds that each node read. A test whose answer changed has its plain keys too."""
        self.errors: list[tuple[AnyNode, TreeError]] = []
        self.active: AnyNode | None = None
        """The node whose code is running now. Any thread may look."""

    def note_read(self, reading: Reading) -> None:
        """Note that the active node has read this."""
        if self.active is not None:
            self.reads.setdefault(self.active, {})[reading.key] = reading


current_tick: Final[ContextVar[TickRecord | None]] = ContextVar("current_tick", default=None)
"""The tick under way. While it stays the same, each feed keeps the value and age first seen."""
