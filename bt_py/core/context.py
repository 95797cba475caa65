"""What a node is built from, and what all the nodes of a tree share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.clock import Clock
from bt_py.core.data.values import Enums
from bt_py.core.errors import Failure


class NodeSpec(NamedTuple):
    """One node as its author wrote it. `attributes` has its name, ports and conditions."""

    id: str
    attributes: Mapping[str, str]
    children: Sequence[NodeSpec] = ()
    file: str = ""
    line: int = 0


class Context:
    """A tree's clock, enum names and last failure, and the program that it runs in.

    `host` is whatever that program offers to nodes; the ROS executor puts its `Ros` there.
    `wake` asks it for a tick without waiting for the period, and may be called from any thread.
    """

    __slots__ = ("clock", "enums", "failure", "host", "trace", "wake")

    def __init__(
        self, clock: Clock | None = None, enums: Enums | None = None, host: Any = None
    ) -> None:
        self.clock = clock or Clock()
        self.enums: Enums = enums or {}
        self.host = host
        self.wake: Callable[[], None] = lambda: None
        self.failure: Failure | None = None
        self.trace: list[Any] | None = None
