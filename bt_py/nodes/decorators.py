"""Decorators that change a child's result or decide whether it runs."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar

from bt_py.core.data.ports import Input, KeyInput
from bt_py.core.data.values import Enums, PortType, port_type, refusal
from bt_py.core.engine.base_nodes import Decorator
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.serial import ResultDecorator, SerialControl
from bt_py.core.engine.state import STAMP, State, Until
from bt_py.core.result import Failure, Result
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.script import ScriptInput

_STATUS = port_type(Status)


def _to_result(value: object, enums: Enums) -> Status:
    status = _STATUS.convert(value, enums)
    if status is IDLE:
        raise refusal(value, "SUCCESS, FAILURE, RUNNING or SKIPPED")
    return status


RESULT = PortType("Status", _to_result)


class SubTree(SerialControl, Decorator):
    """Runs the tree named by `ID` on a blackboard of its own; other attributes remap its keys."""

    node_facts = Facts(always_ticks_first_child=True, only_combines_answers=True)
    node_kind = "SubTree"


class Inverter(ResultDecorator):
    """Swaps SUCCESS and FAILURE, except that a failure for lack of data stays a failure."""

    node_facts = Facts(always_ticks_first_child=True, only_combines_answers=True, inverts=True)

    def convert(self, result: Result) -> Result:
        if isinstance(result, Failure):
            return result if result.no_data else SUCCESS
        return self._refusal

    @cached_property
    def _refusal(self) -> Failure:
        return self.fail(f"{self.child.name} succeeded")


class ForceSuccess(ResultDecorator):
    """Succeeds however the child ends. RUNNING and SKIPPED pass through."""

    node_facts = Facts(always_ticks_first_child=True, ends_with=frozenset([SUCCESS]))

    def convert(self, result: Result) -> Result:
        return SUCCESS


class ForceFailure(ResultDecorator):
    """Fails however the child ends. RUNNING and SKIPPED pass through."""

    node_facts = Facts(always_ticks_first_child=True, ends_with=frozenset([FAILURE]))

    def convert(self, result: Result) -> Result:
        return self.fail(f"forced after {self.child.name}") if result is SUCCESS else result


class KeepRunningUntilFailure(Decorator):
    """Runs the child again on each tick, and is RUNNING until it fails."""

    node_facts = Facts(ends_with=frozenset([FAILURE]), repeats_after=SUCCESS)
    asynchronous = True

    def tick(self) -> Result:
        return FAILURE if self.child.execute() is FAILURE else RUNNING


class RunOnce(Decorator):
    """Runs the child to its end once. A failure for lack of data does not count."""

    node_facts = Facts(may_skip=True, runs_child_once=True)
    then_skip = Input(bool, default=True, description="then be SKIPPED, or repeat the result")
    result: Result | None = State(None, until=Until.NEVER)

    def tick(self) -> Result:
        if self.result is not None:
            return SKIPPED if self.then_skip else self.result
        status = self.child.execute()
        if status is SUCCESS or (status is FAILURE and not self.child.lacked_data):
            self.result = self.child.node_failure or SUCCESS
        return status


class Precondition(Decorator):
    """Starts the child only if a script holds. It is not rechecked while the child runs."""

    node_facts = Facts(may_skip=True)
    test = ScriptInput(condition=True, name="if")
    otherwise = Input(RESULT, name="else", default=FAILURE, description="the result if it is false")

    def tick(self) -> Result:
        if self.child.node_status is RUNNING or self.test():
            return self.child.execute()
        if self.otherwise is FAILURE:
            return self.fail(f"'{self.spec.ports['if'].text}' is false")
        return self.otherwise


class _OnUpdate(Decorator):
    entry = KeyInput(description="the key to watch")
    meanwhile: ClassVar[Status]
    seen = State(0, until=Until.NEVER, saved_as=STAMP)

    def tick(self) -> Result:
        if self.child.node_status is not RUNNING:
            stamp = self.entry.stamp()
            if stamp in (0, self.seen):
                return self.meanwhile
            self.seen = stamp
        status = self.child.execute()
        if self.child.lacked_data:  # it has not dealt with the write
            self.seen = 0
        return status


class SkipUnlessUpdated(_OnUpdate):
    """Runs the child if the entry was written since this node last looked; else SKIPPED."""

    node_facts = Facts(may_skip=True)
    meanwhile = SKIPPED


class WaitValueUpdate(_OnUpdate):
    """Is RUNNING until the entry is written again, then runs the child."""

    asynchronous = True
    meanwhile = RUNNING
