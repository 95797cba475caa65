"""Decorators that change a child's result or decide whether it runs."""

from __future__ import annotations

from typing import ClassVar

from bt_py.core.data.ports import Input, KeyInput
from bt_py.core.data.values import Enums, PortType, port_type, refusal
from bt_py.core.engine.base_nodes import Decorator
from bt_py.core.engine.node import Ticker
from bt_py.core.errors import Failure
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.script import ScriptInput

_STATUS = port_type(Status)


def _to_result(value: object, enums: Enums) -> Status:
    status = _STATUS.convert(value, enums)
    if status is IDLE:
        raise refusal(value, "SUCCESS, FAILURE, RUNNING or SKIPPED")
    return status


RESULT = PortType("Status", _to_result)


class _InStep(Decorator):
    """Ends only when its child does, so there is never a child left to halt."""

    def _make_ticker(self) -> Ticker:
        return self.tick


class SubTree(_InStep):
    """Runs the tree named by `ID` on a blackboard of its own; other attributes remap its keys."""

    node_kind = "SubTree"

    def tick(self) -> Status:
        return self.child.execute()


class Inverter(_InStep):
    """Swaps SUCCESS and FAILURE, except that a failure for lack of data stays a failure."""

    def tick(self) -> Status:
        status = self.child.execute()
        if status is SUCCESS:
            return self.fail_with(self._plain_failure or self._explain())
        return SUCCESS if status is FAILURE and not self.child.lacked_data else status

    def _default_reason(self) -> str:
        return f"{self.child.name} succeeded"


class ForceSuccess(_InStep):
    """Succeeds however the child ends. RUNNING and SKIPPED pass through."""

    def tick(self) -> Status:
        status = self.child.execute()
        return SUCCESS if status is FAILURE else status


class ForceFailure(_InStep):
    """Fails however the child ends. RUNNING and SKIPPED pass through."""

    def tick(self) -> Status:
        status = self.child.execute()
        return self.fail(f"forced after {self.child.name}") if status is SUCCESS else status


class KeepRunningUntilFailure(Decorator):
    """Runs the child again on each tick, and is RUNNING until it fails."""

    asynchronous = True

    def tick(self) -> Status:
        return FAILURE if self.child.execute() is FAILURE else RUNNING


class RunOnce(Decorator):
    """Runs the child to its end once. A halt does not make it run again after that."""

    then_skip = Input(bool, default=True, description="then be SKIPPED, or repeat the result")
    result: Status | None = None
    cause: Failure | None = None

    def tick(self) -> Status:
        if self.result is None:
            status = self.child.execute()
            if status is SUCCESS or status is FAILURE:
                self.result, self.cause = status, self.child.failure
            return status
        if self.then_skip:
            return SKIPPED
        return self.fail_with(self.cause) if self.result is FAILURE else self.result


class Precondition(Decorator):
    """Starts the child only if a script holds. It is not rechecked while the child runs."""

    test = ScriptInput(condition=True, name="if")
    otherwise = Input(RESULT, name="else", default=FAILURE, description="the result if it is false")

    def tick(self) -> Status:
        if self.child.status is RUNNING or self.test():
            return self.child.execute()
        if self.otherwise is FAILURE:
            return self.fail(f"'{self.spec.attributes['if']}' is false")
        return self.otherwise


class _OnUpdate(Decorator):
    entry = KeyInput(description="the key to watch")
    meanwhile: ClassVar[Status]
    seen = 0
    busy = False

    def tick(self) -> Status:
        if not self.busy:
            stamp = self.entry.stamp()
            if stamp in (0, self.seen):
                return self.meanwhile
            self.seen = stamp
        status = self.child.execute()
        self.busy = status is RUNNING
        return status

    def rewind(self) -> None:
        self.busy = False


class SkipUnlessUpdated(_OnUpdate):
    """Runs the child if the entry was written since this node last looked; else SKIPPED."""

    meanwhile = SKIPPED


class WaitValueUpdate(_OnUpdate):
    """Is RUNNING until the entry is written again, then runs the child."""

    asynchronous = True
    meanwhile = RUNNING
