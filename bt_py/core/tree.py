"""A built tree, ready to tick."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from bt_py.core.engine.node import Node, Ticker
from bt_py.core.errors import Failure, NoData, TreeError
from bt_py.core.status import RUNNING, Status
from bt_py.core.transitions import Listener, Stream

MAX_DEPTH = 150
"""How deep nodes may nest, subtrees included, for a tick to fit in Python's stack."""


def _halt_and_rewind(node: Node) -> None:
    node.halt()
    node.rewind()


class Tree:
    """Ticks and halts its root. Use it from one thread.

    `nodes` lists every node, parents first; a node's `uid` is its place there, counted from 1.
    """

    def __init__(self, root: Node, name: str = "") -> None:
        self.root = root
        self.name = name
        self.context = root.context
        self.blackboard = root.blackboard.root
        self.nodes: list[Node] = []
        self._stream: Stream | None = None
        self._number(root)

    def _number(self, node: Node) -> None:
        self.nodes.append(node)
        node.uid = len(self.nodes)
        for child in node.children:
            child.parent = node
            self._number(child)
        node._last_uid = len(self.nodes) if node.children else node.uid
        node._link()

    @property
    def failure(self) -> Failure | None:
        """The last failure. After a tick that returned FAILURE, it is the cause of that."""
        return self.context.failure

    def tick(self) -> Status:
        """Tick the root once. If that raises, every running node has been halted by then."""
        try:
            status = self.root.execute()
        except BaseException:
            with suppress(TreeError):  # the first error is the one to report
                self.halt()
            raise
        if self._stream is not None:
            self._stream.flush(self.context.clock.now())
        return status

    def halt(self) -> None:
        """Halt every running node and rewind the tree. A hook that raises stops no other."""
        children_first = sorted(self.nodes, key=lambda node: (node._last_uid, -node.uid))
        try:
            self._each(_halt_and_rewind, children_first)
        except BaseException:
            with suppress(TreeError):  # finish whatever the hook that raised left half done
                self._each(_halt_and_rewind, children_first)
            raise

    def pause(self) -> None:
        """Halt the running leaves but keep every position, so that the next tick restarts them."""
        leaves = [node for node in self.nodes if node._last_status is RUNNING and not node.children]
        self._each(lambda node: node._pause(), leaves)

    def _each(self, step: Callable[[Node], object], nodes: Iterable[Node]) -> None:
        errors = []
        for node in nodes:
            try:
                step(node)
            except BaseException as error:
                errors.append(
                    node.locate(error) if isinstance(error, Exception | NoData) else error
                )
        if self._stream is not None:
            self._stream.flush(self.context.clock.now())
        if errors:
            raise errors[0]

    def subscribe(self, listener: Listener) -> None:
        """Send this tree's transitions to `listener`. Without one, none are collected."""
        if self._stream is None:
            self._stream = Stream()
            self.context.trace = self._stream.trace
        self._stream.listeners.append(listener)

    def unsubscribe(self, listener: Listener) -> None:
        """Stop sending to `listener`."""
        if self._stream is not None:
            self._stream.listeners.remove(listener)
            if not self._stream.listeners:
                self._stream = self.context.trace = None

    def instrument(self, wrap: Callable[[Node, Ticker], Ticker]) -> None:
        """Put `wrap(node, ticker)` in the place of each node's ticker. Call it before any tick."""
        for node in reversed(self.nodes):
            node._link()
            node._ticker = wrap(node, node._ticker)
