"""Decorators that run their child several times."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from bt_py.core.data.feed import Feed
from bt_py.core.data.ports import Input, Output
from bt_py.core.data.values import list_of, port_type
from bt_py.core.engine.base_nodes import Decorator
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.result import Result
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.nodes.decorators import RESULT


class _Counted(Decorator):
    asynchronous = True
    count = State(0, until=Until.HALTED)
    """A skipped child leaves it as it is, as in BehaviorTree.CPP."""
    index = Output(int, description="the number of the current round, from 0")

    def again(self, on: Status, limit: int) -> Result:
        """Run the child while it returns `on`, at most `limit` times; -1 is endless."""
        while limit == -1 or self.count < limit:
            was_idle = self.child.node_status is IDLE
            if was_idle and "index" in self.spec.ports:
                self.index = self.count
            status = self.child.execute()
            if status is not on:
                if status is not RUNNING and status is not SKIPPED:
                    self.count = 0
                return status
            self.count += 1
            if was_idle and (limit == -1 or self.count < limit):
                return RUNNING
        self.count = 0
        return on


class Repeat(_Counted):
    """Runs the child until it has succeeded `num_cycles` times, or fails."""

    node_facts = Facts(
        always_ticks_first_child=True, repeats_after=SUCCESS, count_port="num_cycles"
    )
    num_cycles = Input(int, description="-1 is endless")

    def tick(self) -> Result:
        return self.again(SUCCESS, self.num_cycles)


class RetryUntilSuccessful(_Counted):
    """Runs the child until it succeeds, or has failed `num_attempts` times."""

    node_facts = Facts(
        always_ticks_first_child=True, repeats_after=FAILURE, count_port="num_attempts"
    )
    num_attempts = Input(int, description="the first attempt counts; -1 is endless")

    def tick(self) -> Result:
        return self.again(FAILURE, self.num_attempts)

    def _default_reason(self) -> str:
        return "no attempt is allowed"


class Loop(Decorator):
    """Runs the child once for each item of a list, which is left unchanged. Fails if it fails."""

    node_facts = Facts(repeats_after=SUCCESS)
    asynchronous = True
    queue: Input[list[Any]] = Input(list, description="a list, or text such as 1;2;3")
    value: Output[Any] = Output(object, description="the current item")
    index = Output(int, description="the number of the current item, from 0")
    if_empty = Input(RESULT, default=SUCCESS, description="the result once no item is left")
    items: list[Any] | None = State(None, until=Until.IDLE)
    """The items that have not been started, last first."""
    started = State(0, until=Until.IDLE)
    holds_nan: ClassVar[bool] = True
    """Whether an item is still NaN once it is converted. If not, it must be refused before."""

    def tick(self) -> Result:
        if self.items is None:
            if not self.holds_nan:
                self._refuse_any_nan()
            self.items = self.queue[::-1]
        if self.child.node_status is not RUNNING:
            if not self.items:
                return self.fail("no item is left") if self.if_empty is FAILURE else self.if_empty
            self.value = self.bindings["queue"].refuse_nan(self.items.pop())
            self.index, self.started = self.started, self.started + 1
        return FAILURE if self.child.execute() is FAILURE else RUNNING

    def _refuse_any_nan(self) -> None:
        entry = self.bindings["queue"]
        if isinstance(entry, Feed) and isinstance(items := entry.get(), Iterable):
            for item in items:
                entry.refuse_nan(item)


def _loop(name: str, kind: type) -> type[Node]:
    members = {
        "__module__": __name__,
        "__doc__": f"A Loop whose items are converted to `{kind.__name__}`.",
        "holds_nan": kind is float,
        "queue": Input(list_of(port_type(kind)), description=Loop.ports["queue"].description),
        "value": Output(kind, description=Loop.ports["value"].description),
    }
    return type(name, (Loop,), members)


LoopInt = _loop("LoopInt", int)
LoopDouble = _loop("LoopDouble", float)
LoopBool = _loop("LoopBool", bool)
LoopString = _loop("LoopString", str)
