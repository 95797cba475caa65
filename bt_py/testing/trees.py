"""The trees of a test. Each mission, clean-up and restart gets a new one, with the same scripts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bt_py.core.engine.long_actions import ThreadedAction
from bt_py.core.engine.node import Node
from bt_py.core.run import TreeRun
from bt_py.core.selection import Selector
from bt_py.core.status import IDLE, RUNNING
from bt_py.core.tree import Tree
from bt_py.executor.missions.mission import Mission
from bt_py.testing.errors import UsageError, refuse
from bt_py.testing.record import Record
from bt_py.testing.robot import PlayedResources, PlayedRobot
from bt_py.testing.scripted import ScriptedNode, StartCounter, Step

__tracebackhide__ = True


class Wanted(NamedTuple):
    """A tree's ID, or None for the main tree, and the keys that are written before it starts."""

    name: str | None
    inputs: tuple[str, ...] | None = ()


class TreeUnderTest:
    """One run, whose nodes can be scripted."""

    def __init__(self, wanted: Wanted, run: TreeRun, record: Record) -> None:
        self.wanted, self.run, self.tree = wanted, run, run.tree
        self.is_clean_up = False
        self.selector = Selector(run.tree.nodes)
        self.scripted = {node: ScriptedNode(node, record) for node in run.tree.nodes}
        run.tree.observe(StartCounter(self.scripted))
        record.follow(run.tree)


class Trees:
    """Makes the runs, also for `Missions`. `build` raises TreeError for a bad tree."""

    def __init__(
        self, robot: PlayedRobot, build: Callable[[Wanted, PlayedResources], Tree]
    ) -> None:
        self.record = Record()
        self.of_run: dict[TreeRun, TreeUnderTest] = {}
        """Every tree that has been built."""
        self._robot, self._build = robot, build
        self._open: list[TreeUnderTest] = []
        self._unused: dict[str | None, TreeUnderTest] = {}
        self._last_used: dict[str | None, TreeUnderTest] = {}
        self._scripts: dict[str, tuple[Sequence[Step], Mapping[str, Any], str]] = {}

    def prepare(self, wanted: Wanted) -> None:
        """Build a tree ahead, so that its errors reach the test, and its nodes can be named."""
        if wanted.name in self._unused:
            return
        resources = PlayedResources(self._robot)
        run = TreeRun(self._build(wanted, resources), resources, resources.steady)
        self.of_run[run] = self._unused[wanted.name] = new = TreeUnderTest(wanted, run, self.record)
        self._open.append(new)
        self._robot.add_nodes(new.scripted)
        for name, script in self._scripts.items():
            for node in new.selector.matches(name):
                with suppress(UsageError):  # it was meant for a namesake of another kind
                    new.scripted[node].script(*script)

    def take(self, wanted: Wanted) -> TreeRun:
        """Return a fresh run. Its nodes go on with their scripts where the last run's stopped."""
        self.prepare(wanted)
        new, old = self._unused.pop(wanted.name), self._last_used.get(wanted.name)
        self._last_used[wanted.name] = new
        earlier = {_place(node): each for node, each in old.scripted.items()} if old else {}
        for node, each in new.scripted.items():
            if _place(node) in earlier:
                each.take_over(earlier[_place(node)])
        return new.run

    def copy(self, run: TreeRun) -> TreeRun:
        """Return a fresh run of the same tree."""
        return self.take(self.of_run[run].wanted)

    def check(self, mission: Mission, tree: str) -> None:
        """The tree has been checked by `prepare`."""

    def build(self, mission: Mission, tree: str, is_clean_up: bool) -> TreeRun:
        """Return a run for a mission."""
        known = self._last_used.get(tree)
        run = self.take(known.wanted if known else Wanted(tree, None))
        self.of_run[run].is_clean_up = is_clean_up
        return run

    def discard(self, run: TreeRun) -> None:
        """Stop a run, and release what it holds."""
        if self.of_run[run] in self._open:
            run.close()
            self._forget(self.of_run[run])

    def drop_all(self) -> None:
        """End every run as a crash does: no hook runs, and the guardian cancels the goals."""
        for each in list(self._open):
            each.run.resources.cancel_goals()
            each.run.resources.release()
            for node in each.tree.nodes:
                if isinstance(node, ThreadedAction) and node.node_status is RUNNING:
                    node._release_work()  # its thread would have died with the process
                node._last_status = IDLE
            self._forget(each)
        self._unused.clear()

    def script(
        self, name: str, steps: Sequence[Step], outputs: Mapping[str, Any], reason: str
    ) -> None:
        """Script the nodes that a name means, also in the trees that are yet to be built."""
        for each in self.find(name):
            each.script(steps, outputs, reason)
        self._scripts.pop(name, None)
        self._scripts[name] = (steps, outputs, reason)

    def find(self, name: str) -> list[ScriptedNode]:
        """Return every node that a name means, in all the trees so far."""
        trees = self.of_run.values()
        found = [each.scripted[node] for each in trees for node in each.selector.matches(name)]
        choices = (choice for each in trees for choice in each.selector.choices(name))
        return found or refuse("node", name, choices)

    def _forget(self, tree: TreeUnderTest) -> None:
        self._open.remove(tree)
        for node in tree.scripted:
            del self._robot.nodes[node]


def _place(node: Node) -> tuple[str, str]:
    return node.node_path, node.spec.id
