"""A built tree, ready to tick."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import pairwise
from threading import get_ident
from typing import Any, Protocol

from bt_py.core.data.feed import steady_tick
from bt_py.core.engine.halting import Halt
from bt_py.core.engine.node import Code, Node
from bt_py.core.engine.pausing import running_leaves, steps_to_pause
from bt_py.core.engine.stack import node_at
from bt_py.core.engine.steps import direct_call
from bt_py.core.errors import TreeError
from bt_py.core.resolved import numbered
from bt_py.core.result import Failure, Result
from bt_py.core.snapshot import Snapshot, check_fit, restore_snapshot, take_snapshot
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.core.transitions import Listener, Stream

MAX_DEPTH = 150
"""How deep nodes may nest, subtrees included, for a tick to fit in Python's stack."""
MAX_RETRIES = 1000
"""How often nodes may try again within one tick, all together. Then they wait for the next."""


class Watcher(Protocol):
    """Judges each tick of a tree."""

    def begin_tick(self) -> None:
        """Hear that a tick begins."""

    def end_tick(self) -> None:
        """Raise TreeError if the tree must not go on from this tick."""

    def end_run(self) -> None:
        """Hear that the whole tree is halted."""

    def succeeded(self) -> list[int]:
        """Return the uids of the nodes that it has seen succeed in this run."""

    def recall(self, succeeded: Collection[int]) -> None:
        """Go on with a run in which these nodes have succeeded."""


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
        self.watcher: Watcher | None = None
        self._listeners: list[Listener] = []
        self._thread = get_ident()
        root.name_in_path = root.name
        self._place(root)
        self._stream = Stream(len(self.nodes))
        self._link(self.nodes)

    def _place(self, node: Node) -> None:
        """Give a node and its descendants their parents, uids and paths."""
        self.nodes.append(node)
        node.uid = len(self.nodes)
        names = numbered([child.name for child in node.children])
        for child, name in zip(node.children, names, strict=True):
            child.parent, child.name_in_path = node, name
            self._place(child)

    def _link(self, nodes: Iterable[Node]) -> None:
        """Choose anew how these nodes tick their children, and how the root is ticked."""
        for node in nodes:
            node._link_children()
        call = direct_call(self.root) if self.root.children else None
        self._tick_root: Code = self.root._tick_node
        if self._listeners:
            self._tick_root = self._tick_for_listeners
        elif call is not None and call.to_result is None:
            self._tick_root = call.ask

    def _tick_for_listeners(self) -> Result:
        self._thread = get_ident()
        return self.root._tick_node()

    @property
    def failure(self) -> Failure | None:
        """The last failure. After a tick that returned FAILURE, it is the cause of that."""
        return self.context.failure

    def tick(self, before_halt: Callable[[], None] | None = None) -> Status:
        """Tick the root once. If that raises, `before_halt` is called and the tree is halted."""
        self.context.retries_left = MAX_RETRIES
        try:
            result = self._tick_with_steady_feeds()
            if self._listeners:
                self._tell_listeners()
        except BaseException as error:
            if self._listeners and isinstance(error, TreeError) and not error.node:
                self.context.raised.append((self.root, error))  # it is about the whole tree
            try:
                if before_halt is not None:
                    before_halt()
                self.halt()
            except TreeError as later:  # the first error is the one to raise
                self.context.report(later)
            raise
        if result is RUNNING or result is SUCCESS or result is SKIPPED:
            return result
        self.context.failure = result
        return FAILURE

    def _tick_with_steady_feeds(self) -> Any:
        token = steady_tick.set(object())
        try:
            if self.watcher is not None:
                self.watcher.begin_tick()
            result = self._tick_root()
            if self.watcher is not None:
                self.watcher.end_tick()
            return result
        finally:
            steady_tick.reset(token)

    def halt(self) -> None:
        """Halt every running node and rewind the tree. A hook that raises stops no other."""
        if self.watcher is not None:
            self.watcher.end_run()
        self._halt_by([partial(self.root._halt_node, Halt.TREE)])

    def pause(self) -> None:
        """Halt the running leaves but keep every position, so that the next tick restarts them."""
        self._halt_by(steps_to_pause(self.root))

    def running_leaves(self) -> list[Node]:
        """Return the leaves that are at work."""
        return list(running_leaves(self.root))

    def busy_node(self) -> Node | None:
        """Return the node whose code is running now, while somebody listens. Any thread may ask."""
        frame = sys._current_frames().get(self._thread)
        node = None if frame is None else node_at(frame)
        return node if node in self.nodes else None

    def slowest_node(self, since: float) -> tuple[Node, float] | None:
        """Return the node that took longest to answer after a `time.monotonic`, and the seconds.

        Nodes are timed only while somebody listens.
        """
        ends = sorted((end, uid) for uid, end in enumerate(self._stream.times) if end >= since)
        spans = [(end - start, uid) for (start, _), (end, uid) in pairwise([(since, 0), *ends])]
        if not spans:
            return None
        seconds, uid = max(spans)
        return self.nodes[uid - 1], seconds

    def _halt_by(self, steps: Iterable[Code]) -> None:
        self._thread = get_ident()
        self.root._run_every([*steps, self._tell_listeners])

    def _tell_listeners(self) -> None:
        time, transitions = self.context.clock.now(), self._stream.take()
        calls = [partial(each, time, transitions) for each in self._listeners]
        self.root._run_every([*calls, self.context.raised.clear])

    def snapshot(self) -> Snapshot:
        """Save the nodes' positions and declared State, and the blackboards."""
        return take_snapshot(self.nodes)

    def restore(self, snapshot: Snapshot) -> None:
        """Halt the tree, then give it a saved state. Actions restart, as they do after a pause."""
        check_fit(self.nodes, snapshot)
        self.halt()
        restore_snapshot(self.nodes, snapshot)

    def subscribe(self, listener: Listener) -> None:
        """Send this tree's transitions to `listener`. Without one, none are collected."""
        self._listeners.append(listener)
        self.context.trace = self._stream
        self._link(self.nodes)

    def unsubscribe(self, listener: Listener) -> None:
        """Stop sending to `listener`."""
        self._listeners.remove(listener)
        if not self._listeners:
            self.context.trace = None
            self._link(self.nodes)

    def probe(self, probe: Callable[[Node], None] | None) -> None:
        """Have `probe` called with each node, just before the node's own code runs."""
        self.context.probe = probe
        self._link(self.nodes)

    def watch(self, watcher: Watcher) -> None:
        """Have `watcher` judge each tick. It has given a Witness to the nodes that it follows."""
        self.watcher = watcher
        self._link({node.parent for node in self.nodes if node._witness and node.parent})

    def substitute(self, node: Node, code: Callable[[], Result] | None) -> None:
        """Run `code` in the place of a node's own code and halt hooks. None undoes that.

        If the node is RUNNING, its own work is stopped. Given back, it starts anew.
        """
        if node.node_status is RUNNING and not node.awaits_resume:
            if code is not None and node._substitute is None:
                node._halt_node(Halt.HANDOVER)
            elif code is None and node._substitute is not None:
                node._last_status = IDLE
        node._substitute = code
        if self.context.probe is None:  # with a probe, no parent calls a child directly
            self._link([node.parent] if node.parent else [])
