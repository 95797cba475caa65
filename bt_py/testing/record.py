"""What has happened to each node of a tree under test, and a drawing of that."""

from __future__ import annotations

import os
import reprlib
from collections import Counter
from collections.abc import Container, Iterator
from functools import cache
from typing import Any

from bt_py.core.data.feed import Feed
from bt_py.core.drawing import rows
from bt_py.core.engine.base_nodes import StatefulAction
from bt_py.core.engine.node import Node
from bt_py.core.record import Transition
from bt_py.core.result import Failure
from bt_py.core.status import IDLE, RUNNING, SKIPPED, Status
from bt_py.core.tree import Tree
from bt_py.loader.problems import printable
from bt_py.loader.reading.library import TEXT
from bt_py_pytest import session

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 100


class Record:
    """Listens to a test's trees. In `ends`, IDLE stands for a halt."""

    def __init__(self) -> None:
        self.starts: list[Node] = []
        self.sent: list[tuple[Node, dict[str, Any]]] = []
        self.ends: Counter[tuple[Node, Status]] = Counter()
        self.failures: dict[Node, Failure] = {}
        self._latest: dict[Node, tuple[float, Transition]] = {}
        self._unreached: dict[Node, session.Place] = {}

    def follow(self, tree: Tree) -> None:
        """Listen to this tree too."""
        for node, place in _places(tree):
            self._unreached[node] = place
            session.reached.setdefault(place, False)
        tree.subscribe(self._hear)

    def clear(self) -> None:
        """Count from nothing again."""
        self.starts.clear()
        self.sent.clear()
        self.ends.clear()
        self.failures.clear()

    def _hear(self, time: float, transitions: tuple[Transition, ...]) -> None:
        for transition in transitions:
            node, old, new, failure = transition
            if old is new and (new is RUNNING or isinstance(node, StatefulAction)):
                continue  # still running, or finished and kept so by its parent
            self._latest[node] = (time, transition)
            self.ends[node, new] += 1
            if failure is not None:
                self.failures.pop(node, None)  # so that the latest comes last
                self.failures[node] = failure
            if new is not SKIPPED and node in self._unreached:
                session.reached[self._unreached.pop(node)] = True

    def draw(self, tree: Tree, scripted: Container[Node]) -> Iterator[str]:
        """Yield a line for each node, with its latest status and when that came."""
        names = {
            node: f"{node.spec.line:>4}  {branches}{printable(node.spec.label)}"
            + " *" * (node in scripted)
            for node, _, _, branches in rows(tree.root)
        }
        width = max(map(len, names.values()))
        for node, name in names.items():
            yield f"{name:{width}}  {self._state(node)}".rstrip()

    def _state(self, node: Node) -> str:
        if node not in self._latest:
            return ""
        time, (_, _, status, failure) = self._latest[node]
        word = "halted" if status is IDLE else status.name
        why = f": {printable(failure.reason)}" if failure and failure.node is node else ""
        return f"{word} {'since' if status is RUNNING else 'at'} {time:g} s{why}"


def describe_feed(feed: Feed) -> str:
    """Say what a feed holds and how old that is."""
    age = feed.age()
    held = "no message" if age is None else f"{brief(feed.sample())}, {age:g} s old"
    return f"{feed.key}: {held} (max_age {feed.max_age:g})"


def brief(value: object) -> str:
    """Show a value on one short line."""
    return printable(_SHORT.repr(value))


def _places(tree: Tree) -> Iterator[tuple[Node, session.Place]]:
    """Yield where each node that comes from a file stands. A subtree's calls share its nodes."""
    real_path = cache(os.path.realpath)
    siblings = {child: at for node in tree.nodes for at, child in enumerate(node.children)}
    for node in tree.nodes:
        spec = node.spec
        if spec.file != TEXT:
            name = printable(spec.label)
            yield node, (real_path(spec.file), spec.line, siblings.get(node, 0), name)
