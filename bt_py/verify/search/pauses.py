"""The Resumables and WayBacks of a tree that is being searched."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

from bt_py.core.engine.gap_rules import below
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import STAMP
from bt_py.core.observer import Observer
from bt_py.core.selection import ancestors
from bt_py.core.status import RUNNING
from bt_py.core.tree import Tree
from bt_py.nodes.resumable import Resumable, WayBack
from bt_py.verify.model.outline import CodeKind, Place
from bt_py.verify.model.stand_ins import AnyBranch, AnyGoal
from bt_py.verify.search.parts import Part
from bt_py.verify.search.world import World


class Pauses:
    """Keeps out of a state what cannot matter in a pause, if the search `is_rough`."""

    def __init__(self, nodes: Sequence[Node], world: World, is_rough: bool) -> None:
        self.nodes, self._world, self._is_rough = nodes, world, is_rough
        self._pausers: list[Any] = [node for node in nodes if node.node_facts.pauses_child]
        self.ways_back = [node for node in nodes if isinstance(node, WayBack)]
        self._quiet: list[Any] = [
            node for node in self.ways_back if is_rough and _halts_quietly(world.place_of(node))
        ]
        self.apart = self._find_those_apart()
        """The Resumables whose work a state keeps in a slot of its own while that is paused."""
        self.departed: set[int] = set()
        """The uids of the WayBacks in such a slot that become due when it is loaded."""
        for way_back in self.ways_back if self.apart else ():
            way_back.become_due = partial(self._make_due, way_back)  # type: ignore[method-assign]

    def _find_those_apart(self) -> list[Resumable]:
        codecs = (it.codec for node in self.nodes for it in node.declared_state.values())
        may_finish = any(isinstance(node, AnyGoal) for node in self.nodes)
        if not self._is_rough or may_finish or STAMP in codecs:
            return []  # then something may look at paused work
        return [it for it in self._pausers if isinstance(it, Resumable) and it.child.children]

    def _make_due(self, way_back: WayBack) -> None:
        if any(each.awaits_resume for each in ancestors(way_back)):
            self.departed.add(way_back.uid)
        else:
            WayBack.become_due(way_back)

    def after_loading(self) -> None:
        """Give the WayBacks in work that has just been loaded what they have missed."""
        for way_back in self.ways_back:
            if way_back.uid in self.departed:
                self.departed.remove(way_back.uid)
                way_back.become_due()

    def watch_departures(self, parts: Mapping[int, Part]) -> None:
        """Let each WayBack hear of the actions that make it due, in summaries too."""
        for node in self.ways_back:
            node._join_tree(cast(Tree, self))
            departures = self._world.outline.departures(self._world.place_of(node))
            above = {it for branch in departures for it in branch.upwards()}
            for summary in (each for each in self.nodes if isinstance(each, AnyBranch)):
                if not above.isdisjoint(parts[summary.uid].members):
                    summary.ways_back += (node,)

    def observe(self, observer: Observer) -> None:
        """Do for a WayBack what a Tree does."""
        for node in observer.nodes:
            node._node_observers += (observer,)

    def rewind_ways_back(self) -> Iterator[int]:
        """Halt now each paused WayBack that will start again, and yield the uids in it."""
        for way_back in self._quiet:
            if way_back.starts_again and way_back.parent.node_status is not RUNNING:
                way_back.starts_again = False
                way_back.halt()
                yield from (node.uid for node in below([way_back]))

    def paused(self) -> list[int]:
        """Return the uids of the branches whose clocks stand still."""
        idle = [it.uid for it in self._pausers if it.node_status is not RUNNING]
        busy = (it for it in self._pausers if it.node_status is RUNNING)
        return [*idle, *(it.children[0].uid for it in busy if it.interrupted)]


def _halts_quietly(branch: Place) -> bool:
    """Tell whether halting a paused branch does no more than reset it."""
    return all(
        "_onHalted" not in it.spec.conditions
        and "catch_on_halt" not in it.spec.ports
        and (it.code is CodeKind.BUILT_IN or not (it.children or it.may_finish))
        for it in branch.downwards()
    )
