"""A built tree, ready to tick."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from bt_py.core.engine.node import Code, Halt, Node
from bt_py.core.engine.pausing import running_leaves, steps_to_pause, tell_controls
from bt_py.core.errors import TreeError
from bt_py.core.observer import Listener, Observer, Subscriber
from bt_py.core.record import RecordKind, TickRecord, Transition, current_tick
from bt_py.core.resolved import numbered
from bt_py.core.result import Failure
from bt_py.core.snapshot import Snapshot, check_fit, restore_snapshot, take_snapshot
from bt_py.core.status import FAILURE, Status

MAX_DEPTH = 150
"""How deep nodes may nest, subtrees included, for a tick to fit in Python's stack."""
MAX_RETRIES = 1000
"""How often nodes may try again within one tick, all together. Then they wait for the next."""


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
        self.observers: tuple[Observer, ...] = ()
        self._judges: tuple[Observer, ...] = ()
        """The observers that take part in a tick. The others only get its record."""
        self.failure: Failure | None = None
        """The last failure. After a tick that returned FAILURE, it is the cause of that."""
        self.ticks = 0
        self._latest: list[Transition] = []
        """The transitions that were last reported."""
        root.name_in_path = root.name
        self._place(root)
        for node in self.nodes:
            node._join_tree(self)

    def _place(self, node: Node) -> None:
        """Give a node and its descendants their parents, uids and paths."""
        self.nodes.append(node)
        node.uid = len(self.nodes)
        if node.children:
            names = numbered([child.name for child in node.children])
            for child, name in zip(node.children, names, strict=True):
                child.parent, child.name_in_path = node, name
                self._place(child)

    def tick(self) -> Status:
        """Tick a tree that sends no requests. If that raises, the tree is halted."""
        try:
            status = self.evaluate()
            self.report("tick")
        except BaseException as error:
            self.give_up(error)
            raise
        return status

    def evaluate(self) -> Status:
        """Hold the feeds still, tick the root, and have the observers judge the outcome."""
        record = self.context.record
        self.context.retries_left = MAX_RETRIES
        self.ticks += 1
        token = current_tick.set(record)
        try:
            for observer in self._judges:
                observer.before_tick()
            record.active = self.root  # what a rule reads counts as the root's
            result = self.root._tick_node()
            for observer in self._judges:
                with self.context.gaps.showing_keys:
                    observer.judge()
        finally:
            record.active = None
            current_tick.reset(token)
        return result if type(result) is Status else FAILURE

    def report(self, kind: RecordKind) -> None:
        """Give the observers the record, and begin a new one. One that raises stops no other."""
        record, self.context.record = self.context.record, TickRecord()
        record.kind, record.number, record.time = kind, self.ticks, self.context.clock.now()
        if record.transitions == self._latest:
            record.transitions = self._latest
        else:
            self._latest = record.transitions
            failures = (each.failure for each in reversed(record.transitions) if each.failure)
            self.failure = next(failures, self.failure)
        first_error = None
        token = current_tick.set(record)
        for observer in self.observers:
            try:
                observer.on_record(record)
            except BaseException as error:
                first_error = first_error or error
        current_tick.reset(token)
        if first_error is not None:
            raise self.root.locate(first_error)

    def give_up(self, error: BaseException, cancel_goals: Code = lambda: None) -> None:
        """Report a tick that has raised, and halt. Later errors are only logged."""
        if isinstance(error, TreeError) and not error.node:  # it is about the whole tree
            self.context.record.errors.append((self.root, error))
        try:
            self.root._run_every([cancel_goals, partial(self.report, "tick"), self.halt])
        except TreeError as later:
            self.context.report(later)

    def halt(self) -> None:
        """Halt every running node and rewind the tree. A hook that raises stops no other."""
        for observer in self.observers:
            observer.on_reset()
        self._halt_by([partial(self.root._halt_node, Halt.TREE)], "halt")

    def pause(self) -> None:
        """Halt the running leaves but keep every position, so that the next tick restarts them."""
        self._halt_by(steps_to_pause(self.root), "pause")

    def _halt_by(self, steps: Iterable[Code], kind: RecordKind) -> None:
        self.root._run_every([*steps, partial(self.report, kind)])

    def running_leaves(self) -> list[Node]:
        """Return the leaves that are at work."""
        return list(running_leaves(self.root))

    def busy_node(self) -> Node | None:
        """Return the node whose code is running now. Any thread may ask."""
        node: Node | None = self.context.record.active
        return node

    def snapshot(self) -> Snapshot:
        """Save the nodes' positions and declared State, and the blackboards."""
        return take_snapshot(self.nodes)

    def restore(self, snapshot: Snapshot) -> None:
        """Halt the tree, then give it a saved state. Actions restart, as they do after a pause."""
        check_fit(self.nodes, snapshot)
        self.halt()
        restore_snapshot(self.nodes, snapshot)
        self.note_interruption()
        self.report("restore")

    def note_interruption(self) -> None:
        """Tell the controls of a restored tree that their work was interrupted."""
        tell_controls(self.root)

    def observe(self, observer: Observer) -> None:
        """Have an observer follow this tree from now on."""
        self.observers += (observer,)
        kind = type(observer)
        if kind.before_tick is not Observer.before_tick or kind.judge is not Observer.judge:
            self._judges += (observer,)
        for node in observer.nodes:
            node._node_observers += (observer,)
            node._tick_step.forget()

    def unobserve(self, observer: Observer) -> None:
        """Undo that."""
        self.observers = tuple(each for each in self.observers if each is not observer)
        self._judges = tuple(each for each in self._judges if each is not observer)
        for node in observer.nodes:
            node._node_observers = tuple(
                each for each in node._node_observers if each is not observer
            )

    def subscribe(self, listener: Listener) -> None:
        """Call `listener(time, transitions)` after each tick, halt and pause."""
        self.observe(Subscriber(listener))

    def unsubscribe(self, listener: Listener) -> None:
        """Stop calling `listener`."""
        for observer in self.observers:
            if isinstance(observer, Subscriber) and observer.listener == listener:
                self.unobserve(observer)
