"""Lets a proof look at one branch alone, under a stand-in for all the rest of the tree."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from itertools import pairwise
from typing import cast

from bt_py.core.data.blackboard import Entry
from bt_py.core.engine.base_nodes import Decorator
from bt_py.core.engine.pausing import steps_to_pause
from bt_py.core.status import RUNNING, Status
from bt_py.nodes.branches import IfThenElse
from bt_py.nodes.controls import Parallel, ParallelAll
from bt_py.nodes.decorators import Inverter, Precondition
from bt_py.nodes.loops import Loop
from bt_py.nodes.resumable import Resumable
from bt_py.verify.model.choices import ANSWER
from bt_py.verify.model.exposure import writes_when_halted
from bt_py.verify.model.outline import CodeKind, Place
from bt_py.verify.search.failures import TAKE_ANY_FAILURE
from bt_py.verify.search.world import World

_PARALLELS = (Parallel, ParallelAll)
_TICK_A_RUNNING_CHILD = {*TAKE_ANY_FAILURE, *_PARALLELS, IfThenElse, Inverter, Precondition}
"""In each tick these tick, halt or pause every child that is RUNNING."""


def can_stand_alone(top: Place, writers: Collection[Place]) -> bool:
    """Tell whether a branch that runs after a tick was ticked in it, and after these writers."""
    for child, parent in pairwise(top.upwards()):
        is_loop_or_switch = issubclass(parent.cls, Loop) or parent.cls.node_facts.case_ports
        is_known = parent.cls in _TICK_A_RUNNING_CHILD or is_loop_or_switch
        if not is_known or parent.code is not CodeKind.BUILT_IN or parent.spec.runs_without_data:
            return False
        beside = [it for it in writers if it.is_in(parent) and not it.is_in(child)]
        if beside and (parent.cls in _PARALLELS or any(map(writes_when_halted, beside))):
            return False
    return True


def _may_run_meanwhile(writer: Place, top: Place) -> bool:
    """Tell whether a node outside a branch can run while that is RUNNING or paused."""
    for parent in top.upwards():
        if parent.cls is Resumable or parent is writer:
            return True
        if writer.is_in(parent):
            comes_first = writer.uid < top.uid or writes_when_halted(writer)
            is_reactive = parent.cls.node_facts.asks_again_each_tick
            return parent.cls in _PARALLELS or (is_reactive and comes_first)
    return True


class AnyAbove(Decorator):
    """May write the keys that other nodes write, and pause or halt its child. Then it ticks it."""

    asynchronous = True

    @cached_property
    def _world(self) -> World:
        return cast(World, self.context.host)

    @cached_property
    def _outside_keys(self) -> dict[Entry, bool]:
        """Those that other nodes write, each with whether they can do so while the child runs."""
        world, found = self._world, {}
        top = world.place_of(self.child)
        for entry, writers in world.outline.writers.items():
            if world.follows(entry) and (others := [it for it in writers if not it.is_in(top)]):
                found[entry] = any(_may_run_meanwhile(it, top) for it in others)
        return found

    def tick(self) -> Status:
        self._write_keys()
        if self._does("pauses"):
            self._run_every(steps_to_pause(self.child))
            self._write_keys()
        if self._does("halts"):
            self.child.halt()
            self._write_keys()
        self.child.execute()
        return RUNNING

    def _does(self, move: str) -> bool:
        is_running = self.child.node_status is RUNNING
        return is_running and self._world.choose((ANSWER, self.uid, move), (False, True))

    def _write_keys(self) -> None:
        world, is_running = self._world, self.child.node_status is RUNNING
        for entry, is_written_meanwhile in self._outside_keys.items():
            may_write = is_written_meanwhile or not is_running
            if may_write and world.choose((ANSWER, self.uid, entry.key), (True, False)):
                entry.set(world.any_value_like(entry))
