"""What a node has apart from its ports: a logger, and the things that its class declares."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_DEBUG, _INFO, _WARNING, _ERROR = 10, 20, 30, 40  # as in `logging`, which is slow to import


class NodeResource(Generic[T]):
    """Something on a node class, such as a publisher, that is opened for each node at load."""

    attribute = ""
    reads_topic = False
    calls_back = False
    """Whether it runs the node's code between ticks, even while the node is idle."""

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.attribute = attribute

    def open(self, node: Any) -> T:
        """Open it for one node, or raise ValueError or TreeError."""
        raise NotImplementedError

    def around(self, node: Any, code: Callable[[], Any]) -> Callable[[], Any]:
        """Return the code that the node runs in each tick, in place of this."""
        return code

    def on_node_end(self, node: Any) -> None:
        """Tidy up after the node has given its last result, or has been halted."""

    def of(self, node: Any) -> T:
        """Return what `open` has given for this node."""
        opened: dict[NodeResource[T], T] = vars(node).setdefault("_opened_resources", {})
        if self not in opened:
            opened[self] = self.open(node)
        return opened[self]


class NodeLogger:
    """Writes to the program's log, with a node's path in front. It never holds up a tick."""

    def __init__(self, node: Any) -> None:
        self._node = node

    def debug(self, text: object) -> None:
        """Log a detail."""
        self._write(_DEBUG, text)

    def info(self, text: object) -> None:
        """Log a piece of news."""
        self._write(_INFO, text)

    def warning(self, text: object) -> None:
        """Log a warning."""
        self._write(_WARNING, text)

    def error(self, text: object) -> None:
        """Log an error."""
        self._write(_ERROR, text)

    def _write(self, level: int, text: object) -> None:
        self._node.context.log(level, f"{self._node.node_path}: {text}")
